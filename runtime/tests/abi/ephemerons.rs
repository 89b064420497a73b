//! When ephemerons break, and what they keep until then.
//!
//! A stale word on the stack may keep an object or two, so the counts allow for a few.

use crate::world::*;
use milkwood_runtime::Settings;
use milkwood_runtime::abi::Service;
use milkwood_runtime::model::{Builtin, field};

const KEY: usize = 1;
const VALUE: usize = 2;

/// A vector in `variable` of what `make` returns for each index.
#[inline(never)]
fn table(world: World, variable: usize, count: usize, make: impl Fn(usize) -> usize) -> usize {
    let table = world.new_vector(count, FALSE).unwrap();
    put(world.variable(variable), 0, table);
    (0..count).for_each(|index| world.store(table, ELEMENTS + index, make(index)));
    table
}

fn cell(world: World, contents: usize) -> usize {
    world.new_object(Builtin::Singleton, &[contents])
}

fn ephemeron(world: World, key: usize, value: usize) -> usize {
    world.ask(Service::MakeEphemeron, &[key, value])
}

fn count_broken(table: usize) -> usize {
    let is_broken = |&&it: &&usize| (get(it, KEY), get(it, VALUE)) == (0, FALSE);
    elements(table).iter().filter(is_broken).count()
}

#[test]
fn a_value_does_not_keep_its_own_key() {
    for (settings, full) in [(Settings::default(), false), (stressed(1), true)] {
        Image::new().run(settings, |world| {
            let kept = table(world, 0, 500, |index| cell(world, integer(index as isize)));
            let entries = table(world, 1, 1000, |index| {
                let key = if index < 500 { get(kept, ELEMENTS + index) } else { cell(world, TRUE) };
                ephemeron(world, key, cell(world, key))
            });
            world.collect(full);
            assert!((495..=500).contains(&count_broken(entries)));
            for (key, entry) in elements(kept).into_iter().zip(elements(entries)) {
                assert_eq!([get(entry, KEY), get(get(entry, VALUE), field::FIRST)], [key; 2]);
            }
        });
    }
}

/// In quadratic time, this would take hours.
#[test]
fn a_chain_lives_by_its_first_key_in_any_order() {
    const COUNT: usize = 500_000;
    for step in [1, COUNT - 1, 7919] {
        Image::new().run(Settings::default(), |world| {
            let keys = table(world, 0, COUNT + 1, |_| cell(world, TRUE));
            let key = |index| get(keys, ELEMENTS + index);
            let link = |index: usize| (index as u64 * step as u64 % COUNT as u64) as usize;
            let entries =
                table(world, 1, COUNT, |i| ephemeron(world, key(link(i)), key(link(i) + 1)));
            (1..=COUNT).for_each(|index| put(keys, ELEMENTS + index, FALSE));
            world.collect(true);
            assert_eq!(count_broken(entries), 0);
            assert!(elements(entries).iter().all(|&it| get(get(it, VALUE), field::FIRST) == TRUE));
        });
    }
}

#[test]
fn ephemerons_are_found_through_values_and_may_share_a_key() {
    Image::new().run(stressed(1), |world| {
        let root = get(table(world, 0, 1, |_| cell(world, TRUE)), ELEMENTS);
        let outer = table(world, 1, 100, |_| {
            let key = cell(world, TRUE);
            let sharing = [1, 2].map(|n| ephemeron(world, key, cell(world, integer(n))));
            let gives_key = ephemeron(world, root, key);
            let fields = [integer(3), gives_key, sharing[0], sharing[1]];
            ephemeron(world, root, world.new_object(Builtin::Vector, &fields))
        });
        world.collect(true);
        for inner in elements(outer).into_iter().map(|it| elements(get(it, VALUE))) {
            let contents = inner.iter().map(|&it| get(get(it, VALUE), field::FIRST));
            assert_eq!(contents.collect::<Vec<_>>(), [TRUE, integer(1), integer(2)]);
        }
    });
}

#[test]
fn a_minor_collection_keeps_the_new_value_of_an_old_ephemeron() {
    Image::new().run(Settings::default(), |world| {
        let keys = table(world, 0, 100_000, |_| cell(world, TRUE));
        let entries = table(world, 1, 100_000, |i| ephemeron(world, get(keys, ELEMENTS + i), TRUE));
        world.collect(true);
        for round in 0..2 {
            let before = world.mutator.statistics().marked_bytes;
            table(world, 2, 1, |_| {
                world.store(get(entries, ELEMENTS + 777), VALUE, cell(world, integer(round)));
                FALSE
            });
            world.collect(false);
            assert_eq!(world.mutator.statistics().marked_bytes - before, (3 + 2) * WORD as u64);
        }
    });
}

#[test]
fn ephemerons_break_before_their_keys_are_finalised() {
    Image::new().run(stressed(1), |world| {
        let entries = table(world, 0, 100, |_| {
            // Only the key reaches this one, whose own key lives on.
            let key = cell(world, ephemeron(world, TRUE, cell(world, integer(7))));
            world.raw(Service::Finalise, &[key]);
            ephemeron(world, key, TRUE)
        });
        (0..2).for_each(|_| world.collect(true));
        let next = || Some(world.raw(Service::NextFinalisable, &[])).filter(|&key| key != FALSE);
        let value = |key| get(get(get(key, field::FIRST), VALUE), field::FIRST);
        let values: Vec<_> = std::iter::from_fn(next).map(value).collect();
        assert!(values.len() >= 95);
        assert_eq!(values, vec![integer(7); count_broken(entries)]);
    });
}

#[test]
fn a_dead_ephemeron_keeps_nothing_and_a_live_one_keeps_weak_targets() {
    Image::new().run(stressed(1), |world| {
        let held = table(world, 0, 100, |_| FALSE);
        let references = table(world, 1, 200, |index| {
            let value = cell(world, TRUE);
            let entry = ephemeron(world, held, value);
            if index < 100 {
                world.store(held, ELEMENTS + index, entry);
            }
            world.ask(Service::MakeWeak, &[value])
        });
        world.collect(true);
        let targets: Vec<_> = elements(references).iter().map(|&it| get(it, KEY)).collect();
        assert!(!targets[..100].contains(&FALSE));
        assert!(targets.iter().filter(|&&target| target == FALSE).count() >= 95);
    });
}
