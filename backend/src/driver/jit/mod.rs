//! Code in the memory of this process.

mod function;
mod handle;
pub(crate) mod linker;
mod load;
mod perf_map;
mod tenancy;
mod types;

pub use function::JitFunction;
pub use handle::Handle;
pub(crate) use tenancy::{CName, Tenancy};
pub use types::{HostFunction, JitSignature, JitType};

use crate::{Error, Signature};
use libloading::Library;
use milkwood_runtime::{Interrupter, Mutator};
use rustc_hash::FxHashMap;
use std::{
    any::Any,
    collections::VecDeque,
    ffi::{CString, OsStr, c_char, c_int},
    ptr,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError, Weak,
        atomic::{AtomicBool, Ordering},
    },
};

/// Loads modules into this process and calls their exports.
///
/// Any thread may use it, its functions and its handles. A module that has objects takes calls from
/// one thread at a time, unless it has a [shared heap](crate::Options::shared_heap).
///
/// Its code and its heaps are freed once it and all its functions and handles are dropped, in
/// any order, and the threads that the code has started have ended.
///
/// ```
/// use milkwood::{Jit, Module, Options, Signature, Type::Word};
///
/// let mut module = Module::new();
/// let square = module.export("square", Signature::new([Word], [Word]));
/// module.define(square, |b, n| b.op("machine-word-multiply-signal-overflow", &[n[0], n[0]]));
///
/// let jit = Jit::new();
/// jit.load(&module.compile(&Options::default())?)?;
/// let square = jit.function::<fn(isize) -> isize>("square")?;
/// // SAFETY: the module uses no unchecked primitive and no C function.
/// unsafe {
///     assert_eq!(square.call(12)?, 144);
///     assert!(square.call(isize::MAX).is_err());
/// }
/// assert!(jit.function::<fn(i16) -> i16>("square").is_err());
/// # Ok::<(), milkwood::Error>(())
/// ```
pub struct Jit(Arc<Shared>);

struct Shared {
    mutator: Mutator,
    loaded: Mutex<Loaded>,
    /// Whether any of those waits to be started.
    has_unstarted: AtomicBool,
}

#[derive(Default)]
struct Loaded {
    images: Vec<linker::Image>,
    libraries: Vec<Library>,
    /// The latest definition of each name.
    names: FxHashMap<String, Definition>,
    modules: u32,
    unstarted: VecDeque<Start>,
    /// What compiles the programs that grow as they run.
    tenants: Vec<Arc<dyn Any + Send + Sync>>,
}

/// The address of a C function that starts an open module, and two words that it may take.
struct Start {
    function: usize,
    arguments: [usize; 2],
}

#[derive(Clone)]
struct Definition {
    address: usize,
    /// Absent for data, and for what C defines.
    signature: Option<Signature>,
    /// The module whose heap its objects are in: its own, or the first part of its program.
    module: u32,
}

impl Jit {
    /// A JIT with nothing in it. It reads the same environment variables as a program does.
    pub fn new() -> Self {
        Self(Arc::new_cyclic(|shared: &Weak<Shared>| {
            let mutator = Mutator::new();
            mutator.set_owner(shared.clone());
            Shared { mutator, loaded: Mutex::default(), has_unstarted: false.into() }
        }))
    }

    /// Lets the modules that are loaded from now on call a Rust function, which they declare with
    /// [`Module::c_function`](crate::Module::c_function). Loading checks the types.
    pub fn register(&self, name: &str, function: impl HostFunction) {
        let (address, signature) = function.parts();
        let definition = Definition { address, signature: Some(signature), module: u32::MAX };
        self.0.loaded().names.insert(name.into(), definition);
    }

    /// Has later calls run on a stack of this size in place of the thread's. It takes memory only
    /// as far as it has been used. A call from inside another stays on the stack that it is on.
    pub fn set_stack_size(&self, bytes: u64) -> Result<(), Error> {
        self.0.mutator.set_stack_size(bytes).map_err(Error::from)
    }

    /// A handle with which another thread or a signal handler can stop the code that was compiled
    /// with [`Options::interruptible`](crate::Options::interruptible).
    pub fn interrupter(&self) -> Interrupter {
        self.0.mutator.interrupter()
    }

    /// Has an unhandled error in a thread that the code has started end the process with status 70,
    /// as in a linked program. Otherwise it is printed and ends that thread, whose joiner then fails.
    pub fn own_process(&self) {
        self.0.mutator.own_process();
    }

    /// Starts the [parts](crate::Module::begin_part) that have been loaded since the last call, in
    /// order: their methods and redefinitions take effect, and their initialisers run. Any call
    /// does this first. After an error, the next call goes on with the next part.
    ///
    /// # Safety
    ///
    /// As for [`JitFunction`]'s `call`.
    pub unsafe fn start(&self) -> Result<(), Error> {
        // SAFETY: the closure holds nothing, and the caller vouches for the code.
        unsafe { self.0.enter(|| ()) }
    }

    /// Calls the `main` of a module or a C file, and returns its exit status. The first argument
    /// is the program's name.
    ///
    /// # Safety
    ///
    /// As for [`JitFunction`]'s `call`.
    pub unsafe fn run_main(
        &self,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<i32, Error> {
        type Main = unsafe extern "C" fn(c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;
        let address = self.definition("main")?.address;
        let strings =
            arguments.into_iter().map(|text| CString::new(text.as_ref().as_encoded_bytes()));
        let strings: Vec<_> = strings
            .collect::<Result<_, _>>()
            .map_err(|_| Error::Unsupported("an argument has a zero byte in it".into()))?;
        self.0.mutator.set_arguments(strings.iter().map(CString::as_bytes));

        // C may change its arguments.
        let mut strings: Vec<_> = strings.into_iter().map(CString::into_bytes_with_nul).collect();
        let pointers = strings.iter_mut().map(|string| string.as_mut_ptr().cast());
        let mut pointers: Vec<*mut c_char> = pointers.chain([ptr::null_mut()]).collect();
        let (count, pointers) = (strings.len() as c_int, pointers.as_mut_ptr());
        // SAFETY: a C function may be given more arguments than it takes, and the caller vouches
        // for the code.
        let status = unsafe {
            let main = std::mem::transmute::<usize, Main>(address);
            self.0.enter(|| main(count, pointers, environ))
        };
        milkwood_runtime::flush_output();
        status
    }

    /// Frees the heaps alone: C may have threads or buffers in the code's memory.
    #[cfg(feature = "command")]
    pub(crate) fn leave_code(self) {
        std::mem::forget(std::mem::take(&mut *self.0.loaded()));
    }

    #[cfg(feature = "command")]
    pub(crate) fn report_statistics(&self) {
        self.0.mutator.report_statistics();
    }

    fn definition(&self, name: &str) -> Result<Definition, Error> {
        let definition = self.0.loaded().names.get(name).cloned();
        definition.ok_or_else(|| Error::Undefined(vec![name.into()]))
    }
}

impl Default for Jit {
    fn default() -> Self {
        Self::new()
    }
}

impl Shared {
    fn loaded(&self) -> MutexGuard<'_, Loaded> {
        self.loaded.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn defer(&self, loaded: &mut Loaded, start: Start) {
        loaded.unstarted.push_back(start);
        self.has_unstarted.store(true, Ordering::Relaxed);
    }

    fn next_unstarted(&self) -> Option<Start> {
        let mut loaded = self.has_unstarted.load(Ordering::Relaxed).then(|| self.loaded())?;
        self.has_unstarted.store(loaded.unstarted.len() > 1, Ordering::Relaxed);
        loaded.unstarted.pop_front()
    }

    /// # Safety
    ///
    /// `call` holds nothing that needs dropping, since an error abandons its frames.
    unsafe fn enter<R>(&self, call: impl FnOnce() -> R) -> Result<R, Error> {
        // SAFETY: such a function has this type, and the caller promises the rest.
        unsafe {
            while let Some(Start { function, arguments: [first, second] }) = self.next_unstarted() {
                let start =
                    std::mem::transmute::<usize, unsafe extern "C" fn(usize, usize)>(function);
                self.run(|| start(first, second))?;
            }
            self.run(call)
        }
    }

    /// # Safety
    ///
    /// As for [`Self::enter`].
    unsafe fn run<R>(&self, call: impl FnOnce() -> R) -> Result<R, Error> {
        // SAFETY: as the caller promises.
        unsafe { self.mutator.run(call) }.map_err(Error::from)
    }
}

unsafe extern "C" {
    static mut environ: *mut *mut c_char;
}
