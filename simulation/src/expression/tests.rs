use super::*;

const POINT: [f64; 3] = [0.3, -1.7, 2.9];

fn parse(text: &str) -> Result<Expression, String> {
    Scope::new().with_position(3).with_time().parse(text)
}

#[test]
fn operators_bind_as_in_mathematics() {
    let [x, y, z] = POINT;
    let t = 0.25;
    let cases = [
        ("-x^2", -(x * x)),
        ("2^3**2", 512.0),
        ("2^-1*4", 2.0),
        ("8/4/2 - 1 - 1", -1.0),
        ("1/2*x", 0.5 * x),
        ("x*-y + +z", x * -y + z),
        ("1.5D+2 + .5e1 \u{2212} 2.", 153.0),
        ("(x + 1 > z) + 2*(y <= -1.7)", 2.0),
        (" max(x, y) * sin (pi*t) ", x * (PI * t).sin()),
        ("atan2(y, x) + log(z)", y.atan2(x) + z.ln()),
    ];
    for (text, value) in cases {
        assert_eq!(parse(text).unwrap().at(&POINT, t), value, "{text}");
    }
}

#[test]
fn mistakes_are_named() {
    let cases = [
        ("2 pi", "an operator, such as `*`, is missing before `pi`"),
        ("0,5", "the decimal mark is a point"),
        ("cso(x)", "did you mean `cos`?"),
        ("Pi", "did you mean `pi`?"),
        ("x(1 + y)", "a `*` is missing"),
        ("(1 + x", "`)` is missing at the end"),
        ("1 < x < 2", "do not chain"),
        ("1.2.3", "`1.2.3` is not a number"),
        ("", "missing at the end"),
        (&"(".repeat(100), "nested more than 64"),
        (&"x+".repeat(1001), "above 2000"),
    ];
    for (text, words) in cases {
        let message = parse(text).unwrap_err();
        assert!(message.contains(words), "{text}: {message}");
    }
}

#[test]
fn factors_multiply_to_the_whole() {
    for text in ["3", "2*(1 + x)*cos(y)/(z*x)", "exp(-((x - 1)^2 + y^2 - z)/2) * (y < 0)"] {
        let whole = parse(text).unwrap();
        let factors = whole.by_axis(3).unwrap();
        // Each sees its own coordinate, and NaN for the others.
        let alone = |axis| [0, 1, 2].map(|own| if own == axis { POINT[own] } else { f64::NAN });
        let product: f64 = (0..3).map(|axis| factors[axis].at(&alone(axis), 0.0)).product();
        assert!((product / whole.at(&POINT, 0.0) - 1.0).abs() < 1e-14, "{text}");
    }
    for text in ["x + y", "cos(x*y)", "exp(x*y)", "exp(1/(x + y))"] {
        assert_eq!(parse(text).unwrap().by_axis(3), None, "{text}");
    }
}

#[test]
fn only_affine_forms_count_as_affine() {
    let is_affine = |text| parse(text).unwrap().is_affine();
    assert!(["5", "sin(t)*(x - 2*y)/3 - z*t^2", "-x"].into_iter().all(is_affine));
    assert!(!["x*y", "x^2", "1/x", "abs(x)", "x > 1", "t*sin(z)"].into_iter().any(is_affine));
}

#[test]
fn bounds_hold_every_value_of_random_expressions() {
    fn random_text(random: &mut fastrand::Rng, depth: u32) -> String {
        let operators = ["+", "-", "*", "/", "^", "<", ">="];
        let form = if depth == 0 { 0 } else { random.u32(0..6) };
        let mut inner = || random_text(random, depth.saturating_sub(1));
        let [a, b] = if form == 0 { Default::default() } else { [inner(), inner()] };
        match form {
            0 => random.choice(["x", "y", "z", "2", "3", "(-2)", "0.5", "0.3"]).unwrap().to_owned(),
            1 | 2 => format!("{}({a})", random.choice(FUNCTIONS).unwrap().0),
            3 => format!("{}({a}, {b})", random.choice(FUNCTIONS_OF_TWO).unwrap().0),
            _ => format!("({a} {} {b})", random.choice(operators).unwrap()),
        }
    }
    fn meets_a_pole(expression: &Expression, place: &[f64; 3]) -> bool {
        expression.at(place, 0.0).is_infinite()
            || match expression {
                Expression::Call(_, argument) => meets_a_pole(argument, place),
                Expression::Pair(operator, both) => {
                    matches!(operator, Operator::Divide) && both[1].at(place, 0.0) == 0.0
                        || both.iter().any(|own| meets_a_pole(own, place))
                }
                _ => false,
            }
    }
    let mut random = fastrand::Rng::with_seed(5);
    let mut finite = 0;
    for _ in 0..20_000 {
        let text = random_text(&mut random, 3);
        let expression = parse(&text).unwrap();
        let lower = [(); 3].map(|()| 8.0 * random.f64() - 4.0);
        let upper = lower.map(|x| x + 5.0 * random.f64().powi(3));
        let bounds = expression.bounds(&[lower, upper]);
        finite += u32::from((bounds.high - bounds.low).is_finite());
        for _ in 0..8 {
            let place = [0, 1, 2].map(|a| lower[a] + random.f64() * (upper[a] - lower[a]));
            let value = expression.at(&place, 0.0);
            let slack = 1e-9 * value.abs();
            let is_held = bounds.low - slack <= value && value <= bounds.high + slack;
            let is_excused = value.is_nan() || meets_a_pole(&expression, &place);
            assert!(is_held || is_excused, "{text} is {value} at {place:?}: {bounds:?}");
        }
    }
    assert!(finite > 15_000, "{finite}");
}
