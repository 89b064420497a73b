//! What a backtrace learns from each return address. See `abi::call_sites`.

use crate::{
    Place, System,
    low::{Definition, Linkage, Word},
    lower::{
        Consumer, Unit,
        code::{Code, Origin, routines::Routine},
    },
};
use milkwood_runtime::abi::call_sites::{AT_CALL, FOR_CALLER, PLACE_SHIFT, SILENT};

impl Unit<'_> {
    /// The address of the list of tables, or zero where there are no backtraces.
    pub fn call_site_tables(&mut self) -> Word {
        // Other passes could move or drop the labels of the calls.
        if self.options.target.system() != System::Linux || self.consumer == Consumer::OtherPipeline
        {
            return Word::ZERO;
        }
        self.low.add("mw_calls".into(), Linkage::Private, Definition::CallSites).into()
    }
}

impl Routine {
    /// The site of every call in a routine that signals for its caller.
    pub fn signalling_site(self) -> Option<u32> {
        use Routine::*;
        match self {
            Signal | SignalPlain | SignalFailure | Fragment(_) | Allocate | Divert => {
                Some(FOR_CALLER)
            }
            WrongCount | CheckArguments { .. } | Optionals(_) => Some(FOR_CALLER | AT_CALL),
            Body(_) | Entry(_) | Remember | Fill | Exit | Onward | BlockBody | Resolve
            | Probe(_) | Poll | Resident(_) => None,
            CopyWords | CoroutineBody | Departure(..) | ThreadEntry => None,
        }
    }

    pub fn refuses_arguments(self) -> bool {
        self.signalling_site().is_some_and(|site| site & AT_CALL != 0)
    }
}

impl Code<'_, '_> {
    /// The site of a call that runs the host's code, or asks for a backtrace.
    pub fn calling_site(&mut self) -> u32 {
        match (self.source, self.origin) {
            // What stands in front of a function in a resident unit has no frame to show.
            (Some(source), Origin::Fixed(Place::UNKNOWN)) if self.unit.is_front(source) => SILENT,
            (Some(_), Origin::Fixed(place)) => self.place_index(place) << PLACE_SHIFT,
            _ => self.signalling.unwrap_or(SILENT),
        }
    }

    /// Code without a place goes by its function.
    pub fn place_index(&mut self, place: Place) -> u32 {
        let own = self.source.map(|function| self.unit.module.functions[function].place);
        let place = own.filter(|_| place == Place::UNKNOWN).unwrap_or(place);
        self.unit.place_index(place, self.source)
    }

    /// The site of a call that signals. Most need none, since the error has their place.
    pub fn signalling_site(&self) -> Option<u32> {
        self.signalling.or(matches!(self.origin, Origin::Caller(..)).then_some(AT_CALL))
    }
}
