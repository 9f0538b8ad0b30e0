//! The error type of the whole library.

use std::fmt;

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in a form that a program can act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument, a setting or the contents of a file cannot be used.
    InvalidInput,
    /// A kernel would read ghost cells that are older than the cells they copy.
    StaleGhosts,
    /// A kernel failed while it ran, for example on an index outside an array.
    KernelFault,
    /// This build or this device cannot do what was asked.
    Unsupported,
    /// The data does not fit in the host's or the device's memory.
    OutOfMemory,
    /// The GPU or its driver failed.
    Device,
    /// A message could not be delivered, or another rank has failed.
    Communication,
    /// The operating system refused to read or write a file.
    Io,
    /// An iterative solver did not reach its tolerance. [`Error::residuals`] has its history.
    NotConverged,
    /// A panic, or an error of the user's own.
    Other,
}

/// A failure, with a message that names what was given, the limit and the remedy.
///
/// ```
/// use halofield::{Error, ErrorKind};
///
/// let error = Error::new(ErrorKind::InvalidInput, "the step is negative").context("reading a.toml");
/// assert_eq!(error.kind(), ErrorKind::InvalidInput);
/// assert_eq!(error.to_string(), "reading a.toml: the step is negative");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// As bits, so that an error equals itself even if a residual is NaN.
    residuals: Box<[u64]>,
}

impl Error {
    /// An error of the given kind.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self { kind, message, residuals: Box::default() }
    }

    /// Wraps any other error, as in `text.parse::<f64>().map_err(Error::other)?`.
    pub fn other(error: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Other, error)
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// For [`ErrorKind::NotConverged`], the relative residual at the start and after each
    /// iteration. Otherwise it is empty.
    pub fn residuals(&self) -> &[f64] {
        bytemuck::cast_slice(&self.residuals)
    }

    pub(crate) fn with_residuals(self, residuals: &[f64]) -> Self {
        Self { residuals: bytemuck::cast_slice(residuals).into(), ..self }
    }

    /// Puts what was being done in front of the message.
    #[must_use]
    pub fn context(self, doing: impl fmt::Display) -> Self {
        Self { message: format!("{doing}: {}", self.message), ..self }
    }

    /// The status that a process ends with on this error: 2 for bad input, else 1.
    pub(crate) fn exit_status(&self) -> i32 {
        match self.kind {
            ErrorKind::InvalidInput => 2,
            _ => 1,
        }
    }

    /// The error that stands for a caught panic.
    pub(crate) fn from_panic(payload: &(dyn std::any::Any + Send)) -> Self {
        let text = payload.downcast_ref::<&str>().copied();
        let text = text.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
        Self::other(format_args!("panicked: {}", text.unwrap_or("(no message)")))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(ErrorKind::Io, error)
    }
}

/// Makes an [`Error`] from a kind's name and format arguments.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format_args!($($message)+))
    };
}

/// Returns early with an [`Error`].
macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::error::error!($($error)+).into())
    };
}

/// `Debug` for a public type that holds closures, pointers or whole fields, and so shows its name alone.
macro_rules! debug_by_name {
    ([$($generics:tt)*] $Type:ident<$($argument:tt),*>) => {
        impl<$($generics)*> std::fmt::Debug for $Type<$($argument),*> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($Type)).finish_non_exhaustive()
            }
        }
    };
}

pub(crate) use {bail, debug_by_name, error};

/// Locks a mutex even after a panic elsewhere: that panic is already being reported, and the
/// library leaves its shared state whole at every point that can panic.
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
