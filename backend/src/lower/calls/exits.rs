//! Blocks, their exit functions, and cleanups.

use super::{
    Uniform,
    convention::UNIFORM_WORDS,
    values::{Held, Returned},
};
use crate::{
    Builtin, Place,
    lower::code::{Code, Odds, Origin, memory::Region, routines::Routine},
};
use milkwood_primitives::emitter::{Emitter, Service, Val, Vals};
use milkwood_runtime::{
    abi::{context, wind},
    model::word::FALSE,
};

/// The words of a block's record that follow those that the runtime knows.
const CONTEXT: u32 = wind::WORDS;
const FUNCTION: u32 = wind::WORDS + 1;
const COUNT_WORD: u32 = wind::WORDS + 2;

/// A cleanup's record has the stack pointer of its frame where a block's has its exit function.
/// The two are never equal, so the search for a block needs no other test.
const FRAME: u32 = wind::OBJECT;
const CLEANUP: u32 = wind::STACK;

/// An exit this close to its block calls the cleanups from where it is, unless it leaves an error.
const NEAR_BYTES: u64 = 2048;

/// An exit on its way to its block.
#[derive(Clone, Copy)]
struct Passage {
    count_word: Val,
    /// The block's record.
    target: Val,
    values: Held,
}

impl<'c> Code<'_, 'c> {
    pub fn catch(&mut self, function: Val) -> Returned {
        let exit = self.new_exit();
        self.catch_with(function, exit)
    }

    pub fn new_exit(&mut self) -> Val {
        let entry = self.unit.routine_address(Routine::Exit);
        let entry = self.val(entry);
        self.new_builtin(Builtin::Exit, &[entry])
    }

    pub fn catch_with(&mut self, function: Val, exit: Val) -> Returned {
        let body = self.unit.routine_address(Routine::BlockBody);
        let body = self.val(body);
        let (record, previous) = self.push_record(exit, COUNT_WORD + 1);
        let (context, one) = (self.word_of_pointer(self.context), self.word(1));
        let fields = [(CONTEXT, context), (FUNCTION, function), (COUNT_WORD, self.count_word(one))];
        for (index, value) in fields {
            self.write_field(value, record, index, Region::Wind);
        }
        let pair = self.call_runtime("mw_catch", &[record, body], &[self.unit.low.word_type(); 2]);
        self.write_context(previous, context::WIND);
        Returned::Counted { first: pair[0], count: pair[1] }
    }

    pub fn define_block_body(&mut self) {
        let record = self.builder.body.parameters()[0];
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
        let frame = self.read_stack_pointer();
        let (record, _) = self.push_record(frame, wind::WORDS);
        self.write_field(cleanup, record, CLEANUP, Region::Wind);
    }

    /// An exit takes its record for neither a block nor a cleanup, and just pops it.
    pub fn mask(&mut self) {
        let mark = self.word(wind::MASK);
        self.push_record(mark, wind::OBJECT + 1);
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
        let [_, count_word, first, ..] = uniform;
        self.origin = Origin::Caller(count_word, Place::UNKNOWN);
        let (innermost, target) = self.find_block(&uniform);

        let count = self.count_in(count_word);
        let (none, nothing) = (self.equal(count, 0), self.word(FALSE));
        let first = self.select(none, nothing, first);
        self.write_buffer(1, &uniform[3..]);
        let passes_others = self.not_equal(innermost, target);
        self.when(passes_others, Odds::Unknown, |code| {
            let values = code.hold(Returned::Counted { first, count });
            let (here, near) = (code.read_stack_pointer(), code.word(NEAR_BYTES));
            let distance = code.subtract(target, here);
            let (is_far, in_error) = (code.unsigned_less(near, distance), code.is_in_error());
            let moves = code.or(is_far, in_error);
            code.for_each_cleanup(target, |code, record| {
                let passage = Passage { count_word, target, values };
                code.when(moves, Odds::NearlyNever, |code| code.unwind_to(record, passage));
                code.run_cleanup();
            });
            code.release(values);
        });
        self.arrive(target, first, count);
    }

    pub fn define_onward(&mut self) {
        let words: Vals = (0..2 + Held::WORDS).map(|index| self.read_buffer(index)).collect();
        let (count_word, target, values) = (words[0], words[1], Held::from_words(&words[2..]));
        self.origin = Origin::Caller(count_word, Place::UNKNOWN);
        self.run_cleanup();
        let passage = Passage { count_word, target, values };
        self.for_each_cleanup(target, |code, record| code.unwind_to(record, passage));
        let returned = self.release(values);
        let [first, count] = self.counted(returned);
        self.arrive(target, first, count);
    }

    /// The innermost record, and that of the block that this call of an exit leaves.
    fn find_block(&mut self, uniform: &Uniform) -> (Val, Val) {
        let exit = uniform[0];
        let (innermost, here) = (self.read_context(context::WIND), self.read_stack_pointer());
        let was_jumped_over = self.unsigned_less(innermost, here);
        let forget = |code: &mut Self| {
            code.service(Service::ForgetEntries, &[here]);
            code.read_context(context::WIND)
        };
        let innermost = self.either(was_jumped_over, Odds::NearlyNever, forget, |_| innermost);

        let object = |code: &mut Self, record| code.read_field(record, wind::OBJECT, Region::Wind);
        let is_other = |code: &mut Self, state: &[Val]| {
            let object = object(code, state[0]);
            code.not_equal(object, exit)
        };
        let found = self.while_loop(&[innermost], is_other, |code, state| {
            let object = object(code, state[0]);
            let is_entry = code.equal(object, wind::BARRIER);
            code.when(is_entry, Odds::NearlyNever, |code| code.leave_coroutine(uniform));
            Vals::from_slice(&[code.read_field(state[0], wind::PREVIOUS, Region::Wind)])
        });
        (innermost, found[0])
    }

    /// Pops the records before `target`, but leaves that of a cleanup to `visit`.
    fn for_each_cleanup(&mut self, target: Val, mut visit: impl FnMut(&mut Self, Val)) {
        let here = self.read_stack_pointer();
        let distance = self.subtract(target, here);
        let remains = |code: &mut Self, state: &[Val]| code.not_equal(state[0], target);
        let innermost = self.read_context(context::WIND);
        self.while_loop(&[innermost], remains, |code, state| {
            let frame = code.read_field(state[0], FRAME, Region::Wind);
            let offset = code.subtract(frame, here);
            let is_cleanup = code.unsigned_less(offset, distance);
            let next = code.block("next");
            code.when(is_cleanup, Odds::Unknown, |code| {
                visit(code, state[0]);
                if !code.builder.has_ended() {
                    code.jump(next);
                }
            });
            code.unwind();
            code.jump(next);
            code.start(next);
            Vals::from_slice(&[code.read_context(context::WIND)])
        });
    }

    /// Gives up the frames below that of the cleanup with this record. Ends the block.
    fn unwind_to(&mut self, record: Val, passage: Passage) {
        let Passage { count_word, target, values } = passage;
        let words: Vals = [count_word, target].into_iter().chain(values.words()).collect();
        self.write_buffer(0, &words);
        let frame = self.read_field(record, FRAME, Region::Wind);
        let saved = self.read_field(target, wind::STACK, Region::Wind);
        let onward = self.unit.routine_address(Routine::Onward);
        let onward = self.val(onward);
        self.service(Service::Unwind, &[record, frame, saved, onward]);
    }

    /// Calls the cleanup of the innermost record. That is popped first, or else serves as the
    /// cleanup's mask.
    fn run_cleanup(&mut self) {
        let masks = self.unit.options.interruptible;
        let record = if masks { self.read_context(context::WIND) } else { self.unwind() };
        if masks {
            let mark = self.word(wind::MASK);
            self.write_field(mark, record, wind::OBJECT, Region::Wind);
        }
        let function = self.read_field(record, CLEANUP, Region::Wind);
        self.check_function(function, None);
        let uniform = self.pass_uniformly(function, &[]);
        self.call_entry(&uniform);
        if masks {
            self.unwind();
        }
    }

    /// Returns from the block with this record. Ends the block.
    fn arrive(&mut self, target: Val, first: Val, count: Val) {
        let in_error = self.is_in_error();
        self.when(in_error, Odds::Seldom, |code| _ = code.service(Service::Recover, &[target]));
        let stack = self.read_field(target, wind::STACK, Region::Wind);
        self.call_runtime("mw_throw", &[stack, first, count], &[]);
        self.unreachable();
    }

    fn is_in_error(&mut self) -> Val {
        let in_error = self.read_context(context::IN_ERROR);
        self.not_equal(in_error, 0)
    }
}
