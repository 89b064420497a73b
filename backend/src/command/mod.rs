//! `run`, `build` and `check` for a host's own command, with the options of `milkwood`.
//!
//! ```no_run
//! use clap::Parser;
//! use milkwood::{Error, Module, command::{Action, Source}};
//!
//! /// A compiler for my language.
//! #[derive(Parser)]
//! struct Arguments {
//!     #[command(subcommand)]
//!     action: Action,
//! }
//!
//! fn translate(sources: &[Source]) -> Result<Module, Error> {
//!     Module::parse(&sources[0].name, &sources[0].text)
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     Arguments::parse().action.perform(translate)
//! }
//! ```

mod arguments;
mod perform;
mod progress;
mod run;
mod source;
mod timings;

pub use arguments::{Action, Build, Common, Run};
pub use perform::{exit_at_once, report_error, watch_standard_output};
pub use source::Source;
