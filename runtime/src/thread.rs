//! Each thread's link to its mutator, its stack and its contexts. A fibre counts as a thread.

use crate::abi::UNHANDLED_STATUS;
use crate::attachment::Attachments;
use crate::mutator::Shared;
use crate::sys::{self, stack::MappedStack};
use crate::{Failure, Settings, object::Object, shims, stack::Stack};
use alloc::{boxed::Box, sync::Arc};
use core::cell::{Cell, OnceCell};
use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicUsize};

/// How many objects that C holds without a root stay alive, in a program with threads.
const RECENT: usize = 8;

pub(crate) struct Thread {
    pub token: Arc<Token>,
    pub attachments: Attachments,
    /// That of a thread is looked for when it first enters generated code.
    stack: Cell<Option<Stack>>,
    /// The mutator that entries use: that of the innermost `catch`, else `own`.
    installed: Cell<Option<NonNull<Shared>>>,
    own: OnceCell<Box<Shared>>,
    /// The stack pointer that the innermost `catch` saved, or zero.
    catcher: Cell<usize>,
    failure: Cell<Option<Failure>>,
    latest_mark: Cell<u64>,
}

/// What other threads know of one. It outlasts the thread.
#[derive(Default)]
pub(crate) struct Token {
    /// Not zero, and no other thread's.
    pub number: usize,
    /// Whether a program has started it. Such a thread takes no interrupts.
    pub is_started: AtomicBool,
    has_ended: AtomicBool,
    /// The objects that C has last been left with. Collections cannot read its frames while it
    /// runs. They may be stale, or another heap's.
    recent: [AtomicUsize; RECENT],
    next: AtomicUsize,
}

impl Token {
    pub fn end(&self) {
        self.has_ended.store(true, Release);
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.load(Acquire)
    }

    /// Its own thread calls this, while it is present or has the table of roots.
    pub fn hold(&self, object: Object) {
        if object.is_pointer() {
            let next = self.next.load(Relaxed);
            self.recent[next % RECENT].store(object.word(), Relaxed);
            self.next.store(next.wrapping_add(1), Relaxed);
        }
    }

    /// For an object that a root holds from now on, and no longer than that.
    pub fn let_go(&self, object: Object) {
        let mut slots = self.recent.iter();
        slots.find(|it| it.load(Relaxed) == object.word()).inspect(|it| it.store(0, Relaxed));
    }

    pub fn recent(&self) -> impl Iterator<Item = usize> {
        self.recent.iter().map(|word| word.load(Relaxed))
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        self.token.end();
    }
}

impl Thread {
    pub fn new(stack: Option<Stack>, mutator: Option<&Shared>) -> Self {
        static LAST_NUMBER: AtomicUsize = AtomicUsize::new(0);
        let number = LAST_NUMBER.fetch_add(1, Relaxed) + 1;
        Self {
            token: Arc::new(Token { number, ..Token::default() }),
            attachments: Attachments::default(),
            stack: Cell::new(stack),
            installed: Cell::new(mutator.map(NonNull::from)),
            own: OnceCell::new(),
            catcher: Cell::new(0),
            failure: Cell::new(None),
            latest_mark: Cell::new(0),
        }
    }

    pub fn stack(&self) -> Stack {
        let stack = self.stack.get().unwrap_or_else(Stack::current);
        self.stack.set(Some(stack));
        stack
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
        let own = self.own.get_or_init(|| Shared::new(Settings::from_environment(), false));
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
        let outer = self.stack.replace(Some(Stack::new(stack.bounds())));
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
        let (mark, claims) = (self.mark(), self.claim_count());
        shims::with_saved_registers(&mut |stack| {
            self.catcher.set(stack);
            body();
        });
        self.installed.set(outer.0);
        self.catcher.set(outer.1);
        // SAFETY: the service that failed is gone, and so is all code that `body` has entered.
        unsafe {
            let failure = self.failure.take().inspect(|_| self.forget_entries_since(mutator, mark));
            self.release_claims(claims);
            failure
        }
    }

    /// Hands an unhandled error to the innermost `catch`, or else ends the program.
    ///
    /// # Safety
    /// It is sound to abandon the frames up to that `catch`, and the caller is one of them.
    #[cold]
    pub unsafe fn fail(&self, failure: Failure) -> ! {
        if !self.is_catching() {
            sys::write_error(&[failure.message.as_bytes(), b"\n"].concat());
            sys::exit(UNHANDLED_STATUS);
        }
        self.failure.set(Some(failure));
        // SAFETY: `catch` is still running, and the caller gives up the frames.
        unsafe { shims::mw_throw(self.catcher.get(), 0, 0) }
    }
}
