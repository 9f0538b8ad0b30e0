//! Writes a gather. The cache serves its loads: a copy of the field in a group's memory is slower.

use std::fmt::Write;

use super::{LoopWriter, recurrence};
use crate::dispatch::gpu::particles::numbers::Key;
use crate::dispatch::plan::particles::status;
use crate::dispatch::plan::particles::stencil::Stencil;

impl LoopWriter<'_> {
    /// Adds the function `port_{port}`, which gives zeros for a position that is out of reach.
    pub(super) fn write_gather(&mut self, port: usize) {
        let values = self.shader.values(&self.work.launch.arguments.ports[port].value.scalars());
        let mut body = String::new();
        for (number, stencil) in self.work.stencils.iter().enumerate() {
            if stencil.port == port {
                let _ = writeln!(body, "{{\n{}}}", self.interpolation(number, stencil));
            }
        }
        let position = self.parameters("x", self.work.axes.len());
        self.shader.add(format!("fn port_{port}({position}) -> {values} {{\nvar value = {values}();\n{body}return value;\n}}"));
    }

    fn interpolation(&mut self, number: usize, stencil: &Stencil) -> String {
        let real = self.real;
        let array = self.array(stencil.array);
        let mut text = format!(
            "var inside = true;\nvar place = {};\n",
            self.number(Key::Stencil(number, 0, "lowest"))
        );
        let mut strides = Vec::new();
        for axis in self.axes() {
            let [origin, scale] = self.of_axis(axis, ["low", "scale"]);
            let [half, first_floor, floors] =
                self.of_stencil(number, axis, ["half", "first_floor", "floors"]);
            strides.push(self.stride(number, axis));
            let _ = writeln!(
                text,
                "let u{axis} = (x{axis} - {origin}) * {scale} - {half};
                let floor{axis} = floor(u{axis});
                let point{axis} = bitcast<u32>(i32(floor{axis}) - {first_floor});
                inside &= is_finite_{real}(x{axis}) & (point{axis} < {floors});
                place += Position(point{axis}) * {};
                let fraction{axis} = u{axis} - floor{axis};",
                strides[axis]
            );
            let pass = |weight: &str, numerator: &str, level| match level {
                1 => numerator.to_owned(),
                _ => format!("{weight} * {numerator} * {real}({:?})", 1.0 / level as f64),
            };
            let stem = format!("weight{axis}_");
            let one = format!("{real}(1)");
            text += &recurrence(
                &stem,
                stencil.degree,
                &one,
                &format!("fraction{axis}"),
                self.work.real,
                pass,
            );
        }
        text += "if inside {\n";
        for component in 0..stencil.components {
            let sum =
                weighted_sum(&array, &format!("place + {component}"), &strides, 0, stencil.degree);
            let _ = writeln!(text, "value.v{} = {sum};", stencil.first_component + component);
        }
        text + &format!("}} else {{ report({}u); }}\n", status::outside(number))
    }
}

/// The interpolation along `axis` and the later ones.
fn weighted_sum(
    array: &str,
    place: &str,
    strides: &[String],
    axis: usize,
    degree: usize,
) -> String {
    let Some(stride) = strides.get(axis) else { return format!("{array}({place})") };
    (0..=degree).fold(String::new(), |sum, point| {
        let place = format!("{place} + {point} * {stride}");
        let rest = weighted_sum(array, &place, strides, axis + 1, degree);
        match point {
            0 => format!("(weight{axis}_0 * {rest})"),
            _ => format!("fma(weight{axis}_{point}, {rest}, {sum})"),
        }
    })
}
