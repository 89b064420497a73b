//! Programs that are compiled piece by piece. This layer knows of parts and redefinition, and hands
//! the pipeline one unit at a time, with its imports and exports.

mod compile;
mod loaders;
mod parts;
mod text;

use crate::{
    Builder, Error, Handle, Jit, Module, Options, Place, Signature, Value,
    tiers::{Appended, Engine},
};
use std::{
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
    thread::{self, ThreadId},
};

/// A running program that grows by one *entry* at a time, as in a REPL.
///
/// An entry is a [part](Module::begin_part) of one module, so the ids of earlier entries stay
/// valid. One that does not compile or load changes nothing, and its ids mean nothing afterwards.
/// [Top-level variables](Module::top_level) give redefinition, and use before definition.
///
/// One thread at a time may use it, or any number once the program has started a thread or if it has
/// a [shared heap](Options::shared_heap).
///
/// ```
/// use milkwood::{Builder, Constant, Session, Signature, Value};
///
/// let session = Session::default();
/// let define_answer = |n| {
///     session.add(|module| {
///         let name = module.fresh_name("answer");
///         let function = module.function(&name, Signature::objects(0));
///         module.define(function, |_, _| Value::integer(n));
///         let function = module.constant(Constant::Function(function));
///         Ok(module.define_top_level("answer", function))
///     })
/// };
/// let ask = |b: &mut Builder| {
///     let answer = b.top_level("answer");
///     let answer = b.read(answer);
///     b.call(answer, &[])
/// };
/// // SAFETY: the entries use no unchecked primitive and no C function.
/// unsafe {
///     assert!(session.evaluate(ask).is_err());
///     define_answer(1)?;
///     define_answer(42)?;
///     assert_eq!(session.evaluate(ask)?.as_integer(), Some(42));
/// }
/// # Ok::<(), milkwood::Error>(())
/// ```
pub struct Session(Arc<Inner>);

struct Inner {
    /// It is not locked while code runs, so that code can add entries.
    module: Mutex<Module>,
    /// The thread that has it.
    builder: Mutex<Option<ThreadId>>,
    jit: Jit,
    /// It comes with the first entry, which is where it can fail.
    engine: OnceLock<Arc<Engine>>,
    options: Options,
    loaders: loaders::Loaders,
}

/// Rolls the module back unless it has been committed, even if the host panics.
struct Entry<'s>(MutexGuard<'s, Module>, &'s Inner);

/// A panic of the host's leaves nothing half done.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        self.0.roll_back();
        *lock(&self.1.builder) = None;
    }
}

impl Session {
    /// An empty program. The level of the options is that of its best code: `O0` is the first tier
    /// alone, and `O1` does without LLVM.
    pub fn new(options: Options) -> Self {
        let mut module = Module::new();
        module.watch_top_level();
        let (builder, jit, engine, loaders) = Default::default();
        Self(Arc::new(Inner { module: module.into(), builder, jit, engine, options, loaders }))
    }

    /// The JIT that has the code, to register Rust functions with and to find exports in.
    pub fn jit(&self) -> &Jit {
        &self.0.jit
    }

    /// Verifies what `build` adds to the module, and returns its result. No code runs, and each
    /// function is compiled when it is first called. The entry takes effect when the session next
    /// [runs](Self::run) anything.
    ///
    /// Only the first entry may change the built-in classes or set the error function.
    pub fn add<T>(&self, build: impl FnOnce(&mut Module) -> Result<T, Error>) -> Result<T, Error> {
        self.add_with(&self.0.options, build)
    }

    /// Like [`Self::add`], and links the C files and libraries of `options` with this entry.
    pub fn add_with<T>(
        &self,
        options: &Options,
        build: impl FnOnce(&mut Module) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.append(options, build, Engine::defer).map(|(result, ())| result)
    }

    /// Entries get to `then` in their order.
    fn append<T, U>(
        &self,
        options: &Options,
        build: impl FnOnce(&mut Module) -> Result<T, Error>,
        then: impl FnOnce(&Engine, Appended) -> U,
    ) -> Result<(T, U), Error> {
        let thread = Some(thread::current().id());
        if *lock(&self.0.builder) == thread {
            return Err(Error::Unsupported(
                "an entry cannot be added while another is being built".into(),
            ));
        }
        let mut entry = Entry(lock(&self.0.module), &self.0);
        *lock(&self.0.builder) = thread;
        let module = &mut *entry.0;
        module.set_checkpoint();
        module.at(Place::UNKNOWN);
        module.begin_part(&format!("entry-{}", module.parts.len()));
        let result = build(module)?;
        module.verify_entry(self.0.options.target.word_size())?;
        let extension = module.define_extension();
        let engine = self.engine()?;
        let admitted = engine.admit(module, options)?;
        module.commit();
        module.archive_part();
        Ok((result, then(engine, engine.append(module, admitted, extension)?)))
    }

    fn engine(&self) -> Result<&Engine, Error> {
        if let Some(engine) = self.0.engine.get() {
            return Ok(engine);
        }
        let engine = Engine::new(self.0.jit.let_to_tenant(&self.0.options)?, &self.0.options)?;
        Ok(self.0.engine.get_or_init(|| engine))
    }

    /// Has the entries that were added take effect, in order, and runs their
    /// [initialisers](Module::add_initialiser). An entry whose code fails keeps its definitions,
    /// and the next call goes on with the entry after it.
    ///
    /// # Safety
    ///
    /// The entries must be right in their use of unchecked primitives and C functions.
    pub unsafe fn run(&self) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        unsafe { self.0.jit.start() }
    }

    /// Adds an entry with the code that `build` writes, runs it after any that are waiting, and
    /// returns its object. The entry can define things too, since a builder is also its module.
    ///
    /// # Safety
    ///
    /// As for [`Self::run`].
    pub unsafe fn evaluate(
        &self,
        build: impl FnOnce(&mut Builder) -> Value,
    ) -> Result<Handle, Error> {
        let function = self.add(|module| {
            let name = module.fresh_name("evaluate");
            let function = module.function(&name, Signature::objects(0));
            module.define(function, |b, _| build(b));
            Ok(function)
        })?;
        // SAFETY: as the caller promises.
        unsafe { self.engine()?.call(function) }
    }
}

impl Default for Session {
    fn default() -> Self {
        Self::new(Options::default())
    }
}
