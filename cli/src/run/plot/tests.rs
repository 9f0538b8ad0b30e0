//! What the figures show, read back from their XML.

use std::io::Cursor;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use roxmltree::{Document, Node};

use super::{Curve, Histogram, Panel, curves, histograms};

fn panel(is_logarithmic: bool, points: impl IntoIterator<Item = (f64, f64)>) -> Panel {
    let curve = Curve { label: "field".into(), points: Vec::from_iter(points), is_dashed: false };
    Panel { y_label: "energy".into(), is_logarithmic, curves: vec![curve] }
}

fn figure(is_logarithmic: bool, points: impl IntoIterator<Item = (f64, f64)>) -> String {
    curves("title", "time", &[panel(is_logarithmic, points)]).unwrap()
}

fn histogram(shape: [usize; 2], values: &[f64], is_signed: bool) -> Histogram {
    let [title, x_label, y_label] = ["f", "x", "v"].map(String::from);
    let (x_range, y_range, values) = ([0.0, 1.0], [-1.0, 1.0], values.into());
    Histogram { title, x_label, y_label, x_range, y_range, shape, values, is_signed }
}

/// Each text and its height; a superscript follows its base directly.
fn texts(svg: &str) -> Vec<(String, Option<f64>)> {
    let document = Document::parse(svg).unwrap();
    let content = |node: Node| {
        node.descendants()
            .filter(Node::is_text)
            .filter_map(|n| n.text().map(String::from))
            .collect()
    };
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    texts.map(|node| (content(node), node.attribute("y").map(|y| y.parse().unwrap()))).collect()
}

fn has_text(svg: &str, wanted: &str) -> bool {
    texts(svg).iter().any(|(text, _)| text == wanted)
}

/// The pixels of each unbroken piece of the first curve.
fn pieces(svg: &str) -> Vec<Vec<[f64; 2]>> {
    let document = Document::parse(svg).unwrap();
    let curve = document.descendants().find(|node| node.attribute("class") == Some("curve"));
    let pixel =
        |text: &str| <[_; 2]>::from(text.split_once(' ').unwrap()).map(|n| n.parse().unwrap());
    let pieces = curve.unwrap().attribute("d").unwrap().split('M').skip(1);
    pieces.map(|piece| piece.split('L').map(pixel).collect()).collect()
}

#[track_caller]
fn assert_level_with(svg: &str, [_, y]: [f64; 2], label: &str) {
    let baseline = texts(svg).into_iter().find(|(text, _)| text == label).unwrap().1.unwrap();
    assert!((baseline - 4.8 - y).abs() < 0.2, "{label} is at {baseline}, the point at {y}");
}

/// The first image's pixels, from the top left.
fn pixels(svg: &str) -> Vec<[u8; 3]> {
    let encoded = svg.split("base64,").nth(1).unwrap().split('"').next().unwrap();
    let file = Cursor::new(STANDARD.decode(encoded).unwrap());
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut bytes).unwrap();
    bytes.as_chunks().0.to_vec()
}

#[test]
fn points_are_level_with_their_ticks() {
    let svg = figure(true, [(0.0, 1e-2), (1.0, 1e-5)]);
    assert_level_with(&svg, pieces(&svg)[0][0], "10−2");
    assert_level_with(&svg, pieces(&svg)[0][1], "10−5");

    let svg = figure(false, [(0.0, -2e-17), (3e-9, 6e-17)]);
    assert_level_with(&svg, pieces(&svg)[0][0], "−2");
    assert_level_with(&svg, pieces(&svg)[0][1], "6");
    assert!(has_text(&svg, "×10−17") && has_text(&svg, "×10−9"));
}

#[test]
fn a_small_change_is_counted_from_an_offset() {
    let svg = figure(false, [(0.0, 1234.5), (1.0, 1234.5 + 6e-8)]);
    assert!(has_text(&svg, "×10−8 + 1234.5"));
    assert_level_with(&svg, pieces(&svg)[0][1], "6");
}

#[test]
fn dips_and_guides_do_not_stretch_a_logarithmic_axis() {
    let energy = |step| match step {
        20 => 0.0,
        50 => 1e-30,
        _ => 10f64.powf(-f64::from(step) / 30.0),
    };
    let mut panel = panel(true, (0..100).map(|step| (f64::from(step), energy(step))));
    let points = vec![(0.0, 1.0), (99.0, 1e-12)];
    panel.curves.push(Curve { label: "theory".into(), points, is_dashed: true });
    let svg = curves("", "", &[panel]).unwrap();
    assert!(has_text(&svg, "100") && has_text(&svg, "10−4") && !has_text(&svg, "10−5"));
    assert_eq!(pieces(&svg).len(), 1);
}

#[test]
fn a_value_that_is_not_finite_leaves_a_gap() {
    let svg = figure(false, [(0.0, 1.0), (1.0, 2.0), (2.0, f64::NAN), (3.0, 1.0), (4.0, 2.0)]);
    assert_eq!(pieces(&svg).iter().map(Vec::len).collect::<Vec<_>>(), [2, 2]);
}

#[test]
fn thinning_keeps_the_extremes() {
    let value = |step| match step {
        123_457 => 40.0,
        765_433 => -30.0,
        _ => f64::from(step).sin(),
    };
    let svg = figure(false, (0..1_000_000).map(|step| (f64::from(step), value(step))));
    assert!(svg.len() < 60_000);
    let mut pixels = pieces(&svg).concat();
    pixels.sort_by(|a, b| a[1].total_cmp(&b[1]));
    assert_level_with(&svg, pixels[0], "40");
    assert_level_with(&svg, pixels[pixels.len() - 1], "−30");
}

#[test]
fn any_values_give_a_small_and_finite_figure() {
    let values = [
        0.0,
        5e-324,
        1e-17,
        -1.0,
        1.0,
        1.0 + 1e-15,
        1.0 + 1e-12,
        f64::MAX,
        f64::MIN,
        f64::NAN,
        f64::INFINITY,
    ];
    let mut figures = vec![figure(true, []), figure(false, [])];
    for (a, b) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
        for flag in [false, true] {
            figures.push(figure(flag, [(a, a), (b, b)]));
            let x_range = [a.min(b), a.max(b)];
            figures.push(
                histograms("", &[Histogram { x_range, ..histogram([1, 2], &[a, b], flag) }])
                    .unwrap(),
            );
        }
    }
    for svg in figures {
        let drawn: String = svg.lines().filter(|line| !line.starts_with("<image")).collect();
        assert!(svg.len() < 20_000 && !drawn.contains("NaN") && !drawn.contains("inf"), "{svg}");
        assert!(texts(&svg).len() >= 7, "{svg}");
    }
    assert!(figure(true, [(0.0, 1.0)]).contains(r#"class="dots""#));
}

#[test]
fn names_stay_text() {
    let (name, shown) = ("<a b='\"'>&]]>\0\u{1b}\u{ffff}é", "<a b='\"'>&]]>   é");
    let curve = Curve { label: name.into(), points: Vec::new(), is_dashed: false };
    let panel = Panel { y_label: name.into(), is_logarithmic: false, curves: vec![curve] };
    let svg = curves(name, name, &[panel]).unwrap();
    assert_eq!(texts(&svg).iter().filter(|(text, _)| text == shown).count(), 4);
    let panel = Histogram { title: name.into(), ..histogram([0, 0], &[], false) };
    assert!(has_text(&histograms("", &[panel]).unwrap(), shown));
}

#[test]
fn bins_are_drawn_with_x_to_the_right_and_y_upwards() {
    let svg = histograms("", &[histogram([2, 3], &[0.0, 0.0, 5.0, 0.0, 0.0, 0.0], false)]).unwrap();
    let is_bright: Vec<_> = pixels(&svg).iter().map(|[red, ..]| *red > 200).collect();
    assert_eq!(is_bright, [true, false, false, false, false, false]);
}

#[test]
fn signed_colours_are_centred_on_zero() {
    let svg = histograms("", &[histogram([3, 1], &[-1.0, 0.0, 2.0], true)]).unwrap();
    let [negative, zero, positive] = pixels(&svg)[..] else { panic!("three bins") };
    assert!(negative[2] > negative[0] && positive[0] > positive[2]);
    assert!(zero.iter().all(|&channel| channel > 230));
}

#[test]
fn a_histogram_of_the_wrong_size_is_refused() {
    let message = histograms("", &[histogram([2, 2], &[1.0], false)]).unwrap_err();
    assert!(message.contains("1 values do not fill 2x2 bins"), "{message}");
}
