//! Programs that are linked only to be run.

use crate::{Compilation, Emit, Error, Options, driver::emit::output::Unnamed};
use std::{ffi::OsStr, process::Command};

/// A linked program that has no file of its own, and that lasts as long as this value.
pub struct Program {
    file: Unnamed,
    options: Options,
}

impl Compilation {
    /// Links a program to run it and throw it away.
    ///
    /// ```
    /// use milkwood::{Module, Narrow, Options, Signature, Value};
    ///
    /// let mut module = Module::new();
    /// let main = module.export("main", Signature::objects(0).returning([Narrow::I32]));
    /// module.define(main, |_, _| Value::word(42));
    ///
    /// let program = module.compile(&Options::default())?.program()?;
    /// assert_eq!(program.command()?.status()?.code(), Some(42));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn program(&self) -> Result<Program, Error> {
        let file = Unnamed::program(&self.emit(Emit::Executable)?)?;
        Ok(Program { file, options: self.options.clone() })
    }
}

impl Program {
    /// A command that runs it, through qemu-user if it has to. Start it while the program lasts.
    pub fn command(&self) -> Result<Command, Error> {
        self.command_named("program".as_ref())
    }

    pub(crate) fn command_named(&self, name: &OsStr) -> Result<Command, Error> {
        self.options.command_named(self.file.path(), Some(name))
    }
}
