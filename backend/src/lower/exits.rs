//! Blocks, their exit functions, and cleanups.

use super::{
    calls::Uniform,
    code::{Code, Odds, Origin},
    convention::UNIFORM_WORDS,
    memory::Region,
    routines::{Routine, internal_name},
    values::{Held, Returned},
};
use crate::{Architecture, Builtin, Cause, Place};
use inkwell::{module::Linkage, values::FunctionValue};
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
        let frame = self.read_stack_pointer();
        let (record, _) = self.push_record(frame, wind::WORDS);
        self.write_field(cleanup, record, CLEANUP, Region::Wind);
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
        let onward = self.define_onward();
        let uniform: Uniform = self.parameter_array();
        let [exit, count_word, first, ..] = uniform;
        self.origin = Origin::Caller(count_word, Place::UNKNOWN);
        let (innermost, target) = self.find_block(exit);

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
                code.when(moves, Odds::NearlyNever, |code| code.unwind_to(record, passage, onward));
                code.run_cleanup();
            });
            code.release(values);
        });
        self.arrive(target, first, count);
    }

    /// Defines `(context)`, which goes on with an exit from the frame of the innermost cleanup.
    fn define_onward(&mut self) -> FunctionValue<'c> {
        let (unit, resume) = (&*self.unit, self.current_block());
        let (name, prototype) = (internal_name("", ".onward"), unit.words_prototype(0, None));
        let onward = unit.llvm.add_function(&name, prototype, Some(Linkage::Internal));
        unit.add_common_attributes(onward);

        let mut code = Code::new(self.unit, onward);
        let words: Vals = (0..2 + Held::WORDS).map(|index| code.read_buffer(index)).collect();
        let (count_word, target, values) = (words[0], words[1], Held::from_words(&words[2..]));
        code.origin = Origin::Caller(count_word, Place::UNKNOWN);
        code.run_cleanup();
        let passage = Passage { count_word, target, values };
        code.for_each_cleanup(target, |code, record| code.unwind_to(record, passage, onward));
        let returned = code.release(values);
        let [first, count] = code.counted(returned);
        code.arrive(target, first, count);

        self.unit.builder.position_at_end(resume);
        onward
    }

    /// The innermost record, and that of the block that `exit` leaves.
    fn find_block(&mut self, exit: Val) -> (Val, Val) {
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
            code.when(is_entry, Odds::NearlyNever, |code| code.refuse_exit(exit));
            Vals::from_slice(&[code.read_field(state[0], wind::PREVIOUS, Region::Wind)])
        });
        (innermost, found[0])
    }

    /// Signals that the block of `exit` is not inside the innermost entry from C.
    fn refuse_exit(&mut self, exit: Val) {
        let (has_block, nothing) = (self.service(Service::HasBlock, &[exit]), self.word(FALSE));
        let is_beyond = self.not_equal(has_block, 0);
        self.signal_if(is_beyond, Cause::ExitAcrossC, exit, nothing);
        self.signal(Cause::StaleExit, exit, nothing);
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
                if code.current_block().get_terminator().is_none() {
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
    fn unwind_to(&mut self, record: Val, passage: Passage, onward: FunctionValue<'c>) {
        let Passage { count_word, target, values } = passage;
        let words: Vals = [count_word, target].into_iter().chain(values.words()).collect();
        self.write_buffer(0, &words);
        let frame = self.read_field(record, FRAME, Region::Wind);
        let saved = self.read_field(target, wind::STACK, Region::Wind);
        let onward = self.unit.address_of(onward.as_global_value());
        let onward = self.val(onward);
        self.service(Service::Unwind, &[record, frame, saved, onward]);
        self.unreachable();
    }

    /// Pops the innermost record, and calls its cleanup.
    fn run_cleanup(&mut self) {
        let record = self.unwind();
        let function = self.read_field(record, CLEANUP, Region::Wind);
        self.check_function(function, None);
        let uniform = self.pass_uniformly(function, &[]);
        self.call_entry(&uniform);
    }

    /// Returns from the block with this record. Ends the block.
    fn arrive(&mut self, target: Val, first: Val, count: Val) {
        let in_error = self.is_in_error();
        self.when(in_error, Odds::Seldom, |code| _ = code.service(Service::Recover, &[target]));
        let stack = self.read_field(target, wind::STACK, Region::Wind);
        self.call_library("mw_throw", &[stack, first, count], None);
        self.unreachable();
    }

    fn is_in_error(&mut self) -> Val {
        let in_error = self.read_context(context::IN_ERROR);
        self.not_equal(in_error, 0)
    }

    pub fn read_stack_pointer(&mut self) -> Val {
        let register = match self.unit.options.target.architecture() {
            Architecture::X86_64 => "rsp",
            Architecture::X86 => "esp",
            Architecture::AArch64 | Architecture::Arm | Architecture::RiscV64 => "sp",
        };
        let (llvm, word) = (self.unit.context, self.unit.word_type.into());
        let register = llvm.metadata_node(&[llvm.metadata_string(register).into()]);
        let call = self.intrinsic("llvm.read_register", &[word], &[register.into()]);
        self.results_of(call)[0]
    }
}
