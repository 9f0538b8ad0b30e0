//! Telling from the environment whether `mpirun` or `srun` started this process.

use super::outcome::{Failure, Part};
use crate::error::Error;

/// The launcher that started this process, and what it says about the job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Launcher {
    pub(super) name: &'static str,
    pub(super) rank: usize,
    /// PMIx, PALS and some set-ups of Hydra tell only the rank.
    pub(super) size: Option<usize>,
}

impl Launcher {
    pub(super) fn detect() -> Option<Self> {
        Self::from_variables(|name| std::env::var(name).ok()?.parse().ok())
    }

    fn from_variables(number: impl Fn(&str) -> Option<usize>) -> Option<Self> {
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

    /// A failure of processes that cannot reach each other. The first that knows of it prints.
    pub(super) fn refuse(&self, error: Error) -> Failure {
        let first = if self.size.is_some() { 0 } else { 1 };
        Failure { error, part: if self.rank == first { Part::Print } else { Part::Linger } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(variables: &[(&str, usize)]) -> Option<(usize, Option<usize>)> {
        let number = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|v| v.1);
        Launcher::from_variables(number).map(|launcher| (launcher.rank, launcher.size))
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
    fn mpirun_inside_an_allocation_outranks_slurm() {
        let variables =
            [("SLURM_PROCID", 1), ("SLURM_STEP_NUM_TASKS", 2), ("PMI_RANK", 5), ("PMI_SIZE", 8)];
        assert_eq!(place(&variables), Some((5, Some(8))));
    }
}
