//! Curves against time.

use super::axis::{Axis, extent};
use super::canvas::{Area, Canvas, WIDTH};
use super::frame::{self, Side};
use super::{Curve, Panel, legend, trace};

const LEFT: f64 = 84.0;
const PLOT_WIDTH: f64 = WIDTH - LEFT - 24.0;
const FIRST_HEIGHT: f64 = 290.0;
const OTHER_HEIGHT: f64 = 150.0;
/// Kept free of the legend for the axis's factor.
const NOTE_WIDTH: f64 = 60.0;

/// Below this much of its largest value, a double holds only rounding error.
const MOST_DECADES: f64 = 16.0;
/// The share of a curve's points that may be dips, of which only the top decade is shown.
const DIPS: f64 = 0.05;

/// Panels one above the other on one time axis; the first is the tallest.
pub(crate) fn curves(title: &str, x_label: &str, panels: &[Panel]) -> Result<String, String> {
    if panels.is_empty() {
        return Err("a figure needs one panel or more".into());
    }
    let points = panels.iter().flat_map(|panel| &panel.curves).flat_map(|curve| &curve.points);
    let x = Axis::linear(extent(points.map(|point| point.0)), 0.0, 10.0);
    let (mut canvas, mut top) = Canvas::new(title);
    for (index, panel) in panels.iter().enumerate() {
        let room = PLOT_WIDTH - NOTE_WIDTH;
        top += legend::draw(&mut canvas, panel, top, LEFT + PLOT_WIDTH, room) + 9.0;
        let height = if index == 0 { FIRST_HEIGHT } else { OTHER_HEIGHT };
        let area = Area { left: LEFT, top: top + 0.5, width: PLOT_WIDTH, height };
        let y = vertical_axis(panel, height);

        frame::grid(&mut canvas, area, &x, &y);
        // A little wider than the box, so that a dot at either end is whole.
        let clip = Area { left: area.left - 3.0, width: area.width + 6.0, ..area };
        canvas.add(format_args!(r#"<clipPath id="panel{index}"><rect {clip}/></clipPath>"#));
        canvas.add(format_args!(
            r#"<g clip-path="url(#panel{index})" fill="none" stroke-linejoin="round">"#
        ));
        for (curve, stroke) in panel.curves.iter().zip(legend::strokes(panel)) {
            trace::draw(&mut canvas, area, [&x, &y], &curve.points, &stroke);
        }
        canvas.add(format_args!("</g>"));
        for (side, axis) in
            [(Side::Left, &y), (Side::Right, &y), (Side::Top, &x), (Side::Bottom, &x)]
        {
            frame::ticks(&mut canvas, area, side, axis, 6.0);
        }
        frame::outline(&mut canvas, area);
        frame::label_y(&mut canvas, area, &y, &panel.y_label, 60.0);
        if index + 1 == panels.len() {
            frame::label_x(&mut canvas, area, &x, x_label);
        }
        top += height + 6.0;
    }
    Ok(canvas.finish(top + frame::FOOT))
}

fn vertical_axis(panel: &Panel, height: f64) -> Axis {
    // Without a positive value, a linear axis at least shows the zeros.
    match panel.is_logarithmic.then(|| decades(&panel.curves)).flatten() {
        Some(range) => Axis::logarithmic(range, height / 30.0),
        None => Axis::linear(extent(panel.curves.iter().flat_map(heights)), 0.07, height / 26.0),
    }
}

fn heights(curve: &Curve) -> impl Iterator<Item = f64> {
    curve.points.iter().filter(|point| point.0.is_finite()).map(|point| point.1)
}

/// The decades worth showing.
fn decades(curves: &[Curve]) -> Option<[f64; 2]> {
    let range_of = |is_dashed: bool| {
        let curves = curves.iter().filter(|curve| curve.is_dashed == is_dashed);
        Some(extent(curves.filter_map(decades_without_dips).flatten())).filter(|r| r[0].is_finite())
    };
    let [low, high] = match (range_of(false), range_of(true)) {
        (Some([low, high]), Some([_, guide])) => [low, guide.clamp(high, high + 1.0)],
        (solid, dashed) => solid.or(dashed)?,
    };
    Some([low.max(high - MOST_DECADES), high])
}

fn decades_without_dips(curve: &Curve) -> Option<[f64; 2]> {
    let mut decades: Vec<_> = heights(curve).map(f64::log10).filter(|d| d.is_finite()).collect();
    let [low, high] = extent(decades.iter().copied());
    let dips = (DIPS * decades.len().checked_sub(1)? as f64) as usize;
    let (_, floor, _) = decades.select_nth_unstable_by(dips, f64::total_cmp);
    Some([low.max(*floor - 1.0), high])
}
