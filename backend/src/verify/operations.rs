//! The operands and results of one instruction, or of the end of one block.

use super::{Author, Check, Flaw, Verifier, counted, described, require};
use crate::{
    ConstId, Constant, FuncId, Problem, Representation, SlotId, Type,
    ir::{
        Block, Body, Further, Immediate, Inst, Op, Operand, Shape, Terminator, TerminatorKind,
        Yields,
    },
    print::Global,
};
use milkwood_runtime::abi::MAX_ARGUMENTS;
use rustc_hash::FxHashSet;
use std::fmt::{self, Display};

impl Verifier<'_> {
    pub(super) fn inst(&self, body: &Body, inst: &Inst) -> Check {
        self.operation(body, inst.op, &inst.operands)?;
        let (name, count) = (self.op_name(inst.op), inst.results.len());
        let given = inst.results.iter().map(|&local| body.locals[local]);
        let yields = self.module.yields(inst.op);
        match &yields {
            Yields::Fixed(types) => require!(
                count <= types.len(),
                Type,
                "{name} has {}, not {count}",
                counted(types.len(), "result")
            ),
            Yields::Objects if given.clone().eq([Type::Values]) => return Ok(()),
            Yields::Objects => within_limit(count, "values")?,
        }
        for (index, given) in given.enumerate() {
            let wanted = yields.usual(index);
            require!(
                given == wanted,
                Type,
                "result {} of {name} is {}, not {}",
                index + 1,
                described(wanted),
                described(given)
            );
        }
        Ok(())
    }

    fn operation(&self, body: &Body, op: Op, operands: &[Operand]) -> Check {
        let module = self.module;
        match op {
            Op::Call { .. } => within_limit(operands.len().saturating_sub(2), "arguments")?,
            Op::Invoke | Op::Apply => within_limit(operands.len().saturating_sub(1), "arguments")?,
            Op::Bind(_) => return Ok(()),
            Op::Pack => within_limit(operands.len(), "values")?,
            Op::Nth(index) | Op::Rest(index) => within_limit(index as usize, "values")?,
            // The exit of a block that has become a jump.
            Op::New(class) if module.is_resident() && class == crate::Builtin::Exit.into() => {}
            Op::New(class) => self.instantiable(class)?,
            Op::NewFilled(class) => {
                self.instantiable(class)?;
                let is_repeated = self.hierarchy.repeated(class).is_some();
                require!(is_repeated, Type, "`{}` has no repeated slot", self.class_name(class));
            }
            Op::Load(slot) => self.slot(slot, false)?,
            Op::Store(slot) | Op::CompareAndSwap(slot) => {
                self.slot(slot, false)?;
                let class = &module.classes[module.slots[slot].owner];
                let uses_next = class.calls.is_some_and(|id| module.functions[id].uses_next);
                let is_next = uses_next && class.slots.first() == Some(&slot);
                require!(!is_next, Type, "a next method cannot be assigned to");
            }
            Op::Length(slot)
            | Op::LoadElement(slot)
            | Op::StoreElement(slot)
            | Op::CompareAndSwapElement(slot) => {
                self.slot(slot, true)?;
            }
            // The types in their rows say it all.
            Op::Primitive(_) | Op::Catch | Op::Wind | Op::Unwind | Op::Spread | Op::Cold => {}
            Op::Read(_) | Op::Write(_) | Op::Is | Op::Check | Op::Assume | Op::CheckBound(_) => {}
            Op::Save(_) | Op::Resume | Op::EndTry | Op::CompareAndSwapVariable(_) => {}
            Op::ResumeCoroutine | Op::YieldCoroutine | Op::CloseCoroutine => {}
        }
        let held = op.slot().map(|slot| module.slots[slot].representation);
        let held = held.or(op.written_variable().map(|it| module.variables[it].ty.into()));
        require!(
            !op.is_atomic()
                || matches!(
                    held,
                    Some(Representation::Object | Representation::Word | Representation::Pointer)
                ),
            Type,
            "{} needs what holds an object, a word or a pointer",
            self.op_name(op)
        );
        let noun = if matches!(op, Op::Call { .. }) { "argument" } else { "operand" };
        self.operands(body, operands, &self.hierarchy.shape(module, op), &self.op_name(op), noun)?;
        // The optimiser may find that a type computed at run time is none; the test then signals.
        if let (Op::Is | Op::Check | Op::Assume, Author::Host) = (op, self.author) {
            let may_be_type = module.as_constant(operands[1]).is_none_or(Constant::is_type);
            require!(may_be_type, Type, "operand 2 of {} must be a type", self.op_name(op));
        }
        Ok(())
    }

    fn slot(&self, slot: SlotId, repeated: bool) -> Check {
        let slot = &self.module.slots[slot];
        let [actual, wanted] =
            [slot.repeated, repeated].map(|repeated| if repeated { "repeated" } else { "fixed" });
        let name = Global(&slot.name);
        require!(actual == wanted, Type, "`{name}` is a {actual} slot, not a {wanted} one");
        Ok(())
    }

    fn operands(
        &self,
        body: &Body,
        operands: &[Operand],
        shape: &Shape,
        taker: &dyn Display,
        noun: &str,
    ) -> Check {
        let (least, count) = (shape.fixed.len(), operands.len());
        let takes_more = shape.further != Further::None;
        require!(
            count == least || (count > least && takes_more),
            Type,
            "{taker} takes {}{}, not {count}",
            if takes_more { "at least " } else { "" },
            counted(least, noun)
        );
        for (index, &operand) in operands.iter().enumerate() {
            let (given, number) = (self.module.type_of(body, operand), index + 1);
            match shape.operand(index) {
                Some(wanted) => require!(
                    given == wanted,
                    Type,
                    "{noun} {number} of {taker} must be {}, not {}",
                    described(wanted),
                    described(given)
                ),
                None => require!(
                    given != Type::Values,
                    Type,
                    "{noun} {number} of {taker} is {}, which C's `...` cannot take",
                    described(given)
                ),
            }
        }
        Ok(())
    }

    pub(super) fn terminator(&self, function: FuncId, body: &Body, end: &Terminator) -> Check {
        let module = self.module;
        let results = &module.functions[function].signature.results;
        let (name, edges) = match &end.kind {
            TerminatorKind::Missing => {
                let message = "a block does not end in a jump, a branch or a return";
                return Err(Flaw(Problem::Structure, message.into()));
            }
            &TerminatorKind::TailCall(op) => {
                self.operation(body, op, &end.operands)?;
                let is_call = matches!(op, Op::Call { .. } | Op::Invoke | Op::Apply | Op::Resume);
                require!(is_call, Structure, "only `call` and `invoke` can be tail calls");
                let (given, wanted) = (module.yields(op), Yields::of(results));
                require!(
                    given == wanted,
                    Type,
                    "the tail call returns {given}, but this function returns {wanted}"
                );
                return Ok(());
            }
            TerminatorKind::Return => {
                let types = end.operands.iter().map(|&operand| module.type_of(body, operand));
                if types.eq([Type::Values]) && results.are_objects() {
                    return Ok(());
                }
                within_limit(end.operands.len(), "values")?;
                ("`return`", 0)
            }
            TerminatorKind::Jump => ("`jump`", 1),
            TerminatorKind::If => ("`if`", 2),
            TerminatorKind::Switch(cases) => ("`switch`", self.switch_cases(cases)? + 1),
            TerminatorKind::Match(cases) => ("`match`", self.match_cases(cases)? + 1),
            TerminatorKind::Signal(_) => ("`signal`", 0),
            TerminatorKind::Unreachable => ("`unreachable`", 0),
            TerminatorKind::Try(_) => ("`.try`", 2),
            TerminatorKind::Abandon => ("`.abandon`", 0),
        };
        let shape = self.hierarchy.terminator_shape(module, function, &end.kind);
        self.operands(body, &end.operands, &shape, &name, "operand")?;
        require!(end.edges.len() == edges, Structure, "{name} needs {}", counted(edges, "target"));
        for (edge, number) in end.edges.iter().zip(1..) {
            require!(edge.target != Block::ENTRY, Structure, "nothing can jump to the first block");
            let target = fmt::from_fn(|f| match edges {
                1 => f.write_str("the target"),
                _ => write!(f, "target {number}"),
            });
            let shape = Shape::of_block(body, edge.target);
            self.operands(body, &edge.arguments, &shape, &target, "argument")?;
        }
        Ok(())
    }

    fn switch_cases(&self, cases: &[ConstId]) -> Check<usize> {
        let mut seen = FxHashSet::default();
        for &case in cases {
            let Constant::Word(n) = self.module[case] else {
                return Err(Flaw(Problem::Type, "a case of `switch` must be a word".into()));
            };
            require!(seen.insert(n), Duplicate, "the case {n} is listed twice");
        }
        Ok(cases.len())
    }

    fn match_cases(&self, cases: &[ConstId]) -> Check<usize> {
        let is_class = |&case: &ConstId| {
            matches!(self.module[case], Constant::Class(_) | Constant::Exactly(_))
        };
        require!(cases.iter().all(is_class), Type, "a case of `match` must be a class");
        Ok(cases.len())
    }

    fn op_name(&self, op: Op) -> impl Display {
        let (module, word) = (self.module, op.row().word);
        fmt::from_fn(move |f| match op.immediate() {
            Immediate::Primitive(id) => write!(f, "`{}`", module.primitives[id].name),
            Immediate::Function(id) => write!(f, "`{}`", Global(&module.functions[id].name)),
            Immediate::Class(class) => write!(f, "`{word} {}`", self.class_name(class)),
            _ => write!(f, "`{word}`"),
        })
    }
}

fn within_limit(count: usize, what: &str) -> Check {
    require!(count <= MAX_ARGUMENTS, Limit, "there can be at most {MAX_ARGUMENTS} {what}");
    Ok(())
}

impl Display for Yields {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Fixed(types) => write!(f, "`{}`", crate::print::commas(types)),
            Self::Objects => f.write_str("nothing raw"),
        }
    }
}
