//! The back end as a command, for hosts that write its text form.

mod primitives;

use clap::{Parser, Subcommand};
use milkwood::{
    Error, Module,
    command::{self, Action, Source},
};
use std::process::ExitCode;

/// It replaces `malloc` too, in which LLVM spends a seventh of its time.
#[cfg(feature = "llvm")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A compiler back end for dynamic languages
#[derive(Parser)]
#[command(name = "milkwood", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Compile(Box<Action>),
    /// List the primitives, or describe one
    Primitives(primitives::Query),
}

fn main() -> ExitCode {
    command::watch_standard_output();
    match Arguments::parse().command {
        // SAFETY: the user asked for this program to run, and the process is its own now.
        Command::Compile(action) => unsafe { action.perform_in_process(parse) },
        Command::Primitives(query) => query.answer(),
    }
}

fn parse(sources: &[Source]) -> Result<Module, Error> {
    let mut module = Module::new();
    sources.iter().try_for_each(|source| module.parse_more(&source.name, &source.text))?;
    Ok(module)
}
