//! Lets the instructions that work on many abstract objects share that work.
//!
//! If each of N calls went through N callees itself, inference would be quadratic. Instead an
//! operation on a large set is analysed like a function, with facts for its arguments and results.
//! Its body is the same operation on the set's two halves, which similar sets have in common.

use super::{
    Analysis, Key, Many, Set, Ty,
    calls::Arguments,
    facts::Mode,
    queue::{Reader, Task},
};
use crate::GenericId;
use smallvec::SmallVec;

/// An instruction goes through this many abstract objects itself.
const MOST_UNSHARED: usize = crate::threshold(16);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    LoadElements,
    StoreElements,
    LoadSlots,
    StoreSlots,
    Invoke,
    /// Calls functions as the added methods of a generic function.
    CallAdded,
    /// Calls generic functions as the next method of an added method.
    CallNext,
    AddMethod,
    RemoveMethod,
    /// Calls the declared methods of a large generic function. It has no set.
    Dispatch(GenericId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Shared {
    operation: Operation,
    set: Set,
    fixed_arguments: u32,
    has_more_arguments: bool,
}

impl Analysis<'_> {
    /// The results of `operation`, unless `set` is so small that the caller should go through it.
    #[inline]
    pub(super) fn share(
        &mut self,
        operation: Operation,
        set: Set,
        with: Arguments,
    ) -> Option<Many> {
        let is_large = self.facts.universe.sets.len(set) > MOST_UNSHARED;
        is_large.then(|| self.call_shared(operation, set, with))
    }

    pub(super) fn call_shared(&mut self, operation: Operation, set: Set, with: Arguments) -> Many {
        let (fixed_arguments, has_more_arguments) = (with.fixed.len() as u32, with.more.is_some());
        let shared = Shared { operation, set, fixed_arguments, has_more_arguments };
        let (index, is_new) = self.facts.shared.insert_full(shared);
        let id = index as u32;
        if self.facts.mode == Mode::Learning {
            let reader = Reader::new(Task::Shared(id));
            let mut grew = false;
            for (index, ty) in (0..).zip(with.fixed.iter().copied().chain(with.more)) {
                grew |= self.facts.learn(Key::SharedArgument(id, index), ty);
            }
            if self.facts.queue.resume(reader) || is_new {
                self.analyse_soon(reader);
            } else if grew {
                self.facts.queue.push(reader);
            }
        } else if is_new {
            // The facts no longer depend on the arguments, so one answer serves all.
            let anything = self.facts.universe.anything();
            let results = self.perform(shared, |_, _| anything);
            self.facts.set_many(Key::SharedResults(id), results);
        }
        self.facts.get_many(Key::SharedResults(id))
    }

    pub(super) fn analyse_shared(&mut self, id: u32) {
        let argument = |this: &mut Self, index| this.facts.get(Key::SharedArgument(id, index));
        let results = self.perform(self.facts.shared[id as usize], argument);
        self.facts.learn_many(Key::SharedResults(id), &results);
    }

    fn perform(&mut self, shared: Shared, argument: impl Fn(&mut Self, u32) -> Ty) -> Many {
        let universe = self.facts.universe.clone();
        let count = shared.fixed_arguments;
        let fixed: SmallVec<[_; 4]> = (0..count).map(|index| argument(self, index)).collect();
        let more = shared.has_more_arguments.then(|| argument(self, count));
        let arguments = Arguments { fixed: &fixed, more };
        if let Operation::Dispatch(generic) = shared.operation {
            return self.call_all_methods(generic, arguments);
        }
        let [lower, upper] = universe.sets.halves(shared.set).map(|half| {
            let value = match shared.operation {
                Operation::Invoke => return self.invoke(universe.ty(half), arguments),
                Operation::CallAdded => return self.call_added(half, arguments),
                Operation::CallNext => return self.call_next_in(half, None, arguments),
                Operation::LoadElements => self.load_elements(universe.ty(half)),
                Operation::LoadSlots => self.load_slots(half),
                Operation::StoreElements => {
                    self.store_elements(universe.ty(half), fixed[0]);
                    Ty::NOTHING
                }
                Operation::StoreSlots => {
                    self.store_slots(half, fixed[0]);
                    Ty::NOTHING
                }
                Operation::AddMethod | Operation::RemoveMethod => {
                    self.note_change(shared.operation, half, fixed[0])
                }
                Operation::Dispatch(_) => unreachable!("it has no halves"),
            };
            Many::any_number_of(value)
        });
        universe.join_many(&lower, &upper)
    }

    /// Like [`Self::share`] for an operation with one argument at most, and one result.
    #[inline]
    pub(super) fn share_one(&mut self, operation: Operation, set: Set, with: &[Ty]) -> Option<Ty> {
        let results = self.share(operation, set, Arguments { fixed: with, more: None })?;
        Some(self.facts.universe.from(&results, 0))
    }
}
