//! Accesses that other threads may race with. `docs/threads.md` has the memory model.

use crate::{
    Architecture,
    low::{Op, Race},
    lower::code::{
        Code, Odds,
        memory::{Address, Region},
        routines::Routine,
    },
};
use milkwood_primitives::{
    Role,
    emitter::{Emitter, Fence, Val, Vals},
};

impl Code<'_, '_> {
    /// Changes a slot, an element or a variable. If the value `may_be_new`, a thread that reads it
    /// finds its object filled in.
    pub fn assign(&mut self, value: Val, to: Address, may_be_new: bool) {
        let race = match self.race_for(self.type_of(value), to.region) {
            Race::Unordered if may_be_new && self.known(value).is_none() => Race::Release,
            other => other,
        };
        self.write_racing(value, to, race);
    }

    /// Precedes many stores of objects that may be new.
    pub fn publish(&mut self) {
        if self.unit.is_threaded {
            self.builder.effect(Op::Fence(Fence::Release), &[]);
        }
    }

    /// Returns what was there. Objects are compared as `equivalent?` does, since the optimiser may give
    /// a number another box.
    pub fn compare_and_swap(&mut self, at: Address, [old, new]: [Val; 2], is_object: bool) -> Val {
        let attempt = |code: &mut Self, expected: Val| {
            code.builder.value(Op::CompareAndSwap, &[at.pointer, expected, new], code.word_type())
        };
        let first = attempt(self, old);
        let found = if is_object {
            let is_other_box = |code: &mut Self, state: &[Val]| {
                let (differs, no) = (code.not_equal(state[0], state[1]), code.bit(false));
                let equivalent = code.unit.module.primitives.with_role(Role::Equivalent);
                let equivalent = equivalent.expect("the standard table has this role");
                code.either(
                    differs,
                    Odds::Seldom,
                    |code| code.primitive(equivalent, state)[0],
                    |_| no,
                )
            };
            self.while_loop(&[first, old], is_other_box, |code, state| {
                Vals::from_slice(&[attempt(code, state[0]), state[0]])
            })[0]
        } else {
            first
        };
        // Elsewhere a later plain load could pass its store.
        if !matches!(
            self.unit.options.target.architecture(),
            Architecture::X86_64 | Architecture::X86
        ) {
            self.builder.effect(Op::Fence(Fence::Full), &[]);
        }
        found
    }

    /// Copies `count` words, each of them whole. The two ends may overlap.
    pub fn copy_objects(&mut self, to: Address, from: Address, count: Val) {
        if self.unit.is_threaded {
            let [to, from] = [to, from].map(|it| self.word_of_pointer(it.pointer));
            self.call_routine(Routine::CopyWords, &[to, from, count]);
        } else {
            let bytes = self.words_to_bytes(count);
            self.copy(to, from, bytes);
        }
    }

    /// `memmove` may copy a word in pieces.
    pub fn define_copy_words(&mut self) {
        let [to, from, count] = self.parameter_array();
        self.publish();
        let is_downward = self.unsigned_less(from, to);
        let [zero, up, down] = [0, 1, u64::MAX].map(|it| self.val(self.unit.word(it)));
        let last = self.add(count, down);
        let [first, end, step] =
            [(last, zero), (down, count), (down, up)].map(|(a, b)| self.select(is_downward, a, b));
        let remains = |code: &mut Self, index: &[Val]| code.not_equal(index[0], end);
        self.while_loop(&[first], remains, |code, index| {
            let [to, from] = [to, from].map(|it| code.field_at(it, index[0], Region::Any));
            let word = code.read_word(from);
            code.assign(word, to, false);
            Vals::from_slice(&[code.add(index[0], step)])
        });
        self.ret(&[]);
    }
}
