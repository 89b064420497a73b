//! Moves reads of what never changes out of loops.
//!
//! LLVM cannot do so past a check that may leave the loop, since it does not know that the object
//! has the slot.

use crate::{
    ir::{Block, Body, Cfg, Inst, Local, Substitution},
    optimise::{
        heat::loop_blocks,
        program::Program,
        types::{Analysis, Facts},
    },
};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

pub(in crate::optimise) fn run(program: &mut Program, facts: &mut Facts) {
    program.edit_bodies(|program, function, writer| {
        let body = &mut writer.body;
        let in_loop = loop_blocks(body);
        if !in_loop.values().any(|&inside| inside) {
            return;
        }
        let (cfg, module) = (Cfg::new(body), &program.module);
        let hierarchy = &program.hierarchy;
        let typing = Analysis { module, hierarchy, facts }.type_body(function, body, &cfg);
        let universe = facts.universe.clone();
        hoist(body, &cfg, &in_loop, |inst| {
            let slot = inst.op.slot()?;
            if !module.may_hoist(inst, |slot| facts.is_immutable(module, slot)) {
                return None;
            }
            let (object, owner) = (inst.operands[0].local()?, module.slots[slot].owner);
            let (ty, family) = (typing.locals[object], universe.of_family(hierarchy, owner));
            (!ty.is_nothing() && universe.sets.is_subset(ty.set, family)).then_some(object)
        });
    });
}

/// `subject` gives the one operand of an instruction that is valid wherever that is defined.
fn hoist(
    body: &mut Body,
    cfg: &Cfg,
    in_loop: &SecondaryMap<Block, bool>,
    mut subject: impl FnMut(&Inst) -> Option<Local>,
) {
    let mut homes = SecondaryMap::<Local, Option<Block>>::new();
    // The block before the nearest loop header that dominates each block.
    let mut before_loop = SecondaryMap::<Block, Option<Block>>::new();
    let (mut hoisted, mut substitution) = (FxHashMap::default(), Substitution::default());
    for &block in &cfg.order {
        let parent = cfg.dominator(block);
        before_loop[block] =
            if cfg.is_loop_header(block) { Some(parent) } else { before_loop[parent] };
        body.blocks[block].parameters.iter().for_each(|&local| homes[local] = Some(block));
        for mut inst in std::mem::take(&mut body.blocks[block].insts) {
            let mut target = block;
            if let Some(home) = subject(&inst).and_then(|object| homes[object]) {
                while let Some(outer) = before_loop[target].filter(|_| in_loop[target])
                    && cfg.dominates(home, outer)
                {
                    target = outer;
                }
            }
            inst.results.iter().for_each(|&local| homes[local] = Some(target));
            if let (true, Some(&result)) = (target != block, inst.results.first()) {
                substitution.update(&mut inst.operands);
                let earlier = *hoisted.entry((target, inst.op, inst.operands[0])).or_insert(result);
                if earlier != result {
                    substitution.replace(result, earlier.into());
                    continue;
                }
            }
            body.blocks[target].insts.push(inst);
        }
    }
    substitution.apply(body);
}
