//! The text of a file, and the places of the raw arrays that follow it.

use crate::error::{Result, bail};
use crate::io::output::{Frame, check_name};
use crate::kernel::scalar::ScalarType;

/// The first two lines of a file of this kind.
pub(super) fn opening(kind: &str) -> String {
    let order = if cfg!(target_endian = "big") { "BigEndian" } else { "LittleEndian" };
    format!(
        "<?xml version=\"1.0\"?>\n<VTKFile type=\"{kind}\" version=\"1.0\" \
         byte_order=\"{order}\" header_type=\"UInt64\">\n"
    )
}

/// `text` as the value of an attribute.
pub(super) fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Checks the names of the arrays of one file.
pub(super) fn check_names<'a>(names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = Vec::new();
    for name in names {
        check_name("an array", name)?;
        if seen.contains(&name) {
            bail!(InvalidInput, "two arrays are named {name:?}; rename one");
        }
        seen.push(name);
    }
    Ok(())
}

/// The arrays of a file. Each lies behind the text, after a word with its length in bytes.
#[derive(Default)]
pub(super) struct Appended {
    lengths: Vec<u64>,
}

const LENGTH_BYTES: u64 = size_of::<u64>() as u64;

impl Appended {
    /// Adds an array of `count` tuples, and gives the line that describes it.
    pub(super) fn add(
        &mut self,
        name: &str,
        scalar: ScalarType,
        components: usize,
        count: u64,
    ) -> String {
        let offset: u64 = self.lengths.iter().map(|length| LENGTH_BYTES + length).sum();
        self.lengths.push(count * components as u64 * scalar.bytes() as u64);
        let family = match scalar {
            _ if scalar.is_float() => "Float",
            _ if scalar.is_signed_integer() => "Int",
            _ => "UInt",
        };
        format!(
            "<DataArray type=\"{family}{}\" Name=\"{}\" NumberOfComponents=\"{components}\" \
             format=\"appended\" offset=\"{offset}\"/>\n",
            8 * scalar.bytes(),
            escaped(name)
        )
    }

    /// The frame of a file whose one element of this `kind` is `body`, and where each array starts.
    pub(super) fn finish(self, kind: &str, body: &str) -> (Frame, Vec<u64>) {
        let text = format!("{}{body}<AppendedData encoding=\"raw\">\n_", opening(kind));
        let mut end = text.len() as u64;
        let (mut frame, mut starts) = (vec![(0, text.into_bytes())], Vec::new());
        for length in self.lengths {
            frame.push((end, length.to_ne_bytes().to_vec()));
            starts.push(end + LENGTH_BYTES);
            end += LENGTH_BYTES + length;
        }
        frame.push((end, b"\n</AppendedData>\n</VTKFile>\n".to_vec()));
        (frame, starts)
    }
}
