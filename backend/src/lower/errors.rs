//! Signalling errors, testing the stack, and calling the runtime's services, which may fail.

use super::{
    code::{Code, Odds, Origin},
    fragments::Fragment,
    memory::Access,
    routines::Routine,
};
use crate::{Architecture, Cause, Place};
use inkwell::values::CallSiteValue;
use milkwood_primitives::emitter::{Emitter, Memory, Service, Val};
use milkwood_runtime::{
    abi::{Effects, context},
    model::word::FALSE,
};

/// A site is one word: the index of a place, above the code of a cause.
const CAUSE_BITS: u32 = 5;
const _: () = assert!(Cause::ALL.len() <= 1 << CAUSE_BITS);

/// A small module is compiled sooner without the routines that signal.
const MOST_DIRECT_REPORTS: usize = 12;

impl<'c> Code<'_, 'c> {
    /// The index of the current place.
    pub fn place(&mut self) -> Val {
        match self.origin {
            Origin::Fixed(place) => self.shared_place(place),
            Origin::Caller(count_word, Place::UNKNOWN) => self.place_in(count_word),
            Origin::Caller(count_word, fallback) => {
                let fallback = self.shared_place(fallback);
                self.caller_place(count_word, fallback)
            }
            Origin::Index(index) => index,
        }
    }

    pub fn caller_place(&mut self, count_word: Val, fallback: Val) -> Val {
        let caller = self.place_in(count_word);
        let unknown = self.equal(caller, 0);
        self.select(unknown, fallback, caller)
    }

    /// Ends the block.
    pub fn signal(&mut self, cause: Cause, value: Val, detail: Val) {
        let place = self.place();
        self.unit.signals += 1;
        if self.unit.module.error_function.is_none() && self.unit.signals <= MOST_DIRECT_REPORTS {
            let cause = self.word(cause as u32);
            let report = self.report(cause, value, detail, place);
            let call = self.service_call(Service::Unhandled, &report);
            return self.end_in_error(call);
        }
        let shifted = self.shift_left(place, CAUSE_BITS);
        let site = self.or(shifted, cause as u32);
        if [value, detail].iter().all(|&object| self.known_word(object) == Some(FALSE)) {
            self.leave_through(Routine::SignalPlain, &[site]);
        } else {
            self.leave_through(Routine::Signal, &[site, value, detail]);
        }
    }

    /// The arguments of the services that take note of an error.
    fn report(&mut self, cause: Val, value: Val, detail: Val, place: Val) -> [Val; 5] {
        let record = self.unit.module_record();
        [cause, value, detail, self.val(record), place]
    }

    pub fn leave_through(&mut self, routine: Routine, arguments: &[Val]) {
        let call = self.call_routine(routine, arguments);
        self.end_in_error(call);
    }

    /// What the error function writes is never seen here. To say so lets LLVM find that a function
    /// with checks only reads memory; since it may not return, a call of it still stays.
    fn end_in_error(&mut self, call: CallSiteValue<'c>) {
        // Unoptimised instruction selection drops any unused call that only reads.
        if self.unit.optimising() {
            self.limit_access(call, Access::READS);
        }
        self.unreachable();
    }

    pub fn define_plain_signal(&mut self) {
        let ([site], nothing) = (self.parameter_array(), self.word(FALSE));
        self.call_routine(Routine::Signal, &[site, nothing, nothing]);
        self.unreachable();
    }

    pub fn define_failure_signal(&mut self) {
        let [place] = self.parameter_array();
        let fields = [context::FAILURE_CAUSE, context::FAILURE_VALUE, context::FAILURE_DETAIL];
        let [cause, value, detail] = fields.map(|field| self.read_context(field));
        let shifted = self.shift_left(place, CAUSE_BITS);
        let site = self.or(shifted, cause);
        self.call_routine(Routine::Signal, &[site, value, detail]);
        self.unreachable();
    }

    pub fn define_signal(&mut self) {
        let [site, value, detail] = self.parameter_array();
        let cause = self.and(site, (1_u32 << CAUSE_BITS) - 1);
        let place = self.unsigned_shift_right(site, CAUSE_BITS);
        let report = self.report(cause, value, detail, place);
        self.origin = Origin::Index(place);
        if let Some(handler) = self.unit.module.error_function {
            let reaches_handler = self.not_equal(cause, Cause::Failure as u32);
            self.when(reaches_handler, Odds::Unknown, |code| {
                // An error function that fails in turn recurs through here.
                let has_no_reserve = code.not_equal(cause, Cause::StackExhausted as u32);
                code.when(has_no_reserve, Odds::Unknown, |code| code.test_stack(0));
                code.service(Service::BeginError, &report);
                let symbols = code.unit.cause_symbols();
                let (handler, symbols) = (code.constant_value(handler), code.val(symbols));
                let symbol = code.load_word(symbols, cause, Memory::Immutable);
                let call = code.pass_uniformly(handler, &[symbol, value, detail]);
                code.call_entry(&call);
            });
        }
        self.service(Service::Unhandled, &report);
        self.unreachable();
    }

    /// Signals unless `margin` bytes of stack are left above the limit.
    pub fn test_stack(&mut self, margin: u64) {
        if margin != 0 || !self.stack_tested {
            let margin = self.word(margin);
            self.fragment(Fragment::TestStack, &[margin]);
            self.stack_tested = true;
        }
    }

    pub fn expand_stack_test(&mut self, margin: Val) {
        let register = match self.unit.options.target.architecture() {
            Architecture::X86_64 => "rsp",
            Architecture::X86 => "esp",
            Architecture::AArch64 | Architecture::Arm | Architecture::RiscV64 => "sp",
        };
        let (llvm, word) = (self.unit.context, self.unit.word_type.into());
        let register = llvm.metadata_node(&[llvm.metadata_string(register).into()]);
        let call = self.intrinsic("llvm.read_register", &[word], &[register.into()]);
        let (pointer, mut limit) =
            (self.results_of(call)[0], self.read_context(context::STACK_LIMIT));
        if self.known_word(margin) != Some(0) {
            limit = self.add(limit, margin);
        }
        let exhausted = self.unsigned_less(pointer, limit);
        self.signal_when(exhausted, Cause::StackExhausted);
    }

    /// Calls a service, and signals if it fails.
    pub fn checked_service(&mut self, service: Service, arguments: &[Val]) -> Val {
        let result = self.service(service, arguments);
        if service.effects() == Effects::Collects {
            self.keep_bases();
            let failed = self.equal(result, 0);
            self.when(failed, Odds::Unknown, |code| {
                let place = code.place();
                code.leave_through(Routine::SignalFailure, &[place]);
            });
        }
        result
    }

    pub fn service(&mut self, service: Service, arguments: &[Val]) -> Val {
        let call = self.service_call(service, arguments);
        self.results_of(call)[0]
    }

    fn service_call(&mut self, service: Service, arguments: &[Val]) -> CallSiteValue<'c> {
        match service {
            Service::Leave | Service::BeginError | Service::Unhandled | Service::Write => {}
            Service::AllocateManual | Service::DispatchMisses => {}
            Service::MakeGeneric => self.unit.require_dispatch(),
            _ => self.unit.require_heap(),
        }
        let prototype =
            self.unit.words_prototype(arguments.len(), Some(self.unit.word_type.into()));
        let callee = self.unit.c_symbol(service.symbol(), prototype);
        self.uses_context = true;
        let arguments = self.after_context(arguments);
        let call =
            self.call_pointer(prototype, callee.as_global_value().as_pointer_value(), &arguments);
        match service.effects() {
            Effects::Reads => self.tame(call, Access::READS),
            Effects::Ends => self.add_attributes(call, &["cold", "noreturn", "nounwind"]),
            Effects::Writes | Effects::Collects => {}
        }
        call
    }
}
