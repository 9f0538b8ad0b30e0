//! A kernel's innermost loops on the host: the only code that is compiled for each kernel.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::{MaybeUninit, transmute};
use std::ops::Range;
use std::ptr::slice_from_raw_parts_mut;

use super::apart::{apart_copies, gains_apart};
use super::check::Mask;
use super::cursor::{Cursor, Mode, Slot};
use super::in_place;
use super::kernel::{KernelKind, Launchable, WithFewTurns};
use super::port::{BLOCK, Stage};
use super::split::ByComponent;
use crate::dispatch::driver::host::isa::{ByIsa, multiversion};
use crate::dispatch::shape::frame::Frame;
use crate::dispatch::shape::sheet::Sheet;
use crate::kernel::unroll::FEW_TURNS;
use crate::layout::Index;

/// The copies of a kernel's loop. Each takes about as long to compile as any other.
#[derive(Clone, Copy)]
pub enum Copies {
    /// One for each instruction set, for proved reads in rows without gaps.
    Proved,
    /// The first of those.
    Baseline,
    /// One that checks its reads, and takes any rows.
    Checked,
    /// The proved ones and the checked one.
    All,
}

impl Copies {
    /// Each at the position of its number.
    pub(super) const FEWER: [Self; 3] = [Self::Proved, Self::Baseline, Self::Checked];
}

// A loop is compiled with references, which tell the optimiser that nothing aliases, and called with
// pointers. Rust guarantees that both are passed alike.
pub(super) type RowValues<K, const D: usize> = [MaybeUninit<<K as Launchable<D>>::Output>];
type SheetLoop = unsafe fn(*const (), &Frame, &[Slot], &Sheet, *mut [u8]);
type StageLoop = unsafe fn(*const (), &Frame, &[Slot], Range<usize>, *mut [u8]);
type DirectLoop = unsafe fn(*const (), Cursor<1>, Range<usize>, *mut [u8]);

struct Loops {
    value_bytes: usize,
    proved: Option<ByIsa<SheetLoop>>,
    checked: Option<SheetLoop>,
    /// The proved ones for a sheet whose masks are clear.
    clear: Option<ByIsa<SheetLoop>>,
    /// For a kernel that indexes by data: the loops that check only those reads, by a branch and by a mask.
    straying: Option<[ByIsa<SheetLoop>; 2]>,
    /// These two are a particle kernel's. The first has the stages that locate and that apply.
    stages: Option<[ByIsa<StageLoop>; 2]>,
    direct: Option<DirectLoop>,
}

/// A kernel's body, whatever its type.
#[derive(Clone, Copy)]
pub(crate) struct Code<'a> {
    kernel: *const (),
    loops: &'static Loops,
    /// Those for fields that are stored by component, if it can have such.
    by_component: Option<&'static Loops>,
    borrow: PhantomData<&'a ()>,
}

// SAFETY: it stands for a shared borrow of a kernel, which is `Sync`.
unsafe impl Send for Code<'_> {}
// SAFETY: as above.
unsafe impl Sync for Code<'_> {}

/// One of a kernel's loops over sheets.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    code: Code<'a>,
    run: SheetLoop,
    clear: Option<SheetLoop>,
    /// It tests the reads of checked arrays, and takes rows with any stride.
    pub(crate) is_checked: bool,
}

impl<'a> Code<'a> {
    #[inline(always)]
    pub(super) fn of<K: Launchable<D>, const D: usize>(kernel: &'a K) -> Self {
        let is_few = |turns| turns <= FEW_TURNS;
        let loops =
            match K::HAS_EVEN_LOOPS && kernel.captures().arguments.most_turns.is_some_and(is_few) {
                true => const { &Loops::with_few_turns::<K, D>() },
                false => const { &Loops::of::<K, D>() },
            };
        let by_component = const {
            &match K::HAS_LARGE_CELLS {
                true => Some(Loops::by_component::<K, D>()),
                false => None,
            }
        };
        let kernel = std::ptr::from_ref(kernel).cast();
        Self { kernel, loops, by_component: by_component.as_ref(), borrow: PhantomData }
    }

    /// It for a launch that suits [`ByComponent`], if it has such loops.
    pub(crate) fn by_component(self) -> Option<Self> {
        Some(Self { loops: self.by_component?, ..self })
    }

    /// Whether both are of the same kernel.
    pub(crate) fn is(&self, other: &Code) -> bool {
        self.kernel == other.kernel && std::ptr::eq(self.loops, other.loops)
    }

    /// The size of what it gives for an index. That is aligned to at most 8 bytes.
    pub(crate) fn value_bytes(&self) -> usize {
        self.loops.value_bytes
    }

    pub(crate) fn has_proved_rows(&self) -> bool {
        self.loops.proved.is_some()
    }

    /// The fastest loop, unless the checked one is needed, or is wanted and exists.
    pub(crate) fn rows(self, needs_checks: bool, wants_checks: bool) -> Rows<'a> {
        let Loops { proved, checked, .. } = self.loops;
        let proved = proved.filter(|_| !(needs_checks || wants_checks && checked.is_some()));
        let run = proved.map(|copies| copies.best()).or(*checked);
        let run = run.expect("a kernel with no checked loop has only proved reads");
        let clear = proved.and(self.loops.clear).map(|copies| copies.best());
        Rows { code: self, run, clear, is_checked: proved.is_none() }
    }

    /// If it has one, the loop for a launch in which only straying reads need checks.
    pub(crate) fn straying_rows(self, is_masked: bool) -> Option<Rows<'a>> {
        let run = self.loops.straying?[usize::from(is_masked)].best();
        Some(Rows { code: self, run, clear: None, is_checked: !is_masked })
    }

    /// Runs one `stage` of a particle kernel for these `lanes` of a block.
    ///
    /// # Safety
    /// The slots must be those of a launch of this kernel, which is direct unless its reads are
    /// proved. `values` must have room for a block, and no other thread may have the lanes.
    pub(crate) unsafe fn run_stage(
        &self,
        stage: Stage,
        frame: &Frame,
        slots: &[Slot],
        lanes: Range<usize>,
        values: *mut u64,
    ) {
        let values = slice_from_raw_parts_mut(values.cast(), BLOCK);
        let staged = |number: usize| self.loops.stages.expect("it has stages")[number].best();
        // SAFETY: the loops are this kernel's, the processor has their instructions, and the caller
        // vouches for the rest.
        unsafe {
            match stage {
                Stage::Locate => staged(0)(self.kernel, frame, slots, lanes, values),
                Stage::Apply => staged(1)(self.kernel, frame, slots, lanes, values),
                Stage::Direct(_) => {
                    let cursor = Cursor::new(Index([0]), slots, frame, Mode::General, stage);
                    self.loops.direct.expect("it is for particles")(
                        self.kernel,
                        cursor,
                        lanes,
                        values,
                    )
                }
            }
        }
    }
}

impl Rows<'_> {
    /// Whether it is faster for a sheet whose masks are clear.
    pub(crate) fn has_clear_masks(&self) -> bool {
        self.clear.is_some()
    }

    /// Runs the kernel over a sheet, and puts its values in `values`, in order.
    ///
    /// # Safety
    /// The slots must be those of a launch of this kernel that this loop suits, and the sheet in
    /// its range. Nothing else may use the cells that it writes, or write those that it reads.
    /// `values` must have room for the sheet, and be aligned even if they have no size.
    pub(crate) unsafe fn run(
        &self,
        frame: &Frame,
        slots: &[Slot],
        sheet: &Sheet,
        values: *mut u64,
    ) {
        let values = slice_from_raw_parts_mut(values.cast(), sheet.rows * sheet.length);
        let run = self.clear.filter(|_| sheet.masks_are_clear).unwrap_or(self.run);
        // SAFETY: the loop is this kernel's, and the processor has its instructions.
        unsafe { run(self.code.kernel, frame, slots, sheet, values) }
    }
}

impl Loops {
    const fn by_component<K: Launchable<D>, const D: usize>() -> Self {
        let clear = if K::HAS_MASKS { Self::of::<ByComponent<K, true>, D>().proved } else { None };
        Self { clear, ..Self::of::<ByComponent<K, false>, D>() }
    }

    const fn with_few_turns<K: Launchable<D>, const D: usize>() -> Self {
        match K::HAS_EVEN_LOOPS {
            true => Self { proved: Self::of::<WithFewTurns<K>, D>().proved, ..Self::of::<K, D>() },
            false => Self::of::<K, D>(),
        }
    }

    /// Only the functions that the result points to are compiled.
    const fn of<K: Launchable<D>, const D: usize>() -> Self {
        assert!(align_of::<K::Output>() <= align_of::<u64>());
        let value_bytes = size_of::<K::Output>();
        let none = Self {
            value_bytes,
            proved: None,
            checked: None,
            clear: None,
            straying: None,
            stages: None,
            direct: None,
        };
        let direct: unsafe fn(_, _, _, _) = run_direct::<K, D>;
        let stages = [stage_copies::<K, D, false>(), stage_copies::<K, D, true>()];
        let (checked, branching): (unsafe fn(_, _, _, _, _), _) = match K::Kind::IS_IN_PLACE {
            true => (in_place::run_checked::<K, D>, in_place::straying_copies::<K, D>()),
            false => (run_checked::<K, D>, sheet_copies::<K, D, STRAYING>()),
        };
        // It is not vectorised, so wider vectors would gain nothing.
        let branching = ByIsa([branching.0[0], branching.0[1], branching.0[1]]);
        let [proved, masked] = match gains_apart::<K, D>() {
            // A masked loop runs again to name its fault, and would then read other cells.
            _ if K::Kind::IS_IN_PLACE => [in_place::proved_copies::<K, D>(), branching],
            true => [apart_copies::<K, D, PROVED>(), apart_copies::<K, D, MASKED>()],
            false => [sheet_copies::<K, D, PROVED>(), sheet_copies::<K, D, MASKED>()],
        };
        // SAFETY: the types differ only in what their pointers point to.
        #[allow(clippy::missing_transmute_annotations)]
        let (proved, checked, straying, stages, direct): (ByIsa<SheetLoop>, _, _, _, _) = unsafe {
            (
                transmute(proved),
                transmute(checked),
                transmute([branching, masked]),
                transmute(stages),
                transmute(direct),
            )
        };
        let straying = if K::MAY_STRAY { Some(straying) } else { None };
        match (K::Kind::IS_FOR_PARTICLES, K::COPIES) {
            (true, _) => Self { stages: Some(stages), direct: Some(direct), ..none },
            (false, Copies::Proved) => Self { proved: Some(proved), ..none },
            (false, Copies::Baseline) => Self { proved: Some(ByIsa([proved.0[0]; 3])), ..none },
            (false, Copies::Checked) => Self { checked: Some(checked), ..none },
            (false, Copies::All) => {
                Self { proved: Some(proved), checked: Some(checked), straying, ..none }
            }
        }
    }
}

// The modes of `run_sheet`.
const PROVED: u8 = 0;
const STRAYING: u8 = 1;
const GENERAL: u8 = 2;
const MASKED: u8 = 3;

#[inline(always)]
pub(super) fn mode_of<const MODE: u8>(mask: Mask<'_>) -> Mode<'_> {
    match MODE {
        PROVED => Mode::Proved,
        STRAYING => Mode::Straying { may_stray: false },
        MASKED => Mode::Masked { mask, may_stray: false },
        _ => Mode::General,
    }
}

#[inline(always)]
fn run_sheet<K: Launchable<D>, const D: usize, const MODE: u8>(
    kernel: &K,
    frame: &Frame,
    slots: &[Slot],
    sheet: &Sheet,
    values: &mut RowValues<K, D>,
) {
    let mut start = sheet.start.narrow::<D>();
    let flag = Cell::new(0);
    let zeros = [0; _];
    let mode = mode_of::<MODE>(Mask { flag: &flag, zeros: &zeros });
    let step = if MODE == GENERAL || K::Kind::IS_STRIDED { sheet.step } else { 1 };
    // With no way out of the loops, the compiler finds the arrays and checks their overlap only once.
    let first = values.as_mut_ptr();
    if sheet.length == 0 {
        return;
    }
    for row in 0..sheet.rows {
        for position in 0..sheet.length {
            let index = start.shifted(D - 1, position as i64 * step);
            let value = kernel.run(Cursor::new(index, slots, frame, mode, Stage::Apply));
            // SAFETY: there is room for a value for each index of the sheet.
            unsafe { (*first.add(row * sheet.length).add(position)).write(value) };
        }
        if D > 1 {
            start[D - 2] += sheet.row_step;
        }
    }
    name_any_stray::<K, D, MODE>(flag.get(), kernel, frame, slots, sheet, values);
}

/// If a masked loop has set its `flag`, the checked one runs the sheet again, and stops at that read.
#[inline(always)]
pub(super) fn name_any_stray<K: Launchable<D>, const D: usize, const MODE: u8>(
    flag: u64,
    kernel: &K,
    frame: &Frame,
    slots: &[Slot],
    sheet: &Sheet,
    values: &mut RowValues<K, D>,
) {
    if const { MODE == MASKED } && flag != 0 {
        run_checked(kernel, frame, slots, sheet, values);
        panic!("it read outside an array, at an index that changed when it ran again");
    }
}

multiversion! {
    fn sheet_copies[K: Launchable<D>, const D: usize, const MODE: u8](
        kernel: &K, frame: &Frame, slots: &[Slot], sheet: &Sheet, values: &mut RowValues<K, D>
    ) = run_sheet[K, D, MODE];
}

#[inline(never)]
fn run_checked<K: Launchable<D>, const D: usize>(
    kernel: &K,
    frame: &Frame,
    slots: &[Slot],
    sheet: &Sheet,
    values: &mut RowValues<K, D>,
) {
    run_sheet::<K, D, GENERAL>(kernel, frame, slots, sheet, values);
}

#[inline(always)]
fn run_lanes<K: Launchable<D>, const D: usize>(
    kernel: &K,
    Cursor { slots, frame, mode, stage, .. }: Cursor<1>,
    lanes: Range<usize>,
    values: &mut RowValues<K, D>,
) {
    for lane in lanes.start..lanes.end.min(BLOCK) {
        let value = kernel.run(Cursor::new(Index([lane as i64; D]), slots, frame, mode, stage));
        if !matches!(stage, Stage::Locate) {
            // SAFETY: there is room for a block.
            unsafe { (*values.as_mut_ptr().add(lane)).write(value) };
        }
    }
}

#[inline(always)]
fn run_stage<K: Launchable<D>, const D: usize, const APPLIES: bool>(
    kernel: &K,
    frame: &Frame,
    slots: &[Slot],
    lanes: Range<usize>,
    values: &mut RowValues<K, D>,
) {
    let stage = if APPLIES { Stage::Apply } else { Stage::Locate };
    run_lanes(kernel, Cursor::new(Index([0]), slots, frame, Mode::Proved, stage), lanes, values);
}

multiversion! {
    fn stage_copies[K: Launchable<D>, const D: usize, const APPLIES: bool](
        kernel: &K, frame: &Frame, slots: &[Slot], lanes: Range<usize>, values: &mut RowValues<K, D>
    ) = run_stage[K, D, APPLIES];
}

fn run_direct<K: Launchable<D>, const D: usize>(
    kernel: &K,
    cursor: Cursor<1>,
    lanes: Range<usize>,
    values: &mut RowValues<K, D>,
) {
    // As constants, these two take the other stages' code out of the body.
    if let Stage::Direct(serve) = cursor.stage {
        let cursor = Cursor { mode: Mode::General, stage: Stage::Direct(serve), ..cursor };
        run_lanes(kernel, cursor, lanes, values);
    }
}
