//! Which ghost cells of an array are up to date, and who is using them.
//!
//! Ghosts are filled through a shared borrow of their field, so the borrow checker cannot keep
//! readers and the filler apart. This does, at run time, by refusing rather than waiting.

use std::sync::Mutex;

use crate::error::{Result, bail, lock};
use crate::layout::{AXES, Cells, Index, Layers};

/// A box without ends.
pub(crate) const EVERYWHERE: Cells = Cells::unbounded();

/// `bounds` without the ends that `cells` crosses.
pub(crate) fn opened(bounds: Cells, cells: &Cells) -> Cells {
    if bounds.covers(cells) {
        return bounds;
    }
    let begin = |axis| if cells.begin()[axis] < bounds.begin()[axis] { EVERYWHERE } else { bounds };
    let end = |axis| if cells.end()[axis] > bounds.end()[axis] { EVERYWHERE } else { bounds };
    Cells::between(
        Index::from_fn(|axis| begin(axis).begin()[axis]),
        Index::from_fn(|axis| end(axis).end()[axis]),
    )
}

/// For each axis and side, a bit for each component.
pub(crate) type Sides = [[u64; 2]; AXES];

/// Layers of which only some sides and components are fresh.
#[derive(Clone, Copy)]
pub(crate) struct PartlyFresh {
    pub(crate) layers: Layers,
    pub(crate) sides: Sides,
    /// The ends of the rows were left out, so a kernel must read their periodic images instead.
    pub(crate) wraps_rows: bool,
}

struct GhostState {
    fresh: Layers,
    partly_fresh: Option<PartlyFresh>,
    defined: Cells,
    /// Holds all cells and ghosts that have been written since this was last taken.
    written: Option<Cells>,
    readers: usize,
    filling: bool,
}

pub(crate) struct Ghosts {
    pub(crate) owned: Cells,
    state: Mutex<GhostState>,
}

impl Ghosts {
    pub(crate) fn new(owned: Cells, fresh: Layers, defined: Cells) -> Self {
        let (partly_fresh, written, readers, filling) = Default::default();
        Self {
            owned,
            state: Mutex::new(GhostState {
                fresh,
                partly_fresh,
                defined,
                written,
                readers,
                filling,
            }),
        }
    }

    /// A box that ends at the faces of the domain whose ghosts no wall and no write has defined.
    pub(crate) fn defined(&self) -> Cells {
        lock(&self.state).defined
    }

    /// Notes that the ghosts are defined beyond the faces that `cells` crosses.
    pub(crate) fn define(&self, cells: &Cells) {
        let mut state = lock(&self.state);
        state.defined = opened(state.defined, cells);
    }

    pub(crate) fn fresh(&self) -> Layers {
        lock(&self.state).fresh
    }

    pub(crate) fn set_fresh(&self, fresh: Layers) {
        let mut state = lock(&self.state);
        (state.fresh, state.partly_fresh) = (fresh, None);
    }

    pub(crate) fn partly_fresh(&self) -> Option<PartlyFresh> {
        lock(&self.state).partly_fresh
    }

    /// It lasts until what is fresh changes.
    pub(crate) fn set_partly_fresh(&self, part: Option<PartlyFresh>) {
        lock(&self.state).partly_fresh = part;
    }

    /// Notes that any cells may change.
    pub(crate) fn outdate(&self) {
        let mut state = lock(&self.state);
        (state.fresh, state.partly_fresh, state.written) = (Layers::NONE, None, Some(EVERYWHERE));
    }

    /// Notes that these cells or ghosts may change, and leaves what is fresh to the caller.
    pub(crate) fn log_write(&self, cells: &Cells) {
        let hull = |so_far: Cells| {
            Cells::between(
                Index::from_fn(|axis| so_far.begin()[axis].min(cells.begin()[axis])),
                Index::from_fn(|axis| so_far.end()[axis].max(cells.end()[axis])),
            )
        };
        if !cells.is_empty() {
            let written = &mut lock(&self.state).written;
            *written = Some(written.map_or(*cells, hull));
        }
    }

    /// A box around what has been written since the last call, fills apart.
    pub(crate) fn take_written(&self) -> Option<Cells> {
        lock(&self.state).written.take()
    }

    /// Notes that a kernel writes within `hull`: all of it if `dense`, and without regard to the
    /// old values if it `overwrites`.
    pub(crate) fn note_write(&self, hull: &Cells, dense: bool, overwrites: bool) {
        self.log_write(hull);
        // Writing ghosts alone, as at a wall, outdates nothing.
        if hull.intersection(&self.owned).is_empty() {
            // A kernel that wraps would not see it.
            lock(&self.state).partly_fresh.take_if(|part| part.wraps_rows && !hull.is_empty());
            return;
        }
        let below = self.owned.begin() - hull.begin();
        let above = hull.end() - self.owned.end();
        let depth = Index::from_fn(|axis| below[axis].min(above[axis]).max(0));
        let written = if dense && hull.covers(&self.owned) {
            Layers { depth, corners: true }
        } else {
            Layers::NONE
        };
        let mut state = lock(&self.state);
        state.fresh = if overwrites { written } else { written.least(state.fresh) };
        state.partly_fresh = None;
    }

    /// Keeps the ghosts as they are while the result lives.
    pub(crate) fn read(&self) -> Result<Reading<'_>> {
        let mut state = lock(&self.state);
        if state.filling {
            bail!(InvalidInput, "a field is read while another thread fills its ghosts");
        }
        state.readers += 1;
        Ok(Reading(self))
    }

    /// The sole right to the ghosts while the result lives.
    pub(crate) fn fill(&self) -> Result<Filling<'_>> {
        let mut state = lock(&self.state);
        if state.filling || state.readers > 0 {
            bail!(
                InvalidInput,
                "a field's ghosts cannot be filled while they are in use: drop its view with \
                 ghosts, or let the kernel on the other thread end first"
            );
        }
        state.filling = true;
        Ok(Filling(self))
    }
}

pub(crate) struct Reading<'a>(&'a Ghosts);

impl Drop for Reading<'_> {
    fn drop(&mut self) {
        lock(&self.0.state).readers -= 1;
    }
}

pub(crate) struct Filling<'a>(&'a Ghosts);

impl Drop for Filling<'_> {
    fn drop(&mut self) {
        lock(&self.0.state).filling = false;
    }
}
