//! Finds the text of a deck.

use std::fs::File;
use std::io::{self, Read};
use std::path::{self, Path};

use clap::ValueEnum;
use encoding_rs_io::DecodeReaderBytesBuilder;
use halofield::{Context, Result};

use super::{Deck, FIRST_LINE};
use crate::bad_input;
use crate::notation::{name_of, suggestion};
use crate::run::Arguments;
use crate::run::cases::Case;
use crate::run::folder::{DECK, ENERGY};

pub(super) const MOST_BYTES: u64 = 1 << 24;

impl Deck {
    /// The case or the file that `flags` name, as they change it. Collective.
    pub(in crate::run) fn open(context: &Context, flags: &Arguments) -> Result<Self> {
        let name = flags.deck.to_string_lossy();
        if let Ok(case) = Case::from_str(&name, false) {
            return Self::parse(&name, &case.deck(flags.grid.as_ref())?, Path::new(""), flags);
        }
        let text = text_of(context, &flags.deck).map_err(|error| {
            if flags.deck.exists() || flags.deck.extension().is_some() {
                return error;
            }
            let cases: Vec<_> = Case::value_variants().iter().copied().map(name_of).collect();
            let remedy = suggestion(&name, cases.iter().map(String::as_str));
            bad_input(format_args!("`{name}` is neither a file nor a built-in case; {remedy}"))
        });
        let (text, path) = (context.communicator().agree(text)?, path::absolute(&flags.deck)?);
        // The deck that a run has written stands for that run, even if its folder has been copied.
        let beside = flags
            .deck
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        let is_of_a_run =
            text.starts_with(FIRST_LINE) && path.ends_with(DECK) && beside.join(ENERGY).exists();
        let is_of_a_run = context.communicator().broadcast(0, vec![u8::from(is_of_a_run)])? == [1];
        let out = flags.out.clone().or_else(|| is_of_a_run.then(|| beside.to_owned()));
        let flags = &Arguments { out, ..flags.clone() };
        Self::parse(&name, &text, path.parent().unwrap_or(&path), flags)
    }
}

/// Rank 0 alone reads it, so that all have the same, and it may be a pipe. Collective.
pub(in crate::run) fn text_of(context: &Context, path: &Path) -> Result<String> {
    let bytes = if context.rank() == 0 { read(path) } else { Ok(Vec::new()) };
    let bytes =
        bytes.map_err(|cause| bad_input(format_args!("cannot read {}: {cause}", path.display())));
    let all = context.communicator();
    Ok(String::from_utf8_lossy(&all.broadcast(0, all.agree(bytes)?)?).into_owned())
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (mut bytes, decoded) =
        (Vec::new(), DecodeReaderBytesBuilder::new().build(File::open(path)?));
    decoded.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(io::Error::other(format!("a deck has at most {MOST_BYTES} bytes")));
    }
    Ok(bytes)
}
