//! The curves' colours, and their names in rows above the plot, where they cover no data.

use super::canvas::{Canvas, INK, SMALL_SIZE, Text, shortened, text_width};
use super::{Curve, Panel};

/// Okabe and Ito's colours, which the colour-blind can tell apart.
const COLOURS: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
const DASHES: [&str; 3] = ["7 5", "2 4", "10 4 2 4"];
const LINE: &str = r#"stroke-width="1.7""#;
const BAND: &str = r#"stroke-width="4" stroke-opacity="0.38""#;

const ROW_HEIGHT: f64 = 20.0;
const SAMPLE: f64 = 30.0;
const GAP: f64 = 16.0;

/// Each curve's attributes of stroke.
pub(super) fn strokes(panel: &Panel) -> Vec<String> {
    let (mut colours, mut dashes) = (COLOURS.iter().cycle(), DASHES.iter().cycle());
    // On a logarithmic axis a sum lies under its largest part, and shows only if it is wider.
    let solid = panel.curves.iter().filter(|curve| !curve.is_dashed).count();
    let mut band = (panel.is_logarithmic && solid > 1).then_some(BAND);
    let stroke = |curve: &Curve| match curve.is_dashed {
        true => {
            let dashes = dashes.next().unwrap_or(&DASHES[0]);
            format!(r#"stroke="{INK}" stroke-width="1.4" stroke-dasharray="{dashes}""#)
        }
        false => {
            let colour = colours.next().unwrap_or(&INK);
            format!(r#"stroke="{colour}" {}"#, band.take().unwrap_or(LINE))
        }
    };
    panel.curves.iter().map(stroke).collect()
}

/// Draws it downwards from `top` and flush with `right`, and returns its height.
pub(super) fn draw(canvas: &mut Canvas, panel: &Panel, top: f64, right: f64, room: f64) -> f64 {
    let width = |label: &str| SAMPLE + 6.0 + text_width(label, SMALL_SIZE) + GAP;
    let mut rows = vec![(0.0, Vec::new())];
    for (curve, stroke) in
        panel.curves.iter().zip(strokes(panel)).filter(|(c, _)| !c.label.is_empty())
    {
        let label = shortened(&curve.label, SMALL_SIZE, room - width(""));
        match rows.last_mut() {
            Some((used, row)) if *used + width(&label) <= room + GAP => {
                *used += width(&label);
                row.push((label, stroke));
            }
            _ => rows.push((width(&label), vec![(label, stroke)])),
        }
    }
    let left = right + GAP - rows.iter().map(|(used, _)| *used).fold(0.0, f64::max);
    let mut y = top;
    for (_, row) in rows {
        let mut x = left;
        y += ROW_HEIGHT;
        for (label, stroke) in row {
            canvas.add(format_args!(r#"<path d="M{x:.1} {:.1}h{SAMPLE}" {stroke}/>"#, y - 4.5));
            canvas.text([x + SAMPLE + 6.0, y], "start", &Text::plain(&label));
            x += width(&label);
        }
    }
    y - top
}
