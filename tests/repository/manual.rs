//! No block of the manual goes untested, and no link leads nowhere.

use std::path::Path;

use crate::{ROOT, files};

fn pages() -> Vec<(String, String)> {
    let mut pages = files("docs", ".md");
    pages.push(("README.md".into(), include_str!("../../README.md").into()));
    pages.push(("CONTRIBUTING.md".into(), include_str!("../../CONTRIBUTING.md").into()));
    pages
}

/// The command's tests run the shell's blocks of all pages, and the decks.
#[test]
fn every_block_is_of_a_kind_that_is_run() {
    let libraries =
        concat!(include_str!("../../src/lib.rs"), include_str!("../../simulation/src/lib.rs"));
    for (path, text) in pages() {
        for block in text.split("```").skip(1).step_by(2) {
            match block.lines().next().unwrap() {
                "rust" => assert!(libraries.contains(&format!("../{path}\"")), "{path} in lib.rs"),
                kind => assert!(kind == "sh" || kind == "toml", "{path} has a block of `{kind}`"),
            }
        }
    }
}

#[test]
fn the_readme_lists_every_page() {
    for (path, _) in files("docs", ".md") {
        assert!(include_str!("../../README.md").contains(&format!("]({path})")), "{path}");
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    for (path, text) in pages() {
        let page = Path::new(ROOT).join(&path);
        let prose = String::from_iter(text.split("```").step_by(2));
        for rest in prose.split("](").skip(1).filter(|rest| !rest.starts_with("https:")) {
            let link = rest.split(')').next().unwrap();
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let target =
                std::fs::read_to_string(target).unwrap_or_else(|_| panic!("{path}: {link}"));
            let mut headings = target.lines().filter(|line| line.starts_with('#'));
            assert!(heading.is_empty() || headings.any(|h| anchor(h) == heading), "{path}: {link}");
        }
    }
}
