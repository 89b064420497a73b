//! The LLVM function under construction: its values and its control flow.

use super::{Unit, indices::Indices, routines::Routine};
use crate::{Place, Type};
use inkwell::{
    attributes::AttributeLoc,
    basic_block::BasicBlock,
    builder::BuilderError,
    intrinsics::Intrinsic,
    types::{BasicTypeEnum, FunctionType},
    values::{
        BasicMetadataValueEnum, BasicValue, BasicValueEnum, CallSiteValue, FloatValue,
        FunctionValue, IntValue, PhiValue, PointerValue,
    },
};
use milkwood_primitives::emitter::{Emitter, Results, Scalar, Val, Vals};
use smallvec::SmallVec;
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

/// How often a condition holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Odds {
    Unknown,
    Usually,
    Seldom,
    NearlyAlways,
    NearlyNever,
}

/// A block with parameters.
#[derive(Clone)]
pub(super) struct Label<'c> {
    pub block: BasicBlock<'c>,
    phis: SmallVec<[PhiValue<'c>; 2]>,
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

/// Values.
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

/// Control flow.
impl<'c> Code<'_, 'c> {
    pub fn current_block(&self) -> BasicBlock<'c> {
        self.unit.builder.get_insert_block().expect("the builder has a position")
    }

    pub fn block(&self, name: &str) -> BasicBlock<'c> {
        self.unit.context.append_basic_block(self.function, name)
    }

    /// Continues in `block`, which is placed next.
    pub fn start(&mut self, block: BasicBlock<'c>) {
        block.move_after(self.current_block()).expect("both blocks are in the function");
        self.unit.builder.position_at_end(block);
    }

    pub fn jump(&mut self, target: BasicBlock<'c>) {
        built(self.unit.builder.build_unconditional_branch(target));
    }

    pub fn unreachable(&mut self) {
        built(self.unit.builder.build_unreachable());
    }

    pub fn fork(&mut self, condition: Val, odds: Odds, yes: BasicBlock<'c>, no: BasicBlock<'c>) {
        let Unit { builder, context, .. } = &self.unit;
        let branch = built(builder.build_conditional_branch(self.int(condition), yes, no));
        let weights = match odds {
            Odds::Unknown => return,
            Odds::Usually => [30, 1],
            Odds::Seldom => [1, 30],
            Odds::NearlyAlways => [2000, 1],
            Odds::NearlyNever => [1, 2000],
        };
        let [yes, no] = weights.map(|weight| context.i32_type().const_int(weight, false).into());
        let node =
            context.metadata_node(&[context.metadata_string("branch_weights").into(), yes, no]);
        branch.set_metadata(node, context.get_kind_id("prof")).expect("it is a node");
    }

    /// Goes to `target` if `condition` is set, and otherwise continues.
    pub fn jump_if(&mut self, condition: Val, odds: Odds, target: BasicBlock<'c>) {
        let next = self.block("");
        self.fork(condition, odds, target, next);
        self.start(next);
    }

    pub fn label(&mut self, name: &str, types: impl IntoIterator<Item = Scalar>) -> Label<'c> {
        let (here, block) = (self.current_block(), self.block(name));
        let builder = &self.unit.builder;
        builder.position_at_end(block);
        let phi = |ty| built(builder.build_phi(self.unit.llvm_type(ty), ""));
        let phis = types.into_iter().map(phi).collect();
        builder.position_at_end(here);
        Label { block, phis }
    }

    /// A label whose parameters have the types of `models`.
    pub fn label_like(&mut self, name: &str, models: &[Val]) -> Label<'c> {
        let types: SmallVec<[_; 4]> = models.iter().map(|&model| self.type_of(model)).collect();
        self.label(name, types)
    }

    pub fn goto(&mut self, label: &Label<'c>, arguments: &[Val]) {
        self.supply(label, arguments);
        self.jump(label.block);
    }

    /// Sets the arguments of the edge that the current block has, or will have, to `label`.
    pub fn supply(&mut self, label: &Label<'c>, arguments: &[Val]) {
        for (phi, &argument) in label.phis.iter().zip(arguments) {
            phi.add_incoming(&[(&self.llvm(argument), self.current_block())]);
        }
    }

    /// Continues at `label`, and returns its parameters.
    pub fn enter(&mut self, label: &Label<'c>) -> Vals {
        self.start(label.block);
        label.phis.iter().map(|phi| self.val(phi.as_basic_value())).collect()
    }

    /// Runs `arm` with `true` if `condition` is set, else with `false`, and merges the results.
    pub fn both_ways(
        &mut self,
        condition: Val,
        odds: Odds,
        mut arm: impl FnMut(&mut Self, bool) -> Vals,
    ) -> Vals {
        let blocks = [self.block("yes"), self.block("no")];
        self.fork(condition, odds, blocks[0], blocks[1]);
        let (mut join, tested) = (None, self.stack_tested);
        for (block, holds) in blocks.into_iter().zip([true, false]) {
            self.start(block);
            let results = arm(self, holds);
            let join = join.get_or_insert_with(|| self.label_like("join", &results));
            self.goto(join, &results);
            self.stack_tested = tested;
        }
        self.enter(&join.expect("there are two arms"))
    }

    pub fn either<R: Results>(
        &mut self,
        condition: Val,
        odds: Odds,
        mut yes: impl FnMut(&mut Self) -> R,
        mut no: impl FnMut(&mut Self) -> R,
    ) -> R {
        let arm = |code: &mut Self, holds| if holds { yes(code) } else { no(code) }.into_vals();
        R::from_vals(&self.both_ways(condition, odds, arm))
    }

    pub fn when(&mut self, condition: Val, odds: Odds, body: impl FnOnce(&mut Self)) {
        let (yes, next, tested) = (self.block("yes"), self.block("next"), self.stack_tested);
        self.fork(condition, odds, yes, next);
        self.start(yes);
        body(self);
        if self.current_block().get_terminator().is_none() {
            self.jump(next);
        }
        self.start(next);
        self.stack_tested = tested;
    }

    /// Passes `state` through `step` for as long as `test` yields a set bit.
    pub fn while_loop(
        &mut self,
        state: &[Val],
        test: impl FnOnce(&mut Self, &[Val]) -> Val,
        step: impl FnOnce(&mut Self, &[Val]) -> Vals,
    ) -> Vals {
        let head = self.label_like("loop", state);
        self.goto(&head, state);
        let state = self.enter(&head);
        let again = test(self, &state);
        self.when(again, Odds::Unknown, |code| {
            let next = step(code, &state);
            code.goto(&head, &next);
        });
        state
    }
}

/// Calls, as LLVM sees them.
impl<'c> Code<'_, 'c> {
    pub fn call_pointer(
        &mut self,
        prototype: FunctionType<'c>,
        callee: PointerValue<'c>,
        arguments: &[BasicMetadataValueEnum<'c>],
    ) -> CallSiteValue<'c> {
        built(self.unit.builder.build_indirect_call(prototype, callee, arguments, ""))
    }

    /// Calls generated code, which takes the context before `arguments`.
    pub fn call_with_context(
        &mut self,
        prototype: FunctionType<'c>,
        callee: PointerValue<'c>,
        arguments: &[Val],
    ) -> CallSiteValue<'c> {
        let arguments = self.after_context(arguments);
        let call = self.call_pointer(prototype, callee, &arguments);
        self.unit.context_attribute().inspect(|&it| call.add_attribute(AttributeLoc::Param(0), it));
        call
    }

    pub fn after_context(&self, arguments: &[Val]) -> Vec<BasicMetadataValueEnum<'c>> {
        let arguments = arguments.iter().map(|&argument| self.llvm(argument).into());
        [self.context.into()].into_iter().chain(arguments).collect()
    }

    pub fn call_routine(&mut self, routine: Routine, arguments: &[Val]) -> CallSiteValue<'c> {
        let function = self.unit.routine(routine);
        let address = function.as_global_value().as_pointer_value();
        let call = self.call_with_context(function.get_type(), address, arguments);
        call.set_call_convention(function.get_call_conventions());
        self.callees.push(routine);
        call
    }

    pub fn intrinsic(
        &mut self,
        name: &str,
        types: &[BasicTypeEnum<'c>],
        arguments: &[BasicMetadataValueEnum<'c>],
    ) -> CallSiteValue<'c> {
        let function =
            Intrinsic::find(name).and_then(|it| it.get_declaration(&self.unit.llvm, types));
        built(self.unit.builder.build_call(
            function.expect("LLVM has the intrinsic"),
            arguments,
            "",
        ))
    }

    /// What a call returns: nothing, one value, or the fields of a structure.
    pub fn results_of(&mut self, call: CallSiteValue<'c>) -> Vals {
        match call.try_as_basic_value().basic() {
            Some(BasicValueEnum::StructValue(fields)) => (0..fields.get_type().count_fields())
                .map(|index| {
                    self.val(built(self.unit.builder.build_extract_value(fields, index, "")))
                })
                .collect(),
            result => result.into_iter().map(|result| self.val(result)).collect(),
        }
    }

    /// The inverse of [`Self::results_of`].
    pub fn ret(&mut self, results: &[Val]) {
        let results: SmallVec<[_; 2]> = results.iter().map(|&result| self.llvm(result)).collect();
        built(match &results[..] {
            [] => self.unit.builder.build_return(None),
            [only] => self.unit.builder.build_return(Some(only)),
            fields => self.unit.builder.build_aggregate_return(fields),
        });
    }
}
