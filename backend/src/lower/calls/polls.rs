//! The stack test, which in interruptible or threaded code is also the poll.

use crate::{
    Cause,
    low::{Op, passes::polls::Poll},
    lower::code::{
        Code, Odds,
        fragments::Fragment,
        memory::{Address, Region},
        routines::Routine,
    },
};
use milkwood_primitives::emitter::{Emitter, Service, Val};
use milkwood_runtime::abi::context;

impl Code<'_, '_> {
    /// Signals unless `margin` bytes of stack are left above the limit.
    pub fn test_stack(&mut self, margin: u64) {
        if margin != 0 || !self.stack_tested {
            // Only the host's code polls. Ours may be on its way to start a part or to signal.
            let polls = self.unit.polls() && self.source.is_some();
            let fragment = if polls { Fragment::Poll } else { Fragment::TestStack };
            let margin = self.word(margin);
            self.fragment(fragment, &[margin]);
            self.stack_tested = true;
        }
    }

    /// For a place that can be reached again and again without a call that tests the stack.
    pub fn poll(&mut self) {
        if self.unit.polls() {
            self.test_stack(0);
        }
    }

    /// At the start of a loop's header. A pass may find that an optional poll is not needed.
    pub fn poll_in_loop(&mut self, is_optional: bool) {
        let (header, tested) = (self.builder.current_block(), self.stack_tested);
        let start = self.builder.body.blocks[header].insts.len();
        self.forget_polls();
        self.poll();
        if is_optional {
            self.optional_polls.push(Poll { header, start });
            self.stack_tested = tested;
        }
    }

    /// The polls so far do not stand for those to come: in a loop, or past the end of a mask.
    pub fn forget_polls(&mut self) {
        self.stack_tested &= !self.unit.polls();
    }

    pub fn read_stack_pointer(&mut self) -> Val {
        self.builder.value(Op::StackPointer, &[], self.word_type())
    }

    pub fn expand_stack_test(&mut self, margin: Val) {
        let pointer = self.read_stack_pointer();
        let mut limit = self.read_context(context::STACK_LIMIT);
        if self.known_word(margin) != Some(0) {
            limit = self.add(limit, margin);
        }
        let exhausted = self.unsigned_less(pointer, limit);
        self.signal_when(exhausted, Cause::StackExhausted);
    }

    /// With one thread, the call that may return writes nothing, so a loop keeps what it has loaded.
    pub fn expand_poll(&mut self, margin: Val) {
        let mut lowest = self.read_stack_pointer();
        if self.known_word(margin) != Some(0) {
            lowest = self.subtract(lowest, margin);
        }
        let context = Address { pointer: self.context, region: Region::Poll };
        let offset = self.val(self.unit.word(u64::from(self.unit.word.bytes()).wrapping_neg()));
        let from = self.step(Op::Offset, context, offset);
        let limit = self.read_word(from);
        let fails = self.unsigned_less(lowest, limit);
        self.when(fails, Odds::NearlyNever, |code| {
            let cause = code.call_routine(Routine::Poll, &[margin])[0];
            let signals = code.not_equal(cause, 0);
            code.when(signals, Odds::Unknown, |code| code.signal_code(cause));
        });
    }

    pub fn define_poll(&mut self) {
        let [margin] = self.parameter_array();
        let interruptible = self.val(self.unit.word(self.unit.options.interruptible));
        let cause = match self.unit.is_threaded {
            true => self.service(Service::Safepoint, &[margin, interruptible]),
            false => self.service(Service::Poll, &[margin]),
        };
        self.ret(&[cause]);
    }
}
