//! Tests of an object's type and class.

use super::{
    Unit,
    classes::{FIXED_IDS, Ids},
    code::{Code, Odds, built},
    memory::{Address, Region},
};
use crate::{Builtin, Cause, ClassId, ConstId, Constant, WordSize};
use inkwell::basic_block::BasicBlock;
use milkwood_primitives::emitter::{Emitter, Scalar, Service, Val};
use milkwood_runtime::model::{field, word};
use rustc_hash::FxHashSet;

/// An `Exactly` type that an object is known to belong to.
pub(super) type Subject = Option<ConstId>;

/// Where a test goes on. Each test ends its block.
#[derive(Clone, Copy)]
pub(super) struct Arms<'c> {
    pub yes: BasicBlock<'c>,
    pub no: BasicBlock<'c>,
    pub odds: Odds,
}

/// The classes that a test looks for.
#[derive(Default)]
struct Wanted {
    ids: Vec<u32>,
    /// Those whose subclasses the running program may add to.
    open: Vec<ClassId>,
}

/// The classes that an object can still have, as a test rules them out.
struct Possible {
    immediate: Vec<u32>,
    all: Ids,
    /// Where those on the heap start in `all`.
    first_on_heap: usize,
    /// Whether it can also have a class that is made at run time.
    is_open: bool,
}

const DOUBLE: u32 = Builtin::DoubleFloat.id();
/// With more ranges of ids than this, a test reads a table.
const MOST_RANGES: usize = 2;
const MOST_TARGETS: usize = 16;
const MOST_HALVINGS: u32 = 2;

impl Possible {
    fn on_heap(&self) -> &[u32] {
        &self.all[self.first_on_heap..]
    }

    fn on_heap_among(&self, ids: &[u32]) -> Vec<u32> {
        let (few, many) =
            if ids.len() < self.all.len() { (ids, self.on_heap()) } else { (self.on_heap(), ids) };
        few.iter().copied().filter(|id| many.binary_search(id).is_ok()).collect()
    }

    /// Rules out the immediates among `ids`, and returns them.
    fn take_immediates(&mut self, ids: &[u32]) -> Vec<u32> {
        self.immediate.extract_if(.., |id| ids.binary_search(id).is_ok()).collect()
    }
}

impl Unit<'_> {
    pub(super) fn subject_ids(&self, subject: Subject) -> Option<Ids> {
        let Constant::Exactly(classes) = &self.module[subject?] else { return None };
        Some(self.classes.ids_of(classes))
    }

    fn possible(&self, subject: Subject) -> Possible {
        let known = self.subject_ids(subject);
        let is_open = known.is_none() && self.classes.extensible;
        let all = known.unwrap_or_else(|| self.classes.instantiated.clone());
        // On a 64-bit target a double can be either.
        let end = DOUBLE + u32::from(self.word == WordSize::Bits64);
        let immediate = all.iter().copied().take_while(|&id| id < end).collect();
        Possible { immediate, first_on_heap: all.partition_point(|&id| id < DOUBLE), all, is_open }
    }

    /// Splits a type into whole classes and the parts that depend on values.
    fn analyse(&mut self, ty: ConstId) -> (Wanted, Vec<ConstId>) {
        let (mut wanted, mut others, mut pending) = (Wanted::default(), Vec::new(), vec![ty]);
        while let Some(ty) = pending.pop() {
            match &self.module[ty] {
                Constant::Union(members) => pending.extend(members.iter().rev()),
                Constant::Class(class) => self.want_family(*class, &mut wanted),
                Constant::Exactly(classes) => {
                    wanted.ids.extend(self.classes.ids_of(classes).iter())
                }
                Constant::Singleton(ConstId::FALSE) => wanted.ids.push(Builtin::False.id()),
                Constant::Singleton(ConstId::TRUE) => wanted.ids.push(Builtin::True.id()),
                _ => others.push(ty),
            }
        }
        wanted.ids.sort_unstable();
        wanted.ids.dedup();
        (wanted, others)
    }

    fn want_family(&mut self, class: ClassId, wanted: &mut Wanted) {
        let family = self.classes.family(class);
        wanted.ids.extend(family.members.iter());
        wanted.open.extend(family.is_open.then_some(class));
    }
}

impl<'c> Code<'_, 'c> {
    /// The outcome of `test` as a bit.
    pub fn as_bit(&mut self, test: impl FnOnce(&mut Self, Arms<'c>)) -> Val {
        let arms = Arms { yes: self.block("is"), no: self.block("is-not"), odds: Odds::Unknown };
        test(self, arms);
        let join = self.label("tested", [Scalar::Int(1)]);
        for (block, holds) in [(arms.yes, true), (arms.no, false)] {
            self.start(block);
            let bit = self.bit(holds);
            self.goto(&join, &[bit]);
        }
        self.enter(&join)[0]
    }

    /// Continues if `test` passes. `fail` must end its block.
    pub fn require(
        &mut self,
        test: impl FnOnce(&mut Self, Arms<'c>),
        fail: impl FnOnce(&mut Self),
    ) {
        let arms =
            Arms { yes: self.block("checked"), no: self.block("wrong"), odds: Odds::Unknown };
        test(self, arms);
        self.start(arms.no);
        fail(self);
        self.start(arms.yes);
    }

    pub fn check_type(&mut self, object: Val, ty: ConstId, subject: Subject) {
        self.require(
            |code, arms| code.test_type(object, ty, subject, arms),
            |code| {
                let ty = code.constant_value(ty);
                code.signal(Cause::WrongType, object, ty);
            },
        );
    }

    /// Whether `object` belongs to something that is checked to be a type.
    pub fn belongs_to(&mut self, object: Val, ty: Val) -> Val {
        self.check_instance(ty, Builtin::Type);
        let answer = self.service(Service::IsInstance, &[object, ty]);
        self.not_equal(answer, 0)
    }

    pub fn test_builtin(&mut self, object: Val, class: Builtin, subject: Subject, arms: Arms<'c>) {
        let mut wanted = Wanted::default();
        self.unit.want_family(class.into(), &mut wanted);
        self.test_classes(object, &wanted, subject, arms);
    }

    pub fn test_type(&mut self, object: Val, ty: ConstId, subject: Subject, arms: Arms<'c>) {
        let (wanted, others) = self.unit.analyse(ty);
        for part in others {
            let next = self.block("");
            self.test_value(object, part, subject, Arms { no: next, ..arms });
            self.start(next);
        }
        self.test_classes(object, &wanted, subject, arms);
    }

    fn test_value(&mut self, object: Val, ty: ConstId, subject: Subject, arms: Arms<'c>) {
        let narrow_to = |code: &mut Self, class| {
            let yes = code.block("");
            code.test_builtin(object, class, subject, Arms { yes, ..arms });
            code.start(yes);
        };
        let (module, size) = (self.unit.module, self.unit.word);
        let holds = match module[ty] {
            Constant::Singleton(only) if self.unit.is_boxed_number(only) => {
                let ty = self.constant_value(ty);
                let answer = self.service(Service::IsInstance, &[object, ty]);
                self.not_equal(answer, 0)
            }
            Constant::Singleton(only) => {
                let only = self.constant_value(only);
                self.equal(object, only)
            }
            Constant::IntegerRange(min, max) => {
                let min = min.unwrap_or(i64::MIN).max(size.min_integer());
                let max = max.unwrap_or(i64::MAX).min(size.max_integer());
                if min > max {
                    return self.jump(arms.no);
                }
                narrow_to(self, Builtin::Integer);
                let offset =
                    self.subtract(object, (min << word::TAG_BITS) as u64 | word::INTEGER_TAG);
                self.unsigned_less(offset, (max.abs_diff(min) << word::TAG_BITS) + 1)
            }
            Constant::Subclass(ancestor) => {
                narrow_to(self, Builtin::Class);
                let id = self.read_field(object, field::FIRST, Region::Frozen);
                let id = self.unbox_integer(id);
                self.inherits(id, ancestor)
            }
            ref other => unreachable!("the verifier admits no {other:?} as a type"),
        };
        self.fork(holds, arms.odds, arms.yes, arms.no);
    }

    fn inherits(&mut self, id: Val, ancestor: ClassId) -> Val {
        let ancestor = self.unit.classes.id(ancestor);
        let ancestor = self.shared_id(ancestor);
        let answer = self.service(Service::IsSubclass, &[id, ancestor]);
        self.not_equal(answer, 0)
    }

    fn test_classes(&mut self, object: Val, wanted: &Wanted, subject: Subject, arms: Arms<'c>) {
        let Arms { yes, no, odds } = arms;
        let mut possible = self.unit.possible(subject);
        let on_heap = possible.on_heap_among(&wanted.ids);
        let open = if possible.is_open { &wanted.open[..] } else { &[] };
        let immediate = possible.take_immediates(&wanted.ids);
        let takes_heap = on_heap.len() == possible.on_heap().len()
            && (!possible.is_open || open.contains(&Builtin::Object.into()));
        let unwanted = &possible.immediate;

        // Often the tag alone decides, and what is not wanted is the easier to tell.
        if takes_heap && unwanted.is_empty() {
            return self.jump(yes);
        }
        if takes_heap && (unwanted.len() == 1 || !immediate.is_empty()) {
            let is_unwanted = self.is_immediate_of(object, unwanted, &immediate);
            let holds = self.not(is_unwanted);
            return self.fork(holds, odds, yes, no);
        }
        if !immediate.is_empty() {
            let holds = self.is_immediate_of(object, &immediate, unwanted);
            self.jump_if(holds, odds, yes);
        }
        if on_heap.is_empty() && open.is_empty() {
            return self.jump(no);
        }
        if !unwanted.is_empty() {
            let (is_pointer, next) = (self.is_on_heap(object), self.block("pointer"));
            self.fork(is_pointer, odds, next, no);
            self.start(next);
        }
        if takes_heap {
            return self.jump(yes);
        }
        let functions = self.unit.classes.family(Builtin::Function.into());
        let open_functions =
            (possible.is_open && functions.is_open).then(|| Builtin::Function.into());
        if *functions.members == *on_heap && open == open_functions.as_slice() {
            let callable = self.has_flag(object, word::CALLABLE);
            return self.fork(callable, odds, yes, no);
        }
        let mut id = self.header_class_id(object);
        if !open.is_empty() || on_heap.iter().any(|&id| id >= FIXED_IDS) {
            let cases: Vec<_> = open.iter().map(|&class| (class, yes)).collect();
            id = self.route_new_classes(id, &cases, no);
        }
        let holds = self.is_among(id, &on_heap, possible.on_heap());
        self.fork(holds, odds, yes, no);
    }

    /// Goes to the block of the first type that `object` belongs to. Ends the block.
    pub fn match_classes(
        &mut self,
        object: Val,
        cases: &[(ConstId, BasicBlock<'c>)],
        otherwise: BasicBlock<'c>,
        subject: Subject,
        odds: Odds,
    ) {
        if let &[(ty, yes)] = cases {
            return self.test_type(object, ty, subject, Arms { yes, no: otherwise, odds });
        }
        let mut possible = self.unit.possible(subject);
        let (mut tagged, mut switch, mut open) = (Vec::new(), Vec::new(), Vec::new());
        let (mut seen, mut leading) = (FxHashSet::default(), true);
        for (index, &(ty, block)) in cases.iter().enumerate() {
            let (wanted, _) = self.unit.analyse(ty);
            let immediate = possible.take_immediates(&wanted.ids);
            leading &= !immediate.is_empty();
            if leading {
                let holds = self.is_immediate_of(object, &immediate, &possible.immediate);
                self.jump_if(holds, if index == 0 { odds } else { Odds::Unknown }, block);
            } else if !immediate.is_empty() {
                tagged.push((immediate, block));
            }
            let on_heap = possible.on_heap_among(&wanted.ids).into_iter();
            switch.extend(on_heap.filter(|&id| seen.insert(id)).map(|id| (id, block)));
            open.extend(
                wanted.open.iter().filter(|_| possible.is_open).map(|&class| (class, block)),
            );
        }
        if !tagged.is_empty() || !possible.immediate.is_empty() {
            let is_pointer = self.is_on_heap(object);
            let is_tagged = self.not(is_pointer);
            self.when(is_tagged, Odds::Unknown, |code| {
                for (ids, block) in &tagged {
                    let holds =
                        code.is_immediate_of(object, ids, &[Builtin::UnicodeCharacter.id()]);
                    code.jump_if(holds, Odds::Unknown, *block);
                }
                code.jump(otherwise);
            });
        }
        let is_exhaustive = !possible.is_open && switch.len() == possible.on_heap().len();
        let default = switch.last().filter(|_| is_exhaustive).map_or(otherwise, |&(_, last)| last);
        switch.retain(|&(_, block)| block != default);
        if switch.is_empty() && open.is_empty() {
            return self.jump(default);
        }
        let mut id = self.header_class_id(object);
        if !open.is_empty() || switch.iter().any(|&(id, _)| id >= FIXED_IDS) {
            id = self.route_new_classes(id, &open, otherwise);
        }
        switch.sort_by_key(|&(id, _)| id);
        self.switch_on_id(id, &switch, default, MOST_HALVINGS);
    }

    /// A processor predicts only so many targets of one jump, so a large table is cut up.
    fn switch_on_id(
        &mut self,
        id: Val,
        cases: &[(u32, BasicBlock<'c>)],
        default: BasicBlock<'c>,
        halvings: u32,
    ) {
        if halvings == 0 || cases.chunk_by(|a, b| a.1 == b.1).count() <= MOST_TARGETS {
            let cases: Vec<_> = cases.iter().map(|&(id, to)| (self.unit.word(id), to)).collect();
            built(self.unit.builder.build_switch(self.int(id), default, &cases));
            return;
        }
        let (low, high) = cases.split_at(cases.len() / 2);
        let halves = [(self.block("low"), low), (self.block("high"), high)];
        let is_low = self.unsigned_less(id, high[0].0);
        self.fork(is_low, Odds::Unknown, halves[0].0, halves[1].0);
        for (block, cases) in halves {
            self.start(block);
            self.switch_on_id(id, cases, default, halvings - 1);
        }
    }

    /// Returns the own id for `id`. With `cases`, it continues only if the module knows the class.
    fn route_new_classes(
        &mut self,
        id: Val,
        cases: &[(ClassId, BasicBlock<'c>)],
        otherwise: BasicBlock<'c>,
    ) -> Val {
        let own = self.own_id(id);
        if cases.is_empty() {
            return own;
        }
        let is_known = self.is_known_class(own);
        let is_new = self.not(is_known);
        self.when(is_new, Odds::Seldom, |code| {
            for &(class, block) in cases {
                let holds = code.inherits(id, class);
                code.jump_if(holds, Odds::Unknown, block);
            }
            code.jump(otherwise);
        });
        own
    }

    pub fn is_known_class(&mut self, id: Val) -> Val {
        let count = self.unit.classes.count();
        self.unsigned_less(id, count)
    }

    /// Whether `object` is an immediate with one of `ids`. `others` are the immediates that it can
    /// be instead.
    fn is_immediate_of(&mut self, object: Val, ids: &[u32], others: &[u32]) -> Val {
        let masked = |code: &mut Self, mask: u64, bits: u64| {
            let kept = code.and(object, mask);
            code.equal(kept, bits)
        };
        let mut any = None;
        for &id in ids {
            let holds = match Builtin::ALL[id as usize] {
                Builtin::False => self.equal(object, word::FALSE),
                Builtin::True => self.equal(object, word::TRUE),
                Builtin::Unbound => self.equal(object, word::UNBOUND),
                Builtin::Integer if !others.contains(&Builtin::UnicodeCharacter.id()) => {
                    self.has_any(object, word::INTEGER_TAG)
                }
                Builtin::Integer => masked(self, word::TAG_MASK, word::INTEGER_TAG),
                Builtin::UnicodeCharacter => {
                    masked(self, word::TAG_MASK, word::UNICODE_CHARACTER_TAG)
                }
                Builtin::ByteCharacter => {
                    masked(self, !(0xff << word::TAG_BITS), word::BYTE_CHARACTER_TAG)
                }
                _ => masked(self, self.unit.word.pointer_mask(), word::DOUBLE_TAG),
            };
            any = Some(any.map_or(holds, |earlier| self.or(earlier, holds)));
        }
        any.unwrap_or_else(|| self.bit(false))
    }

    /// Whether `id`, which is one of `possible`, is one of `ids`.
    fn is_among(&mut self, id: Val, ids: &[u32], possible: &[u32]) -> Val {
        let rank = |id: &u32| possible.partition_point(|other| other < id);
        let ranges: Vec<_> = ids.chunk_by(|a, b| rank(a) + 1 == rank(b)).collect();
        let within = |code: &mut Self, range: &[u32]| {
            let offset = code.subtract(id, range[0]);
            (offset, code.unsigned_less(offset, range[range.len() - 1] - range[0] + 1))
        };
        if ranges.len() <= MOST_RANGES {
            let no = self.bit(false);
            return ranges.into_iter().fold(no, |earlier, range| {
                let holds =
                    if let &[only] = range { self.equal(id, only) } else { within(self, range).1 };
                self.or(holds, earlier)
            });
        }
        let (offset, inside) = within(self, ids);
        let table = Address { pointer: self.unit.membership_table(ids), region: Region::Frozen };
        let look_up = |code: &mut Self| {
            let from = code.element(table, Scalar::Int(8), offset);
            let member = code.read(Scalar::Int(8), from);
            code.not_equal(member, 0)
        };
        self.either(inside, Odds::Unknown, look_up, |code| code.bit(false))
    }

    /// The class id of an object that is on the heap.
    pub fn header_class_id(&mut self, object: Val) -> Val {
        let header = self.field(object, 0, Region::Frozen);
        let shift = self.unit.word.class_shift();
        if shift != 32 {
            let header = self.read_word(header);
            return self.unsigned_shift_right(header, shift);
        }
        let upper = self.word(1);
        let from = self.element(header, Scalar::Int(32), upper);
        let id = self.read(Scalar::Int(32), from);
        self.to_word(id)
    }

    pub fn any_class_id(&mut self, object: Val) -> Val {
        let is_pointer = self.is_on_heap(object);
        self.either(
            is_pointer,
            Odds::Usually,
            |code| code.header_class_id(object),
            |code| {
                // Four bits of this number give the id for each tag.
                let by_tag =
                    Builtin::UnicodeCharacter.id() << 12 | Builtin::Integer.id() << 4 | DOUBLE;
                let (by_tag, tag) = (code.word(by_tag), code.and(object, word::TAG_MASK));
                let shift = code.shift_left(tag, 2);
                let tagged = code.extract(by_tag, shift, 4);
                let special = code.unsigned_shift_right(object, word::SPECIAL_SHIFT);
                let is_special = code.equal(tag, word::BYTE_CHARACTER_TAG);
                code.select(is_special, special, tagged)
            },
        )
    }
}
