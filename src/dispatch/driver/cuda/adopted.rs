//! Memory that the host has mapped, pinned so that the card can copy to it and from it.

use std::sync::Arc;

use super::Cuda;
use super::card::Card;
use super::memory::allocation_of;
use super::signal::Marked;
use super::streams::{INBOUND, OUTBOUND};
use crate::dispatch::driver::HostCopy;
use crate::dispatch::driver::host::memory::HostMemory;
use crate::dispatch::driver::memory::GpuMemory;
use crate::error::Result;

pub(super) struct Registered {
    card: &'static Card,
    memory: Arc<HostMemory>,
    bytes: usize,
}

impl Registered {
    pub(super) fn new(card: &'static Card, memory: &Arc<HostMemory>, bytes: usize) -> Result<Self> {
        let api = card.enter();
        // SAFETY: the memory has so many bytes, and is kept for as long as it is pinned.
        api.check(unsafe { (api.pin)(memory.pointer(), bytes, 0) })?;
        Ok(Self { card, memory: Arc::clone(memory), bytes })
    }
}

impl Drop for Registered {
    fn drop(&mut self) {
        // SAFETY: its owner has waited for the copies that use it.
        let _ = unsafe { (self.card.enter().unpin)(self.memory.pointer()) };
    }
}

impl Cuda {
    pub(super) fn copy_with_registered(
        &mut self,
        memory: &GpuMemory,
        copies: &[HostCopy],
        outbound: bool,
    ) -> Result<Marked> {
        let number = if outbound { OUTBOUND } else { INBOUND };
        let (allocation, first) = allocation_of(memory);
        let stream = self.command_on(number, allocation, !outbound)?;
        let api = self.card.enter();
        for HostCopy { bytes, host, place } in copies {
            let host: &Registered = host.downcast_ref().expect("this driver has made it");
            let length = (bytes.end - bytes.start) as usize;
            assert!(bytes.end <= memory.bytes && place + length <= host.bytes);
            let (on_host, on_card) =
                (host.memory.pointer().wrapping_add(*place), first + bytes.start);
            // SAFETY: both have these bytes.
            api.check(unsafe {
                match outbound {
                    true => (api.copy_to_host)(on_host, on_card, length, stream),
                    false => (api.copy_to_device)(on_card, on_host, length, stream),
                }
            })?;
        }
        Ok(Marked::new(self.point_of(number), &self.deliveries, number))
    }
}
