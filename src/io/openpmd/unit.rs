//! What a number in a file stands for.

/// A physical unit: a factor to SI, and the powers of the base units.
///
/// ```
/// use halofield::io::openpmd::Unit;
///
/// let kilovolt = Unit::VOLT.times(1e3);
/// assert_eq!(kilovolt, Unit::new([2, 1, -3, -1, 0, 0, 0]).times(1000.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    pub(super) to_si: f64,
    pub(super) powers: [f64; 7],
}

impl Unit {
    /// A pure number.
    pub const ONE: Self = Self::new([0; 7]);
    /// Of a potential.
    pub const VOLT: Self = Self::new([2, 1, -3, -1, 0, 0, 0]);
    /// Of an electric field.
    pub const VOLT_PER_METRE: Self = Self::new([1, 1, -3, -1, 0, 0, 0]);
    /// Of a magnetic field.
    pub const TESLA: Self = Self::new([0, 1, -2, -1, 0, 0, 0]);
    /// Of a charge density.
    pub const COULOMB_PER_CUBIC_METRE: Self = Self::new([-3, 0, 1, 1, 0, 0, 0]);
    /// Of a current density.
    pub const AMPERE_PER_SQUARE_METRE: Self = Self::new([-2, 0, 0, 1, 0, 0, 0]);

    pub(super) const METRE: Self = Self::new([1, 0, 0, 0, 0, 0, 0]);
    pub(super) const KILOGRAM: Self = Self::new([0, 1, 0, 0, 0, 0, 0]);
    pub(super) const COULOMB: Self = Self::new([0, 0, 1, 1, 0, 0, 0]);
    pub(super) const NEWTON_SECOND: Self = Self::new([1, 1, -1, 0, 0, 0, 0]);

    /// The SI unit with these powers of metre, kilogram, second, ampere, kelvin, mole and candela.
    pub const fn new(powers: [i8; 7]) -> Self {
        let (mut unit, mut base) = (Self { to_si: 1.0, powers: [0.0; 7] }, 0);
        while base < powers.len() {
            unit.powers[base] = powers[base] as f64;
            base += 1;
        }
        unit
    }

    /// A unit that is `factor` times as large.
    #[must_use]
    pub const fn times(self, factor: f64) -> Self {
        Self { to_si: self.to_si * factor, ..self }
    }
}
