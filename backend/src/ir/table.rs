//! The table of instructions, from which the text form, the verifier and the passes learn what
//! each one takes, gives and does.
//!
//! A row has the operation with its [`Immediate`], its word, the [types](Typed) of its operands
//! and results, its cost, and its [`Effects`]. A word that starts with a dot is printed but not
//! read: only [resident](super::Resident) units have that instruction.

use super::{
    Binding, ClassId, FuncId, SlotId, VarId,
    effects::{Allocates, Control, Effects, Exposes, Signals, State, Subject},
    row::{Constructor, Immediate, Row, Typed, instructions},
};
use milkwood_primitives::PrimitiveId;
use milkwood_runtime::abi::Cause;

instructions! {
    /// Its descriptor types it, and its attributes narrow these effects.
    Primitive(Primitive: PrimitiveId) = "" (Declared) -> (Declared), cost: 1,
        reads: Anything, writes: Anything, allocates: Storage, collects: true,
        signals: Maybe, control: Continues, subject: Unused, exposes: All;

    /// One operand per parameter of the callee's body, and any more for a variadic C function.
    /// The callee's declared types are checked unless `trusted`.
    Call { callee: FuncId, trusted: bool } = "call" (Declared) -> (Declared), cost: 3,
        reads: Anything, writes: Anything, allocates: Storage, collects: true,
        signals: Maybe, control: Calls, subject: Unused, exposes: All;

    /// `(function, arguments...)`: calls any object.
    Invoke = "invoke" (Object, Objects) -> (Objects), cost: 3,
        reads: Anything, writes: Anything, allocates: Storage, collects: true,
        signals: Maybe, control: Calls, subject: Tested, exposes: All;

    /// `(function, arguments..., vector)`: the same, with the vector's elements as last arguments.
    Apply = "invoke" (Object, Object, Objects) -> (Objects), cost: 3,
        reads: Anything, writes: Anything, allocates: Storage, collects: true,
        signals: Maybe, control: Calls, subject: Tested, exposes: AllButLast;

    /// `(function)`: calls it with a new exit function, and has its values or those of the exit.
    Catch = "catch" (Object) -> (Objects), cost: 6,
        reads: Anything, writes: Anything, allocates: Exit, collects: true,
        signals: Maybe, control: Calls, subject: Tested, exposes: All;

    /// `(function)`: until the matching `Unwind`, an exit that passes here calls the function.
    /// With the constant `#unbound` it is a *mask*: it calls nothing, and interrupts wait.
    Wind = "wind" (Object) -> (), cost: 3,
        reads: Winds, writes: Winds, allocates: Nothing, collects: true,
        signals: Maybe, control: Winds, subject: Unused, exposes: All;

    /// Ends the innermost `Wind` without calling its function.
    Unwind = "unwind" () -> (), cost: 0,
        reads: Winds, writes: Winds, allocates: Nothing, collects: false,
        signals: Never, control: Winds, subject: Unused, exposes: Nothing;

    /// `(fixed slots..., elements...)`.
    New(Class: ClassId) = "new" (Slots, Elements) -> (Object), cost: 3,
        reads: Nothing, writes: Nothing, allocates: Instance, collects: true,
        signals: Never, control: Continues, subject: Unused, exposes: All;

    /// `(fixed slots..., length, fill)`.
    NewFilled(Class: ClassId) = "new-filled" (Slots, Word, Element) -> (Object), cost: 6,
        reads: Nothing, writes: Nothing, allocates: Instance, collects: true,
        signals: BadLength, control: Continues, subject: Unused, exposes: All;

    /// `(object)`: the slot's value, perhaps the unbound marker.
    Load(Slot: SlotId) = "load" (Object) -> (Content), cost: 1,
        reads: Slot, writes: Nothing, allocates: Nothing, collects: false,
        signals: Never, control: Continues, subject: Accessed, exposes: Nothing;

    /// `(object, value)`.
    Store(Slot: SlotId) = "store" (Object, Content) -> (), cost: 1,
        reads: Nothing, writes: Slot, allocates: Nothing, collects: false,
        signals: Never, control: Continues, subject: Accessed, exposes: All;

    /// `(object)`: the number of its elements.
    Length(Slot: SlotId) = "length" (Object) -> (Word), cost: 1,
        reads: Nothing, writes: Nothing, allocates: Nothing, collects: false,
        signals: Never, control: Continues, subject: Accessed, exposes: Nothing;

    /// `(object, index)`, without a bounds check. An element of a packed vector may need a box.
    LoadElement(Slot: SlotId) = "load-element" (Object, Word) -> (Content), cost: 1,
        reads: Elements, writes: Nothing, allocates: Nothing, collects: true,
        signals: Never, control: Continues, subject: Accessed, exposes: Nothing;

    /// `(object, index, value)`, without a bounds check.
    StoreElement(Slot: SlotId) = "store-element" (Object, Word, Content) -> (), cost: 1,
        reads: Nothing, writes: Elements, allocates: Nothing, collects: false,
        signals: Never, control: Continues, subject: Accessed, exposes: All;

    /// The variable's value, perhaps the unbound marker.
    Read(Variable: VarId) = "read" () -> (Content), cost: 1,
        reads: Variable, writes: Nothing, allocates: Nothing, collects: false,
        signals: Never, control: Continues, subject: Unused, exposes: Nothing;

    /// `(value)`.
    Write(Variable: VarId) = "write" (Content) -> (), cost: 1,
        reads: Nothing, writes: Variable, allocates: Nothing, collects: false,
        signals: Never, control: Continues, subject: Unused, exposes: All;

    /// `(object, old, new)`: atomically stores the last if the slot holds what is equivalent to
    /// `old`, and gives what it held.
    CompareAndSwap(Slot: SlotId) = "compare-and-swap" (Object, Content, Content) -> (Content), cost: 4,
        reads: Anything, writes: Anything, allocates: Nothing, collects: false,
        signals: Never, control: Continues, subject: Accessed, exposes: All;

    /// `(object, index, old, new)`, without a bounds check.
    CompareAndSwapElement(Slot: SlotId) = "compare-and-swap-element" (Object, Word, Content, Content) -> (Content), cost: 4,
        reads: Anything, writes: Anything, allocates: Nothing, collects: false,
        signals: Never, control: Continues, subject: Accessed, exposes: All;

    /// `(old, new)`.
    CompareAndSwapVariable(Variable: VarId) = "compare-and-swap-variable" (Content, Content) -> (Content), cost: 4,
        reads: Anything, writes: Variable, allocates: Nothing, collects: false,
        signals: Never, control: Continues, subject: Unused, exposes: All;

    /// `(coroutine, values)`: runs it, and has the values that it yields or returns.
    ResumeCoroutine = "resume-coroutine" (Object, Values) -> (Objects), cost: 8,
        reads: Anything, writes: Anything, allocates: Storage, collects: true,
        signals: Maybe, control: Calls, subject: Unused, exposes: All;

    /// `(values)`: suspends the running coroutine, and has the values of its next resumption.
    YieldCoroutine = "yield-coroutine" (Values) -> (Objects), cost: 8,
        reads: Anything, writes: Anything, allocates: Storage, collects: true,
        signals: Maybe, control: Calls, subject: Unused, exposes: All;

    /// `(coroutine)`: ends it, and runs its cleanups. It has no values.
    CloseCoroutine = "close-coroutine" (Object) -> (Objects), cost: 8,
        reads: Anything, writes: Anything, allocates: Storage, collects: true,
        signals: Maybe, control: Calls, subject: Unused, exposes: All;

    /// `(object, type)`: whether it is an instance.
    Is = "is" (Object, Object) -> (Object), cost: 0,
        reads: Nothing, writes: Nothing, allocates: Nothing, collects: true,
        signals: NotAType, control: Continues, subject: Tested, exposes: Nothing;

    /// `(object, type)`: signals unless it is an instance.
    Check = "check" (Object, Object) -> (), cost: 1,
        reads: Nothing, writes: Nothing, allocates: Nothing, collects: true,
        signals: Maybe, control: Continues, subject: Tested, exposes: Nothing;

    /// `(object, type)`: promises that it is an instance.
    Assume = "assume" (Object, Object) -> (), cost: 0,
        reads: Nothing, writes: Nothing, allocates: Nothing, collects: false,
        signals: Never, control: Continues, subject: Unused, exposes: Nothing;

    /// Says that its block seldom runs. At the start of a function, it says so of the calls too.
    Cold = "cold" () -> (), cost: 0,
        reads: Nothing, writes: Heat, allocates: Nothing, collects: false,
        signals: Never, control: Continues, subject: Unused, exposes: Nothing;

    /// `(object, value, detail)`: signals with the last two if the first is the unbound marker.
    CheckBound(Cause: Cause) = "check-bound" (Object, Object, Object) -> (), cost: 1,
        reads: Nothing, writes: Nothing, allocates: Nothing, collects: true,
        signals: Maybe, control: Continues, subject: Unused, exposes: Nothing;

    /// `(objects...)`: those as multiple values.
    Pack = "pack" (Objects) -> (Values), cost: 0,
        reads: Nothing, writes: Nothing, allocates: Storage, collects: true,
        signals: Never, control: Continues, subject: Unused, exposes: All;

    /// `(values)`: one of them, or `#f` if there are too few.
    Nth(Index: u32) = "nth" (Values) -> (Object), cost: 0,
        reads: Nothing, writes: Nothing, allocates: Nothing, collects: false,
        signals: Never, control: Continues, subject: Unused, exposes: All;

    /// `(values)`: a vector of the values from this one on.
    Rest(Index: u32) = "rest" (Values) -> (Object), cost: 6,
        reads: Nothing, writes: Nothing, allocates: Vector, collects: true,
        signals: Never, control: Continues, subject: Unused, exposes: All;

    /// `(vector)`: its elements as multiple values.
    Spread = "spread" (Object) -> (Values), cost: 6,
        reads: Elements, writes: Nothing, allocates: Storage, collects: true,
        signals: Maybe, control: Continues, subject: Unused, exposes: Nothing;

    /// `(objects...)`: puts a frame with this number in front of those that are saved. No more of
    /// the function runs, so it does not matter who gets the objects.
    Save(Index: u32) = ".save" (Objects) -> (), cost: 0,
        reads: Frames, writes: Frames, allocates: Storage, collects: true,
        signals: Never, control: Continues, subject: Unused, exposes: Nothing;

    /// Takes the first saved frame, and runs it.
    Resume = ".resume" () -> (Objects), cost: 3,
        reads: Anything, writes: Anything, allocates: Storage, collects: true,
        signals: Maybe, control: Calls, subject: Unused, exposes: All;

    /// Ends the innermost `Try`.
    EndTry = ".end-try" () -> (), cost: 0,
        reads: Frames, writes: Frames, allocates: Nothing, collects: false,
        signals: Never, control: Continues, subject: Unused, exposes: Nothing;

    /// `(value)`: tells a debugger what a variable holds from here on. It does nothing else, so
    /// the text form leaves it out, and the optional passes never meet it.
    Bind(Binding: Binding) = "bind" (Untyped) -> (), cost: 1,
        reads: Nothing, writes: Debugger, allocates: Nothing, collects: false,
        signals: Never, control: Continues, subject: Unused, exposes: All;
}

#[cfg(test)]
mod tests;
