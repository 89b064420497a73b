//! What a row of the [table of instructions](super::table) says, and the macro that reads it.

use super::{Binding, ClassId, Effects, FuncId, Op, SlotId, VarId};
use milkwood_primitives::PrimitiveId;
use milkwood_runtime::abi::Cause;

pub(crate) struct Row {
    /// What its text starts with.
    pub word: &'static str,
    pub operands: &'static [Typed],
    pub results: &'static [Typed],
    /// Roughly the machine instructions on its ordinary path.
    pub cost: usize,
    pub effects: Effects,
}

/// The types of some operands or results. Most depend on the [`Immediate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Typed {
    Object,
    Word,
    Values,
    /// Any number of objects. As results, they may also be one `Values`.
    Objects,
    /// One of the type of the slot or variable.
    Content,
    /// One for each fixed slot of the class, in storage order.
    Slots,
    /// One of the type of the class's repeated slot.
    Element,
    /// Any number of those.
    Elements,
    /// What the function or primitive declares.
    Declared,
    /// Any number of any type.
    Untyped,
}

/// The part of an operation that is no operand. Its kind decides how the instruction is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Immediate {
    /// `word operands`
    None,
    /// `name operands`
    Primitive(PrimitiveId),
    /// `word @function(operands)`
    Function(FuncId),
    /// `word <class>(operands)`
    Class(ClassId),
    /// `word first, @slot, others`
    Slot(SlotId),
    /// `word @variable, operands`
    Variable(VarId),
    /// `word operand, index`
    Index(u32),
    /// `word cause, operands`, where missing operands are `#f`
    Cause(Cause),
    /// Not written at all.
    Binding(Binding),
}

/// Makes an operation from the immediate that follows its word.
#[derive(Clone, Copy)]
pub(crate) enum Constructor {
    None(Op),
    /// Also takes whether the call is trusted.
    Function(fn(FuncId, bool) -> Op),
    Class(fn(ClassId) -> Op),
    Slot(fn(SlotId) -> Op),
    Variable(fn(VarId) -> Op),
    Index(fn(u32) -> Op),
    Cause(fn(Cause) -> Op),
}

/// Defines [`Op`] from its rows. No column has a default, so a row cannot leave out an effect.
macro_rules! instructions {
    ($(
        $(#[$doc:meta])*
        $name:ident $(($kind:ident: $payload:ty))? $({ $($field:ident: $type:ty),* })?
        = $word:literal ($($operand:ident),*) -> ($($result:ident),*), cost: $cost:literal,
        reads: $reads:ident, writes: $writes:ident, allocates: $allocates:ident,
        collects: $collects:literal, signals: $signals:ident, control: $control:ident,
        subject: $subject:ident, exposes: $exposes:ident;
    )*) => {
        /// What an instruction does. An instruction may name fewer results than its operation has.
        ///
        /// A call of something that returns objects names either any number of objects, which are
        /// cut or padded with `#f`, or one result of type `Values`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Op {
            $($(#[$doc])* $name $(($payload))? $({ $($field: $type),* })?,)*
        }

        impl Op {
            /// The word of each operation that the text form starts with one.
            pub(super) const WRITTEN: &[Option<(&str, Constructor)>] = &[
                $(instructions!(@written $word $name $(($kind))? $({ $($field)* })?),)*
            ];

            pub fn row(self) -> &'static Row {
                match self {
                    $(Self::$name { .. } => &Row {
                        word: $word,
                        operands: &[$(Typed::$operand),*],
                        results: &[$(Typed::$result),*],
                        cost: $cost,
                        effects: Effects {
                            reads: State::$reads,
                            writes: State::$writes,
                            allocates: Allocates::$allocates,
                            collects: $collects,
                            signals: Signals::$signals,
                            control: Control::$control,
                            subject: Subject::$subject,
                            exposes: Exposes::$exposes,
                        },
                    },)*
                }
            }

            pub fn immediate(self) -> Immediate {
                match self {
                    $($(Self::$name(it) => Immediate::$kind(it),)?)*
                    Self::Call { callee, .. } => Immediate::Function(callee),
                    _ => Immediate::None,
                }
            }
        }
    };
    (@written $word:literal $name:ident) => { Some(($word, Constructor::None(Op::$name))) };
    (@written $word:literal $name:ident (Primitive)) => { None };
    (@written $word:literal $name:ident (Binding)) => { None };
    (@written $word:literal $name:ident ($kind:ident)) => {
        Some(($word, Constructor::$kind(Op::$name)))
    };
    // Only `Call` has named fields: `immediate` knows no other.
    (@written $word:literal Call { $($field:ident)* }) => {
        Some(($word, Constructor::Function(|$($field),*| Op::Call { $($field),* })))
    };
}

pub(super) use instructions;

impl Op {
    /// The same operation on another class, slot or variable.
    pub fn with_immediate(self, immediate: Immediate) -> Self {
        let is_own = |(word, _): &(&str, Constructor)| *word == self.row().word;
        match (Self::words().find(is_own), immediate) {
            (Some((_, Constructor::Class(op))), Immediate::Class(class)) => op(class),
            (Some((_, Constructor::Slot(op))), Immediate::Slot(slot)) => op(slot),
            (Some((_, Constructor::Variable(op))), Immediate::Variable(variable)) => op(variable),
            _ => unreachable!("{self:?} cannot have {immediate:?}"),
        }
    }

    /// The words that start an instruction, each with what makes its operation.
    pub fn words() -> impl Iterator<Item = (&'static str, Constructor)> {
        Self::WRITTEN.iter().flatten().copied().filter(|(word, _)| !word.starts_with('.'))
    }
}
