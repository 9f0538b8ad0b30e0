//! From text to a tree, by precedence climbing.

use super::{Expression, FUNCTIONS, FUNCTIONS_OF_TWO, Operator, Scope, TIME, VARIABLES};
use crate::notation::{counted, suggestion};

/// These two bound the depth of every recursion over a tree.
const MOST_BYTES: usize = 2000;
const MOST_NESTING: usize = 64;

/// Each with its precedence, and the longer of two spellings that start alike first.
const OPERATORS: [(&str, Operator, u8); 10] = [
    ("<=", Operator::LessOrEqual, COMPARISON),
    (">=", Operator::GreaterOrEqual, COMPARISON),
    ("<", Operator::Less, COMPARISON),
    (">", Operator::Greater, COMPARISON),
    ("+", Operator::Add, 2),
    ("-", Operator::Subtract, 2),
    ("**", Operator::Power, POWER),
    ("^", Operator::Power, POWER),
    ("*", Operator::Multiply, 3),
    ("/", Operator::Divide, 3),
];
const COMPARISON: u8 = 1;
const POWER: u8 = 4;

type Parsed = Result<Expression, String>;

impl Scope {
    pub(crate) fn parse(&self, text: &str) -> Parsed {
        if text.len() > MOST_BYTES {
            return Err(format!("the expression has {} bytes, above {MOST_BYTES}", text.len()));
        }
        let text = text.replace('\u{2212}', "-");
        let mut parser = Parser { scope: self, rest: text.trim(), nesting: 0 };
        let expression = parser.chain(COMPARISON)?;
        match parser.rest.chars().next() {
            None => Ok(expression),
            Some(',') => Err(parser.expected("an operator (the decimal mark is a point)")),
            Some(_) => Err(parser.expected("an operator, such as `*`,")),
        }
    }

    fn value_of(&self, name: &str) -> Parsed {
        if let Some((_, value)) = self.constants.iter().rfind(|(known, _)| known == name) {
            return Ok(Expression::Number(*value));
        }
        match VARIABLES.iter().position(|&known| known == name) {
            Some(TIME) if self.has_time => Ok(Expression::Variable(TIME)),
            Some(axis) if axis < self.axes => Ok(Expression::Variable(axis)),
            Some(axis) if axis != TIME && self.axes > 0 => {
                Err(format!("there is no `{name}` in {}", counted(self.axes, "dimension")))
            }
            Some(_) => Err(format!("it may not depend on `{name}`")),
            None => {
                let constants = self.constants.iter().map(|(known, _)| &known[..]);
                let known = constants.chain(VARIABLES[..self.axes].iter().copied());
                Err(format!("`{name}` is not among the constants; {}", suggestion(name, known)))
            }
        }
    }
}

struct Parser<'a> {
    scope: &'a Scope,
    /// It never starts with a space.
    rest: &'a str,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest.trim_start();
        taken
    }

    fn skip(&mut self, token: &str) -> bool {
        self.rest.starts_with(token) && !self.take(token.len()).is_empty()
    }

    fn require(&mut self, token: &str) -> Result<(), String> {
        if self.skip(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.chars().take(20).collect::<String>() {
            start if start.is_empty() => format!("{what} is missing at the end"),
            start => format!("{what} is missing before `{start}`"),
        }
    }

    /// Operands with operators of at least the precedence `least` between them.
    fn chain(&mut self, least: u8) -> Parsed {
        self.nesting += 1;
        if self.nesting > MOST_NESTING {
            return Err(format!("the expression is nested more than {MOST_NESTING} deep"));
        }
        let mut left = self.operand()?;
        let mut has_compared = false;
        while let Some(&(token, operator, precedence)) =
            OPERATORS.iter().find(|(token, ..)| self.rest.starts_with(token))
            && precedence >= least
        {
            if precedence == COMPARISON && std::mem::replace(&mut has_compared, true) {
                return Err("comparisons do not chain; write (a < x) * (x < b)".into());
            }
            self.skip(token);
            // Powers group to the right.
            left = Expression::pair(operator, left, self.chain((precedence + 1).min(POWER))?);
        }
        self.nesting -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Parsed {
        if self.skip("-") {
            let negated = self.chain(POWER)?;
            return Ok(Expression::pair(Operator::Multiply, Expression::Number(-1.0), negated));
        }
        if self.skip("+") {
            return self.chain(POWER);
        }
        if self.skip("(") {
            let inside = self.chain(COMPARISON)?;
            return self.require(")").map(|()| inside);
        }
        if self.rest.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
            return self.number();
        }
        let length = self.rest.find(|letter: char| !(letter.is_alphanumeric() || letter == '_'));
        match self.take(length.unwrap_or(self.rest.len())) {
            "" => Err(self.expected("a number or a name")),
            name if self.skip("(") => self.call(name),
            name => self.scope.value_of(name),
        }
    }

    fn number(&mut self) -> Parsed {
        let after_digits = |text: &'a str| text.trim_start_matches(|c: char| c.is_ascii_digit());
        let mut after = self.rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        if let Some(exponent) = after.strip_prefix(['e', 'E', 'd', 'D']) {
            let digits = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
            if after_digits(digits).len() < digits.len() {
                after = after_digits(digits);
            }
        }
        let text = self.take(self.rest.len() - after.len());
        let number = text.replace(['d', 'D'], "e").parse();
        number.map(Expression::Number).map_err(|_| format!("`{text}` is not a number"))
    }

    fn call(&mut self, name: &str) -> Parsed {
        let of_one = FUNCTIONS.iter().position(|(known, ..)| *known == name);
        let of_two = FUNCTIONS_OF_TWO.iter().find(|(known, _)| *known == name);
        let call = match (of_one, of_two) {
            (Some(function), _) => Expression::call(function, self.chain(COMPARISON)?),
            (_, Some(&(_, operator))) => {
                let first = self.chain(COMPARISON)?;
                self.require(",")?;
                Expression::pair(operator, first, self.chain(COMPARISON)?)
            }
            _ if self.scope.value_of(name).is_ok() => {
                return Err(format!("a `*` is missing between `{name}` and `(`"));
            }
            _ => {
                let known = FUNCTIONS.iter().map(|function| function.0);
                let known = known.chain(FUNCTIONS_OF_TWO.map(|function| function.0));
                return Err(format!("`{name}` is not a function; {}", suggestion(name, known)));
            }
        };
        self.require(")").map(|()| call)
    }
}
