//! Starts MPI processes on a small machine, with either MPI.

use std::process::Command;

/// Variables, because MPICH would refuse Open MPI's options. PRTE is Open MPI 5.
pub(crate) const OPTIONS: [(&str, &str); 7] = [
    ("MPIEXEC_TIMEOUT", "600"),
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("OMPI_MCA_hwloc_base_binding_policy", "none"),
    ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
    ("PRTE_MCA_hwloc_default_binding_policy", "none"),
];

/// `HALOFIELD_TEST_MPIRUN` names the launcher, and may hold options after it.
pub(crate) fn name() -> String {
    std::env::var("HALOFIELD_TEST_MPIRUN").unwrap_or_else(|_| "mpirun".into())
}

/// Starts so many `ranks` of the program that is added to it.
pub(crate) fn command(ranks: usize) -> Command {
    let name = name();
    let mut words = name.split_whitespace();
    let mut command = Command::new(words.next().expect("HALOFIELD_TEST_MPIRUN is empty"));
    command.args(words).args(["-n", &ranks.to_string()]).envs(OPTIONS);
    command
}
