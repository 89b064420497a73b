//! How a module is compiled.

use crate::{Error, Target};
use std::{ffi::OsString, num::NonZeroUsize, path::PathBuf, str::FromStr};

/// How hard the compiler works.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Level {
    /// Compile as fast as possible.
    O0,
    /// Optimise as `O2` does, and then make machine code quickly.
    O1,
    /// Make the code as fast as possible.
    #[default]
    O2,
}

impl Level {
    pub(crate) fn optimises(self) -> bool {
        self != Self::O0
    }
}

/// How a module is compiled. The default is optimised code for this machine.
///
/// ```
/// use milkwood::{Level, Options, Target};
///
/// let options = Options { remarks: true, ..Options::new(Target::I686_LINUX, Level::O2) };
/// ```
#[derive(Clone, Debug)]
pub struct Options {
    /// The machine that runs the code.
    pub target: Target,
    /// How hard the compiler works.
    pub level: Level,
    /// Whether only the module's last [part](crate::Module::begin_part) becomes code, as an open
    /// module that other parts can use and change. Otherwise the module is the whole program.
    pub separate: bool,
    /// Whether the code polls, so that an [`Interrupter`](crate::Interrupter) can stop it. The parts
    /// of one program should agree on this. A [`Session`](crate::Session) always sets it.
    pub interruptible: bool,
    /// Whether any thread or fibre may call the code, and all share its heap. A whole program or a
    /// [`Session`](crate::Session) that starts threads gets this by itself. The parts of one
    /// program must agree on it.
    pub shared_heap: bool,
    /// A processor as LLVM names it, or `native`, in place of the target's baseline.
    pub cpu: Option<String>,
    /// Features to add to the processor's or take from them, as in `+avx2,-bmi`.
    pub features: Option<String>,
    /// Whether code describes the host's lines, functions and variables to debuggers.
    pub debug_info: bool,
    /// Whether the JIT names the code in `/tmp/perf-PID.map`, for profilers.
    pub perf_map: bool,
    /// Whether a [`Session`](crate::Session) says on standard error what it compiles, and why it
    /// throws code away.
    pub trace_tiers: bool,
    /// The pass after which to keep the module's text, for [`Compilation::dumps`].
    ///
    /// [`Compilation::dumps`]: crate::Compilation::dumps
    pub dump_after: Option<String>,
    /// Whether to note what the optimiser could not do, for [`Compilation::remarks`].
    ///
    /// [`Compilation::remarks`]: crate::Compilation::remarks
    pub remarks: bool,
    /// Whether the verifier runs after each pass. It does by default in debug builds.
    pub verify_each: bool,
    /// The most threads that compile a large module; by default, one for each processor. The
    /// output does not depend on it.
    pub threads: Option<NonZeroUsize>,
    /// The bytes of stack on which a program runs `main`, in place of what the system gives it.
    /// [`Jit::set_stack_size`](crate::Jit::set_stack_size) chooses for the JIT. Objects and
    /// libraries run on the stacks of their callers.
    pub stack_size: Option<u64>,
    /// What is linked with the module.
    pub link: Link,
}

/// What is linked with a module, into a program, a library or the JIT.
#[derive(Clone, Debug, Default)]
pub struct Link {
    /// C files, objects and libraries.
    pub inputs: Vec<PathBuf>,
    /// Libraries by name, as `-l` takes them. The C and maths libraries are always there.
    pub libraries: Vec<String>,
    /// Where to look for those, before the usual places.
    pub library_folders: Vec<PathBuf>,
    /// The folder with the target's C library and headers, if it is not in the usual place.
    pub sysroot: Option<PathBuf>,
    /// Further arguments for clang when it links, such as `-Wl,-soname,libshapes.so.1`.
    pub arguments: Vec<OsString>,
}

impl Options {
    /// The defaults for a target and a level.
    pub fn new(target: Target, level: Level) -> Self {
        Self {
            target,
            level,
            separate: false,
            interruptible: false,
            shared_heap: false,
            cpu: None,
            features: None,
            debug_info: false,
            perf_map: false,
            trace_tiers: false,
            dump_after: None,
            remarks: false,
            verify_each: cfg!(debug_assertions),
            threads: None,
            stack_size: None,
            link: Link::default(),
        }
    }

    /// The same with more C files, objects or libraries to link.
    pub fn linking(mut self, inputs: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        self.link.inputs.extend(inputs.into_iter().map(Into::into));
        self
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new(Target::host(), Level::default())
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::named(name).ok_or_else(|| Error::UnknownTarget(name.into()))
    }
}
