//! The inverse of the normal distribution function.

use halofield_macros::kernel_fn;

use crate::kernel::scalar::Real;

/// The coefficients of a numerator and a denominator, from the highest power down.
type Ratio = [[f64; 8]; 2];

const CENTRE: Ratio = [
    [
        2509.0809287301227,
        33430.57558358813,
        67265.7709270087,
        45921.95393154987,
        13731.69376550946,
        1971.5909503065513,
        133.14166789178438,
        3.3871328727963665,
    ],
    [
        5226.495278852854,
        28729.085735721943,
        39307.89580009271,
        21213.794301586597,
        5394.196021424751,
        687.1870074920579,
        42.31333070160091,
        1.0,
    ],
];
const TAIL: Ratio = [
    [
        0.0007745450142783414,
        0.022723844989269184,
        0.2417807251774506,
        1.2704582524523684,
        3.6478483247632045,
        5.769497221460691,
        4.630337846156546,
        1.4234371107496835,
    ],
    [
        1.0507500716444169e-09,
        0.0005475938084995345,
        0.015198666563616457,
        0.14810397642748008,
        0.6897673349851,
        1.6763848301838038,
        2.053191626637759,
        1.0,
    ],
];
const FAR_TAIL: Ratio = [
    [
        2.0103343992922881e-07,
        2.7115555687434876e-05,
        0.0012426609473880784,
        0.026532189526576124,
        0.29656057182850487,
        1.7848265399172913,
        5.463784911164114,
        6.657904643501103,
    ],
    [
        2.0442631033899397e-15,
        1.421511758316446e-07,
        1.8463183175100548e-05,
        0.0007868691311456133,
        0.014875361290850615,
        0.1369298809227358,
        0.599832206555888,
        1.0,
    ],
];

/// The number below which the share `u` of a normal distribution of mean 0 and variance 1 lies.
///
/// It is right to a few roundings, by Wichura's algorithm AS 241, "The percentage points of the
/// normal distribution" (1988). Unless `0 < u < 1` it is NaN. From
/// [`quiet`](crate::random::quiet)'s numbers it reaches ±5.3 in `f32` and ±8.2 in `f64`.
///
/// ```
/// use halofield::particle::normal_quantile;
///
/// assert!((normal_quantile(0.975f64) - 1.959_963_984_540_054).abs() < 1e-15);
/// ```
#[kernel_fn]
pub fn normal_quantile<T: Real>(u: T) -> T {
    let offset = u - T::of(0.5);
    if offset.abs() <= T::of(0.425) {
        return offset * ratio(CENTRE, T::of(0.180625) - offset * offset);
    }
    let depth = (-u.min(T::one() - u).ln()).sqrt();
    let size = if depth <= T::of(5) {
        ratio(TAIL, depth - T::of(1.6))
    } else {
        ratio(FAR_TAIL, depth - T::of(5))
    };
    size.copysign(offset)
}

/// The loop unrolls and its constants fold, so the shader for `f32` holds no `f64`.
#[kernel_fn]
fn ratio<T: Real>(coefficients: Ratio, x: T) -> T {
    let (mut above, mut below) = (T::of(coefficients[0][0]), T::of(coefficients[1][0]));
    for term in 1..8 {
        above = above * x + T::of(coefficients[0][term]);
        below = below * x + T::of(coefficients[1][term]);
    }
    above / below
}
