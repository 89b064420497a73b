//! Programs that are compiled piece by piece. This layer knows of parts and redefinition, and hands
//! the pipeline one unit at a time, with its imports and exports.

mod compile;
mod parts;
mod text;

use crate::{Builder, Error, Handle, Jit, Module, Options, Place, Signature, Type, Value};
use std::cell::{RefCell, RefMut};

/// A running program that grows by one *entry* at a time, as in a REPL.
///
/// An entry is a [part](Module::begin_part) of one module, so the ids of earlier entries stay
/// valid. One that does not compile or load changes nothing, and its ids mean nothing afterwards.
/// [Top-level variables](Module::top_level) give redefinition, and use before definition.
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
pub struct Session {
    /// It is not borrowed while code runs, so that code can add entries.
    module: RefCell<Module>,
    jit: Jit,
    options: Options,
}

/// Rolls the module back unless it has been committed, even if the host panics.
struct Entry<'s>(RefMut<'s, Module>);

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        self.0.roll_back();
    }
}

impl Session {
    /// An empty program, whose entries are compiled with these options.
    pub fn new(options: Options) -> Self {
        Self { module: RefCell::default(), jit: Jit::new(), options }
    }

    /// The JIT that has the code, to register Rust functions with and to find exports in.
    pub fn jit(&self) -> &Jit {
        &self.jit
    }

    /// Compiles and loads what `build` adds to the module, and returns its result. No code runs:
    /// the entry takes effect when the session next [runs](Self::run) anything.
    ///
    /// Only the first entry may change the built-in classes or set the error function.
    pub fn add<T>(&self, build: impl FnOnce(&mut Module) -> Result<T, Error>) -> Result<T, Error> {
        self.add_with(&self.options, build)
    }

    /// Like [`Self::add`], with other options: another level, or C files to link with this entry.
    pub fn add_with<T>(
        &self,
        options: &Options,
        build: impl FnOnce(&mut Module) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Ok(module) = self.module.try_borrow_mut() else {
            return Err(Error::Unsupported(
                "an entry cannot be added while another is being built".into(),
            ));
        };
        let mut entry = Entry(module);
        let module = &mut *entry.0;
        module.set_checkpoint();
        module.at(Place::UNKNOWN);
        module.begin_part(&format!("entry-{}", module.parts.len()));
        let result = build(module)?;
        let options = Options { separate: true, interruptible: true, ..options.clone() };
        self.jit.load(&module.compile(&options)?)?;
        module.commit();
        module.end_part();
        Ok(result)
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
        unsafe { self.jit.start() }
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
        let name = self.add(|module| {
            let name = format!("milkwood_entry_{}", module.parts.len() - 1);
            let function = module.export(&name, Signature::objects(0).returning([Type::Object]));
            module.define(function, |b, _| {
                let result = build(b);
                b.first(result)
            });
            Ok(name)
        })?;
        // SAFETY: as the caller promises.
        unsafe { self.jit.function::<fn() -> Handle>(&name)?.call() }
    }
}

impl Default for Session {
    fn default() -> Self {
        Self::new(Options::default())
    }
}
