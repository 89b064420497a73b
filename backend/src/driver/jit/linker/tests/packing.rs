//! Many small images in this process.

use super::{Imports, assemble, link};
use crate::{
    Target,
    driver::jit::linker::{Image, Trampolines},
};
use rustc_hash::FxHashSet;
use std::{
    fs, mem,
    sync::{
        LazyLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
};

/// `f` returns its image's number, plus one for each earlier call.
static COUNTER: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let text = ".globl f\nf: .cfi_startproc\nmov calls(%rip), %rax\nincq calls(%rip)\n\
        add number@GOTPCREL(%rip), %rax\nret\n.cfi_endproc\n.bss\ncalls: .zero 8";
    assemble(Target::X86_64_LINUX, text)
});

fn counter(number: usize) -> (Image, usize) {
    let imports = Imports::from_iter([("number", number as u64)]);
    let linked = link(Target::host().architecture(), &[("it.o", &COUNTER)], &imports).unwrap();
    let (_, address) = linked.exports().next().unwrap();
    (linked.into_image(), address)
}

/// # Safety
///
/// The address leads to a counter that is alive.
unsafe fn call(address: usize) -> usize {
    // SAFETY: as the caller promises.
    unsafe { mem::transmute::<usize, extern "C" fn() -> usize>(address)() }
}

fn can_unwind(function: usize) -> bool {
    unsafe extern "C" {
        safe fn _Unwind_Find_FDE(address: usize, bases: &mut [usize; 3]) -> usize;
    }
    let mut bases = [0; 3];
    _Unwind_Find_FDE(function + 1, &mut bases) != 0 && bases[2] == function
}

#[test]
fn small_images_share_pages_and_mappings_and_leave_their_room_to_others() {
    let pages = |all: &[(Image, usize)]| FxHashSet::from_iter(all.iter().map(|it| it.1 >> 12));
    let mut images = Vec::from_iter((0..10_000).map(counter));
    let first = pages(&images);
    assert!(first.len() < 400, "{}", first.len());
    for round in 1..4 {
        for (number, image) in images.iter_mut().enumerate().filter(|it| it.0 % 3 != round % 3) {
            *image = counter(number);
        }
    }
    assert!(pages(&images).len() < 500, "{}", pages(&images).len());
    for (number, &(_, address)) in images.iter().enumerate() {
        // SAFETY: its image is alive.
        assert_eq!(unsafe { call(address) }, number);
        assert!(can_unwind(address));
    }
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let count = |access| maps.lines().filter(|line| line.contains(access)).count();
    assert!(count(" r-xp 00000000 00:00 ") < 150 && count(" rwx") == 0, "{maps}");
}

#[test]
fn code_runs_and_unwinds_while_its_page_gains_and_loses_neighbours() {
    let is_done = AtomicBool::new(false);
    let (_image, address) = counter(0);
    thread::scope(|scope| {
        scope.spawn(|| {
            for calls in (0..).take_while(|_| !is_done.load(Relaxed)) {
                // SAFETY: its image outlives this thread.
                assert_eq!(unsafe { call(address) }, calls);
                assert!(can_unwind(address));
            }
        });
        for number in 0..5000 {
            let (_image, address) = counter(number);
            // SAFETY: its image is alive, and reused data starts as zeros.
            assert_eq!(unsafe { [call(address), call(address)] }, [number, number + 1]);
        }
        is_done.store(true, Relaxed);
    });
}

#[test]
fn a_forked_child_has_images_of_its_own() {
    let (is_done, ours) = (AtomicBool::new(false), counter(1));
    thread::scope(|scope| {
        scope.spawn(|| (0..).take_while(|_| !is_done.load(Relaxed)).for_each(|n| drop(counter(n))));
        let statuses = Vec::from_iter((0..20).map(|_| {
            // SAFETY: the child only links and calls, with no unwinding tables to wait for.
            unsafe {
                let (child, mut status) = (libc::fork(), -1);
                if child == 0 {
                    let mut trampolines = Trampolines::default();
                    let jump = trampolines.add(ours.1).map_or(0, |it| call(it.address()));
                    libc::_exit(jump as i32);
                }
                libc::waitpid(child, &mut status, 0);
                libc::WEXITSTATUS(status)
            }
        }));
        is_done.store(true, Relaxed);
        assert_eq!(statuses, [1; 20]);
    });
    // SAFETY: its image is alive.
    assert_eq!(unsafe { call(ours.1) }, 1);
}

#[test]
fn a_trampoline_goes_where_it_was_last_sent() {
    let (images, mut trampolines) = ([0, 10_000].map(counter), Trampolines::default());
    let all = Vec::from_iter((0..1000).map(|_| trampolines.add(images[0].1).unwrap()));
    // SAFETY: the images and the trampolines are alive.
    unsafe {
        all.iter().step_by(2).for_each(|it| it.retarget(images[1].1));
        for (index, it) in all.iter().enumerate() {
            assert_eq!(call(it.address()), index / 2 + [10_000, 0][index % 2]);
        }
    }
}
