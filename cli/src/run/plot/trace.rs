//! A curve as a path of bounded size.

use super::axis::Axis;
use super::canvas::{Area, Canvas};

/// About two to a pixel.
const MOST_STRETCHES: usize = 1200;

pub(super) fn draw(
    canvas: &mut Canvas,
    area: Area,
    [x, y]: [&Axis; 2],
    points: &[(f64, f64)],
    stroke: &str,
) {
    let (mut line, mut dots) = (String::new(), String::new());
    let kept = thinned(points);
    for piece in kept.split(Option::is_none) {
        let pixel = |&(at, value): &(f64, f64)| {
            format!("{:.1} {:.1}", area.x(x.fraction(at)), area.y(y.fraction(value)))
        };
        let mut pixels: Vec<_> = piece.iter().flatten().map(pixel).collect();
        pixels.dedup();
        match pixels.as_slice() {
            [] => {}
            [only] => dots += &format!("M{only}m-1.5 0a1.5 1.5 0 0 0 3 0a1.5 1.5 0 0 0 -3 0z"),
            _ => line += &format!("M{}", pixels.join("L")),
        }
    }
    for (class, path) in [("curve", line), ("dots", dots)] {
        if !path.is_empty() {
            canvas.add(format_args!(r#"<path class="{class}" d="{path}" {stroke}/>"#));
        }
    }
}

/// The lowest and highest point of each stretch, and the curve's ends. `None` is a gap.
fn thinned(points: &[(f64, f64)]) -> Vec<Option<(f64, f64)>> {
    let is_finite = |(x, y): &(f64, f64)| x.is_finite() && y.is_finite();
    let length = points.len().div_ceil(MOST_STRETCHES).max(1);
    let mut kept = Vec::new();
    for (number, stretch) in points.chunks(length).enumerate() {
        let finite = || (0..stretch.len()).filter(|&index| is_finite(&stretch[index]));
        let by_height = |a: &usize, b: &usize| stretch[*a].1.total_cmp(&stretch[*b].1);
        let mut indices: Vec<_> = [
            finite().min_by(by_height),
            finite().max_by(by_height),
            stretch.iter().position(|point| !is_finite(point)),
            (number == 0).then_some(0),
            ((number + 1) * length >= points.len()).then_some(stretch.len() - 1),
        ]
        .into_iter()
        .flatten()
        .collect();
        indices.sort_unstable();
        indices.dedup();
        kept.extend(indices.into_iter().map(|index| Some(stretch[index]).filter(is_finite)));
    }
    kept
}
