//! Flow past a cylinder by the lattice Boltzmann method (D2Q9, BGK), which sheds Kármán's vortices.
//!
//! `cargo run --release --example lattice_boltzmann -- [PICTURE] [CELLS ACROSS]`

mod support;

use halofield::Result;
use halofield::prelude::*;

const Q: usize = 9;

/// The opposite of link `q` is link `8 - q`.
const LINKS: [[i64; 2]; Q] =
    [[-1, -1], [-1, 0], [-1, 1], [0, -1], [0, 0], [0, 1], [1, -1], [1, 0], [1, 1]];

const WEIGHTS: [f64; Q] = {
    let (rest, side, corner) = (4.0 / 9.0, 1.0 / 9.0, 1.0 / 36.0);
    [corner, side, corner, side, rest, side, corner, side, corner]
};

/// The inflow, in cells a step.
const SPEED: f64 = 0.1;

type Flow = Vector<f64, 2>;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(u8)]
enum Kind {
    Fluid,
    Solid,
    Inflow,
}

#[kernel_fn]
fn link(q: usize) -> Flow {
    Vector(LINKS[q].map(|step| step as f64))
}

#[kernel_fn]
fn moments(f: [f64; Q]) -> (f64, Flow) {
    let (density, mut momentum) = (f.iter().sum::<f64>(), Vector([0.0; 2]));
    for q in 0..Q {
        momentum += link(q) * f[q];
    }
    (density, momentum / density)
}

#[kernel_fn]
fn equilibrium(density: f64, flow: Flow) -> [f64; Q] {
    std::array::from_fn(|q| {
        let along = 3.0 * link(q).dot(flow);
        WEIGHTS[q] * density * (1.0 + along + 0.5 * along * along - 1.5 * flow.norm_sqr())
    })
}

/// Starts from the `flow`, and gives that after so many `steps`. A `force` pushes along axis 0.
fn simulate(
    kind: &Field<Kind, 2>,
    flow: Flow,
    viscosity: f64,
    force: f64,
    steps: usize,
) -> Result<Field<Flow, 2>> {
    let rate = 1.0 / (3.0 * viscosity + 0.5);
    let mut f = Field::from_fn(kind.layout(), |_| equilibrium(1.0, flow))?;
    let mut next = f.try_clone()?;
    for _ in 0..steps {
        // The other kinds of cell keep what they start with.
        let step = kernel!(|i| if kind[i] == Kind::Fluid {
            let arrived: [f64; Q] = std::array::from_fn(|q| {
                let from = i - Index(LINKS[q]);
                if kind[from] == Kind::Solid { f[i][8 - q] } else { f[from][q] }
            });
            let (density, flow) = moments(arrived);
            let target = equilibrium(density, flow);
            for q in 0..Q {
                let push = 3.0 * WEIGHTS[q] * link(q)[0] * force;
                next[i][q] = arrived[q] + rate * (target[q] - arrived[q]) + push;
            }
        });
        stencil("stream and collide", step)?;
        std::mem::swap(&mut f, &mut next);
    }
    let mut flow = Field::zeros(kind.layout())?;
    let half_push = Vector([0.5 * force, 0.0]);
    stencil(
        "flow",
        kernel!(|i| if kind[i] != Kind::Solid {
            flow[i] = moments(f[i]).1 - half_push
        }),
    )?;
    Ok(flow)
}

/// Between two plates a force gives Poiseuille's parabola.
fn check_channel(context: &Context) -> Result<()> {
    // This viscosity puts the walls exactly half-way between two cells.
    let (gap, viscosity, force) = (7, 3f64.sqrt() / 12.0, 1e-6);
    let channel = Layout::builder([3, gap + 1]).periodic([true; 2]).build(context)?;
    let kind = Field::from_fn(&channel, |i| if i[1] == 0 { Kind::Solid } else { Kind::Fluid })?;
    let flow = simulate(&kind, Vector([0.0; 2]), viscosity, force, 600)?;
    let fastest = stencil_reduce("fastest", Max, kernel!(|i| flow[i][0]))?;
    let theory = (gap * gap) as f64 / (8.0 * viscosity);
    support::check(context, "peak speed over force", fastest / force, theory, 1e-3)
}

fn main() {
    halofield::run(|context| {
        let (picture, n) = support::arguments(16, 128)?;
        check_channel(context)?;

        let tunnel =
            Layout::builder([3 * n, n]).periodic([true; 2]).by_component().build(context)?;
        let (centre, radius) = (Vector([0.5, 0.5]) * n as f64, n as f64 / 14.0);
        let kind = Field::from_position(&tunnel, |x| match x {
            _ if x[0] < 1.0 => Kind::Inflow,
            _ if (x - centre).norm() < radius => Kind::Solid,
            _ => Kind::Fluid,
        })?;
        // A Reynolds number of 120 on the usual grid. The slant starts the shedding.
        let flow = simulate(&kind, Vector([SPEED, 0.02 * SPEED]), 0.015, 0.0, 80 * n)?;

        let mut vorticity = Field::<f64, 2>::zeros(&tunnel)?;
        let curl = kernel!(|i| if kind[i] == Kind::Fluid && kind[i.up(0)] != Kind::Inflow {
            let twice =
                flow[i.up(0)][1] - flow[i.down(0)][1] - flow[i.up(1)][0] + flow[i.down(1)][0];
            vorticity[i] = twice * radius / SPEED;
        });
        stencil("curl", curl)?;
        support::draw(context, &picture, &[vorticity.to_global()?], colorous::RED_BLUE, -4.0..4.0)
    })
}
