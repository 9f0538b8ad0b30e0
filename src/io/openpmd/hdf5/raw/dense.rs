//! Many links or attributes of one object: their messages are in a fractal heap, and a B-tree of
//! version 2 lists them.

use std::ops::Range;

use super::{Fields, Raw};
use crate::error::Result;
use crate::io::openpmd::hdf5::guard::damaged;

/// How links and attributes differ.
pub(super) struct Kind {
    /// Of the optional counter in the message that points to the heap.
    counter_bytes: usize,
    /// Where a record of the tree has the id of its message.
    id: Range<usize>,
}

pub(super) const LINKS: Kind = Kind { counter_bytes: 8, id: 4..11 };
pub(super) const ATTRIBUTES: Kind = Kind { counter_bytes: 2, id: 0..8 };

/// A node's signature, version, type and checksum.
const NODE_OVERHEAD: usize = 10;

/// Its blocks form a table of `width` columns. Their size doubles with each row after the second,
/// and one above `most_direct` is a table itself.
struct Heap {
    width: u64,
    first_size: u64,
    most_direct: u64,
    offset_bytes: usize,
    root: u64,
    has_table: bool,
}

impl Raw {
    /// Those that `info` points to, but for any that are too large for the heap's own blocks.
    pub(super) fn dense_messages(&self, info: &[u8], kind: Kind) -> Result<Vec<Vec<u8>>> {
        let mut info = Fields(info);
        let (_version, flags) = (info.number(1)?, info.number(1)?);
        info.skip_if(flags & 1 != 0, kind.counter_bytes)?;
        let (heap, tree) = (info.number(self.address_bytes)?, info.number(self.address_bytes)?);
        if self.is_undefined(heap) {
            return Ok(Vec::new());
        }
        let (heap, mut messages) = (self.heap(heap)?, Vec::new());
        self.for_each_record(tree, &mut |record| {
            let mut id = Fields(record.get(kind.id.clone()).unwrap_or_default());
            if id.number(1)? == 0 {
                let offset = id.number(heap.offset_bytes)?;
                messages.push(self.read(self.locate(&heap, offset)?, id.number(id.0.len())?)?);
            }
            Ok(())
        })?;
        Ok(messages)
    }

    fn heap(&self, address: u64) -> Result<Heap> {
        let statistics = 10 * self.length_bytes + 2 * self.address_bytes;
        let header = self.block(address, b"FRHP", statistics + 64)?;
        let mut header = Fields(&header);
        header.take(3)?;
        if header.number(2)? != 0 {
            return Err(damaged("a heap of names is compressed"));
        }
        header.take(5 + statistics)?;
        let width = header.number(2)?;
        let sizes = [header.number(self.length_bytes)?, header.number(self.length_bytes)?];
        let (offset_bytes, _first_rows) = (header.size(2)?.div_ceil(8), header.take(2)?);
        let (root, has_table) = (header.number(self.address_bytes)?, header.number(2)? > 0);
        if width == 0 || sizes.contains(&0) {
            return Err(damaged("a heap has no blocks"));
        }
        Ok(Heap {
            width,
            first_size: sizes[0],
            most_direct: sizes[1],
            offset_bytes,
            root,
            has_table,
        })
    }

    /// The address of an `offset` in a heap.
    fn locate(&self, heap: &Heap, mut offset: u64) -> Result<u64> {
        let (mut block, mut is_table) = (heap.root, heap.has_table);
        while is_table {
            let (mut row, mut size) = (0, heap.first_size);
            while offset / size >= heap.width {
                offset -= size * heap.width;
                (row, size) = (row + 1, if row == 0 { size } else { 2 * size });
            }
            let entry = (row * heap.width + offset / size) * self.address_bytes as u64;
            let entries = block.saturating_add((5 + self.address_bytes + heap.offset_bytes) as u64);
            let child = self.read(entries.saturating_add(entry), self.address_bytes as u64)?;
            block = Fields(&child).number(self.address_bytes)?;
            (offset, is_table) = (offset % size, size > heap.most_direct);
        }
        Ok(block.saturating_add(offset))
    }

    fn for_each_record(&self, tree: u64, visit: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let header = self.block(tree, b"BTHD", 14 + self.address_bytes)?;
        let mut header = Fields(&header);
        header.take(2)?;
        let (node_bytes, record_bytes, depth) = (header.size(4)?, header.size(2)?, header.size(2)?);
        header.take(2)?;
        let mut nodes = vec![(header.number(self.address_bytes)?, header.size(2)?, depth)];

        // A pointer to a child has its number of records, and above the leaves that of all below
        // it, each in as many bytes as the greatest that it can be needs.
        let bytes_for = |count: usize| count.max(1).ilog2() as usize / 8 + 1;
        let (room, record_bytes) = (node_bytes.saturating_sub(NODE_OVERHEAD), record_bytes.max(1));
        let mut most_below = room / record_bytes;
        let (count_bytes, mut total_bytes) = (bytes_for(most_below), vec![0]);
        for level in 0..depth {
            let pointer_bytes = self.address_bytes + count_bytes + total_bytes[level];
            let most = room.saturating_sub(pointer_bytes) / (record_bytes + pointer_bytes);
            most_below = most_below.saturating_mul(most + 1).saturating_add(most);
            total_bytes.push(bytes_for(most_below));
        }

        while let Some((address, count, depth)) = nodes.pop() {
            if count == 0 && depth == 0 {
                continue;
            }
            let node = self.block(address, if depth == 0 { b"BTLF" } else { b"BTIN" }, room + 2)?;
            let mut node = Fields(&node);
            node.take(2)?;
            (0..count).try_for_each(|_| visit(node.take(record_bytes)?))?;
            for _ in (0..=count).filter(|_| depth > 0) {
                nodes.push((node.number(self.address_bytes)?, node.size(count_bytes)?, depth - 1));
                node.take(total_bytes[depth - 1])?;
            }
        }
        Ok(())
    }
}
