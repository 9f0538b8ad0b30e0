//! The driver for NVIDIA's cards, through CUDA's driver API. It needs no toolkit.

mod adopted;
mod api;
mod batch;
mod card;
mod compile;
mod download;
mod event;
mod mailbox;
mod memory;
mod peer;
mod ptx;
mod signal;
mod staging;
mod streams;
mod timestamps;
mod upload;

use std::ops::Range;
use std::sync::Arc;

use self::adopted::Registered;
use self::batch::Batches;
use self::card::{Card, cards};
use self::compile::Function;
use self::download::Downloads;
use self::memory::Dropped;
use self::peer::Peers;
use self::signal::{Deliveries, Marked, point_of};
use self::staging::Spares;
use self::streams::{MAIN, Streams};
use self::timestamps::Timestamps;
use self::upload::Uploads;
use super::adapter::{Adapter, Emulation, GpuInfo};
use super::choice::Absence;
use super::host::memory::HostMemory;
use super::memory::GpuMemory;
use super::{
    Adopted, Delivery, Dispatch, Driver, HostCopy, Module, PeerCopy, ShaderSource, Signal, Usage,
};
use crate::comm::Exposed;
use crate::error::{Error, Result, bail};

const WARP: usize = 32;

/// The most that a load's constant adds to its index.
const LARGEST_OFFSET: u64 = 1 << 20;

/// An [`Emulation`] of small bindings makes arrays long from so many numbers on.
const EMULATED_LONG_ARRAY: u64 = 128;

struct Cuda {
    card: &'static Card,
    /// The first. Nothing can be trusted after it.
    error: Option<Error>,
    batches: Batches,
    uploads: Uploads,
    downloads: Downloads,
    deliveries: Deliveries,
    timestamps: Timestamps,
    dropped: Dropped,
    peers: Peers,
    staging: Spares,
    streams: Streams,
}

pub(super) fn adapters() -> Result<Vec<Adapter>, Absence> {
    Ok(cards().map_err(Absence::clone)?.iter().map(|card| card.info.adapter.clone()).collect())
}

pub(super) fn print(source: &ShaderSource) -> Result<String> {
    ptx::print(source).map(|ptx| ptx.text)
}

/// Makes that card's context the calling thread's. A failure shows when the card is opened.
pub(super) fn make_current(rank_on_node: usize) {
    let card = cards().ok().map(|cards| &cards[rank_on_node % cards.len()]);
    card.filter(|card| card.open().is_ok()).map(Card::enter);
}

pub(super) fn open(
    rank_on_node: usize,
    emulation: Option<Emulation>,
) -> Result<(GpuInfo, Box<dyn Driver>)> {
    let cards = cards().map_err(|absence| absence.cause.clone())?;
    let card = &cards[rank_on_node % cards.len()];
    let mut info = card.info.clone();
    let streams = card.open().and_then(|()| Streams::new(card));
    let streams = streams.map_err(|cause| {
        cause.context(format_args!("cannot open the GPU {}", info.adapter.name))
    })?;
    if let Some(Emulation::SmallBindings | Emulation::SmallBuffers) = emulation {
        info.limits.long_array = Some(EMULATED_LONG_ARRAY);
    }
    let driver = Cuda {
        card,
        error: None,
        batches: Batches::default(),
        uploads: Uploads::default(),
        downloads: Downloads::default(),
        deliveries: Deliveries::default(),
        timestamps: Timestamps::new(card),
        dropped: Dropped::default(),
        peers: Peers::new(emulation != Some(Emulation::NoExtras)),
        staging: Spares::default(),
        streams,
    };
    Ok((info, Box::new(driver)))
}

impl Cuda {
    /// Does `work` unless the driver has failed, and keeps its error.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        match &self.error {
            Some(error) => Err(error.clone()),
            None => work(self).inspect_err(|error| self.error = Some(error.clone())),
        }
    }

    /// New memory with these `words`.
    fn holding(&mut self, words: &[u64]) -> Result<GpuMemory> {
        let Some(memory) = self.allocate(8 * words.len() as u64, Usage::Workspace)? else {
            bail!(OutOfMemory, "the GPU has no room for the values that a kernel captures");
        };
        self.upload(&memory, &[bytemuck::cast_slice(words)]).map(|()| memory)
    }

    fn wait_for_all(&mut self) -> Result<()> {
        self.submit()?;
        self.join_all(MAIN)?;
        self.batches.launches_since_a_wait = 0;
        let api = self.card.enter();
        // SAFETY: the stream exists.
        let outcome = api.check(unsafe { (api.wait_for_stream)(self.streams.handle(MAIN)) });
        self.deliveries.hand_over_all();
        outcome
    }
}

impl Driver for Cuda {
    fn allocate(&mut self, bytes: u64, usage: Usage) -> Result<Option<GpuMemory>> {
        self.guarded(|cuda| cuda.allocate_zeros(bytes, usage))
    }

    /// That happens at the next allocation or wait after its last holder has dropped it.
    fn free(&mut self, _: &GpuMemory) {}

    fn upload(&mut self, target: &GpuMemory, parts: &[&[u8]]) -> Result<()> {
        self.guarded(|cuda| cuda.copy_to_card(target, parts))
    }

    fn clear(&mut self, target: &GpuMemory, bytes: Range<u64>) {
        let _ = self.guarded(|cuda| cuda.set_to_zero(target, bytes));
    }

    fn start_download(&mut self, sources: &[(&GpuMemory, usize)]) -> Result<()> {
        self.guarded(|cuda| cuda.begin_download(sources))
    }

    fn finish_download(&mut self, take: &mut dyn FnMut(&[u8])) -> Result<()> {
        self.guarded(|cuda| cuda.submit().and_then(|()| cuda.await_download(take)))
    }

    fn download_later(&mut self, source: &GpuMemory, bytes: usize, take: Delivery) {
        let mut take = Some(take);
        let outcome = self.guarded(|cuda| cuda.deliver(source, bytes, &mut take));
        if let (Some(take), Err(error)) = (take, outcome) {
            take(Err(error));
        }
    }

    fn stage_out(&mut self, source: &GpuMemory, bytes: Range<u64>) -> Result<Arc<dyn Exposed>> {
        self.guarded(|cuda| cuda.copy_to_staging(source, bytes))
    }

    fn staging_room(&mut self, target: &GpuMemory, bytes: u64) -> Result<Arc<dyn Exposed>> {
        self.guarded(|cuda| cuda.room_in_staging(target, bytes))
    }

    fn stage_in(
        &mut self,
        room: &dyn Exposed,
        target: &GpuMemory,
        bytes: Range<u64>,
    ) -> Result<()> {
        self.guarded(|cuda| cuda.copy_from_staging(room, target, bytes))
    }

    fn adopt(&mut self, memory: &Arc<HostMemory>, bytes: usize) -> Option<Adopted> {
        Some(Box::new(Registered::new(self.card, memory, bytes).ok()?))
    }

    fn copy_with_host(
        &mut self,
        memory: &GpuMemory,
        copies: &[HostCopy],
        outbound: bool,
    ) -> Result<Box<dyn Signal>> {
        Ok(Box::new(self.guarded(|cuda| cuda.copy_with_registered(memory, copies, outbound))?))
    }

    fn address_of(&self, memory: &GpuMemory) -> Option<usize> {
        // MPI looks the address up in the calling thread's context.
        self.card.enter();
        Some(memory::allocation_of(memory).1 as usize)
    }

    fn copy_from_peers(&mut self, target: &GpuMemory, copies: &[PeerCopy]) -> Result<()> {
        self.guarded(|cuda| cuda.gather(target, copies))
    }

    fn compile(&mut self, source: &ShaderSource) -> Result<Module> {
        Ok(self.card.compile(source)?)
    }

    fn launch(&mut self, dispatch: Dispatch) -> Result<()> {
        let function: &Function =
            dispatch.module.downcast_ref().expect("this driver has compiled it");
        let words =
            function.has_words_in_memory.then(|| self.holding(dispatch.parameters)).transpose()?;
        self.guarded(|cuda| cuda.record_launch(function, dispatch, words))
    }

    fn flush(&mut self) {
        let _ = self.guarded(Self::submit);
    }

    fn signal(&mut self) -> Box<dyn Signal> {
        let mut stream = MAIN;
        let point = self.guarded(|cuda| {
            stream = cuda.streams.current()?;
            cuda.point_of(stream)
        });
        Box::new(Marked::new(point, &self.deliveries, stream))
    }

    fn follow(&mut self, signal: &dyn Signal) {
        let _ = self.guarded(|cuda| {
            let stream = cuda.streams.current()?;
            cuda.follow_point(stream, point_of(signal)?)
        });
    }

    fn wait(&mut self) -> Result<()> {
        self.guarded(|cuda| cuda.free_dropped().and_then(|()| cuda.wait_for_all()))
    }

    fn report_times(&mut self) {
        let _ = self.guarded(|cuda| cuda.timestamps.report());
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        // After the wait no copy uses pinned memory, and the pool has given back what was freed.
        let _ = self.free_dropped();
        let _ = self.wait_for_all();
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use crate::ErrorKind;
    use crate::dispatch::launch::parallel::unchecked_for;
    use crate::prelude::*;

    /// A wild read ends the context for good, so the test runs itself in another process.
    #[test]
    fn every_wait_for_a_lost_gpu_ends_with_an_error() -> crate::Result<()> {
        const IN_CHILD: &str = "HALOFIELD_TEST_RERUN";
        let Ok(device) = Device::cuda(0) else { return Ok(()) };
        if std::env::var_os(IN_CHILD).is_none() {
            let name = std::thread::current().name().expect("a test's has its name").to_owned();
            let child =
                Command::new(std::env::current_exe()?).arg(name).env(IN_CHILD, "1").output()?;
            assert!(String::from_utf8_lossy(&child.stdout).contains("1 passed"), "{child:?}");
            return Ok(());
        }
        let places = DeviceArray::from_slice(&device, [1], &[1u32 << 30])?;
        let mut x = DeviceArray::<u32>::zeros(&device, [1])?;
        // SAFETY: it is not, but the card stops the read, and this process does nothing else.
        unsafe { unchecked_for("wild", 0..1, kernel!(|i| x[i] = places[places[i]]))? };
        let read = x.to_vec().map(drop);
        let stream = crate::Stream::new(&device);
        let count =
            parallel_for("count", RangePolicy::from_count(1)?.on(&stream), kernel!(|i| x[i] += 1));
        let made = DeviceArray::<u32>::zeros(&device, [9]).map(drop);
        for outcome in
            [read, count, stream.fence(), made, device.fence(), Device::cuda(0).map(drop)]
        {
            let error = outcome.expect_err("the GPU is gone");
            assert_eq!(error.kind(), ErrorKind::Device);
            assert!(error.to_string().contains("the GPU was lost"), "{error}");
        }
        Ok(())
    }
}
