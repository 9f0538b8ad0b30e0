//! Stands in for the GPU back end in a build without the feature `gpu`. None of its types has a
//! value, so the rest of the library needs no conditions.

use std::sync::Arc;

use super::buffer::Buffer;
use super::copy::CopyList;
use super::device::{Adapter, Pretence};
use super::launch::{Launch, Range};
use super::lines::{Batch, LineSpec};
use super::particles::{LoopMemory, ParticleLoop};
use super::reduce::Leaf;
use super::scan::Scan;
use crate::error::{Error, Result, bail};
use crate::kernel::scalar::ScalarType;

pub(crate) enum Gpu {}
pub(crate) enum GpuBuffer {}
pub(crate) enum GpuReduction {}
pub(crate) enum CopyTable {}
pub(crate) enum GpuLines {}
/// Not visibly empty, or the code after a submission would be reported as unreachable.
pub(crate) struct Submission(Gpu);

pub(crate) fn adapters() -> Vec<Adapter> {
    Vec::new()
}

/// Methods that take a value of one of the empty types, and so are never called.
macro_rules! never_called {
    ($($Type:ident { $(fn $name:ident($($parameter:tt)*) $(-> $Output:ty)?;)* })*) => {$(
        #[allow(unused_variables)]
        impl $Type {
            $(pub(crate) fn $name($($parameter)*) $(-> $Output)? { unreachable!() })*
        }
    )*};
}

impl Gpu {
    pub(crate) fn open(_rank_on_node: usize, _: Option<Pretence>) -> Result<Self> {
        bail!(Unsupported, "this build has no GPU back end; turn on halofield's feature `gpu`")
    }

    pub(crate) fn compact<'a>(
        &self,
        _: &Launch,
        _: &[Leaf],
        _: impl FnOnce(usize) -> Result<&'a Buffer>,
    ) -> Result<()> {
        match *self {}
    }
}

never_called! {
    Gpu {
        fn adapter(&self) -> &Adapter;
        fn memory(&self) -> Option<(&str, u64)>;
        fn fence(&self) -> Result<()>;
        fn flush(&self);
        fn set_faults_aside(&self);
        fn report_again(&self, fault: Error);
        fn submit(&self) -> Submission;
        fn has_timestamps(&self) -> bool;
        fn resolve_timestamps(&self);
        fn largest_group(&self) -> usize;
        fn most_scratch(&self) -> usize;
        fn scan(self: &Arc<Self>, launch: &Launch, leaves: &[Leaf], kind: Scan) -> Result<Vec<u64>>;
        fn for_each(self: &Arc<Self>, launch: &Launch, range: &Range) -> Result<()>;
        fn for_each_particle(self: &Arc<Self>, work: &ParticleLoop, memory: &mut LoopMemory, reduction: Option<&mut GpuReduction>) -> Result<()>;
        fn replay_deposits(self: &Arc<Self>, work: &ParticleLoop, memory: &mut LoopMemory, stencil: usize, records: &[u64]) -> Result<()>;
        fn sort(&self, keys: &Buffer, key: ScalarType, bits: u32, values: &Buffer, value_bytes: usize, length: usize) -> Result<()>;
    }
    Submission {
        fn is_done(&self) -> bool;
        fn is_known_to_have_succeeded(&self) -> bool;
        fn wait(&self) -> Result<()>;
    }
    GpuBuffer {
        fn zeroed(gpu: &Arc<Gpu>, bytes: usize) -> Result<Self>;
        fn pack(&self, jobs: &mut [(&CopyList, &mut [u8])]) -> Result<()>;
        fn unpack(&self, jobs: &[(&CopyList, &[u8])]) -> Result<()>;
        fn read_front(&self, bytes: &mut [u8]) -> Result<()>;
        fn write_front(&self, bytes: &[u8]) -> Result<()>;
        fn copy_within(&self, list: &CopyList) -> Result<()>;
        fn copy_from(&self, source: &Self, list: &CopyList) -> Result<()>;
    }
    GpuLines {
        fn new(gpu: &Arc<Gpu>, spec: LineSpec) -> Result<Self>;
        fn record(&self, batch: &Batch) -> Result<()>;
    }
    GpuReduction {
        fn new(gpu: &Arc<Gpu>, leaves: Vec<Leaf>, words: usize) -> Self;
        fn deliver(&mut self, launch: &Launch) -> Result<()>;
        fn add(&mut self, launch: &Launch, range: &Range) -> Result<()>;
        fn expect_a_read(&mut self);
        fn read(self) -> Result<Vec<u64>>;
    }
}
