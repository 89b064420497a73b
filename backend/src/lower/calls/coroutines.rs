//! Switching between coroutines. The runtime does that, from inside `mw_catch`.

use super::{Uniform, values::Returned};
use crate::{
    low::{Linkage, Signature, Type},
    lower::code::{Code, Odds, Origin, memory::Region, routines::Routine},
};
use milkwood_primitives::emitter::{Service, Val};
use milkwood_runtime::abi::switch;

impl Code<'_, '_> {
    pub fn resume_coroutine(&mut self, coroutine: Val, values: Returned) -> Returned {
        let body = self.unit.routine_address(Routine::CoroutineBody);
        let body = self.val(body);
        self.switch(
            "mw_resume",
            Some(values),
            &[(switch::SUBJECT, coroutine), (switch::BODY, body)],
        )
    }

    pub fn yield_coroutine(&mut self, values: Returned) -> Returned {
        self.switch("mw_yield", Some(values), &[])
    }

    pub fn close_coroutine(&mut self, coroutine: Val) -> Returned {
        self.switch("mw_close", None, &[(switch::SUBJECT, coroutine)])
    }

    fn switch(&mut self, name: &str, values: Option<Returned>, fields: &[(u32, Val)]) -> Returned {
        self.unit.require_heap();
        let (record, word) = (self.passing_record(switch::WORDS), self.unit.low.word_type());
        let mut fields =
            [&[(switch::CONTEXT, self.word_of_pointer(self.context))], fields].concat();
        let pair = values.map(|values| self.counted(values));
        fields.extend([switch::FIRST, switch::COUNT].into_iter().zip(pair.into_iter().flatten()));
        for (index, value) in fields {
            self.write_field(value, record, index, Region::Wind);
        }
        let signature = Signature::new([word], [Type::Address; 0]);
        let function = self.unit.external(name, Linkage::Library, signature);
        let function = self.val(function);
        let pair = self.call_runtime("mw_catch", &[record, function], &[word; 2]);
        let is_diverted = self.has_any(pair[1], switch::DIVERTED);
        self.when(is_diverted, Odds::NearlyNever, |code| {
            let place = code.place();
            code.call_routine(Routine::Divert, &[pair[0], pair[1], place]);
        });
        Returned::Counted { first: pair[0], count: pair[1] }
    }

    /// Signals why a switch was refused, or takes the exit that has come with it.
    pub fn define_divert(&mut self) {
        let [exit, count, place] = self.parameter_array();
        self.origin = Origin::Index(place);
        let was_refused = self.equal(exit, 0);
        self.when(was_refused, Odds::Unknown, |code| {
            code.call_routine(Routine::SignalFailure, &[place]);
        });
        let count = self.subtract(count, switch::DIVERTED);
        let count_word = self.count_word(count);
        let uniform = self.pass_buffer(exit, count_word);
        let entry = self.unit.routine_address(Routine::Exit);
        let entry = self.val(entry);
        let (call, operands) = self.uniform_call(entry, &uniform);
        self.emit_call(call, &operands);
        self.unreachable();
    }

    pub fn define_coroutine_body(&mut self) {
        let record = self.builder.body.parameters()[0];
        let [context, function, first, count] =
            [switch::CONTEXT, switch::SUBJECT, switch::FIRST, switch::COUNT]
                .map(|index| self.read_field(record, index, Region::Wind));
        self.context = self.pointer_of_word(context);
        let count_word = self.count_word(count);
        let mut uniform = self.pass_buffer(function, count_word);
        uniform[2] = first;
        let returned = self.call_entry(&uniform);
        let [first, count] = self.counted(returned);
        let count = self.or(count, switch::DIVERTED);
        self.ret(&[first, count]);
    }

    /// For an exit that has not found its block on this stack: signals, or first leaves the
    /// coroutine, whose resumer then takes it. Ends the block.
    pub(super) fn leave_coroutine(&mut self, uniform: &Uniform) {
        self.write_buffer(0, &uniform[2..]);
        let count = self.count_in(uniform[1]);
        let base = self.checked_service(Service::LeaveCoroutine, &[uniform[0], count]);
        // The count is above one flag.
        let count_word = self.add(uniform[1], 2);
        let onward = self.pass_buffer(base, count_word);
        self.jump_to_routine(Routine::Exit, &onward);
    }

    /// A call whose arguments are all in the buffer.
    fn pass_buffer(&mut self, function: Val, count_word: Val) -> Uniform {
        std::array::from_fn(|index| match index {
            0 => function,
            1 => count_word,
            _ => self.read_buffer(index - 2),
        })
    }
}
