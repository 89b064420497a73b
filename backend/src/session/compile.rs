//! Handing a module to the pipeline.

use crate::{Compilation, Error, Module, Options, verify};
use tracing::info_span;

impl Module {
    /// Reports what is ill-formed or ill-typed on every target, and the mistakes that were made
    /// while building. [`Module::compile`] does this first.
    ///
    /// ```
    /// use milkwood::{Error, Module, Problem, Signature, Type::Word, Value};
    ///
    /// let mut module = Module::new();
    /// let f = module.function("f", Signature::new([Word], [Word]));
    /// module.define(f, |b, n| b.op("machine-word-add", &[n[0], Value::TRUE]));
    ///
    /// let Err(Error::Invalid(mistakes)) = module.verify() else { panic!("`#t` is no word") };
    /// assert_eq!(mistakes[0].problem, Problem::Type);
    /// ```
    pub fn verify(&self) -> Result<(), Error> {
        self.with_all_bodies().verify_fetched()
    }

    /// Verifies and optimises a copy of this module for a target.
    ///
    /// ```
    /// use milkwood::{Emit, Level, Module, Options, Signature, Target, Type::Word};
    ///
    /// let mut module = Module::new();
    /// let square = module.export("square", Signature::new([Word], [Word]));
    /// module.define(square, |b, n| b.op("machine-word-multiply-low", &[n[0], n[0]]));
    ///
    /// let compilation = module.compile(&Options::new(Target::I686_LINUX, Level::O2))?;
    /// assert!(compilation.text(Emit::Assembly)?.contains("imull"));
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn compile(&self, options: &Options) -> Result<Compilation, Error> {
        let mut copy = Self::around(self.ir.clone());
        (copy.here, copy.mistakes, copy.parts) =
            (self.here, self.mistakes.clone(), self.parts.clone());
        copy.into_compilation(options)
    }

    pub(crate) fn into_compilation(mut self, options: &Options) -> Result<Compilation, Error> {
        self.check(options)?;
        let unit = match options.separate {
            true => self.into_open_unit(options.level)?,
            false => self.into_closed_unit(),
        };
        Compilation::new(unit, options)
    }

    /// Fetches the bodies that compiling needs, and verifies them for the target.
    pub(crate) fn check(&mut self, options: &Options) -> Result<(), Error> {
        let _span = info_span!("verify").entered();
        if options.separate {
            self.fetch_bodies_for_last_part(options.level);
        } else {
            self.fetch_all_bodies();
        }
        self.verify_fetched()?;
        verify::fits_target(self, &verify::Scope::default(), options.target.word_size())
    }
}
