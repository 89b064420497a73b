//! Variables, instances and vectors, and the ways in which objects escape.

use crate::{
    numbers::index,
    scope::{Expression, Names, Scope, Statement},
    world::{Item, Slot, Sort},
};
use milkwood::{Builder, Builtin, ClassId, SlotId, Value};

pub const EXPRESSIONS: &[(usize, Expression)] = &[
    (30, new_instance),
    (30, new_vector),
    (8, load),
    (6, element),
    (2, length),
    (1, class_of),
    (1, escape),
    (1, dynamic_instance),
    (1, load_by_position),
];

pub const STATEMENTS: &[(usize, Statement)] = &[
    (12, bind),
    (8, declare),
    (10, assign),
    (4, assign_global),
    (7, store),
    (5, store_element),
    (1, store_by_position),
    (1, store_many),
    (2, check),
];

fn new_instance(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let Sort::Instance(ancestor) = sort else { return None };
    let class = s.c.any(s.world.classes.iter().filter(|c| c.precedence.contains(&ancestor)))?.id;
    let fixed = s.world.slots_of(class).filter(|slot| !slot.is_repeated && !s.c.one_in(25));
    let slots: Vec<_> = fixed.map(|slot| (slot.id, s.value(b, slot.sort))).collect();
    Some(match s.world.slots_of(class).find(|slot| slot.is_repeated) {
        Some(repeated) => with_elements(s, b, class, &slots, repeated.sort),
        None => b.make(class, &slots, &[]),
    })
}

fn new_vector(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let Sort::Vector(item) = sort else { return None };
    Some(match s.c.below(6) {
        0 => {
            let original = s.checked(b, sort);
            b.op("copy-vector", &[original])
        }
        1 => {
            let values = s.values(b, item.sort());
            b.rest(values, s.c.pick(&[0, 0, 1, 2]))
        }
        _ => with_elements(s, b, Builtin::Vector.into(), &[], item.sort()),
    })
}

fn with_elements(
    s: &Scope,
    b: &mut Builder,
    class: ClassId,
    slots: &[(SlotId, Value)],
    sort: Sort,
) -> Value {
    if s.c.one_in(3) {
        let word = s.value(b, Sort::Word);
        let low = b.op("machine-word-logand", &[word, Value::word(3)]);
        let length = b.op("machine-word-add", &[low, Value::word(s.c.pick(&[-1, 2, 3, 3, 3]))]);
        let fill = s.value(b, sort);
        return b.make_filled(class, slots, length, fill);
    }
    let elements = s.several(b, sort, s.c.pick(&[1, 2, 3, 3, 3, 4]));
    b.make(class, slots, &elements)
}

/// An instance of a class that is not named, and may not exist until now.
fn dynamic_instance(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let Sort::Instance(ancestor) = sort else { return None };
    let mut class = b.class_type(ancestor).into();
    if s.c.one_in(2) {
        let other = b.class_type(s.c.any(&s.world.classes)?.id).into();
        let parents = b.make(Builtin::Vector, &[], &[other, class][s.c.below(2)..]);
        let (name, slots) = (b.string("<made>"), b.string([0, 4]));
        class = b.op("make-class", &[name.into(), parents, slots.into()]);
    }
    let length = if s.world.slots_of(ancestor).any(|slot| slot.is_repeated) { 3 } else { 0 };
    let instance = b.op("allocate-instance", &[class, Value::word(length)]);
    for slot in s.world.slots_of(ancestor).filter(|slot| !slot.is_repeated && !s.c.one_in(10)) {
        let value = s.value(b, slot.sort);
        b.store(instance, slot.id, value);
    }
    Some(instance)
}

fn slot_for(s: &Scope, sort: Sort) -> Option<Slot> {
    s.c.any(s.world.slots.iter().copied().filter(|slot| s.world.fits(slot.sort, sort)))
}

fn load(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let slot = slot_for(s, sort)?;
    let holder = s.value(b, Sort::Instance(slot.owner));
    if !slot.is_repeated {
        return Some(b.load(holder, slot.id));
    }
    let index = index(s, b);
    Some(b.load_element(holder, slot.id, index))
}

fn store(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    let slot = s.c.any(&s.world.slots)?;
    let (holder, value) = (s.value(b, Sort::Instance(slot.owner)), s.value(b, slot.sort));
    if slot.is_repeated {
        let index = index(s, b);
        b.store_element(holder, slot.id, index, value);
    } else {
        b.store(holder, slot.id, value);
    }
    Some(())
}

/// A holder of `slot`, and where it keeps it.
fn position(s: &Scope, b: &mut Builder, slot: Slot) -> Option<[Value; 2]> {
    let own = s.world.slots.iter().filter(|other| other.owner == slot.owner && !other.is_repeated);
    let index = own.into_iter().position(|other| other.id == slot.id && slot.sort.is_object())?;
    let (holder, owner) = (s.value(b, Sort::Instance(slot.owner)), b.class_type(slot.owner));
    Some([holder, b.op("slot-position", &[holder, owner.into(), Value::word(index as i64)])])
}

fn load_by_position(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let place = position(s, b, slot_for(s, sort)?)?;
    Some(b.op("slot-value", &place))
}

fn store_by_position(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    let slot = *s.c.any(&s.world.slots)?;
    let [holder, position] = position(s, b, slot)?;
    let value = s.value(b, slot.sort);
    b.op("slot-value-setter", &[value, holder, position]);
    Some(())
}

fn element(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    let (vector, index) = (s.value(b, Sort::Vector(sort.item()?)), index(s, b));
    Some(b.load_element(vector, SlotId::VECTOR_ELEMENT, index))
}

fn store_element(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    let item = Item::random(&s.c);
    let (vector, index, value) =
        (s.value(b, Sort::Vector(item)), index(s, b), s.value(b, item.sort()));
    b.store_element(vector, SlotId::VECTOR_ELEMENT, index, value);
    Some(())
}

/// Fills or overwrites the first two elements of a vector, through the raw primitives.
fn store_many(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    let (item, [zero, two]) = (Item::random(&s.c), [0, 2].map(Value::word));
    let [to, from] = [(); 2].map(|()| {
        let vector = s.value(b, Sort::Vector(item));
        b.load_element(vector, SlotId::VECTOR_ELEMENT, Value::word(1));
        vector
    });
    if s.c.one_in(2) {
        b.op("replace!", &[to, two, zero, from, two, zero, two]);
    } else {
        let value = s.value(b, item.sort());
        b.op("fill!", &[to, two, zero, two, value]);
    }
    Some(())
}

fn length(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    (sort == Sort::Word).then(|| {
        let vector = s.value(b, Sort::Vector(Item::random(&s.c)));
        b.length(vector, SlotId::VECTOR_ELEMENT)
    })
}

fn class_of(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    (sort == Sort::Any).then(|| {
        let object = s.value(b, sort);
        b.op("object-class", &[object])
    })
}

/// The object goes where the optimiser cannot follow it, and comes back.
fn escape(s: &Scope, b: &mut Builder, sort: Sort) -> Option<Value> {
    sort.is_object().then(|| {
        let object = s.value(b, sort);
        let handle = b.op("allocate-thread-variable", &[object]);
        let back = b.op("read-thread-variable", &[handle]);
        s.c.pick(&[back, back, object])
    })
}

fn bind(s: &Scope, b: &mut Builder, names: &mut Names) -> Option<()> {
    let sort = s.sort();
    names.values.push((s.value(b, sort), sort));
    Some(())
}

fn declare(s: &Scope, b: &mut Builder, names: &mut Names) -> Option<()> {
    let sort = s.sort();
    let initial = s.value(b, sort);
    // In code that never runs, the builder gives a raw expression no raw type.
    if b.type_of(initial) == sort.ty() {
        names.variables.push((b.mutable("local", initial), sort));
    }
    Some(())
}

fn assign(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    let &(variable, sort) = s.c.any(&s.names.variables)?;
    let value = s.value(b, sort);
    b.set(variable, value);
    Some(())
}

fn assign_global(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    let &(variable, sort) = s.c.any(&s.world.variables)?;
    let value = s.value(b, sort);
    b.write(variable, value);
    Some(())
}

fn check(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    let &(value, sort) = s.c.any(s.names.values.iter().filter(|(_, sort)| sort.is_object()))?;
    let ty =
        if s.c.one_in(3) { s.world.type_within(&s.c, sort).0 } else { b.class_type(sort.class()) };
    b.check(value, ty);
    Some(())
}
