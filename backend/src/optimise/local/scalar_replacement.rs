//! Keeps the slots of an object in SSA values when nothing but its own function sees it.
//!
//! No object goes on the stack. A bump of the cursor costs about as much, and no loop can then grow
//! a frame.

use super::sinking::{self, Sunk};
use crate::{
    Constant, Representation, SlotId, Type,
    ir::{Body, Cfg, Inst, Local, Op, Promotion},
    optimise::program::Program,
};
use rustc_hash::FxHashMap;

/// An allocation that may yet turn out to be needless.
struct Candidate {
    slots: Vec<SlotId>,
    repeated: Option<SlotId>,
    /// The type of each slot and then of each element.
    types: Vec<Type>,
    /// The first of its variables, once they are declared.
    variables: usize,
}

pub(in crate::optimise) fn run(program: &Program, body: &mut Body) -> bool {
    let mut exits = program.module.side_exits(body);
    let fast_path = body.blocks.iter().filter(|&(block, _)| !exits[block]);
    let mut candidates: FxHashMap<Local, Candidate> = fast_path
        .flat_map(|(_, data)| &data.insts)
        .filter_map(|inst| Some((*inst.results.first()?, candidate(program, inst)?)))
        .collect();
    if candidates.is_empty() {
        return false;
    }
    // Side exits make what they need for themselves.
    for (_, data) in body.blocks.iter().filter(|&(block, _)| !exits[block]) {
        for inst in &data.insts {
            let holder =
                inst.operands.first().and_then(|operand| candidates.get(&operand.local()?));
            let is_access = holder.is_some_and(|holder| field(program, holder, inst).is_some());
            for local in inst.operands[usize::from(is_access)..].iter().filter_map(|o| o.local()) {
                candidates.remove(&local);
            }
        }
        let onward = data.terminator.edges.iter().filter(|edge| !exits[edge.target]);
        let uses = data.terminator.operands.iter().chain(onward.flat_map(|edge| &edge.arguments));
        for local in uses.filter_map(|operand| operand.local()) {
            candidates.remove(&local);
        }
    }
    if candidates.is_empty() {
        return false;
    }
    let is_sunk = |local| candidates.contains_key(&local);
    let landings = match program.module.is_resident() {
        true => sinking::split_edges(body, &mut exits, is_sunk),
        false => Vec::new(),
    };
    let cfg = Cfg::new(body);
    let (mut promotion, mut sunk) = (Promotion::default(), FxHashMap::default());
    for &block in cfg.order.iter().filter(|&&block| !exits[block]) {
        body.blocks[block].insts.retain(|inst| {
            if let Some(made) = inst.results.first().and_then(|result| candidates.get_mut(result)) {
                let declared = made.types.iter().zip(&inst.operands);
                let variables: Vec<_> =
                    declared.map(|(&ty, &value)| promotion.declare(block, ty, value)).collect();
                made.variables = variables.first().copied().unwrap_or(0);
                if !landings.is_empty() {
                    let holder = promotion.declare(block, Type::Object, Sunk::UNMADE);
                    let (allocation, types) = (inst.clone(), made.types.clone());
                    let variables = holder - types.len();
                    sunk.insert(inst.results[0], Sunk { allocation, types, variables });
                }
                return false;
            }
            let holder =
                inst.operands.first().and_then(|operand| candidates.get(&operand.local()?));
            let Some(variable) = holder.and_then(|h| Some(h.variables + field(program, h, inst)?))
            else {
                return true;
            };
            match inst.op {
                Op::Store(_) => promotion.write(block, variable, inst.operands[1]),
                Op::StoreElement(_) => promotion.write(block, variable, inst.operands[2]),
                _ => {
                    inst.results.iter().for_each(|&result| promotion.read(block, variable, result))
                }
            }
            false
        });
    }
    if !landings.is_empty() {
        sinking::materialise(body, &mut promotion, &exits, (&landings, &sunk));
    }
    promotion.finish(body, &cfg);
    true
}

fn candidate(program: &Program, inst: &Inst) -> Option<Candidate> {
    let Op::New(class) = inst.op else { return None };
    let slots: Vec<_> = program.hierarchy.slots(&program.module, class).collect();
    let repeated = program.hierarchy.repeated(class);
    let elements = std::iter::repeat(repeated).map_while(|slot| slot);
    // A narrow slot cuts what is stored in it, which a variable would not.
    let whole = |slot: SlotId| {
        let representation = program.module.slots[slot].representation;
        Some(Type::from(representation)).filter(|&ty| Representation::from(ty) == representation)
    };
    let types = slots.iter().copied().chain(elements).take(inst.operands.len()).map(whole);
    let types = types.collect::<Option<_>>()?;
    Some(Candidate { types, slots, repeated, variables: 0 })
}

/// The slot or element of `holder` that `inst` reads or writes, if it is known.
fn field(program: &Program, holder: &Candidate, inst: &Inst) -> Option<usize> {
    match inst.op {
        Op::Load(slot) | Op::Store(slot) => holder.slots.iter().position(|&other| other == slot),
        Op::LoadElement(slot) | Op::StoreElement(slot) if holder.repeated == Some(slot) => {
            match *program.module.as_constant(inst.operands[1])? {
                Constant::Word(index) => {
                    let index = holder.slots.len().checked_add(usize::try_from(index).ok()?)?;
                    (index < holder.types.len()).then_some(index)
                }
                _ => None,
            }
        }
        _ => None,
    }
}
