//! Units that are compiled for a program which is already running, and the ways out of their
//! speculation. `docs/tiers.md` tells how these fit together.

use super::{
    Block, BlockData, Body, FuncId, Linkage, Module, ObjectId, Op, SlotId, TerminatorKind,
};
use cranelift_entity::{EntitySet, SecondaryMap};
use milkwood_primitives::{Implementation, Instruction, Role};

/// What a resident unit has beyond a closed module.
///
/// All its objects, variables and class ids exist already. A call of a function *object* runs
/// whatever code the program has for it, so a body here serves only the unit's own direct calls.
#[derive(Clone, Debug, Default)]
pub(crate) struct Resident {
    /// The one function that other code can call.
    pub root: Option<(FuncId, Way)>,
    /// Whether it relies on something that other code can change.
    pub assumes: bool,
    /// The slots that keep the value that their object was made with.
    pub immutable: EntitySet<SlotId>,
    /// The methods that are worth a place in a decision, although their bodies are elsewhere.
    pub busy_methods: EntitySet<FuncId>,
    pub links: EntitySet<ObjectId>,
    /// The C functions that only take note of something, and run none of the program.
    pub observers: EntitySet<FuncId>,
}

/// How the root of a unit is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Way {
    /// As a function object.
    Entry,
    /// With the parameters of its body, in the shared convention.
    Direct,
}

/// How code finds, after a call, that it must take the second edge of a `Try`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Alarm {
    /// The optimiser has yet to choose.
    Undecided,
    /// The callee has returned, but the unit is no longer valid. Its results are saved.
    Invalid,
    /// The callee has abandoned. Its frames are resumed, and their results saved.
    Abandoned,
    /// The same, where the caller has nothing left to do, so the frames stay as they are.
    AbandonedInTail,
}

/// What a `Save` can name besides the rest of a function.
pub(crate) mod frame {
    /// Returns the saved objects.
    pub const VALUES: u32 = 0;
    /// Resumes the next frame inside a block, whose exit is the saved object.
    pub const BLOCK: u32 = 1;
    /// The least number that is free for the rest of a function.
    pub const FIRST_CUT: u32 = 2;
}

impl Module {
    pub(crate) fn is_resident(&self) -> bool {
        self.resident.is_some()
    }

    pub(crate) fn root(&self) -> Option<(FuncId, Way)> {
        self.resident.as_ref()?.root
    }

    pub(crate) fn is_root(&self, function: FuncId) -> bool {
        self.root().is_some_and(|(root, _)| root == function)
    }

    /// Whether the optimiser has made `object` as a link of a chain of methods. It takes any keyword.
    pub(crate) fn is_link(&self, object: ObjectId) -> bool {
        self.resident.as_ref().is_some_and(|it| it.links.contains(object))
    }

    /// Whether a direct call of `function` goes to another unit.
    pub(crate) fn is_elsewhere(&self, function: FuncId) -> bool {
        let data = &self.functions[function];
        self.is_resident() && data.body.is_none() && data.linkage != Linkage::Extern
    }

    /// Whether the program may change while `op` runs, and `op` still finish. That includes what other
    /// threads have done, if the code after `op` must see it.
    pub(crate) fn may_run_code(&self, op: Op) -> bool {
        match op {
            Op::Primitive(id) => {
                let primitive = &self.primitives[id];
                matches!(primitive.role, Role::AddsMethod | Role::RemovesMethod)
                    || matches!(primitive.role, Role::Synchronises | Role::StartsThread)
                    || matches!(
                        primitive.implementation,
                        Implementation::Instruction(Instruction::Apply)
                    )
                    // A host's own may call C, which may call back.
                    || !(self.primitives.is_standard(id) || primitive.attributes.side_effect_free)
            }
            Op::Call { callee, .. } => {
                !self.resident.as_ref().is_some_and(|it| it.observers.contains(callee))
            }
            _ => op.is_call() || op.is_atomic(),
        }
    }

    pub(crate) fn size_without_exits(&self, body: &Body) -> usize {
        let exits = self.side_exits(body);
        body.blocks.iter().filter(|it| !exits[it.0]).map(|it| it.1.size()).sum()
    }

    /// The blocks that do nothing but prepare to abandon. The body is in reverse postorder.
    pub(crate) fn side_exits(&self, body: &Body) -> SecondaryMap<Block, bool> {
        let mut exits = SecondaryMap::<Block, bool>::new();
        let only_saves = |data: &BlockData| {
            let saves = |inst| self.may_drop(inst) || matches!(inst.op, Op::Save(_) | Op::Unwind);
            data.insts.iter().all(saves)
        };
        for (block, data) in body.blocks.iter().rev().filter(|_| self.is_resident()) {
            let end = &data.terminator;
            let leads_out = match end.kind {
                TerminatorKind::Jump => exits[end.edges[0].target],
                ref other => *other == TerminatorKind::Abandon,
            };
            if leads_out && only_saves(data) {
                exits[block] = true;
            }
        }
        exits
    }
}
