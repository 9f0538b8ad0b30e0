//! Arithmetic, functions and assignments give what a plain loop gives.

use halofield::Result;
use halofield::algebra::*;
use halofield::prelude::*;

use super::support::{assert_near, noise, noisy};
use crate::harness::Backend;
use crate::samples::{assert_cells, field_of, sample, sample_field};

cases!(
    arithmetic_mixes_fields_and_constants,
    one_formula_may_name_its_fields_in_any_pattern,
    literals_take_the_type_of_the_field,
    compound_assignments_use_the_old_value,
    each_float_function_is_the_method_of_its_name,
    conditions_select_and_a_nan_that_is_not_chosen_does_no_harm,
    vectors_have_products_and_components,
    complex_numbers_mix_with_real_ones,
    a_box_is_assigned_alone,
);

fn layout(context: &Context) -> Result<Layout<2>> {
    Layout::builder([7, 37]).origin([1.0, -2.0]).spacing([0.5, 0.25]).build(context)
}

fn arithmetic_mixes_fields_and_constants(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout = layout(context)?;
        let (b, c) = (noisy(&layout, 1)?, noisy(&layout.with_ghost_width(3)?, 2)?);
        let mut a = b.zeros_like()?;
        for s in [3.0, -0.25] {
            a.assign(-(&b + s * &c) / (2.5 - &c * &b) - 1.0 / (&b * &b + 1.0))?;
            assert_near(&a, 1e-15, &|i| {
                let (b, c) = (noise(i, 1), noise(i, 2));
                -(b + s * c) / (2.5 - c * b) - 1.0 / (b * b + 1.0)
            })?;
        }
        Ok(())
    };
    [1, 3, 12].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

/// They have one type, so only the pattern tells their shaders apart.
fn one_formula_may_name_its_fields_in_any_pattern(context: &Context) -> Result<()> {
    let layout = layout(context)?;
    let fields = [sample_field::<i64, 2>(&layout, 0)?, sample_field(&layout, 1)?];
    for [x, y, z] in [[0, 0, 1], [0, 1, 0], [0, 1, 1], [0, 0, 0]] {
        let result = (&fields[x] * 100 + &fields[y] * 10 - &fields[z]).to_field()?;
        let of = |i, salt| sample::<i64, 2>(i, salt as u64);
        assert_cells(&result, &|i| of(i, x) * 100 + of(i, y) * 10 - of(i, z))?;
    }
    Ok(())
}

fn relax<T: Real, const D: usize>(
    u: &Field<T, D>,
    rate: T,
) -> Expression<impl Formula<D, Value = T>, D> {
    constant(rate) * u + u * rate
}

fn literals_take_the_type_of_the_field(context: &Context) -> Result<()> {
    let layout = layout(context)?;
    let (u, n) = (sample_field::<f32, 2>(&layout, 1)?, sample_field::<u32, 2>(&layout, 2)?);
    let result = (2.0 * &u + relax(&u, 0.5) - (2 * &n / 3).cast::<f32>()).to_field()?;
    assert_cells(&result, &|i| {
        3.0 * sample::<f32, 2>(i, 1) - (2 * sample::<u32, 2>(i, 2) / 3) as f32
    })
}

fn compound_assignments_use_the_old_value(context: &Context) -> Result<()> {
    let layout = layout(context)?;
    let (mut a, b) = (noisy(&layout, 1)?, noisy(&layout, 2)?);
    a += &b;
    a *= 3.0;
    a -= 2.0 * &b;
    a /= &b + 2.0;
    a.update(|a| &b + a * a)?;
    assert_near(&a, 1e-14, &|i| {
        let (a, b) = (noise(i, 1), noise(i, 2));
        b + (((a + b) * 3.0 - 2.0 * b) / (b + 2.0)).powi(2)
    })
}

fn each_float_function_is_the_method_of_its_name(context: &Context) -> Result<()> {
    let layout = Layout::builder([29]).build(context)?;
    let (x, y) = (|i| 0.5 + 0.4 * noise(i, 1), |i| 3.0 * noise(i, 2));
    let (u, v) = (field_of(&layout, &x)?, field_of(&layout, &y)?);
    // Three to a kernel, which keeps the build short.
    macro_rules! check {
        ($($f:ident $g:ident $h:ident),*; $field:expr, $x:expr) => {$(
            let result = vector(($f($field), $g($field), $h($field))).to_field()?;
            assert_near(&result, 1e-14, &|i| Vector([f64::$f($x(i)), f64::$g($x(i)), f64::$h($x(i))]))?;
        )*};
    }
    check!(sqrt ln log2, log10 ln_1p asin, acos atanh tan; &u, x);
    check!(cbrt exp exp2, exp_m1 sin cos, atan sinh cosh, tanh asinh abs, floor ceil round, trunc fract signum; &v, y);
    let result = vector((acosh(&u + 1.0), erf(&v), powi(&v, 3))).to_field()?;
    assert_near(&result, 1e-14, &|i| {
        Vector([(x(i) + 1.0).acosh(), Real::erf(y(i)), y(i).powi(3)])
    })?;
    let result = vector((powf(&u, &v), hypot(&u, &v), atan2(&u, &v))).to_field()?;
    assert_near(&result, 1e-14, &|i| {
        Vector([x(i).powf(y(i)), x(i).hypot(y(i)), x(i).atan2(y(i))])
    })?;
    let result =
        vector((copysign(&u, &v), min(&u, &v) - max(&v, 1.0), clamp(&v, -1.0, &u))).to_field()?;
    assert_cells(&result, &|i| {
        Vector([x(i).copysign(y(i)), x(i).min(y(i)) - y(i).max(1.0), y(i).clamp(-1.0, x(i))])
    })
}

fn conditions_select_and_a_nan_that_is_not_chosen_does_no_harm(context: &Context) -> Result<()> {
    let layout = layout(context)?;
    let (x, y) = (|i| sample::<i32, 2>(i, 1) % 3, |i| sample::<i32, 2>(i, 2) % 3);
    let (a, b, u) = (field_of(&layout, &x)?, field_of(&layout, &y)?, noisy(&layout, 3)?);
    let flags = select(less(&a, &b), 1, 0)
        + select(less_or_equal(&a, &b), 2, 0)
        + select(greater(&a, &b) | equal(&a, 0), 4, 0)
        + select(greater_or_equal(&a, &b) & !not_equal(1, &b), 8, 0);
    assert_cells(&flags.to_field()?, &|i| {
        let (a, b) = (x(i), y(i));
        i32::from(a < b)
            + 2 * i32::from(a <= b)
            + 4 * i32::from(a > b || a == 0)
            + 8 * i32::from(a >= b && b == 1)
    })?;
    let root = select(greater(&u, 0.0), sqrt(&u), -1.0).to_field()?;
    assert_near(&root, 1e-15, &|i| if noise(i, 3) > 0.0 { noise(i, 3).sqrt() } else { -1.0 })?;
    let odd = field_of(&layout, &|i| [f64::NAN, f64::INFINITY, 1.0][x(i) as usize])?;
    let kind = select(is_nan(&odd), 0, select(is_finite(&odd), 2, 1));
    assert_cells(&kind.to_field()?, &x)
}

fn vectors_have_products_and_components(context: &Context) -> Result<()> {
    let layout = layout(context)?;
    let at = |i, salt| Vector([noise(i, salt), noise(i, salt + 1), noise(i, salt + 2)]);
    let (e, v, s) =
        (field_of(&layout, &|i| at(i, 0))?, field_of(&layout, &|i| at(i, 3))?, noisy(&layout, 6)?);
    let b = Vector([0.5, -1.0, 2.0]);
    let mut force = (&s * (&e + cross(&v, b)) / 2.0 - b * dot(&e, &v)).to_field()?;
    force *= abs(&v) + e.component(2);
    assert_near(&force, 1e-14, &|i| {
        let (e, v) = (at(i, 0), at(i, 3));
        (noise(i, 6) * (e + v.cross(b)) / 2.0 - b * e.dot(v)) * (v.norm() + e[2])
    })?;
    let area = cross(layout.positions::<f64>(), vector([1, 0].map(|n| e.component(n))));
    assert_near(&area.to_field()?, 1e-14, &|i| {
        let (x, y) = (1.25 + 0.5 * i[0] as f64, -1.875 + 0.25 * i[1] as f64);
        x * noise(i, 0) - y * noise(i, 1)
    })
}

fn complex_numbers_mix_with_real_ones(context: &Context) -> Result<()> {
    let layout = layout(context)?;
    let (x, y, c) = (noisy(&layout, 1)?, noisy(&layout, 2)?, Complex::new(0.5, -2.0));
    let z = complex(&x, &y);
    let w = (c * exp(z) + (1.0 - conj(z)) / (3.0 + z) + &x / (z + 2.0) + arg(z) * z
        - re(z) * im(z))
    .to_field()?;
    assert_near(&w, 1e-14, &|i| {
        let z = Complex::new(noise(i, 1), noise(i, 2));
        c * z.exp() + (1.0 - z.conj()) / (3.0 + z) + z.re / (z + 2.0) + z.arg() * z - z.re * z.im
    })
}

fn a_box_is_assigned_alone(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let (layout, cells) = (layout(context)?, IndexBox::new([2, 5], [4, 30])?);
        let (mut a, b) = (noisy(&layout, 1)?, noisy(&layout, 2)?);
        a.assign_within(cells, 2.0 * &b)?;
        assert_cells(&a, &|i| if cells.contains(i) { 2.0 * noise(i, 2) } else { noise(i, 1) })
    };
    [1, 6].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}
