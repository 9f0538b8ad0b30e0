//! One rank's part of a field, whatever its element type.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::accumulate::Accumulation;
use super::halo::HaloCopies;
use super::layout::Layout;
use super::wall::{MOST_POINTS, Walls};
use crate::comm::{Identity, Signature};
use crate::context::{self, Reservation};
use crate::dispatch::arguments::{ArrayArgument, Distributed, Place};
use crate::dispatch::buffer::Buffer;
use crate::dispatch::capture::array_type;
use crate::dispatch::device::Adapter;
use crate::dispatch::geometry::Geometry;
use crate::dispatch::ghosts::{Ghosts, Layers};
use crate::dispatch::kernel::Kernel;
use crate::dispatch::launch::Launch;
use crate::dispatch::policy::Settings;
use crate::dispatch::window::Region;
use crate::error::{Error, Result, lock};
use crate::kernel::program::Access;
use crate::kernel::value::Element;
use crate::layout::{AXES, HaloPlan, HaloShape, IndexBox, StridedBox, WallSupport};

/// Rows are padded for alignment only while that adds less than this fraction.
const MOST_PADDING: f64 = 0.125;

pub(super) struct Storage<const D: usize> {
    pub(super) layout: Layout<D>,
    pub(super) element_bytes: usize,
    /// The owned cells and the ghosts.
    pub(super) geometry: Geometry,
    /// Those, and on a thin rank the further points that the walls next to it may be computed from.
    pub(super) stored: Geometry,
    pub(super) buffer: Buffer,
    pub(super) ghosts: Ghosts,
    pub(super) walls: Walls<D>,
    pub(super) identity: Identity,
    /// Made at its first use.
    pub(super) accumulation: Option<Accumulation<D>>,
    halos: Mutex<HashMap<HaloShape<D>, Arc<HaloCopies<D>>>>,
    _reservation: Option<Reservation>,
}

impl<const D: usize> Storage<D> {
    /// `element` is the name of its type.
    #[track_caller]
    pub(super) fn zeroed(
        layout: &Layout<D>,
        element: &'static str,
        element_bytes: usize,
    ) -> Result<Self> {
        let (context, width) = (layout.context(), layout.ghost_width());
        let on_gpu = context.device().as_gpu().is_some();
        // A cache line, or what a GPU's subgroup loads at once.
        let alignment = if on_gpu { 128 } else { 64 };
        let geometry_of = |owned: IndexBox<D>| {
            let any_wall = WallSupport([[MOST_POINTS; 2]; D]);
            let cells = any_wall.extend(layout.partition(), owned.grown(width as i64));
            let geometry = aligned(cells, owned, element_bytes, alignment);
            if on_gpu { geometry } else { with_staggered_planes(geometry, element_bytes) }
        };
        let bytes_of = |geometry: Geometry| geometry.length().saturating_mul(element_bytes);
        let too_large = |error: Error| {
            let shape = layout.domain().shape().map(|extent| extent.to_string()).join("x");
            error.context(format_args!(
                "a field of {shape} cells of {element_bytes} bytes does not fit"
            ))
        };
        let stored = geometry_of(layout.owned());
        let bytes_on = |rank| bytes_of(geometry_of(layout.partition().owned(rank)));
        let reserve = || context.reserve(context::Place::Device, bytes_on);
        // An array that no memory would help is refused by the GPU, which says so.
        let is_possible = |gpu: &Adapter| bytes_of(stored) as u64 <= gpu.largest_array;
        let reservation = context.device().adapter().is_none_or(is_possible).then(reserve);
        let reservation = reservation.transpose().map_err(too_large)?;
        Ok(Self {
            layout: layout.clone(),
            element_bytes,
            geometry: stored.part(layout.with_ghosts().widen()),
            stored,
            buffer: Buffer::zeroed(context.device(), bytes_of(stored)).map_err(too_large)?,
            ghosts: Ghosts::new(
                layout.owned().widen(),
                Layers { depth: layout.full_depth().widen(), corners: true },
                Walls::unset().defined(layout),
            ),
            walls: Walls::unset(),
            identity: context.communicator().identify(element, &layout.domain().shape()),
            accumulation: None,
            halos: Mutex::default(),
            _reservation: reservation,
        })
    }

    pub(super) fn argument<T: Element>(
        &self,
        name: &'static str,
        access: Access,
    ) -> ArrayArgument<'_> {
        ArrayArgument {
            name,
            ty: array_type::<T>(D, access),
            geometry: self.geometry,
            place: Place::Device(&self.buffer),
            field: Some(self.distributed()),
        }
    }

    pub(super) fn distributed(&self) -> Distributed<'_> {
        Distributed { ghosts: &self.ghosts, identity: &self.identity, storage: self }
    }

    /// Adds it to the signature of a collective call, which has this `name` for it.
    pub(super) fn sign(&self, name: &str, call: &mut Signature) {
        call.remark(name).data(&self.identity).include(self.walls.hash).time(self.walls.time);
    }

    /// Notes that owned cells change, through an exclusive borrow.
    pub(super) fn outdate_ghosts(&mut self) {
        self.ghosts.set_fresh(Layers::NONE);
        self.identity.note_local_write();
    }

    pub(super) fn replace_walls(&mut self, walls: Walls<D>) {
        self.ghosts.define(&walls.defined(&self.layout));
        (self.walls, self.accumulation) = (walls, None);
        lock(&self.halos).clear();
        self.ghosts.set_fresh(Layers::NONE);
    }

    /// Some of the stored cells.
    pub(super) fn region(&self, cells: IndexBox<D>) -> Region<'_> {
        assert!(self.stored.cells.covers(&cells.widen()));
        let geometry = self.stored.part(cells.widen());
        Region { buffer: &self.buffer, geometry, element_bytes: self.element_bytes }
    }

    pub(super) fn whole_halo(&self) -> HaloShape<D> {
        HaloShape { depth: [self.layout.ghost_width(); D], corners: true }
    }

    pub(super) fn plan(&self, shape: HaloShape<D>) -> Arc<HaloPlan<D>> {
        let Self { layout, walls, .. } = self;
        layout.partition().halo_plan(layout.context().rank(), shape, walls.support(layout))
    }

    pub(super) fn halo(&self, shape: HaloShape<D>) -> Arc<HaloCopies<D>> {
        Arc::clone(
            lock(&self.halos)
                .entry(shape)
                .or_insert_with(|| Arc::new(HaloCopies::new(self, shape))),
        )
    }

    /// Runs a kernel over the owned cells and the ghosts, stale or not. It must use only fields of
    /// this layout, and only at its own index.
    pub(super) fn launch_over_all_cells(
        &self,
        label: &str,
        kernel: impl Kernel<D, Output = ()>,
    ) -> Result<()> {
        let range = StridedBox::from(self.geometry.cells);
        Launch::new(label, D, kernel.parts(), range, Settings::default())?.run(&kernel, &range)
    }
}

impl<T, const D: usize> super::Field<T, D> {
    /// The owned cells and the ghosts, stale or not.
    pub(crate) fn region(&self) -> Region<'_> {
        self.storage.region(self.storage.layout.with_ghosts())
    }

    /// The same, for writing, which outdates the ghosts.
    pub(crate) fn region_mut(&mut self) -> Region<'_> {
        self.storage.outdate_ghosts();
        self.region()
    }
}

/// Cells that are a large power of two apart share a few sets of a cache, so that a line of them
/// does not fit. Such planes get a gap.
fn with_staggered_planes(mut geometry: Geometry, element_bytes: usize) -> Geometry {
    const PLANES: usize = AXES - 3;
    const CROWDING_BYTES: usize = 8 << 10;
    const GAP_BYTES: usize = 256;
    let (shape, strides) = (geometry.cells.shape(), &mut geometry.strides);
    let bytes = (strides[PLANES] as usize).saturating_mul(element_bytes);
    if shape[PLANES] > 1 && bytes > 0 && bytes.is_multiple_of(CROWDING_BYTES) {
        strides[PLANES] += (GAP_BYTES >> element_bytes.trailing_zeros().min(8)) as isize;
        for axis in (0..PLANES).rev() {
            strides[axis] = strides[axis + 1].saturating_mul(shape[axis + 1] as isize);
        }
    }
    geometry
}

/// The geometry of `cells` in which each row's first owned cell starts a cache line, if that is cheap.
fn aligned<const D: usize>(
    cells: IndexBox<D>,
    owned: IndexBox<D>,
    element_bytes: usize,
    alignment: usize,
) -> Geometry {
    let ghosts_before = (owned.begin() - cells.begin())[D - 1] as usize;
    let row = cells.shape()[D - 1];
    let elements_per_line = (alignment >> element_bytes.trailing_zeros().min(6)).max(1);
    let pitch = row.next_multiple_of(elements_per_line);
    if (pitch - row) as f64 > MOST_PADDING * row as f64 {
        return Geometry::packed(cells.widen());
    }
    Geometry::with_pitch(
        cells.widen(),
        pitch,
        ghosts_before.next_multiple_of(elements_per_line) - ghosts_before,
    )
}
