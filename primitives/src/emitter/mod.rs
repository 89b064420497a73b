//! The operations that templates are written in.
//!
//! An implementation supplies the [`Emitter`] trait. Templates mostly use the shorter methods that
//! `dyn Emitter` builds on it.

mod arithmetic;
mod control;
mod objects;

pub use arithmetic::Operand;
pub use control::Results;
pub use milkwood_runtime::abi::Service;

use milkwood_runtime::{
    abi::Cause,
    model::{Builtin, WordSize},
};
use smallvec::SmallVec;

/// A value that an emitter has made. It means something only to that emitter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Val(pub u32);

/// The results of a template or of an arm.
pub type Vals = SmallVec<[Val; 3]>;

/// The type of a [`Val`]. Objects and pointers are integers as wide as a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// An integer of 1, 8, 16, 32, 64 or 128 bits; at most two words.
    Int(u32),
    /// An IEEE 754 single.
    F32,
    /// An IEEE 754 double.
    F64,
}

impl Scalar {
    /// Its size.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }
}

/// An operation on one value, whose result has the same type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    /// The width for zero, as with `TrailingZeros`.
    LeadingZeros,
    /// How many zeros lie below the lowest one.
    TrailingZeros,
    /// How many bits are set.
    CountOnes,
    /// The float with the other sign.
    FloatNegate,
    /// The square root of a float.
    FloatSqrt,
}

/// An operation on two values of one type. Integers wrap. A template must rule out a zero
/// divisor and the least integer over -1 beforehand, and must not use the result of a shift by
/// the width or more, except as the arm that a `select` passes over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    /// `x + y`.
    Add,
    /// `x - y`.
    Subtract,
    /// The low half of `x * y`.
    Multiply,
    /// The quotient, rounded towards zero.
    SignedDivide,
    /// The remainder, with the sign of `x`.
    SignedRemainder,
    /// The quotient, without signs.
    UnsignedDivide,
    /// The remainder, without signs.
    UnsignedRemainder,
    /// The bits that both have.
    And,
    /// The bits that either has.
    Or,
    /// The bits in which they differ.
    Xor,
    /// `x << y`.
    ShiftLeft,
    /// `x >> y`, filled with the sign.
    SignedShiftRight,
    /// `x >> y`, filled with zeros.
    UnsignedShiftRight,
    /// A signed shift that the caller knows to drop only zeros.
    ExactShiftRight,
    /// The count is taken modulo the width.
    RotateLeft,
    /// `x + y` on floats.
    FloatAdd,
    /// `x - y` on floats.
    FloatSubtract,
    /// `x * y` on floats.
    FloatMultiply,
    /// `x / y` on floats.
    FloatDivide,
}

/// Signed arithmetic that reports overflow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflowing {
    /// `x + y`.
    Add,
    /// `x - y`.
    Subtract,
    /// `x * y`.
    Multiply,
}

/// A comparison of two values of one type. Those of floats are false for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// The integers are the same.
    Equal,
    /// The integers differ.
    NotEqual,
    /// `x < y`, with signs.
    SignedLess,
    /// `x <= y`, with signs.
    SignedLessOrEqual,
    /// `x < y`, without signs.
    UnsignedLess,
    /// `x <= y`, without signs.
    UnsignedLessOrEqual,
    /// `x = y` on floats.
    FloatEqual,
    /// `x < y` on floats.
    FloatLess,
    /// `x <= y` on floats.
    FloatLessOrEqual,
}

/// A change of type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    /// Between integers: cuts, or extends with zeros.
    UnsignedResize,
    /// Between integers: cuts, or extends the sign.
    SignedResize,
    /// The same bits as another type of the same size.
    Reinterpret,
    /// A signed integer to the nearest float.
    IntegerToFloat,
    /// Toward zero, saturating; a NaN gives 0.
    FloatToInteger,
    /// To the nearest float of the other width.
    FloatResize,
}

/// What an access may overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// Anything, at any alignment.
    Any,
    /// Anything, at an address that is aligned to a word.
    Aligned,
    /// A word-aligned part of an object that only its allocation writes.
    Immutable,
}

/// What a C function may do to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CEffects {
    /// Nothing, except that it may set `errno`.
    None,
    /// Read it.
    Reads,
    /// Read and write it, without calling back.
    Writes,
    /// It never returns.
    Ends,
}

/// Something that only the running machine can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    /// Returns the low word of the cycle counter, or 0 where a program may not read one.
    CycleCounter,
    /// Returns the address that the current function will return to.
    ReturnAddress,
    /// Traps into the debugger.
    Breakpoint,
    /// Keeps its one argument where the collector sees it, up to here.
    KeepAlive,
    /// Orders accesses to memory.
    Fence(Fence),
    /// Returns the address of a C function that enters the program and calls the object that it gets.
    ThreadEntry,
}

/// Which accesses to memory keep their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fence {
    /// All, in the code. The processor may still reorder them.
    Compiler,
    /// Earlier loads, and all that follows.
    Acquire,
    /// All that precedes, and later stores.
    Release,
    /// All, for all threads alike.
    Full,
}

/// One arm of [`Emitter::branch`].
pub type Arm<'a> = &'a mut dyn FnMut(&mut dyn Emitter) -> Vals;

/// One round of [`Emitter::repeat`]: from the loop's values, a bit that is set to go round again,
/// and their successors.
pub type Round<'a> = &'a mut dyn FnMut(&mut dyn Emitter, &[Val]) -> (Val, Vals);

/// What a template is written against. The lowering emits code for each operation. The folder
/// computes it, and gives the call up at the first one that needs a running program.
pub trait Emitter {
    /// The target's word size.
    fn word_size(&self) -> WordSize;
    /// The type of C's `long`, which is narrower than a word on 64-bit Windows.
    fn c_long(&self) -> Scalar {
        Scalar::Int(self.word_size().bits())
    }
    /// The type of `value`.
    fn type_of(&self, value: Val) -> Scalar;
    /// The bits of a word that is known to be a constant. It may only choose between ways to get
    /// the same results.
    fn known_word(&self, value: Val) -> Option<u64>;
    /// The value of type `ty` with the low bits of `bits`.
    fn constant(&mut self, ty: Scalar, bits: u128) -> Val;
    /// Applies `op`.
    fn unary(&mut self, op: Unary, x: Val) -> Val;
    /// Applies `op`.
    fn binary(&mut self, op: Binary, x: Val, y: Val) -> Val;
    /// The wrapped result, and a bit that is set if it is not the exact one.
    fn overflowing(&mut self, op: Overflowing, x: Val, y: Val) -> (Val, Val);
    /// A bit.
    fn compare(&mut self, op: Comparison, x: Val, y: Val) -> Val;
    /// `x` as a value of type `to`; nothing is emitted if it has that type.
    fn convert(&mut self, op: Conversion, x: Val, to: Scalar) -> Val;
    /// One of two values that are both computed already.
    fn select(&mut self, condition: Val, yes: Val, no: Val) -> Val;
    /// Runs one arm and returns its results. `likely` says which is the usual one, if known.
    fn branch(&mut self, condition: Val, likely: Option<bool>, yes: Arm, no: Arm) -> Vals;
    /// Runs `round` at least once, starting from `initial`, and returns the last successors.
    fn repeat(&mut self, initial: &[Val], round: Round) -> Vals;
    /// Signals if `condition` is set. The value and the detail are objects.
    fn signal_if(&mut self, condition: Val, cause: Cause, value: Val, detail: Val);

    /// Reads `offset` bytes past `base`.
    fn load(&mut self, ty: Scalar, base: Val, offset: Val, memory: Memory) -> Val;
    /// Writes `offset` bytes past `base`, without a barrier.
    fn store(&mut self, value: Val, base: Val, offset: Val, memory: Memory);
    /// Stores `value` in `count` words, from `offset` bytes past `base`, without a barrier.
    fn fill_words(&mut self, value: Val, base: Val, offset: Val, count: Val);
    /// Stores the 8-bit `value` in `count` bytes, from `offset` bytes past `base`.
    fn fill_bytes(&mut self, value: Val, base: Val, offset: Val, count: Val);
    /// Copies `count` bytes, without a barrier. Each end is a base and an offset; they may overlap.
    fn move_bytes(&mut self, to: (Val, Val), from: (Val, Val), count: Val);
    /// The same for `count` words that hold objects, of which no other thread sees a part.
    fn move_objects(&mut self, to: (Val, Val), from: (Val, Val), count: Val) {
        let shift = self.word_size().bytes().ilog2();
        let shift = self.constant(self.type_of(count), shift.into());
        let bytes = self.binary(Binary::ShiftLeft, count, shift);
        self.move_bytes(to, from, bytes);
    }
    /// Tells the collector that `count` words of `object`, from byte `offset`, now hold objects.
    fn write_barrier(&mut self, object: Val, offset: Val, count: Val);
    /// A new instance of a built-in class that has no repeated slot.
    fn allocate(&mut self, class: Builtin, fields: &[Val]) -> Val;
    /// The class id of any object, as a word.
    fn class_id(&mut self, object: Val) -> Val;
    /// The address of the record of the class with this id.
    fn class_record(&mut self, class_id: Val) -> Val;
    /// The class object of a built-in class.
    fn class_object(&mut self, class: Builtin) -> Val;
    /// A bit: whether `object` is an instance of `class`.
    fn is_instance(&mut self, object: Val, class: Builtin) -> Val;
    /// Calls the runtime, and signals its failure if it has one.
    fn call_service(&mut self, service: Service, arguments: &[Val]) -> Val;
    /// Calls a function of the C library. An `int` is `Scalar::Int(32)`.
    fn call_c(
        &mut self,
        symbol: &str,
        effects: CEffects,
        arguments: &[Val],
        result: Option<Scalar>,
    ) -> Option<Val>;
    /// Calls the function of C's mathematics library that is `name` for doubles. The arguments
    /// and the result are floats of one width.
    fn call_math(&mut self, name: &str, arguments: &[Val]) -> Val {
        let ty = self.type_of(arguments[0]);
        let symbol = format!("{name}{}", if ty == Scalar::F32 { "f" } else { "" });
        self.call_c(&symbol, CEffects::None, arguments, Some(ty)).expect("it has a result type")
    }

    /// Does `op`.
    fn machine(&mut self, op: Machine, arguments: &[Val]) -> Option<Val>;
}
