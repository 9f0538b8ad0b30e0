//! Figures as SVG documents.

mod axis;
mod canvas;
mod curves;
mod frame;
mod histograms;
mod legend;
#[cfg(test)]
mod tests;
mod trace;

pub(crate) use curves::curves;
pub(crate) use histograms::histograms;

pub(crate) struct Curve {
    /// Empty for a curve that the legend leaves out.
    pub(crate) label: String,
    /// A point that is not finite leaves a gap.
    pub(crate) points: Vec<(f64, f64)>,
    /// A guide, such as theory: it is dark, and does not stretch a logarithmic axis.
    pub(crate) is_dashed: bool,
}

pub(crate) struct Panel {
    pub(crate) y_label: String,
    pub(crate) is_logarithmic: bool,
    pub(crate) curves: Vec<Curve>,
}

pub(crate) struct Histogram {
    pub(crate) title: String,
    pub(crate) x_label: String,
    pub(crate) y_label: String,
    pub(crate) x_range: [f64; 2],
    pub(crate) y_range: [f64; 2],
    /// The bins along x and along y.
    pub(crate) shape: [usize; 2],
    /// Bin (i, j) is at `i * shape[1] + j`.
    pub(crate) values: Vec<f64>,
    /// Diverging colours about 0, else sequential ones from 0.
    pub(crate) is_signed: bool,
}
