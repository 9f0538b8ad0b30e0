//! Writes a deposit of current.
//!
//! A path starts on its own rank, whose sums have room for all of it. So it needs no records, and only this shader rounds it.

use std::fmt::Write;

use super::LoopWriter;
use super::deposit::{PARTS_AT_ONCE, add_to_sums};
use super::spline::SplineFunction;
use crate::dispatch::gpu::wgsl::joined;
use crate::dispatch::plan::particles::confine::OPEN;
use crate::dispatch::plan::particles::spline::{LONGEST_PATH, MOST_POINTS};
use crate::dispatch::plan::particles::{MOST_AXES, status};
use crate::error::Result;

impl LoopWriter<'_> {
    /// Adds the function `port_{port}`, which takes the start, the end, the charge and the missing axes' velocities.
    pub(super) fn write_current(&mut self, port: usize) -> Result<()> {
        let (number, stencils) = self.work.stencils_of(port);
        let (real, points) = (self.real, stencils[0].degree + 1);
        let traced = self.trace(number)?;
        let mut leg = String::from("var in_window = true;\nvar window_place = 0u;\n");
        for axis in self.axes() {
            let [window_first, window_floors, window_stride] =
                self.of_stencil(number, axis, ["window_first", "window_floors", "window_stride"]);
            let [step, first, last] = [1, 2, 3].map(|member| format!("path{axis}.v{member}"));
            let relay =
                self.spline(SplineFunction::Relay, &[step.clone(), first.clone(), last.clone()])?;
            let ends = [
                format!("select({first}, relay{axis} - {step}, is_second)"),
                format!("select(relay{axis}, {last}, is_last)"),
                format!("amount{axis}"),
            ];
            let shape = self.spline(SplineFunction::Leg(points), &ends)?;
            let _ = writeln!(
                leg,
                "let relay{axis} = {relay}.v0;
                let shape{axis} = {shape};
                let first{axis} = cell{axis} + select(0i, i32({step} > {real}(0)) - i32({step} < {real}(0)), is_second);
                let within{axis} = bitcast<u32>(first{axis} - {window_first}) - corner[{axis}];
                in_window &= within{axis} < {window_floors};
                window_place += within{axis} * {window_stride};"
            );
        }
        (0..MOST_AXES).for_each(|component| leg += &self.flows(number, component));
        let dimensions = self.work.axes.len();
        let velocities = (dimensions..MOST_AXES).map(|component| format!(", u{component}: {real}"));
        let [starts, ends] = ["x", "y"].map(|stem| self.parameters(stem, dimensions));
        self.shader.add(format!(
            "fn port_{port}({starts}, {ends}, q: {real}{}) {{
            {traced}var is_second = false;
            loop {{
            let is_last = is_second | !crosses;
            {leg}if is_last {{ break; }}
            is_second = true;
            }}
            }}",
            joined(velocities, "")
        ));
        Ok(())
    }

    /// The statements that set each `path{axis}`, `cell{axis}` and `amount{component}`, and `crosses`, or return.
    fn trace(&mut self, number: usize) -> Result<String> {
        let (real, stencil) = (self.real, self.work.stencils[number]);
        let longest = format!("{real}({LONGEST_PATH:?})");
        let [bound, factor, slowness] = self.of_stencil(number, 0, ["bound", "factor", "slowness"]);
        let mut text =
            String::from("var is_short = true;\nvar is_inside = true;\nvar crosses = false;\n");
        for axis in self.axes() {
            let [origin, scale, low, high, cells, lower, upper, below, above] = self.of_axis(
                axis,
                [
                    "low",
                    "scale",
                    "plain_low",
                    "plain_high",
                    "cells_high",
                    "lower",
                    "upper",
                    "lower_rebound",
                    "upper_rebound",
                ],
            );
            let [first, floors] = self.of_stencil(number, axis, ["path_first", "path_floors"]);
            let (half, whole) = stencil.half_and_whole(axis);
            let end = self.spline(
                SplineFunction::PathEnd,
                &[format!("end{axis}"), cells.clone(), below, above],
            )?;
            let ends = [format!("start{axis}"), format!("{end}.v0")]
                .map(|at| format!("{at} - {real}({half:?})"));
            let path = self.spline(SplineFunction::Path, &ends)?;
            let _ = writeln!(
                text,
                "let start{axis} = (x{axis} - {origin}) * {scale};
                let end{axis} = (y{axis} - {origin}) * {scale};
                let path{axis} = {path};
                let cell{axis} = i32(path{axis}.v0) - ({whole}i);
                is_short &= is_finite_{real}(x{axis}) & is_finite_{real}(y{axis}) & !exceeds_{real}(end{axis} - start{axis}, {longest});
                is_inside &= (start{axis} >= {low}) & (start{axis} < {high}) & (bitcast<u32>(cell{axis} - {first}) < {floors})
                    & (({lower} != {OPEN}u) | (end{axis} >= {real}(0))) & (({upper} != {OPEN}u) | (end{axis} < {cells}));
                crosses |= path{axis}.v1 != {real}(0);
                let amount{axis} = q * {factor};"
            );
        }
        for component in self.work.axes.len()..MOST_AXES {
            let _ = writeln!(
                text,
                "is_short &= !exceeds_{real}(u{component} * {slowness}, {longest});
                let amount{component} = (q * {factor}) * (u{component} * {slowness}) * select({real}(1), {real}(0.5), crosses);"
            );
        }
        let [too_long, above_bound, outside] =
            [status::too_long, status::above_bound, status::outside].map(|word| word(number));
        Ok(format!(
            "{text}let is_bounded = !exceeds_{real}(q, {bound});
            if !(is_short & is_bounded & is_inside) {{
            report(select({too_long}u, select({above_bound}u, {outside}u, is_bounded), is_short));
            return;
            }}\n"
        ))
    }

    /// The statements that add one `component` of a leg.
    fn flows(&mut self, number: usize, component: usize) -> String {
        let (real, own) = (self.real, number + component);
        let stencil = self.work.stencils[own];
        let across = Vec::from_iter(self.axes().filter(|&axis| axis != component));
        let shape = |axis: usize, part: usize, point: usize| {
            format!("shape{axis}.v{}", part * MOST_POINTS + point)
        };

        let mut points = vec![[0; MOST_AXES]];
        for axis in across.iter().copied().chain(self.axes().filter(|&axis| axis == component)) {
            points = Vec::from_iter(points.into_iter().flat_map(|mut point| {
                (0..=stencil.degrees[axis]).map(move |along| {
                    point[axis] = along;
                    point
                })
            }));
        }
        let [window, lowest] = self.of_stencil(own, 0, ["window", "lowest"]);
        let (mut near, mut far) = (Vec::new(), Vec::new());
        let mut place = lowest;
        for axis in self.axes() {
            let [first, window_stride] = self.of_stencil(own, axis, ["first", "window_stride"]);
            near.push(if axis + 1 == self.work.axes.len() { "1u".into() } else { window_stride });
            far.push(self.stride(own, axis));
            place += &format!(" + Position(bitcast<u32>(first{axis} - {first})) * {}", far[axis]);
        }
        let offset = |point: &[usize], strides: &[String]| {
            joined(
                strides.iter().zip(point).map(|(stride, along)| format!(" + {along} * {stride}")),
                "",
            )
        };
        let sums = self.array(stencil.array);
        let mut text = String::new();
        for points in points.chunks(PARTS_AT_ONCE) {
            let (mut parts, mut to_window, mut to_sums) =
                (String::new(), String::new(), Vec::new());
            for (n, point) in points.iter().enumerate() {
                // Each sum is an `fma`, which leaves a driver no choice that could differ between the two branches.
                let weight = match across[..] {
                    [a, b] => {
                        let [means, changes] =
                            [0, 1].map(|part| [a, b].map(|axis| shape(axis, part, point[axis])));
                        format!("fma({}, {})", means.join(", "), changes.join(" * "))
                    }
                    [a] => shape(a, 0, point[a]),
                    _ => format!("{real}(1)"),
                };
                let amount = match self.axes().contains(&component) {
                    true => shape(component, 2, point[component]),
                    false => format!("amount{component}"),
                };
                let _ = writeln!(
                    parts,
                    "let part{n} = {};",
                    self.whole_product(&amount, &weight, true)
                );
                let _ = writeln!(
                    to_window,
                    "add_to_window({window} + window_place{}, part{n});",
                    offset(point, &near)
                );
                to_sums.push((format!("part{n}"), format!("place{}", offset(point, &far))));
            }
            let to_sums = add_to_sums(self.shader, &sums, &to_sums);
            let _ = writeln!(
                text,
                "{{\n{parts}if in_window {{\n{to_window}}} else {{\nlet place = {place};\n{to_sums}}}\n}}"
            );
        }
        text
    }
}
