//! The end of the program or library that holds this copy of the runtime.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use core::{hint, mem, ptr};

/// A `Dl_info`.
#[repr(C)]
struct Symbol {
    file: *const c_char,
    base: usize,
    name: *const c_char,
    address: usize,
}

unsafe extern "C" {
    fn __cxa_atexit(handler: extern "C" fn(*mut c_void), data: *mut c_void, owner: usize) -> c_int;
    fn __cxa_finalize(owner: usize);
    fn dladdr(address: usize, symbol: &mut Symbol) -> c_int;
}

static HAS_ENDED: AtomicBool = AtomicBool::new(false);
/// A program that never asks for it links none of the code that unloads.
static ON_UNLOAD: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

/// Its priority puts it after the library's other destructors, which may still call exports.
#[used]
#[unsafe(link_section = ".fini_array.00100")]
static DESTRUCTOR: extern "C" fn() = {
    extern "C" fn destruct() {
        let hook = ON_UNLOAD.load(Ordering::Acquire);
        // SAFETY: it is null, or the function that `watch` stored.
        if let Some(hook) = unsafe { mem::transmute::<*mut (), Option<fn()>>(hook) } {
            hook();
        }
    }
    destruct
};

/// What the runtime does at its end.
pub(crate) trait Ending {
    /// The process exits. Other threads may still be running our code.
    fn exit();

    /// The library is unloaded.
    ///
    /// # Safety
    /// None of the runtime runs from now on.
    unsafe fn unload();
}

/// Call it once.
pub(crate) fn watch<E: Ending>() {
    extern "C" fn at_exit<E: Ending>(_: *mut c_void) {
        if !HAS_ENDED.swap(true, Ordering::Relaxed) {
            E::exit();
        }
    }

    fn destruct<E: Ending>() {
        // `exit` runs its handlers before the destructors, except for those that were registered
        // while the program's libraries were starting.
        if !HAS_ENDED.load(Ordering::Relaxed) && !is_called_by_exit() {
            HAS_ENDED.store(true, Ordering::Relaxed);
            // SAFETY: whoever unloads a library is done with it.
            unsafe { E::unload() };
        }
        // SAFETY: it runs our handler, unless that has run, and forgets it.
        unsafe { __cxa_finalize(owner()) };
    }

    // SAFETY: `destruct` takes the handler back before its code goes.
    unsafe { __cxa_atexit(at_exit::<E>, ptr::null_mut(), owner()) };
    // LLVM would otherwise call the only function that is ever stored directly.
    ON_UNLOAD.store(hint::black_box(destruct::<E> as *mut ()), Ordering::Release);
}

/// Not the library's own handle, with which the C library would run our handler on unloading too.
fn owner() -> usize {
    HAS_ENDED.as_ptr() as usize
}

fn is_called_by_exit() -> bool {
    let mut addresses = [0; 16];
    let depth = super::return_addresses(&mut addresses);
    addresses[..depth].iter().any(|&address| {
        let mut symbol = Symbol { file: ptr::null(), base: 0, name: ptr::null(), address: 0 };
        // SAFETY: it fills the record, whose name is then null or a C string.
        unsafe {
            dladdr(address - 1, &mut symbol);
            !symbol.name.is_null() && CStr::from_ptr(symbol.name) == c"exit"
        }
    })
}

/// Keeps the library that has `address` loaded for good, unless it is the one with this runtime.
#[cfg(milkwood_standalone)]
pub(crate) fn keep_loaded(address: usize) {
    keep_library(address, false);
}

/// For a thread that may still run when the library's user is done with it.
#[cfg(milkwood_standalone)]
pub(crate) fn keep_runtime_loaded() {
    static IS_KEPT: AtomicBool = AtomicBool::new(false);
    if !IS_KEPT.swap(true, Ordering::Relaxed) {
        keep_library(owner(), true);
    }
}

#[cfg(milkwood_standalone)]
fn keep_library(address: usize, even_own: bool) {
    const RTLD_LAZY_NOLOAD_NODELETE: c_int = 0x1 | 0x4 | 0x1000;

    /// The start of a `dl_phdr_info`.
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Library {
        base: usize,
        path: *const c_char,
    }
    type Search = (usize, Library);
    type Visit = extern "C" fn(&Library, usize, &mut Search) -> c_int;

    unsafe extern "C" {
        // Unlike `dladdr`, it does not wait for another thread's constructors.
        #[allow(improper_ctypes)]
        safe fn dl_iterate_phdr(visit: Visit, search: &mut Search) -> c_int;
        fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    }

    extern "C" fn visit(library: &Library, _: usize, (address, nearest): &mut Search) -> c_int {
        if (nearest.base..=*address).contains(&library.base) {
            *nearest = *library;
        }
        0
    }

    let [library, own] = [address, owner()].map(|address| {
        let mut search = (address, Library { base: 0, path: ptr::null() });
        dl_iterate_phdr(visit, &mut search);
        search.1
    });
    if even_own || library.base != own.base {
        // SAFETY: the path is that of a library whose code is running, and nothing is loaded.
        unsafe { dlopen(library.path, RTLD_LAZY_NOLOAD_NODELETE) };
    }
}
