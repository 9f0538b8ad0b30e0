//! Writes a deposit, in whole numbers.
//!
//! A group adds to a window around its tile, as pairs of 32-bit atomics with a carry, which are
//! faster there than those of 64 bits. Points outside it go to the rank's sums, and points outside
//! those to a record, which another rank's shader replays. Two shaders must then agree to the bit,
//! so both take exact weights and products.

use std::fmt::Write;

use super::spline::SplineFunction;
use super::{LoopWriter, RECORDS};
use crate::dispatch::gpu::particles::numbers::{Key, LoopNumbers};
use crate::dispatch::gpu::wgsl::operation::{from_word, to_word};
use crate::dispatch::gpu::wgsl::storage::CellType;
use crate::dispatch::gpu::wgsl::{Binding, Shader, joined};
use crate::dispatch::plan::particles::confine::PERIODIC;
use crate::dispatch::plan::particles::stencil::{LOW_BITS, Stencil};
use crate::dispatch::plan::particles::{ParticleLoop, status};
use crate::dispatch::shape::frame::GROUP_THREADS;
use crate::error::Result;
use crate::kernel::scalar::ScalarType;

/// More would hold too many registers.
pub(super) const PARTS_AT_ONCE: usize = 16;

/// What a point gets, and its place.
type PointShare = (String, String);

pub(super) fn add_to_sums(shader: &mut Shader, sums: &str, parts: &[PointShare]) -> String {
    shader.declare(&format!("add_to_{sums}"), |shader| {
        let low = shader.atomic(
            "atomicAdd",
            sums,
            "2 * place",
            &format!("part & {}li", (1 << LOW_BITS) - 1),
        );
        let high =
            shader.atomic("atomicAdd", sums, "2 * place + 1", &format!("part >> {LOW_BITS}u"));
        format!("fn add_to_{sums}(place: Position, part: i64) {{\n{low};\n{high};\n}}")
    });
    joined(parts.iter().map(|(part, place)| format!("add_to_{sums}({place}, {part});\n")), "")
}

impl LoopWriter<'_> {
    /// Declares the windows' memory, and gives the statements that clear it.
    pub(super) fn write_windows(&mut self, words: usize, threads: usize) -> String {
        ["window_low", "window_high"]
            .iter()
            .for_each(|name| self.shader.workgroup_array(name, "atomic<u32>", 4, words));
        self.shader.add(
            "fn add_to_window(place: u32, part: i64) {
            let bits = bitcast<u64>(part);
            let low = u32(bits);
            let high = u32(bits >> 32u) + u32(atomicAdd(&window_low[place], low) > ~low);
            if high != 0u { atomicAdd(&window_high[place], high); }
            }",
        );
        format!(
            "for (var n = thread; n < {}; n += {threads}u) {{
            atomicStore(&window_low[n], 0u);
            atomicStore(&window_high[n], 0u);
            }}\n",
            self.number(Key::Loop("window_words"))
        )
    }

    /// Adds the function `port_{port}`, and gives the statements that empty its windows.
    pub(super) fn write_deposit(&mut self, port: usize, threads: usize) -> Result<String> {
        let (first, stencils) = self.work.stencils_of(port);
        let mut calls = String::new();
        let mut flushes = String::new();
        for (number, stencil) in (first..).zip(stencils) {
            let sums = self.array(stencil.array);
            flushes += &self.flush(number, stencil, &sums, threads);
            if !stencil.is_current() {
                self.write_stencil(number, stencil, &sums)?;
                let amounts =
                    (0..stencil.components).map(|n| format!("q{}", stencil.first_component + n));
                let arguments =
                    joined(self.axes().map(|axis| format!("x{axis}")).chain(amounts), ", ");
                let _ = writeln!(calls, "deposit_{number}({arguments});");
            }
        }
        if stencils[0].is_current() {
            return self.write_current(port).map(|()| flushes);
        }
        let components = self.work.launch.arguments.ports[port].value.scalar_count();
        let position = self.parameters("x", self.work.axes.len());
        let amounts = self.parameters("q", components);
        self.shader.add(format!("fn port_{port}({position}, {amounts}) {{\n{calls}}}"));
        Ok(flushes)
    }

    fn write_stencil(&mut self, number: usize, stencil: &Stencil, sums: &str) -> Result<()> {
        let checked = self.check(number, stencil)?;
        let located = self.locate(number, stencil);
        let [window, lowest] = self.of_stencil(number, 0, ["window", "lowest"]);
        let mut placed =
            format!("var in_window = true;\nvar window_place = {window};\nvar place = {lowest};\n");
        let mut steps = Vec::new();
        for axis in self.axes() {
            let [first, window_first, window_floors, window_stride] = self.of_stencil(
                number,
                axis,
                ["first", "window_first", "window_floors", "window_stride"],
            );
            let stride = self.stride(number, axis);
            let _ = writeln!(
                placed,
                "let within{axis} = bitcast<u32>(first{axis} - {window_first}) - corner[{axis}];
                in_window &= within{axis} < {window_floors};
                window_place += within{axis} * {window_stride};
                place += Position(bitcast<u32>(first{axis} - {first})) * {stride};"
            );
            steps.push(format!("select({stride}, Position({window_stride}), in_window)"));
        }
        let spread = self.spread(stencil, &steps, |shader, parts| {
            let to_window =
                parts.iter().map(|(part, place)| format!("add_to_window(u32({place}), {part});\n"));
            format!(
                "if in_window {{\n{}}} else {{\n{}}}\n",
                joined(to_window, ""),
                add_to_sums(shader, sums, parts)
            )
        })?;
        let position = self.parameters("x", self.work.axes.len());
        let amounts = self.parameters("q", stencil.components);
        self.shader.add(format!(
            "fn deposit_{number}({position}, {amounts}) {{
            {checked}{located}{placed}place = select(place, Position(window_place), in_window);
            {spread}}}"
        ));
        Ok(())
    }

    /// The statements that set each `s{axis}` to the position in cells after the faces have acted
    /// on it, or return.
    fn check(&mut self, number: usize, stencil: &Stencil) -> Result<String> {
        let real = self.real;
        let [bound] = self.of_stencil(number, 0, ["bound"]);
        let mut scaled = String::new();
        let mut confined = String::new();
        let mut is_finite = Vec::new();
        let mut is_plain = Vec::new();
        for axis in self.axes() {
            let [origin, scale, low, high] =
                self.of_axis(axis, ["low", "scale", "plain_low", "plain_high"]);
            let plain = format!("((s{axis} >= {low}) & (s{axis} < {high}))");
            let call = self.confine(
                axis,
                &format!("s{axis}"),
                ["zero", "cells_high", "cells_last", "cells_high"],
            )?;
            let _ = writeln!(scaled, "var s{axis} = (x{axis} - {origin}) * {scale};");
            let _ = writeln!(
                confined,
                "if !{plain} {{ let fate = {call}; s{axis} = fate.v0; absorbed |= fate.v2; }}"
            );
            is_finite.push(format!("is_finite_{real}(s{axis})"));
            is_plain.push(plain);
        }
        let is_bounded =
            (0..stencil.components).map(|n| format!("!exceeds_{real}(q{n}, {bound})")).collect();
        let [is_finite, is_plain, is_bounded] =
            [is_finite, is_plain, is_bounded].map(|tests| joined(tests, " & "));
        let outside = status::outside(number);
        let above_bound = status::above_bound(number);
        Ok(format!(
            "{scaled}if !({is_finite} & {is_plain} & {is_bounded}) {{
            if !({is_finite}) {{ report({outside}u); return; }}
            if !({is_bounded}) {{ report({above_bound}u); return; }}
            var absorbed = 0u;
            {confined}if absorbed != 0u {{ return; }}
            if !({is_plain}) {{ report({outside}u); return; }}
            }}\n"
        ))
    }

    /// The statements that set each `first{axis}`, `fraction{axis}` and `amount{n}` for points that
    /// are in the rank's sums, and else record them and return.
    fn locate(&mut self, number: usize, stencil: &Stencil) -> String {
        let mut text = String::new();
        let mut wrapped = String::new();
        let mut in_sums = Vec::new();
        let mut record = vec![format!("{number}lu")];
        for axis in self.axes() {
            let [cells, lower] = self.of_axis(axis, ["cells", "lower"]);
            let [first, floors] = self.of_stencil(number, axis, ["first", "floors"]);
            let (half, whole) = stencil.half_and_whole(axis);
            let half = format!("{}({half:?})", self.real);
            let _ = writeln!(
                text,
                "let floor{axis} = floor(s{axis} - {half});
                let fraction{axis} = s{axis} - {half} - floor{axis};
                var first{axis} = i32(floor{axis}) - ({whole}i);"
            );
            // Some periods are added, since Vulkan divides only positive numbers as Rust does.
            let periods =
                format!("(first{axis} + {}i + 4i * {cells}) / {cells} - 4i", stencil.middle(0));
            let _ = writeln!(
                wrapped,
                "if {lower} == {PERIODIC}u {{ first{axis} -= ({periods}) * {cells}; }}"
            );
            in_sums.push(format!("(bitcast<u32>(first{axis} - {first}) < {floors})"));
            record.extend([
                format!("bitcast<u64>(i64(first{axis}))"),
                to_word(&format!("fraction{axis}"), self.work.real),
            ]);
        }
        let [factor] = self.of_stencil(number, 0, ["factor"]);
        for n in 0..stencil.components {
            let _ = writeln!(text, "let amount{n} = q{n} * {factor};");
            record.push(to_word(&format!("amount{n}"), self.work.real));
        }
        self.shader.bind(
            Binding::Extra(RECORDS),
            "records",
            CellType::Scalar(ScalarType::U64),
            false,
        );
        let stores = joined(
            record
                .iter()
                .enumerate()
                .map(|(n, word)| format!("set_records(record + {n}u, {word});\n")),
            "",
        );
        format!(
            "{text}if !({0}) {{
            {wrapped}if !({0}) {{
            let record = {1};
            {stores}return;
            }}
            }}\n",
            joined(in_sums, " & "),
            self.shader.atomic(
                "atomicAdd",
                "status",
                &format!("{}u", status::RECORDED),
                &format!("{}u", record.len())
            ),
        )
    }

    /// The statements that share each `amount{n}` among the points from `place` on, by the
    /// `fraction{axis}`.
    fn spread(
        &mut self,
        stencil: &Stencil,
        steps: &[String],
        add: impl Fn(&mut Shader, &[PointShare]) -> String,
    ) -> Result<String> {
        let mut text = String::new();
        for (axis, step) in steps.iter().enumerate() {
            let weights = self.spline(
                SplineFunction::ExactWeights(stencil.degree + 1),
                &[format!("fraction{axis}")],
            )?;
            let _ = writeln!(text, "let step{axis} = {step};\nlet weights{axis} = {weights};");
        }
        for component in 0..stencil.components {
            let mut parts = vec![(format!("amount{component}"), format!("place + {component}"))];
            for axis in self.axes() {
                let is_last = axis + 1 == steps.len();
                let (mut shares, mut definitions) = (Vec::new(), Vec::new());
                for ((amount, place), point) in
                    parts.iter().flat_map(|part| (0..=stencil.degree).map(move |n| (part, n)))
                {
                    let weight = format!("weights{axis}.v{point}");
                    let share = if is_last {
                        self.whole_product(amount, &weight, false)
                    } else {
                        self.exact_product(amount, &weight)
                    };
                    definitions.push(format!("let {amount}_{point} = {share};\n"));
                    shares.push((
                        format!("{amount}_{point}"),
                        format!("{place} + {point} * step{axis}"),
                    ));
                }
                for (definitions, shares) in
                    definitions.chunks(PARTS_AT_ONCE).zip(shares.chunks(PARTS_AT_ONCE))
                {
                    text += &definitions.concat();
                    text.extend(is_last.then(|| add(self.shader, shares)));
                }
                parts = shares;
            }
        }
        Ok(text)
    }

    /// The statements that add a stencil's window to its sums. What is not zero lies within those.
    fn flush(&mut self, number: usize, stencil: &Stencil, sums: &str, threads: usize) -> String {
        let [window, length, lowest] =
            self.of_stencil(number, 0, ["window", "window_length", "lowest"]);
        let mut place = format!(
            "var place = {lowest} + Position(n % {}u);\nvar rest = n;\n",
            stencil.components
        );
        for axis in self.axes() {
            let [window_first, window_stride, first] =
                self.of_stencil(number, axis, ["window_first", "window_stride", "first"]);
            let _ = writeln!(
                place,
                "place += Position(rest / {window_stride} + corner[{axis}] + bitcast<u32>({window_first} - {first})) * {};
                rest %= {window_stride};",
                self.stride(number, axis)
            );
        }
        let add = add_to_sums(self.shader, sums, &[("bitcast<i64>(sum)".into(), "place".into())]);
        format!(
            "for (var n = thread; n < {length}; n += {threads}u) {{
            let high = u64(atomicLoad(&window_high[{window} + n]));
            let sum = (high << 32u) | u64(atomicLoad(&window_low[{window} + n]));
            if sum != 0lu {{
            {place}{add}}}
            }}\n"
        )
    }
}

/// A thread for each of the records in the second binding, which it adds to the sums in the first.
pub(in crate::dispatch::gpu) fn write_replay(
    shader: &mut Shader,
    work: &ParticleLoop,
    numbers: &LoopNumbers,
    number: usize,
) -> Result<()> {
    shader.bind_long(0, "sums", CellType::Atomic(ScalarType::I64), false);
    shader.bind(Binding::Extra(1), "records", CellType::Scalar(ScalarType::U64), true);
    let mut writer = LoopWriter::new(shader, work, numbers);
    let stencil = &work.stencils[number];
    let mut text = format!("var place = {};\n", writer.number(Key::Stencil(number, 0, "lowest")));
    let mut steps = Vec::new();
    let word = |position: usize| format!("records(record + {position}u)");
    for axis in writer.axes() {
        let [first] = writer.of_stencil(number, axis, ["first"]);
        steps.push(writer.stride(number, axis));
        let _ = writeln!(
            text,
            "place += Position(u32({}) - bitcast<u32>({first})) * {};",
            word(1 + 2 * axis),
            steps[axis]
        );
        let _ =
            writeln!(text, "let fraction{axis} = {};", from_word(&word(2 + 2 * axis), work.real));
    }
    for component in 0..stencil.components {
        let _ = writeln!(
            text,
            "let amount{component} = {};",
            from_word(&word(1 + 2 * work.axes.len() + component), work.real)
        );
    }
    text += &writer.spread(stencil, &steps, |shader, parts| add_to_sums(shader, "sums", parts))?;
    let count = writer.number(Key::Loop("count"));
    let words = stencil.record_words(work.axes.len());
    let entry = shader.entry(GROUP_THREADS);
    shader.add(format!(
        "{entry}
        let number = group * {GROUP_THREADS}u + thread;
        if number >= {count} {{ return; }}
        let record = number * {words}u;
        {text}}}"
    ));
    Ok(())
}
