//! Finds an object's class id, and tests ids and tags.

use super::class_sets::{DOUBLE, Plan};
use crate::{
    Builtin, ClassId,
    low::Block,
    lower::code::{
        Code, Odds,
        memory::{Address, Region},
    },
};
use milkwood_primitives::emitter::{Emitter, Scalar, Service, Val};
use milkwood_runtime::model::word;
use std::ops::RangeInclusive;

/// With more ranges of ids than this, a test reads a table.
const MOST_RANGES: usize = 2;
/// In a resident unit ids lie far apart, and a table may take this many bytes for each range.
const MOST_SPAN: usize = 128;

impl<'c> Code<'_, 'c> {
    pub fn inherits(&mut self, id: Val, ancestor: ClassId) -> Val {
        let ancestor = self.unit.classes.id(ancestor);
        let ancestor = self.shared_id(ancestor);
        let answer = self.service(Service::IsSubclass, &[id, ancestor]);
        self.not_equal(answer, 0)
    }

    /// Returns the own id for `id`. With `cases`, it continues only if the module knows the class.
    pub fn route_new_classes(
        &mut self,
        id: Val,
        cases: &[(ClassId, Block)],
        otherwise: Block,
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
    pub fn is_immediate_of(&mut self, object: Val, ids: &[u32], others: &[u32]) -> Val {
        let masked = |code: &mut Self, mask: u64, bits: u64| {
            let kept = code.and(object, mask);
            code.equal(kept, bits)
        };
        self.any_of(ids, |code, &id| match Builtin::ALL[id as usize] {
            Builtin::False => code.equal(object, word::FALSE),
            Builtin::True => code.equal(object, word::TRUE),
            Builtin::Unbound => code.equal(object, word::UNBOUND),
            Builtin::Integer if !others.contains(&Builtin::UnicodeCharacter.id()) => {
                code.has_any(object, word::INTEGER_TAG)
            }
            Builtin::Integer => masked(code, word::TAG_MASK, word::INTEGER_TAG),
            Builtin::UnicodeCharacter => masked(code, word::TAG_MASK, word::UNICODE_CHARACTER_TAG),
            Builtin::ByteCharacter => {
                masked(code, !(0xff << word::TAG_BITS), word::BYTE_CHARACTER_TAG)
            }
            _ => masked(code, code.unit.word.pointer_mask(), word::DOUBLE_TAG),
        })
    }

    fn any_of<T>(&mut self, cases: &[T], test: impl Fn(&mut Self, &T) -> Val) -> Val {
        let bits: Vec<_> = cases.iter().map(|case| test(self, case)).collect();
        bits.into_iter().reduce(|a, b| self.or(a, b)).unwrap_or_else(|| self.bit(false))
    }

    /// Whether `id` is among the plan's classes on the heap.
    pub fn is_among(&mut self, id: Val, Plan { on_heap: ids, ranges, .. }: &Plan) -> Val {
        let within = |code: &mut Self, range: &RangeInclusive<u32>| {
            let offset = code.subtract(id, *range.start());
            (offset, code.unsigned_less(offset, range.end() - range.start() + 1))
        };
        let span = ids.last().zip(ids.first()).map_or(0, |(last, first)| last - first);
        let is_sparse = self.unit.module.is_resident()
            && (ranges.len() <= 2 * MOST_RANGES || span as usize > MOST_SPAN * ranges.len());
        if ranges.len() <= MOST_RANGES || is_sparse {
            return self.any_of(ranges, |code, range| match range.start() == range.end() {
                true => code.equal(id, *range.start()),
                false => within(code, range).1,
            });
        }
        let (offset, inside) = within(self, &(ids[0]..=ids[ids.len() - 1]));
        let table = self.unit.membership_table(ids);
        let table = Address { pointer: self.pointer_to(table), region: Region::Frozen };
        let look_up = |code: &mut Self| {
            let from = code.element(table, Scalar::Int(8), offset);
            let member = code.read(Scalar::Int(8), from);
            code.not_equal(member, 0)
        };
        self.either(inside, Odds::Unknown, look_up, |code| code.bit(false))
    }

    /// The class id of an object that is on the heap.
    pub fn header_class_id(&mut self, object: Val) -> Val {
        let header = self.field(object, 0, Region::Header);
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
