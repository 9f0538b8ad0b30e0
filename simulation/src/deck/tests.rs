use super::*;
use crate::deck::cases::Case;

fn parse(text: &str) -> Result<Deck> {
    Deck::parse("a.toml", text, Path::new("/decks"), &Overrides::default())
}

#[test]
fn a_mistake_has_its_line_its_key_and_a_remedy() {
    let cases = [
        ("[time]\nstpes = 3", "line 3: `time.stpes`: there is no such key; did you mean `steps`?"),
        ("[sepcies]", "line 2: `sepcies`: there is no such key; did you mean `species`?"),
        ("[wall.emission]", "`wall.emission`: there is no such key; give one of x_lower, x_upper,"),
        ("box.boundary = \"neumann\"\nwall.x_lower.emission = 1", "key; give one of boundary,"),
        ("[collisions]", "`collisions`: there is no such key; give one of title, units,"),
        ("species.component.temp = 1", "did you mean `temperature`?"),
        ("solver = { method = \"cg\", gradient = \"spectral\" }", "cg has no spectral gradient"),
        ("species = [{}, { positions_from = \"ions\" }]", "no species above is called `ions`"),
        ("species = [{}, { count = 5, positions_from = \"electrons\" }]", "a `count` of 100000"),
        ("dt = 0.1", "line 2: `dt`: there is no such key; it belongs under [time]"),
        (
            "[[species]]\n[[species]]\nMass = 1",
            "line 4: `species[2].Mass`: there is no such key; did you mean `mass`?",
        ),
        (
            "species = [{ component = { drift = 1 } }]",
            "`species[1].component[1].drift`: it has 1 value",
        ),
        (
            "[solver]\nmethod = \"multgrid\"",
            "line 3: `solver.method`: `multgrid` is not one of fft,",
        ),
        ("box.boundary = \"perodic\"", "did you mean `periodic`?"),
        ("[time]\ndt = 0,05", "line 3: `dt = 0,05` is not TOML"),
        ("[time]\n\ndt = \"2*k\"", "line 4: `time.dt`: `k` is not among the constants"),
        ("time.dt = true", "it is of the type boolean; give a number"),
        ("time.dt = inf", "it is inf; give a finite one"),
        ("time.steps = 2.5", "`2.5` is not a count"),
        ("time = 4", "write it as the table [time]"),
        (
            "box = { grid = [4, 4], length = [1, 2, 3] }",
            "it has 3 values; give a list of 2, or one",
        ),
        ("box.boundary = [\"open\", \"open\", \"neumann\"]", "make every axis open"),
        ("[wall.y_lower]", "line 2: `wall.y_lower`: that axis is periodic"),
        (
            "box.boundary = \"neumann\"\nwall.x_lower.potential = 1",
            "line 3: `wall.x_lower.potential`: only a",
        ),
        ("box.grid = 8\nfields.e = [\"y\", 0, 0]", "there is no `y` in 1 dimension"),
        ("species.density = \"t\"", "it may not depend on `t`"),
        ("species = [{ name = \"a\" }, { name = \"a\" }]", "two species are called `a`"),
        ("species.component = { temperature = 1, thermal_speed = 1 }", "not both"),
        ("particles.spline_order = 5", "it is 5; give 0 to 4"),
        ("constants.h = 1", "that name is taken"),
    ];
    for (text, words) in cases {
        let message = parse(&format!("# A deck\n{text}")).err().expect(text).to_string();
        assert!(message.starts_with("a.toml, line ") && message.contains(words), "{message}");
    }
}

#[test]
fn the_manual_has_every_key_with_its_default() {
    let manual = include_str!("../../../docs/decks.md");
    let row = |key: &str| manual.lines().find(|line| line.starts_with(&format!("| `{key}` |")));
    let tables = [keys::BOX, keys::WALL, keys::TIME, keys::SOLVER, keys::FIELDS, keys::PARTICLES];
    let tables = tables.into_iter().chain([
        keys::SPECIES,
        keys::COMPONENT,
        keys::OUTPUT,
        keys::THEORY,
        keys::LASER,
        keys::WINDOW,
    ]);
    assert!(tables.flatten().all(|&key| key == "component" || row(key).is_some()));
    for setting in parse("").unwrap().record.0.iter().flat_map(|(_, settings)| settings) {
        let row = row(setting.key.rsplit('.').next().unwrap()).unwrap();
        let default = setting.text.replace("out/a", "out/NAME");
        assert!(
            row.split('|').nth(2).unwrap().contains(&format!("`{default}`")),
            "{default}: {row}"
        );
    }
}

#[test]
fn only_what_changes_a_step_is_a_difference() {
    let first = "constants.k = 2\ntime.dt = 0.5\nspecies.density = \"k + x\"";
    let difference = |text: &str| {
        parse(text).unwrap().record.difference_from(&parse(first).unwrap().record, None)
    };
    let respelt =
        "time = { dt = \"1/2\", steps = 7 }\noutput.dump_every = 3\nspecies.density = \"2.0+x\"";
    assert_eq!(difference(respelt), None);
    assert_eq!(
        difference(&first.replace("0.5", "0.4")).unwrap(),
        "`time.dt` was 0.5, and is now 0.4"
    );
    assert!(
        difference(&first.replace("k = 2", "k = 3"))
            .unwrap()
            .starts_with("`species[1].density` is still")
    );
    assert_eq!(
        difference(&format!("{first}\nspecies.total = 1")).unwrap(),
        "`species[1].total` was absent, and is now 1"
    );
}

#[test]
fn a_mutated_deck_is_refused_or_survives_being_written_down() {
    let mut random = fastrand::Rng::with_seed(3);
    let pieces =
        ["\"", "[", "]", "=", "\n", ",", "0", "-", "1e308", "x", "(", ".", "é", "{", "#", "^"];
    for _ in 0..3000 {
        let mut text = random.choice(Case::value_variants()).unwrap().text(None).unwrap();
        for _ in 0..random.usize(1..4) {
            let start = text.floor_char_boundary(random.usize(..text.len()));
            let end = text.floor_char_boundary(start + random.usize(..6));
            text.replace_range(start..end, random.choice(pieces).unwrap());
        }
        if let Ok(deck) = parse(&text) {
            let again = parse(&deck.record.to_string()).map_err(|error| format!("{error}\n{text}"));
            assert_eq!(again.unwrap().record.difference_from(&deck.record, None), None, "{text}");
        }
    }
}

#[test]
fn species_that_differ_have_different_names_in_files() {
    let cases: [(&[&str], &[&str]); 5] = [
        (&["e-", "helium ions"], &["e_", "helium_ions"]),
        (&["e-", "e+", "H+", "H-"], &["e_minus", "e_plus", "H_plus", "H_minus"]),
        (&["α", "β"], &["u03b1", "u03b2"]),
        (&["a b", "A_b", "a_b_2"], &["a_b", "A_b_3", "a_b_2"]),
        (&["e-", "e+", "e_plus"], &["e_minus", "e_plus_2", "e_plus"]),
    ];
    for (given, expected) in cases {
        assert_eq!(names::in_files(given), expected);
    }
}
