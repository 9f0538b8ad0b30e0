//! Looks at a deck's expressions in some of the cells, before anything is allocated.

use halofield::Result;

use crate::background;
use crate::bad_input;
use crate::deck::{Background, Deck, Domain};
use crate::expression::{Expression, VARIABLES};

const MOST_ALONG_AN_AXIS: usize = 17;

/// The centres of cells that are spread over the box, from the first to the last.
pub(crate) fn points(domain: &Domain) -> Vec<Vec<f64>> {
    let spacings = domain.spacings().enumerate();
    spacings.fold(vec![Vec::new()], |points, (axis, spacing)| {
        let cells = domain.grid.0[axis];
        let origin = domain.origin[axis];
        let count = cells.min(MOST_ALONG_AN_AXIS);
        let centre = |number: usize| {
            origin + spacing * ((number * (cells - 1) / (count - 1).max(1)) as f64 + 0.5)
        };
        let longer = |point: &Vec<f64>| {
            Vec::from_iter((0..count).map(|number| [&point[..], &[centre(number)]].concat()))
        };
        points.iter().flat_map(longer).collect()
    })
}

/// The greatest finite `size` at a point and a time: the start, the middle or the end of the run.
pub(crate) fn greatest(deck: &Deck, size: impl Fn(&[f64], f64) -> f64) -> f64 {
    let times = [0.0, 0.5, 1.0].map(|share| share * deck.steps as f64 * deck.dt);
    let all =
        points(&deck.domain).into_iter().flat_map(|point| times.map(|time| size(&point, time)));
    all.filter(|size| size.is_finite()).fold(0.0, f64::max)
}

pub(crate) fn strongest_magnetic_field(deck: &Deck) -> f64 {
    greatest(deck, |point, time| {
        deck.b.value.iter().map(|component| component.at(point, time)).fold(0.0, f64::hypot)
    })
}

/// Refuses a field, a background or a wall's potential that is not finite at the start.
pub(crate) fn check_finite(deck: &Deck) -> Result<()> {
    let domain = &deck.domain;
    let points = points(&deck.domain);
    let check =
        |expression: &Expression, origin: &str, what: &str, points: &[Vec<f64>]| match points
            .iter()
            .find(|point| !expression.at(point, 0.0).is_finite())
        {
            Some(point) => {
                Err(bad_input(format_args!("{origin}: {what} is not finite at {point:?}")))
            }
            None => Ok(()),
        };
    let initial = deck.light.iter().flat_map(|light| [&light.initial_e, &light.initial_b]);
    for given in [&deck.e, &deck.b].into_iter().chain(initial) {
        for (component, name) in given.value.iter().zip(VARIABLES) {
            check(component, &given.origin, &format!("its {name} component"), &points)?;
        }
    }
    if let Background::Density(density) = &deck.background.value {
        let origin = &deck.background.origin;
        let is_broken = |point: &&Vec<f64>| !density.density_at(point).is_finite();
        check(density, origin, "it", &Vec::from_iter(points.iter().filter(is_broken).cloned()))?;
        if background::total(density, domain).is_none() {
            return Err(bad_input(format_args!(
                "{origin}: it is not finite, or too fine to be found whole; widen it, or turn it \
                 along the axes"
            )));
        }
    }
    for (axis, walls) in domain.walls.iter().enumerate() {
        for (wall, place) in
            walls.iter().flatten().zip([domain.interval(axis).start, domain.interval(axis).end])
        {
            let mut on_wall = points.clone();
            on_wall.iter_mut().for_each(|point| point[axis] = place);
            check(&wall.potential.value, &wall.potential.origin, "it", &on_wall)?;
        }
    }
    Ok(())
}
