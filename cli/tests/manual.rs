//! Runs the manual's shell blocks and decks, each page's in turn and in a folder of its own.

use std::fs;
use std::path::Path;

use crate::support::Folder;

/// Stand-ins for what builds the command or schedules it, and a job script's arguments.
const PREAMBLE: &str = r#"
cargo() { [[ "${*:1:3}" == "run --release --" ]] && halofield "${@:4}"; }
srun() {
    while [[ $1 == -* ]]; do shift; done
    mpirun -n 2 bash -c 'n=$OMPI_COMM_WORLD_RANK$PMI_RANK; SLURM_PROCID=$n SLURM_LOCALID=$n exec "$@"' - "$@"
}
set -- two-stream --grid 64 --particles 1e4 --steps 10
"#;

#[test]
fn every_command_and_deck_runs() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.chain(["README.md", "CONTRIBUTING.md"].map(|name| root.join(name)));
    let mut count = 0;
    for page in pages.filter(|page| page.extension().is_some_and(|ending| ending == "md")) {
        let (text, folder) = (fs::read_to_string(page).unwrap(), Folder::new());
        for block in text.split("```").skip(1).step_by(2) {
            match block.split_once('\n').unwrap() {
                // That is what runs this.
                ("sh", "bash scripts/test\n") => continue,
                ("sh", script) => folder.shell(&format!("{PREAMBLE}{script}")).succeeds(),
                ("toml", deck) => {
                    fs::write(folder.path("deck.toml"), deck).unwrap();
                    folder.run("run deck.toml --steps 3 --overwrite").succeeds()
                }
                _ => continue,
            };
            count += 1;
        }
    }
    assert!(count >= 7, "only {count} blocks were found");
}
