//! Primitives, instances and variables.

use super::{Script, Slot, operands::TYPES};
use milkwood::{Builder, ClassId, Type, Value, primitives::Kind};

/// The primitives that the optimiser knows most about come up more often.
#[rustfmt::skip]
const FAVOURITES: &[&str] = &[
    "id?", "not", "object-class", "raw-as-double-float", "double-float-as-raw", "box-integer",
    "unbox-integer", "machine-word-add", "machine-word-less-than?", "double-float-add",
];

impl Script<'_> {
    pub(super) fn statement(&mut self, b: &mut Builder) -> Option<Value> {
        let (line, column) = (self.bytes.len() as u32 % 4, self.depth as u32);
        let place = b.place(self.file?, line, column);
        b.at(place);
        match self.below(16) {
            0..3 => self.primitive(b),
            3..6 => self.call(b),
            6..8 => self.access(b),
            8..10 => self.assignment(b),
            10 => self.function(b),
            11 if self.misuses > 0 && self.one_in(3) => self.misuse_builder(b),
            11 | 12 => self.observation(b),
            _ => self.control(b),
        }
    }

    fn primitive(&mut self, b: &mut Builder) -> Option<Value> {
        let all = b.primitives().iter().map(|(_, descriptor)| descriptor);
        let is_any = self.one_in(2);
        let all: Vec<_> = all.filter(|it| is_any || FAVOURITES.contains(&&*it.name)).collect();
        let descriptor = all[(self.below(2) * 256 + self.below(256)) % all.len()].clone();
        let mut arguments = Vec::new();
        for &(_, kind) in &descriptor.parameters {
            match kind {
                Kind::Rest => arguments.extend(self.objects(b)),
                _ => arguments.push(self.value(b, kind.into())),
            }
        }
        self.scope.values.extend(b.op_results(&descriptor.name, &arguments));
        None
    }

    fn observation(&mut self, b: &mut Builder) -> Option<Value> {
        let value = *self.scope.values.last()?;
        match self.below(6) {
            0 => return Some(self.unknown(b)),
            1 => b.name(value, self.one_of(&["x", "v", "", "a b", "0", "é\0\""])),
            _ => self.observe(b, value),
        }
        None
    }

    fn access(&mut self, b: &mut Builder) -> Option<Value> {
        let slot @ Slot { id, owner, ty, is_repeated } = self.pick(|s| &s.slots)?;
        let known = self.scope.instances.iter().rfind(|&&(_, class)| class == owner).copied();
        let object = match (self.below(8), known) {
            (0..5, Some((instance, _))) => instance,
            (0..5, None) => self.instance(b, slot)?,
            (5, _) => self.unknown(b),
            _ => self.object(b),
        };
        let [index, value] = [Type::Word, ty].map(|ty| self.value(b, ty));
        match (self.below(9), is_repeated) {
            (0..2, false) => return Some(b.load(object, id)),
            (0..2, true) => return Some(b.load_element(object, id, index)),
            (2..4, false) => b.store(object, id, value),
            (2..4, true) => b.store_element(object, id, index, value),
            (4, false) => return Some(b.load_unbound(object, id)),
            (4, true) => return Some(b.length(object, id)),
            (5, _) => return Some(b.is(object, self.constant(|s| &s.types))),
            (6, _) => {
                let subject = self.object(b);
                let ty = b.op("object-class", &[object]);
                return Some(b.is(subject, ty));
            }
            (7, _) => return Some(b.check(object, self.constant(|s| &s.types))),
            _ => return Some(object),
        }
        None
    }

    /// A new instance that has `slot`.
    fn instance(&mut self, b: &mut Builder, slot: Slot) -> Option<Value> {
        let value = self.value(b, slot.ty);
        let instance = if !slot.is_repeated {
            let has_slot = |class: &ClassId| b.slots_of(*class).contains(&slot.id);
            let class = self.pick(|s| &s.classes).filter(has_slot).unwrap_or(slot.owner);
            b.make(class, &[(slot.id, value)], &[])
        } else if self.one_in(2) {
            let length = self.value(b, Type::Word);
            b.make_filled(slot.owner, &[], length, value)
        } else {
            let count = self.one_of(&[4, 1, 0, 40]);
            b.make(slot.owner, &[], &vec![value; count])
        };
        self.scope.instances.push((instance, slot.owner));
        self.scope.values.push(instance);
        Some(instance)
    }

    fn assignment(&mut self, b: &mut Builder) -> Option<Value> {
        let (global, held) = self.pick(|s| &s.globals)?;
        let choice = self.below(14);
        let variable = self.pick(|s| &s.scope.variables).filter(|_| choice > 1);
        match (choice, variable) {
            (0..8, None) => {
                let ty = self.one_of(&TYPES);
                let value = self.value(b, ty);
                self.scope.variables.push((b.mutable("v", value), ty));
            }
            (2..5, Some((variable, _))) => return Some(b.get(variable)),
            (5..8, Some((variable, ty))) => {
                let value = self.value(b, ty);
                b.set(variable, value);
            }
            (8, _) => return Some(b.read(global)),
            (9, _) => {
                let value = self.value(b, held);
                b.write(global, value);
            }
            (10, _) => {
                let value = self.value(b, held);
                return Some(b.bind(global, value, |b| self.arm(b, Type::Values)));
            }
            _ => return Some(self.multiple_values(b)),
        }
        None
    }

    fn multiple_values(&mut self, b: &mut Builder) -> Value {
        let (all, index) = (self.value(b, Type::Values), self.one_of(&[0, 1, 2, 70]));
        match self.below(3) {
            0 => b.nth(all, index),
            1 => b.rest(all, index),
            _ => {
                let vector = if self.one_in(2) { b.rest(all, index) } else { self.object(b) };
                b.spread(vector)
            }
        }
    }
}
