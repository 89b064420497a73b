//! The list of passes, and the driver that runs, times, verifies and dumps them.

use super::{
    Prepared, Settings,
    annotate::{cold, hints, hoist, remarks},
    canonical::{bindings, declared_results, instructions, known_calls, masks},
    global::{alarms, dead_arguments, method_guards, one_thread, reachability},
    heat,
    local::{dead_code, multiple_values, simplify_cfg, tail_recursion, versions},
    outline,
    program::{Program, Roles},
    simplify::{self, Goal},
    types::{Facts, infer},
    unbox,
};
use crate::{
    Error, Level, Place, Problem,
    ir::{Hierarchy, Module},
    verify,
};

struct Pass {
    name: &'static str,
    run: fn(&mut Program),
    when: When,
    /// An earlier pass that it depends on, and why.
    #[cfg_attr(not(test), expect(dead_code, reason = "only a test checks the order"))]
    after: Option<(&'static str, &'static str)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum When {
    Always,
    Optimising,
    /// A program of raw values has no types to infer, and `finish` does its inlining.
    OptimisingObjects,
    /// In a unit for a running program, at any level.
    Resident,
}

impl Pass {
    const fn required(name: &'static str, run: fn(&mut Program)) -> Self {
        Self { name, run, when: When::Always, after: None }
    }

    const fn optional(name: &'static str, run: fn(&mut Program)) -> Self {
        Self { name, run, when: When::Optimising, after: None }
    }

    const fn on_objects(name: &'static str, run: fn(&mut Program)) -> Self {
        Self { name, run, when: When::OptimisingObjects, after: None }
    }

    const fn if_resident(name: &'static str, run: fn(&mut Program)) -> Self {
        Self { name, run, when: When::Resident, after: None }
    }

    const fn after(self, pass: &'static str, reason: &'static str) -> Self {
        Self { after: Some((pass, reason)), ..self }
    }
}

const PASSES: &[Pass] = &[
    Pass::required("reach", reach),
    Pass::required("instructions", instructions::run).after("reach", "less code is left"),
    Pass::required("known-calls", known_calls::run)
        .after("instructions", "`apply` becomes a checked call"),
    Pass::required("declared-results", declared_results::run)
        .after("known-calls", "a direct tail call needs no count of values"),
    Pass::required("simplify-cfg", simplify_bodies)
        .after("known-calls", "calls of oneself are direct"),
    Pass::required("prune", prune),
    Pass::on_objects("prune-by-types", prune_by_types)
        .after("prune", "the abstract objects come from what is reachable"),
    Pass::on_objects("inline", inline).after("prune-by-types", "most of a library never runs"),
    Pass::on_objects("method-guards", guard_methods)
        .after("inline", "each change then names its own generic"),
    Pass::on_objects("specialise", specialise)
        .after("inline", "wrappers that many callers share would blur their types"),
    Pass::on_objects("respecialise", specialise)
        .after("specialise", "each clone now has types of its own"),
    Pass::on_objects("dispatch", dispatch)
        .after("respecialise", "class tests would make functions too large to inline or clone"),
    Pass::on_objects("unbox", unbox).after("dispatch", "only direct calls can pass raw floats"),
    Pass::optional("finish", finish).after("unbox", "boxes meet their unboxing"),
    Pass::if_resident("alarms", alarms::run).after("finish", "the calls that remain are known"),
    Pass::optional("annotate", annotate).after("finish", "hints hold only for the final code"),
    Pass::optional("outline", outline::run)
        .after("annotate", "the parts keep the hints of the whole"),
    Pass::optional("heat", cold::run).after("outline", "the parts of a function differ in heat"),
];

fn prune(program: &mut Program) {
    reachability::run(program);
    one_thread::run(program);
    program.first_size = program.module.size();
}

fn prune_by_types(program: &mut Program) {
    // A profile has done as much.
    if program.module.is_resident() {
        return;
    }
    let facts = infer(program);
    for function in program.functions() {
        simplify::empty_if_dead(program, &facts, function);
    }
    prune(program);
}

fn inline(program: &mut Program) {
    let facts = Facts::intraprocedural(program);
    simplify::run(program, facts, Goal::Resolve);
}

fn guard_methods(program: &mut Program) {
    // Racing changes could leave a guard that disagrees with the methods.
    if program.usage.changes_methods && !program.module.is_open() && !program.is_threaded() {
        let mut facts = infer(program);
        method_guards::run(program, &mut facts);
        simplify_bodies(program);
        reachability::run(program);
    }
}

fn specialise(program: &mut Program) {
    let facts = infer(program);
    simplify::run(program, facts, Goal::Resolve);
}

fn dispatch(program: &mut Program) {
    let facts = infer(program);
    simplify::run(program, facts, Goal::Split);
    // Another thread's change must be seen after a lock is taken, which is no call.
    if program.module.open.is_some() && !program.is_threaded() {
        versions::run(program);
        let facts = infer(program);
        simplify::run(program, facts, Goal::Split);
    }
}

fn unbox(program: &mut Program) {
    let mut facts = infer(program);
    unbox::run(program, &mut facts);
    dead_arguments::run(program, &facts);
}

fn finish(program: &mut Program) {
    let facts = infer(program);
    simplify::run(program, facts, Goal::Unroll);
}

fn annotate(program: &mut Program) {
    let mut facts = infer(program);
    hoist::run(program, &mut facts);
    hints::run(program, &mut facts);
    if program.settings.remarks {
        remarks::run(program, &mut facts);
    }
}

fn reach(program: &mut Program) {
    // First, so that a name keeps nothing alive.
    bindings::run(program);
    heat::note_cold_functions(&mut program.module);
    program.edit_bodies(|_, _, writer| simplify_cfg::renumber_blocks(&mut writer.body));
    masks::run(program);
    reachability::run(program);
    one_thread::run(program);
}

fn simplify_bodies(program: &mut Program) {
    program.edit_bodies(|program, function, writer| {
        tail_recursion::run(&mut writer.body, function);
        multiple_values::run(writer, |_| None);
        dead_code::run(&program.module, &mut writer.body);
        simplify_cfg::run(&mut writer.body);
    });
}

fn passes(optimise: bool, is_resident: bool) -> impl Iterator<Item = &'static Pass> {
    PASSES.iter().filter(move |pass| match pass.when {
        When::Always => true,
        When::Optimising | When::OptimisingObjects => optimise,
        When::Resident => is_resident,
    })
}

impl Level {
    /// The names of the passes that run, in order, for [`Options::dump_after`](crate::Options).
    pub fn passes(self) -> impl Iterator<Item = &'static str> {
        passes(self.optimises(), false).map(|pass| pass.name)
    }
}

pub(crate) fn prepare(module: Module, settings: &Settings) -> Result<Prepared, Error> {
    let passes: Vec<_> = passes(settings.optimise, module.is_resident()).collect();
    let names: Vec<_> = passes.iter().map(|pass| pass.name).collect();
    if let Some(name) = settings.dump_after.as_deref().filter(|name| !names.contains(name)) {
        let message = format!("there is no pass `{name}`; these run: {}", names.join(", "));
        return Err(module.diagnostic(Problem::Undefined, Place::UNKNOWN, message).into());
    }
    let hierarchy = Hierarchy::new(&module)?;
    let roles = Roles::new(&module.primitives);
    let mut program = Program {
        module,
        hierarchy,
        settings,
        roles,
        usage: Default::default(),
        method_guards: Default::default(),
        first_size: 0,
        first_sizes: Default::default(),
        lost_captures: Default::default(),
        remarks: Vec::new(),
    };
    let mut dumps = Vec::new();
    for pass in passes {
        if pass.when != When::OptimisingObjects || program.has_objects() {
            tracing::info_span!("pass", name = pass.name).in_scope(|| (pass.run)(&mut program));
        }
        if settings.dump_after.as_deref() == Some(pass.name) {
            dumps.push(crate::print::Printer::new(&program.module).to_string());
        }
        if settings.verify_each {
            verify::after_pass(&program.module, pass.name)?;
        }
    }
    let (is_threaded, Program { module, hierarchy, usage, remarks, .. }) =
        (program.is_threaded(), program);
    let reachability::Usage { instantiated, extends_classes, .. } = usage;
    Ok(Prepared { module, hierarchy, instantiated, extends_classes, is_threaded, dumps, remarks })
}

#[test]
fn every_pass_follows_what_it_depends_on() {
    for (index, pass) in PASSES.iter().enumerate() {
        if let Some((earlier, reason)) = pass.after {
            let found = PASSES[..index].iter().any(|other| other.name == earlier);
            assert!(found, "`{}` must follow `{earlier}`: {reason}", pass.name);
        }
    }
}
