//! How objects flow through slots, elements, constants and primitives.

use super::{AbstractObject, Analysis, Key, Set, Ty, facts::Mode};
use crate::{Builtin, ClassId, ConstId, Constant, Representation, SlotId};
use milkwood_primitives::{Descriptor, Kind, Role};

impl Analysis<'_> {
    /// The type of a constant. While learning, what it holds becomes known too.
    pub fn constant(&mut self, constant: ConstId) -> Ty {
        let (module, universe) = (self.module, self.facts.universe.clone());
        if self.facts.mode == Mode::Learning && !self.facts.seeded.contains(constant) {
            let mut pending = vec![constant];
            while let Some(constant) = pending.pop() {
                if self.facts.seeded.insert(constant) {
                    self.seed(constant, &mut pending);
                }
            }
        }
        universe.constant(module, constant)
    }

    fn seed(&mut self, constant: ConstId, pending: &mut Vec<ConstId>) {
        let (module, universe) = (self.module, self.facts.universe.clone());
        let ty = |constant| universe.constant(module, constant);
        match module[constant] {
            Constant::Object(object) => {
                let object = &module.objects[object];
                for (slot, &value) in self.hierarchy.slots(module, object.class).zip(&object.slots)
                {
                    self.facts.learn(Key::Slot(slot), ty(value));
                }
                let elements = object.elements.constants();
                self.store_elements(
                    ty(constant),
                    universe.join_all(elements.iter().copied().map(ty)),
                );
                pending.extend(object.slots.iter().chain(elements));
            }
            Constant::Function(function) => {
                let class = module.functions[function].class.map(|class| &module.classes[class]);
                if let Some(&next) = class.and_then(|class| class.slots.first()) {
                    self.facts.learn(Key::Slot(next), ty(ConstId::FALSE));
                }
            }
            _ => {}
        }
    }

    pub(super) fn load_elements(&mut self, object: Ty) -> Ty {
        let universe = self.facts.universe.clone();
        if self.facts.is_intraprocedural() {
            return universe.anything();
        }
        let holders =
            universe.sets.members(universe.sets.intersection(object.set, universe.containers));
        universe
            .join_all(holders.map(|abstract_object| self.facts.get(Key::Elements(abstract_object))))
    }

    pub(super) fn store_elements(&mut self, object: Ty, value: Ty) {
        let universe = self.facts.universe.clone();
        if self.facts.mode == Mode::Learning {
            for abstract_object in
                universe.sets.members(universe.sets.intersection(object.set, universe.containers))
            {
                self.facts.learn(Key::Elements(abstract_object), value);
            }
        }
    }

    /// What a raw read at an unknown offset may find.
    pub(super) fn load_anywhere(&mut self, object: Ty) -> Ty {
        let universe = self.facts.universe.clone();
        let mut found =
            universe.join(self.load_elements(object), universe.instances(Builtin::Integer));
        let is_runtimes = |class: &ClassId| class.builtin().is_some_and(|it| it != Builtin::Vector);
        let runtimes = universe.of_classes(universe.classes(object.set).filter(is_runtimes));
        if runtimes != Set::EMPTY {
            // The runtime's own objects lead to constants of every kind.
            self.escape(universe.within(object, runtimes));
            found = universe.join(found, self.facts.get(Key::Escaped));
        }
        for class in universe.classes(object.set) {
            for slot in self.pin(class) {
                found = universe.join(found, self.facts.get(Key::Slot(slot)));
            }
        }
        found
    }

    pub(super) fn store_anywhere(&mut self, object: Ty, value: Ty) {
        if self.facts.mode != Mode::Learning {
            return;
        }
        let universe = self.facts.universe.clone();
        self.store_elements(object, value);
        if universe.sets.overlap(object.set, universe.classless) {
            self.escape(value);
        }
        for class in universe.classes(object.set) {
            for slot in self.pin(class) {
                self.facts.learn(Key::Slot(slot), value);
            }
        }
    }

    /// Fixes the layout of `class`, and returns its object slots.
    pub(super) fn pin(&mut self, class: ClassId) -> Vec<SlotId> {
        let mut slots: Vec<_> = self.hierarchy.slots(self.module, class).collect();
        if self.facts.pinned_classes.insert(class) {
            for &slot in slots.iter().chain(&self.hierarchy.repeated(class)) {
                self.facts.pinned.insert(slot);
            }
        }
        slots.retain(|&slot| self.module.slots[slot].representation == Representation::Object);
        slots
    }

    pub(super) fn escape(&mut self, ty: Ty) {
        let objects = self.facts.universe.within(ty, self.facts.universe.objects);
        self.facts.learn(Key::Escaped, objects);
    }

    /// Applies the role of a primitive, and returns the type of its object results.
    pub(super) fn primitive(&mut self, descriptor: &Descriptor, arguments: &[Ty]) -> Ty {
        let u = self.facts.universe.clone();
        let argument = |index: u8| arguments[usize::from(index)];
        let compare = |a: Ty, b: Ty| {
            let differ = !u.distinct_from(a, b).is_nothing() && !b.is_nothing();
            (!u.identical_to(a, b).is_nothing(), differ)
        };
        let answer =
            |(yes, no), expected| if expected { u.boolean(yes, no) } else { u.boolean(no, yes) };
        match descriptor.role {
            Role::Identical | Role::Equivalent => {
                return answer(compare(argument(0), argument(1)), true);
            }
            Role::Distinct => return answer(compare(argument(0), argument(1)), false),
            Role::Not => return answer(compare(argument(0), u.boolean(false, true)), true),
            Role::Truth => return answer(compare(argument(0), u.boolean(false, true)), false),
            Role::ClassOf => return self.class_objects(argument(0)),
            Role::Boxes(class) => return u.instances(class),
            Role::Reads { from } => return self.load_anywhere(argument(from)),
            Role::CopiesVector => return u.within(argument(0), u.of_class(Builtin::Vector)),
            Role::Writes { into, value } => {
                self.store_anywhere(argument(into), u.within(argument(value), u.objects));
                return argument(value);
            }
            Role::Copies { into, from } => {
                // A length is never copied as an element of a vector.
                let vectors = u.is_all(argument(from), Builtin::Vector);
                let copied = if vectors {
                    self.pin(Builtin::Vector.into());
                    self.load_elements(argument(from))
                } else {
                    self.load_anywhere(argument(from))
                };
                self.store_anywhere(argument(into), copied);
            }
            Role::Exposes { object } => {
                let holders = u.without(argument(object), u.of_class(Builtin::String));
                self.escape(holders);
            }
            Role::AddsMethod => return self.add_method(argument(0), argument(1), argument(2)),
            Role::RemovesMethod => {
                return self.change_methods(argument(0), argument(1), Key::Removed);
            }
            Role::Opaque | Role::Escapes | Role::ExtendsClasses => {
                arguments.iter().for_each(|&ty| self.escape(ty))
            }
            Role::Inspects | Role::Unboxes(_) => {}
        }
        let classes = u.of_classes(descriptor.result_classes.iter().map(|&class| class.into()));
        if !descriptor.results.contains(&Kind::Object) {
            Ty::NOTHING
        } else if descriptor.result_classes.is_empty() {
            self.facts.get(Key::Escaped)
        } else if u.sets.overlap(classes, u.sets.union(u.containers, u.functions)) {
            let escaped = self.facts.get(Key::Escaped);
            let closures = descriptor.result_classes.contains(&Builtin::Function);
            u.within(escaped, if closures { u.sets.union(classes, u.functions) } else { classes })
        } else {
            let abstracts = descriptor.result_classes.iter().filter(|class| class.is_abstract());
            let below = abstracts.flat_map(|&class| self.hierarchy.descendants(class.into()));
            u.ty(u.sets.union(classes, u.of_classes(below)))
        }
    }

    fn class_objects(&mut self, object: Ty) -> Ty {
        let (module, universe) = (self.module, self.facts.universe.clone());
        let mut set = Set::EMPTY;
        for abstract_object in universe.sets.members(object.set) {
            let (class, data) =
                (universe.class(abstract_object), &module.classes[universe.class(abstract_object)]);
            let visible = if data.hidden { data.superclasses[0] } else { class };
            let known = module.find_constant(&Constant::Class(visible));
            let one = match (universe.abstract_object(abstract_object), known) {
                (AbstractObject::Next(_) | AbstractObject::Foreign, _) => {
                    universe.of_class(Builtin::Class)
                }
                (_, Some(constant)) => universe.of_constant(module, constant),
                (_, None) => universe.of_site(Builtin::Class.into(), 0),
            };
            set = universe.sets.union(set, one);
        }
        universe.ty(set)
    }
}
