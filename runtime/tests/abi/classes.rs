//! Classes made at run time, types and symbols.

use crate::world::*;
use milkwood_runtime::Settings;
use milkwood_runtime::abi::{Cause, Service};
use milkwood_runtime::model::{Builtin, Representation, field};

const OBJECT: u8 = Representation::Object as u8;
const RAW: u8 = Representation::Word as u8;
const BYTES: u8 = Representation::U8 as u8 + 128;

#[test]
fn a_diamond_has_each_slot_once() {
    Image::new().run(stressed(1), |world| {
        let top = world.make_class(&[], &[OBJECT]).unwrap();
        let left = world.make_class(&[top], &[RAW, OBJECT]).unwrap();
        let right = world.make_class(&[top], &[OBJECT, BYTES]).unwrap();
        let bottom = world.make_class(&[left, right], &[RAW]).unwrap();
        let precedence = elements(world.ask(Service::Precedence, &[bottom]));
        assert_eq!(precedence, [bottom, left, right, top, world.class(Builtin::Object)]);

        let word = |class, owner, index| {
            world.raw(Service::SlotWord, &[id_of(class) as usize, id_of(owner) as usize, index])
        };
        let slots = [(top, 0), (left, 0), (left, 1), (right, 0), (bottom, 0), (right, 1)];
        assert_eq!(slots.map(|(owner, index)| word(bottom, owner, index)), [1, 2, 3, 4, 5, 6]);
        assert_eq!([word(right, right, 0), word(left, right, 0), word(left, left, 2)], [2, 0, 0]);

        let instance = world.ask(Service::AllocateInstance, &[right, 3]);
        assert_eq!(get(instance, 3), integer(3));
        let is = |class| world.raw(Service::IsInstance, &[instance, class]);
        assert_eq!([top, left, right, bottom].map(is), [1, 0, 1, 0]);
    });
}

#[test]
fn impossible_classes_are_refused() {
    Image::new().run(Settings::default(), |world| {
        let cause =
            |parents: &[usize], slots: &[u8]| world.make_class(parents, slots).unwrap_err().0;
        let parent = world.make_class(&[], &[BYTES]).unwrap();
        let child = world.make_class(&[parent], &[]).unwrap();
        assert_eq!(cause(&[parent, child], &[]), Cause::InvalidClass);
        assert_eq!(cause(&[parent, parent], &[]), Cause::InvalidClass);
        assert_eq!(cause(&[child], &[BYTES]), Cause::InvalidClass);
        assert_eq!(cause(&[], &[99]), Cause::InvalidClass);
        assert_eq!(cause(&[world.class(Builtin::Function)], &[]), Cause::InvalidClass);
        assert_eq!(cause(&[world.class(Builtin::Vector)], &[]), Cause::Sealed);
        assert_eq!(cause(&[integer(1)], &[]), Cause::WrongType);
        let instance = |class, length| world.refusal(Service::AllocateInstance, &[class, length]);
        assert_eq!(instance(world.class(Builtin::Object), 0), Cause::InvalidClass);
        assert_eq!(instance(world.class(Builtin::Symbol), 0), Cause::InvalidClass);
        assert_eq!(instance(child, usize::MAX), Cause::AllocationSize);
    });
}

#[test]
fn unions_hold_only_types() {
    Image::new().run(stressed(1), |world| {
        let small = constant(Builtin::IntegerRange, &[integer(0), integer(9)]);
        let inner =
            world.ask(Service::MakeUnion, &[vector(&[small, world.class(Builtin::Boolean)])]);
        let union = world.ask(Service::MakeUnion, &[vector(&[inner, small])]);
        let is = |object| world.raw(Service::IsInstance, &[object, union]);
        assert_eq!([integer(9), integer(10), TRUE, union].map(is), [1, 0, 1, 0]);
        assert_eq!(world.ask(Service::IsSubtype, &[small, union]), TRUE);
        assert_eq!(world.refusal(Service::MakeUnion, &[vector(&[TRUE])]), Cause::WrongType);
        assert_eq!(world.refusal(Service::IsSubtype, &[small, TRUE]), Cause::WrongType);
    });
}

#[test]
fn symbols_fold_case_only_when_asked() {
    let mut image = Image::new();
    let emitted = image.symbol("Apple");
    image.run(stressed(7), |world| {
        let intern = |name: &str, fold| world.ask(Service::Intern, &[string(name), fold]);
        assert_eq!([intern("Apple", 0), intern("aPPLE", 1)], [emitted; 2]);
        let lower = intern("apple", 0);
        assert_ne!(lower, emitted);
        assert_eq!(world.raw(Service::ResolveSymbol, &[lower]), emitted);

        let name = string("pear");
        let pear = world.ask(Service::Intern, &[name, 1]);
        assert_ne!(get(pear, field::FIRST), name);
        let many: Vec<_> = (0..2000).map(|n| intern(&format!("s{n}"), n % 2)).collect();
        world.collect(true);
        assert!((0..2000).all(|n| intern(&format!("S{n}"), 1) == many[n]));
        let all = elements(world.ask(Service::Symbols, &[]));
        assert_eq!(all, [&[emitted, lower, pear], &many[..]].concat());
    });
}
