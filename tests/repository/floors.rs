//! The floors of `src/dispatch` use each other one way, and only one place chooses a back end.

use std::collections::HashMap;

use crate::folders::code;

/// From the ground up. Those of one height do not use each other.
const FLOORS: [&[&str]; 7] =
    [&["shape"], &["driver"], &["memory"], &["capture"], &["plan"], &["cpu", "gpu"], &["launch"]];

fn height(floor: &str) -> usize {
    let found = FLOORS.iter().position(|names| names.contains(&floor));
    found.unwrap_or_else(|| panic!("`{floor}` is no floor of src/dispatch"))
}

/// The floor of a file, and the folders that it lies in below that.
fn place(path: &str) -> Option<(&str, &str)> {
    path.strip_prefix("src/dispatch/")?.split_once('/')
}

fn first_word(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
}

fn assert_none(rule: &str, is_wrong: impl Fn(&str, &str) -> bool) {
    let wrong = Vec::from_iter(code().into_iter().filter(|(path, line)| is_wrong(path, line)));
    assert!(wrong.is_empty(), "{rule}: {wrong:#?}");
}

#[test]
fn a_floor_uses_only_those_below_it() {
    assert_none("name the floor, and only one below", |path, line| {
        let Some((floor, within)) = place(path) else { return false };
        let depth = within.matches('/').count() + usize::from(!within.ends_with("mod.rs"));
        let climbs_out = line.contains(&"super::".repeat(depth + 1));
        let mut used = line.split("crate::dispatch::").skip(1).map(first_word);
        climbs_out || used.any(|used| used != floor && height(used) >= height(floor))
    });
}

/// A lower floor could call such a method without naming the floor that it is on.
#[test]
fn no_floor_adds_methods_to_a_type_of_a_lower_one() {
    let mut homes = HashMap::<String, Vec<String>>::new();
    for (path, line) in code() {
        let name = ["struct ", "enum "].iter().find_map(|word| line.split_once(word));
        if let Some(((floor, _), (_, name))) = place(&path).zip(name) {
            homes.entry(first_word(name).to_owned()).or_default().push(floor.to_owned());
        }
    }
    assert!(homes.contains_key("Device"));
    assert_none("put the method with its type", |path, line| {
        let Some((floor, _)) = place(path).filter(|_| line.starts_with("impl")) else {
            return false;
        };
        let name = match line.strip_prefix("impl<") {
            Some(generic) => generic.split_once("> ").map_or("", |(_, rest)| rest),
            None => &line["impl ".len()..],
        };
        let is_elsewhere = |homes: &Vec<String>| homes.iter().all(|home| home != floor);
        line.ends_with('{')
            && !line.contains(" for ")
            && homes.get(first_word(name)).is_some_and(is_elsewhere)
    });
}

#[test]
fn one_place_chooses_the_back_end() {
    assert_none("call it through launch/backend", |path, line| {
        let names = |floor: &str| {
            line.contains(&format!("dispatch::{floor}"))
                && place(path).is_none_or(|at| at.0 != floor)
        };
        (names("cpu") || names("gpu")) && !path.starts_with("src/dispatch/launch/backend/")
    });
    assert_none("ask for a capability, not for the kind", |path, line| {
        let asks = ["gpu_handle(", "DeviceKind::Gpu", "device.kind()", "device().kind()"];
        let may_ask = ["src/dispatch/memory/", "src/dispatch/launch/backend/mod.rs"];
        asks.iter().any(|words| line.contains(words))
            && !may_ask.iter().any(|at| path.starts_with(at))
    });
}

#[test]
fn nothing_searches_or_rewrites_a_shader() {
    assert_none("record it while the shader is written", |path, line| {
        let has_shaders = ["gpu/", "driver/cuda/", "driver/wgpu/", "memory/gpu/"]
            .iter()
            .any(|folder| path.starts_with(&format!("src/dispatch/{folder}")));
        let rewrites = [
            ".replace(\"",
            ".replace(&",
            ".replacen(",
            ".replace_range(",
            ".match_indices(",
            ".split_once(",
        ];
        let searches =
            [".contains(\"", ".contains(&format", ".find(\"", ".find(&", ".split(\"", ".matches("];
        // That is a set of names.
        let line = line.replace("declared.contains(", "");
        has_shaders && rewrites.iter().chain(&searches).any(|call| line.contains(call))
    });
}
