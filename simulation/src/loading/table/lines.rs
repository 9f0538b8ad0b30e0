//! A file as numbered lines of bounded length.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::Fault;

const LONGEST_LINE: usize = 64 << 10;

pub(super) struct Lines {
    reader: BufReader<DecodeReaderBytes<File, Vec<u8>>>,
    bytes: Vec<u8>,
    number: u64,
    follows_carriage_return: bool,
}

impl Lines {
    pub(super) fn open(path: &Path) -> Result<Self, Fault> {
        // Asked first, because opening a pipe waits for its writer.
        let metadata = fs::metadata(path).map_err(unreadable)?;
        if metadata.is_dir() {
            return Err(Fault::of_file("it is a folder; name the table in it"));
        }
        if !metadata.is_file() {
            return Err(Fault::of_file("a pipe or device cannot be read twice; save it as a file"));
        }
        let file = File::open(path).map_err(unreadable)?;
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
        let reader = BufReader::with_capacity(LONGEST_LINE, text);
        Ok(Self { reader, bytes: Vec::new(), number: 0, follows_carriage_return: false })
    }

    /// The next line and its number, from 1. It ends at LF, CRLF or CR.
    pub(super) fn next_line(&mut self) -> Result<Option<(u64, Cow<'_, str>)>, Fault> {
        self.bytes.clear();
        self.number += 1;
        loop {
            let ahead = self.reader.fill_buf().map_err(unreadable)?;
            if ahead.is_empty() {
                // DOS ends a file with Ctrl-Z.
                self.bytes.pop_if(|byte| *byte == 0x1a);
                if self.bytes.is_empty() {
                    return Ok(None);
                }
                break;
            }
            if std::mem::take(&mut self.follows_carriage_return) && ahead[0] == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let end = ahead.iter().position(|byte| matches!(byte, b'\n' | b'\r' | 0));
            let length = end.unwrap_or(ahead.len());
            let ending = end.map(|end| ahead[end]);
            if ending == Some(0) {
                let cause = "this is binary data; save the table as text in UTF-8, such as CSV";
                return Err(Fault::at(self.number, cause));
            }
            if self.bytes.len() + length > LONGEST_LINE {
                let cause = format!("it is over {LONGEST_LINE} bytes; put one particle on a line");
                return Err(Fault::at(self.number, cause));
            }
            self.bytes.extend_from_slice(&ahead[..length]);
            self.reader.consume(length + usize::from(ending.is_some()));
            if ending.is_some() {
                self.follows_carriage_return = ending == Some(b'\r');
                break;
            }
        }
        // The strict check is several times faster than the lossy one.
        let text = str::from_utf8(&self.bytes)
            .map_or_else(|_| String::from_utf8_lossy(&self.bytes), Cow::Borrowed);
        Ok(Some((self.number, text)))
    }
}

fn unreadable(error: io::Error) -> Fault {
    Fault::of_file(match error.kind() {
        io::ErrorKind::NotFound => "there is no such file; check the path".into(),
        _ => format!("it cannot be read: {error}"),
    })
}
