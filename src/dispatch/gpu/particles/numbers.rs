//! The numbers that the host gives the shaders of a loop over particles.

use super::windows::GroupWindows;
use crate::dispatch::plan::particles::ParticleLoop;
use crate::dispatch::plan::particles::stencil::Stencil;
use crate::kernel::scalar::ScalarType::{self, Bool, I32, I64, U32, U64};
use crate::layout::AXES;

/// Names a number. Those of a stencil that do not depend on the axis go under axis 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::dispatch::gpu) enum Key {
    Loop(&'static str),
    Axis(usize, &'static str),
    Stencil(usize, usize, &'static str),
}

/// Their order depends only on what is built into the shader, which can therefore keep it.
/// Those of type `u64` are positions.
pub(in crate::dispatch::gpu) struct LoopNumbers {
    keys: Vec<(Key, ScalarType)>,
    pub(super) words: Vec<u64>,
}

impl LoopNumbers {
    pub(super) fn new(work: &ParticleLoop, windows: &GroupWindows) -> Self {
        let most = 8 + work.axes.len() * (19 + 14 * work.stencils.len());
        let mut numbers = Self { keys: Vec::with_capacity(most), words: Vec::with_capacity(most) };
        let counts =
            ["first_item", "groups", "listed", "unlisted", "item_size", "count", "window_words"];
        numbers.add(Key::Loop, U32, counts.map(|name| (name, 0.0)));
        numbers.add(Key::Loop, I64, [("zero", 0.0)]);
        for (number, axis) in work.axes.iter().enumerate() {
            let key = |name| Key::Axis(number, name);
            let [_, cells_high, cells_last, _] = axis.ends_in_cells(work.real);
            let plain = axis.plain_deposits();
            numbers.add(
                key,
                work.real,
                ["low", "high", "last", "length"].into_iter().zip(axis.ends),
            );
            numbers.add(
                key,
                work.real,
                [("scale", axis.scale), ("own_low", axis.own[0]), ("own_high", axis.own[1])],
            );
            numbers.add(
                key,
                work.real,
                [("zero", 0.0), ("cells_high", cells_high), ("cells_last", cells_last)],
            );
            numbers.add(key, work.real, ["plain_low", "plain_high"].into_iter().zip(plain));
            numbers.add(
                key,
                work.real,
                ["lower_rebound", "upper_rebound"].into_iter().zip(axis.rebounds()),
            );
            numbers.add(key, U32, ["lower", "upper"].into_iter().zip(axis.faces.map(f64::from)));
            numbers.add(
                key,
                Bool,
                ["is_first", "is_last"].into_iter().zip(axis.is_at_end.map(f64::from)),
            );
            numbers.add(key, I32, [("cells", axis.cells as f64)]);
        }
        let mut used = 0;
        for (number, stencil) in work.stencils.iter().enumerate() {
            numbers.add_array(work, number, stencil);
            match windows.extent(work, number) {
                Some(extent) if stencil.fixed_point.is_some() => {
                    used += numbers.add_window(work, number, stencil, used, extent)
                }
                Some(extent) => _ = numbers.add_window(work, number, stencil, 0, extent),
                None => {}
            }
        }
        numbers.set("window_words", used);
        numbers
    }

    fn add_array(&mut self, work: &ParticleLoop, number: usize, stencil: &Stencil) {
        let geometry = &work.launch.arrays()[stencil.array].geometry;
        let components = (stencil.components / geometry.split.count) as f64;
        let (bound, factor) =
            stencil.fixed_point.map_or((0.0, 0.0), |fixed| (fixed.bound, fixed.scale));
        self.add(
            |name| Key::Stencil(number, 0, name),
            U64,
            [("lowest", geometry.first as f64 * components)],
        );
        self.add(
            |name| Key::Stencil(number, 0, name),
            work.real,
            [("bound", bound), ("factor", factor)],
        );
        for axis in 0..work.axes.len() {
            let key = |name| Key::Stencil(number, axis, name);
            let wide = AXES - work.axes.len() + axis;
            let (_, whole) = stencil.half_and_whole(axis);
            let first = geometry.cells.begin()[wide] as f64;
            let floors = geometry.cells.shape()[wide].saturating_sub(stencil.degrees[axis]) as f64;
            self.add(key, I32, [("first", first), ("first_floor", first + whole as f64)]);
            self.add(key, U32, [("floors", floors)]);
            self.add(key, U64, [("stride", geometry.strides[wide] as f64 * components)]);
        }
        if let Some(slowness) = stencil
            .fixed_point
            .and_then(|fixed| fixed.slowness)
            .filter(|_| stencil.first_component == 0)
        {
            self.add(|name| Key::Stencil(number, 0, name), work.real, [("slowness", slowness)]);
            // A path may step a cell either way.
            let points = work.shared_points(stencil.port);
            for (axis, wide) in (AXES - work.axes.len()..AXES).enumerate() {
                let key = |name| Key::Stencil(number, axis, name);
                self.add(key, I32, [("path_first", (points.begin()[wide] + 1) as f64)]);
                self.add(
                    key,
                    U32,
                    [(
                        "path_floors",
                        points.shape()[wide].saturating_sub(stencil.degree + 2) as f64,
                    )],
                );
            }
        }
    }

    /// Centres a cube of this `extent` on the tile, from the word `start` on, and returns
    /// its words.
    fn add_window(
        &mut self,
        work: &ParticleLoop,
        number: usize,
        stencil: &Stencil,
        start: usize,
        extent: usize,
    ) -> usize {
        let dimensions = work.axes.len() as u32;
        let length = extent.pow(dimensions) * stencil.components;
        self.add(
            |name| Key::Stencil(number, 0, name),
            U32,
            [("window", start as f64), ("window_length", length as f64)],
        );
        for (position, axis) in work.axes.iter().enumerate() {
            let key = |name| Key::Stencil(number, position, name);
            // The particles that it holds start at `half + whole` cells beyond its first point.
            let (half, whole) = stencil.half_and_whole(position);
            let degree =
                if stencil.is_current() { stencil.degree } else { stencil.degrees[position] };
            let margin = 0.5 * (extent as f64 - degree as f64 - axis.tile as f64);
            let first = axis.first_cell - whole - (margin + half).floor() as i64;
            let stride = extent.pow(dimensions - 1 - position as u32) * stencil.components;
            self.add(key, I32, [("window_first", first as f64)]);
            self.add(
                key,
                U32,
                [
                    ("window_floors", extent.saturating_sub(stencil.degree) as f64),
                    ("window_stride", stride as f64),
                ],
            );
        }
        length
    }

    fn add(
        &mut self,
        key: impl Fn(&'static str) -> Key,
        ty: ScalarType,
        numbers: impl IntoIterator<Item = (&'static str, f64)>,
    ) {
        for (name, number) in numbers {
            self.keys.push((key(name), ty));
            self.words.push(if ty.is_float() {
                ty.float(number)
            } else {
                ty.wrap((number as i64).into())
            });
        }
    }

    /// Changes a count of the loop as a whole.
    pub(super) fn set(&mut self, name: &'static str, count: usize) {
        let (position, _) = self.find(Key::Loop(name));
        self.words[position] = count as u64;
    }

    /// Its position among the words, and its type.
    pub(in crate::dispatch::gpu) fn find(&self, key: Key) -> (usize, ScalarType) {
        let position = self.keys.iter().position(|(known, _)| *known == key);
        let position = position.unwrap_or_else(|| unreachable!("the host has no number {key:?}"));
        (position, self.keys[position].1)
    }
}
