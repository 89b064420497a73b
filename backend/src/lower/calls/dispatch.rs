//! The probes of dispatch tables, at call sites and in the entries of generic functions and nodes.

use super::Uniform;
use crate::{
    Place,
    low::Block,
    lower::code::{Code, Odds, Origin, memory::Region, routines::Routine},
};
use milkwood_primitives::emitter::{Service, Val};
use milkwood_runtime::{
    abi::{POSITION_SHIFT, TRUSTED},
    model::{field, word},
};

impl<'c> Code<'_, 'c> {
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
        // The generic function refuses a wrong count, whether or not its method is cached.
        let count = self.count_in(uniform[1]);
        let [required, mask] = [field::DISPATCH_REQUIRED, field::DISPATCH_SURPLUS]
            .map(|index| self.read_field(node, index, Region::Frozen));
        let surplus = self.subtract(count, required);
        let refused = self.and(surplus, mask);
        let is_wrong = self.not_equal(refused, 0);
        self.jump_if(is_wrong, Odds::NearlyNever, miss);
        let table = self.read_field(node, field::DISPATCH_TABLE, Region::Any);
        if self.unit.is_threaded {
            self.miss_if_absent(table, miss);
        }
        let child = self.probe(&uniform, table, position, miss);
        self.hand_over(uniform, child);

        self.start(miss);
        self.jump_to_routine(Routine::Resolve, &uniform);
    }

    /// Takes the first step of a generic function's dispatch, if its table has it. That saves the
    /// indirect jump through the shared entry.
    pub fn probe_at_call(&mut self, uniform: &mut Uniform) {
        let (miss, join) = (self.block("miss"), self.label_like("probed", &uniform[..2]));
        let table = self.read_field(uniform[0], field::DISPATCH_TABLE, Region::Any);
        self.miss_if_absent(table, miss);
        let child = self.probe(uniform, table, 0, miss);
        let trusted = self.or(uniform[1], TRUSTED);
        self.goto(join, &[child, trusted]);
        self.start(miss);
        self.goto(join, &uniform[..2]);
        uniform[..2].copy_from_slice(&self.enter(join));
    }

    /// What the callee's table has for the class of an argument.
    fn probe(&mut self, uniform: &Uniform, table: Val, position: usize, miss: Block) -> Val {
        let id = self.any_class_id(uniform[2 + position]);
        let mask = if self.unit.is_threaded {
            // The callee's mask may be for another table by now.
            let length = self.length(table);
            let pairs = self.unsigned_shift_right(length, 1);
            self.subtract(pairs, 1)
        } else {
            self.read_field(uniform[0], field::DISPATCH_MASK, Region::Any)
        };
        let pair = self.and(id, mask);
        let start = self.shift_left(pair, 1);
        let read = |code: &mut Self, part: u32| {
            let index = code.add(start, field::ELEMENTS + part);
            let from = code.field_at(table, index, Region::Any);
            code.read_word(from)
        };
        let (key, tagged) = (read(self, 0), self.box_integer(id));
        let wanted = self.or(tagged, (position as u64) << POSITION_SHIFT);
        let differs = self.not_equal(key, wanted);
        self.jump_if(differs, Odds::NearlyNever, miss);
        let child = read(self, 1);
        // A processor may have read it before the key.
        if self.unit.is_threaded {
            self.miss_if_absent(child, miss);
        }
        child
    }

    fn miss_if_absent(&mut self, object: Val, miss: Block) {
        let is_absent = self.equal(object, word::FALSE);
        self.jump_if(is_absent, Odds::NearlyNever, miss);
    }

    fn hand_over(&mut self, mut uniform: Uniform, function: Val) {
        (uniform[0], uniform[1]) = (function, self.or(uniform[1], TRUSTED));
        self.jump_to_entry(&uniform);
    }
}
