//! Groups and datasets with their attributes, while a file is being parsed.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use hdf5_pure::{AttrValue, Datatype, Group};

use super::dataset::Dataset;
use super::guard::damaged;
use super::number::Number;
use super::raw::Raw;
use crate::error::{Error, Result, bail, error};

/// The groups and datasets that are opened. Links can lead to one many times.
const MOST_OBJECTS: usize = 1 << 16;

/// What is left of the limits on one file.
pub(crate) struct Parser {
    pub(super) file_bytes: u64,
    pub(super) chunks: u64,
    objects: usize,
}

impl Parser {
    pub(super) fn new(file_bytes: u64) -> Self {
        Self { file_bytes, chunks: 0, objects: 0 }
    }

    /// What is in a group by its printable name, or why it cannot be opened. A dataset has nothing
    /// in it.
    pub(crate) fn members(&mut self, parent: &Object) -> Result<Vec<(String, Result<Object>)>> {
        let Kind::Group(group) = &parent.kind else { return Ok(Vec::new()) };
        let names = parent.names()?;
        if self.objects + names.len() > MOST_OBJECTS {
            bail!(InvalidInput, "a step has over {MOST_OBJECTS} groups and datasets; save fewer");
        }
        self.objects += names.len();
        // Each lookup would walk the group again. These walks pass over all but hard links, and
        // fail if any member is damaged.
        let groups = group.iter_groups().into_iter().flatten();
        let datasets = group.iter_datasets().into_iter().flatten();
        let mut opened = BTreeMap::from_iter(groups.map(|(name, own)| (name, Kind::Group(own))));
        opened.extend(datasets.map(|(name, own)| (name, Kind::Dataset(Box::new(own)))));
        let members = names.iter().map(|name| {
            let member = match opened.remove(name) {
                Some(kind) => parent.child(name, kind),
                None => (parent.member(name).transpose())
                    .unwrap_or_else(|| Err(damaged("a link of a group cannot be followed"))),
            };
            (printable(name), member)
        });
        Ok(members.collect())
    }
}

pub(crate) struct Object {
    /// From the root, for messages.
    pub(crate) path: String,
    /// As the file spells it.
    true_path: String,
    /// Those that the parser can decode.
    values: HashMap<String, AttrValue>,
    /// Of all attributes.
    types: HashMap<String, Datatype>,
    kind: Kind,
    raw: Rc<RefCell<Raw>>,
}

enum Kind {
    Group(Group),
    Dataset(Box<hdf5_pure::Dataset>),
}

impl Object {
    pub(super) fn root(group: Group, raw: Raw) -> Result<Self> {
        Self::new(String::new(), Kind::Group(group), Rc::new(RefCell::new(raw)))
    }

    fn new(true_path: String, kind: Kind, raw: Rc<RefCell<Raw>>) -> Result<Self> {
        let (values, types) = match &kind {
            Kind::Group(group) => (group.attrs(), group.attr_datatypes()),
            Kind::Dataset(dataset) => (dataset.attrs(), dataset.attr_datatypes()),
        };
        let (values, types) = (values.map_err(damaged)?, types.map_err(damaged)?);
        let path = Vec::from_iter(true_path.split('/').map(printable)).join("/");
        Ok(Self { path, true_path, values, types, kind, raw })
    }

    fn child(&self, path: &str, kind: Kind) -> Result<Self> {
        let names = path.split('/').filter(|name| !matches!(*name, "" | "."));
        let path = names.fold(self.true_path.clone(), |path, name| format!("{path}/{name}"));
        Self::new(path, kind, Rc::clone(&self.raw))
    }

    pub(crate) fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// Those of all that is in it, in order, without opening any.
    pub(crate) fn names(&self) -> Result<Vec<String>> {
        self.raw.borrow_mut().names(&self.true_path)
    }

    /// The group or dataset at a relative `path`, if there is one. Soft links are followed.
    pub(crate) fn member(&self, path: &str) -> Result<Option<Self>> {
        use hdf5_pure::Error::{Format, NotAGroup};
        use hdf5_pure::FormatError::{DanglingSoftLink, ExternalLinkUnsupported, PathNotFound};
        let (Kind::Group(group), path) = (&self.kind, path.trim_matches('/')) else {
            return Ok(None);
        };
        let whole_path = format!("{}/{}", self.path, printable(path));
        let kind = match group.group(if path.is_empty() { "." } else { path }) {
            Err(Format(PathNotFound(_))) => return Ok(None),
            Err(Format(ExternalLinkUnsupported { .. })) => bail!(
                InvalidInput,
                "{whole_path} is a link to another file; give that one, or copy it into this one"
            ),
            Err(Format(DanglingSoftLink { .. })) => {
                bail!(InvalidInput, "{whole_path} is a link that leads nowhere; mend or remove it")
            }
            Err(NotAGroup(_)) => Kind::Dataset(Box::new(group.dataset(path).map_err(damaged)?)),
            found => Kind::Group(found.map_err(damaged)?),
        };
        self.child(path, kind).map(Some)
    }

    /// Where its numbers are, if it is a dataset.
    pub(crate) fn dataset(&self, parser: &mut Parser) -> Result<Option<Dataset>> {
        let Kind::Dataset(dataset) = &self.kind else { return Ok(None) };
        Dataset::locate(parser, dataset).map(Some).map_err(|error| error.context(&self.path))
    }

    pub(crate) fn is_dataset(&self) -> bool {
        matches!(self.kind, Kind::Dataset(_))
    }

    /// Whether the attribute is there, even if it cannot be read.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.types.contains_key(name)
    }

    /// Without the blanks that Fortran pads them with.
    pub(crate) fn texts(&self, name: &str) -> Result<Vec<&str>> {
        let texts = self.values.get(name).and_then(AttrValue::as_strings);
        let texts = texts.ok_or_else(|| self.lacks(name, "text"))?;
        Ok(texts.iter().map(|text| text.trim_end()).collect())
    }

    pub(crate) fn text(&self, name: &str) -> Result<&str> {
        let text = self.values.get(name).and_then(AttrValue::as_str);
        text.map(str::trim_end).ok_or_else(|| self.lacks(name, "text"))
    }

    pub(crate) fn optional_text(&self, name: &str) -> Result<Option<&str>> {
        self.has(name).then(|| self.text(name)).transpose()
    }

    pub(crate) fn counts(&self, name: &str) -> Result<Vec<u64>> {
        let counts = self.values.get(name).and_then(AttrValue::to_u64s);
        counts.ok_or_else(|| self.lacks(name, "whole numbers"))
    }

    /// An attribute of so many finite floats or integers.
    pub(crate) fn numbers(&self, name: &str, count: usize) -> Result<Vec<f64>> {
        let numbers = match (self.values.get(name), self.types.get(name).map(Number::of)) {
            (Some(value), _) => value.to_f64s().or_else(|| {
                Some(Vec::from_iter(value.to_i64s()?.into_iter().map(|number| number as f64)))
            }),
            (None, Some(Ok(number))) if number.bytes > size_of::<f64>() => {
                Some(number.floats(&self.raw.borrow_mut().attribute(&self.true_path, name)?))
            }
            (None, _) => None,
        };
        let fits =
            |numbers: &Vec<f64>| numbers.len() == count && numbers.iter().all(|x| x.is_finite());
        numbers.filter(fits).ok_or_else(|| match count {
            1 => self.lacks(name, "one finite number"),
            _ => self.lacks(name, &format!("{count} finite numbers")),
        })
    }

    pub(crate) fn number(&self, name: &str) -> Result<f64> {
        Ok(self.numbers(name, 1)?[0])
    }

    pub(crate) fn number_or(&self, name: &str, default: f64) -> Result<f64> {
        if self.has(name) { self.number(name) } else { Ok(default) }
    }

    fn lacks(&self, name: &str, what: &str) -> Error {
        let path = if self.path.is_empty() { "its root" } else { &self.path };
        match self.has(name) {
            true => {
                error!(InvalidInput, "the attribute `{name}` of {path} is not {what}; save it so")
            }
            false => error!(
                InvalidInput,
                "{path} needs an attribute `{name}` with {what}; see what `openPMD_check_h5` says \
                 of it"
            ),
        }
    }
}

/// Short and without control characters, since names end up on terminals.
pub(crate) fn printable(name: &str) -> String {
    format!("{:.255}", name.replace(char::is_control, "\u{fffd}"))
}
