//! Planes of numbers as a PNG file.

use std::fs;
use std::ops::Range;
use std::path::Path;

use colorous::Gradient;
use halofield::ndarray::Array2;
use halofield::{Context, Error, Result};

/// Small planes are magnified to at least this many pixels.
const LEAST_HEIGHT: usize = 512;
const GAP: usize = 8;
const WHITE: [u8; 3] = [255; 3];

/// Draws `planes` side by side from rank 0, with axis 0 to the right and axis 1 upwards.
pub(crate) fn draw(
    context: &Context,
    path: &Path,
    planes: &[Array2<f64>],
    colours: Gradient,
    values: Range<f64>,
) -> Result<()> {
    if context.rank() != 0 {
        return Ok(());
    }
    let tallest = planes.iter().map(Array2::ncols).max().unwrap_or(1);
    let height = LEAST_HEIGHT.next_multiple_of(tallest);
    let mut pixels = Vec::new();
    for y in (0..height).rev() {
        for (number, plane) in planes.iter().enumerate() {
            pixels.extend([WHITE; GAP].iter().filter(|_| number > 0));
            let cell = |pixel: usize| pixel * plane.ncols() / height;
            pixels.extend((0..plane.nrows() * height / plane.ncols()).map(|x| {
                let level =
                    (plane[[cell(x), cell(y)]] - values.start) / (values.end - values.start);
                colours.eval_continuous(level).into_array()
            }));
        }
    }
    let png = encode(&pixels, height).map_err(Error::other)?;
    fs::write(path, png)
        .map_err(|error| Error::from(error).context(format_args!("writing {}", path.display())))?;
    println!("drew {}", path.display());
    Ok(())
}

fn encode(pixels: &[[u8; 3]], height: usize) -> Result<Vec<u8>, png::EncodingError> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, (pixels.len() / height) as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    writer.finish().map(|()| bytes)
}
