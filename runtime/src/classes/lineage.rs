//! The ancestors and slots of a class, worked out when they are first asked for.

use super::Classes;
use crate::abi::REPEATED_SLOT;
use crate::model::{self, Builtin, Layout, Representation, Types};
use crate::object::{NATIVE, scatter};
use crate::views::Class;
use alloc::{boxed::Box, vec, vec::Vec};
use core::ptr;
use core::sync::atomic::{AtomicPtr, Ordering};

/// What follows from a class's superclasses.
pub(crate) struct Lineage {
    pub precedence: Vec<u32>,
    owners: Vec<u32>,
    /// An open hash table of the precedence list, at most half full.
    ancestors: Box<[Option<Ancestor>]>,
    /// The word of each slot of each owner, in order. For a repeated slot it is the length's.
    slot_words: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Ancestor {
    id: u32,
    /// Its part of `slot_words`.
    first_slot: u32,
    slot_count: u32,
}

impl Lineage {
    /// Where `id` is in `ancestors`, or would go.
    #[inline]
    fn position(&self, id: u32) -> usize {
        let mask = self.ancestors.len() - 1;
        let mut index = scatter(id.into()) & mask;
        while self.ancestors[index].is_some_and(|ancestor| ancestor.id != id) {
            index = (index + 1) & mask;
        }
        index
    }

    pub fn inherits(&self, ancestor: u32) -> bool {
        self.ancestors[self.position(ancestor)].is_some()
    }

    pub fn slot_word(&self, owner: u32, index: usize) -> Option<u32> {
        let owner = self.ancestors[self.position(owner)]?;
        (index < owner.slot_count as usize)
            .then(|| self.slot_words[owner.first_slot as usize + index])
    }
}

/// Threads may race to set it, and all get the first one's.
#[derive(Default)]
pub(super) struct Lazy(AtomicPtr<Lineage>);

impl Lazy {
    #[inline]
    fn get(&self) -> Option<&Lineage> {
        // SAFETY: it is null, or a box that lasts as long as this does.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    pub fn set(&self, lineage: Box<Lineage>) {
        let (none, new) = (ptr::null_mut(), Box::into_raw(lineage));
        if self.0.compare_exchange(none, new, Ordering::Release, Ordering::Relaxed).is_err() {
            drop(Self(new.into()));
        }
    }
}

impl Drop for Lazy {
    fn drop(&mut self) {
        if self.get().is_some() {
            // SAFETY: it owns the box.
            drop(unsafe { Box::from_raw(*self.0.get_mut()) });
        }
    }
}

/// The slots of a class, inherited ones included.
pub(super) struct Slots {
    pub fixed: Vec<Representation>,
    pub repeated: Option<Representation>,
}

impl Classes {
    #[inline]
    pub fn lineage(&self, id: u32) -> &Lineage {
        match self.lineages[id as usize].get() {
            Some(lineage) => lineage,
            None => self.derive_with_ancestors(id),
        }
    }

    /// Does not recurse, since a hierarchy may be deep and the stack nearly exhausted.
    #[cold]
    fn derive_with_ancestors(&self, id: u32) -> &Lineage {
        let mut pending = vec![id];
        while let Some(&class) = pending.last() {
            let direct = self.direct_superclasses(class);
            match direct.iter().find(|&&parent| self.lineages[parent as usize].get().is_none()) {
                Some(&parent) => pending.push(parent),
                None => {
                    let derived = self.derive(class, &direct, self.slot_codes(class));
                    let (lineage, _) = derived.expect("the verifier checks a module's classes");
                    self.lineages[class as usize].set(lineage);
                    pending.pop();
                }
            }
        }
        self.lineage(id)
    }

    fn direct_superclasses(&self, id: u32) -> Vec<u32> {
        let Some(class) = self.class(id) else {
            let parent =
                Builtin::ALL.get(id as usize).map_or(Some(Builtin::Object), |b| b.parent());
            return parent.map(Builtin::id).into_iter().collect();
        };
        if class.id() != id {
            return vec![class.id()];
        }
        class.superclasses().map(Class::id).collect()
    }

    fn slot_codes(&self, id: u32) -> &[u8] {
        self.class(id).filter(|class| class.id() == id).map_or(&[], Class::slot_codes)
    }

    /// `None` if the superclasses conflict, a code is unknown, or two slots are repeated.
    pub(super) fn derive(
        &self,
        id: u32,
        direct: &[u32],
        codes: &[u8],
    ) -> Option<(Box<Lineage>, Slots)> {
        let precedence = model::linearise(id, direct, |parent| self.precedence(parent))?;
        let own = (!codes.is_empty()).then_some(id);
        let owners = model::slot_owners(own, direct, |parent| &self.lineage(parent).owners);
        let codes_of = |owner| if owner == id { codes } else { self.slot_codes(owner) };
        let all_codes = || owners.iter().flat_map(|&owner| codes_of(owner));

        let mut slots = Slots { fixed: Vec::new(), repeated: None };
        for &code in all_codes() {
            let representation = *Representation::ALL.get(usize::from(code & !REPEATED_SLOT))?;
            if code & REPEATED_SLOT == 0 {
                slots.fixed.push(representation);
            } else if slots.repeated.replace(representation).is_some() {
                return None;
            }
        }
        let layout = Layout::new(NATIVE, slots.fixed.iter().copied(), slots.repeated);
        let mut fixed_words = layout.slot_words.into_iter();
        let word_of = |code: &u8| match code & REPEATED_SLOT {
            0 => fixed_words.next(),
            _ => Some(layout.fixed_words - 1),
        };
        let mut lineage = Box::new(Lineage {
            ancestors: vec![None; (2 * precedence.len()).next_power_of_two()].into(),
            slot_words: all_codes().map(word_of).collect::<Option<_>>()?,
            precedence: Vec::new(),
            owners: Vec::new(),
        });
        let mut enter = |id, first_slot, slot_count| {
            let position = lineage.position(id);
            lineage.ancestors[position] = Some(Ancestor { id, first_slot, slot_count });
            first_slot + slot_count
        };
        for &ancestor in &precedence {
            enter(ancestor, 0, 0);
        }
        owners.iter().fold(0, |first, &owner| enter(owner, first, codes_of(owner).len() as u32));
        (lineage.precedence, lineage.owners) = (precedence, owners);
        Some((lineage, slots))
    }
}
