//! How objects flow through slots, elements, constants and primitives.

use super::{AbstractObject, Analysis, Key, Set, Ty, facts::Mode, shared::Operation};
use crate::{Builtin, ClassId, ConstId, Constant, Representation, SlotId};
use milkwood_primitives::{Descriptor, Kind, Role};

impl Analysis<'_> {
    /// The type of a constant. While learning, what it holds becomes known too.
    #[inline]
    pub fn constant(&mut self, constant: ConstId) -> Ty {
        self.facts.constants[constant].unwrap_or_else(|| self.meet_constant(constant))
    }

    fn meet_constant(&mut self, constant: ConstId) -> Ty {
        let mut pending = vec![constant];
        while let Some(constant) = pending.pop() {
            let ty = self.facts.universe.constant(self.module, constant);
            if self.facts.constants[constant].replace(ty).is_none()
                && self.facts.mode == Mode::Learning
            {
                self.seed(constant, &mut pending);
            }
        }
        self.constant(constant)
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
        let holders = universe.sets.intersection(object.set, universe.containers);
        self.share_one(Operation::LoadElements, holders, &[]).unwrap_or_else(|| {
            let holders = universe.sets.members(holders);
            universe.join_all(holders.map(|holder| self.facts.get(Key::Elements(holder))))
        })
    }

    pub(super) fn store_elements(&mut self, object: Ty, value: Ty) {
        if self.facts.mode != Mode::Learning || value.is_nothing() {
            return;
        }
        let universe = self.facts.universe.clone();
        let holders = universe.sets.intersection(object.set, universe.containers);
        if self.share_one(Operation::StoreElements, holders, &[value]).is_none() {
            for holder in universe.sets.members(holders) {
                self.facts.learn(Key::Elements(holder), value);
            }
        }
    }

    /// What a raw read at an unknown offset may find.
    pub(super) fn load_anywhere(&mut self, object: Ty) -> Ty {
        let universe = self.facts.universe.clone();
        let mut found =
            universe.join(self.load_elements(object), universe.instances(Builtin::Integer));
        let runtime_objects = universe.within(object, universe.runtime_objects);
        if !runtime_objects.is_nothing() {
            // The runtime's own objects lead to constants of every kind.
            self.escape(runtime_objects);
            found = universe.join(found, self.facts.get(Key::Escaped));
        }
        universe.join(found, self.load_slots(object.set))
    }

    pub(super) fn load_slots(&mut self, objects: Set) -> Ty {
        let universe = self.facts.universe.clone();
        self.share_one(Operation::LoadSlots, objects, &[]).unwrap_or_else(|| {
            let slots: Vec<_> = universe.classes(objects).flat_map(|it| self.pin(it)).collect();
            universe.join_all(slots.into_iter().map(|slot| self.facts.get(Key::Slot(slot))))
        })
    }

    pub(super) fn store_anywhere(&mut self, object: Ty, value: Ty) {
        if self.facts.mode != Mode::Learning {
            return;
        }
        self.store_elements(object, value);
        if self.facts.universe.sets.overlap(object.set, self.facts.universe.classless) {
            self.escape(value);
        }
        self.store_slots(object.set, value);
    }

    pub(super) fn store_slots(&mut self, objects: Set, value: Ty) {
        let universe = self.facts.universe.clone();
        if self.share_one(Operation::StoreSlots, objects, &[value]).is_none() {
            for class in universe.classes(objects) {
                for slot in self.pin(class) {
                    self.facts.learn(Key::Slot(slot), value);
                }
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
                return self.change_methods(argument(0), argument(1), Operation::RemoveMethod);
            }
            Role::Opaque
            | Role::Escapes
            | Role::Synchronises
            | Role::StartsThread
            | Role::ExtendsClasses => arguments.iter().for_each(|&ty| self.escape(ty)),
            Role::Inspects | Role::GuardsAgainstRaces | Role::Unboxes(_) => {}
        }
        if !descriptor.results.contains(&Kind::Object) {
            return Ty::NOTHING;
        }
        let classes = descriptor.result_classes.iter().map(|&class| u.of_class(class));
        let classes = classes.fold(Set::EMPTY, |a, b| u.sets.union(a, b));
        if descriptor.result_classes.is_empty() {
            self.facts.get(Key::Escaped)
        } else if u.sets.overlap(classes, u.sets.union(u.containers, u.functions)) {
            let escaped = self.facts.get(Key::Escaped);
            let closures = descriptor.result_classes.contains(&Builtin::Function);
            u.within(escaped, if closures { u.sets.union(classes, u.functions) } else { classes })
        } else {
            let abstracts = descriptor.result_classes.iter().filter(|class| class.is_abstract());
            let below = abstracts.map(|&class| u.of_family(self.hierarchy, class.into()));
            u.ty(below.fold(classes, |a, b| u.sets.union(a, b)))
        }
    }

    fn class_objects(&mut self, object: Ty) -> Ty {
        let (module, universe) = (self.module, self.facts.universe.clone());
        let class_of = |abstract_object| {
            let (class, data) =
                (universe.class(abstract_object), &module.classes[universe.class(abstract_object)]);
            let visible = if data.hidden { data.superclasses[0] } else { class };
            let known = module.find_constant(&Constant::Class(visible));
            match (universe.abstract_object(abstract_object), known) {
                (AbstractObject::Next(_) | AbstractObject::Foreign, _) => {
                    universe.of_class(Builtin::Class)
                }
                (_, Some(constant)) => universe.of_constant(module, constant),
                (_, None) => universe.of_site(Builtin::Class.into(), 0),
            }
        };
        universe.ty(universe.sets.image(object.set, &universe.class_objects, &class_of))
    }
}
