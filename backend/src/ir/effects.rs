//! What an instruction does besides giving its results, and what a pass may therefore do with it.

use super::{ClassId, Constant, Immediate, Inst, Module, Op, Operand, SlotId, VarId};
use milkwood_primitives::{Attributes, Role};
use milkwood_runtime::model::Builtin;

/// `new-filled` accepts a length up to this on every target.
const SAFE_LENGTH: i128 = 0xffff;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Effects {
    pub reads: State,
    pub writes: State,
    pub allocates: Allocates,
    /// Whether the collector may run meanwhile.
    pub collects: bool,
    pub signals: Signals,
    pub control: Control,
    pub subject: Subject,
    pub exposes: Exposes,
}

/// Something that can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Nothing,
    /// The fixed slot that it names.
    Slot,
    /// The elements of an operand.
    Elements,
    /// The variable that it names.
    Variable,
    /// Which winds are open.
    Winds,
    /// What a debugger shows.
    Debugger,
    /// How often the optimiser takes code to run.
    Heat,
    /// The saved frames, and which `Try` is open.
    Frames,
    Anything,
}

/// What it makes anew each time. A box does not count, since a number has no identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Allocates {
    Nothing,
    /// An instance of the class that it names.
    Instance,
    Vector,
    Exit,
    /// Memory for which it is not the allocation site.
    Storage,
}

/// When it calls the error function. Running out of memory does not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signals {
    Never,
    /// If its last operand is no type.
    NotAType,
    /// If its last operand but one is negative or too large.
    BadLength,
    Maybe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Control {
    Continues,
    /// It runs another function.
    Calls,
    /// It opens or closes a record in its function's frame.
    Winds,
}

/// What the class of its first operand means to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    Unused,
    /// It tests the class, so it does less if that is known.
    Tested,
    /// It derives an address from the object, and is valid only on an instance of the slot's class.
    Accessed,
}

/// The operands that it may change, keep or hand on, other than to the error function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exposes {
    Nothing,
    AllButLast,
    All,
}

impl Effects {
    /// What is left of a primitive's effects by the promises of its attributes.
    fn narrowed(mut self, attributes: Attributes) -> Self {
        if attributes.may_share() {
            (self.reads, self.allocates) = (State::Nothing, Allocates::Nothing);
        }
        if attributes.may_share() || attributes.side_effect_free {
            self.writes = State::Nothing;
        }
        if attributes.may_drop() {
            self.signals = Signals::Never;
        }
        self
    }

    fn changes_nothing(self) -> bool {
        self.writes == State::Nothing && self.control == Control::Continues
    }
}

impl Op {
    /// Whether it runs another function.
    pub fn is_call(self) -> bool {
        self.row().effects.control == Control::Calls
    }

    /// Whether it only works in the frame of the function that it was written in.
    pub fn needs_frame(self) -> bool {
        self.row().effects.control == Control::Winds
    }

    pub fn may_collect(self) -> bool {
        self.row().effects.collects
    }

    pub fn subject(self) -> Subject {
        self.row().effects.subject
    }

    /// The class of its object, if it is an allocation site.
    pub fn allocated_class(self) -> Option<ClassId> {
        match (self.row().effects.allocates, self.immediate()) {
            (Allocates::Instance, Immediate::Class(class)) => Some(class),
            (Allocates::Instance, _) => unreachable!("{self:?} names no class"),
            (Allocates::Vector, _) => Some(Builtin::Vector.into()),
            (Allocates::Exit, _) => Some(Builtin::Exit.into()),
            (Allocates::Nothing | Allocates::Storage, _) => None,
        }
    }

    /// The slot of its first operand that it works on.
    pub fn slot(self) -> Option<SlotId> {
        if let Immediate::Slot(slot) = self.immediate() { Some(slot) } else { None }
    }

    /// The same, if it stores its last operand there.
    pub fn written_slot(self) -> Option<SlotId> {
        self.slot().filter(|_| self.row().effects.writes != State::Nothing)
    }

    /// The variable that it may store its last operand in.
    pub fn written_variable(self) -> Option<VarId> {
        let Immediate::Variable(variable) = self.immediate() else { return None };
        (self.row().effects.writes != State::Nothing).then_some(variable)
    }

    /// Whether it both reads and writes what it names, in one step for other threads.
    pub fn is_atomic(self) -> bool {
        (self.written_slot().is_some() || self.written_variable().is_some())
            && self.row().effects.reads != State::Nothing
    }

    /// Those of `operands` that it may change, keep or hand on.
    pub fn exposed(self, operands: &[Operand]) -> &[Operand] {
        match self.row().effects.exposes {
            Exposes::Nothing => &[],
            Exposes::AllButLast => &operands[..operands.len() - 1],
            Exposes::All => operands,
        }
    }
}

impl Module {
    fn effects(&self, op: Op) -> Effects {
        match op {
            Op::Primitive(id) => op.row().effects.narrowed(self.primitives[id].attributes),
            _ => op.row().effects,
        }
    }

    pub(crate) fn cost(&self, op: Op) -> usize {
        match op {
            // Tagging mostly cancels against untagging.
            Op::Primitive(id)
                if let Role::Boxes(Builtin::Integer) | Role::Unboxes(Builtin::Integer) =
                    self.primitives[id].role =>
            {
                0
            }
            _ => op.row().cost,
        }
    }

    pub(crate) fn may_signal(&self, inst: &Inst) -> bool {
        let from_end = |back| self.as_constant(inst.operands[inst.operands.len() - back]);
        match self.effects(inst.op).signals {
            Signals::Never => false,
            Signals::NotAType => !from_end(1).is_some_and(Constant::is_type),
            Signals::BadLength => !matches!(from_end(2), Some(Constant::Word(0..=SAFE_LENGTH))),
            Signals::Maybe => true,
        }
    }

    /// Whether it may read or write the elements of an operand.
    pub(crate) fn may_touch_elements(&self, op: Op) -> bool {
        let Effects { reads, writes, .. } = self.effects(op);
        [reads, writes].iter().any(|state| matches!(state, State::Elements | State::Anything))
    }

    /// Whether it may go if its results are unused.
    pub(crate) fn may_drop(&self, inst: &Inst) -> bool {
        self.effects(inst.op).changes_nothing() && !self.may_signal(inst)
    }

    /// Whether it may reuse the results of an equal instruction that dominates it.
    pub(crate) fn may_share(&self, op: Op, is_immutable: impl FnOnce(SlotId) -> bool) -> bool {
        let effects = self.effects(op);
        effects.changes_nothing()
            && effects.allocates == Allocates::Nothing
            && (effects.reads == State::Nothing
                || (effects.reads == State::Slot && op.slot().is_some_and(is_immutable)))
    }

    /// Whether running it twice in a row is the same as running it once.
    pub(crate) fn may_repeat(&self, inst: &Inst) -> bool {
        self.may_drop(inst) || self.may_share(inst.op, |_| false)
    }

    /// Whether it may run wherever its one operand is known to have the slot that it reads.
    pub(crate) fn may_hoist(&self, inst: &Inst, is_immutable: impl FnOnce(SlotId) -> bool) -> bool {
        inst.op.subject() == Subject::Accessed
            && inst.operands.len() == 1
            && self.may_drop(inst)
            && self.may_share(inst.op, is_immutable)
    }
}
