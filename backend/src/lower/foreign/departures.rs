//! Threads that come from C, and calls of C that let other threads collect meanwhile.
//!
//! A collector cannot read registers, or a frame that is changing. So such a call is made by a
//! routine of its own, inside `mw_catch`, which has stored the caller's registers. The arguments and
//! results pass through a record in the caller's frame.

use crate::{
    low::{Call, Op, Type},
    lower::code::{
        Code,
        memory::{Address, Region},
        routines::Routine,
    },
};
use milkwood_primitives::emitter::{Emitter, Scalar, Service, Val, Vals};
use milkwood_runtime::abi::wind;

const CONTEXT: u32 = wind::WORDS;
/// The arguments, and later the results, each take this many bytes.
const SLOT_BYTES: u32 = 8;
const FIRST_SLOT_WORD: u32 = (CONTEXT + 1).next_multiple_of(2);

/// A call of C, and the types of its arguments.
#[derive(Clone, PartialEq)]
pub(in crate::lower) struct Departure(Call, Vec<Type>);

impl Code<'_, '_> {
    pub(super) fn call_away(&mut self, call: Call, arguments: &[Val]) -> Vals {
        let types = arguments.iter().map(|&it| self.builder.body[it].ty).collect();
        let results: Vec<_> = self.unit.low[call.signature].result_types().collect();
        let departure = Departure(Call { site: None, ..call }, types);
        let known = self.unit.departures.entry(call.callee).or_default();
        let variant = known.iter().position(|it| *it == departure).unwrap_or_else(|| {
            known.push(departure);
            known.len() - 1
        });
        let routine = self.unit.routine_address(Routine::Departure(call.callee, variant));

        let slots = arguments.len().max(results.len()) as u32;
        let record =
            self.passing_record(FIRST_SLOT_WORD + slots * SLOT_BYTES / self.unit.word.bytes());
        let context = self.word_of_pointer(self.context);
        self.write_field(context, record, CONTEXT, Region::Wind);
        let stored = self.write_slots(record, arguments);
        let routine = self.val(routine);
        self.call_runtime("mw_catch", &[record, routine], &[]);
        // A pointer may lie outside its object, whose base then has to stay.
        for word in
            stored.into_iter().filter(|&it| self.type_of(it) == self.word_type()).collect::<Vals>()
        {
            self.builder.effect(Op::KeepAlive, &[word]);
        }
        self.read_slots(record, &results)
    }

    pub fn define_departure(&mut self, Departure(call, types): Departure) {
        let record = self.builder.body.parameters()[0];
        let [context, stack] =
            [CONTEXT, wind::STACK].map(|it| self.read_field(record, it, Region::Wind));
        self.context = self.pointer_of_word(context);
        self.service(Service::Depart, &[stack]);
        let arguments = self.read_slots(record, &types);
        let site = Some(self.calling_site());
        let results = self.emit_call(Call { site, ..call }, &arguments);
        self.service(Service::Arrive, &[]);
        self.write_slots(record, &results);
        self.ret(&[]);
    }

    pub fn define_thread_entry(&mut self) {
        let function = self.builder.body.parameters()[0];
        let record = self.enter_from_c(0);
        let uniform = self.pass_uniformly(function, &[]);
        self.call_entry(&uniform);
        self.leave_for_c(record, None);
        self.ret(&[]);
    }

    fn slot(&mut self, record: Val, index: usize) -> Address {
        let offset = FIRST_SLOT_WORD * self.unit.word.bytes() + index as u32 * SLOT_BYTES;
        let offset = self.word(offset);
        self.address(record, offset, Region::Wind)
    }

    /// Returns what it has stored.
    fn write_slots(&mut self, record: Val, values: &[Val]) -> Vals {
        let write = |(index, &value): (usize, &Val)| {
            let is_address = self.builder.body[value].ty == Type::Address;
            let stored = if is_address { self.word_of_pointer(value) } else { value };
            assert!(self.type_of(stored).bits() <= 8 * SLOT_BYTES);
            let to = self.slot(record, index);
            self.write(stored, to);
            stored
        };
        values.iter().enumerate().map(write).collect()
    }

    fn read_slots(&mut self, record: Val, types: &[Type]) -> Vals {
        let read = |(index, &ty): (usize, &Type)| {
            let from = self.slot(record, index);
            match ty {
                Type::Scalar(scalar) => self.read(scalar, from),
                Type::Address => {
                    let word = self.read(Scalar::Int(self.unit.word.bits()), from);
                    self.pointer_of_word(word)
                }
            }
        };
        types.iter().enumerate().map(read).collect()
    }
}
