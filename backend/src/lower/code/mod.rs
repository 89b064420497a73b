//! The LLVM function under construction, and its values.

mod calls;
mod control;

pub(super) use control::{Label, Odds};

use super::{Unit, indices::Indices, routines::Routine};
use crate::{Place, Type};
use inkwell::{
    builder::BuilderError,
    types::BasicTypeEnum,
    values::{BasicValue, BasicValueEnum, FloatValue, FunctionValue, IntValue, PointerValue},
};
use milkwood_primitives::emitter::{Emitter, Scalar, Val};
use std::ops::{Deref, DerefMut};

pub(super) struct Code<'u, 'c> {
    pub unit: &'u mut Unit<'c>,
    pub function: FunctionValue<'c>,
    values: Vec<BasicValueEnum<'c>>,
    pub context: PointerValue<'c>,
    pub uses_context: bool,
    pub callees: Vec<Routine>,
    /// Where a failed check says that it is.
    pub origin: Origin,
    /// The address and the size of what an earlier allocation took for those that follow it.
    pub reserved: Option<(Val, u64)>,
    /// The bytes that the next allocation takes for those that follow it.
    pub to_reserve: u64,
    /// Whether every path here has tested the stack limit.
    pub stack_tested: bool,
    /// What must stay visible if the current instruction collects.
    pub bases: Vec<Val>,
    pub indices: Indices<'c>,
}

#[derive(Clone, Copy)]
pub(super) enum Origin {
    Fixed(Place),
    /// The caller's place in this count word, or else the given one.
    Caller(Val, Place),
    /// This index among the module's places.
    Index(Val),
}

/// The builder fails only without a position, or on operands of the wrong kind.
pub(super) fn built<T>(outcome: Result<T, BuilderError>) -> T {
    outcome.expect("the lowering builds well-formed instructions")
}

/// The short operations of `dyn Emitter` serve the lowering's own code as well.
impl<'u> Deref for Code<'u, '_> {
    type Target = dyn Emitter + 'u;

    fn deref(&self) -> &Self::Target {
        self
    }
}

impl DerefMut for Code<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self
    }
}

impl<'c> Unit<'c> {
    pub(super) fn scalar(&self, ty: Type) -> Scalar {
        match ty {
            Type::F32 => Scalar::F32,
            Type::F64 => Scalar::F64,
            _ => Scalar::Int(self.word.bits()),
        }
    }

    pub(super) fn llvm_type(&self, scalar: Scalar) -> BasicTypeEnum<'c> {
        match scalar {
            Scalar::F32 => self.context.f32_type().into(),
            Scalar::F64 => self.context.f64_type().into(),
            Scalar::Int(bits) => {
                let ty = bits.try_into().ok().map(|bits| self.context.custom_width_int_type(bits));
                ty.and_then(Result::ok).expect("an integer has a few bits").into()
            }
        }
    }
}

impl<'u, 'c> Code<'u, 'c> {
    pub fn new(unit: &'u mut Unit<'c>, function: FunctionValue<'c>) -> Self {
        unit.builder.position_at_end(unit.context.append_basic_block(function, "entry"));
        let context = match function.get_first_param() {
            Some(BasicValueEnum::PointerValue(context)) => context,
            _ => unit.pointer_type().get_poison(),
        };
        Self {
            unit,
            function,
            values: Vec::new(),
            context,
            uses_context: false,
            callees: Vec::new(),
            origin: Origin::Fixed(Place::UNKNOWN),
            reserved: None,
            to_reserve: 0,
            stack_tested: false,
            bases: Vec::new(),
            indices: Indices::default(),
        }
    }

    pub fn val(&mut self, value: impl BasicValue<'c>) -> Val {
        self.values.push(value.as_basic_value_enum());
        Val(self.values.len() as u32 - 1)
    }

    pub fn size(&self) -> usize {
        self.values.len()
    }

    pub fn llvm(&self, value: Val) -> BasicValueEnum<'c> {
        self.values[value.0 as usize]
    }

    pub fn int(&self, value: Val) -> IntValue<'c> {
        self.llvm(value).into_int_value()
    }

    pub fn float(&self, value: Val) -> FloatValue<'c> {
        self.llvm(value).into_float_value()
    }

    pub fn word_of_pointer(&mut self, pointer: PointerValue<'c>) -> Val {
        self.val(built(self.unit.builder.build_ptr_to_int(pointer, self.unit.word_type, "")))
    }

    pub fn pointer_of_word(&self, word: Val) -> PointerValue<'c> {
        built(self.unit.builder.build_int_to_ptr(self.int(word), self.unit.pointer_type(), ""))
    }

    /// The parameters after the context.
    pub fn parameters(&mut self) -> Vec<Val> {
        self.function.get_param_iter().skip(1).map(|parameter| self.val(parameter)).collect()
    }

    pub fn parameter_array<const N: usize>(&mut self) -> [Val; N] {
        self.parameters().try_into().expect("the routine has this many parameters")
    }

    pub fn context(&mut self) -> PointerValue<'c> {
        self.uses_context = true;
        self.context
    }

    /// The address of `count` words in this function's frame.
    pub fn stack_words(&mut self, count: u32) -> Val {
        let words = self.stack_slot(self.unit.word_type.array_type(count).into(), "record");
        self.word_of_pointer(words)
    }

    pub fn stack_slot(&self, ty: BasicTypeEnum<'c>, name: &str) -> PointerValue<'c> {
        let builder = self.unit.context.create_builder();
        let entry = self.function.get_first_basic_block().expect("a function has an entry block");
        match entry.get_first_instruction() {
            Some(first) => builder.position_before(&first),
            None => builder.position_at_end(entry),
        }
        built(builder.build_alloca(ty, name))
    }
}
