//! What the user asked for, checked and with its defaults filled in.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use halofield::io::NpyFile;
use halofield::{Context, Result};

use crate::bad_input;
use halofield_simulation::notation::{Grid, counted, parse_count};

const DEFAULT_GRID: [usize; 3] = [128; 3];

#[derive(Args)]
pub(crate) struct Arguments {
    /// An array of 1 to 6 dimensions, of any real or integer type [default: a Gaussian blob]
    #[arg(value_name = "IN.npy")]
    pub(super) input: Option<PathBuf>,

    /// The cells along each axis [default: the input's, else 128x128x128]
    #[arg(long, value_name = "G")]
    grid: Option<Grid>,

    /// The number of steps
    #[arg(long, value_name = "N", default_value_t = 100)]
    #[arg(value_parser = parse_count, allow_negative_numbers = true)]
    pub(super) steps: usize,

    /// Each step adds R times the discrete Laplacian; at most 1/(2D) [default: 1/(4D)]
    #[arg(long, value_name = "R", allow_hyphen_values = true)]
    rate: Option<f64>,

    /// What happens at the ends of every axis
    #[arg(long, value_enum, default_value_t = Boundary::Insulated)]
    pub(super) boundary: Boundary,

    /// Where the result goes, in C order and the run's precision
    #[arg(long, value_name = "OUT.npy", default_value = "diffused.npy")]
    pub(super) output: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Boundary {
    Periodic,
    Insulated,
}

pub(super) struct Plan<'a> {
    pub(super) arguments: &'a Arguments,
    pub(super) input: Option<(&'a Path, NpyFile)>,
    pub(super) grid: Grid,
    pub(super) rate: f64,
}

impl<'a> Plan<'a> {
    /// Collective.
    pub(super) fn new(context: &Context, arguments: &'a Arguments) -> Result<Self> {
        let open = |path| NpyFile::open(context, path).map(|file| (path, file));
        let input = arguments.input.as_deref().map(open).transpose()?;
        let grid = match &input {
            Some((path, file)) => grid_of_input(path, file, arguments.grid.as_ref())?,
            None => arguments.grid.clone().unwrap_or_else(|| Grid(DEFAULT_GRID.into())),
        };
        let rate = stable_rate(arguments.rate, grid.dimensions())?;
        Ok(Self { arguments, input, grid, rate })
    }
}

fn grid_of_input(path: &Path, file: &NpyFile, asked: Option<&Grid>) -> Result<Grid> {
    let (path, grid) = (path.display(), Grid(file.shape().to_vec()));
    if file.is_complex() {
        return Err(bad_input(format_args!(
            "{path} holds complex numbers, and diffuse works on real ones; save its real and \
             imaginary parts as two files"
        )));
    }
    match asked {
        Some(asked) if *asked != grid => Err(bad_input(format_args!(
            "--grid is {asked}, but {path} has {grid} cells; leave --grid out to use the file's"
        ))),
        _ => Ok(grid),
    }
}

fn stable_rate(asked: Option<f64>, dimensions: usize) -> Result<f64> {
    let neighbours = 2 * dimensions;
    let limit = 1.0 / neighbours as f64;
    let rate = asked.unwrap_or(limit / 2.0);
    let fault = match rate {
        _ if (0.0..=limit).contains(&rate) => return Ok(rate),
        _ if rate.is_nan() => "not a number".into(),
        _ if rate < 0.0 => "negative".into(),
        _ => format!("unstable in {}", counted(dimensions, "dimension")),
    };
    Err(bad_input(format_args!(
        "--rate {rate:?} is {fault}; choose one from 0 to 1/{neighbours} = {limit}"
    )))
}
