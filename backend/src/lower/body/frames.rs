//! Saving frames, and the tests after calls that lead there.

use super::Walk;
use crate::{
    Type,
    ir::{Alarm, Block, Inst, Operand, Yields, frame},
    lower::{calls::values::Returned, code::Odds},
};
use milkwood_primitives::{
    Role,
    emitter::{Emitter, Scalar, Val},
};
use milkwood_runtime::model::word::{FALSE, TRUE};

impl Walk<'_, '_, '_> {
    /// The runtime boxes the doubles, so that a side exit stays small.
    pub fn save(&mut self, frame: u32, operands: &[Operand]) {
        let (mut doubles, bits) = (0_u64, self.code.unit.word.bits() as usize);
        for (index, &operand) in operands.iter().enumerate() {
            let word = match operand.local().and_then(|local| self.raw[local]) {
                Some(raw) if self.code.type_of(raw) == Scalar::F64 && index < bits => {
                    doubles |= 1 << index;
                    raw
                }
                Some(raw) => self.object_of(raw),
                None => self.words(&[operand])[0],
            };
            self.code.write_buffer(index, &[word]);
        }
        let count = self.code.word(operands.len() as u64);
        self.code.save_buffer(frame, count, doubles);
    }

    /// The object for a bit or a raw double.
    pub fn object_of(&mut self, raw: Val) -> Val {
        if self.code.type_of(raw) == Scalar::F64 {
            return self.code.box_double(raw);
        }
        let [yes, no] = [TRUE, FALSE].map(|object| self.code.word(object));
        self.code.select(raw, yes, no)
    }

    /// It saves all that `inst` has `returned`, since the fast path may want less than the rest of
    /// the function does.
    pub fn test_alarm(&mut self, alarm: Alarm, handler: Block, inst: &Inst, returned: &Returned) {
        let rings = match alarm {
            Alarm::Invalid => self.code.is_invalid(),
            Alarm::Abandoned | Alarm::AbandonedInTail => self.code.has_frames(),
            Alarm::Undecided => unreachable!("a pass has decided"),
        };
        let (slow, fast) = (self.code.block("alarm"), self.code.block(""));
        self.code.fork(rings, Odds::NearlyNever, slow, fast);
        self.code.start(slow);
        match alarm {
            Alarm::Invalid => {
                let objects = self.boxed_results(inst, returned.clone());
                self.code.save_values(frame::VALUES, objects);
            }
            Alarm::Abandoned => self.code.settle(),
            _ => {}
        }
        self.code.jump(handler);
        self.code.start(fast);
    }

    fn boxed_results(&mut self, inst: &Inst, returned: Returned) -> Returned {
        let (Yields::Fixed(types), Returned::Fixed(values)) =
            (self.code.unit.module.yields(inst.op), &returned)
        else {
            return returned;
        };
        let boxed = |(index, &value): (usize, &Val)| match types.get(index) {
            _ if self.code.type_of(value) == Scalar::Int(1) => self.object_of(value),
            None | Some(Type::Object | Type::Values) => value,
            Some(raw) => self.code.play(Role::Boxes(raw.saved_class()), value),
        };
        Returned::Fixed(values.iter().enumerate().map(boxed).collect())
    }
}
