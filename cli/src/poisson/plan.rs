//! What the user asked for, checked and with its defaults filled in.

use std::path::PathBuf;

use clap::Args;
use halofield::io::NpyFile;
use halofield::solver::Tolerance;
use halofield::{Context, Result};

use crate::bad_input;
use halofield_simulation::deck::{Boundary, Gradient, Method, Preconditioner};
use halofield_simulation::notation::{Grid, counted, name_of, parse_count};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The values at the cell centres: 1 to 3 dimensions, of any real or integer type
    #[arg(value_name = "RHO.npy")]
    pub(super) input: PathBuf,

    /// The length of each axis, or one for all
    #[arg(long, value_name = "L[,L..]", required = true, value_delimiter = ',')]
    #[arg(allow_hyphen_values = true)]
    length: Vec<f64>,

    /// What holds at both ends of each axis, or one for all
    #[arg(long, value_name = "B[,B..]", required = true, value_delimiter = ',', value_enum)]
    boundary: Vec<Boundary>,

    /// How to solve [default: fft, and hockney for open boundaries]
    #[arg(long, value_name = "M", value_enum)]
    method: Option<Method>,

    /// How the field is taken from the potential [default: differences, and spectral for vico]
    #[arg(long, value_enum)]
    gradient: Option<Gradient>,

    /// For the method cg [default: none]
    #[arg(long, value_name = "P", value_enum)]
    preconditioner: Option<Preconditioner>,

    /// The relative residual that an iterative method must reach [default: 1e-10, and 1e-5 in f32]
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    tolerance: Option<f64>,

    /// The iterations after which the solve fails
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    #[arg(value_parser = parse_count, allow_negative_numbers = true)]
    pub(super) max_iterations: usize,

    /// Where the potential goes
    #[arg(long, value_name = "PHI.npy")]
    pub(super) potential: PathBuf,

    /// Where the field -grad(phi) goes, with the component as its first axis
    #[arg(long, value_name = "E.npy")]
    pub(super) field: Option<PathBuf>,
}

pub(super) struct Plan<'a> {
    pub(super) arguments: &'a Arguments,
    pub(super) input: NpyFile,
    pub(super) grid: Grid,
    pub(super) lengths: Vec<f64>,
    pub(super) boundaries: Vec<Boundary>,
    pub(super) method: Method,
    pub(super) gradient: Gradient,
    /// Present for the method that takes one.
    pub(super) preconditioner: Option<Preconditioner>,
    pub(super) tolerance: Tolerance,
}

impl<'a> Plan<'a> {
    /// Collective.
    pub(super) fn new(context: &Context, arguments: &'a Arguments) -> Result<Self> {
        let input = NpyFile::open(context, &arguments.input)?;
        let (path, grid) = (arguments.input.display(), Grid(input.shape().to_vec()));
        if input.is_complex() {
            return Err(bad_input(format_args!(
                "{path} holds complex numbers, and poisson works on real ones; save its real and \
                 imaginary parts as two files"
            )));
        }
        let lengths = for_each_axis("--length", &arguments.length, &grid)?;
        if let Some(length) = lengths.iter().find(|length| !(length.is_finite() && **length > 0.0))
        {
            return Err(bad_input(format_args!("--length is {length}; give a finite one above 0")));
        }
        let boundaries = for_each_axis("--boundary", &arguments.boundary, &grid)?;
        let method = method_for(&boundaries, arguments.method)?;
        let usual = if method == Method::Vico { Gradient::Spectral } else { Gradient::Differences };
        let gradient = arguments.gradient.unwrap_or(usual).check(method);
        let gradient = gradient.map_err(|cause| bad_input(format_args!("--gradient: {cause}")))?;
        let preconditioner = match (method, arguments.preconditioner) {
            (Method::Cg, asked) => asked.or(Some(Preconditioner::None)),
            (_, None) => None,
            (_, Some(_)) => {
                return Err(bad_input(format_args!(
                    "the method {} takes no --preconditioner; leave it out, or add --method cg",
                    name_of(method)
                )));
            }
        };
        let tolerance = Tolerance::default().most_iterations(arguments.max_iterations);
        let relative = arguments.tolerance.filter(|_| method.iterates());
        let tolerance = relative.into_iter().fold(tolerance, Tolerance::relative);
        Ok(Self {
            arguments,
            input,
            grid,
            lengths,
            boundaries,
            method,
            gradient,
            preconditioner,
            tolerance,
        })
    }
}

fn method_for(boundaries: &[Boundary], asked: Option<Method>) -> Result<Method> {
    if asked == Some(Method::Yee) || boundaries.iter().any(|boundary| boundary.is_for_waves()) {
        return Err(bad_input(
            "yee and its boundaries are for `halofield run`; see --help for those of Poisson's equation",
        ));
    }
    let is_open = boundaries.contains(&Boundary::Open);
    if let Some(other) = boundaries.iter().find(|&&other| is_open && other != Boundary::Open) {
        return Err(bad_input(format_args!(
            "--boundary mixes open with {}; make every axis open, or none",
            name_of(*other)
        )));
    }
    let method = asked.unwrap_or(if is_open { Method::Hockney } else { Method::Fft });
    let remedy = match (is_open, method.is_for_open_space()) {
        (true, false) => "takes no open boundaries; give --method hockney or vico",
        (false, true) => "takes only open boundaries; give --boundary open, or --method fft",
        _ => return Ok(method),
    };
    Err(bad_input(format_args!("the method {} {remedy}", name_of(method))))
}

fn for_each_axis<V: Copy>(flag: &str, values: &[V], grid: &Grid) -> Result<Vec<V>> {
    match *values {
        [value] => Ok(vec![value; grid.dimensions()]),
        _ if values.len() == grid.dimensions() => Ok(values.to_vec()),
        _ => Err(bad_input(format_args!(
            "{flag} has {} values, but the input has {}; give one for each axis, or one for all",
            values.len(),
            counted(grid.dimensions(), "dimension")
        ))),
    }
}
