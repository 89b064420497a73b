//! Signalling errors, and calling the runtime's services, which may fail.

use crate::{
    Cause, Place,
    low::{self, Callee, Linkage, Signature, Type},
    lower::code::{Code, Odds, Origin, routines::Routine},
};
use milkwood_primitives::emitter::{Emitter, Memory, Service, Val};
use milkwood_runtime::{
    abi::{
        Effects,
        call_sites::{HANDLING, SILENT},
        context,
    },
    model::{field, word::FALSE},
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
        let module = self.unit.module;
        if module.error_function.is_none()
            && !module.is_resident()
            && self.unit.signals <= MOST_DIRECT_REPORTS
        {
            let cause = self.word(cause as u32);
            let report = self.report(cause, value, detail, place);
            self.service(Service::Unhandled, &report);
            return;
        }
        let shifted = self.shift_left(place, CAUSE_BITS);
        let site = self.or(shifted, cause as u32);
        if [value, detail].iter().all(|&object| self.known_word(object) == Some(FALSE)) {
            self.call_routine(Routine::SignalPlain, &[site]);
        } else {
            self.call_routine(Routine::Signal, &[site, value, detail]);
        }
    }

    /// Signals the cause with this code, which has neither a value nor a detail. Ends the block.
    pub fn signal_code(&mut self, cause: Val) {
        let place = self.place();
        let shifted = self.shift_left(place, CAUSE_BITS);
        let site = self.or(shifted, cause);
        self.call_routine(Routine::SignalPlain, &[site]);
    }

    /// The arguments of the services that take note of an error.
    fn report(&mut self, cause: Val, value: Val, detail: Val, place: Val) -> [Val; 5] {
        let record = self.unit.module_record();
        [cause, value, detail, self.val(record), place]
    }

    pub fn define_plain_signal(&mut self) {
        let ([site], nothing) = (self.parameter_array(), self.word(FALSE));
        self.call_routine(Routine::Signal, &[site, nothing, nothing]);
    }

    pub fn define_failure_signal(&mut self) {
        let [place] = self.parameter_array();
        let fields = [context::FAILURE_CAUSE, context::FAILURE_VALUE, context::FAILURE_DETAIL];
        let [cause, value, detail] = fields.map(|field| self.read_context(field));
        let shifted = self.shift_left(place, CAUSE_BITS);
        let site = self.or(shifted, cause);
        self.call_routine(Routine::Signal, &[site, value, detail]);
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
                let index = code.add(cause, field::ELEMENTS);
                let symbol = code.load_word(symbols, index, Memory::Immutable);
                let call = code.pass_uniformly(handler, &[symbol, value, detail]);
                let usual = code.signalling;
                code.signalling = usual.map(|site| site | HANDLING);
                code.call_entry(&call);
                code.signalling = usual;
            });
        }
        self.service(Service::Unhandled, &report);
    }

    /// Calls a service, and signals if it fails.
    pub fn checked_service(&mut self, service: Service, arguments: &[Val]) -> Val {
        let result = self.service(service, arguments);
        if service.effects() == Effects::Collects {
            let failed = self.equal(result, 0);
            self.when(failed, Odds::Unknown, |code| {
                let place = code.place();
                code.call_routine(Routine::SignalFailure, &[place]);
            });
        }
        result
    }

    pub fn service(&mut self, service: Service, arguments: &[Val]) -> Val {
        match service {
            Service::Leave | Service::BeginError | Service::Unhandled | Service::Write => {}
            Service::AllocateManual | Service::DispatchMisses | Service::Poll => {}
            Service::Safepoint
            | Service::Depart
            | Service::Arrive
            | Service::Sleep
            | Service::GiveWay => {}
            Service::MakeGeneric => self.unit.require_dispatch(),
            _ => self.unit.require_heap(),
        }
        let word = self.unit.low.word_type();
        let parameters = [Type::Address].into_iter().chain(arguments.iter().map(|_| word));
        let symbol = self.unit.external(
            service.symbol(),
            Linkage::Library,
            Signature::new(parameters, [word]),
        );
        let effects = match service.effects() {
            Effects::Reads => low::Effects::Caches,
            Effects::Writes => low::Effects::Writes,
            Effects::Waits if !self.unit.is_threaded && service != Service::Arrive => {
                low::Effects::Writes
            }
            Effects::Waits | Effects::Collects => low::Effects::Collects,
            Effects::Ends => low::Effects::Ends,
        };
        self.unit.function_mut(symbol).is_cold = effects == low::Effects::Ends;
        let site = match service {
            Service::BeginError | Service::Unhandled => {
                Some(self.signalling_site().unwrap_or(SILENT))
            }
            Service::Backtrace => Some(self.calling_site()),
            _ => None,
        };
        let (callee, signature) = (Callee::Direct(symbol), self.unit.signature_of(symbol));
        self.emit_call(
            low::Call { callee, signature, effects, site },
            &self.after_context(arguments),
        )[0]
    }
}
