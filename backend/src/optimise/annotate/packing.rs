//! Stores vectors more compactly when all that they ever hold is doubles, or tiny integers.
//!
//! A packed vector is still a vector of objects to the IR. Only hints tell the lowering how each
//! one is made and which kinds each access can meet.

use crate::{
    Builtin, FuncId, SlotId,
    ir::{Module, Op, Packing, Packings},
    optimise::{
        program::Program,
        types::{AbstractObject, Facts, Key, Position, Set, Ty, Universe},
    },
};
use milkwood_primitives::Role;
use rustc_hash::FxHashMap;

/// What the code does with vectors.
#[derive(Default)]
pub(super) struct VectorUses {
    /// The instructions that make vectors or touch their elements, with those vectors.
    accesses: Vec<(FuncId, Position, Set)>,
    /// The vectors that something needs the plain elements of.
    plain: Set,
}

impl VectorUses {
    pub fn note(
        &mut self,
        (module, universe): (&Module, &Universe),
        (function, position): (FuncId, Position),
        (op, site): (Op, u32),
        types: &[Ty],
    ) {
        let vector = Builtin::Vector.into();
        let plain = match op {
            Op::New(class) | Op::NewFilled(class) if class == vector && site != 0 => {
                return self.accesses.push((function, position, universe.of_site(vector, site)));
            }
            Op::LoadElement(SlotId::VECTOR_ELEMENT) | Op::StoreElement(SlotId::VECTOR_ELEMENT) => {
                let holders = universe.sets.intersection(types[0].set, universe.containers);
                return self.accesses.push((function, position, holders));
            }
            Op::LoadElement(_) | Op::StoreElement(_) => return,
            Op::Apply | Op::Spread => types[types.len() - 1].set,
            // Inference follows the arguments into the callee.
            _ if op.is_call() => return,
            _ if op.allocated_class() == Some(vector) => universe.of_site(vector, site),
            _ if module.may_touch_elements(op) || takes_address(module, op) => {
                universe.join_all(types.iter().copied()).set
            }
            _ => return,
        };
        self.plain = universe.sets.union(self.plain, plain);
    }

    pub fn finish(self, program: &mut Program, facts: &mut Facts) {
        let universe = facts.universe.clone();
        let sets = &universe.sets;
        let plain = sets.union(self.plain, facts.get(Key::Escaped).set);
        let candidates = sets.difference(universe.own_vectors(), plain);
        let mut chosen = Packing::ALL.map(|_| Vec::new());
        for abstract_object in sets.members(candidates).filter(|&abstract_object| {
            universe.abstract_object(abstract_object) == AbstractObject::Site
        }) {
            if let Some(packing) = choose(&universe, facts.get(Key::Elements(abstract_object))) {
                chosen[packing as usize].push(abstract_object..abstract_object + 1);
            }
        }
        let packed = chosen.map(|abstract_objects| sets.ranges(abstract_objects));
        let unpacked = packed
            .iter()
            .fold(universe.of_class(Builtin::Vector), |rest, &set| sets.difference(rest, set));
        let mut known = FxHashMap::default();
        for (function, (block, index), set) in self.accesses {
            let packings = *known.entry(set).or_insert_with(|| Packings {
                packed: packed.map(|packed| sets.overlap(set, packed)),
                only_packed: set != Set::EMPTY && !sets.overlap(set, unpacked),
            });
            let body = program.module.functions[function].body.as_mut();
            body.expect("it has just been typed").blocks[block].insts[index].hints.packings =
                packings;
        }
    }
}

fn takes_address(module: &Module, op: Op) -> bool {
    matches!(op, Op::Primitive(id) if matches!(module.primitives[id].role, Role::Exposes { .. }))
}

fn choose(universe: &Universe, elements: Ty) -> Option<Packing> {
    if universe.is_all(elements, Builtin::DoubleFloat) {
        return Some(Packing::Doubles);
    }
    (universe.is_all(elements, Builtin::Integer) && elements.has_integers_within(Packing::BYTES))
        .then_some(Packing::Bytes)
}
