//! The particles that a `speciesType` settles the mass and the charge of, by CODATA 2022.

pub(super) const ELEMENTARY_CHARGE: f64 = 1.602_176_634e-19;

const ELECTRON: f64 = 9.109_383_713_9e-31;
const MUON: f64 = 1.883_531_627e-28;
const PROTON: f64 = 1.672_621_925_95e-27;
const NEUTRON: f64 = 1.674_927_500_56e-27;
const DEUTERON: f64 = 3.343_583_776_8e-27;

/// In kilograms and coulombs. The name of an atom or a molecule does not tell its charge.
pub(super) fn mass_and_charge(name: &str) -> Option<(f64, f64)> {
    let (mass, charges) = match &*name.to_ascii_lowercase().replace("anti-", "anti") {
        "electron" => (ELECTRON, -1.0),
        "positron" => (ELECTRON, 1.0),
        "muon" => (MUON, -1.0),
        "antimuon" => (MUON, 1.0),
        "proton" => (PROTON, 1.0),
        "antiproton" => (PROTON, -1.0),
        "neutron" | "antineutron" => (NEUTRON, 0.0),
        "deuteron" => (DEUTERON, 1.0),
        "h-" => (PROTON + 2.0 * ELECTRON, -1.0),
        "h2+" => (2.0 * PROTON + ELECTRON, 1.0),
        "photon" => (0.0, 0.0),
        _ => return None,
    };
    Some((mass, charges * ELEMENTARY_CHARGE))
}
