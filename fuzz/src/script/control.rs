//! Branches, loops and jumps.

use super::{Script, operands::TYPES};
use milkwood::{Builder, Cause, Type, Value};

impl Script<'_> {
    pub(super) fn control(&mut self, b: &mut Builder) -> Option<Value> {
        let ty = if self.one_in(5) { Type::Values } else { self.one_of(&TYPES) };
        match self.below(16) {
            0..7 => return Some(self.choice(b, ty)),
            7..10 => return Some(self.repetition(b, ty)),
            10 => self.labelled(b, ty),
            11 => self.tangle(b, ty),
            way => {
                let condition = self.condition(b);
                b.when(condition, |b| self.leave(b, way, condition));
            }
        }
        None
    }

    fn condition(&mut self, b: &mut Builder) -> Value {
        match self.below(4) {
            0 => self.object(b),
            1 => {
                let (object, ty) = (self.object(b), self.constant(|s| &s.types));
                b.is(object, ty)
            }
            2 => {
                let words = self.values(b, [Type::Word; 2]);
                b.op("machine-word-less-than?", &words)
            }
            _ => self.unknown(b),
        }
    }

    fn choice(&mut self, b: &mut Builder, ty: Type) -> Value {
        let [yes, no, done] = [(); 3].map(|()| b.label());
        if self.one_in(5) {
            let word = self.value(b, Type::Word);
            b.switch(word, &[(0, yes), (2, no), (-1, yes)][..self.below(4)], no);
        } else {
            let condition = self.condition(b);
            b.branch(condition, yes, no);
        }
        for label in [yes, no] {
            b.enter::<()>(label);
            let result = self.arm(b, ty);
            b.jump(done, result);
        }
        b.enter(done)
    }

    fn repetition(&mut self, b: &mut Builder, ty: Type) -> Value {
        let [head, step, done] = [(); 3].map(|()| b.label());
        let initial = self.value(b, ty);
        b.jump(head, initial);
        let state = b.enter(head);
        self.scope.values.push(state);
        self.statements(b);
        let condition = self.condition(b);
        b.branch(condition, step, done);
        b.enter::<()>(step);
        let next = self.arm(b, ty);
        b.jump(head, next);
        b.enter::<()>(done);
        state
    }

    /// Code with a label at its start or at its end, which it may jump to.
    fn labelled(&mut self, b: &mut Builder, ty: Type) {
        let [start, end] = [(); 2].map(|()| b.label());
        b.jump(start, ());
        b.enter::<()>(start);
        let target = self.one_of(&[end, start]);
        self.scope.labels.push(target);
        self.arm(b, ty);
        self.scope.labels.pop();
        b.jump(end, ());
        b.enter::<()>(end);
    }

    /// A loop with two entrances.
    fn tangle(&mut self, b: &mut Builder, ty: Type) {
        let [one, two, done] = [(); 3].map(|()| b.label());
        let condition = self.condition(b);
        b.branch(condition, one, two);
        for (own, other) in [(one, two), (two, one)] {
            b.enter::<()>(own);
            self.arm(b, ty);
            let condition = self.condition(b);
            b.branch(condition, other, done);
        }
        b.enter::<()>(done);
    }

    fn leave(&mut self, b: &mut Builder, way: usize, value: Value) {
        match (way % 4, self.pick(|s| &s.scope.labels)) {
            (0 | 1, Some(label)) => b.jump(label, ()),
            (3, _) => _ = b.signal(self.one_of(Cause::ALL), value, Value::FALSE),
            _ => _ = self.ret(b),
        }
    }
}
