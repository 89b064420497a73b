//! Calls of known functions and of function objects, returns, and the other ways to leave.

pub(super) mod call_graph;
mod call_sites;
pub(super) mod convention;
mod coroutines;
mod dispatch;
mod entries;
mod errors;
mod exits;
pub(super) mod optionals;
mod polls;
pub(super) mod values;

use crate::{
    Builtin, Cause, FuncId, Place, Results,
    ir::{Hints, Linkage, Op},
    low::{self, Effects},
    lower::{
        Unit,
        code::{Code, Origin, memory::Region, routines::Routine},
        objects::class_sets::Subject,
    },
};
use call_graph::{Callee, callee_of};
use convention::UNIFORM_WORDS;
use milkwood_primitives::emitter::Val;
use milkwood_runtime::{
    abi::{
        REGISTER_ARGUMENTS,
        call_sites::{SILENT, TAIL},
    },
    model::{field, word::FALSE},
};
use values::Returned;

/// The callee, the count word and the first arguments. The others are in the buffer.
pub(in crate::lower) type Uniform = [Val; UNIFORM_WORDS];

impl<'c> Code<'_, 'c> {
    /// A `Call`, `Invoke`, `Apply` or `Catch` by `caller`, of what is checked to be a function.
    pub fn call(&mut self, caller: FuncId, op: Op, operands: &[Val], hints: Hints) -> Returned {
        // A signal here would lose the cleanups of the frames that wait.
        if op == Op::Resume {
            return self.resume();
        }
        self.test_stack_for(caller, callee_of(op), false);
        match op {
            Op::Call { callee, .. } => self.call_known(callee, operands),
            Op::Catch => self.catch(operands[0]),
            _ => {
                let uniform = self.prepare_unknown(op, operands, hints);
                self.call_entry(&uniform)
            }
        }
    }

    /// Ends the block.
    pub fn tail_call(&mut self, caller: FuncId, op: Op, operands: &[Val], hints: Hints) {
        let callee = callee_of(op);
        if !self.unit.graph.share_tail_cycle(Some(caller), callee) {
            let returned = match callee.filter(|&callee| self.may_leave_for(callee)) {
                Some(callee) => self.call_known_as(callee, operands, TAIL),
                None => self.call(caller, op, operands, hints),
            };
            return self.return_from(caller, returned);
        }
        let counts = |it: FuncId| self.unit.module.functions[it].signature.results == Results::Any;
        assert_eq!(counts(caller), callee.is_none_or(counts), "a tail cycle returns in one way");
        if op == Op::Resume {
            return self.jump_to_resume();
        }
        self.test_stack_for(caller, callee, true);
        self.poll();
        match callee {
            Some(callee) => self.jump_to_body(callee, operands),
            None => {
                let uniform = self.prepare_unknown(op, operands, hints);
                self.jump_to_entry(&uniform);
            }
        }
    }

    /// Whether a tail call that need not be a jump may be one. A call into another file keeps its
    /// frame, so that an error in a library shows the user's line.
    fn may_leave_for(&self, callee: FuncId) -> bool {
        let (Unit { module, graph, .. }, Origin::Fixed(here)) = (&*self.unit, self.origin) else {
            return false;
        };
        let file = |place| module.place_data(place).map(|data| data.file);
        let mut places =
            std::iter::successors(Some(here), |&it| Some(module.place_data(it)?.caller));
        let home = file(module.functions[callee].place);
        self.unit.optimising()
            && !module.is_elsewhere(callee)
            && !graph.may_recur(self.source, Some(callee))
            && graph.stack_margin(Some(callee)) == 0
            && places.all(|place| place == Place::UNKNOWN || file(place) == home)
    }

    fn test_stack_for(&mut self, caller: FuncId, callee: Callee, is_jump: bool) {
        let margin = self.unit.graph.stack_margin(callee);
        if margin != 0 || (!is_jump && self.unit.graph.may_recur(Some(caller), callee)) {
            self.test_stack(margin);
        }
    }

    pub fn call_known(&mut self, callee: FuncId, arguments: &[Val]) -> Returned {
        self.call_known_as(callee, arguments, 0)
    }

    /// `flags` go into the site.
    fn call_known_as(&mut self, callee: FuncId, arguments: &[Val], flags: u32) -> Returned {
        let data = &self.unit.module.functions[callee];
        if data.linkage == Linkage::Extern {
            return self.call_extern(callee, arguments);
        }
        // An outlined part has the places of its caller. As a jump, a call with a site would lose
        // its frame, and endless recursion would hang instead of exhausting the stack.
        let site = if data.is_outlined { SILENT } else { self.calling_site() | flags };
        let site = Some(site).filter(|_| self.source.is_some() || self.stack_tested);
        let (call, operands) = self.body_call(callee, arguments);
        let registers = self.emit_call(low::Call { site, ..call }, &operands);
        let values = self.receive(&self.unit.result_passing(callee), &registers);
        match data.signature.results {
            Results::Fixed(_) => Returned::Fixed(values),
            Results::Any => Returned::Counted { first: values[0], count: values[1] },
        }
    }

    /// The current function must have the uniform prototype, and so must the body.
    pub fn jump_to_body(&mut self, callee: FuncId, arguments: &[Val]) {
        let (call, operands) = self.body_call(callee, arguments);
        self.emit_tail_call(call, &operands);
    }

    fn body_call(&mut self, callee: FuncId, arguments: &[Val]) -> (low::Call, Vec<Val>) {
        let code = self.unit.module.is_elsewhere(callee).then(|| self.code_of(callee));
        let registers = self.send(&self.unit.parameter_passing(callee), arguments);
        match code {
            Some(code) => self.uniform_call(code, &registers),
            None => {
                let call = self.routine_call(Routine::Body(callee), None);
                (call, self.after_context(&registers).into_vec())
            }
        }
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
        let (call, operands) = self.entry_call(uniform);
        let site = Some(self.calling_site());
        let pair = self.emit_call(low::Call { site, ..call }, &operands);
        Returned::Counted { first: pair[0], count: pair[1] }
    }

    /// The current function must have the uniform prototype.
    pub fn jump_to_entry(&mut self, uniform: &Uniform) {
        let (call, operands) = self.entry_call(uniform);
        self.emit_tail_call(call, &operands);
    }

    fn entry_call(&mut self, uniform: &Uniform) -> (low::Call, Vec<Val>) {
        let entry = self.read_field(uniform[0], field::ENTRY, Region::Frozen);
        self.uniform_call(entry, uniform)
    }

    /// A call of the code at an address, which has the uniform prototype.
    pub fn uniform_call(&mut self, code: Val, words: &[Val]) -> (low::Call, Vec<Val>) {
        let operands = [&[self.pointer_of_word(code), self.context][..], words].concat();
        let (callee, effects) = (low::Callee::Indirect, Effects::Collects);
        let signature = self.unit.low.signature(self.unit.uniform_signature());
        (low::Call { callee, signature, effects, site: None }, operands)
    }
}
