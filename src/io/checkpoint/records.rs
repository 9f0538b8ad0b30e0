//! Moves particles to and from their item. In the library a particle is a row with a word for each
//! scalar; in the file it is a record, in which each scalar takes only its own width.

use super::cells::{Sink, Source};
use super::item::{Attribute, ID_BYTES, record_bytes};
use crate::error::{Result, bail};
use crate::particle::saved::{Counts, Saved};

/// Where each word of a row lies in a record.
pub(super) struct Record {
    places: Vec<Place>,
    bytes: usize,
}

#[derive(Clone, Copy, PartialEq)]
struct Place {
    offset: usize,
    is_wide: bool,
}

impl Record {
    /// For records of the attributes `saved`, and rows of those `given`, in any order.
    pub(super) fn new(saved: &[Attribute], given: &[Attribute]) -> Result<Self> {
        let mut places = vec![Place { offset: 0, is_wide: true }];
        for Attribute { name, numbers } in given {
            let Some(number) = saved.iter().position(|attribute| attribute.name == *name) else {
                let names = Vec::from_iter(saved.iter().map(|attribute| &attribute.name));
                bail!(
                    InvalidInput,
                    "the struct has an attribute {name:?}, but only {names:?} were saved; {REMEDY}"
                );
            };
            if saved[number].numbers != *numbers {
                bail!(
                    InvalidInput,
                    "the attribute {name:?} was saved as {}, but the struct has {numbers}; {REMEDY}",
                    saved[number].numbers
                );
            }
            let (first, width) = (record_bytes(&saved[..number]), numbers.scalar_bytes());
            let place = |n| Place { offset: first + n * width, is_wide: width == 8 };
            places.extend((0..numbers.count).map(place));
        }
        let is_given = |name: &str| given.iter().any(|attribute| attribute.name == name);
        if let Some(Attribute { name, .. }) = saved.iter().find(|old| !is_given(&old.name)) {
            bail!(
                InvalidInput,
                "an attribute {name:?} was saved, but the struct lacks it; {REMEDY}"
            );
        }
        Ok(Self { places, bytes: record_bytes(saved) })
    }

    fn is_a_row(&self) -> bool {
        let mut places = self.places.iter().zip((0..).step_by(ID_BYTES));
        places.all(|(&place, offset)| place == Place { offset, is_wide: true })
    }

    /// Writes this rank's particles, after the records of those `before` it.
    pub(super) fn write(&self, species: &dyn Saved, before: u64, sink: Sink) -> Result<()> {
        let (mut offset, mut records) = (before * self.bytes as u64, Vec::new());
        species.for_each_slab(&mut |rows| {
            let bytes = if self.is_a_row() {
                bytemuck::cast_slice(rows)
            } else {
                self.narrow(rows, &mut records);
                &records[..]
            };
            sink(offset, bytes)?;
            offset += bytes.len() as u64;
            Ok(())
        })
    }

    /// Collective.
    pub(super) fn read(
        &self,
        species: &mut dyn Saved,
        counts: &Counts,
        from: Source,
    ) -> Result<()> {
        let mut records = Vec::new();
        species.restore(counts, &mut |first, rows| {
            let offset = (first * self.bytes) as u64;
            if self.is_a_row() {
                return from(offset, bytemuck::cast_slice_mut(rows));
            }
            records.resize(rows.len() / self.places.len() * self.bytes, 0);
            from(offset, &mut records).map(|()| self.widen(&records, rows))
        })
    }

    fn narrow(&self, rows: &[u64], records: &mut Vec<u8>) {
        records.resize(rows.len() / self.places.len() * self.bytes, 0);
        let rows = rows.chunks_exact(self.places.len());
        for (row, record) in rows.zip(records.chunks_exact_mut(self.bytes)) {
            for (&word, &Place { offset, is_wide }) in row.iter().zip(&self.places) {
                if is_wide {
                    record[offset..offset + 8].copy_from_slice(&word.to_le_bytes());
                } else {
                    record[offset..offset + 4].copy_from_slice(&(word as u32).to_le_bytes());
                }
            }
        }
    }

    fn widen(&self, records: &[u8], rows: &mut [u64]) {
        let rows = rows.chunks_exact_mut(self.places.len());
        for (row, record) in rows.zip(records.chunks_exact(self.bytes)) {
            for (word, &Place { offset, is_wide }) in row.iter_mut().zip(&self.places) {
                *word = if is_wide {
                    bytemuck::pod_read_unaligned(&record[offset..offset + 8])
                } else {
                    bytemuck::pod_read_unaligned::<u32>(&record[offset..offset + 4]).into()
                };
            }
        }
    }
}

const REMEDY: &str = "load it into the struct that it was saved from";
