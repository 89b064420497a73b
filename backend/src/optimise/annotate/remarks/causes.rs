//! What in one function is costly: calls that stay dynamic, blocks, and objects that escape.

use crate::{
    Builtin, Constant, FuncId, Place,
    ir::{Block, BlockData, Body, Cfg, Local, Module, Op, Operand, TerminatorKind, display_name},
    optimise::types::{Analysis, Facts, Ty},
};
use rustc_hash::FxHashMap;

pub(super) struct Cause {
    pub subject: Subject,
    pub reason: String,
    pub place: Place,
    /// Where the cost is paid.
    pub block: Block,
}

/// What the copies of a cause have in common, though their reasons may differ.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Block,
    Call,
    Escape { is_closure: bool, class: String },
}

impl Subject {
    /// At one place, that of a lower rank is the cause of the others: a block makes calls and
    /// closures, and what a dynamic call is given escapes.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Block => 0,
            Self::Call => 1,
            Self::Escape { .. } => 2,
        }
    }

    /// `is_here` says that the remark's place is its very own.
    pub fn describe(&self, reason: &str, is_here: bool) -> String {
        let (article, here) = if is_here { ("this", " here") } else { ("a", "") };
        match self {
            Self::Call => format!("{article} call stays dynamic because {reason}"),
            Self::Block => format!("{article} block stays non-local because {reason}"),
            Self::Escape { is_closure, class } => {
                let kind = if *is_closure { "closure" } else { "instance" };
                format!("a new {kind} of `{class}` escapes{here}: it {reason}")
            }
        }
    }
}

pub(super) fn find(mut analysis: Analysis, function: FuncId, body: &Body) -> Vec<Cause> {
    let typing = analysis.type_body(function, body, &Cfg::new(body));
    let (module, escapes) = (analysis.module, first_escapes(body));
    let mut causes = Vec::new();
    for ((block, index), types) in typing.steps(body) {
        let BlockData { insts, terminator, .. } = &body.blocks[block];
        let (op, operands, place) = match (insts.get(index), &terminator.kind) {
            (Some(inst), _) => (inst.op, &inst.operands, inst.place),
            (None, &TerminatorKind::TailCall(op)) => (op, &terminator.operands, terminator.place),
            _ => continue,
        };
        let found = match op {
            Op::Catch => Some((Subject::Block, "its exit leaves its body".into(), place)),
            Op::New(class) => {
                let escape = insts[index].results.first().and_then(|object| escapes.get(object));
                escape.map(|&(place, how)| {
                    let data = &module.classes[class];
                    let (is_closure, class) =
                        (data.calls.is_some(), display_name(&data.name).into());
                    (Subject::Escape { is_closure, class }, how.into(), place)
                })
            }
            _ => why_dynamic(module, analysis.facts, op, operands, types)
                .map(|reason| (Subject::Call, reason, place)),
        };
        causes.extend(found.map(|(subject, reason, place)| Cause {
            subject,
            reason,
            place,
            block,
        }));
    }
    causes
}

fn why_dynamic(
    module: &Module,
    facts: &mut Facts,
    op: Op,
    operands: &[Operand],
    types: &[Ty],
) -> Option<String> {
    let universe = facts.universe.clone();
    let callees = || universe.sets.intersection(types[0].set, universe.functions);
    let reason = match (op, operands.first().and_then(|&callee| module.as_constant(callee))) {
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
        // The remark on its block covers the call of an exit.
        (Op::Invoke | Op::Apply, _)
            if universe.classes(callees()).all(|class| class == Builtin::Exit.into()) =>
        {
            return None;
        }
        (Op::Apply, _) => "the number of its arguments is not known".into(),
        (Op::Invoke, _) => match universe.sets.members(callees()).count() {
            0 | 1 => "its arguments may not fit its function".into(),
            count => format!("any of {count} functions may be its callee"),
        },
        _ => return None,
    };
    Some(reason)
}

/// Where and how each value first gets out of its function's sight.
fn first_escapes(body: &Body) -> FxHashMap<Local, (Place, &'static str)> {
    let mut escapes = FxHashMap::default();
    let mut note = |operand: Operand, place, how| {
        if let Some(local) = operand.local() {
            escapes.entry(local).or_insert((place, how));
        }
    };
    for BlockData { insts, terminator, .. } in body.blocks.values() {
        for user in insts {
            let (how, operands) = match user.op {
                op if op.is_call() => ("is passed to a call", &user.operands[..]),
                Op::Load(_) | Op::Length(_) => continue,
                Op::Store(_) | Op::StoreElement(_) => ("is stored", &user.operands[1..]),
                Op::Write(_) | Op::New(_) => ("is stored", &user.operands[..]),
                _ => ("is needed as an object", &user.operands[..]),
            };
            operands.iter().for_each(|&operand| note(operand, user.place, how));
        }
        let how = match terminator.kind {
            TerminatorKind::Return => "is returned",
            TerminatorKind::TailCall(_) => "is passed to a call",
            TerminatorKind::Signal(_) => "is part of an error",
            _ => "meets other objects",
        };
        terminator.uses().for_each(|operand| note(operand, terminator.place, how));
    }
    escapes
}
