//! One rank's part of a field, whatever its element type.

use std::sync::{Arc, Mutex};

use super::accumulate::Accumulation;
use super::arrangement::arrange;
use super::halo::HaloCopies;
use super::versions::Versions;
use super::wall::Walls;
use super::wanted::Wanted;
use super::wide_layout::WideLayout;
use crate::comm::Identity;
use crate::context::{self, Reservation};
use crate::dispatch::capture::arguments::{ArrayArgument, Distributed, Place};
use crate::dispatch::capture::window::Region;
use crate::dispatch::driver::host::shared::Offer;
use crate::dispatch::launch::backend::copy::StridedCopies;
use crate::dispatch::memory::buffer::Buffer;
use crate::dispatch::memory::copy_list::CopyList;
use crate::dispatch::shape::geometry::Geometry;
use crate::dispatch::shape::ghosts::Ghosts;
use crate::error::{Error, Result, lock};
use crate::kernel::program::{Access, ArrayType};
use crate::kernel::value::Type;
use crate::layout::{Cells, HaloPlan, Layers};

pub(crate) struct Storage {
    pub(crate) layout: WideLayout,
    /// The name of its elements' type.
    pub(super) element: &'static str,
    pub(super) element_bytes: usize,
    /// The numbers of a cell, which may be stored apart.
    components: usize,
    /// The owned cells and the ghosts.
    pub(super) geometry: Geometry,
    /// Those, and on a thin rank the further points that the walls next to it may be computed from.
    pub(super) stored: Geometry,
    pub(super) buffer: Buffer,
    pub(super) ghosts: Ghosts,
    pub(crate) walls: Walls,
    pub(super) identity: Identity,
    /// Made at its first use.
    pub(super) accumulation: Option<Accumulation>,
    halos: Mutex<Vec<Arc<HaloCopies>>>,
    versions: Mutex<Option<Versions>>,
    _reservation: Option<Reservation>,
}

impl Storage {
    /// One whose cells stay whole on any device.
    #[track_caller]
    pub(crate) fn zeroed(
        layout: &WideLayout,
        element: &'static str,
        element_bytes: usize,
    ) -> Result<Self> {
        Self::with_components(layout, element, element_bytes, 1)
    }

    #[track_caller]
    pub(super) fn with_components(
        layout: &WideLayout,
        element: &'static str,
        element_bytes: usize,
        components: usize,
    ) -> Result<Self> {
        let context = layout.context();
        let halo = layout.whole_halo();
        let geometry_of = |owned| arrange(layout, owned, element_bytes, components);
        let bytes_of = |geometry: Geometry| {
            geometry.length().saturating_mul(element_bytes / geometry.split.count)
        };
        let too_large = |error: Error| {
            let shape =
                layout.domain().shape().map(|extent| extent.to_string())[layout.axes()].join("x");
            error.context(format_args!(
                "a field of {shape} cells of {element_bytes} bytes does not fit"
            ))
        };
        let stored = geometry_of(layout.owned());
        let bytes_on = |rank| bytes_of(geometry_of(layout.partition().owned(rank)));
        let reserve = || context.reserve(context::Place::Device, bytes_on);
        // An array that no memory would help is refused by the device, which says so.
        let is_possible = bytes_of(stored) as u64 <= context.device().largest_array();
        let reservation = is_possible.then(reserve);
        let reservation = reservation.transpose().map_err(too_large)?;
        let walls = Walls::unset(layout);
        Ok(Self {
            layout: layout.clone(),
            element,
            element_bytes,
            components,
            geometry: stored.part(layout.with_ghosts()),
            stored,
            buffer: Buffer::zeroed(context.device(), bytes_of(stored)).map_err(too_large)?,
            ghosts: Ghosts::new(layout.owned(), halo, walls.defined(layout)),
            walls,
            identity: layout.identify(element),
            accumulation: None,
            halos: Mutex::default(),
            versions: Mutex::default(),
            _reservation: reservation,
        })
    }

    /// Puts the cells of a new one in memory that the node's other ranks can map, if there is such.
    pub(crate) fn share(&mut self) -> Option<Offer> {
        let (shared, offer) = Buffer::shared(&self.buffer.device, self.buffer.bytes())?;
        self.buffer = shared;
        Some(offer)
    }

    /// One of zeros with the same elements, and no walls.
    #[track_caller]
    pub(super) fn zeros_on(&self, layout: &WideLayout) -> Result<Self> {
        Self::with_components(layout, self.element, self.element_bytes, self.components)
    }

    /// A second one of zeros, with the same layout, walls and time.
    #[track_caller]
    pub(super) fn zeros_like(&self) -> Result<Self> {
        let mut zeros = self.zeros_on(&self.layout)?;
        zeros.adopt_walls(self)?;
        if self.walls.are_homogeneous() {
            zeros.ghosts.set_fresh(self.layout.whole_halo());
        }
        Ok(zeros)
    }

    #[track_caller]
    pub(super) fn try_clone(&self) -> Result<Self> {
        let copy = self.zeros_like()?;
        let mut list = CopyList::new(self.element_bytes);
        list.push(&self.geometry, &copy.geometry);
        let _ghosts = self.ghosts.read()?;
        // SAFETY: both have these cells. This one's do not change, and nothing else has the copy.
        unsafe { copy.buffer.copy_from(&self.buffer, &list)? };
        copy.ghosts.set_fresh(self.ghosts.fresh());
        copy.ghosts.set_partly_fresh(self.ghosts.partly_fresh());
        copy.ghosts.define(&self.ghosts.defined());
        Ok(copy)
    }

    pub(super) fn argument(
        &self,
        name: &'static str,
        element: Type,
        access: Access,
    ) -> ArrayArgument<'_> {
        ArrayArgument {
            name,
            ty: ArrayType { element, dimensions: self.layout.dimensions(), access },
            geometry: self.geometry,
            place: Place::Device(&self.buffer),
            field: Some(self.distributed()),
        }
    }

    pub(super) fn distributed(&self) -> Distributed<'_> {
        Distributed { ghosts: &self.ghosts, identity: &self.identity, storage: self }
    }

    /// Notes that owned cells change, through an exclusive borrow.
    pub(super) fn outdate_ghosts(&self) {
        self.ghosts.outdate();
        self.identity.note_local_write();
    }

    pub(super) fn replace_walls(&mut self, walls: Walls) {
        self.ghosts.define(&walls.defined(&self.layout));
        (self.walls, self.accumulation) = (walls, None);
        lock(&self.halos).clear();
        *lock(&self.versions) = None;
        self.ghosts.outdate();
    }

    /// The owned cells and the ghosts, stale or not.
    pub(crate) fn whole_region(&self) -> Region<'_> {
        self.region(self.geometry.cells)
    }

    /// The same, for writing, which outdates the ghosts.
    pub(crate) fn whole_region_mut(&mut self) -> Region<'_> {
        self.outdate_ghosts();
        self.whole_region()
    }

    /// Some of the stored cells.
    pub(super) fn region(&self, cells: Cells) -> Region<'_> {
        assert!(self.stored.cells.covers(&cells));
        let geometry = self.stored.part(cells);
        Region { buffer: &self.buffer, geometry, element_bytes: self.element_bytes }
    }

    pub(super) fn plan(&self, shape: Layers) -> Arc<HaloPlan> {
        let Self { layout, walls, .. } = self;
        layout.partition().halo_plan(layout.context().rank(), shape, walls.support(layout))
    }

    pub(super) fn halo(&self, wanted: Wanted) -> Arc<HaloCopies> {
        let mut halos = lock(&self.halos);
        let known = halos.iter().position(|copies| copies.wanted == wanted).unwrap_or_else(|| {
            halos.push(Arc::new(HaloCopies::new(self, wanted)));
            halos.len() - 1
        });
        Arc::clone(&halos[known])
    }

    pub(super) fn with_versions<R>(&self, work: impl FnOnce(&mut Versions) -> R) -> R {
        work(lock(&self.versions).get_or_insert_with(|| Versions::new(self)))
    }
}
