//! Makes an object that only side exits need on the way to them.

use crate::{
    ConstId, Type,
    ir::{Block, Body, Edge, Inst, Local, Operand, Promotion, Terminator},
};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The objects that are made on each edge into the side exits, by the block on that edge.
pub(super) type Landings = Vec<(Block, SmallVec<[Local; 2]>)>;

/// Gives a block of its own to each edge after which a side exit needs an object that `is_sunk`.
/// The body is in reverse postorder, but for those blocks.
pub(super) fn split_edges(
    body: &mut Body,
    exits: &mut SecondaryMap<Block, bool>,
    is_sunk: impl Fn(Local) -> bool,
) -> Landings {
    let mut needs = SecondaryMap::<Block, SmallVec<[Local; 2]>>::new();
    let add = |list: &mut SmallVec<[Local; 2]>, operand: Operand| {
        let new = operand.local().filter(|&it| is_sunk(it) && !list.contains(&it));
        list.extend(new);
    };
    let mut landings = Landings::new();
    for block in body.blocks.keys().rev() {
        let data = &body.blocks[block];
        if exits[block] {
            let onward = data.terminator.edges.first();
            let mut list = onward.map(|edge| needs[edge.target].clone()).unwrap_or_default();
            data.uses().for_each(|operand| add(&mut list, operand));
            needs[block] = list;
            continue;
        }
        for index in 0..data.terminator.edges.len() {
            let end = &body.blocks[block].terminator;
            let (edge, place) = (end.edges[index].clone(), end.place);
            let mut list = needs[edge.target].clone();
            edge.arguments.iter().for_each(|&operand| add(&mut list, operand));
            if !list.is_empty() {
                let landing = body.add_block([]);
                body.blocks[landing].terminator = Terminator::jump(edge, place);
                body.blocks[block].terminator.edges[index] = Edge::to(landing);
                exits[landing] = true;
                landings.push((landing, list));
            }
        }
    }
    landings
}

/// An allocation that has been taken out of its block.
pub(super) struct Sunk {
    pub allocation: Inst,
    pub types: Vec<Type>,
    /// Its first field's variable. The one after the last holds the object, once it is made.
    pub variables: usize,
}

impl Sunk {
    pub const UNMADE: Operand = Operand::Const(ConstId::UNDEFINED);

    fn holder(&self) -> usize {
        self.variables + self.types.len()
    }
}

/// Allocates in the `landings`, and has the side exits use those objects.
pub(super) fn materialise(
    body: &mut Body,
    promotion: &mut Promotion,
    exits: &SecondaryMap<Block, bool>,
    (landings, sunk): (&Landings, &FxHashMap<Local, Sunk>),
) {
    for (block, objects) in landings {
        for object in objects.iter().map(|object| &sunk[object]) {
            let mut allocation = object.allocation.clone();
            for (index, operand) in allocation.operands.iter_mut().enumerate() {
                let field = body.locals.push(object.types[index]);
                promotion.read(*block, object.variables + index, field);
                *operand = field.into();
            }
            allocation.results[0] = body.locals.push(Type::Object);
            promotion.write(*block, object.holder(), allocation.results[0].into());
            body.blocks[*block].insts.push(allocation);
        }
    }
    let Body { blocks, locals, .. } = body;
    for (block, data) in blocks.iter_mut().filter(|&(block, _)| exits[block]) {
        for operand in data.uses_mut() {
            if let Some(object) = operand.local().and_then(|local| sunk.get(&local)) {
                let made = locals.push(Type::Object);
                promotion.read(block, object.holder(), made);
                *operand = made.into();
            }
        }
    }
}
