//! `.npy` files made and taken apart byte by byte, without the library.

// Each test binary uses a part of this.
#![allow(dead_code)]

use std::fs;
use std::path::{Path, PathBuf};

/// A file of this format `version` with any text as its header.
pub(crate) fn with_header(version: u8, text: &str, data: &[u8]) -> Vec<u8> {
    let length_bytes = if version == 1 { 2 } else { 4 };
    let length = (8 + length_bytes + text.len() + 1).next_multiple_of(64) - 8 - length_bytes;
    let text = format!("{text}{}\n", " ".repeat(length - 1 - text.len()));
    let length = &(length as u32).to_le_bytes()[..length_bytes];
    [b"\x93NUMPY", &[version, 0][..], length, text.as_bytes(), data].concat()
}

/// The header's text, as NumPy writes it.
pub(crate) fn dictionary(descriptor: &str, is_fortran: bool, shape: &[usize]) -> String {
    let order = if is_fortran { "True" } else { "False" };
    format!("{{'descr': '{descriptor}', 'fortran_order': {order}, 'shape': {}, }}", tuple(shape))
}

fn tuple(shape: &[usize]) -> String {
    let extents: Vec<_> = shape.iter().map(usize::to_string).collect();
    format!("({}{})", extents.join(", "), if shape.len() == 1 { "," } else { "" })
}

/// A C-ordered file with `data` as it is.
pub(crate) fn file(descriptor: &str, shape: &[usize], data: &[u8]) -> Vec<u8> {
    with_header(1, &dictionary(descriptor, false, shape), data)
}

/// A C-ordered file of float64.
pub(crate) fn of_f64(shape: &[usize], values: &[f64]) -> Vec<u8> {
    file("<f8", shape, &values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())
}

/// For each cell of a Fortran file in turn, its position in C order.
pub(crate) fn fortran_order(shape: &[usize]) -> impl Iterator<Item = usize> {
    (0..shape.iter().product()).map(move |mut rest: usize| {
        shape.iter().fold(0, |position, extent| {
            let index = rest % extent;
            rest /= extent;
            position * extent + index
        })
    })
}

/// The data of a file, which must be C-ordered and have this type and shape.
#[track_caller]
pub(crate) fn data_of(path: &Path, descriptor: &str, shape: &[usize]) -> Vec<u8> {
    let mut bytes = fs::read(path).unwrap();
    assert_eq!(bytes[..8], *b"\x93NUMPY\x01\x00");
    let data = bytes.split_off(10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]])));
    assert_eq!((bytes.len() % 64, bytes.last()), (0, Some(&b'\n')));
    let squeeze = |text: &str| text.replace([' ', '\n'], "").replace(",}", "}");
    let expected = dictionary(descriptor, false, shape);
    assert_eq!(squeeze(str::from_utf8(&bytes[10..]).unwrap()), squeeze(&expected));
    data
}

/// Files that hold no usable array, each with words that its refusal must have.
pub(crate) fn bad_files() -> Vec<(Vec<u8>, &'static str)> {
    let whole = of_f64(&[2, 3], &[1.0; 6]);
    let header = |text: &str| with_header(1, text, &[0; 64]);
    vec![
        (Vec::new(), "is empty"),
        (b"1.0, 2.0\n3.0, 4.0\n".to_vec(), "is text"),
        (b"PK\x03\x04\x14\x00\x00\x00".to_vec(), ".npz"),
        (b"\x80\x04\x95\x10\x00".to_vec(), "a pickle"),
        (b"\x89PNG\r\n\x1a\n\x00\x00".to_vec(), "not a .npy file"),
        (whole[..7].to_vec(), "truncated"),
        (whole[..9].to_vec(), "truncated"),
        (whole[..40].to_vec(), "truncated"),
        (whole[..whole.len() - 1].to_vec(), "needs 48 bytes of data, and it has 47"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(), "4294967295 bytes"),
        (with_header(4, &dictionary("<f8", false, &[1]), &[0; 8]), "version is 4.0"),
        (header(&"(".repeat(5000)), "nested"),
        (header(&"{')': ".repeat(500)), "nested"),
        (header("{'descr': '<f8', 'shape': (2,)}"), "damaged"),
        (header("{'descr': '<f8', 'fortran_order': False, 'shape': (-2,)}"), "damaged"),
        (header("{'descr': [('x', '<f8')], 'fortran_order': False, 'shape': (2,)}"), "structured"),
        (file("|O", &[2], b"\x80\x04"), "pickled"),
        (file("<U2", &[2], &[0; 16]), "<U2 is not a number"),
        (file("<M8[s]", &[2], &[0; 16]), "<M8[s] is not a number"),
        (file("<f16", &[2], &[0; 32]), "long doubles"),
        (file("<f8", &[], &[0; 8]), "0 dimensions"),
        (file("<f8", &[1; 7], &[0; 8]), "7 dimensions"),
        (file("<f8", &[3, 0], &[]), "no cells"),
        (file("<f8", &[100_000; 3], &[0; 8]), "truncated"),
        (file("<f8", &[1 << 40; 2], &[0; 8]), "larger than any file"),
    ]
}

/// The names in a folder, hidden ones too, in order.
pub(crate) fn names_in(folder: &Path) -> Vec<String> {
    let name = |entry: std::io::Result<fs::DirEntry>| entry.unwrap().file_name().into_string();
    let mut names: Vec<_> = fs::read_dir(folder).unwrap().map(|e| name(e).unwrap()).collect();
    names.sort();
    names
}

/// A file of the optional outside data beside the `repository`, or a note that there is none.
pub(crate) fn outside_data(repository: &Path, name: &str) -> Option<PathBuf> {
    let folder = repository.join("../shared/data");
    if !folder.is_dir() {
        // Not `eprintln!`, which the test harness would swallow.
        let note = format!("skipped: the test of {name} needs {}\n", folder.display());
        std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes()).unwrap();
        return None;
    }
    Some(folder.join(name))
}
