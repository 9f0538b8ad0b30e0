//! The calls that are there for solvers: padding, components, and inverses that do not scale.

use halofield::Result;
use halofield::fft::Fft;
use halofield::fft::Transform::*;
use halofield::prelude::*;

use crate::direct::{C64, check_plan, fingerprint, noise, owned_values};
use crate::harness::{Backend, assert_close};
use crate::samples::field_of;

cases!(padding_is_zeros, components_are_transformed_as_scalars_are);

fn padding_is_zeros(context: &Context) -> Result<()> {
    let layout = Layout::builder([5, 6, 7]).build(context)?;
    for (transforms, lengths) in
        [([Fourier; 3], [17, 12, 14]), ([Fourier, Cosine2, Sine2], [12, 6, 17])]
    {
        let mut fft = Fft::<f64, C64, 3>::padded(&layout, transforms, lengths)?;
        check_plan(&mut fft, &layout, transforms, lengths)?;
    }
    Ok(())
}

fn components_are_transformed_as_scalars_are(backend: &Backend) -> Result<()> {
    let compare = |context: &Context| {
        let layout = Layout::builder([3, 3, 14]).splittable([false, true, true]).build(context)?;
        let mut scalar = Fft::<f64, C64, 3>::new(&layout, [Fourier; 3])?;
        let mut vector = Fft::<Vector<f64, 3>, [C64; 3], 3>::new(&layout, [Fourier; 3])?;
        let (modes, value) =
            (scalar.spectrum_layout().clone(), |i| noise::<Vector<f64, 3>, 3>(i, 1));
        let (u, mut together) = (field_of(&layout, &value)?, Field::zeros(&modes)?);
        let (mut one_by_one, mut at_once) = (u.zeros_like()?, u.zeros_like()?);
        vector.forward(&u, &mut together)?;
        for component in [1, 0, 2] {
            let (mut alone, mut picked) = (Field::zeros(&modes)?, Field::zeros(&modes)?);
            scalar.forward(&field_of(&layout, &|i| value(i)[component])?, &mut alone)?;
            scalar.forward_component(&u, component, &mut picked)?;
            assert_eq!(fingerprint(&picked)?, fingerprint(&alone)?);
            let of_all: Vec<_> =
                owned_values(&together)?.iter().map(|all| all[component]).collect();
            assert_eq!(of_all, owned_values(&alone)?);
            scalar.inverse_unscaled_component(&mut picked, &mut one_by_one, component)?;
        }
        vector.inverse_unscaled(&mut together, &mut at_once)?;
        assert_eq!(fingerprint(&one_by_one)?, fingerprint(&at_once)?);
        let expected: Vec<_> = layout.owned().iter().map(|i| value(i) * 126.0).collect();
        assert_close(&owned_values(&at_once)?, &expected, 1e-12);
        Ok(())
    };
    // Seven ranks cut the last axis, so a component is moved before it is transformed.
    [1, 3, 7].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, compare).map(drop))
}
