//! The range of an axis and its ticks.

use super::canvas::Text;

/// Values are held within these, so that no sum or power of ten overflows.
const LARGEST: f64 = 1e300;
const SMALLEST: f64 = 1e-280;
/// A range this narrow beside its magnitude is rounding error.
const NARROWEST: f64 = 1e-13;

pub(super) struct Tick {
    /// From 0 to 1 along the axis.
    pub(super) fraction: f64,
    /// `None` for a minor tick.
    pub(super) label: Option<Text>,
}

pub(super) struct Axis {
    /// In decades on a logarithmic axis.
    range: [f64; 2],
    is_logarithmic: bool,
    pub(super) ticks: Vec<Tick>,
    /// The factor and offset that all the labels share.
    pub(super) note: Text,
}

/// The least and greatest finite value; infinite without any.
pub(super) fn extent(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let widen = |[low, high]: [f64; 2], value: f64| [low.min(value), high.max(value)];
    values.filter(|value| value.is_finite()).fold([f64::INFINITY, f64::NEG_INFINITY], widen)
}

impl Axis {
    /// With at most about `intervals` between labels, and a `margin` of the range at each end.
    pub(super) fn linear(range: [f64; 2], margin: f64, intervals: f64) -> Self {
        let [low, high] = widened(range);
        let [low, high] = [low - margin * (high - low), high + margin * (high - low)];
        let rough = (high - low) / intervals;
        let decade = rough.log10().floor() as i32;
        let (multiple, decade, minors) = match rough / power(decade) {
            ..=1.001 => (1.0, decade, 5),
            ..=2.001 => (2.0, decade, 4),
            ..=5.001 => (5.0, decade, 5),
            _ => (1.0, decade + 1, 5),
        };
        let step = multiple * power(decade);

        // Labels that would differ only in their last digits are counted from an offset.
        let magnitude = |value: f64| (value * 1.000_001).log10().floor() as i32;
        let has_offset = magnitude(low.abs().max(high.abs())) - decade > 3;
        let coarse = power(decade + 2);
        let offset = if has_offset { (low / coarse).round() * coarse } else { 0.0 };
        let [from, to] = [low - offset, high - offset];
        let exponent = match magnitude(from.abs().max(to.abs())) {
            -2..=3 if decade >= -3 => 0,
            exponent => exponent,
        };
        let decimals = (exponent - decade).max(0) as usize;

        let minor = step / minors as f64;
        let indices = (from / minor - 1e-6).ceil() as i64..=(to / minor + 1e-6).floor() as i64;
        let tick = |index: i64| {
            let value = index as f64 * minor;
            let label = || match index {
                0 => Text::number("0"),
                _ => Text::number(&format!("{:.decimals$}", value / power(exponent))),
            };
            Tick {
                fraction: (value - from) / (to - from),
                label: (index % minors == 0).then(label),
            }
        };
        let shift = match has_offset {
            true => {
                let digits = (magnitude(offset.abs()) - decade - 2).max(0) as usize;
                let rounded = format!("{:.digits$e}", offset.abs()).parse().unwrap_or(offset.abs());
                format!(" {} {rounded:?}", if offset < 0.0 { '-' } else { '+' })
            }
            false => String::new(),
        };
        let note =
            if exponent == 0 { Text::number(&shift) } else { Text::power("×", exponent, &shift) };
        Self { range: [low, high], is_logarithmic: false, ticks: indices.map(tick).collect(), note }
    }

    /// `range` is in decades.
    pub(super) fn logarithmic([low, high]: [f64; 2], intervals: f64) -> Self {
        let margin = 0.04 * (high - low);
        let [mut low, mut high] = [low - margin, high + margin];
        // Two labels are needed to read the scale.
        if high.floor() - low.ceil() < 1.0 {
            [low, high] = [(low - 0.01).floor(), (high + 0.01).ceil()];
        }
        let stride = ((high - low) / intervals).ceil().max(1.0) as i32;
        let mut ticks = Vec::new();
        for decade in low.floor() as i32..=high.ceil() as i32 {
            for multiple in 1..=if stride == 1 { 9 } else { 1 } {
                let fraction =
                    (f64::from(decade) + f64::from(multiple).log10() - low) / (high - low);
                let is_labelled = multiple == 1 && decade % stride == 0;
                if (0.0..=1.0).contains(&fraction) {
                    ticks.push(Tick {
                        fraction,
                        label: is_labelled.then(|| Text::power("", decade, "")),
                    });
                }
            }
        }
        Self { range: [low, high], is_logarithmic: true, ticks, note: Text::default() }
    }

    /// Where `value` lies, from 0 to 1 inside the range. NaN if it is not finite.
    pub(super) fn fraction(&self, value: f64) -> f64 {
        let [low, high] = self.range;
        let value = match self.is_logarithmic {
            _ if !value.is_finite() => return f64::NAN,
            true if value <= 0.0 => return -1.0,
            true => value.log10(),
            false => value.clamp(-LARGEST, LARGEST),
        };
        // Renderers lose lines that end very far outside the picture.
        ((value - low) / (high - low)).clamp(-100.0, 100.0)
    }
}

fn power(exponent: i32) -> f64 {
    10f64.powf(exponent.into())
}

/// A range that has some width.
fn widened([low, high]: [f64; 2]) -> [f64; 2] {
    if !(low.is_finite() && high.is_finite()) {
        return [0.0, 1.0];
    }
    let [low, high] = [low, high].map(|end| end.clamp(-LARGEST, LARGEST));
    match low.abs().max(high.abs()) {
        ..SMALLEST => [-1.0, 1.0],
        size if high - low < NARROWEST * size => [low - 0.1 * size, high + 0.1 * size],
        _ => [low, high],
    }
}
