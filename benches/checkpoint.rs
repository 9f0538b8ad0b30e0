//! Times a checkpoint of 1 GB in turn with a plain write and fsync of as many bytes, and prints a
//! line of JSON for each case. It reads its CPU time and memory from Linux's `/proc`.
//!
//! `HALOFIELD_RANKS=4 cargo bench --features checkpoint --bench checkpoint -- [CASE...]`

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::Instant;

use halofield::io::{Checkpoint, Checkpoints, PendingCheckpoint};
use halofield::particle::*;
use halofield::prelude::*;
use halofield::random::uniform;
use halofield::{Error, Result};

const ROUNDS: usize = 5;
const BYTES: usize = 1_000_000_000;
const CELLS: usize = 500;

type Case = fn(&Context) -> Result<Box<dyn Data>>;

const CASES: &[(&str, Case)] = &[
    ("field", |context| field(context, [true; 3])),
    ("field-short-rows", |context| field(context, [false, false, true])),
    ("particles", particles::<f64>),
    ("particles-f32", particles::<f32>),
];

trait Data {
    fn save(&self, new: &mut PendingCheckpoint) -> Result<()>;
    fn load(&mut self, found: &Checkpoint) -> Result<()>;
    fn fingerprint(&mut self) -> Result<f64>;
    fn spoil(&mut self) -> Result<()>;
}

fn field(context: &Context, splittable: [bool; 3]) -> Result<Box<dyn Data>> {
    let layout = Layout::builder([CELLS; 3]).splittable(splittable).build(context)?;
    let value = |i: Index<3>| uniform::<f64>(i[0] as u64, i[1] as u64, i[2] as u64);
    Ok(Box::new(Field::from_fn(&layout, value)?))
}

impl Data for Field<f64, 3> {
    fn save(&self, new: &mut PendingCheckpoint) -> Result<()> {
        new.field("data", self)
    }

    fn load(&mut self, found: &Checkpoint) -> Result<()> {
        found.read_field("data", self)
    }

    fn fingerprint(&mut self) -> Result<f64> {
        self.sum()
    }

    fn spoil(&mut self) -> Result<()> {
        self.fill(0.0)
    }
}

#[derive(Particle)]
struct Electron<T: Real> {
    position: Vector<T, 3>,
    velocity: Vector<T, 3>,
}

fn particles<T: Real>(context: &Context) -> Result<Box<dyn Data>> {
    let layout = Layout::builder([64; 3]).size([1.0; 3]).periodic([true; 3]).build(context)?;
    let mut electrons = Particles::<Electron<T>, 3>::new(&layout)?;
    electrons.create(
        (BYTES / (8 + size_of::<Electron<T>>())) as u64,
        particle_kernel!(|p| {
            for axis in 0..3 {
                p.position[axis] = uniform::<T>(1, p.id, axis as u64);
                p.velocity[axis] = uniform::<T>(2, p.id, axis as u64);
            }
        }),
    )?;
    Ok(Box::new(electrons))
}

impl<T: Real> Data for Particles<Electron<T>, 3> {
    fn save(&self, new: &mut PendingCheckpoint) -> Result<()> {
        new.particles("data", self)
    }

    fn load(&mut self, found: &Checkpoint) -> Result<()> {
        found.read_particles("data", self)
    }

    fn fingerprint(&mut self) -> Result<f64> {
        self.reduce("sum", ExactSum, particle_kernel!(|p| f64::of(p.position.dot(p.velocity))))
    }

    fn spoil(&mut self) -> Result<()> {
        self.for_each("spoil", particle_kernel!(|p| p.velocity[0] = T::of(0)))
    }
}

fn write_plainly(path: &Path, block: &[u8]) -> Result<()> {
    let mut file = File::create_new(path)?;
    (0..BYTES / block.len()).try_for_each(|_| file.write_all(block))?;
    Ok(file.sync_all()?)
}

/// The process's CPU seconds, and its peak of resident megabytes.
fn usage() -> Result<[f64; 2]> {
    let number = |word: Option<&str>| word.unwrap_or_default().parse::<f64>().map_err(Error::other);
    let stat = fs::read_to_string("/proc/self/stat")?;
    let mut times = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(11);
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1);
    Ok([(number(times.next())? + number(times.next())?) / 100.0, number(peak)? * 1024e-6])
}

/// The seconds of `work`, its CPU seconds, and the most megabytes that it added to the process.
fn measure(context: &Context, work: impl FnOnce() -> Result<()>) -> Result<[f64; 3]> {
    context.communicator().barrier()?;
    // Memory that the allocator has kept from an earlier round would not count.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it has no conditions.
    let _ = unsafe { libc::malloc_trim(0) };
    fs::write("/proc/self/clear_refs", "5")?;
    let (before, start) = (usage()?, Instant::now());
    context.communicator().barrier()?;
    work()?;
    context.communicator().barrier()?;
    let (seconds, after) = (start.elapsed().as_secs_f64(), usage()?);
    Ok([seconds, after[0] - before[0], after[1] - before[1]])
}

fn summary(rounds: &[[f64; 3]]) -> serde_json::Value {
    let [seconds, cpu, memory] = [0, 1, 2].map(|figure| {
        let mut all = Vec::from_iter(rounds.iter().map(|round| round[figure]));
        all.sort_by(f64::total_cmp);
        Vec::from_iter(all.iter().map(|x| (x * 100.0).round() / 100.0))
    });
    serde_json::json!({
        "seconds": seconds[ROUNDS / 2],
        "range": [seconds[0], seconds[ROUNDS - 1]],
        "cpu_seconds": cpu[ROUNDS / 2],
        "added_mb": memory[ROUNDS - 1],
    })
}

fn time(context: &Context, folder: &Path, name: &str, data: &mut dyn Data) -> Result<()> {
    let (store, plain_file) = (Checkpoints::open(context, folder)?, folder.join("plain"));
    let block = Vec::from_iter(std::iter::repeat_with(|| fastrand::u8(..)).take(1_000_000));
    let (mut plain, mut write, mut read) = (Vec::new(), Vec::new(), Vec::new());
    let (is_first, fingerprint) = (context.rank() == 0, data.fingerprint()?);
    for _ in 0..ROUNDS {
        plain.push(measure(context, || {
            if is_first { write_plainly(&plain_file, &block) } else { Ok(()) }
        })?);
        if is_first {
            fs::remove_file(&plain_file)?;
        }
        // Also flushes the removal, as it does that of the checkpoint below.
        store.clear()?;
        write.push(measure(context, || {
            let mut new = store.create(0)?;
            data.save(&mut new).and_then(|()| new.commit())
        })?);
        data.spoil()?;
        read.push(measure(context, || data.load(&store.newest()?.expect("it was committed")))?);
        assert_eq!(data.fingerprint()?, fingerprint);
        store.clear()?;
    }
    if is_first {
        let [plain, write, read] = [plain, write, read].map(|rounds| summary(&rounds));
        let ranks = context.ranks();
        let line = serde_json::json!({
            "case": name, "ranks": ranks, "plain": plain, "write": write, "read": read,
        });
        println!("{line}");
    }
    Ok(())
}

fn main() {
    let wanted = Vec::from_iter(std::env::args().skip(1).filter(|word| word != "--bench"));
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("checkpoints");
    halofield::run(|context| {
        let names = Vec::from_iter(CASES.iter().map(|&(name, _)| name));
        if let Some(word) = wanted.iter().find(|word| !names.contains(&word.as_str())) {
            return Err(Error::other(format!("there is no case {word}; choose from {names:?}")));
        }
        for &(name, make) in CASES {
            if wanted.is_empty() || wanted.iter().any(|word| word == name) {
                time(context, &folder, name, &mut *make(context)?)?;
            }
        }
        Ok(())
    });
}
