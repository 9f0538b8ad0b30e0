//! An SVG document, and text that stays text in it.

use std::fmt::{self, Write};

pub(super) const WIDTH: f64 = 760.0;
pub(super) const INK: &str = "#1a1a1a";
pub(super) const TITLE_SIZE: f64 = 17.0;
pub(super) const LABEL_SIZE: f64 = 15.0;
pub(super) const SMALL_SIZE: f64 = 13.5;

/// A rectangle in pixels, with y downwards.
#[derive(Clone, Copy)]
pub(super) struct Area {
    pub(super) left: f64,
    pub(super) top: f64,
    pub(super) width: f64,
    pub(super) height: f64,
}

impl Area {
    pub(super) fn right(self) -> f64 {
        self.left + self.width
    }

    pub(super) fn bottom(self) -> f64 {
        self.top + self.height
    }

    pub(super) fn x(self, fraction: f64) -> f64 {
        self.left + fraction * self.width
    }

    pub(super) fn y(self, fraction: f64) -> f64 {
        self.bottom() - fraction * self.height
    }
}

/// As an element's attributes.
impl fmt::Display for Area {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { left, top, width, height } = self;
        write!(f, r#"x="{left:.1}" y="{top:.1}" width="{width:.1}" height="{height:.1}""#)
    }
}

/// The content of a text element, already escaped.
#[derive(Default)]
pub(super) struct Text(String);

impl Text {
    pub(super) fn plain(text: &str) -> Self {
        let mut escaped = String::new();
        for character in text.chars() {
            match character {
                '<' => escaped.push_str("&lt;"),
                '>' => escaped.push_str("&gt;"),
                '&' => escaped.push_str("&amp;"),
                // XML has no way to write most of these.
                '\u{fffe}' | '\u{ffff}' => escaped.push(' '),
                _ if character.is_control() => escaped.push(' '),
                _ => escaped.push(character),
            }
        }
        Self(escaped)
    }

    pub(super) fn number(digits: &str) -> Self {
        Self::plain(&digits.replace('-', "−"))
    }

    /// `before`, then 10 with a superscript, then `after`.
    pub(super) fn power(before: &str, exponent: i32, after: &str) -> Self {
        let [before, exponent, after] =
            [before, &exponent.to_string(), after].map(|part| Self::number(part).0);
        // Firefox ignores `baseline-shift`.
        let after =
            if after.is_empty() { after } else { format!(r#"<tspan dy="6">{after}</tspan>"#) };
        Self(format!(r#"{before}10<tspan dy="-6" font-size="10.5">{exponent}</tspan>{after}"#))
    }
}

/// An estimate, since the viewer chooses the font.
pub(super) fn text_width(text: &str, size: f64) -> f64 {
    let width = |character| match character {
        'i' | 'j' | 'l' | 't' | 'f' | 'r' | ' ' | '.' | ',' | ':' | '(' | ')' | '/' => 0.35,
        'm' | 'w' | 'M' | 'W' | '\u{2e80}'.. => 1.0,
        'A'..='Z' | '=' | '−' | '+' => 0.74,
        _ => 0.61,
    };
    size * text.chars().map(width).sum::<f64>()
}

/// As much of `text` as fits into `room`.
pub(super) fn shortened(text: &str, size: f64, room: f64) -> String {
    if text_width(text, size) <= room {
        return text.to_owned();
    }
    let mut left = room - size;
    let fits = |character: &char| {
        left -= text_width(character.encode_utf8(&mut [0; 4]), size);
        left >= 0.0
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

pub(super) struct Canvas {
    title: Text,
    body: String,
}

impl Canvas {
    /// Also returns where the space below the title begins.
    pub(super) fn new(title: &str) -> (Self, f64) {
        let mut canvas = Self { title: Text::plain(title), body: String::new() };
        canvas.label([WIDTH / 2.0, 27.0], TITLE_SIZE, WIDTH - 24.0, false, title);
        (canvas, if title.is_empty() { 8.0 } else { 38.0 })
    }

    pub(super) fn add(&mut self, element: fmt::Arguments<'_>) {
        // Writing to a string cannot fail.
        let _ = writeln!(self.body, "{element}");
    }

    /// `anchor` is `start`, `middle` or `end`.
    pub(super) fn text(&mut self, [x, y]: [f64; 2], anchor: &str, Text(text): &Text) {
        if !text.is_empty() {
            self.add(format_args!(
                r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{text}</text>"#
            ));
        }
    }

    /// Centred, and made smaller and then shorter to fit into `room`.
    pub(super) fn label(
        &mut self,
        [x, y]: [f64; 2],
        size: f64,
        room: f64,
        is_upright: bool,
        text: &str,
    ) {
        if text.is_empty() {
            return;
        }
        let size = (room / text_width(text, 1.0)).clamp(0.75 * size, size);
        let Text(text) = Text::plain(&shortened(text, size, room + 1.0));
        let turn = if is_upright { " rotate(-90)" } else { "" };
        self.add(format_args!(
            r#"<text transform="translate({x:.1} {y:.1}){turn}" text-anchor="middle" font-size="{size:.1}">{text}</text>"#
        ));
    }

    pub(super) fn finish(self, height: f64) -> String {
        let Self { title: Text(title), body } = self;
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" width="{WIDTH}" height="{height:.0}" viewBox="0 0 {WIDTH} {height:.0}" font-family="Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif" font-size="{SMALL_SIZE}" fill="{INK}">
<title>{title}</title>
<rect width="100%" height="100%" fill="white"/>
{body}</svg>
"#
        )
    }
}
