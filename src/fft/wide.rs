//! A transform of any dimension and element type.

use std::fmt;

use super::plan::{ElementForm, FftPlan, round_bytes};
use super::run::number_bytes;
use super::transform::{FftAxis, Transform};
use crate::comm::Collective;
use crate::error::{Result, bail};
use crate::field::storage::Storage;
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
            Ok(Self { layout: layout.clone(), transforms: transforms.into(), axes, plan })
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
        self.agree(self.check_layouts(field, spectrum))?;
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
        self.check_layouts(field, spectrum)?;
        let _call = self.begin("the forward transform", field, spectrum);
        // SAFETY: the layouts were checked, the types are the plan's, and both are borrowed.
        unsafe { self.plan.forward(field.memory(), spectrum.memory_mut()) }
    }

    /// # Safety
    /// As for [`Self::forward`].
    pub(super) unsafe fn inverse(&mut self, spectrum: &Storage, field: &mut Storage) -> Result<()> {
        let checked = self.check_layouts(field, spectrum);
        let prepared = checked.and_then(|()| self.plan.make_spare(spectrum.memory().element_bytes));
        self.agree(prepared)?;
        let _call = self.begin("the inverse transform", field, spectrum);
        let scale = self.normalisation().recip();
        // SAFETY: as in `forward`, and the spare was made.
        let outcome =
            unsafe { self.plan.inverse(spectrum.memory(), true, field.memory_mut(), scale) };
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
