//! A run touches only its own files, and says so when they are taken from it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Child;

use super::restart::{rows, start, wait_until};
use crate::support::Folder;

const SMALL: &str = "landau --grid 8 --particles 100";

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let of_path = |path: PathBuf| match path.is_dir() {
        true => contents(&path),
        false => [(path.clone(), fs::read(path).unwrap())].into(),
    };
    paths.flat_map(of_path).collect()
}

fn endless(folder: &Folder, flags: &str) -> Child {
    let command = format!("run {SMALL} --out out --steps 1e9 --threads 1 {flags}");
    let mut child = start(&mut folder.command(&command));
    wait_until(&mut child, || rows(folder) > 3);
    child
}

#[track_caller]
fn assert_stops(child: Child, words: &str) {
    let output = child.wait_with_output().unwrap();
    let is_said = String::from_utf8_lossy(&output.stderr).contains(words);
    assert!(output.status.code() == Some(1) && is_said && output.stdout.is_empty(), "{output:?}");
}

#[test]
#[cfg(unix)]
fn a_run_whose_folder_has_moved_spares_the_one_that_has_its_name() {
    let signal = |name: &str, child: &Child| {
        let mut kill = std::process::Command::new("sh");
        crate::support::finish(kill.args(["-c", &format!("kill -{name} {}", child.id())]))
            .succeeds();
    };
    let folder = Folder::new();
    let first = endless(&folder, "--checkpoint-every 1e8 --ranks 2");
    signal("STOP", &first);
    fs::rename(folder.path("out"), folder.path("moved")).unwrap();
    folder.simulate(&format!("{SMALL} --steps 2 --checkpoint-every 1"));
    let second = contents(&folder.path("out"));
    // This makes it want to write a checkpoint and its plots.
    signal("USR1", &first);
    signal("CONT", &first);
    assert_stops(first, "has been replaced");
    assert_eq!(contents(&folder.path("out")), second);
    folder.run("run moved/deck.toml --restart --steps 5").succeeds();
}

#[test]
#[cfg(unix)]
fn a_run_fails_when_its_rows_are_taken_away() {
    type Mishap = fn(&Folder) -> std::io::Result<()>;
    let cases: [(Mishap, &str); 3] = [
        (|folder| fs::remove_dir_all(folder.path("out")), "moved or removed"),
        (
            |folder| {
                fs::copy(folder.path("out/energy.csv"), folder.path("edited"))?;
                fs::rename(folder.path("edited"), folder.path("out/energy.csv"))
            },
            "has been replaced",
        ),
        (|folder| fs::write(folder.path("out/energy.csv"), "step\n"), "has been changed"),
    ];
    for (mishap, words) in cases {
        let folder = Folder::new();
        let child = endless(&folder, "");
        mishap(&folder).unwrap();
        assert_stops(child, words);
    }
}

#[test]
fn a_run_that_fails_in_its_first_step_replaces_nothing() {
    let folder = Folder::new();
    folder.simulate(&format!("{SMALL} --steps 2 --dump-every 1 --checkpoint-every 1"));
    let before = contents(&folder.path("out"));
    for (deck, status, words) in [
        ("species = { count = 100, component.drift = [1e200, 0, 0] }", 1, "at step 0 the energy"),
        ("box.boundary = \"dirichlet\"\nwall.x_lower.potential = \"1/(t - 0.05)\"", 2, "step 1"),
    ] {
        folder.write("deck.toml", format!("box.grid = 16\n{deck}"));
        for ranks in [1, 3] {
            let flags = format!("--dump-every 1 --checkpoint-every 1 --ranks {ranks}");
            folder
                .run(&format!("run deck.toml --out out --overwrite {flags}"))
                .fails(status, words);
            assert!(contents(&folder.path("out")) == before, "{deck} on {ranks}");
        }
    }
}

#[test]
fn a_restart_refuses_a_changed_row_and_takes_one_that_is_only_respelt() {
    let folder = Folder::new();
    let expected = folder.simulate(&format!("{SMALL} --steps 6")).column("field_energy");
    let first = folder.simulate(&format!("{SMALL} --steps 4 --checkpoint-every 4")).text;
    let again = "run out/deck.toml --restart --steps 6 --ranks 2";
    let without_a_row =
        first.lines().filter(|row| !row.starts_with("1,")).map(|row| format!("{row}\n"));
    for edited in [
        first.replacen("\n2,0.1,100,", "\n2,0.1,101,", 1),
        first.replacen("\n4,0.2,100,", "\n4,0.2,99,", 1),
        without_a_row.collect(),
    ] {
        folder.write("out/energy.csv", &edited);
        folder.run(again).fails(2, "is not as the run wrote it");
        assert_eq!(folder.energy().text, edited);
    }
    let respelt = format!("\u{feff}{}", first.replace(",0.0,", ",0,").replace('\n', "\r\n"));
    folder.write("out/energy.csv", respelt);
    folder.run(again).succeeds();
    assert_eq!(folder.energy().column("field_energy"), expected);

    fs::remove_file(folder.path("out/energy.csv")).unwrap();
    for _ in 0..2 {
        assert!(folder.run(again).succeeds().stderr.contains("lacks rows"));
    }
    assert_eq!(folder.energy().column("field_energy"), expected[6..]);
}

#[test]
fn the_largest_decks_restart() {
    let species = format!("[[species]]\ncount = 256\ncomponent = [{}]\n", "{},".repeat(256));
    let folder =
        Folder::with_deck(&format!("box.grid = 4\ntime.dt = 1e-3\n{}", species.repeat(40)));
    folder.simulate("deck.toml --steps 1 --checkpoint-every 1");
    assert!(fs::metadata(folder.path("out/deck.toml")).unwrap().len() > 1 << 19);
    folder.run("run out/deck.toml --restart --steps 2").succeeds();
    assert_eq!(folder.energy().column("particles"), [10240.0; 3]);
}
