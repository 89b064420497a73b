//! Each thread's link to its mutator, and entry from C.

use crate::abi::{CALLER_TESTS_STACK, Cause, UNHANDLED_STATUS, wind};
use crate::context::{Context, Module};
use crate::errors::{Fault, Site};
use crate::mutator::Shared;
use crate::{Failure, Settings, object::Object, shims, stack::Stack, sys};
use alloc::{boxed::Box, format};
use core::cell::{Cell, OnceCell};
use core::ffi::{c_uint, c_void};
use core::ptr::NonNull;
use core::sync::atomic::{AtomicU32, Ordering};

const NO_KEY: c_uint = c_uint::MAX;

/// Finds the [`Thread`]; `core` has no stable thread-local storage.
static KEY: AtomicU32 = AtomicU32::new(NO_KEY);

pub(crate) struct Thread {
    pub stack: Stack,
    /// The mutator that entries use: that of the innermost `catch`, else `own`.
    installed: Cell<Option<NonNull<Shared>>>,
    own: OnceCell<Box<Shared>>,
    /// The stack pointer that the innermost `catch` saved, or zero.
    catcher: Cell<usize>,
    failure: Cell<Option<Failure>>,
}

impl Thread {
    /// The reference must stay on this thread.
    #[inline]
    pub fn current() -> &'static Self {
        Self::existing().unwrap_or_else(Self::create)
    }

    #[inline]
    pub fn existing() -> Option<&'static Self> {
        let key = KEY.load(Ordering::Acquire);
        // SAFETY: the key is ours, and its value is null or lives until the thread ends.
        unsafe { (key != NO_KEY).then(|| sys::pthread_getspecific(key))?.cast::<Self>().as_ref() }
    }

    #[cold]
    fn create() -> &'static Self {
        let thread = Box::into_raw(Box::new(Self {
            stack: Stack::current(),
            installed: Cell::new(None),
            own: OnceCell::new(),
            catcher: Cell::new(0),
            failure: Cell::new(None),
        }));
        // SAFETY: `end` takes the box back when the thread ends.
        unsafe {
            if sys::pthread_setspecific(key(), thread.cast()) != 0 {
                sys::fatal("no thread-local storage is left");
            }
            &*thread
        }
    }

    pub fn installed(&self) -> Option<&Shared> {
        // SAFETY: a mutator is installed only while `catch` borrows it or `own` holds it.
        self.installed.get().map(|shared| unsafe { shared.as_ref() })
    }

    #[inline]
    pub fn mutator(&self) -> &Shared {
        self.installed().unwrap_or_else(|| self.install_own())
    }

    #[cold]
    fn install_own(&self) -> &Shared {
        let own = self.own.get_or_init(|| Shared::new(Settings::from_environment()));
        self.installed.set(Some(NonNull::from(&**own)));
        own
    }

    /// Calls `body` with `mutator` installed, and returns early if [`Self::fail`] is called.
    pub fn catch(&self, mutator: &Shared, body: &mut dyn FnMut()) -> Option<Failure> {
        let outer = (self.installed.replace(Some(mutator.into())), self.catcher.get());
        shims::with_saved_registers(&mut |stack| {
            self.catcher.set(stack);
            body();
        });
        self.installed.set(outer.0);
        self.catcher.set(outer.1);
        self.failure.take()
    }

    /// Hands an unhandled error to the innermost `catch`, or else ends the program.
    #[cold]
    pub fn fail(&self, failure: Failure) -> ! {
        let stack = self.catcher.get();
        if stack == 0 {
            sys::write_error(format!("{failure}\n").as_bytes());
            sys::exit(UNHANDLED_STATUS);
        }
        self.failure.set(Some(failure));
        self.mutator().abandon_frames_below(stack);
        // SAFETY: `catch` is still running, and its caller has agreed to lose the frames.
        unsafe { shims::mw_throw(stack, 0, 0) }
    }
}

fn key() -> c_uint {
    if KEY.load(Ordering::Acquire) == NO_KEY {
        let mut new = 0;
        // SAFETY: a key that loses the race has never been used.
        unsafe {
            if sys::pthread_key_create(&mut new, end) != 0 {
                sys::fatal("no thread-local storage is left");
            }
            if KEY.compare_exchange(NO_KEY, new, Ordering::AcqRel, Ordering::Acquire).is_err() {
                sys::pthread_key_delete(new);
            }
        }
    }
    KEY.load(Ordering::Acquire)
}

extern "C" fn end(thread: *mut c_void) {
    // SAFETY: this is the box that `create` made, and its thread is done with it.
    let thread = unsafe { Box::from_raw(thread.cast::<Thread>()) };
    // Modules outlive the thread and still name their contexts, so those must stay.
    if let Some(own) = thread.own.into_inner().filter(|own| own.has_objects()) {
        Box::leak(own).report_statistics();
    }
}

/// Begins an entry from C, and returns the context that `module` uses on this thread. An exhausted
/// stack is an unhandled error at `place`, unless that is [`CALLER_TESTS_STACK`].
#[cfg_attr(milkwood_standalone, unsafe(export_name = crate::abi::enter_symbol!()))]
pub(crate) unsafe extern "C" fn mw_enter(
    record: *mut usize,
    module: Module,
    place: usize,
) -> *mut Context {
    let thread = Thread::current();
    let mutator = thread.mutator();
    let context = match mutator.context_for(module) {
        Some(context) => context,
        None => mutator.adopt(module).unwrap_or_else(|failure| thread.fail(failure)),
    };
    // SAFETY: only this thread uses the context, and the caller supplies the record.
    unsafe {
        let context = &mut *context.as_ptr();
        if context.wind == 0 {
            context.run_on(&thread.stack, record as usize);
        }
        record.add(wind::PREVIOUS as usize).write(context.wind);
        record.add(wind::OBJECT as usize).write(wind::BARRIER as usize);
        record.add(wind::STACK as usize).write(0);
        context.wind = record as usize;
        if (record as usize) < context.stack_limit && place != CALLER_TESTS_STACK as usize {
            let fault = Fault::of(Cause::StackExhausted, Object::FALSE);
            context.unhandled(fault, Site { module, place });
        }
    }
    context.as_ptr()
}
