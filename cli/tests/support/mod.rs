//! Runs the command as a user does, in a folder of its own.

// Each test binary uses a part of this.
#![allow(dead_code)]

#[path = "../../../tests/support/launcher.rs"]
mod launcher;
#[path = "../../../tests/support/npy.rs"]
pub(crate) mod npy;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_halofield");

/// Flags for the places on which a result must be right.
pub(crate) const PLACES: &[&str] = &[
    "--ranks 1",
    "--ranks 3",
    #[cfg(feature = "gpu")]
    "--device gpu --ranks 2",
];

/// The names of the drivers that have a GPU here. `--device gpu` takes the first.
pub(crate) fn gpu_drivers() -> Vec<&'static str> {
    let listed = Folder::new().run("devices").succeeds().stdout;
    let has = |is_cuda: bool| {
        listed
            .lines()
            .any(|line| line.contains("through") && line.contains("through cuda") == is_cuda)
    };
    [("cuda", has(true)), ("wgpu", has(false))]
        .into_iter()
        .filter_map(|(name, has)| has.then_some(name))
        .collect()
}

pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A folder with `bytes` in `in.npy`.
    pub(crate) fn with_input(bytes: &[u8]) -> Self {
        let folder = Self::new();
        fs::write(folder.path("in.npy"), bytes).unwrap();
        folder
    }

    /// A folder with a file of the optional outside data as `in.npy`.
    pub(crate) fn with_outside_data(name: &str) -> Option<Self> {
        let repository = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
        Some(Self::with_input(&fs::read(npy::outside_data(repository, name)?).unwrap()))
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn names(&self) -> Vec<String> {
        npy::names_in(self.0.path())
    }

    pub(crate) fn read_f64(&self, name: &str, shape: &[usize]) -> Vec<f64> {
        let data = npy::data_of(&self.path(name), "<f8", shape);
        data.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect()
    }

    pub(crate) fn read_f32(&self, name: &str, shape: &[usize]) -> Vec<f64> {
        let data = npy::data_of(&self.path(name), "<f4", shape);
        data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes).into()).collect()
    }

    pub(crate) fn read_json(&self, name: &str) -> serde_json::Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        self.prepare(Command::new(PROGRAM), arguments)
    }

    pub(crate) fn run(&self, arguments: &str) -> Finished {
        finish(&mut self.command(arguments))
    }

    pub(crate) fn mpirun(&self, ranks: usize, arguments: &str) -> Finished {
        let mut command = launcher::command(ranks);
        command.arg(PROGRAM);
        finish(&mut self.prepare(command, arguments))
    }

    /// Runs a `script`, in which `halofield` and `mpirun` are those of the tests, up to its first failure.
    pub(crate) fn shell(&self, script: &str) -> Finished {
        let script = format!("mpirun() {{ command {} \"$@\"; }}\n{script}", launcher::name());
        let folder = Path::new(PROGRAM).parent().unwrap().display();
        let mut command = Command::new("bash");
        command.args(["-e", "-c", &script]).envs(launcher::OPTIONS).env("NODEVICE_SELECT", "1");
        command.env("PATH", format!("{folder}:{}", env::var("PATH").unwrap()));
        finish(&mut self.prepare(command, ""))
    }

    fn prepare(&self, mut command: Command, arguments: &str) -> Command {
        command.args(arguments.split_whitespace()).current_dir(&self.0).stdin(Stdio::null());
        for variable in ["HALOFIELD_DEVICE", "HALOFIELD_THREADS", "HALOFIELD_RANKS"] {
            command.env_remove(variable);
        }
        command
    }
}

pub(crate) fn finish(command: &mut Command) -> Finished {
    let output = command.output().unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}"));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|o| String::from_utf8(o).unwrap());
    Finished { command: format!("{command:?}"), status: output.status.code(), stdout, stderr }
}

#[derive(Debug)]
pub(crate) struct Finished {
    command: String,
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Finished {
    #[track_caller]
    pub(crate) fn succeeds(self) -> Self {
        assert!(self.status == Some(0) && !self.stderr.contains("error"), "{self:#?}");
        self
    }

    /// Checks for the `status`, and for one error, which has the `words`.
    #[track_caller]
    pub(crate) fn fails(self, status: i32, words: &str) {
        let is_one_error = self.stderr.matches("error: ").count() == 1;
        assert!(self.status == Some(status) && is_one_error, "{self:#?}");
        assert!(self.stderr.contains(words), "no `{words}` in {self:#?}");
        assert!(self.stdout.is_empty() && !self.stderr.contains("panicked"), "{self:#?}");
    }
}
