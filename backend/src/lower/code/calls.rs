//! Calls and returns, as the low IR has them.

use super::{Code, routines::Routine};
use crate::low::{Call, Callee, Effects, Terminator};
use milkwood_primitives::emitter::{Val, Vals};
use smallvec::SmallVec;

impl Code<'_, '_> {
    pub fn emit_call(&mut self, call: Call, operands: &[Val]) -> Vals {
        let results: SmallVec<[_; 2]> = self.unit.low[call.signature].result_types().collect();
        let results = self.builder.call(call, operands, &results);
        if call.effects == Effects::Ends {
            self.unreachable();
        }
        results
    }

    /// Ends the block.
    pub fn emit_tail_call(&mut self, call: Call, operands: &[Val]) {
        let call = self.builder.body.calls.push(Call { site: None, ..call });
        self.builder.end(Terminator::TailCall(call, operands.into()));
    }

    pub fn after_context(&self, arguments: &[Val]) -> SmallVec<[Val; 8]> {
        [self.context].into_iter().chain(arguments.iter().copied()).collect()
    }

    pub fn routine_call(&mut self, routine: Routine, site: Option<u32>) -> Call {
        let symbol = self.unit.routine(routine);
        let signature = self.unit.signature_of(symbol);
        Call {
            callee: Callee::Direct(symbol),
            signature,
            effects: self.unit.effects_of(routine),
            site,
        }
    }

    /// Calls a routine that runs none of the host's code, unless it signals.
    pub fn call_routine(&mut self, routine: Routine, arguments: &[Val]) -> Vals {
        let site = routine.signalling_site().and(self.signalling_site());
        // The callee's own site says as much.
        let site = site.filter(|_| self.signalling.is_some() || !routine.refuses_arguments());
        let call = self.routine_call(routine, site);
        self.emit_call(call, &self.after_context(arguments))
    }

    /// Ends the block. The routine must have the signature of the current function.
    pub fn jump_to_routine(&mut self, routine: Routine, arguments: &[Val]) {
        if self.unit.shares(routine) {
            let code = self.unit.routine_address(routine);
            let code = self.val(code);
            let (call, operands) = self.uniform_call(code, arguments);
            return self.emit_tail_call(call, &operands);
        }
        let call = self.routine_call(routine, None);
        self.emit_tail_call(call, &self.after_context(arguments));
    }

    pub fn ret(&mut self, results: &[Val]) {
        self.builder.end(Terminator::Return(results.into()));
    }
}
