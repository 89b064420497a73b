//! What the collector frees, and how large the heap gets.

use crate::world::*;
use milkwood_runtime::abi::{Cause, Service, context};
use milkwood_runtime::model::{Builtin, field, word};
use milkwood_runtime::{Mutator, Settings};
use rand::{Rng, SeedableRng, rngs::SmallRng};
use std::{fs, thread};

const MEGABYTE: usize = 1 << 20;

/// Puts a list of `count` two-element vectors in front of the one in variable 0.
#[inline(never)]
fn extend_list(world: World, count: usize) -> Result<(), Fault> {
    (0..count).try_for_each(|_| {
        let pair = world.new_vector(2, get(world.variable(0), 0))?;
        put(world.variable(0), 0, pair);
        Ok(())
    })
}

/// A vector of weak references to new objects, of which `keep` is told.
#[inline(never)]
fn weak_references(world: World, count: usize, keep: impl Fn(usize, usize)) -> usize {
    let references = world.new_vector(count, FALSE).unwrap();
    put(world.variable(1), 0, references);
    for index in 0..count {
        let target = world.new_object(Builtin::Singleton, &[integer(index as isize)]);
        keep(index, target);
        world.store(references, ELEMENTS + index, world.ask(Service::MakeWeak, &[target]));
    }
    references
}

fn count_cleared(references: usize) -> usize {
    elements(references).iter().filter(|&&weak| get(weak, field::FIRST) == FALSE).count()
}

// A stale word on the stack may keep an object or two, so these counts allow for a few.
#[test]
fn weak_references_follow_pins() {
    Image::new().run(Settings::default(), |world| {
        let pin_half =
            |index, target| (0..index % 2 * 2).for_each(|_| _ = world.raw(Service::Pin, &[target]));
        let references = weak_references(world, 1000, pin_half);
        for cleared in [495..=500, 495..=500, 990..=1000] {
            world.collect(false);
            world.collect(true);
            assert!(cleared.contains(&count_cleared(references)));
            for weak in elements(references) {
                world.raw(Service::Unpin, &[get(weak, field::FIRST)]);
            }
        }
    });
}

#[test]
fn finalisable_objects_come_back_once_and_whole() {
    for settings in [Settings::default(), stressed(1)] {
        Image::new().run(settings, |world| {
            let references = weak_references(world, 500, |_, target| {
                _ = world.raw(Service::Finalise, &[target])
            });
            (0..3).for_each(|_| world.collect(true));
            let next =
                || Some(world.raw(Service::NextFinalisable, &[])).filter(|&next| next != FALSE);
            let mut contents: Vec<_> =
                std::iter::from_fn(next).map(|object| get(object, field::FIRST)).collect();
            assert_eq!(contents.len(), count_cleared(references));
            contents.sort_unstable();
            contents.dedup();
            assert!(contents.len() >= 495 && contents.iter().all(|&tagged| tagged < integer(500)));
            world.collect(true);
            assert!(std::iter::from_fn(next).count() + contents.len() <= 500);
        });
    }
}

#[test]
fn stress_poisons_what_is_freed() {
    Image::new().run(stressed(1), |world| {
        let hidden: Vec<_> = (0..100).map(|_| !world.new_vector(1, TRUE).unwrap()).collect();
        world.collect(true);
        assert!(hidden.iter().filter(|&&vector| get(!vector, ELEMENTS) == TRUE).count() <= 5);
    });
}

#[test]
fn a_long_list_is_marked_in_a_small_stack() {
    let body = || {
        Image::new().run(Settings::default(), |world| {
            extend_list(world, 2_000_000).unwrap();
            world.collect(true);
            let next = |&pair: &usize| Some(get(pair, ELEMENTS)).filter(|&next| next != FALSE);
            std::iter::successors(Some(get(world.variable(0), 0)), next).count()
        })
    };
    let thread = thread::Builder::new().stack_size(256 << 10).spawn(body).unwrap();
    assert_eq!(thread.join().unwrap(), 2_000_000);
}

#[test]
fn a_minor_collection_marks_only_what_is_young() {
    Image::new().run(Settings::default(), |world| {
        extend_list(world, 500_000).unwrap();
        let old = world.new_vector(100_000, FALSE).unwrap();
        put(world.variable(1), 0, old);
        world.collect(true);
        let before = world.mutator.statistics().marked_bytes;
        world.store(old, 77_777, world.new_vector(1, TRUE).unwrap());
        world.collect(false);
        assert_eq!(world.mutator.statistics().marked_bytes - before, 3 * WORD as u64);
    });
}

#[test]
fn a_large_vector_is_remembered_by_its_written_slots() {
    const LENGTH: usize = 10_000;
    Image::new().run(stressed(usize::MAX), |world| {
        let old = world.new_vector(LENGTH, FALSE).unwrap();
        put(world.variable(1), 0, old);
        world.collect(true);
        for (first, count) in [(0, 1), (1, 61), (62, 1), (30, 200), (126, 64), (LENGTH - 3, 3)] {
            // The slots around the range get objects too, of which the collector is not told.
            let around = first - first.min(1)..(first + count + 1).min(LENGTH);
            around
                .clone()
                .for_each(|it| put(old, ELEMENTS + it, world.new_vector(1, TRUE).unwrap()));
            world.raw(Service::Remember, &[old, old + (ELEMENTS + first) * WORD, count]);
            let before = world.mutator.statistics().marked_bytes;
            world.collect(false);
            let marked = (world.mutator.statistics().marked_bytes - before) as usize / (3 * WORD);
            // A register may still hold the last object.
            assert!((count..=count + 1).contains(&marked), "{marked} of {count} from {first}");
            assert!(
                (first..first + count).all(|it| get(get(old, ELEMENTS + it), ELEMENTS) == TRUE)
            );
            around.for_each(|it| put(old, ELEMENTS + it, FALSE));
        }
    });
}

#[test]
fn a_slot_of_a_large_vector_is_remembered_again_after_a_full_collection() {
    Image::new().run(stressed(usize::MAX), |world| {
        let old = world.new_vector(10_000, FALSE).unwrap();
        put(world.variable(1), 0, old);
        let slots = || (ELEMENTS..10_000).step_by(97);
        for (round, is_full) in [true, true, false, false].into_iter().enumerate() {
            let number = integer(round as isize);
            slots().for_each(|it| world.store(old, it, world.new_vector(1, number).unwrap()));
            world.collect(is_full);
            assert!(slots().all(|it| get(get(old, it), ELEMENTS) == number), "in round {round}");
        }
    });
}

#[test]
fn the_smallest_holes_are_filled_when_room_is_short() {
    let count = 8 * MEGABYTE / (4 * WORD);
    let settings = Settings { max_heap: Some(10 * MEGABYTE), ..Settings::default() };
    Image::new().run(settings, |world| {
        let (kept, mut random) =
            (world.new_vector(count, FALSE).unwrap(), SmallRng::seed_from_u64(1));
        put(world.variable(1), 0, kept);
        for index in (0..count).chain((0..4 * count).map(|_| random.random_range(0..count))) {
            let new = world.new_vector(1, integer(index as isize)).unwrap();
            world.store(kept, ELEMENTS + index, new);
        }
        let numbers = elements(kept).into_iter().map(|it| get(it, ELEMENTS));
        assert!(numbers.eq((0..count as isize).map(integer)));
    });
}

#[test]
fn an_object_of_most_of_a_block_fits_between_scattered_survivors() {
    let (words, count) = (20_000 / WORD, 200);
    let settings = Settings { max_heap: Some(8 * MEGABYTE), ..Settings::default() };
    Image::new().run(settings, |world| {
        // Each block gets one survivor, at its start.
        while world.mutator.statistics().heap_bytes < 7 * MEGABYTE as u64 {
            put(world.variable(1), 0, world.new_vector(2, get(world.variable(1), 0)).unwrap());
            for _ in 0..(32 << 10) / (4 * WORD) - 1 {
                extend_list(world, 1).unwrap();
            }
        }
        put(world.variable(0), 0, FALSE);
        for _ in 0..count {
            put(world.variable(2), 0, world.new_vector(words, get(world.variable(2), 0)).unwrap());
        }
        world.collect(true);
        let next = |&it: &usize| Some(get(it, ELEMENTS + words - 1)).filter(|&next| next != FALSE);
        assert_eq!(std::iter::successors(Some(get(world.variable(2), 0)), next).count(), count);
    });
}

/// Each node has its number, and three earlier nodes. Every eighth is in the vector of variable 1.
#[inline(never)]
fn tangle(world: World, count: usize) -> Vec<usize> {
    let (mut nodes, mut random) = (Vec::new(), SmallRng::seed_from_u64(2));
    put(world.variable(1), 0, world.new_vector(count / 8, FALSE).unwrap());
    for number in 0..count {
        let node = world.new_vector(4, get(world.variable(0), 0)).unwrap();
        put(world.variable(0), 0, node);
        nodes.push(node);
        put(node, ELEMENTS, integer(number as isize));
        (2..4).for_each(|it| put(node, ELEMENTS + it, nodes[random.random_range(0..=number)]));
        world.store(get(world.variable(1), 0), ELEMENTS + number / 8, node);
    }
    nodes
}

#[test]
fn threads_that_race_for_objects_mark_each_once() {
    const COUNT: usize = 1 << 19;
    for threads in [1, 2, 7] {
        let settings = Settings { gc_threads: Some(threads), ..Settings::default() };
        Image::new().run(settings, |world| {
            let nodes = tangle(world, COUNT);
            for _ in 0..5 {
                let before = world.mutator.statistics().marked_bytes;
                world.collect(true);
                let words = (world.mutator.statistics().marked_bytes - before) as usize / WORD;
                assert_eq!(words, 6 * COUNT + ELEMENTS + COUNT / 8, "on {threads} threads");
                // This would overwrite a node whose mark had been lost.
                (0..COUNT).for_each(|_| _ = world.new_vector(4, FALSE).unwrap());
            }
            assert!(nodes.iter().map(|&it| get(it, ELEMENTS)).eq((0..COUNT as isize).map(integer)));
        });
    }
}

#[test]
fn scattered_survivors_do_not_inflate_the_heap() {
    Image::new().run(Settings::default(), |world| {
        for round in 0..60_000 {
            extend_list(world, 1).unwrap();
            world.new_vector(round % 700, FALSE).unwrap();
        }
        assert!(world.mutator.statistics().peak_bytes < 40 * MEGABYTE as u64);
    });
}

#[test]
fn exhaustion_opens_a_reserve_and_can_happen_twice() {
    let settings = Settings { max_heap: Some(4 * MEGABYTE), ..Settings::default() };
    Image::new().run(settings, |world| {
        for _ in 0..2 {
            assert_eq!(extend_list(world, usize::MAX).unwrap_err().0, Cause::HeapExhausted);
            assert_eq!(world.mutator.statistics().heap_bytes, 4 * MEGABYTE as u64);
            world.raw(
                Service::BeginError,
                &[Cause::HeapExhausted as usize, FALSE, FALSE, world.module, 0],
            );
            extend_list(world, 10_000).unwrap();
            world.raw(Service::Recover, &[get(world.context, context::WIND)]);
            assert_eq!(get(world.context, context::IN_ERROR), 0);
            // Cut the list up, so that a stale word cannot hold much of it.
            while let pair @ (..FALSE | TRUE..) = get(world.variable(0), 0) {
                put(world.variable(0), 0, get(pair, ELEMENTS));
                world.store(pair, ELEMENTS, FALSE);
                world.store(pair, ELEMENTS + 1, FALSE);
            }
        }
        assert_eq!(world.allocate(5 * MEGABYTE / WORD).unwrap_err().0, Cause::HeapExhausted);
        assert_eq!(world.refusal(Service::Allocate, &[usize::MAX & !7]), Cause::HeapExhausted);
        assert_eq!(world.refusal(Service::AllocateUntraced, &[usize::MAX]), Cause::AllocationSize);
    });
}

/// Whether the page at `address` takes memory.
fn is_resident(address: usize) -> bool {
    use std::os::unix::fs::FileExt;
    let mut entry = [0; 8];
    let pages = fs::File::open("/proc/self/pagemap").unwrap();
    pages.read_exact_at(&mut entry, (address / page_bytes() * 8) as u64).unwrap();
    u64::from_le_bytes(entry) >> 63 != 0
}

fn page_bytes() -> usize {
    unsafe extern "C" {
        safe fn getpagesize() -> i32;
    }
    getpagesize() as usize
}

#[test]
fn free_memory_goes_back_to_the_system() {
    Image::new().run(Settings::default(), |world| {
        let holder = world.new_vector(64, FALSE).unwrap();
        put(world.variable(0), 0, holder);
        let fill = |index| {
            let block = world.ask(Service::AllocateUntraced, &[MEGABYTE]);
            world.store(holder, ELEMENTS + index, block - ELEMENTS * WORD);
            !(block + MEGABYTE / 2)
        };
        let hidden: Vec<_> = (0..64).map(fill).collect();
        let resident = || hidden.iter().filter(|&&middle| is_resident(!middle)).count();
        world.collect(true);
        assert_eq!(resident(), 64);
        (0..64).for_each(|index| put(holder, ELEMENTS + index, FALSE));
        world.collect(true);
        assert!(resident() < 16);
    });
}

#[test]
fn mutators_on_many_threads_are_independent() {
    let body = || {
        for _ in 0..50 {
            let (mutator, module) = (Mutator::with_settings(stressed(100)), Image::new().link());
            enter(&mutator, module, |world| extend_list(world, 1000)).unwrap().unwrap();
            assert_eq!(mutator.statistics().allocated_bytes, 4000 * WORD as u64);
        }
    };
    thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(body)));
}

#[test]
fn a_mutator_takes_its_heap_to_another_thread() {
    let (mutator, module) = (Mutator::with_settings(stressed(1)), Image::new().link());
    enter(&mutator, module, |world| extend_list(world, 10)).unwrap().unwrap();
    let elsewhere = move || {
        let intruder = enter(&Mutator::with_settings(Settings::default()), module, |_| ());
        assert!(intruder.unwrap_err().message.contains("another thread"));
        enter(&mutator, module, |world| {
            extend_list(world, 10).unwrap();
            world.collect(true);
            get(get(world.variable(0), 0), 0) as u8 & word::WATCHED
        })
    };
    assert_eq!(thread::spawn(elsewhere).join().unwrap(), Ok(word::WATCHED));
}
