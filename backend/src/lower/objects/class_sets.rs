//! Works out what a test of a type has to tell apart, from the classes that have instances.

use super::classes::Ids;
use crate::{Builtin, ClassId, ConstId, Constant, WordSize, lower::Unit};
use rustc_hash::FxHashMap;
use std::{ops::RangeInclusive, rc::Rc};

pub(in crate::lower) const DOUBLE: u32 = Builtin::DoubleFloat.id();

/// An `Exactly` type that an object is known to belong to.
pub(in crate::lower) type Subject = Option<ConstId>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::lower) enum Wanted {
    Type(ConstId),
    Class(ClassId),
}

/// A plan takes time in proportion to the classes, so each is made once.
#[derive(Default)]
pub(in crate::lower) struct ClassSets(FxHashMap<(Wanted, Subject), Rc<Plan>>);

/// How a type divides the classes that an object can have.
pub(in crate::lower) struct Plan {
    /// The members of the type that are not whole classes.
    pub by_value: Vec<ConstId>,
    /// The immediates that pass, and those that fail.
    pub immediate: Vec<u32>,
    pub unwanted: Vec<u32>,
    /// The classes on the heap that pass, and ranges of ids that hold those and no others.
    pub on_heap: Vec<u32>,
    pub ranges: Vec<RangeInclusive<u32>>,
    /// Those that pass and whose subclasses the running program may add to.
    pub open: Vec<ClassId>,
    /// Whether everything on the heap passes.
    pub takes_heap: bool,
    /// Whether, of what is on the heap, just the functions pass.
    pub takes_functions: bool,
}

/// The classes that an object can have.
pub(in crate::lower) struct Possible {
    pub immediate: Vec<u32>,
    all: Ids,
    /// Where those on the heap start in `all`.
    first_on_heap: usize,
    /// Whether it can also have a class that is made at run time.
    is_open: bool,
    /// Whether the ids of such classes can lie between those of `all`.
    has_gaps: bool,
}

impl Possible {
    fn on_heap(&self) -> &[u32] {
        &self.all[self.first_on_heap..]
    }

    /// Whether so many classes on the heap are all that it can have there.
    pub fn is_covered_by(&self, count: usize) -> bool {
        !self.is_open && count == self.on_heap().len()
    }

    fn on_heap_among(&self, ids: &[u32]) -> Vec<u32> {
        let (few, many) =
            if ids.len() < self.all.len() { (ids, self.on_heap()) } else { (self.on_heap(), ids) };
        few.iter().copied().filter(|id| many.binary_search(id).is_ok()).collect()
    }

    fn ranges_of(&self, ids: &[u32]) -> Vec<RangeInclusive<u32>> {
        let rank = |&id: &u32| match self.has_gaps {
            true => id as usize,
            false => self.on_heap().partition_point(|&other| other < id),
        };
        ids.chunk_by(|a, b| rank(a) + 1 == rank(b)).map(|it| it[0]..=it[it.len() - 1]).collect()
    }
}

/// A type as whole classes, and the parts that depend on values.
#[derive(Default)]
struct Members {
    ids: Vec<u32>,
    open: Vec<ClassId>,
    by_value: Vec<ConstId>,
}

impl Unit<'_> {
    pub fn subject_ids(&self, subject: Subject) -> Option<Ids> {
        let Constant::Exactly(classes) = &self.module[subject?] else { return None };
        Some(self.classes.ids_of(classes))
    }

    pub fn possible(&self, subject: Subject) -> Possible {
        let known = self.subject_ids(subject);
        let is_open = known.is_none() && self.classes.extensible;
        let all = known.unwrap_or_else(|| self.classes.instantiated.clone());
        // On a 64-bit target a double can be either.
        let end = DOUBLE + u32::from(self.word == WordSize::Bits64);
        let immediate = all.iter().copied().take_while(|&id| id < end).collect();
        let first_on_heap = all.partition_point(|&id| id < DOUBLE);
        let has_gaps = is_open && self.module.is_resident();
        Possible { immediate, first_on_heap, all, is_open, has_gaps }
    }

    pub fn plan(&mut self, wanted: Wanted, subject: Subject) -> Rc<Plan> {
        if let Some(known) = self.class_sets.0.get(&(wanted, subject)) {
            return known.clone();
        }
        let (possible, Members { ids, mut open, by_value }) =
            (self.possible(subject), self.members(wanted));
        let on_heap = possible.on_heap_among(&ids);
        open.retain(|_| possible.is_open);
        let (immediate, unwanted) =
            possible.immediate.iter().partition(|id| ids.binary_search(id).is_ok());
        let takes_heap = on_heap.len() == possible.on_heap().len()
            && (!possible.is_open || open.contains(&Builtin::Object.into()));
        let functions = self.classes.family(Builtin::Function.into());
        let open_functions =
            (possible.is_open && functions.is_open).then(|| Builtin::Function.into());
        let takes_functions = *functions.members == *on_heap && open == open_functions.as_slice();
        let ranges = possible.ranges_of(&on_heap);
        let plan = Plan {
            by_value,
            immediate,
            unwanted,
            on_heap,
            ranges,
            open,
            takes_heap,
            takes_functions,
        };
        self.class_sets.0.entry((wanted, subject)).or_insert(Rc::new(plan)).clone()
    }

    fn members(&self, wanted: Wanted) -> Members {
        let (mut members, mut pending) = (Members::default(), Vec::new());
        match wanted {
            Wanted::Type(ty) => pending.push(ty),
            Wanted::Class(class) => self.add_family(class, &mut members),
        }
        while let Some(ty) = pending.pop() {
            match &self.module[ty] {
                Constant::Union(parts) => pending.extend(parts.iter().rev()),
                Constant::Class(class) => self.add_family(*class, &mut members),
                Constant::Exactly(classes) => members.ids.extend(&*self.classes.ids_of(classes)),
                Constant::Singleton(ConstId::FALSE) => members.ids.push(Builtin::False.id()),
                Constant::Singleton(ConstId::TRUE) => members.ids.push(Builtin::True.id()),
                _ => members.by_value.push(ty),
            }
        }
        members.ids.sort_unstable();
        members.ids.dedup();
        members
    }

    fn add_family(&self, class: ClassId, members: &mut Members) {
        let family = self.classes.family(class);
        members.ids.extend(&*family.members);
        members.open.extend(family.is_open.then_some(class));
    }
}
