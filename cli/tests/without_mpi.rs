//! What only a build without MPI can show.

#[test]
fn a_build_without_mpi_refuses_mpirun_with_the_remedy() {
    let folder = crate::support::Folder::new();
    folder.mpirun(2, "diffuse --grid 8").fails(2, "--features mpi");
    assert!(folder.names().is_empty());
    assert_eq!(folder.mpirun(2, "--version").succeeds().stdout.lines().count(), 1);
    folder.mpirun(1, "diffuse --grid 8").succeeds();
}
