//! The loops over particles.

use std::ops::Range;

use halofield_macros::particle_kernel;

use super::binding::{Needs, bind};
use super::container::{LoopWorkspace, Particles, Species};
use super::departures::Listing;
use super::migrate::{MigrationRound, Pass, StartedList, Status};
use super::schema::{Particle, attributes_of};
use crate::comm::Collective;
use crate::dispatch::capture::kernel::{EachParticle, Kernel, Launchable, Parts};
use crate::dispatch::capture::reduce::Reducer;
use crate::dispatch::capture::reduce::erased::Reducing;
use crate::dispatch::launch::backend::particles::LoopRunner;
use crate::dispatch::launch::backend::reduction::Reduction;
use crate::dispatch::plan::launch::Launch;
use crate::dispatch::plan::particles::{ParticleLoop, Strays, Tuning, status};
use crate::dispatch::plan::policy::Settings;
use crate::dispatch::shape::ghosts::EVERYWHERE;
use crate::error::{Error, Result, bail};
use crate::field::captured::{fill_halos, sign_fields};
use crate::kernel::program::Access;
use crate::kernel::scalar::ScalarType;
use crate::kernel::value::Value;
use crate::layout::IndexBox;

/// What a loop is for.
#[derive(Clone, PartialEq)]
pub(super) enum LoopPurpose {
    Visit,
    /// The kernel tells which particles to drop.
    Remove,
    /// These slots are to be placed, whether the kernel moves them or not.
    Place(Range<usize>),
}

impl LoopPurpose {
    /// Whether the faces act on the particles, and some may leave the rank.
    pub(super) fn moves(&self, needs: &Needs) -> bool {
        matches!(self, Self::Place(_)) || needs.writes_position
    }
}

impl<P: Particle<D>, const D: usize> Particles<P, D> {
    /// Runs a [`particle_kernel!`](super::particle_kernel) for every particle. Collective.
    ///
    /// First the halos of the fields that it reads are filled. Afterwards its deposits have been
    /// added to their fields, the faces' conditions hold, and every particle is with its owner.
    ///
    /// # Errors
    /// If it mixes layouts or float types, or a gather needs more ghosts or a wall; nothing has run
    /// then.
    ///
    /// If a particle's position is not finite, it gathers or deposits where it cannot, or it
    /// deposits more than the bound. All ranks get that error, which names the particle. The kernel
    /// has then run for all particles and none is lost, but no field has changed.
    ///
    /// Also as for [`parallel_for`](crate::parallel_for), on all ranks and with the kernel run for
    /// only some particles; or if a rank has no room for those that arrive, or has failed.
    pub fn for_each<K: Kernel<1, EachParticle, Output = ()>>(
        &mut self,
        label: &str,
        kernel: impl FnOnce(P::Attributes) -> K,
    ) -> Result<()> {
        self.species.run(label, kernel(attributes_of::<P, D>()).parts(), LoopPurpose::Visit)
    }

    /// Like [`for_each`](Self::for_each), and combines what the kernel gives for the particles of
    /// all ranks. With [`ExactSum`](crate::ExactSum), `Min` or `Max` the bits do not depend on
    /// their order or on the ranks.
    ///
    /// # Errors
    /// As for [`for_each`](Self::for_each).
    pub fn reduce<T: Value, R: Reducer<T, 1>, K: Kernel<1, EachParticle, Output = T>>(
        &mut self,
        label: &str,
        reducer: R,
        kernel: impl FnOnce(P::Attributes) -> K,
    ) -> Result<R::Output> {
        let kernel = kernel(attributes_of::<P, D>());
        Ok(reducer.finish(&self.species.reduce(label, Reducing::of(&kernel, &reducer))?))
    }

    /// Removes the particles for which the kernel gives `true`, and returns how many those were on
    /// all ranks. Collective. Their ids are not used again.
    ///
    /// # Errors
    /// If the kernel changes an attribute, or as for [`for_each`](Self::for_each). None is removed then.
    pub fn remove_if<K: Kernel<1, EachParticle, Output = bool>>(
        &mut self,
        kernel: impl FnOnce(P::Attributes) -> K,
    ) -> Result<u64> {
        let before = self.total();
        self.species.run(
            "remove_if",
            kernel(attributes_of::<P, D>()).parts(),
            LoopPurpose::Remove,
        )?;
        Ok(before - self.total())
    }
}

impl Species {
    /// Gives the state of the reduction over all ranks.
    fn reduce(&mut self, label: &str, work: Reducing) -> Result<Vec<u64>> {
        self.run_reducing(label, work.kernel(), LoopPurpose::Visit, Some(Reduction::new(work)))
    }

    /// Applies the faces' conditions, and brings every particle to its owner.
    pub(super) fn settle(&mut self, label: &str) -> Result<()> {
        self.run(label, standing_still().parts(), LoopPurpose::Place(0..self.columns.len))
    }

    /// Refuses to go on while a position is not finite, since that particle has no owner.
    pub(super) fn check_positions(&mut self, label: &str) -> Result<()> {
        if std::mem::take(&mut self.has_lost_positions) { self.settle(label) } else { Ok(()) }
    }

    pub(super) fn run(&mut self, label: &str, parts: Parts, purpose: LoopPurpose) -> Result<()> {
        self.run_reducing(label, parts, purpose, None).map(drop)
    }

    fn run_reducing<'a>(
        &mut self,
        label: &'a str,
        parts: Parts<'a>,
        purpose: LoopPurpose,
        mut reduction: Option<Reduction<'a>>,
    ) -> Result<Vec<u64>> {
        let (needs, _call) = self
            .prepare(label, parts, &purpose, reduction.as_ref())
            .map_err(|error| error.context(format_args!("kernel `{label}`")))?;
        self.workspace.is_spoilt = true;
        let status = self.pass(label, parts, &purpose, &needs, reduction.as_mut())?;
        let Parts { arguments, .. } = parts;
        let pass = Pass { label, arguments, needs: &needs, purpose: &purpose, status, reduction };
        let (mut outcome, transit, mut remains) = match self.migrate(pass)? {
            MigrationRound::Done { outcome, transit, remains } => (outcome, transit, remains),
            MigrationRound::Unfinished(error) => return Err(self.settle_after(label, parts, error)),
        };
        // The particles travel meanwhile.
        let deposited = outcome
            .as_ref()
            .map_or(Ok(()), |_| self.finish_deposits(label, parts, &needs, transit.has_records));
        deposited.and(self.take_in(transit))?;
        // Many particles move in rounds, which bounds the memory of the messages.
        while remains {
            let still = standing_still();
            let needs = &Needs::default();
            let purpose = &LoopPurpose::Place(0..self.columns.len);
            let mut status = self.pass(label, still.parts(), purpose, needs, None)?;
            // Those that were absorbed have been counted, though some are still here.
            status
                .iter_mut()
                .for_each(|(status, _)| status[status::ABSORBED..status::STRAYS].fill(0));
            let arguments = still.parts().arguments;
            match self.migrate(Pass {
                label,
                arguments,
                needs,
                purpose,
                status,
                reduction: None,
            })? {
                MigrationRound::Done { outcome: later, transit, remains: more } => {
                    self.take_in(transit)?;
                    (outcome, remains) = (outcome.and_then(|state| later.map(|_| state)), more);
                }
                MigrationRound::Unfinished(error) => return Err(error),
            }
        }
        self.workspace.is_spoilt = outcome.is_err();
        outcome
    }

    /// A kernel that has stopped with `error` may have moved some particles before that.
    fn settle_after(&mut self, label: &str, kernel: Parts, error: Error) -> Error {
        if !kernel.arguments.columns.is_empty() {
            // Whatever this runs into, the first error says more.
            let _ = self.settle(label);
        }
        error
    }

    fn prepare(
        &mut self,
        label: &str,
        parts: Parts,
        purpose: &LoopPurpose,
        reduction: Option<&Reduction>,
    ) -> Result<(Needs, Collective)> {
        let needs = self.needs_of(parts)?;
        if *purpose == LoopPurpose::Remove && needs.writes_attributes {
            bail!(InvalidInput, "it changes an attribute; do that in a `for_each` of its own");
        }
        let call = self.layout.begin(&|call| {
            call.say("the loop ")
                .label(label)
                .include((needs.source_hash, &parts.arguments.columns));
            reduction.iter().for_each(|reduction| reduction.reducer().sign(call));
            self.sign(call);
            sign_fields(parts.arguments, self.dimensions(), call);
        });
        if self.workspace.is_spoilt {
            self.workspace = LoopWorkspace::new(&self.layout)?;
        }
        self.provide_sums(parts.arguments, &needs.stencils)?;
        fill_halos(parts.arguments, self.dimensions())?;
        Ok((needs, call))
    }

    /// Runs the kernel, and gives what it has reported on this rank. Collective.
    fn pass(
        &mut self,
        label: &str,
        parts: Parts,
        purpose: &LoopPurpose,
        needs: &Needs,
        reduction: Option<&mut Reduction>,
    ) -> Result<Result<(Status, Option<Listing>)>> {
        let launched = self.launch(label, parts, purpose, needs, reduction);
        // Before the wait, since the host is idle while a GPU runs the loop.
        self.accumulate_sums(needs)?;
        Ok(launched.and_then(|list| {
            let (status, listing) = self.read_status(list.unwrap_or_default())?;
            self.workspace.runner.finish(&status)?;
            self.workspace.has_old_status = status != [0; status::WORDS];
            Ok((status, list.map(|_| listing)))
        }))
    }

    fn accumulate_sums(&mut self, needs: &Needs) -> Result<()> {
        let deposits = needs.stencils.iter().filter(|stencil| stencil.fixed_point.is_some());
        deposits.zip(&mut self.workspace.sums).try_for_each(|(_, sums)| sums.accumulate_halo())
    }

    fn launch(
        &mut self,
        label: &str,
        parts: Parts,
        purpose: &LoopPurpose,
        needs: &Needs,
        mut reduction: Option<&mut Reduction>,
    ) -> Result<Option<StartedList>> {
        if std::mem::take(&mut self.workspace.has_old_status) {
            self.workspace.status.fill(0)?;
        }
        let tuning = Tuning::of(&self.columns.device, self.dimensions());
        if !needs.stencils.is_empty()
            && self.tiles.is_sort_due(self.columns.len, &self.axes, &tuning)
            // Without the room for a sort, the loop is only slower.
            && self.columns.reserve_for_sort().is_ok()
        {
            self.sort(true)?;
        }
        self.with_loop(label, parts, purpose, needs, &mut |work, runner| {
            runner.run(work, reduction.as_deref_mut())
        })?;
        if needs.writes_position && *purpose == LoopPurpose::Visit {
            let usual = Strays { margin: tuning.margin as f64, weight: 1.0 };
            self.tiles.sample(
                &self.columns,
                &self.schema,
                &self.axes,
                self.workspace.runner.strays().unwrap_or(usual),
                &mut self.workspace.status,
            )?;
        }
        // Between ranks some particle nearly always leaves, and listing them now saves a wait.
        let lists = purpose.moves(needs) && self.layout.context().ranks() > 1;
        let device = self.columns.device.clone();
        lists.then(|| device.aside(|| self.start_first_list(false))).transpose()
    }

    /// Binds the kernel to the particles as they are now.
    fn with_loop(
        &mut self,
        label: &str,
        parts: Parts,
        purpose: &LoopPurpose,
        needs: &Needs,
        run: &mut dyn FnMut(&ParticleLoop, &mut LoopRunner) -> Result<()>,
    ) -> Result<()> {
        let Self { layout, schema, axes, columns, tiles, workspace, .. } = self;
        let slots =
            if let LoopPurpose::Place(slots) = purpose { slots.clone() } else { 0..columns.len };
        let moves = purpose.moves(needs);
        let (arguments, motion) =
            bind(parts.arguments, (columns, schema), (&needs.stencils, &workspace.sums), moves);
        let range = IndexBox::new([slots.start as i64], [slots.end as i64])?.widen().into();
        let settings = Settings { device: Some(columns.device.clone()), ..Settings::default() };
        let mut launch =
            Launch::new(label, 1, Parts { arguments: &arguments, ..parts }, range, settings)?;
        let is_plain = |array: &usize| {
            arguments.arrays[*array].ty.access != Access::Own
                && !arguments.ports.iter().any(|port| port.arrays.contains(array))
        };
        (0..arguments.arrays.len()).filter(is_plain).try_for_each(|array| launch.admit(array))?;
        launch.guard_edge(&|_| EVERYWHERE, false)?;
        launch.note_writes();
        let work = ParticleLoop {
            launch: &launch,
            real: schema.real(),
            axes,
            stencils: &needs.stencils,
            tile_starts: if slots.start == 0 { &tiles.starts } else { &[] },
            slots,
            motion,
            columns: &columns.row(false).0,
            marks_results: *purpose == LoopPurpose::Remove,
            has_other_ranks: layout.context().ranks() > 1,
            status: &workspace.status.buffer,
            marks: &workspace.departures.marks(columns)?.buffer,
        };
        run(&work, &mut workspace.runner)
    }

    /// Makes the deposits that other ranks have sent, if any rank `has_records`, and adds all sums to their
    /// fields.
    fn finish_deposits(
        &mut self,
        label: &str,
        parts: Parts,
        needs: &Needs,
        has_records: bool,
    ) -> Result<()> {
        let mut records = std::mem::take(&mut self.workspace.post.incoming.records);
        if !records.is_empty() {
            let mut by_stencil = vec![Vec::new(); needs.stencils.len()];
            super::migrate::records_in(&records, &needs.stencils, self.dimensions())
                .for_each(|record| by_stencil[record[0] as usize].extend(record));
            self.with_loop(label, parts, &LoopPurpose::Visit, needs, &mut |work, runner| {
                by_stencil
                    .iter()
                    .enumerate()
                    .try_for_each(|(stencil, records)| runner.replay(work, stencil, records))
            })?;
        }
        records.clear();
        self.workspace.post.incoming.records = records;
        if has_records {
            self.accumulate_sums(needs)?;
        }
        let deposits = needs
            .stencils
            .iter()
            .filter_map(|stencil| Some((stencil.array, stencil.fixed_point?.unit)));
        for ((array, unit), sums) in deposits.zip(&mut self.workspace.sums) {
            let target = &parts.arguments.arrays[array];
            // SAFETY: the sums were made for this field, which the kernel borrows exclusively, and
            // whose type has been checked.
            unsafe {
                match self.schema.real() {
                    ScalarType::F32 => sums.move_into(target, unit as f32)?,
                    _ => sums.move_into(target, unit)?,
                }
            }
        }
        Ok(())
    }
}

fn standing_still() -> impl Kernel<1, EachParticle, Output = ()> {
    (particle_kernel!(|_| {}))(())
}
