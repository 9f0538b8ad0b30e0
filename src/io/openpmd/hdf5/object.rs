//! Groups and datasets with their attributes, while a file is being parsed.

use std::collections::HashMap;

use hdf5_pure::{AttrValue, Group};

use super::dataset::Dataset;
use super::guard::damaged;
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

    /// What is in a group, by name. A dataset has nothing in it.
    ///
    /// The parser lists no symbolic links, so those that are `expected` are asked for by name.
    pub(crate) fn members(&mut self, parent: &Object, expected: &[&str]) -> Result<Vec<Object>> {
        let Kind::Group(group) = &parent.kind else { return Ok(Vec::new()) };
        let groups = group.iter_groups().map_err(damaged)?;
        let datasets = group.iter_datasets().map_err(damaged)?;
        self.objects += groups.len() + datasets.len();
        if self.objects > MOST_OBJECTS {
            bail!(InvalidInput, "a step has over {MOST_OBJECTS} groups and datasets; save fewer");
        }
        let mut members = Vec::new();
        for (name, group) in groups {
            members.push(Object::of_group(&parent.path_of(&name), group)?);
        }
        for (name, dataset) in datasets {
            members.push(Object::of_dataset(&parent.path_of(&name), dataset)?);
        }
        for name in expected {
            if members.iter().all(|member| member.name() != *name) {
                members.extend(parent.member(name)?);
            }
        }
        members.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(members)
    }
}

pub(crate) struct Object {
    /// From the root, for messages.
    pub(crate) path: String,
    attributes: HashMap<String, AttrValue>,
    kind: Kind,
}

enum Kind {
    Group(Group),
    Dataset(Box<hdf5_pure::Dataset>),
}

impl Object {
    pub(super) fn of_group(path: &str, group: Group) -> Result<Self> {
        let attributes = group.attrs().map_err(damaged)?;
        Ok(Self { path: path.to_owned(), attributes, kind: Kind::Group(group) })
    }

    fn of_dataset(path: &str, dataset: hdf5_pure::Dataset) -> Result<Self> {
        let attributes = dataset.attrs().map_err(damaged)?;
        Ok(Self { path: path.to_owned(), attributes, kind: Kind::Dataset(Box::new(dataset)) })
    }

    /// Control characters are replaced, since names end up on terminals.
    fn path_of(&self, member: &str) -> String {
        format!("{}/{:.255}", self.path, member.replace(char::is_control, "\u{fffd}"))
    }

    pub(crate) fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// The names of the groups in it, without opening them.
    pub(crate) fn group_names(&self) -> Result<Vec<String>> {
        match &self.kind {
            Kind::Group(group) => group.groups().map_err(damaged),
            Kind::Dataset(_) => Ok(Vec::new()),
        }
    }

    /// The group or dataset at a relative `path`, if there is one. Soft links are followed.
    pub(crate) fn member(&self, path: &str) -> Result<Option<Self>> {
        use hdf5_pure::Error::{Format, NotAGroup};
        use hdf5_pure::FormatError::{ExternalLinkUnsupported, PathNotFound};
        let (Kind::Group(group), path) = (&self.kind, path.trim_matches('/')) else {
            return Ok(None);
        };
        let whole_path = self.path_of(path);
        match group.group(path) {
            Err(Format(PathNotFound(_))) => Ok(None),
            Err(Format(ExternalLinkUnsupported { .. })) => {
                bail!(InvalidInput, "{whole_path} is a link to another file; copy it into this one")
            }
            Err(NotAGroup(_)) => {
                Self::of_dataset(&whole_path, group.dataset(path).map_err(damaged)?).map(Some)
            }
            found => Self::of_group(&whole_path, found.map_err(damaged)?).map(Some),
        }
    }

    /// Where its numbers are, if it is a dataset.
    pub(crate) fn dataset(&self, parser: &mut Parser) -> Result<Option<Dataset>> {
        let Kind::Dataset(dataset) = &self.kind else { return Ok(None) };
        Dataset::locate(parser, dataset).map(Some).map_err(|error| error.context(&self.path))
    }

    pub(crate) fn is_dataset(&self) -> bool {
        matches!(self.kind, Kind::Dataset(_))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.attributes.contains_key(name)
    }

    pub(crate) fn texts(&self, name: &str) -> Result<&[String]> {
        let texts = self.attributes.get(name).and_then(AttrValue::as_strings);
        texts.ok_or_else(|| self.lacks(name, "text"))
    }

    pub(crate) fn text(&self, name: &str) -> Result<&str> {
        let text = self.attributes.get(name).and_then(AttrValue::as_str);
        text.ok_or_else(|| self.lacks(name, "text"))
    }

    pub(crate) fn counts(&self, name: &str) -> Result<Vec<u64>> {
        let counts = self.attributes.get(name).and_then(AttrValue::to_u64s);
        counts.ok_or_else(|| self.lacks(name, "whole numbers"))
    }

    /// An attribute of so many finite floats or integers.
    pub(crate) fn numbers(&self, name: &str, count: usize) -> Result<Vec<f64>> {
        let numbers = self.attributes.get(name).and_then(|value| {
            let integers = || Some(Vec::from_iter(value.to_i64s()?.into_iter().map(|n| n as f64)));
            value.to_f64s().or_else(integers)
        });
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
        error!(
            InvalidInput,
            "{path} needs an attribute `{name}` with {what}; see what `openPMD_check_h5` says of it"
        )
    }
}
