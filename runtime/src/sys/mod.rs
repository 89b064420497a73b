//! The C library, as Linux has it on every target.

pub(crate) mod cgroup;
pub(crate) mod futex;
pub(crate) mod loader;
pub(crate) mod memory;
pub(crate) mod stack;
pub(crate) mod threads;

use crate::abi::UNHANDLED_STATUS;
use alloc::{boxed::Box, vec::Vec};
use core::ffi::{CStr, c_char, c_int, c_long, c_short, c_uint, c_ulong, c_void};
use core::sync::atomic::{AtomicPtr, Ordering};
use core::{cell::UnsafeCell, ptr};

const CLOCK_MONOTONIC: c_int = 1;
const LC_NUMERIC_MASK: c_int = 2;
const STDOUT_FILENO: c_int = 1;
const POLLERR_POLLHUP: c_short = 0x8 | 0x10;

type Destructor = unsafe extern "C" fn(*mut c_void) -> c_int;

#[repr(C)]
struct PollFd {
    descriptor: c_int,
    wanted: c_short,
    seen: c_short,
}

unsafe extern "C" {
    static stdout: *mut c_void;
    static stderr: *mut c_void;

    pub(crate) safe fn malloc(bytes: usize) -> *mut c_void;
    pub(crate) safe fn exit(status: c_int) -> !;
    pub(crate) fn pthread_key_create(key: &mut c_uint, end: Destructor) -> c_int;
    pub(crate) fn pthread_key_delete(key: c_uint) -> c_int;
    pub(crate) fn pthread_getspecific(key: c_uint) -> *mut c_void;
    pub(crate) fn pthread_setspecific(key: c_uint, value: *mut c_void) -> c_int;
    pub(crate) fn sem_post(semaphore: *mut c_void) -> c_int;

    safe fn _exit(status: c_int) -> !;
    safe fn clock_gettime(clock: c_int, time: &mut [c_long; 2]) -> c_int;
    fn backtrace(addresses: *mut usize, room: c_int) -> c_int;
    fn getenv(name: *const c_char) -> *const c_char;
    fn fwrite(bytes: *const u8, size: usize, count: usize, file: *mut c_void) -> usize;
    fn fflush(file: *mut c_void) -> c_int;
    fn ferror(file: *mut c_void) -> c_int;
    fn poll(files: &mut PollFd, count: c_ulong, milliseconds: c_int) -> c_int;
    fn snprintf(text: *mut u8, room: usize, format: *const c_char, ...) -> c_int;
    fn strtod(text: *const u8, end: *mut *mut c_char) -> f64;
    fn newlocale(categories: c_int, name: *const c_char, base: *mut c_void) -> *mut c_void;
    fn uselocale(locale: *mut c_void) -> *mut c_void;
    fn freelocale(locale: *mut c_void);
    fn sem_init(semaphore: *mut c_void, is_shared: c_int, value: c_uint) -> c_int;
    fn sem_trywait(semaphore: *mut c_void) -> c_int;
}

/// A `sem_t`, which takes at most 32 bytes.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Semaphore(UnsafeCell<[u64; 4]>);

impl Semaphore {
    /// # Safety
    /// Nothing uses it yet, and it stays where it is.
    pub unsafe fn initialise(&self) {
        // SAFETY: as the caller promises.
        unsafe { sem_init(self.0.get().cast(), 0, 0) };
    }

    /// If it is, all that came before the post is visible.
    ///
    /// # Safety
    /// It is initialised.
    pub unsafe fn is_posted(&self) -> bool {
        // SAFETY: as the caller promises.
        unsafe { sem_trywait(self.0.get().cast()) == 0 && sem_post(self.0.get().cast()) == 0 }
    }
}

pub(crate) fn nanoseconds() -> u64 {
    let mut time = [0; 2];
    clock_gettime(CLOCK_MONOTONIC, &mut time);
    time[0] as u64 * 1_000_000_000 + time[1] as u64
}

pub(crate) fn with_variable<T>(name: &CStr, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    // SAFETY: `getenv` takes a C string and returns one or null.
    unsafe {
        let value = getenv(name.as_ptr());
        (!value.is_null()).then(|| read(CStr::from_ptr(value).to_bytes()))
    }
}

static ARGV: AtomicPtr<*const c_char> = AtomicPtr::new(ptr::null_mut());

/// glibc passes initialisers the arguments of `main`, so `main` itself can be anyone's.
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_ARGV: extern "C" fn(c_int, *mut *const c_char) = {
    extern "C" fn note(_: c_int, argv: *mut *const c_char) {
        ARGV.store(argv, Ordering::Relaxed);
    }
    note
};

/// The command line, the program's name first.
pub(crate) fn arguments() -> Vec<Box<[u8]>> {
    let mut arguments = Vec::new();
    let mut next = ARGV.load(Ordering::Relaxed);
    // SAFETY: `argv` is a list of C strings that ends with null.
    unsafe {
        while !next.is_null() && !next.read().is_null() {
            arguments.push(CStr::from_ptr(next.read()).to_bytes().into());
            next = next.add(1);
        }
    }
    arguments
}

/// Fills in the return addresses on this stack, innermost first, and returns how many it found.
pub(crate) fn return_addresses(addresses: &mut [usize]) -> usize {
    // SAFETY: it writes no more than there is room for.
    unsafe { backtrace(addresses.as_mut_ptr(), addresses.len() as c_int) as usize }
}

/// Flushes C's standard output, through which generated code prints.
pub fn flush_output() {
    // SAFETY: the stream is the C library's own.
    unsafe { fflush(stdout) };
}

/// Flushes C's standard output, and if any of it was ever lost, says so and ends the process with
/// [`UNHANDLED_STATUS`]. Output that nobody reads any more is not lost. It suits `atexit`.
#[cfg_attr(milkwood_standalone, unsafe(export_name = "mw_check_output"))]
pub extern "C" fn check_output() {
    flush_output();
    // SAFETY: the stream is the C library's own.
    if unsafe { ferror(stdout) } != 0 && !has_reader_left() {
        // SAFETY: null stands for every stream, which `exit` will not get to flush.
        unsafe { fflush(ptr::null_mut()) };
        fatal("cannot write standard output");
    }
}

/// Whether standard output is a pipe or a socket whose other end is closed.
fn has_reader_left() -> bool {
    let mut output = PollFd { descriptor: STDOUT_FILENO, wanted: 0, seen: 0 };
    // SAFETY: it gets one record.
    unsafe { poll(&mut output, 1, 0) == 1 && output.seen & POLLERR_POLLHUP != 0 }
}

pub(crate) fn write_output(bytes: &[u8]) {
    // SAFETY: the bytes are readable, and the stream is the C library's own.
    unsafe { fwrite(bytes.as_ptr(), 1, bytes.len(), stdout) };
}

/// Flushes standard output first, so that the two streams stay in order.
pub(crate) fn write_error(bytes: &[u8]) {
    flush_output();
    // SAFETY: as in `write_output`.
    unsafe { fwrite(bytes.as_ptr(), 1, bytes.len(), stderr) };
}

/// Ends the process when the runtime cannot go on, whatever handlers there are.
#[cold]
pub(crate) fn fatal(message: &str) -> ! {
    for part in ["error: ", message, "\n"] {
        write_error(part.as_bytes());
    }
    _exit(UNHANDLED_STATUS)
}

/// Flushes C's streams, and ends the process without running what other threads may still need.
pub(crate) fn end_process(status: c_int) -> ! {
    // SAFETY: null stands for every stream.
    unsafe { fflush(ptr::null_mut()) };
    _exit(status)
}

/// The fewest digits that `is_same` accepts when read back, whatever the locale.
/// Rust's own float printing would add a fifth to the size of a small program.
pub(crate) fn float_digits(
    value: f64,
    is_same: impl Fn(f64) -> bool,
    text: &mut [u8; 32],
) -> &[u8] {
    let mut length = 0;
    // SAFETY: the locale is this thread's alone, and out of use when it is freed. The format
    // matches its arguments, and leaves a C string that fits.
    unsafe {
        let plain = newlocale(LC_NUMERIC_MASK, c"C".as_ptr(), ptr::null_mut());
        let own = uselocale(plain);
        for digits in 6..=17 as c_int {
            length = snprintf(text.as_mut_ptr(), text.len(), c"%.*g".as_ptr(), digits, value);
            if is_same(strtod(text.as_ptr(), ptr::null_mut())) {
                break;
            }
        }
        uselocale(own);
        freelocale(plain);
    }
    &text[..length as usize]
}
