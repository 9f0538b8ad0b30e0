//! Reads the keys of a TOML document with their defaults and flags, names the line of each mistake,
//! and keeps what was used.

use std::cell::RefCell;
use std::fmt::{Debug, Display};
use std::ops::Range;

use halofield::{Error, Result};
use toml_edit::{Document, Item, TableLike, Value};

use crate::bad_input;
use crate::notation::suggestion;

/// One key as the run uses it.
pub(super) struct Setting {
    /// With its tables, as in `species[1].mass`.
    pub(super) key: String,
    pub(super) text: String,
    /// Equal for two texts that mean the same.
    pub(super) meaning: String,
}

/// A table as the run uses it: its header and its settings.
pub(super) type Used = (String, Vec<Setting>);

pub(super) struct Source<'a> {
    name: &'a str,
    document: Document<&'a str>,
    line_ends: Vec<usize>,
    used: RefCell<Vec<Used>>,
}

impl<'a> Source<'a> {
    pub(super) fn parse(name: &'a str, text: &'a str) -> Result<Self> {
        let document = Document::parse(text).map_err(|cause| {
            let line = line_of(text, cause.span().map_or(0, |span| span.start));
            let shown = text.lines().nth(line - 1).unwrap_or_default().trim();
            let shown: String = shown.chars().take(80).map(printable).collect();
            let cause = cause.message().replace('\n', ", ");
            bad_input(format_args!("{name}, line {line}: `{shown}` is not TOML: {cause}"))
        })?;
        let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
        Ok(Self { name, document, line_ends, used: RefCell::default() })
    }

    pub(super) fn top(&self, keys: &[&str]) -> Result<Section<'_>> {
        Section::new(self, String::new(), String::new(), Some(self.document.as_table()), None)
            .with_keys(keys)
    }

    pub(super) fn into_used(self) -> Vec<Used> {
        self.used.into_inner()
    }

    fn place(&self, span: Option<Range<usize>>) -> String {
        match span {
            Some(span) => {
                let line = 1 + self.line_ends.partition_point(|&end| end < span.start);
                format!("{}, line {line}", self.name)
            }
            None => self.name.to_owned(),
        }
    }
}

fn line_of(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

fn printable(letter: char) -> char {
    if letter.is_control() { ' ' } else { letter }
}

pub(super) struct Section<'a> {
    source: &'a Source<'a>,
    /// What goes before its keys in a message.
    prefix: String,
    table: Option<&'a dyn TableLike>,
    span: Option<Range<usize>>,
    /// Its place among the used tables.
    number: usize,
    /// Keys, each with the flag that has set it and the value.
    flags: Vec<(&'static str, &'static str, Value)>,
}

impl<'a> Section<'a> {
    fn new(
        source: &'a Source<'a>,
        header: String,
        prefix: String,
        table: Option<&'a dyn TableLike>,
        span: Option<Range<usize>>,
    ) -> Self {
        let mut used = source.used.borrow_mut();
        used.push((header, Vec::new()));
        Self { source, prefix, table, span, number: used.len() - 1, flags: Vec::new() }
    }

    /// Refuses any other key.
    pub(super) fn with_keys(self, known: &[&str]) -> Result<Self> {
        match self.keys().find(|key| !known.contains(key)) {
            Some(key) => {
                let remedy = super::keys::home_of(key).map(|home| format!("it belongs {home}"));
                let remedy = remedy.unwrap_or_else(|| suggestion(key, known.iter().copied()));
                Err(self.error(key, format_args!("there is no such key; {remedy}")))
            }
            None => Ok(self),
        }
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.table.into_iter().flat_map(|table| table.iter().map(|(key, _)| key))
    }

    /// The table `[name]`, which is empty if the deck has none. `header` is its whole name.
    pub(super) fn table(&self, name: &str, header: &str) -> Result<Self> {
        let item = self.item(name);
        let table = item.map(|item| {
            item.as_table_like()
                .ok_or_else(|| self.error(name, format_args!("write it as the table [{header}]")))
        });
        let prefix = format!("{}{name}.", self.prefix);
        Ok(Self::new(
            self.source,
            format!("[{header}]"),
            prefix,
            table.transpose()?,
            self.span_of(name),
        ))
    }

    /// Reads each table `[[name]]` before the next, or an empty one if the deck has none.
    pub(super) fn each<T>(
        &self,
        name: &str,
        header: &str,
        mut read: impl FnMut(Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let tables = self.tables(name).ok_or_else(|| {
            self.error(name, format_args!("write it as 1 to {MOST_TABLES} tables [[{header}]]"))
        })?;
        let sections = tables.into_iter().zip(1..).map(|((table, span), number)| {
            let prefix = format!("{}{name}[{number}].", self.prefix);
            read(Self::new(self.source, format!("[[{header}]]"), prefix, table, span))
        });
        sections.collect()
    }

    pub(super) fn tables(&self, name: &str) -> Option<Vec<Found<'a>>> {
        let found = |table: &'a dyn TableLike, span| (Some(table), span);
        let tables = match self.item(name) {
            None => vec![(None, self.span.clone())],
            Some(Item::ArrayOfTables(all)) => {
                all.iter().map(|one| found(one, one.span())).collect()
            }
            Some(Item::Value(Value::Array(all))) => {
                let one = |one: &'a Value| Some(found(one.as_inline_table()?, one.span()));
                all.iter().map(one).collect::<Option<_>>()?
            }
            Some(one) => vec![found(one.as_table_like()?, one.span())],
        };
        (1..=MOST_TABLES).contains(&tables.len()).then_some(tables)
    }

    /// Lets a flag, if it was given, take the place of a key.
    pub(super) fn flag(
        mut self,
        key: &'static str,
        flag: &'static str,
        value: Option<impl Into<Value>>,
    ) -> Self {
        self.flags.extend(value.map(|value| (key, flag, value.into())));
        self
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.item(key).is_some() || self.flags.iter().any(|flag| flag.0 == key)
    }

    /// The value of `key` in the `table` below this one, which does not count as used by that.
    pub(super) fn peek(&self, table: &str, key: &str) -> Option<&'a Value> {
        self.item(table)?.get(key)?.as_value()
    }

    /// Refuses those of its `keys` that only Yee's method has.
    pub(super) fn refuse_without_yee(&self, keys: &[&str]) -> Result<()> {
        match keys.iter().find(|key| self.has(key)) {
            Some(key) => Err(self.error(
                key,
                "it is for electromagnetic runs; give `solver.method = \"yee\"`, or leave it out",
            )),
            None => Ok(()),
        }
    }

    /// What `convert` makes of the key's value, or of `default`, which is TOML.
    pub(super) fn read<T: Debug>(
        &self,
        key: &str,
        default: &str,
        convert: impl FnOnce(&Value) -> Result<T, String>,
    ) -> Result<T> {
        let (value, text) = match (self.flags.iter().rfind(|flag| flag.0 == key), self.item(key)) {
            (Some((.., value)), _) => (value.clone(), value.to_string()),
            (_, Some(Item::Value(value))) => {
                let text = &self.source.document.raw()[value.span().unwrap_or_default()];
                (value.clone(), text.to_owned())
            }
            (_, Some(_)) => return Err(self.error(key, "give it a value, not a table")),
            (None, None) => (default.parse().map_err(Error::other)?, default.to_owned()),
        };
        let converted = convert(&value).map_err(|message| self.error(key, message))?;
        let key = format!("{}{key}", self.prefix);
        let meaning = format!("{converted:?}");
        self.source.used.borrow_mut()[self.number].1.push(Setting { key, text, meaning });
        Ok(converted)
    }

    /// For a key that must be given.
    pub(super) fn required<T: Debug>(
        &self,
        key: &str,
        convert: impl FnOnce(&Value) -> Result<T, String>,
    ) -> Result<T> {
        self.optional(key, convert)?
            .ok_or_else(|| self.error(key, "it is missing, and has no default"))
    }

    /// For a key that has no default.
    pub(super) fn optional<T: Debug>(
        &self,
        key: &str,
        convert: impl FnOnce(&Value) -> Result<T, String>,
    ) -> Result<Option<T>> {
        self.has(key).then(|| self.read(key, "", convert)).transpose()
    }

    /// Changes how the key that was read last is written down, and what counts as its meaning.
    pub(super) fn restate(&self, value: Value, meaning: String) {
        if let Some(setting) = self.source.used.borrow_mut()[self.number].1.last_mut() {
            (setting.text, setting.meaning) = (value.to_string(), meaning);
        }
    }

    /// Where a key's value is from, to go before a message.
    pub(super) fn origin(&self, key: &str) -> String {
        match self.flags.iter().rfind(|flag| flag.0 == key) {
            Some((_, flag, _)) => (*flag).to_owned(),
            None => {
                let place = self.source.place(self.span_of(key).or_else(|| self.span.clone()));
                format!("{place}: `{}{}`", self.prefix, key.escape_debug())
            }
        }
    }

    pub(super) fn error(&self, key: &str, message: impl Display) -> Error {
        bad_input(format_args!("{}: {message}", self.origin(key)))
    }

    fn item(&self, key: &str) -> Option<&'a Item> {
        self.table?.get(key)
    }

    fn span_of(&self, key: &str) -> Option<Range<usize>> {
        self.table?.key(key)?.span()
    }
}

const MOST_TABLES: usize = 256;

type Found<'a> = (Option<&'a dyn TableLike>, Option<Range<usize>>);
