//! How many addresses heaps take, and how they grow around what is in their way.

use crate::world::*;
use milkwood_runtime::abi::Service;
use milkwood_runtime::model::{Builtin, word};
use milkwood_runtime::{Mutator, Settings};

const MEGABYTE: usize = 1 << 20;

unsafe extern "C" {
    fn mmap(at: usize, bytes: usize, access: i32, flags: i32, fd: i32, from: isize) -> usize;
    fn munmap(at: usize, bytes: usize) -> i32;
}

/// A mapping of the test's own.
struct Obstacle(usize, usize);

impl Obstacle {
    /// `None` if something has those addresses.
    fn at(address: usize, bytes: usize) -> Option<Self> {
        // SAFETY: the mapping is private, anonymous and replaces nothing.
        let start = unsafe { mmap(address, bytes, 3, 0x4022, -1, 0) };
        assert_ne!(start, usize::MAX);
        Some(Self(start, bytes)).filter(|_| start == address)
    }

    /// At the first free addresses above `object`, which are where its heap ends.
    fn above(object: usize, bytes: usize) -> Self {
        let mut addresses = (object.next_multiple_of(2 * MEGABYTE)..).step_by(2 * MEGABYTE);
        addresses.find_map(|address| Self::at(address, bytes)).unwrap()
    }
}

impl Drop for Obstacle {
    fn drop(&mut self) {
        // SAFETY: `at` mapped exactly this.
        unsafe { munmap(self.0, self.1) };
    }
}

fn is_free(address: usize) -> bool {
    Obstacle::at(address / MEGABYTE * MEGABYTE, MEGABYTE / 16).is_some()
}

#[test]
fn twenty_thousand_heaps_fit_in_one_process() {
    let mutator = Mutator::with_settings(Settings::default());
    let fill =
        |world: World, n| put(world.variable(0), 0, world.new_vector(1, integer(n)).unwrap());
    let modules: Vec<_> = (0..20_000).map(|_| Image::new().link()).collect();
    for (n, &module) in (0..).zip(&modules) {
        enter(&mutator, module, |world| fill(world, n)).unwrap();
    }
    for (n, &module) in (0..).zip(&modules) {
        let read = |world: World| {
            world.collect(true);
            elements(get(world.variable(0), 0))
        };
        assert_eq!(enter(&mutator, module, read).unwrap(), [integer(n)]);
    }
}

#[test]
fn a_heap_steps_over_other_mappings_and_leaves_their_objects_alone() {
    let (mutator, mut obstacles) = (Mutator::with_settings(Settings::default()), Vec::new());
    let grow = |world: World| {
        let holder = world.new_vector(12, FALSE).unwrap();
        put(world.variable(0), 0, holder);
        let mut newest = holder;
        for round in 0..6 {
            // In the way lie a constant, and an object of some other heap.
            let obstacle = Obstacle::above(newest, MEGABYTE << (2 * round));
            let (constant, alien) = (obstacle.0, obstacle.0 + 4096);
            put(constant, 0, header(Builtin::Singleton.id(), word::STATIC | word::WATCHED));
            put(alien, 0, header(9999, 0));
            obstacles.push(obstacle);
            newest = world.new_vector((4 * MEGABYTE / WORD) << (round / 2), alien).unwrap();
            world.store(holder, ELEMENTS + 2 * round, newest);
            world.store(holder, ELEMENTS + 2 * round + 1, constant);
            world.collect(false);
            world.store(constant, 1, world.new_vector(1, integer(1)).unwrap());
            world.store(newest, 99_999, world.new_vector(1, integer(2)).unwrap());
            world.raw(Service::Finalise, &[constant]);
            world.collect(false);
        }
        world.collect(true);
        (0..100_000).for_each(|_| _ = world.new_vector(1, FALSE).unwrap());
        assert_eq!(world.raw(Service::NextFinalisable, &[]), FALSE);
        for &[vector, constant] in elements(holder).as_chunks().0 {
            let small = [get(constant, 1), get(vector, 99_999)].map(elements);
            assert_eq!(small, [[integer(1)], [integer(2)]]);
            assert_eq!(get(get(vector, ELEMENTS), 0), header(9999, 0));
        }
        elements(holder).into_iter().step_by(2).collect::<Vec<_>>()
    };
    let vectors = enter(&mutator, Image::new().link(), grow).unwrap();
    assert!(vectors[5] > obstacles[5].0);
    assert!(!vectors.iter().any(|&vector| is_free(vector + MEGABYTE)));
    drop(mutator);
    assert!(vectors.iter().all(|&vector| is_free(vector + MEGABYTE)));
}

#[test]
#[cfg(target_pointer_width = "64")]
fn a_heap_grows_to_many_gigabytes_and_gives_their_addresses_up_again() {
    const GIGABYTE: usize = 1 << 30;
    let settings = Settings { max_heap: Some(64 * GIGABYTE), ..Settings::default() };
    Image::new().run(settings, |world| {
        let holder = world.new_vector(3, FALSE).unwrap();
        put(world.variable(0), 0, holder);
        // Their bytes are never written, so they take no memory.
        let make = |index: usize| {
            let string = world.allocate((2 << index) * GIGABYTE / WORD).unwrap();
            put(string, 0, header(Builtin::String.id(), 0));
            put(string, 1, integer(((2 << index) * GIGABYTE - 3 * WORD) as isize));
            world.store(holder, ELEMENTS + index, string);
            !(string + GIGABYTE)
        };
        let hidden = [0, 1, 2].map(make);
        world.collect(true);
        assert!(world.mutator.statistics().heap_bytes > 14 * GIGABYTE as u64);
        (0..3).for_each(|index| put(holder, ELEMENTS + index, FALSE));
        world.collect(true);
        assert!(is_free(!hidden[2]));
        make(2);
        world.collect(true);
        assert!(world.mutator.statistics().heap_bytes > 8 * GIGABYTE as u64);
    });
}
