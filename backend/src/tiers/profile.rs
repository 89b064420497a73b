//! What the first tier records of one function.
//!
//! It goes by the blocks and instructions of the function as the host wrote it, so it holds for
//! every copy that is inlined or cut.

use super::counter::{Counter, Sample};
use crate::{
    Builtin, Constant, Type,
    ir::{Block, Body, Inst, Local, Module, Op, Operand},
};
use milkwood_runtime::{Resident, model::word::DOUBLE_TAG};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Instant,
};

/// How many operands of an instruction are looked at.
pub(super) const OBSERVED: usize = 5;
/// An operand that has had more classes than this is left alone.
const MOST_CLASSES: usize = 16;
const MOST_GENERICS: usize = 3;

pub(super) struct Profile {
    /// How often a branch has led to each block.
    pub blocks: Box<[Counter]>,
    sites: RefCell<FxHashMap<Position, Rc<Site>>>,
    /// Whether the function calls any other.
    pub has_calls: Cell<bool>,
    /// The number of the latest unit that has taken in the function.
    pub taken_by: Cell<Option<u32>>,
    /// When the function, or a loop of it, was last asked for or got optimised code.
    pub last_change: Cell<Option<Instant>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Position {
    /// An instruction or a tail call.
    At(Block, u32),
    /// The values that are live at the start of the function or of a loop.
    Start(Block),
}

pub(super) struct Site {
    pub count: Counter,
    /// The ids of the classes of each operand.
    operands: Box<[Sample<{ MOST_CLASSES + 1 }>]>,
    /// Whether any of them has been a double with a box.
    has_boxes: AtomicBool,
    /// The addresses of the first few generic functions that the first operand has been.
    generics: Sample<{ MOST_GENERICS + 1 }>,
    /// How often a guard here has caused code to be thrown away.
    pub strikes: Cell<u32>,
}

impl Profile {
    pub fn new(body: &Body) -> Self {
        let blocks = body.blocks.keys().map(|_| Counter::default()).collect();
        let (sites, has_calls, taken_by, last_change) = Default::default();
        Self { blocks, sites, has_calls, taken_by, last_change }
    }

    /// It lasts as long as the profile does.
    pub fn add_site(&self, position: Position, operands: usize) -> Rc<Site> {
        let new = || {
            let operands = (0..operands).map(|_| Sample::default()).collect();
            let (count, has_boxes, generics, strikes) = Default::default();
            Rc::new(Site { count, operands, has_boxes, generics, strikes })
        };
        self.sites.borrow_mut().entry(position).or_insert_with(new).clone()
    }

    pub fn site(&self, position: Position) -> Option<Rc<Site>> {
        self.sites.borrow().get(&position).cloned()
    }

    pub fn calls(&self) -> u32 {
        self.site(Position::Start(Block::ENTRY)).map_or(0, |site| site.count.get())
    }

    /// How often its hottest part has run.
    pub fn peak(&self) -> u32 {
        self.blocks.iter().map(Counter::get).fold(self.calls(), u32::max)
    }
}

impl Site {
    /// # Safety
    ///
    /// The words are objects.
    pub unsafe fn observe(&self, objects: &[usize]) {
        self.count.increment();
        for (index, (seen, &object)) in self.operands.iter().zip(objects).enumerate() {
            // SAFETY: as the caller promises.
            let class = unsafe { Resident::class_of(object) };
            seen.add(class as usize);
            if class == Builtin::DoubleFloat.id() && object as u64 & DOUBLE_TAG == 0 {
                self.has_boxes.store(true, Relaxed);
            } else if class == Builtin::Generic.id() && index == 0 {
                self.generics.add(object);
            }
        }
    }

    pub fn has_boxes(&self) -> bool {
        self.has_boxes.load(Relaxed)
    }

    /// The generic functions that the first operand has been, unless they are many.
    pub fn generics(&self) -> Option<Vec<usize>> {
        Some(Vec::from_iter(self.generics.iter())).filter(|it| it.len() <= MOST_GENERICS)
    }

    /// Whether any operand has had two classes.
    pub fn has_varied(&self) -> bool {
        self.operands.iter().any(|seen| seen.iter().count() > 1)
    }

    /// The ids of the classes that an operand has had, unless they are many.
    pub fn classes(&self, operand: usize) -> Option<SmallVec<[u32; 4]>> {
        let seen: SmallVec<_> = self.operands.get(operand)?.iter().map(|id| id as u32).collect();
        (1..=MOST_CLASSES).contains(&seen.len()).then_some(seen)
    }
}

/// Whether the first tier counts `op`, and records the classes of its operands.
pub(super) fn is_site(module: &Module, op: Op, operands: &[Operand]) -> bool {
    match op {
        Op::Call { callee, .. } => module.functions[callee].linkage != crate::ir::Linkage::Extern,
        Op::Is | Op::Check => {
            let ty = module.as_constant(operands[1]);
            operands[0].local().is_some() && ty.is_some_and(needs_lookup)
        }
        _ => op.is_call(),
    }
}

/// Whether a test of this type may have to ask the runtime.
pub(super) fn needs_lookup(ty: &Constant) -> bool {
    match ty {
        Constant::Class(class) => class.builtin().is_none(),
        _ => matches!(ty, Constant::Union(_)),
    }
}

/// Those of `operands` that a site records, each with its index.
pub(super) fn observed<'a>(
    body: &'a Body,
    operands: impl IntoIterator<Item = Operand, IntoIter: 'a>,
) -> impl Iterator<Item = (usize, Local)> + 'a {
    let locals = operands.into_iter().enumerate().filter_map(|(at, it)| Some((at, it.local()?)));
    locals.filter(|&(_, local)| body.locals[local] == Type::Object).take(OBSERVED)
}

/// Whether `inst` changes the methods of its first operand.
pub(super) fn changes_methods(module: &Module, inst: &Inst) -> bool {
    use milkwood_primitives::Role::{AddsMethod, RemovesMethod};
    matches!(inst.op, Op::Primitive(id) if matches!(module.primitives[id].role, AddsMethod | RemovesMethod))
}

pub(super) fn starts_thread(module: &Module, op: Op) -> bool {
    matches!(op, Op::Primitive(id) if module.primitives[id].role == milkwood_primitives::Role::StartsThread)
}
