//! Writes a gather.
//!
//! The threads of a subgroup read all over their tile. A cache takes about twice as many turns for that
//! as a group's own memory, so where there is room, a group first copies the field around its tile.

use std::fmt::Write;

use super::LoopWriter;
use super::spline::SplineFunction;
use crate::dispatch::gpu::particles::numbers::Key;
use crate::dispatch::plan::particles::status;
use crate::dispatch::plan::particles::stencil::Stencil;
use crate::error::Result;

/// A group makes a copy if it has a particle for so many of its numbers.
const NUMBERS_FOR_A_PARTICLE: usize = 8;

/// The loads that a thread has under way while it copies.
const LOADS_AT_ONCE: usize = 4;

impl LoopWriter<'_> {
    /// Adds the function `port_{port}`, which gives zeros for a position that is out of reach. Gives
    /// the statements that make the `copies` which it reads.
    pub(super) fn write_gather(
        &mut self,
        port: usize,
        copies: &[usize],
        threads: usize,
    ) -> Result<String> {
        let values = self.shader.values(&self.work.launch.arguments.ports[port].value.scalars());
        let mut body = String::new();
        let mut start = String::new();
        for (number, stencil) in self.work.stencils.iter().enumerate() {
            if stencil.port == port {
                let extent = copies[number];
                let _ = writeln!(body, "{{\n{}}}", self.interpolation(number, stencil, extent)?);
                if extent > 0 {
                    start += &self.copy(number, stencil, extent, threads);
                }
            }
        }
        let position = self.parameters("x", self.work.axes.len());
        self.shader.add(format!("fn port_{port}({position}) -> {values} {{\nvar value = {values}();\n{body}return value;\n}}"));
        Ok(start)
    }

    /// Those of a copy of this `extent`, in scalars.
    fn strides_in_copy(&self, stencil: &Stencil, extent: usize) -> Vec<usize> {
        self.axes().rev().map(|later| extent.pow(later as u32) * stencil.components).collect()
    }

    /// The expression that takes a place in a copy along `axis` to one in the field's array.
    fn start_of_copy(&mut self, number: usize, axis: usize) -> String {
        let [first, window_first] = self.of_stencil(number, axis, ["first", "window_first"]);
        format!("(corner[{axis}] + bitcast<u32>({window_first} - {first}))")
    }

    /// The statements that fill `field_{number}`. What lies outside the array is never read.
    fn copy(&mut self, number: usize, stencil: &Stencil, extent: usize, threads: usize) -> String {
        let real = self.real;
        let strides = self.strides_in_copy(stencil, extent);
        let length = extent * strides[0];
        self.shader.workgroup_array(
            &format!("field_{number}"),
            real,
            self.work.real.bits() as usize / 8,
            length,
        );
        let [lowest] = self.of_stencil(number, 0, ["lowest"]);
        let second = self.shader.component_at(stencil.array, "Position(0)", 1);
        let mut place =
            format!("var place = {lowest} + Position(n % {}u) * ({second});\n", stencil.components);
        for (axis, within) in strides.into_iter().enumerate() {
            let [floors] = self.of_stencil(number, axis, ["floors"]);
            let point = format!("n / {within}u % {extent}u + {}", self.start_of_copy(number, axis));
            let last = format!("{floors} + {}u - 1u", stencil.degrees[axis]);
            let _ = writeln!(
                place,
                "place += Position(min({point}, {last})) * {};",
                self.stride(number, axis)
            );
        }
        let array = self.array(stencil.array);
        self.shader.add(format!(
            "var<private> has_field_{number}: bool;
            fn original_{number}(n: u32) -> {real} {{\n{place}return {array}(place);\n}}"
        ));
        let mut loads = String::new();
        let mut stores = String::new();
        for turn in 0..LOADS_AT_ONCE {
            let n = format!("n + {}u", turn * threads);
            let _ = writeln!(loads, "let own_{turn} = original_{number}({n});");
            let _ = writeln!(stores, "if {n} < {length}u {{ field_{number}[{n}] = own_{turn}; }}");
        }
        format!(
            "has_field_{number} = sorted_slots > {}u;
            if has_field_{number} {{
            for (var n = thread; n < {length}u; n += {}u) {{\n{loads}{stores}}}
            }}\n",
            length / NUMBERS_FOR_A_PARTICLE,
            LOADS_AT_ONCE * threads
        )
    }

    fn interpolation(&mut self, number: usize, stencil: &Stencil, extent: usize) -> Result<String> {
        let real = self.real;
        let array = self.array(stencil.array);
        let mut text = format!(
            "var inside = true;\nvar place = {};\n",
            self.number(Key::Stencil(number, 0, "lowest"))
        );
        let mut strides = Vec::new();
        for axis in self.axes() {
            let [origin, scale] = self.of_axis(axis, ["low", "scale"]);
            let [first_floor, floors] = self.of_stencil(number, axis, ["first_floor", "floors"]);
            // As a constant, so that the components which have the same share their weights.
            let half = format!("{real}({:?})", stencil.half_and_whole(axis).0);
            let fraction = format!("u{axis} - floor{axis}");
            let weights =
                self.spline(SplineFunction::Weights(stencil.degrees[axis] + 1), &[fraction])?;
            strides.push(self.stride(number, axis));
            let _ = writeln!(
                text,
                "let u{axis} = (x{axis} - {origin}) * {scale} - {half};
                let floor{axis} = floor(u{axis});
                let point{axis} = bitcast<u32>(i32(floor{axis}) - {first_floor});
                inside &= is_finite_{real}(x{axis}) & (point{axis} < {floors});
                place += Position(point{axis}) * {};
                let weights{axis} = {weights};",
                strides[axis]
            );
        }
        let sums = |load: &dyn Fn(&str) -> String, places: Vec<String>, strides: &[String]| {
            String::from_iter(places.iter().enumerate().map(|(component, place)| {
                let sum = weighted_sum(load, place, strides, 0, &stencil.degrees);
                format!("value.v{} = {sum};\n", stencil.first_component + component)
            }))
        };
        if extent > 0 {
            let strides = self.strides_in_copy(stencil, extent);
            let _ = writeln!(text, "var in_copy = inside & has_field_{number};\nvar near = 0u;");
            for (axis, stride) in strides.iter().enumerate() {
                let _ = writeln!(
                    text,
                    "let within{axis} = point{axis} - {};
                    in_copy &= within{axis} < {}u;
                    near += within{axis} * {stride}u;",
                    self.start_of_copy(number, axis),
                    extent - stencil.degrees[axis]
                );
            }
            let strides = Vec::from_iter(strides.iter().map(usize::to_string));
            let places = (0..stencil.components).map(|n| format!("near + {n}")).collect();
            let from_copy = sums(&|place| format!("field_{number}[{place}]"), places, &strides);
            let _ = write!(text, "if in_copy {{\n{from_copy}}} else ");
        }
        let places =
            (0..stencil.components).map(|n| self.shader.component_at(stencil.array, "place", n));
        let from_field = sums(&|place| format!("{array}({place})"), places.collect(), &strides);
        let outside = status::outside(number);
        Ok(format!("{text}if inside {{\n{from_field}}} else {{ report({outside}u); }}\n"))
    }
}

/// The interpolation along `axis` and the later ones. It leaves a driver nothing to fuse, so a copy
/// gives the same bits as the field.
fn weighted_sum(
    load: &dyn Fn(&str) -> String,
    place: &str,
    strides: &[String],
    axis: usize,
    degrees: &[usize],
) -> String {
    let Some(stride) = strides.get(axis) else { return load(place) };
    (0..=degrees[axis]).fold(String::new(), |sum, point| {
        let place = format!("{place} + {point} * {stride}");
        let rest = weighted_sum(load, &place, strides, axis + 1, degrees);
        match point {
            0 if degrees[axis] == 0 => rest,
            0 => format!("(weights{axis}.v0 * {rest})"),
            _ => format!("fma(weights{axis}.v{point}, {rest}, {sum})"),
        }
    })
}
