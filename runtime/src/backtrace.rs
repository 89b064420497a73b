//! The callers of the code that failed.
//!
//! The C library walks the stack by its unwinding tables, so calls do nothing to prepare for this.

use crate::abi::module::{CODE, CODE_COUNT, CODE_NAMES};
use crate::context::Module;
use crate::{object::items, print::Printer, stack::Stack, sys};
use alloc::{vec, vec::Vec};
use core::ffi::{CStr, c_char};

const MOST_FRAMES: usize = 1000;
const MOST_LINES: usize = 20;
/// The first walk loads the unwinder.
const STACK_BYTES: usize = 20 << 10;

/// A function's name, and where it is defined.
type Frame<'a> = [&'a [u8]; 2];

/// Prints the frames of `modules`, but not the innermost if that is `shown` already.
pub(crate) fn print(printer: &mut Printer, modules: &[Module], shown: &[u8], stack: &Stack) {
    let routines: Vec<_> = modules.iter().flat_map(|&module| routines_of(module)).collect();
    if routines.is_empty() || stack.room() < STACK_BYTES {
        return;
    }
    let mut addresses = vec![0; MOST_FRAMES];
    let depth = sys::return_addresses(&mut addresses);
    let frames = name_frames(&routines, &addresses[..depth]);
    let skipped = usize::from(frames.first().is_some_and(|&[name, _]| name == shown));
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

/// Each with the address at which it starts.
fn routines_of<'a>(module: Module) -> Vec<(usize, Frame<'a>)> {
    // SAFETY: the record gives the table's address and length.
    let starts: &[usize] = unsafe { items(module.get(CODE), module.get(CODE_COUNT)) };
    let mut next = module.get(CODE_NAMES);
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
