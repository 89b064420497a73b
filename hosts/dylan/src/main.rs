//! The `mwdylan` command.

use clap::Parser;
use milkwood::command::Action;
use std::process::ExitCode;

/// Compiles and runs Dylan programs.
#[derive(Parser)]
#[command(name = "mwdylan", version)]
struct Arguments {
    #[command(subcommand)]
    action: Action,
}

fn main() -> ExitCode {
    Arguments::parse().action.perform(mwdylan::compile)
}
