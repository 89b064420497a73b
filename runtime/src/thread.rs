//! Each thread's link to its mutator and its stack.

use crate::abi::UNHANDLED_STATUS;
use crate::mutator::Shared;
use crate::sys::{self, stack::MappedStack};
use crate::{Failure, Settings, shims, stack::Stack};
use alloc::boxed::Box;
use core::cell::{Cell, OnceCell};
use core::ptr::NonNull;

pub(crate) struct Thread {
    stack: Cell<Stack>,
    /// The mutator that entries use: that of the innermost `catch`, else `own`.
    installed: Cell<Option<NonNull<Shared>>>,
    own: OnceCell<Box<Shared>>,
    /// The stack pointer that the innermost `catch` saved, or zero.
    catcher: Cell<usize>,
    failure: Cell<Option<Failure>>,
    latest_mark: Cell<u64>,
}

impl Thread {
    pub fn new() -> Self {
        Self {
            stack: Cell::new(Stack::current()),
            installed: Cell::new(None),
            own: OnceCell::new(),
            catcher: Cell::new(0),
            failure: Cell::new(None),
            latest_mark: Cell::new(0),
        }
    }

    pub fn stack(&self) -> Stack {
        self.stack.get()
    }

    /// # Safety
    /// The reference is not used after the innermost [`Self::catch`] has returned.
    pub unsafe fn installed(&self) -> Option<&Shared> {
        // SAFETY: a mutator is installed only while `catch` borrows it or `own` holds it.
        self.installed.get().map(|shared| unsafe { shared.as_ref() })
    }

    /// # Safety
    /// As for [`Self::installed`].
    #[inline]
    pub unsafe fn mutator(&self) -> &Shared {
        // SAFETY: as the caller promises.
        unsafe { self.installed() }.unwrap_or_else(|| self.install_own())
    }

    #[cold]
    fn install_own(&self) -> &Shared {
        let own = self.own.get_or_init(|| Shared::new(Settings::from_environment()));
        self.installed.set(Some(NonNull::from(&**own)));
        own
    }

    pub fn own_with_objects(&self) -> Option<&Shared> {
        self.own.get().map(Box::as_ref).filter(|own| own.has_objects())
    }

    /// A number that divides the entries so far from those to come.
    pub fn mark(&self) -> u64 {
        self.latest_mark.update(|mark| mark + 1);
        self.latest_mark()
    }

    pub fn latest_mark(&self) -> u64 {
        self.latest_mark.get()
    }

    /// Calls `body` on `stack`.
    ///
    /// # Safety
    /// Nothing else runs on that stack. No module that `body` enters is running already, since
    /// the collector reads only one stack.
    pub unsafe fn call_on(&self, stack: &MappedStack, body: &mut dyn FnMut()) {
        let outer = self.stack.replace(Stack::new(stack.bounds()));
        // SAFETY: the stack is mapped, and free as the caller promises.
        unsafe { shims::call_on_stack(stack.bounds().end, body) };
        self.stack.set(outer);
    }

    pub fn is_catching(&self) -> bool {
        self.catcher.get() != 0
    }

    /// Calls `body` with `mutator` installed, and returns early if [`Self::fail`] is called.
    ///
    /// # Safety
    /// No service is running, and it is sound to abandon the frames of `body`.
    pub unsafe fn catch(&self, mutator: &Shared, body: &mut dyn FnMut()) -> Option<Failure> {
        let outer = (self.installed.replace(Some(mutator.into())), self.catcher.get());
        let mark = self.mark();
        shims::with_saved_registers(&mut |stack| {
            self.catcher.set(stack);
            body();
        });
        self.installed.set(outer.0);
        self.catcher.set(outer.1);
        // SAFETY: the service that failed is gone.
        self.failure.take().inspect(|_| unsafe { mutator.forget_entries_since(mark) })
    }

    /// Hands an unhandled error to the innermost `catch`, or else ends the program.
    ///
    /// # Safety
    /// It is sound to abandon the frames up to that `catch`, and the caller is one of them.
    #[cold]
    pub unsafe fn fail(&self, failure: Failure) -> ! {
        if !self.is_catching() {
            sys::write_error(failure.message.as_bytes());
            sys::write_error(b"\n");
            sys::exit(UNHANDLED_STATUS);
        }
        self.failure.set(Some(failure));
        // SAFETY: `catch` is still running, and the caller gives up the frames.
        unsafe { shims::mw_throw(self.catcher.get(), 0, 0) }
    }
}
