//! The owner of programs: one per thread in a linked program, and one per JIT.

use crate::context::Context;
use crate::module::Module;
use crate::program::{Program, Sharing};
use crate::roots::{Root, RootTable};
use crate::sync::Lock;
use crate::sys::{self, stack::MappedStack};
use crate::{Failure, Interrupter, Settings, Statistics, object::Object, stack, thread::Thread};
use alloc::sync::{Arc, Weak};
use alloc::{boxed::Box, format, vec::Vec};
use core::any::Any;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

/// Runs generated code in this process, and owns all the memory that the code allocates.
///
/// Each module that has objects gets a heap in the first mutator that enters it, and the parts of
/// one program share theirs. Dropping the mutator frees those heaps, after which their modules must
/// not run again.
///
/// Any thread may use it. A module that has objects and is not compiled for threads refuses a call
/// while another thread's is under way.
pub struct Mutator(pub(crate) Box<Shared>);

/// Keeps a mutator, and the code that it runs, for a thread that the code has started.
pub(crate) type Keeper = Arc<dyn Any + Send + Sync>;

impl Mutator {
    /// A mutator with [`Settings::from_environment`]. If that fails, so does entering a module.
    pub fn new() -> Self {
        Self(Shared::new(Settings::from_environment(), true))
    }

    /// A mutator that ignores the environment.
    pub fn with_settings(settings: Settings) -> Self {
        Self(Shared::new(Ok(settings), true))
    }

    /// Calls `call`, within which generated code uses this mutator. Calls may nest.
    ///
    /// # Errors
    /// An error that the generated code did not handle. The mutator stays usable.
    ///
    /// # Safety
    /// Such an error abandons every frame inside `call`, running neither destructors nor
    /// cleanups, and that must be sound. No module that `call` enters belongs to a mutator that has
    /// been dropped, and each stays loaded for as long as this one is run. Code that starts a
    /// thread needs an [owner](Self::set_owner). A panic in `call` aborts.
    pub unsafe fn run<R>(&self, call: impl FnOnce() -> R) -> Result<R, Failure> {
        let (mut call, mut result) = (Some(call), None);
        let mut body = || result = call.take().map(|call| call());
        // SAFETY: the thread outlives this call.
        let (thread, mut failure) = (unsafe { Thread::current() }, None);
        // SAFETY: as the caller promises, and no service calls out to Rust.
        let mut catch = || failure = unsafe { thread.catch(&self.0, &mut body) };
        match self.0.take_stack(thread) {
            Some(stack) => {
                // SAFETY: no other call has this stack, and none is under way on this thread.
                unsafe { thread.call_on(&stack, &mut catch) };
                self.0.stacks.lock().push(stack);
            }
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
        let stack = stack::allocate(bytes)?;
        self.0.stack_bytes.store(stack.bounds().len(), Relaxed);
        *self.0.stacks.lock() = Vec::from([stack]);
        Ok(())
    }

    /// Names what owns the mutator and the code that it runs. Each thread that the code starts keeps
    /// that alive until it ends.
    pub fn set_owner(&self, owner: Weak<dyn Any + Send + Sync>) {
        *self.0.owner.lock() = Some(owner);
    }

    /// Has an unhandled error in a thread that the code has started end the process, as in a linked
    /// program. Otherwise it is printed and ends that thread, and joining the thread fails.
    pub fn own_process(&self) {
        self.0.owns_process.store(true, Relaxed);
    }

    /// Sets the command line that programs see, the program's name first. Until then they see
    /// the process's.
    pub fn set_arguments(&self, arguments: impl IntoIterator<Item = impl AsRef<[u8]>>) {
        let arguments = arguments.into_iter().map(|argument| argument.as_ref().into()).collect();
        *self.0.arguments.lock() = Some(arguments);
    }

    /// Keeps an object alive between calls.
    ///
    /// # Safety
    /// `object` is the word of an object that is still alive, and that no other thread can free
    /// meanwhile.
    pub unsafe fn root(&self, object: usize) -> Root<'_> {
        // SAFETY: as the caller promises.
        let slot =
            unsafe { self.0.roots().add(Object::from_word(object), Some(Thread::current())) };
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
        #[cfg(not(milkwood_standalone))]
        self.0.forget_images();
    }
}

/// The part of a mutator that programs point to.
pub(crate) struct Shared {
    settings: Result<Settings, Failure>,
    /// Whether it is a [`Mutator`]. Those of a linked program's threads share roots and programs.
    pub is_jit: bool,
    pub owns_process: AtomicBool,
    programs: Lock<Vec<Arc<Program>>>,
    /// Serves every module that has no objects.
    plain: AtomicPtr<Program>,
    arguments: Lock<Option<Vec<Box<[u8]>>>>,
    /// The size of the stacks that calls run on, or zero, and those that are not in use.
    stack_bytes: AtomicUsize,
    stacks: Lock<Vec<MappedStack>>,
    owner: Lock<Option<Weak<dyn Any + Send + Sync>>>,
    roots: RootTable,
    /// It has the memory of the contexts, so it is dropped after them.
    pub interrupter: Interrupter,
}

impl Shared {
    pub fn new(settings: Result<Settings, Failure>, is_jit: bool) -> Box<Self> {
        let (owns_process, programs, plain, arguments) = Default::default();
        let (stack_bytes, stacks, owner, roots) = Default::default();
        Box::new(Self {
            settings,
            is_jit,
            owns_process,
            programs,
            plain,
            arguments,
            stack_bytes,
            stacks,
            owner,
            roots,
            interrupter: Interrupter::new(),
        })
    }

    pub fn roots(&self) -> &RootTable {
        if self.is_jit { &self.roots } else { RootTable::common() }
    }

    pub fn keeper(&self) -> Option<Keeper> {
        self.owner.lock().as_ref()?.upgrade()
    }

    /// If the system has no room for one more, the call runs on the thread's own.
    #[inline]
    fn take_stack(&self, thread: &Thread) -> Option<MappedStack> {
        let bytes =
            Some(self.stack_bytes.load(Relaxed)).filter(|&it| it != 0 && !thread.is_catching())?;
        let spare = self.stacks.lock().pop().filter(|stack| stack.bounds().len() == bytes);
        spare.or_else(|| MappedStack::new(bytes))
    }

    /// Where the program of `module` is, once it has one.
    #[inline]
    pub fn home_of(&self, module: Module) -> &AtomicPtr<Program> {
        if module.has_objects() { module.owner() } else { &self.plain }
    }

    /// Finds or makes the program of a first module, for an entry by this thread.
    ///
    /// # Safety
    /// The mutator that the module belongs to, if any, outlasts the result.
    pub unsafe fn program_for(&self, module: Module, thread: usize) -> Result<&Program, Failure> {
        /// Two mutators may race for a module. It is held only to bring in one with objects.
        static ADOPTING: AtomicBool = AtomicBool::new(false);
        let home = self.home_of(module);
        if home.load(Acquire).is_null() {
            let (settings, mut programs) = (self.settings.clone()?, self.programs.lock());
            while module.has_objects() && ADOPTING.swap(true, Acquire) {
                sys::futex::give_way();
            }
            if home.load(Acquire).is_null() {
                // SAFETY: it is kept here, and a module does not run once its mutator is dropped.
                // No other thread has the program until it is stored.
                unsafe {
                    let program = programs.push_mut(Arc::new(Program::new(self, module, settings)));
                    program.begin_with_own_module(thread);
                    home.store(Arc::as_ptr(program).cast_mut(), Release);
                }
            }
            if module.has_objects() {
                ADOPTING.store(false, Release);
                // Another library's heap would stay behind in this runtime each time it was unloaded.
                #[cfg(milkwood_standalone)]
                sys::loader::keep_loaded(module.address());
            }
        }
        // SAFETY: as the caller promises.
        Ok(unsafe { &*home.load(Acquire) })
    }

    pub fn has_objects(&self) -> bool {
        self.programs.lock().iter().any(|program| program.sharing != Sharing::Plain)
    }

    pub fn arguments(&self) -> Vec<Box<[u8]>> {
        self.arguments.lock().clone().unwrap_or_else(sys::arguments)
    }

    /// It leaves out a heap for one thread that another is using.
    fn statistics(&self) -> Statistics {
        let (mut total, programs) = (Statistics::default(), self.programs.lock().clone());
        let mut add = |context: &mut Context| {
            // SAFETY: no service asks for this, and none that ends the process resumes.
            unsafe {
                context.alone(|context| {
                    let unused = |it: &Context| it.local.unused_bytes(&it.window);
                    let unused =
                        context.others().map(|it| unused(it.0)).sum::<usize>() + unused(context);
                    total.add(&context.heap().statistics(unused));
                });
            }
        };
        // SAFETY: as above. A linked program asks only for its own thread, or for one that has ended.
        unsafe {
            let thread = Thread::current();
            let claims = thread.claim_count();
            for program in programs.iter().filter(|it| it.sharing != Sharing::Plain) {
                let context = match (self.is_jit, program.sharing) {
                    (true, _) => thread.attach(self, program).ok(),
                    (false, Sharing::Threaded) => thread.attach(thread.mutator(), program).ok(),
                    (false, _) => (&*program.contexts.get()).first().map(|it| it.pointer()),
                };
                context.inspect(|&context| Context::visit(context, &mut add));
            }
            thread.release_claims(claims);
        }
        total
    }

    pub fn report_statistics(&self) {
        if self.settings.as_ref().is_ok_and(|settings| settings.stats) {
            sys::write_error(format!("{}\n", self.statistics()).as_bytes());
        }
    }
}
