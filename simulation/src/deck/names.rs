//! The species' names in dumps, which every file system and every reader of openPMD takes.

const MOST_BYTES: usize = 64;

/// They differ even where a file system ignores the case of letters.
pub(super) fn in_files(names: &[&str]) -> Vec<String> {
    let plain: Vec<_> = names.iter().map(|name| name.replace(is_special, "_")).collect();
    let is_unique =
        |name: &str| plain.iter().filter(|own| own.eq_ignore_ascii_case(name)).count() == 1;
    let mut taken: Vec<_> = plain.iter().filter(|own| is_unique(own)).cloned().collect();
    let choose = |(name, plain): (&&str, &String)| {
        if is_unique(plain) {
            return plain.clone();
        }
        let stem = spelt_out(name);
        let numbered = (2..).map(|number| format!("{stem}_{number}"));
        let is_free = |own: &String| !taken.iter().any(|other| other.eq_ignore_ascii_case(own));
        let chosen = [stem.clone()].into_iter().chain(numbered).find(is_free).unwrap_or_default();
        taken.push(chosen.clone());
        chosen
    };
    names.iter().zip(&plain).map(choose).collect()
}

fn is_special(letter: char) -> bool {
    !letter.is_ascii_alphanumeric()
}

/// What a name becomes where another has the same plain letters.
pub(crate) fn spelt_out(name: &str) -> String {
    let spell = |letter: char| match letter {
        '+' | '⁺' => "_plus".into(),
        '-' | '−' | '⁻' => "_minus".into(),
        _ if !letter.is_ascii() => format!("u{:04x}", u32::from(letter)),
        _ if is_special(letter) => "_".into(),
        _ => letter.to_string(),
    };
    let mut spelt: String = name.chars().map(spell).collect();
    spelt.truncate(MOST_BYTES);
    spelt
}
