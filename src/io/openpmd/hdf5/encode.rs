//! The structure of a file of groups, attributes and contiguous arrays, which HDF5 reads from 1.8 on.
//!
//! The superblock comes first, then the arrays, and then the object headers. The names in comments
//! are those of the HDF5 File Format Specification.

use super::SIGNATURE;
use crate::io::output::Frame;
use crate::kernel::scalar::{Scalar, ScalarType};

const SUPERBLOCK_BYTES: u64 = 96;
const UNDEFINED: [u8; 8] = [0xff; 8];
const ALIGNMENT: usize = 8;

#[derive(Clone, Copy)]
enum Message {
    Dataspace = 0x01,
    LinkInfo = 0x02,
    Datatype = 0x03,
    FillValue = 0x05,
    Link = 0x06,
    Layout = 0x08,
    GroupInfo = 0x0a,
    Attribute = 0x0c,
}

/// A group or a dataset. Names have at most 255 bytes, and a group fewer than 65,000 members.
pub(crate) struct Node {
    messages: Vec<(Message, Vec<u8>)>,
    members: Vec<(String, Node)>,
}

impl Node {
    pub(crate) fn group() -> Self {
        // With no heap and no tree, the links are messages of the group itself.
        let links = [&[0, 0][..], &UNDEFINED, &UNDEFINED].concat();
        let messages = vec![(Message::LinkInfo, links), (Message::GroupInfo, vec![0, 0])];
        Self { messages, members: Vec::new() }
    }

    pub(crate) fn member(mut self, name: &str, member: Self) -> Self {
        self.members.push((name.to_owned(), member));
        self
    }

    pub(crate) fn number<T: Scalar>(self, name: &str, value: T) -> Self {
        self.attribute(name, number_type(T::SCALAR_TYPE), &[], bytemuck::bytes_of(&value))
    }

    pub(crate) fn numbers<T: Scalar>(self, name: &str, values: &[T]) -> Self {
        let shape = [values.len() as u64];
        self.attribute(name, number_type(T::SCALAR_TYPE), &shape, bytemuck::cast_slice(values))
    }

    /// `text` is ASCII, and not empty.
    pub(crate) fn text(self, name: &str, text: &str) -> Self {
        self.attribute(name, text_type(text.len()), &[], text.as_bytes())
    }

    /// An array of texts of one ASCII letter each.
    pub(crate) fn letters(self, name: &str, letters: &[&str]) -> Self {
        self.attribute(name, text_type(1), &[letters.len() as u64], letters.concat().as_bytes())
    }

    fn attribute(mut self, name: &str, datatype: Vec<u8>, shape: &[u64], data: &[u8]) -> Self {
        let parts = [[name.as_bytes(), &[0]].concat(), datatype, dataspace(shape)];
        let mut message = vec![1, 0];
        message.extend(parts.iter().flat_map(|part| (part.len() as u16).to_le_bytes()));
        message.extend(parts.into_iter().flat_map(aligned));
        message.extend(data);
        self.messages.push((Message::Attribute, message));
        self
    }

    /// Appends the headers of its members and then its own, whose address it gives. `headers` will
    /// lie at `base`.
    fn encode(self, base: u64, headers: &mut Vec<u8>) -> u64 {
        let Self { mut messages, members } = self;
        for (name, member) in members {
            let address = member.encode(base, headers).to_le_bytes();
            let link = [&[1, 0, name.len() as u8][..], name.as_bytes(), &address].concat();
            messages.push((Message::Link, link));
        }
        let (count, mut body) = (messages.len() as u16, Vec::new());
        for (kind, message) in messages {
            let message = aligned(message);
            body.extend([kind as u16, message.len() as u16, 0, 0].map(u16::to_le_bytes).concat());
            body.extend(message);
        }
        let address = base + headers.len() as u64;
        // A version 1 prefix, with one reference to the object.
        headers.extend([[1, 0], count.to_le_bytes()].concat());
        headers.extend([1, body.len() as u32, 0].map(u32::to_le_bytes).concat());
        headers.extend(body);
        address
    }
}

/// Gives each array its place.
pub(crate) struct Arrays {
    end: u64,
}

impl Arrays {
    pub(crate) fn new() -> Self {
        Self { end: SUPERBLOCK_BYTES }
    }

    /// A new dataset, and the offset of its first number.
    pub(crate) fn add(&mut self, scalar: ScalarType, shape: &[u64]) -> (Node, u64) {
        let (offset, bytes) =
            (self.end, shape.iter().product::<u64>() * u64::from(scalar.bits() / 8));
        self.end = (offset + bytes).next_multiple_of(ALIGNMENT as u64);
        let address = if bytes == 0 { UNDEFINED } else { offset.to_le_bytes() };
        let messages = vec![
            (Message::Dataspace, dataspace(shape)),
            (Message::Datatype, number_type(scalar)),
            // Version 2: allocated late, filled only with a value of the user's, which it lacks.
            (Message::FillValue, vec![2, 2, 2, 0]),
            // Version 3: contiguous.
            (Message::Layout, [&[3, 1][..], &address, &bytes.to_le_bytes()].concat()),
        ];
        (Node { messages, members: Vec::new() }, offset)
    }

    /// All of the file but the arrays.
    pub(crate) fn finish(self, root: Node) -> Frame {
        let mut headers = Vec::new();
        let root = root.encode(self.end, &mut headers);
        let superblock = [
            &SIGNATURE[..],
            // Version 0 of everything, with offsets and lengths of 8 bytes.
            &[0, 0, 0, 0, 0, 8, 8, 0],
            // The default widths of B-trees, and no flags.
            &[4, 0, 16, 0, 0, 0, 0, 0],
            // The addresses of the base, the free space, the end and the driver's block.
            &[0; 8],
            &UNDEFINED,
            &(self.end + headers.len() as u64).to_le_bytes(),
            &UNDEFINED,
            // The root's symbol table entry: no name, its address, and nothing cached.
            &[0; 8],
            &root.to_le_bytes(),
            &[0; 24],
        ];
        vec![(0, superblock.concat()), (self.end, headers)]
    }
}

fn aligned(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
    bytes
}

/// With no axes, it is a scalar.
fn dataspace(shape: &[u64]) -> Vec<u8> {
    let mut message = vec![1, shape.len() as u8, 0, 0, 0, 0, 0, 0];
    message.extend(shape.iter().flat_map(|extent| extent.to_le_bytes()));
    message
}

/// A number as it lies in memory.
fn number_type(scalar: ScalarType) -> Vec<u8> {
    const SIGNED: u8 = 0x08;
    const IMPLIED_LEADING_ONE: u8 = 0x20;
    let (order, bits) = (u8::from(cfg!(target_endian = "big")), scalar.bits() as u8);
    let size_offset_and_precision = [bits / 8, 0, 0, 0, 0, 0, bits, 0];
    if !scalar.is_float() {
        let flags = order | if scalar.is_signed_integer() { SIGNED } else { 0 };
        return [&[0x10, flags, 0, 0][..], &size_offset_and_precision].concat();
    }
    let (exponent, mantissa) = if bits == 32 { (8, 23) } else { (11, 52) };
    let bias = (1u32 << (exponent - 1)) - 1;
    [
        &[0x11, order | IMPLIED_LEADING_ONE, bits - 1, 0][..],
        &size_offset_and_precision,
        &[mantissa, exponent, 0, mantissa],
        &bias.to_le_bytes(),
    ]
    .concat()
}

/// ASCII of a fixed length, which needs no terminator.
fn text_type(length: usize) -> Vec<u8> {
    [[0x13, 0x01, 0, 0], (length as u32).to_le_bytes()].concat()
}
