//! Unhandled errors, and the stack's reserve.

use crate::world::*;
use milkwood_runtime::abi::{Cause, Service, context, wind};
use milkwood_runtime::model::Builtin;
use milkwood_runtime::{Mutator, Settings};

fn signal(world: World, service: Service, cause: Cause, objects: [usize; 2], place: usize) {
    world.raw(service, &[cause as usize, objects[0], objects[1], world.module, place]);
}

fn message(body: impl FnOnce(World)) -> String {
    enter(&Mutator::with_settings(Settings::default()), Image::new().link(), body)
        .unwrap_err()
        .message
}

#[test]
fn a_message_has_the_cause_the_objects_and_the_places() {
    let text = message(|world| {
        let objects = [FALSE, world.class(Builtin::Integer)];
        signal(world, Service::BeginError, Cause::WrongType, objects, 1);
        signal(world, Service::Unhandled, Cause::WrongType, objects, 1);
    });
    let expected = "error: wrong type\n  value: #f\n  expected: <integer>\n  \
                    at a.host:3:14 in inner\n  inlined at a.host:20:1 in outer";
    assert_eq!(text, expected);
}

#[test]
fn printing_is_bounded() {
    let tenth = constant(Builtin::SingleFloat, &[0.1_f32.to_bits() as usize]);
    let range = constant(Builtin::IntegerRange, &[integer(-1), FALSE]);
    let cycle = vector(&[FALSE]);
    put(cycle, ELEMENTS, cycle);
    let value = vector(&[tenth, string("é"), range, cycle, TRUE, TRUE, TRUE, TRUE, TRUE]);
    let text =
        message(|world| signal(world, Service::Unhandled, Cause::NotAFunction, [value, FALSE], 0));
    let expected = r#"#[0.1, "é", range(-1, #f), #[#[#[...]]], #t, #t, #t, #t, ...]"#;
    assert_eq!(text.split_once("value: ").unwrap().1, expected);
}

#[test]
fn a_failure_names_the_error_that_is_being_handled() {
    for exits in [false, true] {
        let text = message(|world| {
            signal(world, Service::BeginError, Cause::Overflow, [FALSE; 2], 2);
            if exits {
                world.raw(Service::Recover, &[get(world.context, context::WIND)]);
            }
            signal(world, Service::Unhandled, Cause::Failure, [string("no luck"), FALSE], 0);
        });
        let note = "\nwhile handling: integer overflow\n  at a.host:20:1 in outer";
        assert_eq!(text, format!("error: no luck{}", if exits { "" } else { note }));
    }
}

#[test]
fn exhausting_the_reserve_is_unhandled_and_leaves_the_mutator_usable() {
    let (mutator, module) = (Mutator::with_settings(Settings::default()), Image::new().link());
    let state = |world: World| {
        let outer = get(get(world.context, context::WIND), wind::PREVIOUS);
        (get(world.context, context::STACK_LIMIT), get(world.context, context::IN_ERROR), outer)
    };
    let before = enter(&mutator, module, state).unwrap();
    for _ in 0..2 {
        let failure = enter(&mutator, module, |world| {
            signal(world, Service::BeginError, Cause::StackExhausted, [FALSE; 2], 0);
            assert!(state(world).0 + (16 << 10) < before.0);
            signal(world, Service::BeginError, Cause::StackExhausted, [FALSE; 2], 0);
        });
        assert_eq!(failure.unwrap_err().cause, Cause::StackExhausted);
        assert_eq!(enter(&mutator, module, state), Ok(before));
    }
}
