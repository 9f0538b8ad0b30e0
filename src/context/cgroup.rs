//! The limits that Linux's control groups put on this process's memory.
//!
//! A scheduler or a container may set one at any level between the process's group and the root.

use std::fs;
use std::path::{Path, PathBuf};

/// The files of a version: the limit, the usage, and the prefix of a whole subtree's statistics.
type Files = [&'static str; 3];
const VERSION_1: Files = ["memory.limit_in_bytes", "memory.usage_in_bytes", "total_"];
const VERSION_2: Files = ["memory.max", "memory.current", ""];

/// Version 1 writes no limit as a number near 2^63.
const NO_LIMIT: usize = usize::MAX / 4;

/// Each limited group that holds this process, with the bytes that are free in it.
pub(super) fn limits() -> Vec<(PathBuf, usize)> {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    limits_of(&read("/proc/self/cgroup"), &read("/proc/self/mountinfo"))
}

fn limits_of(memberships: &str, mounts: &str) -> Vec<(PathBuf, usize)> {
    let mut limits = Vec::new();
    for (files, root, mount_point) in mounts.lines().filter_map(memory_mount) {
        let Some(group) = own_group(memberships, files) else { continue };
        // A container sees only a part of the tree, perhaps under another name.
        let below_root = Path::new(group).strip_prefix(root).unwrap_or(Path::new(""));
        for level in below_root.ancestors() {
            let folder = Path::new(mount_point).join(level);
            limits.extend(free_in(&folder, files).map(|free| (folder, free)));
        }
    }
    limits
}

/// For a line of `mountinfo` that can hold the memory controller: its root and its mount point.
fn memory_mount(line: &str) -> Option<(Files, &str, &str)> {
    let (mount, file_system) = line.split_once(" - ")?;
    let files = match file_system.split(' ').collect::<Vec<_>>()[..] {
        ["cgroup2", ..] => VERSION_2,
        ["cgroup", _, options] if names_memory(options) => VERSION_1,
        _ => return None,
    };
    let mut paths = mount.split(' ').skip(3);
    Some((files, paths.next()?, paths.next()?))
}

fn names_memory(list: &str) -> bool {
    list.split(',').any(|item| item == "memory")
}

fn own_group(memberships: &str, files: Files) -> Option<&str> {
    memberships.lines().find_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let is_it =
            if files == VERSION_2 { controllers.is_empty() } else { names_memory(controllers) };
        is_it.then_some(group)
    })
}

fn free_in(folder: &Path, [limit, usage, of_subtree]: Files) -> Option<usize> {
    let number = |file| fs::read_to_string(folder.join(file)).ok()?.trim().parse::<usize>().ok();
    let limit = number(limit)?;
    let statistics = fs::read_to_string(folder.join("memory.stat")).unwrap_or_default();
    let statistic = |name: &str| {
        let mut lines = statistics.lines().filter_map(|line| line.split_once(' '));
        lines.find(|(key, _)| *key == name)?.1.parse::<usize>().ok()
    };
    // Version 1 also tells of the levels that a container cannot see.
    let inherited = statistic("hierarchical_memory_limit").filter(|_| !has_parent_group(folder));
    let limit = limit.min(inherited.unwrap_or(limit));
    // The group would give up its file cache.
    let cache =
        ["active_file", "inactive_file"].map(|kind| statistic(&format!("{of_subtree}{kind}")));
    let used = number(usage).unwrap_or(0).saturating_sub(cache.into_iter().flatten().sum());
    (limit < NO_LIMIT).then(|| limit.saturating_sub(used))
}

fn has_parent_group(folder: &Path) -> bool {
    folder.parent().is_some_and(|parent| parent.join("memory.stat").exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The limits of a process in a tree of `files`, of which the part from `root` is mounted.
    fn free(membership: &str, root: &str, kind: &str, files: &[(&str, &str)]) -> Vec<usize> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        }
        let mounts = format!(
            "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n40 36 0:36 {root} {} rw shared:9 - {kind}\n",
            folder.path().display()
        );
        let memberships = format!("5:cpu,cpuacct:/other\n{membership}\n");
        limits_of(&memberships, &mounts).into_iter().map(|(_, free)| free).collect()
    }

    #[test]
    fn every_level_of_version_2_counts() {
        let files = [
            ("slurm/job_7/memory.max", "8000"),
            ("slurm/job_7/memory.current", "1500"),
            ("slurm/job_7/memory.stat", "anon 900\nfile 600\nactive_file 100\ninactive_file 400"),
            ("slurm/job_7/step_0/memory.max", "9000"),
            ("slurm/job_7/step_0/memory.current", "30"),
            ("slurm/job_7/step_0/task_1/memory.max", "max"),
            ("slurm/job_8/memory.max", "10"),
        ];
        let membership = "0::/slurm/job_7/step_0/task_1";
        assert_eq!(free(membership, "/", "cgroup2 cgroup2 rw", &files), [8970, 7000]);
    }

    #[test]
    fn every_level_of_version_1_counts() {
        let files = [
            ("memory.limit_in_bytes", "9223372036854771712"),
            ("job_7/memory.limit_in_bytes", "8000"),
            ("job_7/memory.usage_in_bytes", "1500"),
            ("job_7/memory.stat", "inactive_file 1\ntotal_inactive_file 400"),
            ("job_7/step_0/memory.limit_in_bytes", "9223372036854771712"),
            ("job_7/step_0/memory.stat", "hierarchical_memory_limit 8000"),
        ];
        let kind = "cgroup cgroup rw,memory";
        assert_eq!(free("4:memory:/job_7/step_0", "/", kind, &files), [6900]);
        assert_eq!(free("4:memory:/slurm/job_7/step_0", "/slurm", kind, &files), [6900]);
        assert_eq!(free("4:memory:/job_7", "/", "cgroup cgroup rw,cpu", &files), [0; 0]);
    }

    #[test]
    fn a_container_sees_its_own_limit_and_that_of_a_hidden_parent() {
        let own = [("memory.max", "500"), ("memory.current", "20")];
        assert_eq!(free("0::/", "/", "cgroup2 cgroup2 rw", &own), [480]);
        let files = [
            ("memory.limit_in_bytes", "9223372036854771712"),
            ("memory.stat", "hierarchical_memory_limit 700"),
        ];
        assert_eq!(free("4:memory:/pod/a", "/pod/a", "cgroup cgroup rw,memory", &files), [700]);
    }
}
