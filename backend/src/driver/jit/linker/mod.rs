//! Links ELF objects into this process, whichever generator or C compiler made them.
//!
//! [`Layout`] and [`relocate`] only compute, and serve any of the three architectures on any
//! machine. An [`Image`] depends on no other, so any thread can make one or free it.

mod debugger;
mod input;
mod layout;
mod memory;
mod platform;
mod relocate;
#[cfg(test)]
mod tests;
mod trampolines;

pub(crate) use trampolines::{Trampoline, Trampolines};

use crate::{Architecture, Error};
use debugger::Announcement;
use layout::{Draft, Layout};
use memory::Memory;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The address of each name that the objects use but do not define.
pub(crate) type Imports<'a> = FxHashMap<&'a str, u64>;

/// Linked code and data, which last as long as this does.
pub(crate) struct Image {
    announcements: Vec<Announcement>,
    memory: Memory,
}

/// A new image, and what is known of it while its objects are at hand.
pub(crate) struct Linked<'a> {
    image: Image,
    layout: Layout<'a>,
    /// The addresses of its writable data.
    pub data: Range<usize>,
}

/// Links `objects`, which are names and contents, with each other and with `imports`.
pub(crate) fn link<'a>(
    architecture: Architecture,
    objects: &[(&'a str, &'a [u8])],
    imports: &Imports,
) -> Result<Linked<'a>, Error> {
    let draft = Draft::new(architecture, objects)?;
    let memory = Memory::new(draft.data, draft.code)?;
    let data = memory.data_address()..memory.data_address() + draft.data.size;
    let layout = draft.finish((memory.code_address() - memory.data_address()) as u64)?;
    let base = memory.data_address() as u64;
    let frames = Vec::from_iter(layout.frames.iter().map(|offset| (base + offset) as usize));
    let memory =
        memory.fill(frames, |data, code| relocate::write(&layout, imports, base, data, code))?;
    Ok(Linked { image: Image { announcements: Vec::new(), memory }, layout, data })
}

impl<'a> Linked<'a> {
    /// The global symbols, with their addresses.
    pub fn exports(&self) -> impl Iterator<Item = (&'a str, usize)> {
        let base = self.base();
        self.layout.globals().map(move |(name, at)| (name, at.address(base) as usize))
    }

    /// The name, address and size of every function.
    pub fn functions(&self) -> impl Iterator<Item = (&'a str, u64, u64)> {
        let base = self.base();
        let functions = self.layout.objects.iter().flat_map(|object| object.functions());
        functions.map(move |(name, at, size)| (name, at.address(base), size))
    }

    /// Shows the objects to any debugger, for as long as the image lasts.
    pub fn inform_debuggers(&mut self) {
        let base = self.base();
        let copies = self.layout.objects.iter().map(|object| object.with_addresses(base));
        self.image.announcements.extend(copies.map(Announcement::new));
    }

    fn base(&self) -> u64 {
        self.image.memory.data_address() as u64
    }

    pub fn into_image(self) -> Image {
        self.image
    }
}

/// The objects are wrong, and no linker would take them.
fn refusal(reason: String) -> Error {
    Error::Tool { action: "link in memory".into(), output: reason }
}
