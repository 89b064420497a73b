//! Tells a host's author what stays costly after optimisation, and why.

use crate::{
    Constant,
    ir::{BlockData, Body, Cfg, Inst, Module, Op, Operand, TerminatorKind, display_name},
    optimise::{
        program::Program,
        types::{Analysis, Facts, Ty},
    },
};

pub(in crate::optimise) fn run(program: &mut Program, facts: &mut Facts) {
    let mut found = Vec::new();
    let (module, hierarchy) = (&program.module, &program.hierarchy);
    for (function, body) in
        module.functions.iter().filter_map(|(id, f)| Some((id, f.body.as_ref()?)))
    {
        let typing =
            Analysis { module, hierarchy, facts }.type_body(function, body, &Cfg::new(body));
        for ((block, index), types) in typing.steps(body) {
            let BlockData { insts, terminator, .. } = &body.blocks[block];
            let (op, operands, place) = match (insts.get(index), &terminator.kind) {
                (Some(inst), _) => (inst.op, &inst.operands, inst.place),
                (None, &TerminatorKind::TailCall(op)) => {
                    (op, &terminator.operands, terminator.place)
                }
                _ => continue,
            };
            let call = dynamic_call(module, facts, op, operands, types).map(|why| (place, why));
            found.extend(call.or_else(|| escape(module, body, insts.get(index)?)));
        }
    }
    for (place, message) in found {
        program.remark(place, message);
    }
}

fn dynamic_call(
    module: &Module,
    facts: &mut Facts,
    op: Op,
    operands: &[Operand],
    types: &[Ty],
) -> Option<String> {
    let universe = facts.universe.clone();
    let reason = match (op, operands.first().and_then(|&callee| module.as_constant(callee))) {
        (Op::Catch, _) => {
            return Some("this block stays non-local because its exit leaves its body".into());
        }
        (Op::Invoke | Op::Apply, Some(&Constant::Generic(generic))) => {
            let name = display_name(&module.generics[generic].name);
            if facts.is_open(module, universe.sets.only(types[0].set)?, generic) {
                format!("the methods of `{name}` change at run time")
            } else {
                format!(
                    "the choice among the methods of `{name}`, or its keywords, need the running program"
                )
            }
        }
        (Op::Apply, _) => "the number of its arguments is not known".into(),
        (Op::Invoke, _) => {
            let callees = universe.sets.intersection(types[0].set, universe.functions);
            match universe.sets.members(callees).count() {
                0 | 1 => "its arguments may not fit its function".into(),
                count => format!("any of {count} functions may be its callee"),
            }
        }
        _ => return None,
    };
    Some(format!("this call stays dynamic because {reason}"))
}

/// Where and how the object that `inst` makes gets out of its function's sight.
fn escape(module: &Module, body: &Body, inst: &Inst) -> Option<(crate::Place, String)> {
    let (Op::New(class), Some(&object)) = (inst.op, inst.results.first()) else { return None };
    let object = Operand::Local(object);
    let (place, how) = body.blocks.values().find_map(|block| {
        let by_instruction = block.insts.iter().find_map(|user| {
            let how = match user.op {
                op if op.is_call() => "is passed to a call",
                Op::Load(_) | Op::Length(_) => return None,
                Op::Store(_) | Op::StoreElement(_)
                    if user.operands[1..].iter().all(|&o| o != object) =>
                {
                    return None;
                }
                Op::Store(_) | Op::StoreElement(_) | Op::Write(_) | Op::New(_) => "is stored",
                _ => "is needed as an object",
            };
            user.operands.contains(&object).then_some((user.place, how))
        });
        let how = match block.terminator.kind {
            TerminatorKind::Return => "is returned",
            TerminatorKind::TailCall(_) => "is passed to a call",
            TerminatorKind::Signal(_) => "is part of an error",
            _ => "meets other objects",
        };
        by_instruction.or(block
            .terminator
            .uses()
            .any(|o| o == object)
            .then_some((block.terminator.place, how)))
    })?;
    let data = &module.classes[class];
    let kind = if data.calls.is_some() { "closure" } else { "instance" };
    Some((place, format!("a new {kind} of `{}` escapes here: it {how}", display_name(&data.name))))
}
