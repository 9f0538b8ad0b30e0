//! Writes the ghosts beyond walls, and the points on them.

use std::ops::Range;

use super::arithmetic::weighted_sum;
use super::condition::Kind;
use super::data::{WallData, WallValues};
use super::faces::{faces_with_walls, normal};
use super::layers::{Layer, plane};
use crate::dispatch::launch::backend::copy::StridedCopies;
use crate::dispatch::memory::copy_list::CopyList;
use crate::error::{Result, lock};
use crate::field::storage::Storage;
use crate::layout::{AXES, Cells, Layers, Side, Transfer, WideIndex};

enum WallStage {
    /// Mirrored layers of one axis, none of which reads another.
    Copy(usize, CopyList),
    Compute(Layer),
}

/// The walls' part in a halo fill of one shape.
pub(in crate::field) struct WallFill {
    stages: Vec<WallStage>,
    /// The first stage that reads a cell from a message. Later ones may read what it writes.
    first_waiting: Option<usize>,
    /// The faces whose ghosts wait for a message even next to the owned cells.
    pub(in crate::field) waiting_faces: [[bool; 2]; AXES],
}

impl WallFill {
    pub(in crate::field) fn new(
        storage: &Storage,
        layers: Vec<Layer>,
        receives: &[Transfer],
    ) -> Self {
        let Storage { layout, walls, stored, .. } = storage;
        let mut stages = Vec::new();
        let mut first_waiting = None;
        let mut waiting_faces = [[false; 2]; AXES];
        for layer in layers {
            let Layer { axis, side, cells, .. } = layer;
            let sources = || layer.terms.iter().map(|(source, _)| source);
            let stays_within = |bounds: Cells| {
                let range = bounds.begin()[axis]..bounds.end()[axis];
                sources().all(|source| range.contains(&source.begin()[axis]))
            };
            let waits = sources().any(|source| receives.iter().any(|from| from.meets(source)));
            waiting_faces[axis][side as usize] |=
                !receives.is_empty() && !stays_within(layout.owned());
            if walls.condition(axis, side).kind == Kind::Mirror {
                let joins_last = stays_within(layout.domain())
                    && matches!(stages.last(), Some(WallStage::Copy(last, _)) if *last == axis);
                if !joins_last {
                    stages.push(WallStage::Copy(axis, CopyList::new(storage.element_bytes)));
                }
                if let Some(WallStage::Copy(_, list)) = stages.last_mut() {
                    list.push(&stored.part(layer.terms[0].0), &stored.part(cells));
                }
            } else {
                stages.push(WallStage::Compute(layer));
            }
            first_waiting = first_waiting.or(waits.then_some(stages.len() - 1));
        }
        Self { stages, first_waiting, waiting_faces }
    }

    /// Fills all ghosts beyond the walls. Those that depend on a message are not yet right.
    ///
    /// # Safety
    /// `storage` must be the one that this was made for. The caller needs the sole right to its
    /// ghosts, and its owned cells must not change.
    pub(in crate::field) unsafe fn start(&self, storage: &Storage) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { run(&self.stages, storage) }
    }

    /// Fills again the ghosts that may depend on a message.
    ///
    /// # Safety
    /// As for [`start`](Self::start).
    pub(in crate::field) unsafe fn finish(&self, storage: &Storage) -> Result<()> {
        let waiting = self.first_waiting.map_or(&[][..], |first| &self.stages[first..]);
        // SAFETY: passed on to the caller.
        unsafe { run(waiting, storage) }
    }
}

unsafe fn run(stages: &[WallStage], storage: &Storage) -> Result<()> {
    stages.iter().try_for_each(|stage| match stage {
        // SAFETY: the list writes ghosts, for which the caller vouches, from other stored cells.
        WallStage::Copy(_, list) => unsafe { storage.buffer.copy_within(list) },
        // SAFETY: so does the layer.
        WallStage::Compute(layer) => unsafe { storage.compute(layer) },
    })
}

impl Storage {
    /// Sets the owned points that lie on Dirichlet walls, which outdates the ghosts. Where two such
    /// walls meet, that of the higher axis holds.
    ///
    /// # Safety
    /// The field must be borrowed exclusively.
    pub(in crate::field) unsafe fn pin_walls(&self) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { self.pin_walls_of(0..AXES) }
    }

    /// The same for the walls of some `axes`.
    ///
    /// # Safety
    /// The field must be borrowed exclusively.
    pub(in crate::field) unsafe fn pin_walls_of(&self, axes: Range<usize>) -> Result<()> {
        let layout = &self.layout;
        let owned = self.layout.owned();
        for (axis, side) in faces_with_walls(layout).filter(|(axis, _)| axes.contains(axis)) {
            let condition = self.walls.condition(axis, side);
            let Some(data_weight) = condition.pinned_weight(normal(layout, axis)) else { continue };
            self.ghosts.set_fresh(Layers::NONE);
            let cells =
                plane(owned, axis, side.inwards(layout.domain(), axis, 0)).intersection(&owned);
            if !cells.is_empty() {
                self.ghosts.log_write(&cells);
                // SAFETY: the cells are owned, and nothing else uses the field.
                unsafe { self.compute(&Layer { axis, side, cells, data_weight, terms: vec![] })? };
            }
        }
        Ok(())
    }

    /// # Safety
    /// Nothing else may use the layer's cells, or write those of its terms.
    unsafe fn compute(&self, layer: &Layer) -> Result<()> {
        let &Layer { axis, side, cells, data_weight, ref terms } = layer;
        let terms = terms.iter().map(|&(source, weight)| (self.region(source), weight));
        self.with_wall_data(axis, side, |data, values| {
            let terms = terms.collect::<Vec<_>>();
            let values = (values.region(cells), data_weight);
            // SAFETY: the regions are different stored planes, and the data is locked.
            unsafe {
                weighted_sum(
                    data.scalar(),
                    self.layout.dimensions(),
                    self.region(cells),
                    values,
                    &terms,
                )
            }
        })
    }

    /// Lends a wall's data, with its values at the field's time.
    pub(super) fn with_wall_data<R>(
        &self,
        axis: usize,
        side: Side,
        work: impl FnOnce(&dyn WallData, &WallValues) -> Result<R>,
    ) -> Result<R> {
        let data = self.walls.face(axis, side).data.as_deref().expect("this kind of wall has data");
        let mut cached = lock(self.walls.values(axis, side));
        let values = match &mut *cached {
            Some(values) => values,
            none => {
                let cells = self.cells_with_data(axis, side, data);
                none.insert(WallValues::new(self, cells)?)
            }
        };
        let now = self.walls.time;
        if values.time.is_none_or(|then| then.to_bits() != now.to_bits() && !data.is_constant()) {
            values.evaluate(data, &|index| self.place_of_data(axis, side, index), now)?;
        }
        work(data, values)
    }

    /// The cells for which a face's data is kept: no more than a whole fill uses, since a function
    /// need not be defined elsewhere.
    fn cells_with_data(&self, axis: usize, side: Side, data: &dyn WallData) -> Cells {
        let layout = &self.layout;
        let domain = self.layout.domain();
        let span = self.walls.span(layout, self.layout.whole_halo(), axis);
        let cells = match (self.walls.condition(axis, side).kind, side) {
            (Kind::Prescribed, Side::Lower) => span.split(axis, domain.begin()[axis]).0,
            (Kind::Prescribed, Side::Upper) => span.split(axis, domain.end()[axis]).1,
            _ => plane(span, axis, side.inwards(domain, axis, 0)),
        };
        let constant_axes = if data.is_constant() { 0..AXES - 1 } else { 0..0 };
        constant_axes.fold(cells, |cells, axis| plane(cells, axis, cells.begin()[axis]))
    }

    fn place_of_data(&self, axis: usize, side: Side, index: WideIndex) -> [f64; AXES] {
        let mesh = self.layout.mesh();
        let periodic = self.layout.partition().periodic();
        // Wrapping the index, not the position, gives a ghost the very bits of its cell's position.
        let mut place = std::array::from_fn(|axis| match periodic[axis] {
            true => self.layout.coordinate(axis, index[axis].rem_euclid(mesh.shape[axis] as i64)),
            false => self.layout.coordinate(axis, index[axis]),
        });
        if self.walls.condition(axis, side).kind != Kind::Prescribed {
            let cells = if side == Side::Lower { 0 } else { mesh.shape[axis] };
            place[axis] = mesh.coordinate(axis, cells as f64);
        }
        place
    }
}
