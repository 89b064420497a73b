//! The body of one function.

use super::{call_sites, unit::Unit};
use crate::low::Race;
use crate::{
    Architecture, Level,
    cfg::Cfg,
    low::{
        Access, Block, Body, CallId, Callee, Constant, Edge, Effects, Function, Inst, Odds, Op,
        Parameter, Region, Scalar, Signature, Terminator, Type, Val,
    },
};
use cranelift_entity::SecondaryMap;
use inkwell::{
    AtomicOrdering, FloatPredicate, IntPredicate,
    attributes::AttributeLoc,
    basic_block::BasicBlock,
    builder::BuilderError,
    intrinsics::Intrinsic,
    llvm_sys::core::LLVMBuildFreeze,
    types::BasicTypeEnum,
    values::AsValueRef,
    values::{
        AggregateValueEnum, BasicMetadataValueEnum, BasicValue, BasicValueEnum, CallSiteValue,
        FunctionValue, InstructionOpcode as Opcode, InstructionValue, LLVMTailCallKind, PhiValue,
    },
};
use milkwood_primitives::emitter::Fence;
use milkwood_primitives::emitter::{Binary, Comparison, Conversion, Overflowing, Unary};
use milkwood_runtime::abi::call_sites::TAIL;
use smallvec::SmallVec;

type Values<'c> = SmallVec<[BasicValueEnum<'c>; 4]>;

struct Translation<'u, 'c> {
    unit: &'u mut Unit<'c>,
    body: &'c Body,
    signature: &'c Signature,
    values: Vec<Option<BasicValueEnum<'c>>>,
    blocks: SecondaryMap<Block, Option<BasicBlock<'c>>>,
    phis: SecondaryMap<Block, SmallVec<[PhiValue<'c>; 2]>>,
}

/// The builder fails only without a position, or on operands of the wrong kind.
fn built<T>(outcome: Result<T, BuilderError>) -> T {
    outcome.expect("the low IR has been verified")
}

pub(super) fn translate<'c>(unit: &mut Unit<'c>, llvm: FunctionValue<'c>, function: &'c Function) {
    let body = function.body.as_deref().expect("a unit has only what is defined");
    if let Some((debug, scope)) = unit.debug.as_ref().zip(function.scope) {
        llvm.set_subprogram(debug.subprogram(scope));
    }
    unit.builder.unset_current_debug_location();
    let (signature, values) = (&unit.job.module[function.signature], vec![None; body.values.len()]);
    let (blocks, phis) = Default::default();
    let (mut this, cfg) =
        (Translation { unit, body, signature, values, blocks, phis }, Cfg::new(body));
    for &block in body.layout.iter().filter(|&&block| cfg.is_reachable(block)) {
        this.begin(llvm, block);
    }
    for &block in &cfg.order {
        let data = &body.blocks[block];
        this.unit.builder.position_at_end(this.block(block));
        data.insts.iter().for_each(|inst| this.inst(inst));
        this.unit
            .debug
            .as_ref()
            .inspect(|it| it.move_to(&this.unit.builder, data.location.expand()));
        this.terminator(block, &data.terminator);
    }
}

impl<'c> Translation<'_, 'c> {
    fn block(&self, block: Block) -> BasicBlock<'c> {
        self.blocks[block].expect("the block is reachable")
    }

    /// Makes the block, with its parameters. The entry also gets the frame's slots.
    fn begin(&mut self, function: FunctionValue<'c>, block: Block) {
        let (body, data) = (self.body, &self.body.blocks[block]);
        let llvm =
            *self.blocks[block].insert(self.unit.context.append_basic_block(function, data.name));
        self.unit.builder.position_at_end(llvm);
        if block != Block::ENTRY {
            for &parameter in &data.parameters {
                let phi = built(self.unit.builder.build_phi(self.unit.ty(body[parameter].ty), ""));
                self.phis[block].push(phi);
                self.define(parameter, phi.as_basic_value());
            }
            return;
        }
        for (index, value) in (0..).zip(&body.values) {
            if let Some(Constant::StackSlot { element, count }) = value.constant {
                let ty = self.unit.parameter_type(&Parameter { count, ..element.into() });
                let slot = built(self.unit.builder.build_alloca(ty, ""));
                let inst = slot.as_instruction().expect("it is an instruction");
                inst.set_alignment(element.bits() / 8).expect("it is a power of two");
                self.define(Val(index), slot.into());
            }
        }
        let received = self.unpack(&self.signature.parameters, function.get_param_iter());
        data.parameters.iter().zip(received).for_each(|(&it, llvm)| self.define(it, llvm));
    }

    fn define(&mut self, value: Val, llvm: BasicValueEnum<'c>) {
        if let Some(name) = self.body.names.get(&value.0).filter(|name| !name.contains('\0')) {
            llvm.set_name(name);
        }
        self.values[value.0 as usize] = Some(llvm);
    }

    fn value(&mut self, value: Val) -> BasicValueEnum<'c> {
        if let Some(known) = self.values[value.0 as usize] {
            return known;
        }
        let (data, ty) = (self.body[value], self.unit.ty(self.body[value].ty));
        let llvm = match (data.constant.expect("a definition precedes its uses"), data.ty) {
            (Constant::Symbol(symbol), ty) => {
                let address = self.unit.global(symbol).as_pointer_value();
                if ty == Type::Address {
                    address.into()
                } else {
                    address.const_to_int(self.unit.word).into()
                }
            }
            (Constant::Bits(halves), Type::Scalar(scalar)) => {
                let integer = self.unit.ty(Scalar::Int(scalar.bits()).into()).into_int_type();
                let bits = integer.const_int_arbitrary_precision(&halves);
                // The builder folds a cast of a constant.
                built(self.unit.builder.build_bit_cast(bits, ty, ""))
            }
            _ => undefined(ty),
        };
        *self.values[value.0 as usize].insert(llvm)
    }

    fn values(&mut self, values: &[Val]) -> Values<'c> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    /// One LLVM value for each parameter, and then for each further argument.
    fn pack(&self, parameters: &[Parameter], mut values: &[BasicValueEnum<'c>]) -> Values<'c> {
        let mut packed = Values::new();
        for parameter in parameters {
            packed.push(match values.split_off(..parameter.count as usize) {
                Some(&[only]) => only,
                group => {
                    self.aggregate(self.unit.parameter_type(parameter), group.unwrap_or_default())
                }
            });
        }
        packed.extend_from_slice(values);
        packed
    }

    fn unpack(
        &self,
        parameters: &[Parameter],
        packed: impl IntoIterator<Item = BasicValueEnum<'c>>,
    ) -> Values<'c> {
        let groups = parameters.iter().zip(packed);
        groups.flat_map(|(parameter, group)| self.members(group, parameter.count)).collect()
    }

    fn aggregate(
        &self,
        ty: BasicTypeEnum<'c>,
        members: &[BasicValueEnum<'c>],
    ) -> BasicValueEnum<'c> {
        let empty: AggregateValueEnum = match ty {
            BasicTypeEnum::ArrayType(array) => array.get_poison().into(),
            _ => ty.into_struct_type().get_poison().into(),
        };
        let insert = |whole, (index, &member)| {
            built(self.unit.builder.build_insert_value(whole, member, index, ""))
        };
        (0..).zip(members).fold(empty, insert).as_basic_value_enum()
    }

    /// A value is its own only member.
    fn members(&self, whole: BasicValueEnum<'c>, count: u32) -> Values<'c> {
        let whole: AggregateValueEnum = match whole {
            _ if count == 1 => return Values::from_slice(&[whole]),
            BasicValueEnum::ArrayValue(array) => array.into(),
            _ => whole.into_struct_value().into(),
        };
        (0..count)
            .map(|index| built(self.unit.builder.build_extract_value(whole, index, "")))
            .collect()
    }

    /// What a call returns, which is a structure if it is several values.
    fn returned(&self, call: CallSiteValue<'c>, count: usize) -> Values<'c> {
        let whole = call.try_as_basic_value().basic();
        whole.map(|whole| self.members(whole, count as u32)).unwrap_or_default()
    }

    fn call(&mut self, call: CallId, operands: &[BasicValueEnum<'c>]) -> CallSiteValue<'c> {
        let call = &self.body.calls[call];
        let (callee, arguments) = match call.callee {
            Callee::Direct(symbol) => (self.unit.global(symbol).as_pointer_value(), operands),
            Callee::Indirect => (operands[0].into_pointer_value(), &operands[1..]),
        };
        let signature = &self.unit.job.module[call.signature];
        let arguments = metadata_values(&self.pack(&signature.parameters, arguments));
        let prototype = self.unit.prototype(signature);
        let llvm = built(self.unit.builder.build_indirect_call(prototype, callee, &arguments, ""));
        self.unit.describe_call(llvm, call);
        if let Effects::Within(region) = call.effects {
            let inst = llvm.try_as_basic_value().instruction().expect("such a call has no result");
            self.confine(inst, region);
        }
        if let Some(site) = call.site {
            if site & TAIL == 0 {
                // As a loop, endless recursion would hang instead of exhausting the stack.
                llvm.set_tail_call_kind(LLVMTailCallKind::LLVMTailCallKindNoTail);
            }
            if !self.unit.call_site_tables.is_empty() {
                let site = self
                    .unit
                    .context
                    .create_string_attribute(call_sites::ATTRIBUTE, &site.to_string());
                llvm.add_attribute(AttributeLoc::Function, site);
            }
        }
        llvm
    }

    fn intrinsic(
        &self,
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

    /// Calls an intrinsic that is named for the type of its first argument.
    fn overloaded(&self, name: &str, arguments: &[BasicValueEnum<'c>]) -> CallSiteValue<'c> {
        self.intrinsic(name, &[arguments[0].get_type()], &metadata_values(arguments))
    }

    fn assembly(
        &self,
        text: &str,
        constraints: &str,
        arguments: &[BasicValueEnum<'c>],
    ) -> CallSiteValue<'c> {
        let (context, word) = (self.unit.context, self.unit.word);
        let parameters = vec![word.into(); arguments.len()];
        let prototype = match constraints.starts_with('=') {
            true => word.fn_type(&parameters, false),
            false => context.void_type().fn_type(&parameters, false),
        };
        let (text, constraints) = (text.into(), constraints.into());
        let code =
            context.create_inline_asm(prototype, text, constraints, true, false, None, false);
        let arguments = metadata_values(arguments);
        let call = built(self.unit.builder.build_indirect_call(prototype, code, &arguments, ""));
        self.unit.describe_assembly(call);
        call
    }

    fn inst(&mut self, inst: &Inst) {
        let given = self.values(&inst.operands);
        if let Some(debug) = &self.unit.debug {
            debug.move_to(&self.unit.builder, inst.location.expand());
        }
        let results = match inst.op {
            Op::Call(call) => {
                let results = &self.unit.job.module[self.body.calls[call].signature].results;
                let llvm = self.call(call, &given);
                self.unpack(results, self.returned(llvm, results.len()))
            }
            Op::Overflowing(op) => {
                let name = match op {
                    Overflowing::Add => "llvm.sadd.with.overflow",
                    Overflowing::Subtract => "llvm.ssub.with.overflow",
                    Overflowing::Multiply => "llvm.smul.with.overflow",
                };
                self.returned(self.overloaded(name, &given), 2)
            }
            op => {
                let ty = inst.results.first().map(|&result| self.unit.ty(self.body[result].ty));
                self.simple(op, &given, ty.unwrap_or(self.unit.word.into())).into_iter().collect()
            }
        };
        inst.results.iter().zip(results).for_each(|(&value, llvm)| self.define(value, llvm));
    }

    /// An instruction with at most one result, whose type is `ty`.
    fn simple(
        &mut self,
        op: Op,
        given: &[BasicValueEnum<'c>],
        ty: BasicTypeEnum<'c>,
    ) -> Option<BasicValueEnum<'c>> {
        let Unit { builder, context, word, .. } = &*self.unit;
        let (int, pointer) =
            (|at: usize| given[at].into_int_value(), |at: usize| given[at].into_pointer_value());
        let result = |call: CallSiteValue<'c>| call.try_as_basic_value().basic();
        Some(match op {
            Op::Unary(op) => return self.unary(op, given[0]),
            Op::Binary(op) => return self.binary(op, given[0], given[1]),
            Op::Exact(op) => built(match op {
                Overflowing::Add => builder.build_int_nsw_add(int(0), int(1), ""),
                Overflowing::Subtract => builder.build_int_nsw_sub(int(0), int(1), ""),
                Overflowing::Multiply => builder.build_int_nsw_mul(int(0), int(1), ""),
            })
            .into(),
            Op::Compare(op) => self.compare(op, given[0], given[1]),
            Op::Convert(op) => return self.convert(op, given[0], ty),
            Op::Select => built(builder.build_select(int(0), given[1], given[2], "")),
            Op::Integer => given[0],
            Op::Opaque => return result(self.assembly("", "=r,0", given)),
            Op::KeepAlive => return result(self.assembly("", "r", given)),
            Op::WordToAddress => built(builder.build_cast(Opcode::IntToPtr, given[0], ty, "")),
            Op::AddressToWord => built(builder.build_cast(Opcode::PtrToInt, given[0], ty, "")),
            Op::Element(element) => {
                let element = self.unit.ty(element.into());
                // SAFETY: one index suits any element type.
                built(unsafe { builder.build_in_bounds_gep(element, pointer(0), &[int(1)], "") })
                    .into()
            }
            Op::Offset => {
                // SAFETY: as above.
                built(unsafe { builder.build_gep(context.i8_type(), pointer(0), &[int(1)], "") })
                    .into()
            }
            Op::Load { access, below } => {
                let value = built(builder.build_load(ty, pointer(0), ""));
                let load = value.as_instruction_value().expect("it is a load");
                if below != 0 {
                    let range = context
                        .metadata_node(&[0, below].map(|it| word.const_int(it, false).into()));
                    load.set_metadata(range, context.get_kind_id("range")).expect("it is a node");
                }
                self.describe_access(load, access);
                if access.race == Race::Torn { self.freeze(value) } else { value }
            }
            Op::Store(access) => {
                let store = built(builder.build_store(pointer(0), given[1]));
                self.describe_access(store, access);
                return None;
            }
            Op::CompareAndSwap => {
                let order = AtomicOrdering::SequentiallyConsistent;
                let pair = built(builder.build_cmpxchg(pointer(0), int(1), int(2), order, order));
                built(builder.build_extract_value(pair, 0, ""))
            }
            Op::Fence(kind) => {
                let order = match kind {
                    Fence::Acquire => AtomicOrdering::Acquire,
                    Fence::Release => AtomicOrdering::Release,
                    Fence::Compiler | Fence::Full => AtomicOrdering::SequentiallyConsistent,
                };
                built(builder.build_fence(order, kind == Fence::Compiler, ""));
                return None;
            }
            Op::Copy => built(builder.build_memmove(pointer(0), 1, pointer(1), 1, int(2))).into(),
            Op::Fill => built(builder.build_memset(pointer(0), 1, int(1), int(2))).into(),
            Op::StackPointer => {
                let register = match self.unit.job.target.architecture() {
                    Architecture::X86_64 => "rsp",
                    Architecture::X86 => "esp",
                    Architecture::AArch64 | Architecture::Arm | Architecture::RiscV64 => "sp",
                };
                let register = context.metadata_node(&[context.metadata_string(register).into()]);
                return result(self.intrinsic("llvm.read_register", &[ty], &[register.into()]));
            }
            Op::ReturnAddress => {
                let depth = context.i32_type().const_zero().into();
                let address = result(self.intrinsic("llvm.returnaddress", &[], &[depth]))?;
                built(builder.build_cast(Opcode::PtrToInt, address, ty, ""))
            }
            Op::CycleCounter => match self.unit.job.target.architecture() {
                Architecture::X86_64 | Architecture::X86 => {
                    let cycles = result(self.intrinsic("llvm.readcyclecounter", &[], &[]))?;
                    built(builder.build_int_truncate_or_bit_cast(
                        cycles.into_int_value(),
                        *word,
                        "",
                    ))
                    .into()
                }
                // Linux forbids the cycle counters of these, and allows their timers.
                Architecture::AArch64 => {
                    return result(self.assembly("mrs $0, cntvct_el0", "=r", &[]));
                }
                Architecture::RiscV64 => return result(self.assembly("rdtime $0", "=r", &[])),
                Architecture::Arm => word.const_zero().into(),
            },
            Op::Breakpoint => return result(self.intrinsic("llvm.debugtrap", &[], &[])),
            Op::DebugValue(variable) | Op::DebugHome(variable) => {
                self.unit.debug.as_ref()?.record(
                    builder,
                    variable,
                    given[0],
                    op == Op::DebugHome(variable),
                );
                return None;
            }
            Op::Allocate(_) => unreachable!("the verifier admits none"),
            Op::Call(_) | Op::Overflowing(_) => unreachable!("these may have several results"),
        })
    }

    fn describe_access(&mut self, inst: InstructionValue<'c>, access: Access) {
        inst.set_alignment(access.alignment.into()).expect("it is a power of two");
        inst.set_volatile(access.is_volatile).expect("it is a load or a store");
        let order = match access.race {
            Race::Absent | Race::Torn => AtomicOrdering::NotAtomic,
            Race::Unordered => AtomicOrdering::Unordered,
            Race::Release => AtomicOrdering::Release,
        };
        inst.set_atomic_ordering(order).expect("it is a load or a store");
        access.region.expand().into_iter().for_each(|region| self.confine(inst, region));
    }

    /// To LLVM, a plain load that races has no one value.
    fn freeze(&self, value: BasicValueEnum<'c>) -> BasicValueEnum<'c> {
        let builder = self.unit.builder.as_mut_ptr();
        // SAFETY: the builder is in a block, and the result has the type of the value.
        unsafe { BasicValueEnum::new(LLVMBuildFreeze(builder, value.as_value_ref(), c"".as_ptr())) }
    }

    fn confine(&mut self, inst: InstructionValue<'c>, region: Region) {
        if self.unit.job.level == Level::O2 {
            let (tag, kind) = (self.unit.tag(region), self.unit.context.get_kind_id("tbaa"));
            inst.set_metadata(tag, kind).expect("it is a node");
        }
    }

    fn unary(&self, op: Unary, x: BasicValueEnum<'c>) -> Option<BasicValueEnum<'c>> {
        let zero_is_poison = self.unit.context.bool_type().const_zero().into();
        let call = match op {
            Unary::LeadingZeros => self.overloaded("llvm.ctlz", &[x, zero_is_poison]),
            Unary::TrailingZeros => self.overloaded("llvm.cttz", &[x, zero_is_poison]),
            Unary::CountOnes => self.overloaded("llvm.ctpop", &[x]),
            Unary::FloatSqrt => self.overloaded("llvm.sqrt", &[x]),
            Unary::FloatNegate => {
                return Some(
                    built(self.unit.builder.build_float_neg(x.into_float_value(), "")).into(),
                );
            }
        };
        call.try_as_basic_value().basic()
    }

    fn binary(
        &self,
        op: Binary,
        x: BasicValueEnum<'c>,
        y: BasicValueEnum<'c>,
    ) -> Option<BasicValueEnum<'c>> {
        let opcode = match op {
            Binary::Add => Opcode::Add,
            Binary::Subtract => Opcode::Sub,
            Binary::Multiply => Opcode::Mul,
            Binary::SignedDivide => Opcode::SDiv,
            Binary::SignedRemainder => Opcode::SRem,
            Binary::UnsignedDivide => Opcode::UDiv,
            Binary::UnsignedRemainder => Opcode::URem,
            Binary::And => Opcode::And,
            Binary::Or => Opcode::Or,
            Binary::Xor => Opcode::Xor,
            Binary::ShiftLeft => Opcode::Shl,
            Binary::SignedShiftRight | Binary::ExactShiftRight => Opcode::AShr,
            Binary::UnsignedShiftRight => Opcode::LShr,
            Binary::RotateLeft => {
                return self.overloaded("llvm.fshl", &[x, x, y]).try_as_basic_value().basic();
            }
            Binary::FloatAdd => Opcode::FAdd,
            Binary::FloatSubtract => Opcode::FSub,
            Binary::FloatMultiply => Opcode::FMul,
            Binary::FloatDivide => Opcode::FDiv,
        };
        let result = built(self.unit.builder.build_binop(opcode, x, y, ""));
        if let Some(shift) = result.as_instruction_value().filter(|_| op == Binary::ExactShiftRight)
        {
            shift.set_exact_flag(true).expect("a shift can be exact");
        }
        Some(result)
    }

    fn compare(
        &self,
        op: Comparison,
        x: BasicValueEnum<'c>,
        y: BasicValueEnum<'c>,
    ) -> BasicValueEnum<'c> {
        let builder = &self.unit.builder;
        let integers =
            |test| builder.build_int_compare(test, x.into_int_value(), y.into_int_value(), "");
        let floats = |test| {
            builder.build_float_compare(test, x.into_float_value(), y.into_float_value(), "")
        };
        let bit = match op {
            Comparison::Equal => integers(IntPredicate::EQ),
            Comparison::NotEqual => integers(IntPredicate::NE),
            Comparison::SignedLess => integers(IntPredicate::SLT),
            Comparison::SignedLessOrEqual => integers(IntPredicate::SLE),
            Comparison::UnsignedLess => integers(IntPredicate::ULT),
            Comparison::UnsignedLessOrEqual => integers(IntPredicate::ULE),
            Comparison::FloatEqual => floats(FloatPredicate::OEQ),
            Comparison::FloatLess => floats(FloatPredicate::OLT),
            Comparison::FloatLessOrEqual => floats(FloatPredicate::OLE),
        };
        built(bit).into()
    }

    fn convert(
        &self,
        op: Conversion,
        x: BasicValueEnum<'c>,
        to: BasicTypeEnum<'c>,
    ) -> Option<BasicValueEnum<'c>> {
        let width = |ty: BasicTypeEnum| ty.into_int_type().get_bit_width();
        let opcode = match op {
            Conversion::UnsignedResize | Conversion::SignedResize
                if width(to) < width(x.get_type()) =>
            {
                Opcode::Trunc
            }
            Conversion::UnsignedResize => Opcode::ZExt,
            Conversion::SignedResize => Opcode::SExt,
            Conversion::Reinterpret => Opcode::BitCast,
            Conversion::IntegerToFloat => Opcode::SIToFP,
            Conversion::FloatResize if to == self.unit.ty(Scalar::F32.into()) => Opcode::FPTrunc,
            Conversion::FloatResize => Opcode::FPExt,
            Conversion::FloatToInteger => {
                let call = self.intrinsic("llvm.fptosi.sat", &[to, x.get_type()], &[x.into()]);
                return call.try_as_basic_value().basic();
            }
        };
        Some(built(self.unit.builder.build_cast(opcode, x, to, "")))
    }

    /// Gives the target's parameters their arguments, and returns it.
    fn edge(&mut self, from: Block, edge: &Edge) -> BasicBlock<'c> {
        for (argument, phi) in self.values(&edge.arguments).iter().zip(&self.phis[edge.target]) {
            phi.add_incoming(&[(argument, self.block(from))]);
        }
        self.block(edge.target)
    }

    fn terminator(&mut self, block: Block, terminator: &Terminator) {
        let given = self.values(terminator.operands());
        let targets: SmallVec<[_; 2]> =
            terminator.edges().iter().map(|it| self.edge(block, it)).collect();
        let Unit { builder, context, word, .. } = &*self.unit;
        match terminator {
            Terminator::Jump(_) => _ = built(builder.build_unconditional_branch(targets[0])),
            Terminator::Branch { odds, .. } => {
                let condition = given[0].into_int_value();
                let branch =
                    built(builder.build_conditional_branch(condition, targets[0], targets[1]));
                let weights = match odds {
                    Odds::Unknown => return,
                    Odds::Usually => [30, 1],
                    Odds::Seldom => [1, 30],
                    Odds::NearlyAlways => [2000, 1],
                    Odds::NearlyNever => [1, 2000],
                };
                let [yes, no] = weights.map(|it| context.i32_type().const_int(it, false).into());
                let node = context.metadata_node(&[
                    context.metadata_string("branch_weights").into(),
                    yes,
                    no,
                ]);
                branch.set_metadata(node, context.get_kind_id("prof")).expect("it is a node");
            }
            Terminator::Switch { cases, .. } => {
                let words = cases.iter().map(|&case| word.const_int(case, false));
                let listed: Vec<_> = words.zip(targets.iter().copied()).collect();
                built(builder.build_switch(
                    given[0].into_int_value(),
                    targets[cases.len()],
                    &listed,
                ));
            }
            Terminator::Return(_) => {
                built(match &self.pack(&self.signature.results, &given)[..] {
                    [] => builder.build_return(None),
                    [only] => builder.build_return(Some(only)),
                    fields => builder.build_aggregate_return(fields),
                });
            }
            Terminator::TailCall(call, _) => {
                let call = self.call(*call, &given);
                call.set_tail_call_kind(LLVMTailCallKind::LLVMTailCallKindMustTail);
                let result = call.try_as_basic_value().basic();
                built(self.unit.builder.build_return(result.as_ref().map(|it| it as _)));
            }
            Terminator::Unreachable => _ = built(builder.build_unreachable()),
        }
    }
}

fn metadata_values<'c>(values: &[BasicValueEnum<'c>]) -> SmallVec<[BasicMetadataValueEnum<'c>; 8]> {
    values.iter().map(|&value| value.into()).collect()
}

/// It may be stored, so it is not poison.
fn undefined(ty: BasicTypeEnum) -> BasicValueEnum {
    match ty {
        BasicTypeEnum::IntType(integer) => integer.get_undef().into(),
        BasicTypeEnum::FloatType(float) => float.get_undef().into(),
        _ => ty.into_pointer_type().get_undef().into(),
    }
}
