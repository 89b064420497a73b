//! Common sequences. Optimised code has most of them in place. Unoptimised code calls one copy of
//! each, as its time in LLVM depends on little but its size.

use super::{Code, Origin, routines::Routine};
use crate::lower::Consumer;
use milkwood_primitives::emitter::Val;

/// The routine of a fragment takes the current place after these parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::lower) enum Fragment {
    /// `(margin)`.
    TestStack,
    /// `(margin)`: the same, and takes an interrupt.
    Poll,
    /// `(bytes) -> address`.
    Bump,
    /// `(object, address, value)`.
    Barrier,
    /// `(start, vector) -> count`.
    Append,
}

impl Fragment {
    /// Its name, its number of parameters, and whether it has a result.
    pub fn shape(self) -> (&'static str, usize, bool) {
        match self {
            Self::TestStack => ("test-stack", 1, false),
            Self::Poll => ("poll", 1, false),
            Self::Bump => ("bump", 1, true),
            Self::Barrier => ("barrier", 3, false),
            Self::Append => ("append", 2, true),
        }
    }
}

impl Code<'_, '_> {
    pub fn fragment(&mut self, fragment: Fragment, arguments: &[Val]) -> Option<Val> {
        // LLVM could do nothing with a copy of unknown length.
        let is_optimised = self.unit.optimising() && fragment != Fragment::Append;
        // The quick generator takes no longer over this one than over a call.
        if is_optimised
            || (fragment == Fragment::TestStack && self.unit.consumer == Consumer::Quick)
        {
            return self.expand(fragment, arguments);
        }
        let arguments = [arguments, &[self.place()]].concat();
        self.call_routine(Routine::Fragment(fragment), &arguments).first().copied()
    }

    pub fn define_fragment(&mut self, fragment: Fragment) {
        let parameters = self.parameters();
        let (&place, arguments) = parameters.split_last().expect("it takes a place");
        self.origin = Origin::Index(place);
        let result = self.expand(fragment, arguments);
        self.ret(result.as_slice());
    }

    fn expand(&mut self, fragment: Fragment, given: &[Val]) -> Option<Val> {
        match fragment {
            Fragment::TestStack => self.expand_stack_test(given[0]),
            Fragment::Poll => self.expand_poll(given[0]),
            Fragment::Bump => return Some(self.expand_bump(given[0])),
            Fragment::Barrier => self.expand_barrier(given[0], given[1], given[2]),
            Fragment::Append => return Some(self.expand_append(given[0], given[1])),
        }
        None
    }
}
