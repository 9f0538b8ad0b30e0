//! Folders use each other one way, as docs/architecture.md draws them.

use crate::files;

const BELOW_FIELD: &str = "layout comm kernel dispatch context";

fn may_use(folder: &str) -> String {
    match folder {
        "error.rs" | "layout" | "comm" => String::new(),
        "kernel" => "layout".into(),
        "dispatch" => "layout comm kernel".into(),
        "context" => "layout comm kernel dispatch".into(),
        "field" => BELOW_FIELD.into(),
        "fft" | "particle" => format!("{BELOW_FIELD} field"),
        "solver" => format!("{BELOW_FIELD} field fft"),
        "io" => format!("{BELOW_FIELD} field particle"),
        new => panic!("say here and in docs/architecture.md what src/{new} may use"),
    }
}

/// The library's lines with their files, but for comments and unit tests.
pub(crate) fn code() -> Vec<(String, String)> {
    let mut lines = Vec::new();
    for (path, text) in files("src", ".rs") {
        if path != "src/lib.rs" && !path.ends_with("/tests.rs") {
            let text = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let code = text.lines().map(|line| line.split("//").next().unwrap());
            lines.extend(code.map(|line| (path.clone(), line.to_owned())));
        }
    }
    lines
}

#[test]
fn a_folder_uses_only_those_above_it() {
    let mut wrong = Vec::new();
    for (path, line) in code() {
        let folder = path.split('/').nth(1).unwrap();
        // The macros are no folder's.
        let allowed = format!("{} {folder} error kernel_fn reducer team_kernel", may_use(folder));
        for rest in line.split("crate::").skip(1) {
            let used = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
            if !allowed.split_whitespace().any(|name| name == used) {
                wrong.push(format!("{path}: {line}"));
            }
        }
    }
    assert!(wrong.is_empty(), "name the folder, and only one above: {wrong:#?}");
}

#[test]
fn wgpu_and_mpi_each_have_one_place() {
    let code = code();
    for (name, place) in [("wgpu::", "src/dispatch/driver/"), ("use mpi::", "src/comm/mpi/wire.rs")]
    {
        let users = code.iter().filter(|(_, line)| line.contains(name));
        let (inside, outside): (Vec<_>, Vec<_>) = users.partition(|(at, _)| at.starts_with(place));
        assert!(
            !inside.is_empty() && outside.is_empty(),
            "{name} belongs in {place}: {outside:#?}"
        );
    }
}
