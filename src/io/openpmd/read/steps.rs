//! Where a file keeps its steps.

use crate::error::{Result, bail, error};
use crate::io::openpmd::hdf5::Object;

pub(super) struct Steps {
    /// In ascending order, each with the path of its group.
    pub(super) paths: Vec<(u64, String)>,
}

impl Steps {
    pub(super) fn of(root: &Object) -> Result<Self> {
        let base = root.optional_text("basePath")?.unwrap_or("/data/%T/");
        let (folder, rest) = base.split_once("%T").unzip();
        let folder = folder.unwrap_or(base);
        let is_variable_based = root.optional_text("iterationEncoding")? == Some("variableBased");
        let mut paths = match (root.member(folder)?, rest) {
            (None, _) => Vec::new(),
            (Some(group), Some(rest)) if !is_variable_based => {
                let path =
                    |name: String| Some((name.parse().ok()?, format!("{folder}{name}{rest}")));
                group.names()?.into_iter().filter_map(path).collect()
            }
            // The group is the file's one step.
            (Some(group), _) => vec![(group.number_or("snapshot", 0.0)? as u64, folder.to_owned())],
        };
        if paths.is_empty() {
            bail!(InvalidInput, "it has no step at {base:.100?}; give a file that has one");
        }
        paths.sort_unstable();
        Ok(Self { paths })
    }

    /// The step that is `wanted`, or else the last, with its group.
    pub(super) fn open(&self, root: &Object, wanted: Option<u64>) -> Result<(u64, Object)> {
        let count = self.paths.len();
        let (first, last) = (self.paths[0].0, self.paths[count - 1].0);
        let step = wanted.unwrap_or(last);
        let path = self.paths.iter().find(|(own, _)| *own == step);
        let group = path.map_or(Ok(None), |(_, path)| root.member(path))?;
        group.map(|group| (step, group)).ok_or_else(|| {
            error!(
                InvalidInput,
                "it has no step {step}; give one of its {count}, from {first} to {last}"
            )
        })
    }
}
