//! The flags that every subcommand takes.

use std::path::PathBuf;

use clap::Args;
use halofield::{DeviceKind, Job};

use halofield_simulation::Precision;
use halofield_simulation::notation::parse_count;

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub(crate) struct Options {
    /// Where kernels run [default: HALOFIELD_DEVICE, else cpu]
    #[arg(long, global = true, value_name = "cpu|gpu|cuda|wgpu|serial")]
    device: Option<DeviceKind>,

    /// Threads per rank [default: the rank's share of the cores]
    #[arg(long, global = true, value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    threads: Option<usize>,

    /// Ranks as threads of this process; under mpirun the ranks are MPI's [default: 1]
    #[arg(long, global = true, value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    ranks: Option<usize>,

    /// The float type of the run and of its output
    #[arg(long, global = true, value_enum, default_value_t = Precision::F64)]
    pub(crate) precision: Precision,

    /// Write the settings, the timings and the peak memory as JSON
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) summary: Option<PathBuf>,

    /// No progress bar and no report
    #[arg(long, global = true)]
    pub(crate) quiet: bool,
}

impl Options {
    /// What no flag sets is left to the library, which reads the environment.
    pub(crate) fn job(&self) -> Job {
        let job = self.device.into_iter().fold(Job::new(), Job::device);
        let job = self.threads.into_iter().fold(job, Job::threads);
        self.ranks.into_iter().fold(job, Job::ranks)
    }
}
