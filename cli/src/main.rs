//! The `halofield` command. A subcommand is a module with a `run` that gives an [`Outcome`].

mod console;
mod devices;
mod diffuse;
mod options;
mod phases;
mod poisson;
mod run;
mod summary;
mod traffic;

use std::env;
use std::io::{self, Write};

use clap::{Parser, Subcommand};
use halofield::{Context, DeviceKind, Error, ErrorKind, Job, Result};

use crate::options::Options;
use crate::phases::Phases;
use crate::summary::Outcome;

/// Particle-in-cell and stencil simulations on all cores, on a GPU and under mpirun
#[derive(Parser)]
#[command(name = "halofield", version, propagate_version = true, arg_required_else_help = false)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Run an electrostatic particle-in-cell simulation: a built-in case, or a deck
    Run(Box<run::Arguments>),
    /// Print a built-in case's deck, as a start for your own
    Deck(run::DeckArguments),
    /// List the CPU and the GPUs, and which rank would take which
    Devices,
    /// Diffuse an array from a .npy file, or a Gaussian blob
    Diffuse(diffuse::Arguments),
    /// Solve -laplace(phi) = rho for an array from a .npy file
    Poisson(poisson::Arguments),
}

impl CommandLine {
    fn job(&self) -> Job {
        match self.command {
            // The list is most needed where no GPU can be opened.
            Command::Devices => self.options.job().device(DeviceKind::Cpu),
            Command::Deck(_) => self.options.job().device(DeviceKind::Serial),
            Command::Run(_) | Command::Diffuse(_) | Command::Poisson(_) => self.options.job(),
        }
    }

    fn run(&self, context: &Context) -> Result<()> {
        let (options, mut phases) = (&self.options, Phases::default());
        let mut outcome: Outcome = match &self.command {
            Command::Run(arguments) => run::run(context, arguments, options, &mut phases)?,
            Command::Deck(arguments) => run::print_deck(context, arguments)?,
            Command::Devices => devices::run(context, options, &mut phases)?,
            Command::Diffuse(arguments) => diffuse::run(context, arguments, options, &mut phases)?,
            Command::Poisson(arguments) => poisson::run(context, arguments, options, &mut phases)?,
        };
        summary::commit(context, options, &mut outcome, &phases)?;
        match options.quiet || outcome.report.is_empty() {
            true => Ok(()),
            false => console::print(context, &outcome.report),
        }
    }
}

fn main() {
    // Without a desktop, Mesa's layer for choosing a device prints an error that is none.
    if env::var_os("NODEVICE_SELECT").is_none() && env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started.
        unsafe { env::set_var("NODEVICE_SELECT", "1") };
    }
    match CommandLine::try_parse() {
        Ok(line) => line.job().run(|context| line.run(context)),
        Err(message) if message.use_stderr() => refuse_once(&message),
        // Help needs no job, so it works under any launcher. A reader that has gone is no failure.
        Err(help) if Job::process_number() == 0 => drop(write!(io::stdout(), "{help}")),
        Err(_) => {}
    }
}

/// Shows a usage error from inside a job, where one of `mpirun`'s processes speaks for all.
fn refuse_once(message: &clap::Error) {
    let text = message.to_string();
    let job = Job::new().ranks(1).threads(1).device(DeviceKind::Serial);
    job.run(|_| Err(bad_input(text.trim_start_matches("error: ").trim_end())));
}

/// An error that ends the command with status 2.
fn bad_input(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

/// The user chose the grid, so one that does not fit is bad input.
fn blame_the_grid(error: Error) -> Error {
    if error.kind() == ErrorKind::OutOfMemory { bad_input(error) } else { error }
}
