//! The start of a file, which says what it holds. Nothing in it is trusted.

use std::fs::File;
use std::io::Read;

use ndarray_npy::npy::header as format;

use super::element::StoredType;
use crate::error::{Error, Result, bail, error};

const MAGIC: &[u8] = b"\x93NUMPY";
/// The magic, the version and the longest form of the text's length.
const PREAMBLE_BYTES: usize = 12;
/// NumPy's own limit. It writes about a hundred.
const MOST_TEXT_BYTES: usize = 10_000;
/// A dictionary with a tuple in it. The parser's time doubles, or worse, with each level.
const DEEPEST_NESTING: usize = 2;
const MOST_DIMENSIONS: usize = 6;

#[derive(Debug)]
pub(super) struct Header {
    pub(super) shape: Vec<usize>,
    pub(super) stored_type: StoredType,
    pub(super) is_fortran: bool,
    /// Its length, and so the offset of the first cell.
    pub(super) bytes: u64,
}

impl Header {
    /// Reads the header, and checks that the file holds all that it promises.
    pub(super) fn read(file: &File) -> Result<Self> {
        let mut start = Vec::new();
        file.take((PREAMBLE_BYTES + MOST_TEXT_BYTES) as u64).read_to_end(&mut start)?;
        let text = text_of(&start)?;
        check_nesting(text)?;
        let parsed = format::Header::from_reader(&mut &start[..]).map_err(|_| {
            let text = String::from_utf8_lossy(text).replace(char::is_control, " ");
            error!(InvalidInput, "its header is damaged: `{:.120}`; save it again", text.trim())
        })?;
        let descriptor = parsed.type_descriptor.as_string().ok_or_else(structured)?;
        let header = Self {
            stored_type: StoredType::parse(descriptor)?,
            is_fortran: parsed.layout.is_fortran(),
            shape: parsed.shape,
            bytes: (text_offset(&start)? + text.len()) as u64,
        };
        header.check_size(file.metadata()?.len())?;
        Ok(header)
    }

    fn check_size(&self, file_bytes: u64) -> Result<()> {
        let (shape, dimensions) = (&self.shape, self.shape.len());
        if !(1..=MOST_DIMENSIONS).contains(&dimensions) {
            bail!(
                InvalidInput,
                "it has {dimensions} dimensions, and a field has 1 to {MOST_DIMENSIONS}; reshape it"
            );
        }
        if shape.contains(&0) {
            bail!(InvalidInput, "its shape {shape:?} has no cells; every axis needs one or more");
        }
        let needed = shape.iter().copied().try_fold(self.stored_type.bytes, usize::checked_mul);
        let present = file_bytes.saturating_sub(self.bytes);
        match needed {
            None => {
                bail!(InvalidInput, "its shape {shape:?} is larger than any file; save it again")
            }
            Some(needed) if needed as u64 > present => bail!(
                InvalidInput,
                "it is truncated: its shape {shape:?} needs {needed} bytes of data, and it has \
                 {present}; copy or save it again"
            ),
            Some(_) => Ok(()),
        }
    }
}

/// The header of a C-ordered array.
pub(super) fn encode(descriptor: &str, shape: &[usize]) -> Result<Vec<u8>> {
    let type_descriptor = format!("'{descriptor}'").parse().map_err(Error::other)?;
    let header =
        format::Header { type_descriptor, layout: format::Layout::Standard, shape: shape.to_vec() };
    header.to_bytes().map_err(Error::other)
}

fn text_offset(start: &[u8]) -> Result<usize> {
    match start.strip_prefix(MAGIC) {
        Some([1, 0, ..]) => Ok(PREAMBLE_BYTES - 2),
        Some([2 | 3, 0, ..]) => Ok(PREAMBLE_BYTES),
        Some([major, minor, ..]) => bail!(
            InvalidInput,
            "its format version is {major}.{minor}; save it in version 1.0, 2.0 or 3.0"
        ),
        Some(_) => Err(truncated()),
        None => bail!(InvalidInput, "{}", what_it_is_instead(start)),
    }
}

/// The Python dictionary that describes the array.
fn text_of(start: &[u8]) -> Result<&[u8]> {
    let (preamble, rest) = start.split_at_checked(text_offset(start)?).ok_or_else(truncated)?;
    let length_bytes = &preamble[MAGIC.len() + 2..];
    let length = length_bytes.iter().rfold(0, |length, &byte| length << 8 | usize::from(byte));
    if length > MOST_TEXT_BYTES {
        bail!(
            InvalidInput,
            "its header claims {length} bytes, and the most is {MOST_TEXT_BYTES}; save a plain \
             array of numbers"
        );
    }
    rest.get(..length).ok_or_else(truncated)
}

/// Counts the brackets that open, whether or not they close, so that none in a string can hide
/// the depth of the others.
fn check_nesting(text: &[u8]) -> Result<()> {
    if text.windows(2).any(|pair| pair == b"[(") {
        return Err(structured());
    }
    // One more for the unit of a date, as in `<M8[s]`, which has its own message.
    if text.iter().filter(|byte| b"{[(".contains(byte)).count() > DEEPEST_NESTING + 1 {
        bail!(InvalidInput, "its header is nested too deeply; save a plain array of numbers");
    }
    Ok(())
}

fn what_it_is_instead(start: &[u8]) -> &'static str {
    let is_text = |byte: &u8| !byte.is_ascii_control() || byte.is_ascii_whitespace();
    match start {
        [] => "it is empty; save an array in it with `numpy.save`",
        [b'P', b'K', 3 | 5, ..] => {
            "it is an .npz or zip archive, not a .npy file; unzip it and give one of its arrays"
        }
        [0x80, 2..=5, ..] => "it is a pickle, not a .npy file; save the array with `numpy.save`",
        _ if start.iter().all(is_text) => {
            "it is text, not a .npy file; convert it with `numpy.loadtxt` and `numpy.save`"
        }
        _ => "it is not a .npy file; save the array with `numpy.save`",
    }
}

fn truncated() -> Error {
    error!(InvalidInput, "it is truncated inside its header; copy or save it again")
}

fn structured() -> Error {
    error!(InvalidInput, "it holds a structured array; save one of its fields, as `a['name']`")
}
