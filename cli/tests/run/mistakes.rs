//! Bad input is named and costs nothing, and what is unstable gets a warning.

use std::fs;

use crate::support::Folder;

const SMALL: &str = "landau --grid 8 --particles 100 --steps 2";

#[test]
fn bad_flags_are_refused_and_leave_no_folder() {
    let cases = [
        ("landua", "did you mean `landau`?"),
        ("missing.toml", "cannot read missing.toml"),
        ("landau --dt -1", "--dt: it is -1.0"),
        ("landau --dt nan", "--dt: it is NaN"),
        ("landau --grid 4x4x4x4", "--grid: give 1 to 3 axes"),
        ("penning --grid 8x8", "needs three axes"),
        ("landau --particles 0", "--particles"),
        ("landau --particles 1e13 --ranks 2", "it needs 935000.00 GB"),
        ("landau --particles 1e13 --precision f32 --dry-run", "it needs 637500.00 GB"),
        ("landau --grid 9000x9000x9000", "GB are free"),
        ("landau --rebalance often", "--rebalance: give a fraction"),
        ("landau --solver vico", "--solver: vico takes only open boundaries"),
        ("landau --load missing.csv --ranks 2", "missing.csv"),
        ("landau --restart", "holds no run"),
    ];
    for (arguments, words) in cases {
        let folder = Folder::new();
        folder.run(&format!("run {arguments}")).fails(2, words);
        assert_eq!(folder.names(), [""; 0], "{arguments}");
    }
}

#[test]
fn what_shows_only_when_a_deck_is_evaluated_has_its_line_too() {
    let cases = [
        ("[[species]]\ndensity = \"cos(9*x)\"", "line 3: `species[1].density`: it is -"),
        ("[[species]]\ndensity = \"x > 5\"", "line 3: `species[1].density`: it is zero"),
        (
            "[fields]\nb = [0, \"ln(x - 0.5)\", 0]",
            "line 3: `fields.b`: its y component is not finite",
        ),
        (
            "box.boundary = \"dirichlet\"\nwall.y_upper.potential = \"ln(t)\"",
            "line 3: `wall.y_upper.potential`: it is not",
        ),
        (
            "species = { count = 9, component = [{ fraction = 99 }, {}] }",
            "9 leaves component 2 without",
        ),
        ("[fields]\nbackground = \"sqrt(-x)\"", "line 3: `fields.background`: it is not finite"),
        (
            "box.boundary = \"neumann\"\n[[species]]\nfile = \"p.csv\"",
            "p.csv, line 2: y is 1.5, outside",
        ),
    ];
    for (text, words) in cases {
        let folder = Folder::with_deck(&format!("box.grid = [4, 6]\n{text}"));
        folder.write("p.csv", "0.5 0.5 0 0\n0.5 1.5 0 0");
        folder.run("run deck.toml --ranks 3").fails(2, words);
        folder.run("run deck.toml --dry-run").fails(2, words);
        assert_eq!(folder.names(), ["deck.toml", "p.csv"]);
    }
}

#[test]
fn unstable_settings_get_a_warning_that_says_why() {
    let cases = [
        ("landau --dt 2.5", "omega_p*dt is 2.6"),
        ("landau --dt 0.5", "crosses 1.273 cells"),
        ("landau --grid 2", "finite-grid instability"),
        ("penning --dt 0.3", "does not resolve the gyration"),
        ("deck.toml", "net charge"),
    ];
    let folder = Folder::with_deck("fields.background = \"none\"");
    for (arguments, words) in cases {
        let stderr = folder.run(&format!("run {arguments} --dry-run --ranks 2")).succeeds().stderr;
        assert_eq!(stderr.matches(words).count(), 1, "{stderr}");
    }
    for case in ["landau", "two-stream", "bump-on-tail", "penning"] {
        assert_eq!(folder.run(&format!("run {case} --dry-run")).succeeds().stderr, "");
    }
    assert_eq!(folder.names(), ["deck.toml"]);
}

#[test]
fn what_a_file_or_the_run_itself_brings_gets_those_warnings_too() {
    let cases = [
        (
            "units = \"si\"\nbox = { grid = 256, length = 0.01, boundary = \"dirichlet\" }\n\
             wall.x_upper.potential = 1e4\ntime = { dt = 2e-11, steps = 30 }\n\
             species = { count = 1000, density = \"1e10*(x < 0.001)\", component.temperature = 0.1 }",
            "cells in a step",
        ),
        // A strong field sweeps a thin plasma together.
        (
            "box = { grid = 65, length = 2, origin = -1 }\ntime = { dt = 0.1, steps = 40 }\n\
             fields = { e = [\"150*x\", 0, 0], background = \"none\" }\n\
             species = { count = 1e4, density = \"40*(abs(x) < 0.9)\" }",
            ", omega_p*dt is",
        ),
        (
            "box = { grid = 100, length = 100 }\ntime = { dt = 0.27, steps = 0 }\nspecies.file = \"bunch.txt\"",
            "omega_p*dt is 2.6",
        ),
        (
            "box = { grid = 16, boundary = \"neumann\" }\nfields.background = 5\ntime.steps = 0",
            "net charge",
        ),
    ];
    for (deck, words) in cases {
        let folder = Folder::with_deck(deck);
        let rows = (0..2000).map(|n| format!("{} 0 0.05\n", 40.0 + f64::from(n) / 2000.0));
        folder.write("bunch.txt", format!("x vx weight\n{}", rows.collect::<String>()));
        let stderr = folder.run("run deck.toml --ranks 2").succeeds().stderr;
        assert_eq!(stderr.matches(words).count(), 1, "{stderr}");
    }
    let neutral =
        Folder::with_deck("box.grid = [8, 6]\nfields.background = \"1 + cos(2*pi*(x + y))\"");
    assert!(!neutral.run("run deck.toml --dry-run").succeeds().stderr.contains("net charge"));
}

#[test]
fn a_dry_run_gives_the_scales() {
    let report = Folder::new().run("run landau --grid 16 --dry-run").succeeds().stdout;
    // At the peak density of 1.05.
    assert!(
        report.contains("Debye length 0.8048, omega_p*dt 0.0512") && report.contains("MiB"),
        "{report}"
    );
}

#[test]
fn a_run_is_replaced_only_on_request_and_only_by_a_good_one() {
    let folder = Folder::new();
    let first = folder.simulate(&format!("{SMALL} --dump-every 1 --checkpoint-every 1"));
    let mine = ["dump_000001_copy.vti", "dump_slices.pvd", "notes.txt"];
    mine.iter().for_each(|name| folder.write(&format!("out/vtk/{name}"), "mine"));
    folder.write("bad.csv", "1 2\n3");
    folder.run(&format!("run {SMALL} --out out")).fails(2, "--overwrite");
    folder.run("run landau --grid 8 --out out --overwrite --load bad.csv").fails(2, "line 2");
    folder
        .run(&format!("run {SMALL} --out out --overwrite --summary out/energy.csv"))
        .fails(2, "--summary");
    let among_checkpoints =
        "--out out --restart --summary out/checkpoints/step-0000000002.checkpoint";
    folder.run(&format!("run {SMALL} {among_checkpoints}")).fails(2, "--summary");
    assert_eq!(folder.energy().text, first.text);

    folder.simulate(SMALL);
    let names = |name| crate::support::npy::names_in(&folder.path(name));
    assert_eq!(
        names("out"),
        [
            "deck.toml",
            "energy.csv",
            "energy.svg",
            "phase-space.svg",
            "species.csv",
            "species.svg",
            "summary.json",
            "vtk"
        ]
    );
    assert_eq!(names("out/vtk"), mine);
}

#[test]
fn a_run_does_not_replace_its_own_deck() {
    let folder = Folder::with_deck("# Mine\nbox.grid = 4");
    folder.run("run deck.toml --out . --overwrite").fails(2, "its own input");
    folder.run("run deck.toml --dry-run --summary deck.toml").fails(2, "--summary");
    assert_eq!(fs::read_to_string(folder.path("deck.toml")).unwrap(), "# Mine\nbox.grid = 4");
}

#[test]
fn f32_neither_drops_a_particle_at_a_wall_nor_writes_an_infinite_energy() {
    let folder =
        Folder::with_deck("box = { grid = 8, boundary = \"dirichlet\" }\nspecies.file = \"p.csv\"");
    folder.write("p.csv", "0.99999999 0");
    assert_eq!(folder.simulate("deck.toml --precision f32 --steps 0").column("particles"), [1.0]);
    folder.write("p.csv", "0.5 1e25");
    folder.run("run deck.toml --precision f32 --steps 0").fails(1, "beyond the range of f32");
}
