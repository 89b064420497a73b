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
    /// Compile the prelude, for programs that are compiled with --separate
    Prelude(mwdylan::Prelude),
}

fn main() -> ExitCode {
    match Arguments::parse().command {
        Command::Compile(action) => {
            let compile =
                if action.is_separate() { mwdylan::compile_in_parts } else { mwdylan::compile };
            // SAFETY: the user asked for this program to run, and the process is its own now.
            unsafe { action.perform_in_process(compile) }
        }
        Command::Prelude(prelude) => prelude.perform(),
        // SAFETY: the user asks for each entry to run.
        Command::Repl(repl) => unsafe { repl.perform() },
    }
}
