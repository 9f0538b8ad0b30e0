//! The keys of each table.

pub(super) const TOP: &[&str] = &[
    "title",
    "units",
    "constants",
    "box",
    "wall",
    "time",
    "solver",
    "fields",
    "particles",
    "species",
    "laser",
    "window",
    "output",
    "theory",
];
pub(super) const BOX: &[&str] = &["grid", "length", "origin", "boundary", "follow"];
pub(super) const FACES: &[&str] =
    &["x_lower", "x_upper", "y_lower", "y_upper", "z_lower", "z_upper"];
pub(super) const WALL: &[&str] = &["boundary", "potential", "particles"];
pub(super) const TIME: &[&str] = &["dt", "steps"];
pub(super) const SOLVER: &[&str] = &[
    "method",
    "gradient",
    "preconditioner",
    "tolerance",
    "max_iterations",
    "smoothing",
    "absorbing_cells",
];
pub(super) const FIELDS: &[&str] = &["e", "b", "background", "initial_e", "initial_b"];
pub(super) const PARTICLES: &[&str] = &["sampling", "seed", "spline_order", "rebalance", "pusher"];
pub(super) const SPECIES: &[&str] = &[
    "name",
    "charge",
    "mass",
    "count",
    "density",
    "total",
    "positions_from",
    "file",
    "mobile",
    "component",
];
pub(super) const COMPONENT: &[&str] =
    &["fraction", "drift", "momentum", "thermal_speed", "temperature"];
pub(super) const OUTPUT: &[&str] =
    &["folder", "mode", "mode_field", "dump_every", "formats", "checkpoint_every", "moments_every"];
pub(super) const THEORY: &[&str] =
    &["growth_rate", "frequency", "fit", "orbit_frequencies", "wake", "doubling_distance"];
pub(super) const LASER: &[&str] =
    &["a0", "wavelength", "duration", "centre", "direction", "polarisation", "waist", "focus"];
pub(super) const WINDOW: &[&str] = &["axis", "speed", "start"];

const HOMES: &[(&str, &[&str])] = &[
    ("under [box]", BOX),
    ("under [time]", TIME),
    ("under [solver]", SOLVER),
    ("under [fields]", FIELDS),
    ("under [particles]", PARTICLES),
    ("under [[species]], above its components", SPECIES),
    ("under [[species.component]]", COMPONENT),
    ("under [[laser]]", LASER),
    ("under [window]", WINDOW),
    ("under [output]", OUTPUT),
    ("under [theory]", THEORY),
    ("at the top, above every table", TOP),
    ("under a face, such as [wall.x_lower]", WALL),
];

/// Where a key that is in the wrong table belongs.
pub(super) fn home_of(key: &str) -> Option<&'static str> {
    HOMES.iter().find(|(_, keys)| keys.contains(&key)).map(|(home, _)| *home)
}
