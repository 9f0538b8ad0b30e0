//! Mistakes are errors on every rank, and leave a plan usable.

use halofield::ErrorKind::{InvalidInput, OutOfMemory};
use halofield::Result;
use halofield::fft::Fft;
use halofield::fft::Transform::*;
use halofield::prelude::*;

use super::direct::{C64, check_plan};
use crate::harness::{Backend, assert_error};

cases!(impossible_plans, fields_on_other_layouts, inverses_respect_ghosts_and_walls);

fn impossible_plans(backend: &Backend) -> Result<()> {
    let refuse = |context: &Context| {
        let cells = Layout::builder([6, 1]).build(context)?;
        let real = |layout, transforms| Fft::<f64, f64, 2>::new(layout, transforms);
        assert_error(real(&cells, [Sine2, Cosine1]), InvalidInput, &["axis 1 has 1", "at least 2"]);
        let nodes = cells.with_centring(Centring::NODE);
        assert_error(real(&nodes, [Sine1; 2]), InvalidInput, &["axis 1 has 0", "Sine1"]);
        assert_error(real(&cells, [Fourier, Sine2]), InvalidInput, &["a complex spectrum"]);
        let complex = Fft::<f64, C64, 2>::new(&cells, [Sine2; 2]);
        assert_error(complex, InvalidInput, &["a real spectrum", "Complex<f64>"]);
        let own = if context.rank() == 2 { Cosine2 } else { Sine2 };
        assert_error(real(&cells, [own, Sine2]), InvalidInput, &["rank 2", "Cosine2"]);

        let huge = Layout::builder([1 << 20; 2]).build(context)?;
        assert_error(real(&huge, [Sine2; 2]), OutOfMemory, &["does not fit"]);
        Ok(())
    };
    backend.on_ranks(3, refuse).map(drop)
}

fn fields_on_other_layouts(backend: &Backend) -> Result<()> {
    let refuse = |context: &Context| {
        let cut = |splittable| Layout::builder([3, 14]).splittable(splittable).build(context);
        let (rows, columns) = (cut([true, false])?, cut([false, true])?);
        let mut fft = Fft::<f64, C64, 2>::new(&rows, [Fourier; 2])?;
        let (mut u, mut spectrum) = (Field::zeros(&rows)?, Field::zeros(fft.spectrum_layout())?);

        // One rank's mistake is enough.
        let mut v = Field::zeros(if context.rank() == 1 { &columns } else { &rows })?;
        assert_error(
            fft.forward(&v, &mut spectrum),
            InvalidInput,
            &["the field", "the plan is for"],
        );
        assert_error(fft.inverse(&spectrum, &mut v), InvalidInput, &["the field"]);
        let nodes = Field::zeros(&rows.with_centring(Centring::NODE))?;
        assert_error(fft.forward(&nodes, &mut spectrum), InvalidInput, &["nodes"]);
        let mut whole = Field::zeros(&rows)?;
        assert_error(fft.forward(&u, &mut whole), InvalidInput, &["`spectrum_layout()`"]);
        assert_error(fft.inverse(&whole, &mut u), InvalidInput, &["the spectrum"]);

        for width in [0, 2, 0] {
            check_plan(&mut fft, &rows.with_ghost_width(width)?, [Fourier; 2])?;
        }
        Ok(())
    };
    backend.on_ranks(3, refuse).map(drop)
}

fn inverses_respect_ghosts_and_walls(backend: &Backend) -> Result<()> {
    let context = &backend.private_context()?;
    let nodes = Layout::builder([3]).build(context)?.with_centring(Centring::NODE);
    let mut fft = Fft::<f64, f64, 1>::new(&nodes, [Cosine1])?;
    let mut u = Field::from_fn(&nodes, |_| 1.0)?;
    u.set_walls(Wall::dirichlet(5.0))?;
    u.fill_halo()?;
    fft.inverse(&Field::zeros(fft.spectrum_layout())?, &mut u)?;
    assert_eq!(u.to_local()?.to_vec(), [5.0, 0.0, 0.0, 5.0]);
    let ghost = crate::samples::read_cells(&u, &[Index([-1])]);
    assert_error(ghost, halofield::ErrorKind::StaleGhosts, &[]);
    Ok(())
}
