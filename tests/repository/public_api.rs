//! What is public stays for good, so every change to it must show in `public-api.txt`.

use std::collections::BTreeSet;
use std::{env, fs};

const LISTING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/public-api.txt");

const PUBLIC_MODULES: [&str; 9] =
    ["algebra", "fft", "io", "openpmd", "particle", "prelude", "random", "solver", "vtk"];

#[test]
#[ignore = "needs rustdoc's JSON, which scripts/public-api makes"]
fn the_listing_has_every_public_item() {
    let json = env::var("RUSTDOC_JSON").expect("run scripts/public-api");
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build();
    let api = api.expect("the listing needs the toolchain of `rust-version` in Cargo.toml");
    let mut items = Vec::from_iter(api.items().map(|item| without_folders(&item.to_string())));
    // The prelude repeats its types' methods.
    let mut found = BTreeSet::new();
    items.retain(|item| is_promised(item) && found.insert(item.clone()));
    if env::var_os("UPDATE_PUBLIC_API").is_some() {
        fs::write(LISTING, items.join("\n") + "\n").unwrap();
    }

    let listed = BTreeSet::from_iter(fs::read_to_string(LISTING).unwrap().lines().map(Into::into));
    let lost = Vec::from_iter(listed.difference(&found));
    assert!(lost.is_empty(), "users' programs may need what is gone or changed: {lost:#?}");
    let new = Vec::from_iter(found.difference(&listed));
    assert!(new.is_empty(), "if these are to stay, run `scripts/public-api --update`: {new:#?}");
}

/// Leaves out what no program can name, and what only repeats a standard trait.
fn is_promised(item: &str) -> bool {
    let markers = ["Freeze for", "Unpin for", "UnwindSafe for", "StructuralPartialEq for"];
    let hidden = ["::__", "::Handle = ", "InKernel", "WrittenByTeam", "Expression<Apply<"];
    let methods = ["::fmt(", "::clone(", "::eq(", "::hash<", "::default(", "-> Self::Output"];
    !markers.iter().chain(&hidden).chain(&methods).any(|text| item.contains(text))
}

/// Keeps of a path only our public modules, so that moving a file changes nothing.
fn without_folders(item: &str) -> String {
    let is_in_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    let shorten = |path: &str| {
        // What follows a type's parameters is its member.
        if path.starts_with("::") {
            return path.to_owned();
        }
        let (modules, rest) = path.split_at(path.find(char::is_uppercase).unwrap_or(0));
        let mut modules = modules.split_terminator("::");
        let is_public = modules.next() == Some("halofield")
            && modules.clone().all(|module| PUBLIC_MODULES.contains(&module));
        String::from_iter(modules.filter(|_| is_public).flat_map(|name| [name, "::"])) + rest
    };
    let shortened = item.split_inclusive(|c| !is_in_path(c)).map(shorten).collect::<String>();
    shortened.replace("halofield::", "")
}
