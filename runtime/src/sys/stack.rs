//! Where a thread's stack is, and stacks of our own.

use super::memory::{Mapping, Resource, limit_on, page_bytes};
use core::ffi::{CStr, c_char, c_int, c_ulong};
use core::{iter, ops::Range};

const AT_BASE: c_ulong = 7;
const AT_EXECFN: c_ulong = 31;
const PROT_NONE: c_int = 0;
const EFAULT: c_int = 14;

/// The kernel maps nothing else this close to the top of the main stack.
const KEPT_FREE_BYTES: usize = 128 << 20;
/// It starts that stack with less than this below the first frame. An emulator maps it all.
const INITIAL_BYTES: usize = 256 << 10;
/// A claim to less than this is not worth making.
const LEAST_CLAIM_BYTES: usize = 1 << 20;
/// What `ulimit -s` is on most systems.
pub(crate) const USUAL_BYTES: usize = 8 << 20;
/// A multiple of every size of page.
const GUARD_BYTES: usize = 64 << 10;

/// Room for a `pthread_attr_t`, which takes at most 64 bytes.
type ThreadAttributes = [u64; 16];

unsafe extern "C" {
    safe fn getauxval(kind: c_ulong) -> c_ulong;
    safe fn getpid() -> c_int;
    safe fn gettid() -> c_int;
    safe fn pthread_self() -> c_ulong;
    safe fn __errno_location() -> *mut c_int;
    // A host may well export a function that is named `access`.
    fn faccessat(folder: c_int, path: *const c_char, mode: c_int, flags: c_int) -> c_int;
    fn mincore(at: usize, bytes: usize, resident: &mut u8) -> c_int;
    fn mprotect(at: usize, bytes: usize, access: c_int) -> c_int;
    fn pthread_getattr_np(thread: c_ulong, attributes: &mut ThreadAttributes) -> c_int;
    fn pthread_attr_getstack(of: &ThreadAttributes, low: &mut usize, bytes: &mut usize) -> c_int;
    fn pthread_attr_destroy(attributes: &mut ThreadAttributes) -> c_int;
}

/// At most `most` bytes of the calling thread's stack, all of which it can use without a fault.
/// `here` is an address in the caller's frame.
pub(crate) fn bounds(here: usize, most: usize) -> Option<Range<usize>> {
    let (size_limit, address_limit) = (limit_on(Resource::Stack), limit_on(Resource::Addresses));
    let is_sure_to_grow = size_limit <= KEPT_FREE_BYTES && address_limit == usize::MAX;
    let guess = main_stack(size_limit).filter(|stack| stack.contains(&here));
    // The C library would read `/proc`, which takes a tenth of a small program's time.
    if guess.is_some() && is_sure_to_grow && is_as_the_kernel_made_it(here) {
        return guess;
    }
    let reported = reported_stack();
    let is_assured = is_sure_to_grow && reported.is_some();
    let stack = reported.or(guess)?;
    let mut bytes = stack.len().min(most);
    if !is_assured && !is_mapped(stack.end - bytes) {
        bytes = claim(stack.end, bytes.min(address_limit / 4));
    }
    Some(stack.end - bytes..stack.end)
}

/// The main thread's stack, if this is that thread, supposing that the program's name is at its top.
fn main_stack(bytes: usize) -> Option<Range<usize>> {
    let name = getauxval(AT_EXECFN) as *const c_char;
    if gettid() != getpid() || name.is_null() {
        return None;
    }
    // SAFETY: it is a C string.
    let end = name as usize + unsafe { CStr::from_ptr(name) }.count_bytes();
    let top = end.checked_next_multiple_of(page_bytes())?;
    Some(top.saturating_sub(bytes)..top)
}

/// A loader that is run as a command has no base, and gives one of its arguments as the name.
fn is_as_the_kernel_made_it(here: usize) -> bool {
    getauxval(AT_BASE) != 0 && !is_mapped(here.saturating_sub(INITIAL_BYTES))
}

fn reported_stack() -> Option<Range<usize>> {
    let (mut attributes, mut low, mut bytes) = ([0; 16], 0, 0);
    // SAFETY: the attributes are read and destroyed only once they are initialised.
    unsafe {
        if pthread_getattr_np(pthread_self(), &mut attributes) != 0 {
            return None;
        }
        pthread_attr_getstack(&attributes, &mut low, &mut bytes);
        pthread_attr_destroy(&mut attributes);
    }
    Some(low..low + bytes)
}

fn is_mapped(address: usize) -> bool {
    // SAFETY: it writes one byte for the one page.
    unsafe { mincore(address - address % page_bytes(), 1, &mut 0) == 0 }
}

/// Grows the stack now, before anything else can take its addresses, and returns the bytes that
/// it got. That takes one page of memory.
fn claim(top: usize, wanted: usize) -> usize {
    // A read by the kernel grows a stack as ours would, but fails without a signal.
    // SAFETY: the kernel checks the address, and the call changes nothing.
    let is_granted = |&bytes: &usize| unsafe {
        faccessat(-1, (top - bytes) as *const c_char, 0, 0) == 0 || *__errno_location() != EFAULT
    };
    let halve = |&bytes: &usize| Some(bytes / 2).filter(|&half| half >= LEAST_CLAIM_BYTES);
    // Valgrind grows its stack only for the program's own accesses.
    iter::successors(Some(wanted), halve).find(is_granted).unwrap_or(wanted.min(USUAL_BYTES))
}

/// A stack with a guard below it.
pub(crate) struct MappedStack {
    mapping: Mapping,
    bytes: usize,
}

impl MappedStack {
    pub fn new(bytes: usize) -> Option<Self> {
        let bytes = bytes.checked_next_multiple_of(GUARD_BYTES)?;
        let mapping = Mapping::new(bytes.checked_add(GUARD_BYTES)?)?;
        // SAFETY: the pages are this mapping's, and nothing uses them.
        let is_guarded = unsafe { mprotect(mapping.start(), GUARD_BYTES, PROT_NONE) } == 0;
        is_guarded.then_some(Self { mapping, bytes })
    }

    pub fn bounds(&self) -> Range<usize> {
        let bottom = self.mapping.start() + GUARD_BYTES;
        bottom..bottom + self.bytes
    }
}
