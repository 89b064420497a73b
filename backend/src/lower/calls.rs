//! Calls of known functions and of function objects, and returns.

use super::{
    call_graph::{Callee, callee_of},
    class_sets::Subject,
    code::{Code, built},
    convention::UNIFORM_WORDS,
    memory::Region,
    routines::Routine,
    values::Returned,
};
use crate::{
    Builtin, Cause, FuncId, Results,
    ir::{Hints, Linkage, Op},
};
use inkwell::values::{CallSiteValue, LLVMTailCallKind};
use milkwood_primitives::emitter::Val;
use milkwood_runtime::{
    abi::REGISTER_ARGUMENTS,
    model::{field, word::FALSE},
};

/// The callee, the count word and the first arguments. The others are in the buffer.
pub(super) type Uniform = [Val; UNIFORM_WORDS];

impl<'c> Code<'_, 'c> {
    /// A `Call`, `Invoke`, `Apply` or `Catch` by `caller`, of what is checked to be a function.
    pub fn call(&mut self, caller: FuncId, op: Op, operands: &[Val], hints: Hints) -> Returned {
        self.test_stack_for(caller, callee_of(op), false);
        let returned = match op {
            Op::Call { callee, .. } => self.call_known(callee, operands),
            Op::Catch => self.catch(operands[0]),
            _ => {
                let uniform = self.prepare_unknown(op, operands, hints);
                self.call_entry(&uniform)
            }
        };
        self.keep_bases();
        returned
    }

    /// Ends the block.
    pub fn tail_call(&mut self, caller: FuncId, op: Op, operands: &[Val], hints: Hints) {
        let callee = callee_of(op);
        if !self.unit.graph.share_tail_cycle(Some(caller), callee) {
            let returned = self.call(caller, op, operands, hints);
            return self.return_from(caller, returned);
        }
        let counts = |it: FuncId| self.unit.module.functions[it].signature.results == Results::Any;
        assert_eq!(counts(caller), callee.is_none_or(counts), "a tail cycle returns in one way");
        self.test_stack_for(caller, callee, true);
        match callee {
            Some(callee) => self.jump_to_body(callee, operands),
            None => {
                let uniform = self.prepare_unknown(op, operands, hints);
                self.jump_to_entry(&uniform);
            }
        }
    }

    fn test_stack_for(&mut self, caller: FuncId, callee: Callee, is_jump: bool) {
        let margin = self.unit.graph.stack_margin(callee);
        if margin != 0 || (!is_jump && self.unit.graph.may_recur(Some(caller), callee)) {
            self.test_stack(margin);
        }
    }

    pub fn call_known(&mut self, callee: FuncId, arguments: &[Val]) -> Returned {
        let data = &self.unit.module.functions[callee];
        if data.linkage == Linkage::Extern {
            return self.call_extern(callee, arguments);
        }
        let call = self.call_body(callee, arguments);
        // As a jump, endless recursion would hang instead of exhausting the stack. An outlined
        // part needs its caller's frame to be named.
        if self.stack_tested || data.is_outlined {
            call.set_tail_call_kind(LLVMTailCallKind::LLVMTailCallKindNoTail);
        }
        let registers = self.results_of(call);
        let values = self.receive(&self.unit.result_passing(callee), &registers);
        match data.signature.results {
            Results::Fixed(_) => Returned::Fixed(values),
            Results::Any => Returned::Counted { first: values[0], count: values[1] },
        }
    }

    fn call_body(&mut self, callee: FuncId, arguments: &[Val]) -> CallSiteValue<'c> {
        let registers = self.send(&self.unit.parameter_passing(callee), arguments);
        self.call_routine(Routine::Body(callee), &registers)
    }

    /// The current function must have the uniform prototype, and so must the body.
    pub fn jump_to_body(&mut self, callee: FuncId, arguments: &[Val]) {
        let call = self.call_body(callee, arguments);
        self.end_with(call);
    }

    pub fn end_with(&mut self, call: CallSiteValue<'c>) {
        call.set_tail_call_kind(LLVMTailCallKind::LLVMTailCallKindMustTail);
        let pair = call.try_as_basic_value().basic().expect("the uniform prototype returns a pair");
        built(self.unit.builder.build_return(Some(&pair)));
    }

    pub fn return_from(&mut self, function: FuncId, returned: Returned) {
        if self.unit.is_part_of_entry(function) {
            return self.return_from_entry(function, returned);
        }
        let values = match &self.unit.module.functions[function].signature.results {
            Results::Fixed(results) => self.take(returned, results.len()),
            Results::Any => self.counted(returned).into_iter().collect(),
        };
        let registers = self.send(&self.unit.result_passing(function), &values);
        self.ret(&registers);
    }

    fn prepare_unknown(&mut self, op: Op, operands: &[Val], hints: Hints) -> Uniform {
        let (&function, arguments) = operands.split_first().expect("a call has a callee");
        if op == Op::Invoke {
            let mut uniform = self.pass_uniformly(function, arguments);
            if hints.probes {
                self.probe_at_call(&mut uniform);
            }
            return uniform;
        }
        let (&vector, leading) = arguments.split_last().expect("the last argument is a vector");
        self.write_buffer(0, leading);
        let count = self.append_to_buffer(leading.len(), vector);
        let count_word = self.count_word(count);
        std::array::from_fn(|index| match index {
            0 => function,
            1 => count_word,
            _ => leading.get(index - 2).copied().unwrap_or_else(|| self.read_buffer(index - 2)),
        })
    }

    pub fn check_function(&mut self, function: Val, subject: Subject) {
        self.require(
            |code, arms| code.test_builtin(function, Builtin::Function, subject, arms),
            |code| {
                let nothing = code.word(FALSE);
                code.signal(Cause::NotAFunction, function, nothing);
            },
        );
    }

    pub fn pass_uniformly(&mut self, function: Val, arguments: &[Val]) -> Uniform {
        let (first, others) = arguments.split_at(arguments.len().min(REGISTER_ARGUMENTS));
        self.write_buffer(REGISTER_ARGUMENTS, others);
        let mut uniform = [self.unused_word(); UNIFORM_WORDS];
        let count = self.word(arguments.len() as u64);
        (uniform[0], uniform[1]) = (function, self.count_word(count));
        uniform[2..2 + first.len()].copy_from_slice(first);
        uniform
    }

    pub fn call_entry(&mut self, uniform: &Uniform) -> Returned {
        let call = self.call_through_entry(uniform);
        call.set_tail_call_kind(LLVMTailCallKind::LLVMTailCallKindNoTail);
        let pair = self.results_of(call);
        Returned::Counted { first: pair[0], count: pair[1] }
    }

    /// The current function must have the uniform prototype.
    pub fn jump_to_entry(&mut self, uniform: &Uniform) {
        let call = self.call_through_entry(uniform);
        self.end_with(call);
    }

    fn call_through_entry(&mut self, uniform: &Uniform) -> CallSiteValue<'c> {
        self.uses_context = true;
        let entry = self.read_field(uniform[0], field::ENTRY, Region::Frozen);
        let entry = self.pointer_of_word(entry);
        self.call_with_context(self.unit.uniform_prototype(), entry, uniform)
    }
}
