//! Cranelift's view of a target.

use crate::{Architecture, Error, Target, codegen::Job, target::Processor};
use cranelift_codegen::{
    isa::{self, OwnedTargetIsa},
    settings::{self, Configurable},
};
use std::cell::Cell;

/// Each of these features of x86-64 needs all those before it.
const X86_LADDER: [&str; 6] = ["sse3", "ssse3", "sse4.1", "sse4.2", "avx", "avx2"];

/// All that an ISA depends on.
#[derive(PartialEq)]
struct Key(Target, Processor, [bool; 3]);

/// The same as last time on this thread, if the job is alike.
pub(super) fn get(job: &Job) -> Result<OwnedTargetIsa, Error> {
    thread_local!(static LAST: Cell<Option<(Key, OwnedTargetIsa)>> = const { Cell::new(None) });
    let key = Key(
        job.target,
        job.processor.clone(),
        [job.verifies, job.is_hurried, checks_registers(job)],
    );
    let isa =
        LAST.take().filter(|last| last.0 == key).map_or_else(|| create(job), |it| Ok(it.1))?;
    LAST.set(Some((key, isa.clone())));
    Ok(isa)
}

/// The check takes the square of a function's size, and only the single-pass allocator gets it.
fn checks_registers(job: &Job) -> bool {
    const MOST_VALUES: usize = 2000;
    let mut bodies = job.module.order.iter().filter_map(|&function| job.module.body(function));
    job.verifies && job.is_hurried && bodies.all(|body| body.values.len() <= MOST_VALUES)
}

fn create(job: &Job) -> Result<OwnedTargetIsa, Error> {
    let architecture = job.target.architecture();
    let mut shared = settings::builder();
    let switches = [
        ("enable_verifier", job.verifies),
        ("regalloc_checker", checks_registers(job)),
        // The context lives there.
        ("enable_pinned_reg", architecture != Architecture::RiscV64),
        ("preserve_frame_pointers", true),
        ("enable_table_access_spectre_mitigation", false),
        // It would use the global offset table for everything. See `Name::Cell`.
        ("is_pic", false),
    ];
    for (name, is_on) in switches {
        shared.set(name, &is_on.to_string()).map_err(super::internal)?;
    }
    // Its optimiser would add nearly half to the time, for code that is no faster. It would also
    // move addresses and drop stores, and `translate::memory` relies on it not to.
    shared.set("opt_level", "none").map_err(super::internal)?;
    // This takes a third off its time. On RISC-V it would come to `fs1`: see `function::compile`.
    if job.is_hurried && architecture != Architecture::RiscV64 {
        shared.set("regalloc_algorithm", "single_pass").map_err(super::internal)?;
    }

    let mut builder = isa::lookup_by_name(job.target.llvm_triple()).map_err(super::internal)?;
    // It is safe to do without a processor or a feature that Cranelift does not know.
    _ = builder.enable(&job.processor.cpu);
    for feature in job.processor.features.split_terminator(',').filter(|it| !it.is_empty()) {
        let (name, is_on) = (&feature[1..], feature.starts_with('+'));
        for name in affected(name, is_on) {
            _ = builder.set(&format!("has_{}", name.replace('.', "")), &is_on.to_string());
        }
    }
    builder.finish(settings::Flags::new(shared)).map_err(super::internal)
}

/// What comes or goes with a feature that LLVM knows as `name`.
fn affected(name: &str, is_on: bool) -> Vec<&str> {
    match (X86_LADDER.iter().position(|&it| it == name), name) {
        (Some(rung), _) if is_on => X86_LADDER[..=rung].to_vec(),
        (Some(rung), _) => X86_LADDER[rung..].to_vec(),
        (None, "bmi") => vec!["bmi1"],
        (None, "c") => vec!["zca", "zcd"],
        (None, _) => vec![name],
    }
}

#[test]
fn a_feature_brings_what_it_needs_and_takes_what_needs_it() {
    assert_eq!(affected("sse4.1", true), ["sse3", "ssse3", "sse4.1"]);
    assert_eq!(affected("sse4.2", false), ["sse4.2", "avx", "avx2"]);
    assert_eq!(affected("popcnt", true), ["popcnt"]);
}
