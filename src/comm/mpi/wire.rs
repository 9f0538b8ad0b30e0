//! Every call into MPI, behind a safe interface.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, MutexGuard};

use mpi::environment::{self, Threading};
use mpi::ffi;

use super::{Poll, poll};
use crate::comm::buffer::Buffer;
use crate::error::{Error, Result, bail, lock};

/// MPI counts in `int`, so longer data go in pieces.
pub(super) const PIECE_BYTES: usize = 1 << 30;

/// Held around each call, which is all that `MPI_THREAD_SERIALIZED` asks for.
static CALLS: Mutex<()> = Mutex::new(());

/// Takes the lock, if MPI is running and may be called from this thread.
fn enter() -> Result<MutexGuard<'static, ()>> {
    let guard = lock(&CALLS);
    if !environment::is_initialized() || environment::is_finalized() {
        bail!(Communication, "MPI is not running; communicate between MPI_Init and MPI_Finalize");
    }
    let level = environment::threading_support();
    if matches!(level, Threading::Single | Threading::Funneled) {
        let mut is_main = 0;
        // SAFETY: MPI is running, and any thread may ask this.
        check(unsafe { ffi::MPI_Is_thread_main(&mut is_main) })?;
        if is_main == 0 {
            bail!(
                Communication,
                "MPI runs at the thread level {level:?}, so only the thread that started it may \
                 communicate; use that thread, or start MPI with Threading::Serialized"
            );
        }
    }
    Ok(guard)
}

fn check(code: c_int) -> Result<()> {
    if code == ffi::MPI_SUCCESS as c_int {
        return Ok(());
    }
    let mut text = [0_u8; ffi::MPI_MAX_ERROR_STRING as usize];
    let mut length = 0;
    // SAFETY: `text` has the length that MPI asks for.
    unsafe { ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut length) };
    bail!(Communication, "MPI failed: {}", String::from_utf8_lossy(&text[..length as usize]))
}

/// Starts MPI and has `at_exit` called when the process ends, unless MPI was started before.
pub(super) fn initialise(at_exit: extern "C" fn()) -> Result<bool> {
    unsafe extern "C" {
        safe fn atexit(callback: extern "C" fn()) -> c_int;
    }
    let _guard = lock(&CALLS);
    let Some(started) = environment::initialize_with_threading(Threading::Serialized) else {
        return Ok(false);
    };
    // Dropping the universe would finalise.
    std::mem::forget(started);
    if atexit(at_exit) != 0 {
        bail!(OutOfMemory, "there is no room to have MPI finalised when the process exits");
    }
    Ok(true)
}

pub(super) fn finalise() {
    if let Ok(_guard) = enter() {
        // SAFETY: MPI is running, and `enter` refuses every later call.
        unsafe { ffi::MPI_Finalize() };
    }
}

pub(super) fn abort(status: i32) -> ! {
    if let Ok(_guard) = enter() {
        // SAFETY: MPI is running.
        unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, status) };
    }
    std::process::exit(status)
}

pub(super) fn processor_name() -> Result<Vec<u8>> {
    let _guard = enter()?;
    Ok(environment::processor_name().map_or_else(|error| error.into_bytes(), String::into_bytes))
}

/// As in "Open MPI v4.1.4".
pub(super) fn library_name() -> String {
    let _guard = lock(&CALLS);
    let version = environment::library_version().unwrap_or_default();
    let first_item = version.split([',', '\n', '\0']).next().unwrap_or_default();
    first_item.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether this MPI says that it takes the addresses of CUDA's memory.
#[cfg(all(unix, feature = "cuda"))]
pub(super) fn is_cuda_aware() -> bool {
    // Cray's crashes on them unless the job has asked for that.
    let is_allowed = !library_name().contains("CRAY")
        || std::env::var_os("MPICH_GPU_SUPPORT_ENABLED").is_some_and(|value| value == "1");
    let program = libloading::os::unix::Library::this();
    // SAFETY: where an MPI has this extension, that is its type, and it is called while MPI runs.
    unsafe {
        let query = program.get::<unsafe extern "C" fn() -> c_int>(b"MPIX_Query_cuda_support\0");
        is_allowed && query.is_ok_and(|query| enter().is_ok_and(|_guard| query() == 1))
    }
}

#[cfg(not(all(unix, feature = "cuda")))]
pub(super) fn is_cuda_aware() -> bool {
    false
}

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Send,
    Receive,
}

/// A private MPI communicator, and the buffers that MPI is using, each with an errand `E`.
pub(super) struct Wire<E> {
    handle: ffi::MPI_Comm,
    pub(super) rank: usize,
    pub(super) size: usize,
    pub(super) max_tag: u32,
    requests: Vec<ffi::MPI_Request>,
    /// The buffer of each request. The pieces of one message share it, and the last gives it back.
    loans: Vec<Arc<(Buffer, E)>>,
    finished: Vec<c_int>,
    statuses: Vec<ffi::MPI_Status>,
    /// After a failure MPI may have ended requests unseen, so no wait may go on.
    failure: Option<Error>,
}

// SAFETY: the handles are used only after `enter`, and no `Arc` of a loan leaves the wire.
unsafe impl<E: Send> Send for Wire<E> {}

impl<E> Wire<E> {
    pub(super) fn duplicate_world() -> Result<Self> {
        // SAFETY: the world is live while MPI runs.
        unsafe { Self::duplicate(|| ffi::RSMPI_COMM_WORLD) }
    }

    /// # Safety
    /// If MPI is running, `handle` must be Fortran's name of a live communicator.
    pub(super) unsafe fn duplicate_handle(handle: i32) -> Result<Self> {
        // SAFETY: the caller vouches for it.
        unsafe { Self::duplicate(|| ffi::RSMPI_Comm_f2c(handle)) }
    }

    /// # Safety
    /// `original`, which is called only if MPI is running, must give a live communicator.
    unsafe fn duplicate(original: impl FnOnce() -> ffi::MPI_Comm) -> Result<Self> {
        let guard = enter()?;
        let original = original();
        let ask = |question: unsafe extern "C" fn(ffi::MPI_Comm, *mut c_int) -> c_int| {
            let mut answer = 0;
            // SAFETY: `original` is live, and each of these calls writes one `int`.
            check(unsafe { question(original, &mut answer) }).map(|()| answer as usize)
        };
        if ask(ffi::MPI_Comm_test_inter)? != 0 {
            bail!(InvalidInput, "an inter-communicator has two groups; merge them into one first");
        }
        let rank = ask(ffi::MPI_Comm_rank)?;
        let size = ask(ffi::MPI_Comm_size)?;
        let max_tag = max_tag(&guard)?;
        // On the heap and leaked on failure, since MPI may write it as late as it likes.
        let handle = Box::into_raw(Box::new(MaybeUninit::<ffi::MPI_Comm>::uninit()));
        let mut request = MaybeUninit::uninit();
        // SAFETY: `original` is live, and both outputs are writable.
        check(unsafe { ffi::MPI_Comm_idup(original, handle.cast(), request.as_mut_ptr()) })?;
        drop(guard);
        poll(|| {
            let _guard = enter()?;
            let mut is_done = 0;
            // SAFETY: the request was set above and has not finished before.
            check(unsafe {
                ffi::MPI_Test(request.as_mut_ptr(), &mut is_done, ffi::RSMPI_STATUS_IGNORE)
            })?;
            Ok(if is_done == 0 { Poll::Idle } else { Poll::Over })
        })?;
        // SAFETY: the box was leaked above, and the finished request has filled it.
        let handle = unsafe { Box::from_raw(handle).assume_init_read() };
        let _guard = enter()?;
        // SAFETY: the communicator is live and ours.
        check(unsafe { ffi::MPI_Comm_set_errhandler(handle, ffi::RSMPI_ERRORS_RETURN) })?;
        let (requests, loans, finished, statuses, failure) = Default::default();
        Ok(Self { handle, rank, size, max_tag, requests, loans, finished, statuses, failure })
    }

    pub(super) fn check_usable(&self) -> Result<()> {
        enter().map(drop)
    }

    /// Lends `buffer` to MPI. Both sides of a message must have buffers of one length.
    pub(super) fn start(
        &mut self,
        direction: Direction,
        peer: usize,
        tag: u32,
        mut buffer: Buffer,
        errand: E,
    ) -> Result<()> {
        let _guard = enter()?;
        let peer = peer as c_int;
        let tag = tag as c_int;
        let start = buffer.address()?.expect("a buffer is lent only once it is ready");
        let length = buffer.len();
        let loan = Arc::new((buffer, errand));
        for offset in (0..length).step_by(PIECE_BYTES) {
            let piece = start.wrapping_add(offset).cast::<c_void>();
            let count = (length - offset).min(PIECE_BYTES) as c_int;
            let mut request = MaybeUninit::uninit();
            let comm = self.handle;
            let out = request.as_mut_ptr();
            // SAFETY: the piece lies in the buffer, whose bytes neither move nor are touched while
            // it is in `loans`, and which holds plain data.
            check(unsafe {
                let byte = ffi::RSMPI_UINT8_T;
                match direction {
                    Direction::Send => ffi::MPI_Isend(piece, count, byte, peer, tag, comm, out),
                    Direction::Receive => ffi::MPI_Irecv(piece, count, byte, peer, tag, comm, out),
                }
            })?;
            // SAFETY: the call succeeded, so it has set the request.
            self.requests.push(unsafe { request.assume_init() });
            self.loans.push(Arc::clone(&loan));
        }
        Ok(())
    }

    /// Withdraws the receive of one piece whose errand `is_its`. Tells whether that worked; otherwise
    /// its message has come, and is in the buffer.
    pub(super) fn cancel(&mut self, is_its: impl Fn(&E) -> bool) -> Result<bool> {
        let Some(place) = self.errands().position(is_its) else { return Ok(false) };
        let _guard = enter()?;
        let request = &raw mut self.requests[place];
        let mut status = MaybeUninit::zeroed();
        let mut is_cancelled = 0;
        // SAFETY: the request is live, and the wait fills the status.
        let outcome = unsafe {
            check(ffi::MPI_Cancel(request))
                .and_then(|()| check(ffi::MPI_Wait(request, status.as_mut_ptr())))
                .and_then(|()| check(ffi::MPI_Test_cancelled(status.as_ptr(), &mut is_cancelled)))
        };
        outcome.inspect_err(|error| self.failure = Some(error.clone()))?;
        self.requests.swap_remove(place);
        self.loans.swap_remove(place);
        Ok(is_cancelled != 0)
    }

    /// Receives a short message from any rank if one is here, and gives its sender and length.
    pub(super) fn receive_arrived(
        &mut self,
        tag: u32,
        inbox: &mut Vec<u8>,
    ) -> Result<Option<(usize, usize)>> {
        let _guard = enter()?;
        let comm = self.handle;
        let tag = tag as c_int;
        let mut has_arrived = 0;
        let mut length = 0;
        let mut status = MaybeUninit::zeroed();
        // SAFETY: the communicator is live, and both outputs are writable.
        check(unsafe {
            ffi::MPI_Iprobe(ffi::RSMPI_ANY_SOURCE, tag, comm, &mut has_arrived, status.as_mut_ptr())
        })?;
        if has_arrived == 0 {
            return Ok(None);
        }
        // SAFETY: a status is plain integers, and the datatype is a constant of MPI's.
        let (mut status, byte) = unsafe { (status.assume_init(), ffi::RSMPI_UINT8_T) };
        // SAFETY: the probe has filled the status.
        check(unsafe { ffi::MPI_Get_count(&status, byte, &mut length) })?;
        inbox.resize(inbox.len().max(length as usize), 0);
        let from = status.MPI_SOURCE;
        let room = inbox[..length as usize].as_mut_ptr().cast();
        // SAFETY: `room` has the length of the probed message, which nobody else can take.
        check(unsafe { ffi::MPI_Recv(room, length, byte, from, tag, comm, &mut status) })?;
        Ok(Some((from as usize, length as usize)))
    }

    /// Hands out the buffers that MPI has finished with.
    pub(super) fn collect_finished(
        &mut self,
        mut on_finished: impl FnMut(Buffer, E),
    ) -> Result<()> {
        if self.requests.is_empty() || self.failure.is_some() {
            return self.failure.clone().map_or(Ok(()), Err);
        }
        let guard = enter()?;
        self.finished.resize(self.requests.len(), 0);
        // SAFETY: a status is plain integers.
        self.statuses.resize(self.requests.len(), unsafe { std::mem::zeroed() });
        let total = self.requests.len() as c_int;
        let mut count = 0;
        let requests = self.requests.as_mut_ptr();
        let places = self.finished.as_mut_ptr();
        let statuses = self.statuses.as_mut_ptr();
        // SAFETY: the three arrays have `total` elements, and the requests are live or null.
        let mut code = unsafe { ffi::MPI_Testsome(total, requests, &mut count, places, statuses) };
        if code == ffi::MPI_ERR_IN_STATUS as c_int {
            let mut causes = self.statuses.iter().take(count as usize).map(|one| one.MPI_ERROR);
            code = causes.find(|&cause| cause != ffi::MPI_SUCCESS as c_int).unwrap_or(code);
        }
        check(code).inspect_err(|error| self.failure = Some(error.clone()))?;
        drop(guard);
        self.finished.truncate(count.max(0) as usize);
        // From the back, so that a removal leaves the places still to come as they are.
        self.finished.sort_unstable();
        for &place in self.finished.iter().rev() {
            self.requests.swap_remove(place as usize);
            if let Some((buffer, errand)) = Arc::into_inner(self.loans.swap_remove(place as usize))
            {
                on_finished(buffer, errand);
            }
        }
        Ok(())
    }

    /// The errands of the buffers that MPI still holds.
    pub(super) fn errands(&self) -> impl Iterator<Item = &E> {
        self.loans.iter().map(|loan| &loan.1)
    }
}

impl<E> Drop for Wire<E> {
    fn drop(&mut self) {
        // Waiting could block for ever, so what MPI may still use is leaked.
        let _ = self.collect_finished(|_, _| ());
        if !self.loans.is_empty() {
            std::mem::forget(std::mem::take(&mut self.loans));
        } else if let Ok(_guard) = enter() {
            // SAFETY: the communicator is live and ours, and is not used again.
            unsafe { ffi::MPI_Comm_free(&mut self.handle) };
        }
    }
}

fn max_tag(_entered: &MutexGuard<'static, ()>) -> Result<u32> {
    const GUARANTEED: u32 = 32767;
    let mut value = std::ptr::null::<c_int>();
    let mut is_set = 0;
    let key = ffi::MPI_TAG_UB as c_int;
    let out = (&raw mut value).cast();
    // SAFETY: MPI is running, and writes one pointer to `out`.
    check(unsafe { ffi::MPI_Comm_get_attr(ffi::RSMPI_COMM_WORLD, key, out, &mut is_set) })?;
    // SAFETY: the pointer is still null, or points to an `int` that MPI keeps.
    Ok(unsafe { value.as_ref() }.map_or(GUARANTEED, |&bound| bound as u32))
}
