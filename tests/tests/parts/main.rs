//! Parts of a module that are compiled apart, then linked or loaded one after another.

mod guards;
mod hashes;
mod incremental;
mod linked;
mod loaders;
mod mistakes;
mod replaced;
mod sessions;

use milkwood::{Level, Options, Target};

fn separately(target: Target, level: Level) -> Options {
    Options { separate: true, ..Options::new(target, level) }
}
