//! The `mwdylan` command.

use clap::{Parser, Subcommand};
use milkwood::command::Action;
use std::process::ExitCode;

/// It replaces `malloc` too, in which LLVM spends a seventh of its time.
#[cfg(feature = "llvm")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Compiles and runs Dylan programs.
#[derive(Parser)]
#[command(name = "mwdylan", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Compile(Box<Action>),
    /// Read definitions and expressions, and run each as it comes
    Repl(mwdylan::Repl),
}

fn main() -> ExitCode {
    match Arguments::parse().command {
        // SAFETY: the user asked for this program to run, and the process is its own now.
        Command::Compile(action) => unsafe { action.perform_in_process(mwdylan::compile) },
        // SAFETY: the user asks for each entry to run.
        Command::Repl(repl) => unsafe { repl.perform() },
    }
}
