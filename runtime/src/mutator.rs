//! The owner of contexts: one per thread in a linked program, and one per JIT.

use crate::abi::module;
use crate::context::{Context, OwnedContext};
use crate::module::Module;
use crate::roots::{Root, RootTable};
use crate::sys::{self, stack::MappedStack};
use crate::{Failure, Interrupter, Settings, Statistics, object::Object, stack, thread::Thread};
use alloc::{boxed::Box, format, rc::Rc, vec::Vec};
use core::cell::{Cell, RefCell};
use core::ptr::{self, NonNull};
use core::sync::atomic::Ordering;

/// Runs generated code in this process, and owns all the memory that the code allocates.
///
/// Each module that has objects gets a heap in the first mutator that enters it, and the parts of
/// one program share theirs. Dropping the mutator frees those heaps, after which their modules must
/// not run again.
pub struct Mutator(pub(crate) Box<Shared>);

// SAFETY: it refers to a thread, and shares its stack's `Rc`, only during `run`. That borrows it,
// as each `Root` does, and neither it nor a `Root` is `Sync`.
unsafe impl Send for Mutator {}

impl Mutator {
    /// A mutator with [`Settings::from_environment`]. If that fails, so does entering a module.
    pub fn new() -> Self {
        Self(Shared::new(Settings::from_environment()))
    }

    /// A mutator that ignores the environment.
    pub fn with_settings(settings: Settings) -> Self {
        Self(Shared::new(Ok(settings)))
    }

    /// Calls `call`, within which generated code uses this mutator. Calls may nest.
    ///
    /// # Errors
    /// An error that the generated code did not handle. The mutator stays usable.
    ///
    /// # Safety
    /// Such an error abandons every frame inside `call`, running neither destructors nor
    /// cleanups, and that must be sound. No module that `call` enters belongs to a mutator that has
    /// been dropped, and each stays loaded for as long as this one is run. A panic in `call` aborts.
    pub unsafe fn run<R>(&self, call: impl FnOnce() -> R) -> Result<R, Failure> {
        let (mut call, mut result) = (Some(call), None);
        let mut body = || result = call.take().map(|call| call());
        // SAFETY: the thread outlives this call.
        let (thread, mut failure) = (unsafe { Thread::current() }, None);
        // SAFETY: as the caller promises, and no service calls out to Rust.
        let mut catch = || failure = unsafe { thread.catch(&self.0, &mut body) };
        let stack = self.0.stack.borrow().clone();
        match stack.filter(|_| !thread.is_catching()) {
            // SAFETY: no other call of `run` is under way on this thread, which alone has `self`.
            Some(stack) => unsafe { thread.call_on(&stack, &mut catch) },
            None => catch(),
        }
        match failure {
            Some(failure) => Err(failure),
            None => Ok(result.expect("the call returned")),
        }
    }

    /// Has later calls of [`Self::run`] use a stack of this size in place of the thread's, unless
    /// they are inside another such call. It takes memory only as far as it has been used.
    ///
    /// # Errors
    /// If the process has too few addresses left.
    pub fn set_stack_size(&self, bytes: u64) -> Result<(), Failure> {
        self.0.stack.replace(Some(stack::allocate(bytes)?.into()));
        Ok(())
    }

    /// Sets the command line that programs see, the program's name first. Until then they see
    /// the process's.
    pub fn set_arguments(&self, arguments: impl IntoIterator<Item = impl AsRef<[u8]>>) {
        let arguments = arguments.into_iter().map(|argument| argument.as_ref().into()).collect();
        self.0.arguments.replace(Some(arguments));
    }

    /// Keeps an object alive between calls.
    ///
    /// # Safety
    /// `object` is the word of an object that is still alive.
    pub unsafe fn root(&self, object: usize) -> Root<'_> {
        // SAFETY: as the caller promises.
        let slot = self.0.roots.borrow_mut().add(unsafe { Object::from_word(object) });
        // SAFETY: the slot is new.
        unsafe { Root::from_raw(self, slot.cast()) }
    }

    /// A handle with which any thread can interrupt what this runs.
    pub fn interrupter(&self) -> Interrupter {
        self.0.interrupter.clone()
    }

    /// What the collector has done so far, over all of this mutator's heaps.
    pub fn statistics(&self) -> Statistics {
        self.0.statistics()
    }

    /// Prints them if the settings ask for that, as dropping it does.
    pub fn report_statistics(&self) {
        self.0.report_statistics();
    }
}

impl Default for Mutator {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Mutator {
    fn drop(&mut self) {
        self.0.report_statistics();
    }
}

/// The part of a mutator that contexts point to.
pub(crate) struct Shared {
    settings: Result<Settings, Failure>,
    contexts: RefCell<Vec<OwnedContext>>,
    /// Serves every module that has no objects.
    plain: Cell<Option<NonNull<Context>>>,
    arguments: RefCell<Option<Vec<Box<[u8]>>>>,
    /// Shared with the call that runs on it.
    stack: RefCell<Option<Rc<MappedStack>>>,
    pub roots: RefCell<RootTable>,
    /// It has the memory of the contexts, so it is dropped after them.
    pub interrupter: Interrupter,
}

impl Shared {
    pub fn new(settings: Result<Settings, Failure>) -> Box<Self> {
        let (contexts, plain, arguments, stack, roots) = Default::default();
        let interrupter = Interrupter::new();
        Box::new(Self { settings, contexts, plain, arguments, stack, roots, interrupter })
    }

    /// The context that `module` has been using, unless that is another mutator's.
    ///
    /// # Safety
    /// The mutator that the module belongs to, if any, has not been dropped.
    #[inline]
    pub unsafe fn context_for(&self, module: Module) -> Option<NonNull<Context>> {
        if !module.has_objects() {
            return self.plain.get();
        }
        let context = NonNull::new(module.owner().load(Ordering::Acquire))?;
        // SAFETY: as the caller promises.
        ptr::eq(unsafe { Context::mutator_of(context) }, self).then_some(context)
    }

    /// Finds or makes the context for a module's first entry.
    ///
    /// # Safety
    /// As for [`Self::context_for`], which found none. No service is running.
    #[cold]
    pub unsafe fn adopt(&self, module: Module) -> Result<NonNull<Context>, Failure> {
        let first = module.first();
        // SAFETY: as the caller promises. The context is this thread's, and so are its modules.
        let context = unsafe {
            let mut context =
                self.context_for(first).map_or_else(|| self.new_context(first), Ok)?;
            if first != module {
                context.as_mut().join(module, context.as_ptr())?;
            }
            if module.has_objects() {
                module.set(module::IS_DUE, 1);
            }
            context
        };
        Ok(context)
    }

    /// # Safety
    /// As for [`Self::adopt`].
    unsafe fn new_context(&self, module: Module) -> Result<NonNull<Context>, Failure> {
        let settings = self.settings.clone()?;
        let taken = || Failure::plain("entry into a module whose heap belongs to another thread");
        // The memory of a context stays, so a refusal that can be foreseen makes none.
        if module.has_objects() && !module.owner().load(Ordering::Acquire).is_null() {
            return Err(taken());
        }
        // SAFETY: it is kept below, and a module does not run once its mutator is dropped.
        let owned = unsafe { OwnedContext::new(self, module, settings) }?;
        let mut context = owned.pointer();
        if module.has_objects() {
            let (none, owner) = (ptr::null_mut(), module.owner());
            owner
                .compare_exchange(none, context.as_ptr(), Ordering::AcqRel, Ordering::Acquire)
                .map_err(|_| taken())?;
            // Another library's heap would stay behind in this runtime each time it was unloaded.
            #[cfg(milkwood_standalone)]
            sys::loader::keep_loaded(module.address());
            // SAFETY: nothing else uses the context yet.
            unsafe { context.as_mut().begin_with_own_module() };
        } else {
            self.plain.set(Some(context));
        }
        self.contexts.borrow_mut().push(owned);
        Ok(context)
    }

    pub fn has_objects(&self) -> bool {
        self.contexts.borrow().len() > usize::from(self.plain.get().is_some())
            || self.roots.borrow().objects().next().is_some()
    }

    /// # Safety
    /// No service is running.
    pub unsafe fn forget_entries_since(&self, mark: u64) {
        for context in self.contexts.borrow().iter() {
            // SAFETY: so nothing else borrows the context.
            unsafe { context.pointer().as_mut() }.forget_entries_since(mark);
        }
    }

    /// # Safety
    /// The only service that is running is one on `running`.
    pub unsafe fn any_context(&self, running: &Context, test: impl Fn(&Context) -> bool) -> bool {
        let contexts = self.contexts.borrow();
        let pointers = contexts.iter().map(OwnedContext::pointer);
        let mut others = pointers.filter(|it| !ptr::eq(it.as_ptr(), running));
        // SAFETY: so nothing borrows the others.
        test(running) || others.any(|other| test(unsafe { other.as_ref() }))
    }

    pub fn arguments(&self) -> Vec<Box<[u8]>> {
        self.arguments.borrow().clone().unwrap_or_else(sys::arguments)
    }

    fn statistics(&self) -> Statistics {
        let mut total = Statistics::default();
        for context in self.contexts.borrow().iter() {
            // SAFETY: only a service borrows a context mutably. None asks for this, and none that
            // ends the process resumes.
            let context = unsafe { context.pointer().as_ref() };
            total.add(&context.heap.statistics(&context.window));
        }
        total
    }

    pub fn report_statistics(&self) {
        if self.settings.as_ref().is_ok_and(|settings| settings.stats) {
            sys::write_error(format!("{}\n", self.statistics()).as_bytes());
        }
    }
}
