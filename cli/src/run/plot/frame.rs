//! The box around a plot, with its ticks and their labels.

use super::axis::Axis;
use super::canvas::{Area, Canvas, INK, LABEL_SIZE};

/// The room that `label_x` takes below the box.
pub(super) const FOOT: f64 = 52.0;

#[derive(Clone, Copy)]
pub(super) enum Side {
    Left,
    Right,
    Top,
    Bottom,
}

pub(super) fn outline(canvas: &mut Canvas, area: Area) {
    canvas.add(format_args!(r#"<rect {area} fill="none" stroke="{INK}"/>"#));
}

/// A positive `length` points into the box.
pub(super) fn ticks(canvas: &mut Canvas, area: Area, side: Side, axis: &Axis, length: f64) {
    let mut path = String::new();
    for tick in &axis.ticks {
        let length = if tick.label.is_some() { length } else { length / 2.0 };
        let (x, y) = (area.x(tick.fraction), area.y(tick.fraction));
        let (x, y, direction, length) = match side {
            Side::Left => (area.left, y, 'h', length),
            Side::Right => (area.right(), y, 'h', -length),
            Side::Top => (x, area.top, 'v', length),
            Side::Bottom => (x, area.bottom(), 'v', -length),
        };
        path += &format!("M{x:.1} {y:.1}{direction}{length}");
    }
    canvas.add(format_args!(r#"<path d="{path}" fill="none" stroke="{INK}" stroke-width="0.8"/>"#));
}

pub(super) fn grid(canvas: &mut Canvas, area: Area, x: &Axis, y: &Axis) {
    let majors = |axis: &Axis| -> Vec<f64> {
        axis.ticks.iter().filter(|tick| tick.label.is_some()).map(|tick| tick.fraction).collect()
    };
    let Area { left, top, width, height } = area;
    let upright = majors(x).into_iter().map(|at| format!("M{:.1} {top}v{height}", area.x(at)));
    let level = majors(y).into_iter().map(|at| format!("M{left} {:.1}h{width}", area.y(at)));
    let path: String = upright.chain(level).collect();
    canvas.add(format_args!(
        r##"<path d="{path}" fill="none" stroke="#e8e8e8" stroke-width="0.8"/>"##
    ));
}

pub(super) fn tick_labels(canvas: &mut Canvas, area: Area, side: Side, axis: &Axis) {
    for tick in &axis.ticks {
        let Some(label) = &tick.label else { continue };
        let (x, y) = (area.x(tick.fraction), area.y(tick.fraction) + 4.8);
        match side {
            Side::Left => canvas.text([area.left - 8.0, y], "end", label),
            Side::Right => canvas.text([area.right() + 7.0, y], "start", label),
            Side::Top | Side::Bottom => canvas.text([x, area.bottom() + 20.0], "middle", label),
        }
    }
}

pub(super) fn label_x(canvas: &mut Canvas, area: Area, axis: &Axis, label: &str) {
    tick_labels(canvas, area, Side::Bottom, axis);
    let y = area.bottom() + 41.0;
    canvas.label([area.x(0.5), y], LABEL_SIZE, area.width - 90.0, false, label);
    canvas.text([area.right(), y], "end", &axis.note);
}

/// The label stands `distance` to the left of the box.
pub(super) fn label_y(canvas: &mut Canvas, area: Area, axis: &Axis, label: &str, distance: f64) {
    tick_labels(canvas, area, Side::Left, axis);
    canvas.label([area.left - distance, area.y(0.5)], LABEL_SIZE, area.height + 24.0, true, label);
    canvas.text([area.left, area.top - 7.0], "start", &axis.note);
}
