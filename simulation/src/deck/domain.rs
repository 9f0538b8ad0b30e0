//! The box, its walls, and the solver that suits them.

use clap::ValueEnum;
use halofield::solver::{self, Tolerance};
use halofield::{Result, Side};

use super::section::Section;
use super::{Given, keys, value};
use crate::deck::Overrides;
use crate::deck::{Boundary, Gradient, Method};
use crate::expression::{Expression, Scope, VARIABLES};
use crate::notation::{Grid, name_of};

const MOST_CELLS: f64 = (1u64 << 48) as f64;

/// The box and its cells.
pub struct Domain {
    /// The cells along each axis.
    pub grid: Grid,
    /// The lower corner.
    pub origin: Vec<f64>,
    /// Along each axis.
    pub lengths: Vec<f64>,
    /// The lower and the upper one, for each axis that is not periodic.
    pub(crate) walls: Vec<Option<[Wall; 2]>>,
}

pub(crate) struct Wall {
    pub(crate) boundary: Boundary,
    pub(crate) potential: Given<Expression>,
    pub(crate) fate: Fate,
}

/// Of a particle that meets a wall.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(crate) enum Fate {
    Absorbing,
    Reflecting,
}

/// How the field is found.
pub struct Solver {
    /// As the deck names it.
    pub method: Method,
    pub(crate) in_library: solver::Method,
    /// How the field is taken from the potential.
    pub gradient: Gradient,
    /// Whether a key or an override has chosen that.
    pub is_gradient_given: bool,
    pub(crate) tolerance: Tolerance,
    /// For Yee's method: the passes of the current's filter, and the thickness of an absorbing face.
    pub(crate) smoothing: usize,
    pub(crate) absorbing_cells: usize,
    /// Where the method was chosen.
    pub(crate) origin: String,
}

impl Wall {
    pub(crate) fn fixes_the_potential(&self) -> bool {
        self.boundary == Boundary::Dirichlet
    }

    /// Whether what it absorbs stays on it as a surface charge.
    pub(crate) fn keeps_charge(&self) -> bool {
        self.boundary == Boundary::Neumann && self.fate == Fate::Absorbing
    }
}

impl Domain {
    /// From 1 to 3.
    pub fn axes(&self) -> usize {
        self.grid.dimensions()
    }

    /// The product of its lengths.
    pub fn volume(&self) -> f64 {
        self.lengths.iter().product()
    }

    pub(crate) fn interval(&self, axis: usize) -> std::ops::Range<f64> {
        self.origin[axis]..self.origin[axis] + self.lengths[axis]
    }

    /// The lower and the upper one, with 0 on the axes that it lacks.
    pub(crate) fn corners(&self) -> [[f64; 3]; 2] {
        let intervals =
            [0, 1, 2].map(|axis| if axis < self.axes() { self.interval(axis) } else { 0.0..0.0 });
        [intervals.clone().map(|own| own.start), intervals.map(|own| own.end)]
    }

    pub(crate) fn spacings(&self) -> impl Iterator<Item = f64> {
        self.lengths.iter().zip(&self.grid.0).map(|(length, &cells)| length / cells as f64)
    }

    /// Whether no field can leave the box, so that it must hold no net charge.
    pub(crate) fn is_closed(&self) -> bool {
        self.walls.iter().flatten().flatten().all(|wall| wall.boundary == Boundary::Neumann)
    }

    pub(crate) fn keeps_charge(&self) -> bool {
        self.walls.iter().flatten().flatten().any(Wall::keeps_charge)
    }

    /// The longest step of Yee's method, where light has the speed `c`.
    pub(super) fn courant_limit(&self, c: f64) -> f64 {
        let has_waves =
            |&(axis, _): &(usize, f64)| self.grid.0[axis] > 1 || self.walls[axis].is_some();
        let squares: f64 =
            self.spacings().enumerate().filter(has_waves).map(|(_, h)| h.powi(-2)).sum();
        (c * squares.sqrt()).recip()
    }

    /// On an axis that is not periodic.
    pub(crate) fn wall(&self, axis: usize, side: Side) -> &Wall {
        &self.walls[axis].as_ref().expect("the axis has walls")[side as usize]
    }

    fn faces(&self) -> impl Iterator<Item = (usize, Side, &Wall)> {
        let axes = (0..self.axes()).filter(|&axis| self.walls[axis].is_some());
        axes.flat_map(move |axis| Side::BOTH.map(|side| (axis, side, self.wall(axis, side))))
    }

    /// The walls that Poisson's equation is solved with. Open space has none.
    pub(crate) fn closed_walls(&self) -> impl Iterator<Item = (usize, Side, &Wall)> {
        self.faces().filter(|_| !self.is_open())
    }

    /// The face at which open space ends in a conductor.
    pub(crate) fn plane(&self) -> Option<(usize, Side)> {
        let mut planes =
            self.faces().filter(|(.., wall)| self.is_open() && wall.fixes_the_potential());
        planes.next().map(|(axis, side, _)| (axis, side))
    }

    pub(crate) fn is_open(&self) -> bool {
        self.walls.iter().flatten().flatten().any(|wall| wall.boundary == Boundary::Open)
    }
}

/// The `section` is that of the box. Also defines `h` and the lengths in `scope`.
pub(super) fn read(
    top: &Section,
    section: &Section,
    overrides: &Overrides,
    scope: &mut Scope,
) -> Result<(Domain, Solver)> {
    let solver = top.table("solver", "solver")?.with_keys(keys::SOLVER)?;
    let solver = solver.flag("method", "--solver", overrides.solver.map(name_of));
    let solver = solver.flag("gradient", "--gradient", overrides.gradient.map(name_of));
    let method = solver.optional("method", value::choice::<Method>)?;

    let grid = Grid(section.read("grid", "\"32x32x32\"", |value| cells(value, scope))?);
    let axes = grid.dimensions();
    let lengths =
        section.read("length", "1", |v| value::by_axis(axes, v, |v| scope.positive(v)))?;
    let origin = section.read("origin", "0", |v| value::by_axis(axes, v, |v| scope.number(v)))?;
    let is_open = method.is_some_and(Method::is_for_open_space);
    let usual = if is_open { "\"open\"" } else { "\"periodic\"" };
    let boundaries = section.read("boundary", usual, |v| {
        let all =
            value::by_axis(axes, v, |v| suiting(value::choice(v)?, method == Some(Method::Yee)))?;
        match all.iter().filter(|&&boundary| boundary == Boundary::Open).count() {
            open if 0 < open && open < axes => Err("make every axis open, or none".into()),
            1 if axes == 1 => Err("open space needs 2 or 3 axes; give dirichlet".into()),
            _ => Ok(all),
        }
    })?;

    let mut domain = Domain { grid, origin, lengths, walls: Vec::new() };
    scope.define("h", domain.spacings().fold(f64::INFINITY, f64::min));
    (0..axes).for_each(|axis| scope.define(&format!("L{}", VARIABLES[axis]), domain.lengths[axis]));
    domain.walls = walls(top, &boundaries, &scope.with_position(axes).with_time())?;
    let solver = solver_for(&domain, &solver, method, scope)?;
    Ok((domain, solver))
}

fn suiting(boundary: Boundary, is_yee: bool) -> Result<Boundary, String> {
    let name = name_of(boundary);
    match (boundary == Boundary::Periodic || boundary.is_for_waves() == is_yee, is_yee) {
        (true, _) => Ok(boundary),
        (false, true) => {
            Err(format!("yee has no {name} boundary; give periodic, conducting or absorbing"))
        }
        (false, false) => {
            Err(format!("{name} is for `solver.method = \"yee\"`; give dirichlet, neumann or open"))
        }
    }
}

fn cells(value: &toml_edit::Value, scope: &Scope) -> Result<Vec<usize>, String> {
    let cells = match value.as_str() {
        Some(text) if text.contains(['x', 'X']) => text.parse::<Grid>()?.0,
        _ => value::list(value, |value| scope.count(value))?,
    };
    match Grid(cells) {
        grid if !(1..=3).contains(&grid.dimensions()) => Err("give 1 to 3 axes".into()),
        grid if grid.0.contains(&0) => Err("every axis needs one cell or more".into()),
        grid if grid.cells() > MOST_CELLS => Err(format!("give at most {MOST_CELLS:.1e} cells")),
        grid => Ok(grid.0),
    }
}

fn walls(top: &Section, boundaries: &[Boundary], scope: &Scope) -> Result<Vec<Option<[Wall; 2]>>> {
    let faces = top.table("wall", "wall")?.with_keys(keys::FACES)?;
    let mut walls = Vec::new();
    for (axis, names) in keys::FACES.chunks(2).enumerate() {
        let boundary = boundaries.get(axis).filter(|&&boundary| boundary != Boundary::Periodic);
        walls.push(match (boundary, names.iter().find(|name| faces.has(name))) {
            (Some(&boundary), _) => {
                let wall =
                    |name| wall(faces.table(name, &format!("wall.{name}"))?, boundary, scope);
                Some([wall(names[0])?, wall(names[1])?])
            }
            (None, Some(name)) => {
                let why = "that axis is periodic or missing; give it walls with `box.boundary`";
                return Err(faces.error(name, why));
            }
            (None, None) => None,
        });
    }
    walls.truncate(boundaries.len());
    let named = walls.iter().flatten().flatten().zip(keys::FACES);
    let mut planes =
        named.filter(|(wall, _)| boundaries[0] == Boundary::Open && wall.fixes_the_potential());
    if let Some((_, name)) = planes.nth(1) {
        return Err(faces.error(
            name,
            "open space can have one plane; for more, give a box of dirichlet walls",
        ));
    }
    Ok(walls)
}

fn wall(section: Section, of_axis: Boundary, scope: &Scope) -> Result<Wall> {
    let section = section.with_keys(keys::WALL)?;
    let boundary =
        section.read("boundary", &format!("\"{}\"", name_of(of_axis)), |value| {
            match (
                suiting(value::choice(value)?, of_axis.is_for_waves())?,
                of_axis == Boundary::Open,
            ) {
                (own @ (Boundary::Open | Boundary::Dirichlet), true) => Ok(own),
                (_, true) => Err(
                    "a face of open space can only be open, or dirichlet for a conducting plane"
                        .into(),
                ),
                (own, false) if ![Boundary::Open, Boundary::Periodic].contains(&own) => Ok(own),
                _ if of_axis.is_for_waves() => {
                    Err("one face can only be conducting or absorbing".into())
                }
                _ => Err("one face can only be dirichlet or neumann".into()),
            }
        })?;
    let potential = section.read("potential", "0", |value| match scope.expression(value)? {
        potential if of_axis == Boundary::Open && potential.as_number().is_none() => {
            Err("a plane in open space has one potential; give a number, and a field that it makes as `fields.e`".into())
        }
        potential if potential.is_zero() || boundary == Boundary::Dirichlet => Ok(potential),
        _ => Err("only a dirichlet wall has one".into()),
    })?;
    let potential = Given { value: potential, origin: section.origin("potential") };
    let usual = if boundary == Boundary::Neumann { "\"reflecting\"" } else { "\"absorbing\"" };
    Ok(Wall { boundary, potential, fate: section.read("particles", usual, value::choice)? })
}

fn solver_for(
    domain: &Domain,
    section: &Section,
    asked: Option<Method>,
    scope: &Scope,
) -> Result<Solver> {
    let usual = if domain.is_open() { "\"hockney\"" } else { "\"fft\"" };
    let method = asked.map_or_else(|| section.read("method", usual, value::choice), Ok)?;
    if method.is_for_open_space() != domain.is_open() {
        let remedy = match domain.is_open() {
            true => "takes no open boundaries; give hockney or vico",
            false => {
                "takes only open boundaries; give fft, cg or multigrid, or open `box.boundary`"
            }
        };
        return Err(section.error("method", format_args!("{} {remedy}", name_of(method))));
    }
    let gradient = section.read("gradient", "\"differences\"", |value| {
        value::choice::<Gradient>(value)?.check(method)
    })?;
    if domain.plane().is_some() && (method, gradient) != (Method::Hockney, Gradient::Differences) {
        let key = if method == Method::Hockney { "gradient" } else { "method" };
        return Err(section.error(key, "a plane in open space needs hockney, with differences"));
    }
    let preconditioner = section.read("preconditioner", "\"multigrid\"", value::choice)?;
    let most = section.read("max_iterations", "10000", |value| scope.count(value))?;
    let relative = section.optional("tolerance", |value| match scope.positive(value)? {
        tolerance if tolerance < 1.0 => Ok(tolerance),
        tolerance => Err(format!("it is {tolerance}; give a relative residual below 1")),
    })?;
    let tolerance = Tolerance::default().most_iterations(most);
    let (smoothing, absorbing_cells) = match method {
        Method::Yee => (
            section.read("smoothing", "0", |value| scope.count(value))?,
            section.read("absorbing_cells", "10", |value| layer(domain, scope.count(value)?))?,
        ),
        _ => section.refuse_without_yee(&["smoothing", "absorbing_cells"]).map(|()| (0, 0))?,
    };
    Ok(Solver {
        method,
        in_library: method.in_library(Some(preconditioner)),
        gradient,
        smoothing,
        absorbing_cells,
        is_gradient_given: section.has("gradient"),
        tolerance: relative
            .filter(|_| method.iterates())
            .into_iter()
            .fold(tolerance, Tolerance::relative),
        origin: section.origin(if relative.is_some() && method.iterates() {
            "tolerance"
        } else {
            "method"
        }),
    })
}

/// Checks that absorbing layers of so many `cells` leave some of each axis.
fn layer(domain: &Domain, cells: usize) -> Result<usize, String> {
    for ((walls, &length), name) in domain.walls.iter().zip(&domain.grid.0).zip(VARIABLES) {
        let layers =
            walls.iter().flatten().filter(|wall| wall.boundary == Boundary::Absorbing).count();
        if layers > 0 && !(1..length).contains(&cells.saturating_mul(layers)) {
            return Err(format!(
                "it is {cells}, and the layers lie within the {length} cells along {name}; give 1 or more, and leave some"
            ));
        }
    }
    Ok(cells)
}
