//! Two-dimensional histograms as images with colour bars.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Histogram;
use super::axis::{Axis, extent};
use super::canvas::{Area, Canvas, LABEL_SIZE, WIDTH};
use super::frame::{self, Side};

const LEFT: f64 = 66.0;
/// The colour bar and its labels.
const RIGHT: f64 = 70.0;
const HEAD: f64 = 44.0;
const NOT_FINITE: [u8; 3] = [160; 3];
const BAR_SHADES: usize = 128;
/// With fewer bins than this along an axis, smoothing would hide how coarse they are.
const FEWEST_SMOOTHED: usize = 64;

/// Side by side in rows of two, each with a colour bar.
pub(crate) fn histograms(title: &str, panels: &[Histogram]) -> Result<String, String> {
    if panels.is_empty() {
        return Err("a figure needs one panel or more".into());
    }
    let (pitch, height) = if panels.len() == 1 { (WIDTH, 380.0) } else { (WIDTH / 2.0, 236.0) };
    let (mut canvas, mut top) = Canvas::new(title);
    for row in panels.chunks(2) {
        for (column, panel) in row.iter().enumerate() {
            let left = column as f64 * pitch + LEFT;
            let area = Area { left, top: top + HEAD, width: pitch - LEFT - RIGHT, height };
            draw(&mut canvas, area, panel)
                .map_err(|cause| format!("cannot draw {:?}: {cause}", panel.title))?;
        }
        top += HEAD + height + frame::FOOT;
    }
    Ok(canvas.finish(top + 4.0))
}

fn draw(canvas: &mut Canvas, area: Area, panel: &Histogram) -> Result<(), String> {
    let Histogram { shape: [columns, rows], ref values, is_signed, .. } = *panel;
    if columns.checked_mul(rows) != Some(values.len()) {
        return Err(format!("{} values do not fill {columns}x{rows} bins", values.len()));
    }
    if [panel.x_range, panel.y_range].iter().any(|[low, high]| low.is_finite() && low > high) {
        return Err("a range ends before it begins".into());
    }
    let [low, high] = extent(values.iter().copied());
    let limit = if is_signed { high.max(-low) } else { high };
    let limit = if limit > 0.0 { limit } else { 1.0 };
    let scale = Axis::linear([if is_signed { -limit } else { 0.0 }, limit], 0.0, 7.0);
    if !values.is_empty() {
        let shade = |column, row| colour(scale.fraction(values[column * rows + row]), is_signed);
        image(canvas, area, panel.shape, shade)?;
    }

    let x = Axis::linear(panel.x_range, 0.0, area.width / 44.0);
    let y = Axis::linear(panel.y_range, 0.0, area.height / 32.0);
    frame::ticks(canvas, area, Side::Bottom, &x, -5.0);
    frame::ticks(canvas, area, Side::Left, &y, -5.0);
    frame::outline(canvas, area);
    frame::label_x(canvas, area, &x, &panel.x_label);
    frame::label_y(canvas, area, &y, &panel.y_label, 47.0);
    canvas.label(
        [area.x(0.5), area.top - 24.0],
        LABEL_SIZE,
        area.width + 90.0,
        false,
        &panel.title,
    );

    let bar = Area { left: area.right() + 8.0, width: 11.0, ..area };
    let shade = |_, row| colour((row as f64 + 0.5) / BAR_SHADES as f64, is_signed);
    image(canvas, bar, [1, BAR_SHADES], shade)?;
    frame::ticks(canvas, bar, Side::Right, &scale, -4.0);
    frame::outline(canvas, bar);
    frame::tick_labels(canvas, bar, Side::Right, &scale);
    canvas.text([bar.left, bar.top - 9.0], "start", &scale.note);
    Ok(())
}

fn colour(fraction: f64, is_signed: bool) -> [u8; 3] {
    match fraction.clamp(0.0, 1.0) {
        fraction if fraction.is_nan() => NOT_FINITE,
        fraction if is_signed => colorous::RED_BLUE.eval_continuous(1.0 - fraction).into_array(),
        fraction => colorous::INFERNO.eval_continuous(fraction).into_array(),
    }
}

/// `shade` gives the colour of a column and a row, counted from the lower left.
fn image(
    canvas: &mut Canvas,
    area: Area,
    [columns, rows]: [usize; 2],
    shade: impl Fn(usize, usize) -> [u8; 3],
) -> Result<(), String> {
    let places = (0..rows).rev().flat_map(|row| (0..columns).map(move |column| (column, row)));
    let pixels: Vec<u8> = places.flat_map(|(column, row)| shade(column, row)).collect();
    let side = |bins| u32::try_from(bins).map_err(|_| format!("{bins} bins are too many"));
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, side(columns)?, side(rows)?);
    encoder.set_color(png::ColorType::Rgb);
    let written = encoder.write_header().and_then(|mut writer| {
        writer.write_image_data(&pixels)?;
        writer.finish()
    });
    written.map_err(|error| error.to_string())?;
    let style = match columns.min(rows) {
        FEWEST_SMOOTHED.. => "",
        _ => r#" image-rendering="optimizeSpeed" style="image-rendering:pixelated""#,
    };
    canvas.add(format_args!(
        r#"<image {area} preserveAspectRatio="none"{style} xlink:href="data:image/png;base64,{}"/>"#,
        STANDARD.encode(file)
    ));
    Ok(())
}
