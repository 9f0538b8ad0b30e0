//! From a TOML value to a setting. An error says what is wrong with it, and not where it is.

use clap::ValueEnum;
use toml_edit::Value;

use crate::expression::{Expression, Scope};
use crate::notation::{counted, name_of, parse_count, suggestion};

type Converted<T> = Result<T, String>;

pub(super) fn text(value: &Value) -> Converted<String> {
    let text = value.as_str().ok_or_else(|| mismatch(value, "text in quotes"))?;
    match text.trim().is_empty() || text.contains(char::is_control) {
        true => Err("give one line of text; in a path, write `/` for `\\`".into()),
        false => Ok(text.to_owned()),
    }
}

pub(super) fn choice<C: ValueEnum>(value: &Value) -> Converted<C> {
    let names: Vec<_> = C::value_variants().iter().cloned().map(name_of).collect();
    let word = value
        .as_str()
        .ok_or_else(|| mismatch(value, &format!("\"{}\"", names.join("\" or \""))))?;
    C::from_str(word.trim(), true).map_err(|_| {
        let remedy = suggestion(word, names.iter().map(String::as_str));
        match remedy.ends_with('?') {
            true => format!("`{word}` is not one of {}; {remedy}", names.join(", ")),
            false => format!("`{word}` is not known; {remedy}"),
        }
    })
}

pub(super) fn truth(value: &Value) -> Converted<bool> {
    value.as_bool().ok_or_else(|| mismatch(value, "true or false, without quotes"))
}

/// Whether the value is one of these words.
pub(super) fn is_among(value: &Value, words: &[&str]) -> bool {
    value.as_str().is_some_and(|own| words.iter().any(|word| word.eq_ignore_ascii_case(own.trim())))
}

/// A list of any length, or one value.
pub(super) fn list<T>(value: &Value, item: impl Fn(&Value) -> Converted<T>) -> Converted<Vec<T>> {
    match value.as_array() {
        Some(values) => values.iter().map(item).collect(),
        None => Ok(vec![item(value)?]),
    }
}

pub(super) fn exactly<T>(
    count: usize,
    value: &Value,
    item: impl Fn(&Value) -> Converted<T>,
) -> Converted<Vec<T>> {
    match list(value, item)? {
        items if items.len() == count => Ok(items),
        items => Err(format!("it has {}; give a list of {count}", counted(items.len(), "value"))),
    }
}

/// A value for each of so many axes, or one that stands for all.
pub(super) fn by_axis<T: Clone>(
    axes: usize,
    value: &Value,
    item: impl Fn(&Value) -> Converted<T>,
) -> Converted<Vec<T>> {
    match value.is_array() {
        true => exactly(axes, value, item).map_err(|cause| match value.as_array() {
            Some(values) if values.len() != axes => format!("{cause}, or one value for all axes"),
            _ => cause,
        }),
        false => Ok(vec![item(value)?; axes]),
    }
}

pub(super) fn three<T: Clone>(items: Vec<T>) -> [T; 3] {
    std::array::from_fn(|axis| items[axis].clone())
}

fn mismatch(value: &Value, wanted: &str) -> String {
    format!("it is of the type {}; give {wanted}", value.type_name())
}

impl Scope {
    pub(super) fn expression(&self, value: &Value) -> Converted<Expression> {
        let expression = match value {
            Value::Integer(number) => Expression::Number(*number.value() as f64),
            Value::Float(number) => Expression::Number(*number.value()),
            Value::String(text) => self.parse(text.value())?,
            _ => return Err(mismatch(value, "a number, or an expression in quotes")),
        };
        match expression {
            Expression::Number(x) if !x.is_finite() => Err(format!("it is {x}; give a finite one")),
            _ => Ok(expression),
        }
    }

    /// The scope must have no variables.
    pub(super) fn number(&self, value: &Value) -> Converted<f64> {
        Ok(self.expression(value)?.at(&[], 0.0))
    }

    pub(super) fn positive(&self, value: &Value) -> Converted<f64> {
        let number = self.number(value)?;
        if number > 0.0 { Ok(number) } else { Err(format!("it is {number:?}; give more than 0")) }
    }

    pub(super) fn not_negative(&self, value: &Value) -> Converted<f64> {
        let number = self.number(value)?;
        if number >= 0.0 { Ok(number) } else { Err(format!("it is {number:?}; give 0 or more")) }
    }

    pub(super) fn count(&self, value: &Value) -> Converted<usize> {
        parse_count(&format!("{:?}", self.number(value)?).replace(".0e", "e"))
    }
}
