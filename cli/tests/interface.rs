//! What scripts rely on: flags, reports, summaries, exit statuses and messages.

use crate::support::{Folder, finish, npy};
use serde_json::json;

#[test]
fn diffuse_alone_runs_and_reports() {
    let folder = Folder::new();
    let run = folder.run("diffuse").succeeds();
    for words in ["cells per second", "GB/s", "diffused.npy"] {
        assert!(run.stdout.contains(words), "{run:?}");
    }
    assert_eq!(run.stderr, "", "the bar is for terminals only");
    assert_eq!(folder.read_f64("diffused.npy", &[128; 3]).len(), 1 << 21);
}

#[test]
fn shared_flags_go_on_either_side_and_reach_the_summary() {
    let flags = "--device cpu --threads 3 --ranks 2 --precision f32 --summary s.json --quiet";
    let diffuse = "diffuse --grid 1e1x6 --steps 2e1 --boundary periodic";
    for line in [format!("{flags} {diffuse}"), format!("{diffuse} {flags}")] {
        let folder = Folder::new();
        let run = folder.run(&line).succeeds();
        assert_eq!((run.stdout.as_str(), run.stderr.as_str()), ("", ""));
        assert_eq!(folder.names(), ["diffused.npy", "s.json"]);
        let summary = folder.read_json("s.json");
        let settings = json!({
            "device": "cpu", "threads": 3, "ranks": 2, "precision": "f32", "input": null,
            "grid": [10, 6], "steps": 20, "rate": 0.125, "boundary": "periodic",
            "output": "diffused.npy",
        });
        assert_eq!(summary["settings"], settings);
        assert_eq!(summary["version"], env!("CARGO_PKG_VERSION"));
        assert_eq!(summary["device"], "cpu (3 threads)");
        let steps =
            ["min", "mean", "max"].map(|key| summary["phases"]["steps"][key].as_f64().unwrap());
        assert!(steps.is_sorted());
        assert!(
            (summary["seconds_per_step"].as_f64().unwrap() * 20.0 / steps[2] - 1.0).abs() < 1e-9
        );
        assert!(
            summary["peak_memory_bytes"].as_u64() > Some(1 << 20) || !cfg!(target_os = "linux")
        );
    }
}

#[test]
fn the_device_comes_from_the_environment_unless_it_is_given() {
    let run = |variable, flags: &str| {
        let folder = Folder::new();
        finish(
            folder.command(&format!("diffuse --grid 4 {flags}")).env("HALOFIELD_DEVICE", variable),
        )
    };
    assert!(run("serial", "").succeeds().stdout.contains("on serial"));
    assert!(run("serial", "--device cpu").succeeds().stdout.contains("on cpu"));
    run("abacus", "").fails(2, "HALOFIELD_DEVICE=abacus");
}

#[test]
fn devices_lists_the_cpu_the_adapters_and_the_ranks() {
    let folder = Folder::new();
    let run = folder.run("devices --ranks 2 --threads 3 --summary s.json").succeeds();
    let has_gpu = cfg!(feature = "gpu") || run.stdout.contains("through cuda");
    let gpu = if has_gpu { "gpu 0: " } else { "gpu: none" };
    for words in ["cpu: ", gpu, "i64 atomics", "rank 0: 3 threads", "rank 1: 3 threads"] {
        assert!(run.stdout.contains(words), "no `{words}` in {run:?}");
    }
    assert_eq!(folder.read_json("s.json")["adapters"][0].is_object(), has_gpu);
}

#[test]
fn bad_arguments_are_refused_before_the_run_and_leave_nothing() {
    let folder = Folder::with_input(&npy::of_f64(&[2, 3], &[0.0; 6]));
    folder.run("").fails(2, "requires a subcommand");
    folder.run("difuse").fails(2, "diffuse");
    folder.run("diffuse --steps -1").fails(2, "not a count");
    folder.run("diffuse --steps 2.5").fails(2, "not a count");
    folder.run("diffuse --steps 1e30").fails(2, "too large");
    for (arguments, words) in [
        ("--colour red", "--colour"),
        ("--device abacus", "choose cpu, gpu, cuda, wgpu or serial"),
        ("--precision f16", "f64, f32"),
        ("--boundary open", "periodic, insulated"),
        ("--threads 0", "0 threads"),
        ("--ranks 0", "0 thread ranks"),
        ("--rate nan", "not a number"),
        ("--rate -1e-3", "negative"),
        ("--rate inf", "unstable"),
        ("--rate 0.17", "1/6"),
        ("in.npy --rate 0.2501", "1/4"),
        ("--grid 8,8", "32x32x32"),
        ("--grid 8x", "32x32x32"),
        ("--grid 8x0", "one cell or more"),
        ("--grid 2x2x2x2x2x2x2", "7 axes"),
        ("--grid 1e5x1e5x1e5", "does not fit"),
        ("--grid 1e5x1e5x1e5 --ranks 3", "does not fit"),
        ("--grid 1e9x1e9x1e9", "a grid of 1000000000x"),
        ("in.npy --grid 3x2", "--grid is 3x2, but in.npy has 2x3"),
        ("absent.npy", "absent.npy: there is no such file"),
        (".", "is a folder"),
        ("--output absent/out.npy", "there is no folder"),
        ("--output .", "names a folder"),
        ("--output absent/", "names a folder"),
        ("--output in.npy/out.npy", "cannot write in.npy/out.npy"),
        ("--summary absent/s.json --ranks 3", "there is no folder"),
        ("--summary ./diffused.npy", "would replace"),
        ("in.npy --summary in.npy", "would replace"),
    ] {
        // With so many steps, a refusal that came after the run would never come.
        folder.run(&format!("diffuse --steps 1e15 {arguments}")).fails(2, words);
        assert_eq!(folder.names(), ["in.npy"], "{arguments}");
    }
}

#[test]
fn bad_files_are_refused_and_leave_nothing() {
    let complex = (npy::file("<c16", &[2], &[0; 32]), "complex numbers");
    for (bytes, words) in npy::bad_files().into_iter().chain([complex]) {
        let folder = Folder::with_input(&bytes);
        folder.run("diffuse in.npy --ranks 2 --summary s.json").fails(2, words);
        assert_eq!(folder.names(), ["in.npy"]);
    }
}

#[test]
fn a_value_that_would_spoil_the_grid_is_named() {
    let devices = if cfg!(feature = "gpu") { &["cpu", "gpu"][..] } else { &["cpu"] };
    for (value, precision, words) in [
        (f64::NAN, "f64", "cell [2, 1] of in.npy is NaN"),
        (f64::NEG_INFINITY, "f32", "cell [2, 1] of in.npy is infinite"),
        (1e308, "f64", "cell [2, 1] of in.npy has the size 1.000e308"),
        (1e39, "f32", "cell [2, 1] is 1e39, which f32 cannot hold"),
    ] {
        let values: Vec<_> = (0..12).map(|n| if n == 9 { value } else { 1.0 }).collect();
        let folder = Folder::with_input(&npy::of_f64(&[3, 4], &values));
        for device in devices {
            let line =
                format!("diffuse in.npy --ranks 3 --precision {precision} --device {device}");
            folder.run(&line).fails(2, words);
        }
        assert_eq!(folder.names(), ["in.npy"]);
    }
}

#[test]
#[cfg(feature = "gpu")]
fn a_grid_too_large_for_the_gpu_is_bad_input() {
    Folder::new().run("diffuse --grid 1e4x1e4x1e4 --device gpu --ranks 2").fails(2, "does not fit");
}

#[test]
#[cfg(all(feature = "gpu", target_os = "linux"))]
fn a_missing_gpu_is_a_failure_at_run_time_and_devices_says_what_to_install() {
    let folder = Folder::new();
    let run = |line| {
        let no_drivers = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].map(|name| (name, "absent.json"));
        finish(folder.command(line).envs(no_drivers).env("CUDA_VISIBLE_DEVICES", ""))
    };
    run("diffuse --device gpu").fails(1, "no GPU");
    assert!(run("devices --device gpu").succeeds().stdout.contains("Vulkan driver"));
}

#[test]
#[cfg(all(feature = "cuda", feature = "gpu"))]
fn a_driver_is_chosen_by_name_and_hidden_cards_stay_hidden() {
    let folder = Folder::new();
    let drivers = crate::support::gpu_drivers();
    let run = |device: &str| folder.run(&format!("diffuse --grid 4 --device {device}"));
    let is_cuda = |device| run(device).succeeds().stdout.contains(", cuda)");
    assert_eq!(is_cuda("gpu"), drivers[0] == "cuda");
    for name in ["cuda", "wgpu"] {
        match drivers.contains(&name) {
            true => assert_eq!(is_cuda(name), name == "cuda"),
            false => run(name).fails(1, "no GPU"),
        }
    }
    if drivers[0] == "cuda" {
        let hidden = finish(folder.command("diffuse --device gpu").env("CUDA_VISIBLE_DEVICES", ""));
        hidden.fails(1, "CUDA_VISIBLE_DEVICES");
    }
}

#[test]
#[cfg(unix)]
fn a_pipe_is_neither_waited_for_nor_replaced() {
    let folder = Folder::new();
    finish(std::process::Command::new("mkfifo").arg(folder.path("pipe"))).succeeds();
    folder.run("diffuse pipe").fails(2, "a device or a pipe");
    folder.run("diffuse --output pipe").fails(2, "a device or a pipe");
}

#[test]
fn a_closed_standard_output_is_no_failure() {
    let folder = Folder::new();
    for line in ["--help", "devices", "diffuse --grid 4"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(finish(folder.command(line).stdout(writer)).succeeds().stderr, "");
    }
    assert_eq!(folder.names(), ["diffused.npy"]);
}

#[test]
fn variables_that_were_only_inherited_start_no_mpi() {
    let step = "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=8";
    let shell = format!("{step} SLURM_PTY_PORT=40000 SLURM_TASK_PID=$$");
    let folder = Folder::new();
    for variables in [
        "PMI_RANK=0 PMI_SIZE=1",
        &shell,
        &format!("{shell} PMI_RANK=0 PMI_SIZE=8"),
        &format!("{shell} PMIX_RANK=0"),
        &format!("{step} HALOFIELD_INDEPENDENT=1"),
    ] {
        // The last command keeps bash from becoming the one before it.
        let script = format!("{variables} halofield devices --ranks 2; true");
        assert!(folder.shell(&script).succeeds().stdout.contains("rank 1:"), "{variables}");
    }
    let version = folder.shell(&format!("{step} halofield --version")).succeeds();
    assert!(version.stdout.starts_with("halofield "));
}

#[test]
fn the_processes_of_a_launcher_can_run_alone() {
    let folder = Folder::new();
    let run = "halofield diffuse --grid 4 --output $OMPI_COMM_WORLD_RANK$PMI_RANK.npy";
    folder.shell(&format!("HALOFIELD_INDEPENDENT=1 mpirun -n 2 bash -c '{run}'")).succeeds();
    assert_eq!(folder.names(), ["0.npy", "1.npy"]);
    assert_eq!(folder.read_f64("0.npy", &[4]), folder.read_f64("1.npy", &[4]));
}

#[test]
#[cfg(feature = "mpi")]
fn under_mpirun_everything_is_said_once() {
    let folder = Folder::with_input(&npy::of_f64(&[4], &[0.0, 1.0, 2.0, f64::NAN]));
    for (line, words) in [("--help", "Usage:"), ("--version", "halofield"), ("devices", "rank 2:")]
    {
        assert_eq!(folder.mpirun(3, line).succeeds().stdout.matches(words).count(), 1, "{line}");
    }
    folder.mpirun(3, "diffuse --colour red").fails(2, "--colour");
    folder.mpirun(3, "diffuse in.npy").fails(2, "cell [3]");
    folder.mpirun(3, "diffuse --output absent/out.npy").fails(2, "there is no folder");
    assert_eq!(folder.names(), ["in.npy"]);
}
