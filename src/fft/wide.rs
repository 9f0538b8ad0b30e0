//! A transform of any dimension and element type.

use std::fmt;

use super::plan::{ElementForm, FftPlan, round_bytes};
use super::run::number_bytes;
use super::transform::{FftAxis, Transform};
use crate::comm::Collective;
use crate::error::{Result, bail};
use crate::field::storage::Storage;
use crate::field::whole_cells::WholeCells;
use crate::field::wide_layout::WideLayout;
use crate::kernel::scalar::ScalarType;

/// Those of a field and of its spectrum.
pub(super) struct ElementTypes {
    pub(super) names: [&'static str; 2],
    pub(super) is_complex: [bool; 2],
    pub(super) scalar: ScalarType,
    /// The size of the field's.
    pub(super) bytes: usize,
}

pub(super) struct WideFft {
    layout: WideLayout,
    /// These two are for the real axes.
    transforms: Vec<Transform>,
    axes: Vec<FftAxis>,
    plan: FftPlan,
    /// Lines are of whole cells, so these stand in for what is stored by component.
    whole_field: WholeCells,
    whole_spectrum: WholeCells,
}

impl WideFft {
    /// Collective.
    pub(super) fn new(
        layout: &WideLayout,
        transforms: &[Transform],
        lengths: Option<&[usize]>,
        types: ElementTypes,
    ) -> Result<Self> {
        let ElementTypes { names: [element, _], is_complex: [is_complex, _], scalar, bytes } =
            types;
        let form = ElementForm {
            scalar,
            components: bytes / number_bytes(scalar, is_complex),
            is_complex,
        };
        let round_bytes = round_bytes(layout.context())?;
        let planned = types.check(transforms).and_then(|()| {
            let axes = FftAxis::all(layout, transforms, lengths, !is_complex)?;
            let plan = FftPlan::new(layout, &axes, form, round_bytes)?;
            Ok(Self {
                layout: layout.clone(),
                transforms: transforms.into(),
                axes,
                plan,
                whole_field: WholeCells::default(),
                whole_spectrum: WholeCells::default(),
            })
        });
        let padding = lengths.map(|lengths| format!(" padded to {lengths:?}")).unwrap_or_default();
        let points = layout.description();
        let mut fft = layout.agree_on(
            format_args!("plans {transforms:?}{padding} of {element} on {points}"),
            planned,
        )?;
        fft.plan.share_arrays(layout).map(|()| fft)
    }

    pub(super) fn spectrum_layout(&self) -> &WideLayout {
        &self.plan.spectrum
    }

    #[track_caller]
    pub(super) fn wave_numbers(&self, axis: usize) -> Vec<f64> {
        let dimensions = self.axes.len();
        assert!(axis < dimensions, "there is no axis {axis} in {dimensions} dimensions");
        (0..self.axes[axis].modes()).map(|mode| self.axes[axis].wave_number(mode)).collect()
    }

    pub(super) fn normalisation(&self) -> f64 {
        self.axes.iter().map(|axis| axis.period() as f64).product()
    }

    /// # Safety
    /// Both must have the types that this was made for.
    pub(super) unsafe fn forward(&mut self, field: &Storage, spectrum: &mut Storage) -> Result<()> {
        let prepared = self.prepare(field, spectrum);
        self.agree(prepared)?;
        // SAFETY: passed on to the caller.
        let outcome = unsafe { self.forward_unagreed(field, spectrum) };
        self.agree(outcome)
    }

    /// The same without waiting for all ranks, so an error may be this rank's alone.
    pub(super) unsafe fn forward_unagreed(
        &mut self,
        field: &Storage,
        spectrum: &mut Storage,
    ) -> Result<()> {
        self.prepare(field, spectrum)?;
        let _call = self.begin("the forward transform", field, spectrum);
        let Self { plan, whole_field, whole_spectrum, .. } = self;
        let loaded = whole_field.load(field);
        // SAFETY: the layouts were checked, the types are the plan's, and both are borrowed.
        let outcome =
            unsafe { plan.forward(whole_field.memory(field), whole_spectrum.memory(spectrum)) };
        loaded.and(outcome).and(whole_spectrum.store(spectrum))
    }

    /// # Safety
    /// As for [`Self::forward`].
    pub(super) unsafe fn inverse(&mut self, spectrum: &Storage, field: &mut Storage) -> Result<()> {
        let checked = self.prepare(field, spectrum);
        let prepared = checked.and_then(|()| self.plan.make_spare(spectrum.memory().element_bytes));
        self.agree(prepared)?;
        let _call = self.begin("the inverse transform", field, spectrum);
        let scale = self.normalisation().recip();
        let Self { plan, whole_field, whole_spectrum, .. } = self;
        let loaded = whole_spectrum.load(spectrum);
        let [from, to] = [whole_spectrum.memory(spectrum), whole_field.memory(field)];
        // SAFETY: as in `forward`, and the spare was made.
        let outcome = unsafe { plan.inverse(from, true, to, scale) };
        let outcome = loaded.and(outcome).and(whole_field.store(field));
        self.agree(outcome.and_then(|()| field.apply_walls()))
    }

    /// Spoils the spectrum, and writes one of so many equal parts of each element. An error may be this
    /// rank's alone.
    ///
    /// # Safety
    /// The spectrum and that part must have the types that this was made for.
    pub(super) unsafe fn inverse_unscaled(
        &mut self,
        spectrum: &mut Storage,
        field: &mut Storage,
        [part, parts]: [usize; 2],
    ) -> Result<()> {
        self.check_layouts(field, spectrum)?;
        let _call = self.begin("the inverse transform", field, spectrum);
        let target = field.memory_mut().component(part, parts);
        // SAFETY: as in `forward`.
        unsafe { self.plan.inverse(spectrum.memory_mut(), false, target, 1.0) }
    }

    fn prepare(&mut self, field: &Storage, spectrum: &Storage) -> Result<()> {
        self.check_layouts(field, spectrum)?;
        self.whole_field.prepare(field)?;
        self.whole_spectrum.prepare(spectrum)
    }

    fn check_layouts(&self, field: &Storage, spectrum: &Storage) -> Result<()> {
        let ends = [
            (
                "field",
                &field.layout,
                &self.layout,
                "make a plan for its layout, or move it to the plan's",
            ),
            ("spectrum", &spectrum.layout, &self.plan.spectrum, "make it on `spectrum_layout()`"),
        ];
        for (what, given, planned, remedy) in ends {
            let is_near = given.context().device().shares_memory_with(planned.context().device());
            if !(is_near && given.matches(planned) && given.centring() == planned.centring()) {
                bail!(
                    InvalidInput,
                    "the {what} of a transform is on {given:?}, but the plan is for {planned:?}; \
                     {remedy}"
                );
            }
        }
        Ok(())
    }

    fn begin(&self, what: &str, field: &Storage, spectrum: &Storage) -> Collective {
        self.layout.begin(&|call| {
            field.sign(" with a field", call.say(what).include(&self.transforms));
            spectrum.sign(" and a spectrum", call);
        })
    }

    fn agree(&self, outcome: Result<()>) -> Result<()> {
        self.layout.context().communicator().agree(outcome)
    }
}

impl ElementTypes {
    fn check(&self, transforms: &[Transform]) -> Result<()> {
        let Self { names: [field, spectrum], is_complex: [is_complex, is_said_complex], .. } =
            *self;
        if is_said_complex != (is_complex || transforms.contains(&Transform::Fourier)) {
            let kind = if is_said_complex { "real" } else { "complex" };
            bail!(
                InvalidInput,
                "{transforms:?} of a field of {field} gives a {kind} spectrum, not one of \
                 {spectrum}; give the spectrum a {kind} type"
            );
        }
        Ok(())
    }
}

impl fmt::Debug for WideFft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fft")
            .field("transforms", &self.transforms)
            .field("layout", &self.layout)
            .field("spectrum_layout", &self.plan.spectrum)
            .finish_non_exhaustive()
    }
}
