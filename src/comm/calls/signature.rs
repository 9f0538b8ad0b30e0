//! The description of a collective call, as a hash and as words.

use std::fmt::Write;
use std::hash::{Hash, Hasher};

use super::Calls;
use super::digest::{Digest, mix};
use super::identity::{Identity, Newcomers, Roster};

/// Takes the description of a collective call. That is given once for its hash, and again for its
/// words only if this rank has not made such a call lately.
pub struct Signature<'a> {
    /// Of what must be equal on all ranks.
    pub(super) hash: Digest,
    /// Of what must be equal too, but is too often new to have a wording of its own.
    pub(super) fleeting: u64,
    /// Of what else the words depend on.
    pub(super) remarks: Digest,
    pub(super) pass: Pass<'a>,
}

pub(super) enum Pass<'a> {
    Hash(Naming<'a>),
    Words(String),
}

/// Renames a call's fields, and keeps what they were called.
pub(super) struct Naming<'a> {
    pub(super) calls: &'a Calls,
    pub(super) roster: &'a mut Roster,
    pub(super) next_name: u64,
    /// A hash of the old names, or 0 if there are none.
    pub(super) names: u64,
    pub(super) newcomers: Option<Newcomers>,
}

impl<'a> Signature<'a> {
    pub(super) fn new(pass: Pass<'a>) -> Self {
        Self { hash: Digest::default(), fleeting: 0, remarks: Digest::default(), pass }
    }

    /// Words that all ranks must share.
    pub(crate) fn say(&mut self, words: &str) -> &mut Self {
        self.hash.write(words.as_bytes());
        self.write(|text| text.push_str(words))
    }

    /// Words that only explain.
    pub(crate) fn remark(&mut self, words: &str) -> &mut Self {
        self.remarks.write(words.as_bytes());
        self.write(|text| text.push_str(words))
    }

    /// A name that a user gave. Its numbers may differ between ranks, as it may hold the rank's.
    pub(crate) fn label(&mut self, label: &str) -> &mut Self {
        let letters = label.bytes().filter(|byte| !byte.is_ascii_digit() && !b"-.".contains(byte));
        self.hash.write_u64(letters.fold(0, |hash, byte| hash.wrapping_mul(257) ^ u64::from(byte)));
        self.remarks.write(label.as_bytes());
        self.write(|text| text.extend(["`", label, "`"]))
    }

    /// What [`std::any::type_name`] gives.
    pub(crate) fn type_name(&mut self, name: &str) -> &mut Self {
        self.hash.write(name.as_bytes());
        self.write(|text| text.push_str(&without_paths(name)))
    }

    pub(crate) fn number(&mut self, number: usize) -> &mut Self {
        self.hash.write_usize(number);
        self.write(|text| _ = write!(text, "{number}"))
    }

    /// Something that all ranks must share, and that has no words.
    pub(crate) fn include(&mut self, value: impl Hash) -> &mut Self {
        value.hash(&mut self.hash);
        self
    }

    /// The same for a time, which changes in every step.
    pub(crate) fn time(&mut self, time: f64) -> &mut Self {
        self.fleeting = mix(self.fleeting, time.to_bits());
        self
    }

    /// A field or a species that all ranks must give here.
    pub(crate) fn data(&mut self, identity: &Identity) -> &mut Self {
        self.hash.write_u64(identity.kind);
        let Identity { element, kind, made_at, site, turn, .. } = identity;
        self.remarks.write_u64(mix(site ^ kind, *turn));
        if let Pass::Hash(naming) = &mut self.pass {
            naming.rename(identity);
        }
        self.write(|text| {
            let file = made_at.file().rsplit(['/', '\\']).next().unwrap_or_default();
            let _ = write!(text, " ({}, made at {file}:{}", without_paths(element), made_at.line());
            if *turn > 0 {
                let _ = write!(text, " as number {}", turn + 1);
            }
            text.push(')');
        })
    }

    #[inline]
    fn write(&mut self, write: impl FnOnce(&mut String)) -> &mut Self {
        if let Pass::Words(text) = &mut self.pass {
            write(text);
        }
        self
    }
}

impl Naming<'_> {
    fn rename(&mut self, identity: &Identity) {
        if !identity.belongs_to(self.calls) {
            return;
        }
        if identity.is_new() {
            self.newcomers.get_or_insert_with(|| self.roster.newcomers()).used.push(identity.site);
        }
        self.next_name = mix(self.next_name, 1);
        self.names = mix(self.names.rotate_left(1), self.roster.rename(identity, self.next_name));
    }
}

/// `Vector<f64, 3>` for `halofield::kernel::vector::Vector<f64, 3>`.
pub(in crate::comm) fn without_paths(type_name: &str) -> String {
    let mut short = String::new();
    let mut parts = type_name.split("::").peekable();
    while let Some(part) = parts.next() {
        let is_in_a_name = |letter: char| letter.is_alphanumeric() || "_{}".contains(letter);
        match parts.peek() {
            Some(_) if part.ends_with('>') => short.extend([part, "::"]),
            Some(_) => short.push_str(part.trim_end_matches(is_in_a_name)),
            None => short.push_str(part),
        }
    }
    short
}

#[cfg(test)]
mod tests {
    use super::without_paths;

    #[test]
    fn type_names_lose_their_paths() {
        assert_eq!(without_paths("(a::b_2::C<f64, x::Y>, [u8; 3])"), "(C<f64, Y>, [u8; 3])");
        assert_eq!(without_paths("core::f64::<impl f64>::min"), "<impl f64>::min");
        assert_eq!(without_paths("main::{{closure}}::{{closure}}"), "{{closure}}");
    }
}
