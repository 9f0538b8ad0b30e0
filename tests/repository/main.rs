//! Rules that the sources and the manual keep.

#[path = "../support/mpirun.rs"]
mod mpirun;

mod examples;
mod floors;
mod folders;
mod manual;
mod public_api;

use std::fs;
use std::path::Path;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The files below `folder` with this `ending`: their paths from the root, and their texts.
fn files(folder: &str, ending: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(Result::unwrap) {
        let path = format!("{folder}/{}", entry.file_name().display());
        if entry.path().is_dir() {
            found.extend(files(&path, ending));
        } else if path.ends_with(ending) {
            found.push((path, fs::read_to_string(entry.path()).unwrap()));
        }
    }
    found
}
