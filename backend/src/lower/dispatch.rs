//! The entries of generic functions and of the nodes of their dispatch trees.

use super::{
    calls::Uniform,
    code::{Code, Odds, Origin},
    memory::Region,
    routines::Routine,
};
use crate::Place;
use milkwood_primitives::emitter::{Service, Val};
use milkwood_runtime::{abi::TRUSTED, model::field};

impl Code<'_, '_> {
    pub fn define_resolve(&mut self) {
        let uniform: Uniform = self.parameter_array();
        self.origin = Origin::Caller(uniform[1], Place::UNKNOWN);
        self.write_buffer(0, &uniform[2..]);
        let count = self.count_in(uniform[1]);
        let method = self.checked_service(Service::Dispatch, &[uniform[0], count]);
        self.hand_over(uniform, method);
    }

    pub fn define_probe(&mut self, position: usize) {
        let uniform: Uniform = self.parameter_array();
        let (node, miss) = (uniform[0], self.block("miss"));
        let count = self.count_in(uniform[1]);
        let absent = self.unsigned_less(count, position as u64 + 1);
        self.jump_if(absent, Odds::NearlyNever, miss);

        let id = self.any_class_id(uniform[2 + position]);
        let [mask, table] = [field::DISPATCH_MASK, field::DISPATCH_TABLE]
            .map(|index| self.read_field(node, index, Region::Any));
        let pair = self.and(id, mask);
        let start = self.shift_left(pair, 1);
        let [key, child] = [0, 1].map(|part| {
            let index = self.add(start, field::ELEMENTS + part);
            let from = self.field_at(table, index, Region::Any);
            self.read_word(from)
        });
        let wanted = self.box_integer(id);
        let differs = self.not_equal(key, wanted);
        self.jump_if(differs, Odds::NearlyNever, miss);
        self.hand_over(uniform, child);

        self.start(miss);
        let call = self.call_routine(Routine::Resolve, &uniform);
        self.end_with(call);
    }

    fn hand_over(&mut self, mut uniform: Uniform, function: Val) {
        (uniform[0], uniform[1]) = (function, self.or(uniform[1], TRUSTED));
        self.jump_to_entry(&uniform);
    }
}
