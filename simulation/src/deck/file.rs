//! Finds the text of a deck.

use std::fs::File;
use std::io::{self, Read};
use std::path::{self, Path};

use clap::ValueEnum;
use encoding_rs_io::DecodeReaderBytesBuilder;
use halofield::{Context, Result};

use super::{Case, Deck, Overrides};
use crate::bad_input;
use crate::notation::{name_of, suggestion};

pub(super) const MOST_BYTES: u64 = 1 << 24;

impl Deck {
    /// The built-in case of this name, or else the file at this path. Collective.
    ///
    /// # Errors
    /// If it cannot be read or has a mistake, whose line and key the message gives.
    pub fn open(context: &Context, path: impl AsRef<Path>, overrides: &Overrides) -> Result<Self> {
        let path = path.as_ref();
        let name = path.to_string_lossy();
        if let Ok(case) = Case::from_str(&name, false) {
            return Self::parse(
                &name,
                &case.text(overrides.grid.as_ref())?,
                Path::new(""),
                overrides,
            );
        }
        let text = text_of(context, path).map_err(|error| {
            if path.exists() || path.extension().is_some() {
                return error;
            }
            let cases: Vec<_> = Case::value_variants().iter().copied().map(name_of).collect();
            let remedy = suggestion(&name, cases.iter().map(String::as_str));
            bad_input(format_args!("`{name}` is neither a file nor a built-in case; {remedy}"))
        });
        let text = context.communicator().agree(text)?;
        let path = path::absolute(path)?;
        Self::parse(&name, &text, path.parent().unwrap_or(&path), overrides)
    }
}

/// The text of a deck. Rank 0 alone reads it, so all have the same, and it may be a pipe. Collective.
pub fn text_of(context: &Context, path: &Path) -> Result<String> {
    let bytes = if context.rank() == 0 { read(path) } else { Ok(Vec::new()) };
    let bytes =
        bytes.map_err(|cause| bad_input(format_args!("cannot read {}: {cause}", path.display())));
    let all = context.communicator();
    Ok(String::from_utf8_lossy(&all.broadcast(0, all.agree(bytes)?)?).into_owned())
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let decoded = DecodeReaderBytesBuilder::new().build(File::open(path)?);
    decoded.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(io::Error::other(format!("a deck has at most {MOST_BYTES} bytes")));
    }
    Ok(bytes)
}
