//! Blocks, their exit functions, and cleanups.

use super::{
    calls::Uniform,
    code::{Code, Odds, Origin},
    convention::UNIFORM_WORDS,
    memory::Region,
    routines::Routine,
    values::Returned,
};
use crate::{Builtin, Cause, Place};
use milkwood_primitives::emitter::{Emitter, Service, Val, Vals};
use milkwood_runtime::{
    abi::{context, wind},
    model::word::FALSE,
};

/// The words of a block's record that follow those that the runtime knows.
const CONTEXT: u32 = wind::WORDS;
const FUNCTION: u32 = wind::WORDS + 1;
const COUNT_WORD: u32 = wind::WORDS + 2;

impl Code<'_, '_> {
    pub fn catch(&mut self, function: Val) -> Returned {
        let [entry, body] = [Routine::Exit, Routine::BlockBody].map(|routine| {
            let address = self.unit.routine_address(routine);
            self.val(address)
        });
        let exit = self.new_builtin(Builtin::Exit, &[entry]);
        let (record, previous) = self.push_record(exit, COUNT_WORD + 1);
        let (context, one) = (self.word_of_pointer(self.context), self.word(1));
        let fields = [(CONTEXT, context), (FUNCTION, function), (COUNT_WORD, self.count_word(one))];
        for (index, value) in fields {
            self.write_field(value, record, index, Region::Wind);
        }
        let call =
            self.call_library("mw_catch", &[record, body], Some(self.unit.pair_type().into()));
        let pair = self.results_of(call);
        self.write_context(previous, context::WIND);
        Returned::Counted { first: pair[0], count: pair[1] }
    }

    pub fn define_block_body(&mut self) {
        let record = self.val(self.function.get_params()[0]);
        let [context, function, count_word, exit] = [CONTEXT, FUNCTION, COUNT_WORD, wind::OBJECT]
            .map(|index| self.read_field(record, index, Region::Wind));
        self.context = self.pointer_of_word(context);
        let mut uniform = [self.unused_word(); UNIFORM_WORDS];
        uniform[..3].copy_from_slice(&[function, count_word, exit]);
        let returned = self.call_entry(&uniform);
        let pair = self.counted(returned);
        self.ret(&pair);
    }

    pub fn wind(&mut self, cleanup: Val) {
        let ((record, _), no_stack) = (self.push_record(cleanup, wind::WORDS), self.word(0));
        self.write_field(no_stack, record, wind::STACK, Region::Wind);
    }

    /// Pops the innermost record, and returns it.
    pub fn unwind(&mut self) -> Val {
        let record = self.read_context(context::WIND);
        let previous = self.read_field(record, wind::PREVIOUS, Region::Wind);
        self.write_context(previous, context::WIND);
        record
    }

    /// Returns the new record and the one before it.
    fn push_record(&mut self, object: Val, words: u32) -> (Val, Val) {
        let (record, previous) = (self.stack_words(words), self.read_context(context::WIND));
        self.write_field(previous, record, wind::PREVIOUS, Region::Wind);
        self.write_field(object, record, wind::OBJECT, Region::Wind);
        self.write_context(record, context::WIND);
        (record, previous)
    }

    pub fn define_exit(&mut self) {
        let uniform: Uniform = self.parameter_array();
        let [exit, count_word, first, ..] = uniform;
        self.origin = Origin::Caller(count_word, Place::UNKNOWN);
        let (target, has_cleanups) = self.find_block(exit);

        let count = self.count_in(count_word);
        let (none, nothing) = (self.equal(count, 0), self.word(FALSE));
        let first = self.select(none, nothing, first);
        self.write_buffer(1, &uniform[3..]);
        self.when(has_cleanups, Odds::Unknown, |code| {
            let held = code.hold(Returned::Counted { first, count });
            code.run_cleanups(target);
            code.release(held);
        });
        let in_error = self.read_context(context::IN_ERROR);
        let in_error = self.not_equal(in_error, 0);
        self.when(in_error, Odds::Seldom, |code| _ = code.service(Service::Recover, &[target]));
        let stack = self.read_field(target, wind::STACK, Region::Wind);
        self.call_library("mw_throw", &[stack, first, count], None);
        self.unreachable();
    }

    /// The record of the block that `exit` leaves, and whether any cleanup lies before it.
    fn find_block(&mut self, exit: Val) -> (Val, Val) {
        let (no, nothing) = (self.bit(false), self.word(FALSE));
        let innermost = self.read_context(context::WIND);
        let is_cleanup = |code: &mut Self, record| {
            let stack = code.read_field(record, wind::STACK, Region::Wind);
            code.equal(stack, 0)
        };
        let is_other = |code: &mut Self, state: &[Val]| {
            let ended = code.equal(state[0], 0);
            code.signal_if(ended, Cause::StaleExit, exit, nothing);
            let object = code.read_field(state[0], wind::OBJECT, Region::Wind);
            let (differs, cleanup) = (code.not_equal(object, exit), is_cleanup(code, state[0]));
            code.or(differs, cleanup)
        };
        let found = self.while_loop(&[innermost, no, no], is_other, |code, state| {
            let [previous, object] = [wind::PREVIOUS, wind::OBJECT]
                .map(|index| code.read_field(state[0], index, Region::Wind));
            let (cleanup, barrier) =
                (is_cleanup(code, state[0]), code.equal(object, wind::BARRIER));
            Vals::from([previous, code.or(state[1], cleanup), code.or(state[2], barrier)])
        });
        self.signal_if(found[2], Cause::ExitAcrossC, exit, nothing);
        (found[0], found[1])
    }

    fn run_cleanups(&mut self, target: Val) {
        self.test_stack(0);
        let remains = |code: &mut Self, _: &[Val]| {
            let innermost = code.read_context(context::WIND);
            code.not_equal(innermost, target)
        };
        self.while_loop(&[], remains, |code, _| {
            let record = code.unwind();
            let [function, stack] = [wind::OBJECT, wind::STACK]
                .map(|index| code.read_field(record, index, Region::Wind));
            let is_cleanup = code.equal(stack, 0);
            code.when(is_cleanup, Odds::Unknown, |code| {
                code.check_function(function, None);
                let uniform = code.pass_uniformly(function, &[]);
                code.call_entry(&uniform);
            });
            Vals::new()
        });
    }
}
