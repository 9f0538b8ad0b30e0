//! What the examples that draw have in common: their arguments, their checks and their pictures.

mod picture;

use std::path::PathBuf;

use halofield::{Context, Error, ErrorKind, Result};

pub(crate) use self::picture::draw;

/// The arguments `[PICTURE] [SIZE]`. The picture's default is the example's name with `.png`.
pub(crate) fn arguments(least_size: usize, default_size: usize) -> Result<(PathBuf, usize)> {
    let mut arguments = std::env::args_os().skip(1);
    let picture = arguments.next().unwrap_or(concat!(env!("CARGO_CRATE_NAME"), ".png").into());
    let Some(text) = arguments.next() else { return Ok((picture.into(), default_size)) };
    match text.to_string_lossy().parse() {
        Ok(size) if size >= least_size => Ok((picture.into(), size)),
        _ => Err(Error::new(
            ErrorKind::InvalidInput,
            format_args!("the size is {text:?}; give a whole number of at least {least_size}"),
        )),
    }
}

/// Prints a measurement beside its theory, and fails if they are further apart than `tolerance`.
pub(crate) fn check(
    context: &Context,
    what: &str,
    measured: f64,
    theory: f64,
    tolerance: f64,
) -> Result<()> {
    let error = (measured - theory).abs();
    let line = format!("{what}: {measured:.9}, theory {theory:.9}, off by {error:.1e}");
    if error.is_nan() || error > tolerance {
        return Err(Error::other(format_args!("{line}, which is more than {tolerance:.1e}")));
    }
    if context.rank() == 0 {
        println!("{line} (at most {tolerance:.1e})");
    }
    Ok(())
}
