//! The command line.

use crate::{Emit, Level, Link, Options, Target, driver::link::inputs::FileKind};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use std::{ffi::OsString, num::NonZeroUsize, path::PathBuf};

/// What to do with source files.
#[derive(Clone, Debug, clap::Parser)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub enum Action {
    /// Compile a program and run it, in memory or, for another target, through qemu-user
    Run(Run),
    /// Compile to a program, a library, an object or text
    Build(Build),
    /// Report mistakes, and compile nothing
    Check(Common),
}

impl Action {
    /// Reads this process's arguments, or says how to use it and exits. A command that has more to
    /// offer makes `Action` a subcommand of its own `clap` parser instead.
    pub fn from_command_line() -> Self {
        clap::Parser::parse()
    }

    /// Whether only the last [part](crate::Module::begin_part) of the module will be compiled.
    pub fn is_separate(&self) -> bool {
        self.common().separate
    }

    pub(super) fn common(&self) -> &Common {
        let (Self::Run(Run { common, .. })
        | Self::Build(Build { common, .. })
        | Self::Check(common)) = self;
        common
    }
}

/// The arguments of `run`.
#[derive(Clone, Debug, clap::Args)]
pub struct Run {
    #[command(flatten)]
    pub(super) common: Common,
    /// Name the code in /tmp/perf-PID.map, for profilers
    #[arg(long, help_heading = "Insight")]
    pub(super) perf_map: bool,
    /// Arguments for the program
    #[arg(last = true, value_name = "ARGS")]
    pub(super) arguments: Vec<OsString>,
}

/// The arguments of `build`.
#[derive(Clone, Debug, clap::Args)]
pub struct Build {
    #[command(flatten)]
    pub(super) common: Common,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT", allow_hyphen_values = true)]
    pub(super) output: PathBuf,
    /// What to write; a library gets a C header beside it
    #[arg(long, value_name = "FORM", default_value = "exe")]
    pub(super) emit: Emit,
}

/// The arguments that every action takes.
#[derive(Clone, Debug, clap::Args)]
#[command(args_override_self = true)]
pub struct Common {
    /// Source files, and C files, objects and libraries to link with them
    #[arg(required = true, value_name = "FILES")]
    pub(super) files: Vec<PathBuf>,
    /// The machine that runs the code [default: this one]
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// Compile fast (0), optimise with the quick code generator (1), or make the fastest code (2)
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", value_parser = level())]
    level: Level,
    /// Compile only the last part, to be linked with the objects of the earlier ones
    #[arg(long)]
    separate: bool,
    /// Let any thread call the code, and share its heap
    #[arg(long)]
    shared_heap: bool,
    /// Add debugging information
    #[arg(short = 'g')]
    debug_info: bool,
    /// A processor, or `native`, in place of the target's baseline
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,
    /// Processor features to add or remove, as in +avx2,-bmi
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    features: Option<String>,
    /// The size of the program's stack, as in 64M [default: the system's]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    stack_size: Option<u64>,

    /// Link with a library
    #[arg(short = 'l', value_name = "NAME", help_heading = "Linking")]
    libraries: Vec<String>,
    /// Look for libraries in a folder
    #[arg(short = 'L', value_name = "FOLDER", help_heading = "Linking")]
    library_folders: Vec<PathBuf>,
    /// The folder with the target's C library and headers
    #[arg(long, value_name = "FOLDER", help_heading = "Linking")]
    sysroot: Option<PathBuf>,
    /// Pass an argument to clang when it links
    #[arg(long, value_name = "ARG", allow_hyphen_values = true, help_heading = "Linking")]
    link_arg: Vec<OsString>,

    /// Print the time that each phase took
    #[arg(long, help_heading = "Insight")]
    pub(super) timings: bool,
    /// Print what the optimiser could not do, and why
    #[arg(long, help_heading = "Insight")]
    remarks: bool,
    /// Print the module after each run of a pass
    #[arg(long, value_name = "PASS", help_heading = "Insight")]
    dump_after: Option<String>,
    /// Compile a large module on at most this many threads [default: all processors]
    #[arg(short = 'j', long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Verify the module after each pass
    #[arg(long, help_heading = "Insight")]
    verify_each: bool,
}

fn level() -> impl TypedValueParser<Value = Level> {
    PossibleValuesParser::new(["0", "1", "2"]).map(|digit| match digit.as_str() {
        "0" => Level::O0,
        "1" => Level::O1,
        _ => Level::O2,
    })
}

fn size(text: &str) -> Result<u64, &'static str> {
    milkwood_runtime::parse_size(text).ok_or("expected a size such as 512K, 64M or 2G")
}

impl Common {
    pub(super) fn sources(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().filter(|file| FileKind::of(file).is_none())
    }

    pub(super) fn options(&self) -> Result<Options, crate::Error> {
        let target = self.target.as_deref().map_or(Ok(Target::host()), str::parse)?;
        let defaults = Options::new(target, self.level);
        let inputs = self.files.iter().filter(|file| FileKind::of(file).is_some());
        Ok(Options {
            separate: self.separate,
            shared_heap: self.shared_heap,
            cpu: self.cpu.clone(),
            features: self.features.clone(),
            debug_info: self.debug_info,
            dump_after: self.dump_after.clone(),
            remarks: self.remarks,
            threads: self.threads,
            stack_size: self.stack_size,
            verify_each: self.verify_each || defaults.verify_each,
            link: Link {
                inputs: inputs.cloned().collect(),
                libraries: self.libraries.clone(),
                library_folders: self.library_folders.clone(),
                sysroot: self.sysroot.clone(),
                arguments: self.link_arg.clone(),
            },
            ..defaults
        })
    }
}
