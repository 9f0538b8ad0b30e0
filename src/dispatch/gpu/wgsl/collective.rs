//! Reductions and scans over the threads of a group.
//!
//! They use subgroup operations where the GPU has them, and a raking grid in workgroup memory
//! otherwise and for wide values. Every thread of the group must call them.

use super::operation::{from_word, literal, to_word};
use super::{Shader, joined};
use crate::dispatch::capture::team::raking::RakingLayout;
use crate::error::{Result, bail};
use crate::kernel::leaf::Leaf;
use crate::kernel::lower::lower_function;
use crate::kernel::scalar::ScalarType;

/// Values of more bytes take too many shuffles, and are raked.
const WIDEST_SHUFFLED_BYTES: usize = 32;

/// What nearly all GPUs have. Other figures would only change the speed.
const SUBGROUP_WIDTH: usize = 32;
const BANKS: usize = 32;

/// The narrowest subgroup that WebGPU allows.
const NARROWEST_SUBGROUP: usize = 4;

/// A join in a shader.
#[derive(Clone)]
pub(super) struct Monoid {
    pub(super) members: Vec<ScalarType>,
    /// The struct of those members.
    pub(super) ty: String,
    /// An expression.
    pub(super) identity: String,
    /// A function of two such structs.
    pub(super) join: String,
}

impl Monoid {
    pub(super) fn bytes(&self) -> usize {
        // As if each member were as wide as the widest, which bounds any padding.
        self.members.len() * self.members.iter().map(|ty| ty.bytes().max(4)).max().unwrap_or(4)
    }

    /// The struct whose members are `member` of their number and type.
    pub(super) fn build(&self, mut member: impl FnMut(usize, ScalarType) -> String) -> String {
        format!(
            "{}({})",
            self.ty,
            joined(self.members.iter().enumerate().map(|(n, ty)| member(n, *ty)), ", ")
        )
    }
}

impl Shader {
    /// Adds the join of one leaf, or of several side by side.
    pub(super) fn monoid(&mut self, leaves: &[Leaf]) -> Result<Monoid> {
        // The components of a vector share one join, and so the memory in which it is scanned.
        if let Some((_, monoid)) = self.monoids.iter().find(|(known, _)| known == leaves) {
            return Ok(monoid.clone());
        }
        let monoid = self.new_monoid(leaves)?;
        self.monoids.push((leaves.to_vec(), monoid.clone()));
        Ok(monoid)
    }

    fn new_monoid(&mut self, leaves: &[Leaf]) -> Result<Monoid> {
        let mut members = Vec::new();
        let mut identities = Vec::new();
        let mut calls = String::new();
        let mut results = Vec::new();
        let mut parts = Vec::new();
        for leaf in leaves {
            let Leaf::Joined { state, identity, join, .. } = leaf else {
                bail!(Unsupported, "an exact sum has no join of two numbers");
            };
            let own = members.len()..members.len() + identity.len();
            members.extend(state.scalars());
            identities.extend(
                state.scalars().into_iter().zip(identity).map(|(ty, word)| literal(ty, *word)),
            );
            parts.push((lower_function(join.clone(), &[*state, *state])?, own));
        }
        let ty = self.values(&members);
        let join = self.fresh_name("join");
        for (number, (program, own)) in parts.into_iter().enumerate() {
            let side = |side| own.clone().map(move |n| format!("{side}.v{n}"));
            let parameters: Vec<_> = side("a").chain(side("b")).collect();
            self.function(
                &format!("{join}_{number}"),
                &format!("a: {ty}, b: {ty}"),
                &program,
                &parameters,
            )?;
            calls += &format!("let part_{number} = {join}_{number}(a, b);\n");
            results.extend((0..own.len()).map(|n| format!("part_{number}.v{n}")));
        }
        self.add(format!(
            "fn {join}(a: {ty}, b: {ty}) -> {ty} {{\n{calls}return {ty}({});\n}}",
            joined(results, ", ")
        ));
        Ok(Monoid { identity: format!("{ty}({})", joined(identities, ", ")), members, ty, join })
    }

    /// The statement that says which lanes take part in what follows.
    pub(super) fn name_partners(&mut self, of_a_thread: bool) -> String {
        self.declare("lane", |shader| match shader.subgroup_width {
            Some(width) => format!("var<private> lane: u32;\nconst lanes = {width}u;"),
            None => "var<private> lane: u32;\nvar<private> lanes: u32;".into(),
        });
        match self.team_lanes.filter(|&lanes| of_a_thread && lanes < 32) {
            Some(lanes) => {
                format!("partners = {}u << (lane & {}u);", (1u32 << lanes) - 1, 32 - lanes)
            }
            None => "partners = ~0u;".into(),
        }
    }

    /// Adds a function that moves a value between lanes with the built-in `shuffle`. All lanes of the
    /// subgroup call it, or with `of_a_thread` those of one thread of a team.
    pub(super) fn shuffle(
        &mut self,
        members: &[ScalarType],
        shuffle: &str,
        of_a_thread: bool,
    ) -> String {
        let values = self.values(members);
        let name = format!("{shuffle}_{values}_{of_a_thread}");
        let partners = self.name_partners(of_a_thread);
        // Not every driver shuffles 64 bits at once.
        let moved = members.iter().enumerate().map(|(n, &ty)| {
            let word = to_word(&format!("value.v{n}"), ty);
            let half = |shift| format!("(u64({shuffle}(u32({word} >> {shift}u), by)) << {shift}u)");
            from_word(
                &if ty.bits() == 64 { format!("({} | {})", half(0), half(32)) } else { half(0) },
                ty,
            )
        });
        let moved = joined(moved, ", ");
        self.declare(&name, |_| {
            format!(
                "fn {name}(value: {values}, by: u32) -> {values} {{\n{partners}\nreturn {values}({moved});\n}}"
            )
        });
        name
    }

    /// Adds a function from each thread's value to a pair: the join of the values of the threads
    /// `before` it, and the `total`. A driver drops the half that is not used.
    pub(super) fn group_scan(&mut self, monoid: &Monoid, threads: usize) -> Result<String> {
        let name = format!("group_scan_{}", monoid.join);
        if !self.declared.insert(name.clone()) {
            return Ok(name);
        }
        let pair = format!("Scanned_{}", monoid.ty);
        self.declare(&pair, |_| format!("struct {pair} {{ before: {0}, total: {0} }}", monoid.ty));
        let Monoid { ty, join, identity, .. } = monoid;
        let (totals, text) = if self.has_subgroups && monoid.bytes() <= WIDEST_SHUFFLED_BYTES {
            let text = format!(
                include_str!("scan_by_subgroups.wgsl.fmt"),
                name = name,
                pair = pair,
                value = ty,
                join = join,
                identity = identity,
                threads = threads,
                shuffle_up = self.shuffle(&monoid.members, "subgroupShuffleUp", false),
            );
            (threads.div_ceil(NARROWEST_SUBGROUP), text)
        } else {
            let layout = RakingLayout::new(threads, SUBGROUP_WIDTH, BANKS)?;
            self.workgroup_array(&format!("{name}_grid"), ty, monoid.bytes(), layout.grid_cells());
            let text = format!(
                include_str!("scan_by_raking.wgsl.fmt"),
                name = name,
                pair = pair,
                value = ty,
                join = join,
                identity = identity,
                threads = threads,
                segment = layout.segment_length(),
                stride = layout.raking_offset(1),
                rakers = layout.raking_threads(),
            );
            (layout.raking_threads(), text)
        };
        self.workgroup_array(&format!("{name}_totals"), ty, monoid.bytes(), totals);
        self.add(text);
        Ok(name)
    }
}
