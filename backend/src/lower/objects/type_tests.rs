//! Tests of an object's type.

use super::{
    class_sets::{Plan, Subject, Wanted},
    classes::FIXED_IDS,
};
use crate::{
    Builtin, Cause, ConstId, Constant,
    low::Block,
    lower::code::{Code, Odds, memory::Region},
};
use milkwood_primitives::emitter::{Scalar, Service, Val};
use milkwood_runtime::model::{field, word};

/// A part compares an id with those of so many classes sooner than it finds its own id for it.
const MOST_COMPARED: usize = 2;

/// Where a test goes on. Each test ends its block.
#[derive(Clone, Copy)]
pub(in crate::lower) struct Arms {
    pub yes: Block,
    pub no: Block,
    pub odds: Odds,
}

impl<'c> Code<'_, 'c> {
    /// The outcome of `test` as a bit.
    pub fn as_bit(&mut self, test: impl FnOnce(&mut Self, Arms)) -> Val {
        let arms = Arms { yes: self.block("is"), no: self.block("is-not"), odds: Odds::Unknown };
        test(self, arms);
        let join = self.label("tested", [Scalar::Int(1)]);
        for (block, holds) in [(arms.yes, true), (arms.no, false)] {
            self.start(block);
            let bit = self.bit(holds);
            self.goto(join, &[bit]);
        }
        self.enter(join)[0]
    }

    /// Continues if `test` passes. `fail` must end its block.
    pub fn require(&mut self, test: impl FnOnce(&mut Self, Arms), fail: impl FnOnce(&mut Self)) {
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

    pub fn test_builtin(&mut self, object: Val, class: Builtin, subject: Subject, arms: Arms) {
        let plan = self.unit.plan(Wanted::Class(class.into()), subject);
        self.test_classes(object, &plan, arms);
    }

    pub fn test_type(&mut self, object: Val, ty: ConstId, subject: Subject, arms: Arms) {
        let plan = self.unit.plan(Wanted::Type(ty), subject);
        for &part in &plan.by_value {
            let next = self.block("");
            self.test_value(object, part, subject, Arms { no: next, ..arms });
            self.start(next);
        }
        self.test_classes(object, &plan, arms);
    }

    fn test_value(&mut self, object: Val, ty: ConstId, subject: Subject, arms: Arms) {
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

    fn test_classes(&mut self, object: Val, plan: &Plan, Arms { yes, no, odds }: Arms) {
        let Plan { ref immediate, ref unwanted, ref open, takes_heap, .. } = *plan;
        // Often the tag alone decides, and what is not wanted is the easier to tell.
        if takes_heap && unwanted.is_empty() {
            return self.jump(yes);
        }
        if takes_heap && (unwanted.len() == 1 || !immediate.is_empty()) {
            let is_unwanted = self.is_immediate_of(object, unwanted, immediate);
            let holds = self.not(is_unwanted);
            return self.fork(holds, odds, yes, no);
        }
        if !immediate.is_empty() {
            let holds = self.is_immediate_of(object, immediate, unwanted);
            self.jump_if(holds, odds, yes);
        }
        if plan.on_heap.is_empty() && open.is_empty() {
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
        if plan.takes_functions {
            let callable = self.has_flag(object, word::CALLABLE);
            return self.fork(callable, odds, yes, no);
        }
        let mut id = self.header_class_id(object);
        // A resident unit knows only some of the ids in any range, so it tries those first.
        if self.unit.module.is_resident() && !open.is_empty() {
            let holds = self.is_among(id, plan);
            self.jump_if(holds, Odds::Usually, yes);
            let cases: Vec<_> = open.iter().map(|&class| (class, yes)).collect();
            self.route_new_classes(id, &cases, no);
            return self.jump(no);
        }
        if !open.is_empty() || plan.on_heap.last().is_some_and(|&id| id >= FIXED_IDS) {
            if self.unit.module.open.is_some() && plan.on_heap.len() <= MOST_COMPARED {
                for &own in &plan.on_heap {
                    let shared = self.shared_id(own);
                    let is_same = self.equal(id, shared);
                    let is_only = plan.on_heap.len() == 1 && !open.is_empty();
                    self.jump_if(is_same, if is_only { Odds::Usually } else { odds }, yes);
                }
                if open.is_empty() {
                    return self.jump(no);
                }
            }
            let cases: Vec<_> = open.iter().map(|&class| (class, yes)).collect();
            id = self.route_new_classes(id, &cases, no);
        }
        let holds = self.is_among(id, plan);
        self.fork(holds, odds, yes, no);
    }
}
