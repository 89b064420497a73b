//! The callers of the code that failed.
//!
//! The C library walks the stack by its unwinding tables, so calls do nothing to prepare for this.

use crate::abi::{frames, module};
use crate::context::Module;
use crate::{object::items, print::Printer, stack::Stack, sys};
use alloc::{vec, vec::Vec};
use core::{
    ffi::{CStr, c_char},
    iter,
};

const MOST_FRAMES: usize = 1000;
const MOST_LINES: usize = 20;
/// The first walk loads the unwinder.
const STACK_BYTES: usize = 20 << 10;

/// A function's name, and where it is defined.
type Frame<'a> = [&'a [u8]; 2];
type Table = [usize; frames::WORDS as usize];

/// Prints the frames of `modules`, from the caller of the function that is `shown` already.
pub(crate) fn print(printer: &mut Printer, modules: &[Module], shown: &[u8], stack: &Stack) {
    let routines: Vec<_> =
        modules.iter().flat_map(|&it| tables_of(it)).flat_map(routines_in).collect();
    if routines.is_empty() || stack.room() < STACK_BYTES {
        return;
    }
    let mut addresses = vec![0; MOST_FRAMES];
    let depth = sys::return_addresses(&mut addresses);
    let frames = name_frames(&routines, &addresses[..depth]);
    // A function that refuses its arguments has a frame, but the error's place is the call.
    let skipped = frames.iter().take(2).position(|&[name, _]| name == shown).map_or(0, |it| it + 1);
    let mut runs = frames[skipped..].chunk_by(|a, b| a == b);
    for run in runs.by_ref().take(MOST_LINES) {
        let [name, place] = run[0];
        printer.line("called from ");
        printer.bytes(name);
        if !place.is_empty() {
            printer.text(", defined at ");
            printer.bytes(place);
        }
        if run.len() > 1 {
            printer.format(format_args!(" ({} frames)", run.len()));
        }
    }
    if runs.next().is_some() || depth == MOST_FRAMES {
        printer.line("...");
    }
}

fn tables_of<'a>(module: Module) -> impl Iterator<Item = &'a Table> {
    // SAFETY: each of these words is zero or the address of a table.
    let at = |address: usize| unsafe { (address as *const Table).as_ref() };
    iter::successors(at(module.get(module::FRAMES)), move |it| at(it[frames::PREVIOUS as usize]))
}

/// Each with the address at which it starts.
fn routines_in<'a>(table: &Table) -> Vec<(usize, Frame<'a>)> {
    let field = |index: u32| table[index as usize];
    // SAFETY: the table gives their address and their number.
    let starts: &[usize] = unsafe { items(field(frames::STARTS), field(frames::COUNT)) };
    let mut next = field(frames::NAMES);
    let mut text = || {
        // SAFETY: there are two C strings for each routine.
        let text = unsafe { CStr::from_ptr(next as *const c_char) }.to_bytes();
        next += text.len() + 1;
        text
    };
    starts.iter().map(|&it| (it, [text(), text()])).collect()
}

fn name_frames<'a>(routines: &[(usize, Frame<'a>)], addresses: &[usize]) -> Vec<Frame<'a>> {
    // A call that never returns may be the very end of its routine.
    let frame = |&address: &usize| {
        let earlier = routines.iter().filter(|&&(start, _)| start < address);
        Some(earlier.max_by_key(|&&(start, _)| start)?.1)
    };
    addresses.iter().filter_map(frame).filter(|[name, _]| !name.is_empty()).collect()
}
