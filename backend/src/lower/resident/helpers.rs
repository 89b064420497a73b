//! The routines that only a running program has: those that find code, and save and resume frames.

use super::CALLBACKS;
use crate::{
    FuncId, Place,
    ir::frame,
    low::{self, Signature, Word},
    lower::{
        Unit,
        calls::{Uniform, convention::UNIFORM_WORDS, values::Returned},
        code::{Code, Odds, Origin, memory::Region, routines::Routine},
    },
};
use milkwood_primitives::emitter::{Scalar, Service, Val};
use milkwood_runtime::{
    abi::{self, context},
    model::{field, word::FALSE},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::lower) enum Helper {
    /// The entry that has a function compiled, and goes on there.
    LazyEntry,
    /// The entry that runs the first saved frame, whatever its arguments.
    Resume,
    /// `(code, count, doubles)`: saves a frame from the buffer.
    Save,
    /// `()`: runs the saved frames, and saves their results.
    Settle,
    /// `(code) -> object`, from C.
    Run,
    /// Tests that the stack has room for this body, and goes on there.
    LargeFrame(FuncId),
}

#[derive(Clone, Copy)]
enum Callback {
    Entry,
    Cell,
    Frame,
}

impl Helper {
    pub fn name(self) -> &'static str {
        match self {
            Self::LazyEntry => "lazy-entry",
            Self::Resume => "resume",
            Self::Save => "save",
            Self::Settle => "settle",
            Self::Run => "run",
            Self::LargeFrame(_) => "large-frame",
        }
    }
}

impl Unit<'_> {
    pub(in crate::lower) fn helper_signature(&self, helper: Helper) -> Signature {
        match helper {
            Helper::LazyEntry | Helper::Resume | Helper::LargeFrame(_) => self.uniform_signature(),
            Helper::Save => self.words_signature(3, 0),
            Helper::Settle => self.words_signature(0, 0),
            Helper::Run => Signature::new([self.low.word_type()], [self.low.word_type()]),
        }
    }
}

impl Code<'_, '_> {
    pub(in crate::lower) fn define_helper(&mut self, helper: Helper) {
        match helper {
            Helper::LazyEntry => {
                let uniform: Uniform = self.parameter_array();
                let count = self.count_in(uniform[1]);
                let code = self.ask_owner(Callback::Entry, uniform[0], Some(count));
                self.jump_to_code(code, &uniform);
            }
            Helper::Resume => self.define_resume(),
            Helper::Save => {
                self.checked_service(Service::Save, &self.parameters());
                self.ret(&[]);
            }
            Helper::Settle => {
                let returned = self.resume();
                self.save_values(frame::VALUES, returned);
                self.ret(&[]);
            }
            Helper::Run => {
                let code = self.builder.body.parameters()[0];
                let record = self.enter_from_c(0);
                let [first, _] = self.call_code(code);
                self.leave_for_c(record, Some(first));
                self.ret(&[first]);
            }
            Helper::LargeFrame(function) => {
                self.origin = Origin::Fixed(self.unit.module.functions[function].place);
                self.test_stack(self.unit.graph.stack_margin(Some(function)));
                self.jump_to_routine(Routine::Body(function), &self.parameters());
            }
        }
    }

    fn ask_owner(&mut self, callback: Callback, word: Val, buffered: Option<Val>) -> Val {
        let buffered = buffered.unwrap_or_else(|| self.word(0));
        let owner = self.val(Word::Bits(self.unit.placement().owner));
        let results = [self.unit.low.word_type()];
        self.call_runtime(CALLBACKS[callback as usize], &[owner, word, buffered], &results)[0]
    }

    /// The address of the body of a function that another unit has, or will have.
    pub(in crate::lower) fn code_of(&mut self, function: FuncId) -> Val {
        let cell = self.val(Word::Bits(self.unit.placement().cells[&function]));
        let code = self.read_field(cell, 0, Region::Any);
        let is_missing = self.equal(code, 0);
        let ask = |this: &mut Self| this.ask_owner(Callback::Cell, cell, None);
        self.either(is_missing, Odds::NearlyNever, ask, |_| code)
    }

    fn jump_to_code(&mut self, code: Val, words: &[Val]) {
        let (call, operands) = self.uniform_call(code, words);
        self.emit_tail_call(call, &operands);
    }

    /// Calls code that looks at none of its arguments.
    fn call_code(&mut self, code: Val) -> [Val; 2] {
        let words = [self.unused_word(); UNIFORM_WORDS];
        let ((call, operands), site) = (self.uniform_call(code, &words), Some(self.calling_site()));
        let pair = self.emit_call(low::Call { site, ..call }, &operands);
        [pair[0], pair[1]]
    }

    fn resume_entry(&mut self) -> Val {
        let code = self.unit.routine_address(Routine::Resident(Helper::Resume));
        self.val(code)
    }

    pub(in crate::lower) fn resume(&mut self) -> Returned {
        let code = self.resume_entry();
        let [first, count] = self.call_code(code);
        Returned::Counted { first, count }
    }

    pub(in crate::lower) fn jump_to_resume(&mut self) {
        let (code, words) = (self.resume_entry(), [self.unused_word(); UNIFORM_WORDS]);
        self.jump_to_code(code, &words);
    }

    fn define_resume(&mut self) {
        let saved = self.read_context(context::FRAMES);
        let element =
            |code: &mut Self, index| code.read_field(saved, field::ELEMENTS + index, Region::Any);
        let [number, inner] = [abi::frame::CODE, abi::frame::INNER].map(|it| element(self, it));
        self.write_context(inner, context::FRAMES);
        let number = self.unbox_integer(number);
        let number = self.and(number, u32::MAX);

        let has_values = self.equal(number, frame::VALUES);
        self.when(has_values, Odds::Unknown, |code| {
            let length = code.length(saved);
            let count = code.subtract(length, abi::frame::VALUES);
            let skipped = code.words_to_bytes(abi::frame::VALUES);
            let (start, values) = (code.word(0), code.add(saved, skipped));
            let nothing = code.word(FALSE);
            code.write_buffer(0, &[nothing]);
            code.copy_to_buffer(start, values, count);
            let first = code.read_buffer(0);
            code.ret(&[first, count]);
        });
        let is_block = self.equal(number, frame::BLOCK);
        self.when(is_block, Odds::Unknown, |code| {
            // Of the function of a block, only the entry is looked at.
            let (function, entry) = (code.stack_words(field::ENTRY + 1), code.resume_entry());
            code.write_field(entry, function, field::ENTRY, Region::Any);
            let exit = element(code, abi::frame::VALUES);
            let returned = code.catch_with(function, exit);
            let pair = code.counted(returned);
            code.ret(&pair);
        });
        let code = self.ask_owner(Callback::Frame, saved, None);
        let mut words = [self.unused_word(); UNIFORM_WORDS];
        words[2] = saved;
        self.jump_to_code(code, &words);
    }

    /// Saves `count` words of the buffer, of which those with a bit in `doubles` are raw.
    pub(in crate::lower) fn save_buffer(&mut self, frame: u32, count: Val, doubles: u64) {
        let number = i64::from(self.unit.placement().number) << 32 | i64::from(frame);
        let arguments = [self.val(self.unit.integer(number)), count, self.word(doubles)];
        self.call_routine(Routine::Resident(Helper::Save), &arguments);
    }

    pub(in crate::lower) fn save_values(&mut self, frame: u32, returned: Returned) {
        let [first, count] = self.counted(returned);
        self.write_buffer(0, &[first]);
        self.save_buffer(frame, count, 0);
    }

    pub(in crate::lower) fn settle(&mut self) {
        let site = Some(self.calling_site());
        let call = self.routine_call(Routine::Resident(Helper::Settle), site);
        self.emit_call(call, &[self.context]);
    }

    pub(in crate::lower) fn has_frames(&mut self) -> Val {
        let frames = self.read_context(context::FRAMES);
        self.not_equal(frames, FALSE)
    }

    pub(in crate::lower) fn is_invalid(&mut self) -> Val {
        let flag = self.val(Word::Bits(self.unit.placement().invalid));
        let flag = self.field(flag, 0, Region::Any);
        let flag = self.read(Scalar::Int(8), flag);
        self.not_equal(flag, 0)
    }

    /// Returns, with results that no caller looks at. Ends the block.
    pub(in crate::lower) fn abandon(&mut self) {
        self.origin = Origin::Fixed(Place::UNKNOWN);
        let signature = &self.unit.low[self.unit.signature_of(self.symbol)];
        let types: Vec<_> = signature.result_types().collect();
        let blank = |ty| self.builder.constant(ty, low::Constant::Undefined);
        let results: Vec<_> = types.into_iter().map(blank).collect();
        self.ret(&results);
    }
}
