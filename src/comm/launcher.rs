//! Telling from the environment whether `mpirun` or `srun` started this process.

use std::fs;

use super::outcome::{Failure, Part};
use crate::error::Error;

/// The launcher that started this process, and what it says about the job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Launcher {
    pub(super) name: &'static str,
    pub(super) rank: usize,
    /// PMIx, PALS and some set-ups of Hydra tell only the rank.
    pub(super) size: Option<usize>,
}

impl Launcher {
    pub(super) fn detect() -> Option<Self> {
        Self::from_variables(|name| std::env::var(name).ok()?.parse().ok(), runs_a_program)
    }

    fn from_variables(
        number: impl Fn(&str) -> Option<usize>,
        runs_a_program: impl Fn(usize) -> bool,
    ) -> Option<Self> {
        // The shell of `srun --pty bash` has the variables of a first rank, and hands them down. So
        // does its terminal's port, even to a real step. An mpirun in it adds variables of its own.
        let is_in_a_shell = number("SLURM_PTY_PORT").is_some()
            && number("SLURM_PROCID") == Some(0)
            && !number("SLURM_TASK_PID").is_some_and(runs_a_program);
        let mpirun = ["OMPI_COMM_WORLD_RANK", "MPI_LOCALRANKID", "PMI_ID"].map(&number);
        if is_in_a_shell && mpirun == [None; 3] {
            return None;
        }
        let sized =
            |name, rank, size| Some(Self { name, rank: number(rank)?, size: Some(number(size)?) });
        let rank_only = |name, rank| Some(Self { name, rank: number(rank)?, size: None });
        // Inside an allocation mpirun starts its daemons with srun, so Slurm's variables count
        // only if there are no others. A batch script has SLURM_PROCID, but no step. A step of one
        // task is often a shell, where MPI cannot start.
        sized("Open MPI's mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")
            .or_else(|| sized("MPICH's mpirun or another PMI launcher", "PMI_RANK", "PMI_SIZE"))
            .or_else(|| rank_only("MPICH's mpirun", "PMI_ID"))
            .or_else(|| {
                let step = sized("Slurm's srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS");
                step.filter(Self::has_several)
            })
            .or_else(|| rank_only("Cray's PALS", "PALS_RANKID"))
            .or_else(|| {
                let is_a_shell = number("SLURM_STEP_NUM_TASKS") == Some(1);
                rank_only("a PMIx launcher", "PMIX_RANK").filter(|_| !is_a_shell)
            })
    }

    /// Whether the job is known to have more than one process.
    pub(super) fn has_several(&self) -> bool {
        self.rank > 0 || self.size.is_some_and(|size| size > 1)
    }

    /// As in "started as 4 processes by Slurm's srun".
    pub(super) fn describe(&self) -> String {
        match self.size {
            Some(size) => format!("started as {size} processes by {}", self.name),
            None => format!("started as several processes by {}", self.name),
        }
    }

    /// The number that a launcher gave this process, if one started it.
    pub(crate) fn process_number() -> Option<usize> {
        Self::detect().map(|launcher| launcher.rank)
    }

    /// Its number among the processes of its node, if it is one of several and has been told.
    pub(crate) fn number_on_node() -> Option<usize> {
        Self::detect().filter(|launcher| launcher.size != Some(1))?;
        let names =
            ["OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "PALS_LOCAL_RANKID", "SLURM_LOCALID"];
        names.iter().find_map(|name| std::env::var(name).ok()?.parse().ok())
    }

    /// A failure of processes that cannot reach each other. The first that knows of it prints.
    pub(super) fn refuse(&self, error: Error) -> Failure {
        let first = if self.size.is_some() { 0 } else { 1 };
        Failure { error, part: if self.rank == first { Part::Print } else { Part::Linger } }
    }
}

/// Whether Slurm's task is this process or a command with arguments, unlike an interactive shell.
fn runs_a_program(task: usize) -> bool {
    let read = |process: &str, file| fs::read_to_string(format!("/proc/{process}/{file}")).ok();
    let is_a_command = || {
        let status = read(&task.to_string(), "status")?;
        let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
        // In a container that number may be another process's.
        let is_the_task = read(parent.trim(), "comm")?.starts_with("slurmstepd");
        let words = read(&task.to_string(), "cmdline")?;
        Some(is_the_task && words.split_terminator('\0').skip(1).any(|word| !word.starts_with('-')))
    };
    task == std::process::id() as usize || is_a_command() == Some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROGRAM: usize = 77;

    fn place(variables: &[(&str, usize)]) -> Option<(usize, Option<usize>)> {
        let number = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|v| v.1);
        Launcher::from_variables(number, |task| task == PROGRAM)
            .map(|launcher| (launcher.rank, launcher.size))
    }

    #[test]
    fn each_launcher_is_recognised() {
        for (rank, size) in [
            ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
            ("PMI_RANK", "PMI_SIZE"),
            ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
        ] {
            assert_eq!(place(&[(rank, 2), (size, 4)]), Some((2, Some(4))));
        }
        assert_eq!(place(&[("PMIX_RANK", 3)]), Some((3, None)));
        assert_eq!(place(&[("PALS_RANKID", 3)]), Some((3, None)));
    }

    #[test]
    fn a_batch_script_or_a_shell_under_slurm_is_not_a_launcher() {
        assert_eq!(place(&[]), None);
        assert_eq!(place(&[("SLURM_PROCID", 0), ("SLURM_NTASKS", 8)]), None);
        assert_eq!(place(&[("SLURM_PROCID", 0), ("SLURM_STEP_NUM_TASKS", 1)]), None);
        assert_eq!(place(&[("PMIX_RANK", 0), ("SLURM_STEP_NUM_TASKS", 1)]), None);
    }

    #[test]
    fn a_shell_among_several_tasks_is_none_but_what_it_launches_is() {
        let shell = [("SLURM_PROCID", 0), ("SLURM_STEP_NUM_TASKS", 8), ("SLURM_PTY_PORT", 4000)];
        let with = |more: &[(&str, usize)]| place(&[more, &shell].concat());
        assert_eq!(with(&[]), None);
        assert_eq!(with(&[("SLURM_TASK_PID", 5), ("PMI_RANK", 0), ("PMI_SIZE", 8)]), None);
        assert_eq!(with(&[("SLURM_TASK_PID", 5), ("PMIX_RANK", 0)]), None);
        assert_eq!(with(&[("SLURM_TASK_PID", PROGRAM)]), Some((0, Some(8))));
        assert_eq!(with(&[("SLURM_PROCID", 3)]), Some((3, Some(8))));
        let hydra = [("PMI_RANK", 0), ("PMI_SIZE", 4), ("MPI_LOCALRANKID", 0)];
        assert_eq!(with(&hydra), Some((0, Some(4))));
        assert_eq!(
            with(&[("OMPI_COMM_WORLD_RANK", 1), ("OMPI_COMM_WORLD_SIZE", 2)]),
            Some((1, Some(2)))
        );
    }

    #[test]
    fn mpirun_inside_an_allocation_outranks_slurm() {
        let variables =
            [("SLURM_PROCID", 1), ("SLURM_STEP_NUM_TASKS", 2), ("PMI_RANK", 5), ("PMI_SIZE", 8)];
        assert_eq!(place(&variables), Some((5, Some(8))));
    }
}
