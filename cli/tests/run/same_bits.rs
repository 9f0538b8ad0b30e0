//! `energy.csv` depends on the deck and the kind of processor alone.

#[cfg(feature = "gpu")]
use super::energy::assert_within;
use crate::support::Folder;

const TRAP: &str = "penning --grid 12x8x10 --particles 3000 --dt 0.05 --steps 12";

/// Two species between walls of every kind, in fields that are tabulated and change.
pub(crate) const WALLED: &str = r#"
    box = { grid = [12, 9], length = [4, 3], boundary = ["dirichlet", "neumann"] }
    wall.x_upper = { potential = "sin(3*t) * y", particles = "reflecting" }
    time = { dt = 0.1, steps = 12 }
    particles = { spline_order = 2, sampling = "random" }
    fields = { e = ["0.1*sin(x*t)", 0, 0.2], b = [0, 0.3, "x*y/10"], background = "neutralising" }
    [[species]]
    count = 2060
    density = "exp(-x*y)"
    component = [{ thermal_speed = 1 }, { drift = [-2, 0.5, 0], fraction = 0.2 }]
    [[species]]
    name = "ions"
    count = 500
    charge = 1
    mass = 9
    density = "0.1*x"
"#;

#[test]
fn threads_ranks_and_rebalancing_change_no_byte_with_any_solver() {
    let folder = Folder::with_deck(WALLED);
    let traps =
        ["fft", "cg", "multigrid", "hockney", "vico"].map(|name| format!("{TRAP} --solver {name}"));
    let others = [
        "deck.toml",
        "deck.toml --solver cg --precision f32",
        "landau --grid 5 --particles 999 --steps 9",
    ];
    for run in traps.iter().map(String::as_str).chain(others) {
        let expected = folder.simulate(&format!("{run} --device serial")).text;
        for flags in ["--threads 3", "--ranks 2 --rebalance off", "--ranks 7 --rebalance 0"] {
            assert_eq!(folder.simulate(&format!("{run} {flags}")).text, expected, "{run} {flags}");
        }
        assert!(folder.read_json("out/summary.json")["repartitions"].as_u64().unwrap() > 1);
        if cfg!(feature = "mpi") {
            folder
                .mpirun(3, &format!("run {run} --rebalance 0.05 --out out --overwrite"))
                .succeeds();
            assert_eq!(folder.energy().text, expected, "{run} under mpirun");
        }
    }
}

#[test]
fn rows_do_not_depend_on_outputs_or_on_the_last_step() {
    let folder = Folder::with_deck(WALLED);
    let devices = if cfg!(feature = "gpu") { &["cpu", "gpu"][..] } else { &["cpu"] };
    for device in devices {
        for run in [TRAP, "deck.toml", "landau --grid 6x5x4 --particles 999 --steps 12"] {
            let run = format!("{} --device {device}", run.replace(" --steps 12", ""));
            let expected = folder.simulate(&format!("{run} --steps 12")).text;
            let paused = folder
                .simulate(&format!("{run} --steps 7 --dump-every 3 --checkpoint-every 2"))
                .text;
            assert!(paused.lines().count() == 9 && expected.starts_with(&paused), "{run}");
        }
    }
}

#[test]
#[cfg(feature = "gpu")]
fn a_gpu_gives_the_same_bytes_on_any_ranks_and_agrees_with_the_cpu() {
    let folder = Folder::with_deck(WALLED);
    for run in [TRAP, "deck.toml --solver cg --steps 4"] {
        let on_gpu = folder.simulate(&format!("{run} --device gpu"));
        assert_eq!(
            folder.simulate(&format!("{run} --device gpu --ranks 3 --rebalance 0.05")).text,
            on_gpu.text
        );
        let on_cpu = folder.simulate(run);
        for name in ["field_energy", "kinetic_energy", "ey_max", "particles"] {
            assert_within(1e-8, on_gpu.column(name)[4], on_cpu.column(name)[4]);
        }
    }
}

#[test]
fn rebalancing_evens_out_the_trap() {
    let folder = Folder::new();
    let imbalance = |threshold| {
        folder.simulate(&format!(
            "penning --particles 2e4 --steps 1 --ranks 6 --rebalance {threshold}"
        ));
        folder.read_json("out/summary.json")["imbalance"].as_f64().unwrap()
    };
    assert!(imbalance("off") > 0.7 && imbalance("0.2") < 0.2);
}

/// Shared memory counts as a file, so the transforms must do without it.
#[test]
fn a_limit_on_the_size_of_files_changes_no_byte() {
    let folder = Folder::with_deck(WALLED);
    let run = "landau --grid 64x48x40 --particles 2000 --steps 2";
    let expected = folder.simulate(run).text;
    folder
        .shell(&format!("ulimit -f 400; exec halofield run {run} --ranks 2 --out out --overwrite"))
        .succeeds();
    assert_eq!(folder.energy().text, expected);
}
