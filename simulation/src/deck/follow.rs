//! Whether open space moves with the particles.

use halofield::Result;

use super::section::Section;
use super::{Background, Domain, Fate, Species, value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Follow {
    Never,
    /// From when all species are fast.
    Fast,
    Always,
}

pub(super) fn read(
    section: &Section,
    domain: &Domain,
    background: &Background,
    species: &[Species],
) -> Result<Follow> {
    let reflects =
        domain.walls.iter().flatten().flatten().any(|wall| wall.fate == Fate::Reflecting);
    let obstacle = match background {
        _ if !domain.is_open() => {
            Some("only open space can follow the particles; give `boundary = \"open\"`")
        }
        _ if reflects => Some("a face that reflects cannot move; leave one of the two out"),
        _ if species.iter().any(|own| !own.is_mobile) => {
            Some("it would leave a fixed species behind; leave one of the two out")
        }
        Background::Density(density) if density.is_zero() => None,
        _ => Some("it would leave the `background` behind; leave one of the two out"),
    };
    if obstacle.is_some() && !section.has("follow") {
        return Ok(Follow::Never);
    }
    section.read("follow", "\"fast\"", |value| {
        let follow = match value::truth(value) {
            _ if value::is_among(value, &["fast"]) => Follow::Fast,
            Ok(true) => Follow::Always,
            Ok(false) => return Ok(Follow::Never),
            Err(_) => return Err("give true, false or \"fast\"".into()),
        };
        obstacle.map_or(Ok(follow), |why| Err(why.into()))
    })
}
