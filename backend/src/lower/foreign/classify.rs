//! How each target's C convention passes a struct. LLVM places scalars by itself, but leaves it to
//! its front end to take a struct apart.

use super::layout::Layout;
use crate::{Architecture, Representation, System, Target};
use milkwood_primitives::emitter::Scalar;

#[derive(Clone, Debug)]
pub(super) enum Passing {
    /// It is no struct.
    Scalar,
    /// Its bytes travel in these parts, each a parameter of its own.
    Parts(Vec<Part>),
    /// An argument that is copied to the stack, with this alignment.
    Stack(u32),
    /// The address of an argument's copy, or of room for the result.
    Address,
}

/// One or more scalars that lie at `offset`. LLVM keeps several together, as the ARM conventions
/// require.
#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
    pub offset: u32,
    pub scalar: Scalar,
    pub count: u32,
}

/// Decides for the result of one function, and then for each argument in turn.
pub(super) struct Classifier {
    target: Target,
    is_variadic: bool,
    free: Registers,
}

/// Those for integers and those for floats.
#[derive(Clone, Copy)]
struct Registers([usize; 2]);

impl Part {
    /// The offset of each scalar.
    pub fn offsets(self) -> impl Iterator<Item = u32> {
        (0..self.count).map(move |index| self.offset + index * self.scalar.bits() / 8)
    }
}

impl Classifier {
    pub fn new(target: Target, is_variadic: bool) -> Self {
        // Only x86-64 and RISC-V choose by what is free.
        let integers = if target.architecture() == Architecture::X86_64 { 6 } else { 8 };
        Self { target, is_variadic, free: Registers([integers, 8]) }
    }

    pub fn result(&mut self, layout: &Layout) -> Passing {
        if !layout.is_struct {
            return Passing::Scalar;
        }
        let mut free = Registers([2, 2]);
        let parts = match (self.target.architecture(), self.target.system()) {
            (_, System::Windows) => one_integer(layout),
            (Architecture::X86_64, _) => free.claim(eightbytes(layout)),
            (Architecture::X86, _) => None,
            (Architecture::AArch64, _) => aarch64(layout),
            (Architecture::Arm, _) => {
                self.arm_floats(layout).or((layout.size <= 4).then(|| integers(layout, 4)))
            }
            (Architecture::RiscV64, _) => free.riscv(layout),
        };
        if parts.is_none() {
            self.free.spend(false, 1);
        }
        parts.map_or(Passing::Address, Passing::Parts)
    }

    pub fn argument(&mut self, layout: &Layout) -> Passing {
        let architecture = self.target.architecture();
        if !layout.is_struct {
            let is_float = layout.fields[0].is_float();
            // On RISC-V, floats overflow into the integer registers.
            let overflows = architecture == Architecture::RiscV64 && self.free.0[1] == 0;
            self.free.spend(is_float && !overflows, 1);
            return Passing::Scalar;
        }
        let (parts, otherwise) = match (architecture, self.target.system()) {
            (Architecture::X86, _) => (None, Passing::Stack(4)),
            (_, System::Windows) => (one_integer(layout), Passing::Address),
            (Architecture::X86_64, _) => (self.free.claim(eightbytes(layout)), Passing::Stack(8)),
            (Architecture::AArch64, _) => (aarch64(layout), Passing::Address),
            (Architecture::Arm, _) => {
                // The width of the integers tells LLVM to start at an even register.
                let words = || integers(layout, layout.alignment.max(4));
                return Passing::Parts(self.arm_floats(layout).unwrap_or_else(words));
            }
            (Architecture::RiscV64, _) => (self.free.riscv(layout), Passing::Address),
        };
        parts.map_or(otherwise, Passing::Parts)
    }

    /// A variadic function uses no float registers, even for its fixed parameters.
    fn arm_floats(&self, layout: &Layout) -> Option<Vec<Part>> {
        like_floats(layout).filter(|_| !self.is_variadic)
    }
}

impl Registers {
    fn spend(&mut self, is_float: bool, count: usize) {
        let free = &mut self.0[usize::from(is_float)];
        *free = free.saturating_sub(count);
    }

    /// Takes a register for every part, or for none.
    fn claim(&mut self, parts: Option<Vec<Part>>) -> Option<Vec<Part>> {
        let parts = parts?;
        let integers = parts.iter().filter(|part| matches!(part.scalar, Scalar::Int(_))).count();
        self.0 = [self.0[0].checked_sub(integers)?, self.0[1].checked_sub(parts.len() - integers)?];
        Some(parts)
    }

    fn riscv(&mut self, layout: &Layout) -> Option<Vec<Part>> {
        self.claim(floats_apart(layout)).or_else(|| {
            let parts = two_words(layout);
            self.spend(false, parts.as_ref().map_or(1, |parts| parts[0].count as usize));
            parts
        })
    }
}

fn integers(layout: &Layout, bytes: u32) -> Vec<Part> {
    vec![Part { offset: 0, scalar: Scalar::Int(8 * bytes), count: layout.size.div_ceil(bytes) }]
}

fn two_words(layout: &Layout) -> Option<Vec<Part>> {
    (layout.size <= 16).then(|| integers(layout, 8))
}

/// Windows looks only at the size.
fn one_integer(layout: &Layout) -> Option<Vec<Part>> {
    matches!(layout.size, 1 | 2 | 4 | 8).then(|| integers(layout, layout.size))
}

/// x86-64 passes each half in a float register if it holds nothing but floats.
fn eightbytes(layout: &Layout) -> Option<Vec<Part>> {
    let half = |index| {
        let mut fields = layout.fields.iter().filter(|field| field.offset / 8 == index);
        let scalar = if fields.all(|it| it.is_float()) { Scalar::F64 } else { Scalar::Int(64) };
        Part { offset: 8 * index, scalar, count: 1 }
    };
    (layout.size <= 16).then(|| (0..layout.size.div_ceil(8)).map(half).collect())
}

fn aarch64(layout: &Layout) -> Option<Vec<Part>> {
    like_floats(layout).or_else(|| two_words(layout))
}

/// Up to four floats of one type, which the ARM standards call a homogeneous aggregate.
fn like_floats(layout: &Layout) -> Option<Vec<Part>> {
    let (first, count) = (layout.fields[0], layout.fields.len() as u32);
    let are_alike = layout.fields.iter().all(|it| it.representation == first.representation);
    let part = Part { offset: 0, scalar: first.scalar(), count };
    (first.is_float() && are_alike && count <= 4).then(|| vec![part])
}

/// RISC-V passes a float, alone or with another float or an integer, as if there were no struct.
/// A pointer is no integer here.
fn floats_apart(layout: &Layout) -> Option<Vec<Part>> {
    let fields = layout.fields.iter();
    let qualifies = fields.len() <= 2
        && fields.clone().any(|field| field.is_float())
        && fields.clone().all(|field| field.representation != Representation::Pointer);
    let parts = fields.map(|field| Part { offset: field.offset, scalar: field.scalar(), count: 1 });
    qualifies.then(|| parts.collect())
}
