//! Records what a thread asks of the system. These functions take the place of the C library's in
//! this program, so they see every call of the standard library.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int, c_long, c_uint, c_void};
use std::ops::Range;
use std::path::PathBuf;
use std::{fs, io};

#[derive(Debug, Default)]
pub(crate) struct Calls {
    /// The file, by the name that it had then, and the bytes.
    pub(crate) writes: Vec<(PathBuf, Range<u64>)>,
    /// The paths that were looked up and not there.
    pub(crate) misses: Vec<String>,
}

thread_local! {
    static CALLS: RefCell<Option<Calls>> = const { RefCell::new(None) };
}

pub(crate) fn record<T>(work: impl FnOnce() -> T) -> (T, Calls) {
    CALLS.set(Some(Calls::default()));
    (work(), CALLS.take().unwrap())
}

fn note(add: impl FnOnce(&mut Calls)) {
    let _ = CALLS.try_with(|calls| calls.borrow_mut().as_mut().map(add));
}

/// # Safety
/// `path` is null or a C string.
unsafe fn note_lookup(path: *const c_char, result: c_long) -> c_int {
    if result < 0 && io::Error::last_os_error().kind() == io::ErrorKind::NotFound && !path.is_null()
    {
        // SAFETY: the caller says so.
        let path = unsafe { CStr::from_ptr(path) };
        note(|calls| calls.misses.push(path.to_string_lossy().into_owned()));
    }
    result as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pwrite64(file: c_int, bytes: *const c_void, count: usize, at: i64) -> isize {
    note(|calls| {
        let path = fs::read_link(format!("/proc/self/fd/{file}")).unwrap();
        calls.writes.push((path, at as u64..at as u64 + count as u64));
    });
    // SAFETY: the arguments are those of this call.
    unsafe { libc::syscall(libc::SYS_pwrite64, file, bytes, count, at) as isize }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn open64(path: *const c_char, flags: c_int, mode: c_uint) -> c_int {
    // SAFETY: as above.
    unsafe { note_lookup(path, libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path, flags, mode)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn statx(
    folder: c_int,
    path: *const c_char,
    flags: c_int,
    mask: c_uint,
    found: *mut c_void,
) -> c_int {
    // SAFETY: as above.
    unsafe { note_lookup(path, libc::syscall(libc::SYS_statx, folder, path, flags, mask, found)) }
}
