//! Copies of particles on a GPU, with a thread for each column of each.

use super::pipeline::{Variant, pipeline_for};
use super::wgsl;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::memory::gpu::Gpu;
use crate::dispatch::plan::rows::{OtherEnd, RowCopy};
use crate::dispatch::shape::frame::GROUP_THREADS;
use crate::error::{Result, lock};

/// A group then has a subgroup or more for each column.
const MOST_COLUMNS: usize = 8;

pub(crate) fn copy(gpu: &Gpu, work: &RowCopy) -> Result<()> {
    let memory = |buffer: &Buffer| buffer.on_gpu().memory.clone();
    let pages = |buffer: &Buffer| {
        let memory = &buffer.on_gpu().memory;
        memory.paging().map_or(1, |page| memory.bytes().div_ceil(page) as usize)
    };
    let (purpose, rows, from) = match work.other {
        OtherEnd::ToRows(rows) => ("packing of rows", Some(rows), 0),
        OtherEnd::FromRows(rows) => ("unpacking of rows", Some(rows), 0),
        OtherEnd::FromSlots(from) => ("copy of rows", None, from),
    };
    let others = || work.list.into_iter().chain(rows);
    let room = gpu.limits().bindings.saturating_sub(others().map(pages).sum());
    let largest = work.columns.iter().map(|column| pages(column.buffer)).max().unwrap_or(1);
    for columns in work.columns.chunks((room / largest).clamp(1, MOST_COLUMNS)) {
        let mut settings = vec![work.list.is_some().into(), work.is_padded.into()];
        settings.extend(columns.iter().map(|column| column.words));
        let variant = Variant { purpose, settings, ..Variant::default() };
        let pipeline = pipeline_for(gpu, purpose, None, variant, |shader| {
            wgsl::write_row_copy(shader, work, columns);
            Ok(())
        })?;
        let buffers = others().chain(columns.iter().map(|column| column.buffer));
        let words = [work.count, work.first, from, work.row_words].into_iter();
        let words = words.chain(columns.iter().map(|column| column.place)).map(|word| word as u64);
        let groups = work.count.div_ceil(GROUP_THREADS / columns.len());
        let (arrays, words) = (Vec::from_iter(buffers.map(memory)), Vec::from_iter(words));
        pipeline.launch(
            &mut lock(&gpu.queue),
            &arrays,
            &words,
            groups,
            work.count * columns.len(),
        )?;
    }
    Ok(())
}
