//! A run that is stopped, killed or starved goes on with nothing lost.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use super::energy::{Energy, assert_within};
use super::same_bits::WALLED;
use crate::support::{Folder, finish, npy};

const ENDLESS: &str = "run deck.toml --out out --steps 1e9 --checkpoint-every 1e6";

fn checkpoints(folder: &Folder) -> Vec<PathBuf> {
    let path = folder.path("out/checkpoints");
    let names = if path.exists() { npy::names_in(&path) } else { Vec::new() };
    names.iter().map(|name| path.join(name)).collect()
}

pub(crate) fn rows(folder: &Folder) -> usize {
    fs::read_to_string(folder.path("out/energy.csv"))
        .map_or(0, |text| text.lines().count().saturating_sub(1))
}

pub(crate) fn start(command: &mut Command) -> Child {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Also returns if the run ends.
pub(crate) fn wait_until(child: &mut Child, is_time: impl Fn() -> bool) {
    while !is_time() && child.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_micros(200));
    }
}

#[test]
fn a_restart_on_other_ranks_gives_the_same_bytes_and_no_row_twice() {
    let folder = Folder::with_deck(WALLED);
    // Three cells leave one of four ranks empty.
    for run in
        ["deck.toml", "deck.toml --solver cg --precision f32", "landau --grid 3 --particles 200"]
    {
        let expected = folder.simulate(&format!("{run} --steps 12")).text;
        folder.simulate(&format!("{run} --steps 7 --checkpoint-every 3 --dump-every 2 --ranks 4"));
        let saved = checkpoints(&folder);
        assert_eq!(saved.len(), 2);

        let mut bytes = fs::read(&saved[1]).unwrap();
        bytes[1000] ^= 4;
        fs::write(&saved[1], bytes).unwrap();
        let again = format!("run {run} --steps 12 --out out --restart --dump-every 2 --ranks 3");
        let stderr = folder.run(&again).succeeds().stderr;
        assert!(
            stderr.contains("passing over")
                && stderr.contains(saved[1].file_name().unwrap().to_str().unwrap())
        );
        assert_eq!(folder.read_json("out/summary.json")["first_step"], 6);
        assert_eq!(folder.energy().text, expected, "{run}");
        assert_eq!(
            fs::read_to_string(folder.path("out/vtk/dump.pvd")).unwrap().matches(".vti").count(),
            7
        );
    }
}

#[test]
#[cfg(feature = "gpu")]
fn a_run_moves_between_devices() {
    let folder = Folder::with_deck(WALLED);
    let on_gpu = folder.simulate("deck.toml --steps 6 --device gpu");
    folder.simulate("deck.toml --steps 2 --device gpu --checkpoint-every 9");
    folder.run("run out/deck.toml --restart --steps 4 --device gpu --ranks 2").succeeds();
    assert!(rows(&folder) == 5 && on_gpu.text.starts_with(&folder.energy().text));
    folder.run("run out/deck.toml --restart --steps 6 --device cpu").succeeds();
    assert_within(
        1e-9,
        folder.energy().column("field_energy")[6],
        on_gpu.column("field_energy")[6],
    );
}

#[test]
#[cfg(feature = "gpu")]
fn a_checkpoint_passes_between_the_cpu_and_each_driver() {
    let folder = Folder::with_deck(WALLED);
    let mut devices = vec!["cpu"];
    devices.extend(crate::support::gpu_drivers());
    // Each hands over to each other.
    let route =
        [&devices[..], &devices, &["cpu"], &Vec::from_iter(devices.iter().copied().rev())].concat();
    let expected = folder.simulate(&format!("deck.toml --steps {}", route.len()));
    folder.simulate("deck.toml --steps 1 --checkpoint-every 99");
    for (device, steps) in route[1..].iter().zip(2..) {
        folder
            .run(&format!("run out/deck.toml --restart --steps {steps} --device {device}"))
            .succeeds();
    }
    for name in ["field_energy", "kinetic_energy", "particles"] {
        assert_within(
            1e-9,
            folder.energy().column(name)[route.len()],
            expected.column(name)[route.len()],
        );
    }
}

#[test]
fn a_restart_that_disagrees_is_refused_and_changes_nothing() {
    let folder = Folder::with_deck(WALLED);
    let first = folder.simulate("deck.toml --checkpoint-every 5").text;
    folder.write("heavier.toml", WALLED.replace("mass = 9", "mass = 10"));
    let cases = [
        ("deck.toml --dt 0.05", "`time.dt` was 0.1, and is now 0.05"),
        ("heavier.toml", "`species[2].mass` was 9, and is now 10"),
        ("deck.toml --grid 12x8", "`box.grid`"),
        ("deck.toml --precision f32", "--precision f64"),
        ("deck.toml --steps 11", "give --steps 12 or more"),
    ];
    for (arguments, words) in cases {
        folder.run(&format!("run {arguments} --out out --restart --ranks 2")).fails(2, words);
    }
    let edited = first.replacen("\n2,", "\n2;", 1);
    folder.write("out/energy.csv", &edited);
    folder.run("run deck.toml --out out --restart").fails(2, "energy.csv, line 4");
    assert_eq!(folder.energy().text, edited);
    folder.write("out/energy.csv", &first);

    checkpoints(&folder).iter().for_each(|path| fs::write(path, "HALF").unwrap());
    folder.run("run deck.toml --out out --restart").fails(2, "damaged");
    assert_eq!(folder.energy().text, first);

    fs::remove_dir_all(folder.path("out/checkpoints")).unwrap();
    folder.run("run deck.toml --out out --restart").fails(2, "has no checkpoint");
    assert_eq!(folder.energy().text, first);
}

#[test]
fn a_run_that_has_moved_goes_on_where_it_is_and_keeps_its_intervals() {
    let folder = Folder::with_deck(WALLED);
    let expected = folder.simulate("deck.toml").text;
    folder.simulate("deck.toml --steps 4 --checkpoint-every 4 --dump-every 5");
    fs::rename(folder.path("out"), folder.path("moved")).unwrap();
    folder.run("run moved/deck.toml --restart --steps 8").succeeds();
    assert_eq!(folder.names(), ["deck.toml", "moved"]);

    fs::rename(folder.path("moved"), folder.path("out")).unwrap();
    folder.run("run deck.toml --out out --restart").succeeds();
    assert_eq!(folder.energy().text, expected);
    assert!(
        folder.path("out/vtk/dump_000010.vti").exists()
            && checkpoints(&folder)[1].to_str().unwrap().contains("0012")
    );
}

#[test]
fn a_run_of_the_first_release_goes_on() {
    // Between walls, that release gave a particle in the last half cell too much force.
    for (name, share) in [("first_release_fft", 1e-12), ("first_release", 1e-3)] {
        let folder = Folder::new();
        let kept = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/run").join(name);
        let expected = Energy { text: fs::read_to_string(kept.join("energy.csv")).unwrap() };
        fs::create_dir_all(folder.path("out/checkpoints")).unwrap();
        for name in npy::names_in(&kept) {
            let place = if name.ends_with(".checkpoint") { "out/checkpoints" } else { "out" };
            fs::copy(kept.join(&name), folder.path(place).join(name)).unwrap();
        }
        folder.run("run out/deck.toml --restart --steps 5 --ranks 2").succeeds();
        assert_eq!(folder.read_json("out/summary.json")["first_step"], 3);
        // The gradient that it began with lasts through a second restart.
        folder.run("run out/deck.toml --restart --steps 6").succeeds();
        for name in ["field_energy", "kinetic_energy", "particles"] {
            let [found, expected] = [folder.energy().column(name), expected.column(name)];
            assert_eq!(found[..4], expected[..4]);
            assert_within(share, found[6], expected[6]);
        }
    }
}

#[test]
#[cfg(unix)]
fn a_signal_leaves_a_checkpoint_and_a_second_run_keeps_out() {
    let folder = Folder::with_deck(WALLED);
    for (signal, ranks, flag) in
        [("TERM", 1, ""), ("INT", 3, "--restart"), ("USR1", 2, "--restart")]
    {
        let before = rows(&folder);
        let mut child = start(&mut folder.command(&format!("{ENDLESS} --ranks {ranks} {flag}")));
        wait_until(&mut child, || rows(&folder) > before + 3);
        folder.run(&format!("{ENDLESS} --restart")).fails(2, "another run is writing");
        finish(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]))
            .succeeds();
        let output = child.wait_with_output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(
            output.status.success() && report.contains(&format!("stopped by SIG{signal}")),
            "{output:?}"
        );
    }
    let (interrupted, last) = (folder.energy().text, rows(&folder) - 1);
    assert_eq!(folder.simulate(&format!("deck.toml --steps {last}")).text, interrupted);
}

/// `HALOFIELD_TEST_KILLS` sets how often each run is killed.
#[test]
fn a_run_that_is_killed_again_and_again_ends_with_the_same_bytes() {
    let kills = env::var("HALOFIELD_TEST_KILLS").map_or(4, |kills| kills.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(8);
    for solver in ["fft", "cg"] {
        let folder = Folder::new();
        let run = format!(
            "penning --grid 12x8x10 --particles 2e4 --solver {solver} --steps {}",
            12 * kills + 30
        );
        let expected = Folder::new().simulate(&run).text;
        let run =
            format!("run {run} --out out --checkpoint-every 3 --dump-every 10 --rebalance 0.1");
        let is_saving = || {
            checkpoints(&folder)
                .iter()
                .any(|path| path.extension().is_some_and(|own| own == "partial"))
        };
        let (mut ranks, mut while_saving) = (0, 0);
        for kill in 0..kills {
            ranks = (ranks + random.usize(1..5)) % 5;
            let flag = if kill == 0 { "" } else { "--restart" };
            let mut child =
                start(&mut folder.command(&format!("{run} --ranks {} {flag}", ranks + 1)));
            let step = rows(&folder).max(8 * kill) + random.usize(1..6);
            wait_until(&mut child, || rows(&folder) >= step);
            match kill % 2 {
                0 => thread::sleep(Duration::from_micros(random.u64(..3000))),
                _ => wait_until(&mut child, is_saving),
            }
            child.kill().unwrap();
            let output = child.wait_with_output().unwrap();
            assert!(matches!(output.status.code(), None | Some(0)), "{output:?}");
            while_saving += usize::from(is_saving());
        }
        println!("{solver}: {kills} kills, {while_saving} of them in a checkpoint");
        folder.run(&format!("{run} --restart")).succeeds();
        assert_eq!(folder.energy().text, expected);
        assert_eq!(checkpoints(&folder).len(), 2);
    }
}

/// A limit on the size of a file stands in for a full disk.
#[test]
#[cfg(unix)]
fn a_full_disk_ends_the_run_with_a_message_and_spares_the_checkpoint() {
    let folder = Folder::with_deck(WALLED);
    let expected = folder.simulate("deck.toml").text;
    for output in ["--checkpoint-every 2", "--dump-every 5"] {
        folder.simulate("deck.toml --steps 3 --checkpoint-every 3");
        let script = format!(
            "trap '' XFSZ; ulimit -f 40; exec \"$0\" run deck.toml --out out --restart --ranks 3 {output}"
        );
        let mut limited = Command::new("sh");
        limited.args(["-c", &script, env!("CARGO_BIN_EXE_halofield")]).current_dir(folder.path(""));
        finish(&mut limited).fails(1, "cannot write");
        folder.run("run deck.toml --out out --restart").succeeds();
        assert_eq!(folder.energy().text, expected);
    }
}
