//! Writes a team's nested ranges and sections.
//!
//! A team is a group. All its threads run the team's own code alike, so they all reach each
//! barrier. A member that fails only leaves its own work, and the team stops after the barrier.

use super::atomic::stored_as;
use super::collective::Monoid;
use super::function::{FunctionWriter, emit};
use super::operation::{from_word, to_word};
use super::storage::CellType;
use super::{Shader, joined, type_name};
use crate::error::{Error, Result};
use crate::kernel::program::{Access, ArrayType, Fold, Nested, Statement, Variable};
use crate::kernel::scalar::ScalarType;
use crate::kernel::syntax::Level;

impl Shader {
    /// Makes each thread of a team so many threads of the GPU.
    pub(in crate::dispatch::gpu) fn set_team(&mut self, lanes: usize) {
        self.team_lanes = Some(lanes);
        self.workgroup_array("team_failed", "atomic<u32>", 4, 1);
        self.start_of_team = "if thread == 0u { atomicStore(&team_failed[0], 0u); }\n".into();
    }

    pub(in crate::dispatch::gpu) fn scratch(
        &mut self,
        array: usize,
        ty: ArrayType,
        scalars: usize,
    ) {
        let name = format!("array_{array}");
        let threads = self.mapping.threads();
        self.declared.insert(name.clone());
        let scalar = ty.element.components().0;
        let (element, clear) = if ty.access == Access::Atomic {
            self.note_cells(CellType::Atomic(stored_as(scalar)));
            let bits = type_name(stored_as(scalar));
            (format!("atomic<{bits}>"), format!("atomicStore(&{name}[n], {bits}())"))
        } else {
            (type_name(scalar).into(), format!("{name}[n] = {}()", type_name(scalar)))
        };
        self.note_type(scalar);
        self.workgroup_array(&name, &element, scalar.bytes().max(4), scalars);
        self.start_of_team +=
            &format!("for (var n = thread; n < {scalars}u; n += {threads}u) {{ {clear}; }}\n");
    }
}

impl FunctionWriter<'_> {
    fn lanes(&self) -> usize {
        self.shader.team_lanes.unwrap_or(1)
    }

    pub(super) fn start_team(&mut self) {
        if self.shader.team_lanes.is_some() {
            // The group's last team may still be using the scratch.
            emit!(self, "workgroupBarrier();\n{}workgroupBarrier();", self.shader.start_of_team);
        }
    }

    /// Orders the memory accesses of the team, or of one thread's lanes.
    fn barrier(&mut self, per_thread: bool) {
        if !per_thread {
            if self
                .program
                .arrays
                .iter()
                .any(|array| matches!(array.access, Access::Team | Access::Atomic))
            {
                self.push("storageBarrier();");
            }
            self.push("workgroupBarrier();");
        } else if self.lanes() > 1 {
            emit!(self, "{}\nsubgroupBarrier();", self.shader.name_partners(true));
        }
    }

    /// Writes one member's work, which a failure leaves.
    fn as_member(&mut self, body: &[Statement]) {
        let label = usize::MAX - self.members_written;
        self.members_written += 1;
        self.escapes.push(label);
        self.looped(label, |function| {
            function.statements(body);
            function.push("break;");
        });
        self.escapes.pop();
    }

    /// The barrier that ends a range or a section, after which a failure in it stops the rest.
    fn end_region(&mut self, per_thread: bool) {
        self.barrier(per_thread);
        if self.shader.declared.contains("fail") {
            let flag = [ScalarType::U32];
            let mut seen = format!("{}(atomicLoad(&team_failed[0]))", self.shader.values(&flag));
            if per_thread {
                // Another thread may fail just now, and all lanes of this one must go the same way.
                seen = self.of_lane(&flag, &seen, 0);
            }
            emit!(self, "if {seen}.v0 != 0u {{");
            self.escape();
            self.push("}");
        }
    }

    fn set(&mut self, variables: &[Variable], values: &str) {
        for (n, variable) in variables.iter().enumerate() {
            emit!(self, "v{variable} = {values}.v{n};");
        }
    }

    /// The expression for `value` as one lane of this thread has it.
    fn of_lane(&mut self, members: &[ScalarType], value: &str, lane: usize) -> String {
        let last = self.lanes() - 1;
        if last == 0 {
            return value.into();
        }
        format!(
            "{}({value}, (lane & ~{last}u) + {lane}u)",
            self.shader.shuffle(members, "subgroupShuffle", true)
        )
    }

    pub(super) fn once(&mut self, per_thread: bool, body: &[Statement], results: &[Variable]) {
        let types: Vec<_> =
            results.iter().map(|result| self.program.variables[*result].ty).collect();
        self.barrier(per_thread);
        emit!(
            self,
            "if thread % {}u == 0u {{",
            if per_thread { self.lanes() } else { self.shader.mapping.threads() }
        );
        self.as_member(body);
        let shared = self.shader.fresh_name("shared");
        if !per_thread && !results.is_empty() {
            self.shader.workgroup_array(&shared, "u64", 8, results.len());
            for (n, (result, ty)) in results.iter().zip(&types).enumerate() {
                emit!(self, "{shared}[{n}] = {};", to_word(&format!("v{result}"), *ty));
            }
        }
        self.push("}");
        self.end_region(per_thread);
        if !per_thread {
            for (n, (result, ty)) in results.iter().zip(&types).enumerate() {
                emit!(self, "v{result} = {};", from_word(&format!("{shared}[{n}]"), *ty));
            }
        } else if !results.is_empty() {
            let own = format!("{}({})", self.shader.values(&types), variables(results));
            let first = self.of_lane(&types, &own, 0);
            emit!(self, "let {shared} = {first};");
            self.set(results, &shared);
        }
    }

    pub(super) fn nested(&mut self, nested: &Nested) -> Result<()> {
        let lanes = self.lanes();
        let threads = self.shader.mapping.threads();
        let per_thread = nested.level == Level::Lanes;
        let (member, members) = match nested.level {
            Level::Threads => (format!("thread / {lanes}u"), threads / lanes),
            Level::Lanes => (format!("thread % {lanes}u"), lanes),
            Level::ThreadsAndLanes => ("thread".into(), threads),
        };
        let count = self.operand(nested.count);
        let position = nested.position;
        let fold = nested
            .fold
            .as_ref()
            .map(|fold| Ok::<_, Error>((fold, self.shader.monoid(&fold.leaves)?)))
            .transpose()?;
        self.barrier(per_thread);
        self.push("{");
        if let Some((_, monoid)) = &fold {
            emit!(self, "var total = {};", monoid.identity);
        }
        match &fold {
            Some((fold, monoid)) if !fold.prefixes.is_empty() => {
                // All members take each turn together, even those past the end.
                emit!(self, "for (var turn = 0u; turn < {count}; turn += {members}u) {{");
                emit!(self, "let v{position} = turn + {member};\nvar own = {};", monoid.identity);
                emit!(self, "if v{position} < {count} {{");
                self.as_member(&nested.body);
                emit!(self, "own = {}({});\n}}", monoid.ty, variables(&fold.values));
                self.scan_members(nested.level, monoid, "own")?;
                emit!(
                    self,
                    "let prefix = {}(total, before);\ntotal = {0}(total, of_all);",
                    monoid.join
                );
                self.set(&fold.prefixes, "prefix");
                emit!(self, "if v{position} < {count} {{");
                self.as_member(&fold.with_prefix);
                self.push("}\n}");
                self.set(&fold.totals, "total");
            }
            _ => {
                emit!(
                    self,
                    "for (var next = {member}; next < {count}; next += {members}u) {{\nlet v{position} = next;"
                );
                self.as_member(&nested.body);
                if let Some((Fold { values, totals, .. }, monoid)) = &fold {
                    emit!(
                        self,
                        "total = {}(total, {}({}));\n}}\n{{",
                        monoid.join,
                        monoid.ty,
                        variables(values)
                    );
                    self.scan_members(nested.level, monoid, "total")?;
                    self.set(totals, "of_all");
                }
                self.push("}");
            }
        }
        self.push("}");
        self.end_region(per_thread);
        Ok(())
    }

    /// Defines `before` and `of_all`: the join of `own` of the earlier members, and of all.
    fn scan_members(&mut self, level: Level, monoid: &Monoid, own: &str) -> Result<()> {
        let lanes = self.lanes();
        let Monoid { identity, join, members, .. } = monoid;
        if level == Level::Lanes {
            emit!(self, "var inclusive = {own};\nvar before = {identity};");
            if lanes > 1 {
                let up = self.shader.shuffle(members, "subgroupShuffleUp", true);
                for distance in (0..lanes.ilog2()).map(|step| 1 << step) {
                    emit!(self, "{{ let earlier = {up}(inclusive, {distance}u);");
                    emit!(
                        self,
                        "if thread % {lanes}u >= {distance}u {{ inclusive = {join}(earlier, inclusive); }} }}"
                    );
                }
                emit!(
                    self,
                    "let previous = {up}(inclusive, 1u);\nif thread % {lanes}u != 0u {{ before = previous; }}"
                );
            }
            let of_all = self.of_lane(members, "inclusive", lanes - 1);
            emit!(self, "let of_all = {of_all};");
            return Ok(());
        }
        // The lanes of a thread all hold its value, so only the first counts.
        let scan = self.shader.group_scan(monoid, self.shader.mapping.threads())?;
        let copies = if level == Level::Threads { lanes } else { 1 };
        emit!(
            self,
            "var counted = {own};\nif thread % {copies}u != 0u {{ counted = {identity}; }}\nlet scanned = {scan}(counted);"
        );
        let before = if copies > 1 {
            self.of_lane(members, "scanned.before", 0)
        } else {
            "scanned.before".into()
        };
        emit!(self, "let before = {before};\nlet of_all = scanned.total;");
        Ok(())
    }
}

fn variables(variables: &[Variable]) -> String {
    joined(variables.iter().map(|variable| format!("v{variable}")), ", ")
}
