//! Keeps the bases of indexed accesses where the collector sees them.
//!
//! LLVM may replace a base by an address outside its object, such as the base less the first index
//! of a loop. So after each point that can collect, the code uses the bases that it will still
//! index. Code without such points pays nothing.

use super::code::Code;
use crate::{
    Module, Type,
    ir::{Block, Body, Cfg, Inst, Local, Op},
};
use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use milkwood_primitives::Kind;

/// Per block, each base and the index of the last instruction that needs it.
pub(super) type Lifetimes = SecondaryMap<Block, Vec<(Local, usize)>>;

pub(super) fn lifetimes(module: &Module, body: &Body, cfg: &Cfg) -> Lifetimes {
    let mut homes = SecondaryMap::<Local, Option<Block>>::new();
    let mut accesses = IndexMap::<Local, Vec<(Block, usize)>>::new();
    for &block in &cfg.order {
        let data = &body.blocks[block];
        data.definitions().for_each(|local| homes[local] = Some(block));
        for (index, inst) in data.insts.iter().enumerate() {
            for base in indexed(module, body, inst) {
                accesses.entry(base).or_default().push((block, index));
            }
        }
    }
    let mut lifetimes = Lifetimes::new();
    for (base, mut pending) in accesses {
        while let Some((block, until)) = pending.pop() {
            match lifetimes[block].last_mut().filter(|(last, _)| *last == base) {
                Some((_, known)) => *known = until.max(*known),
                None => {
                    lifetimes[block].push((base, until));
                    if homes[base] != Some(block) {
                        pending.extend(cfg.predecessors[block].iter().map(|&it| (it, usize::MAX)));
                    }
                }
            }
        }
    }
    lifetimes
}

fn indexed(module: &Module, body: &Body, inst: &Inst) -> impl Iterator<Item = Local> {
    let count = match inst.op {
        Op::LoadElement(_) | Op::StoreElement(_) => 1,
        Op::Primitive(primitive) => {
            let descriptor = &module.primitives[primitive];
            let has_index = descriptor.parameters.iter().any(|&(_, kind)| kind == Kind::Word);
            if has_index && !descriptor.attributes.stateless { usize::MAX } else { 0 }
        }
        _ => 0,
    };
    let locals = inst.operands.iter().take(count).filter_map(|operand| operand.local());
    locals.filter(|&local| matches!(body.locals[local], Type::Object | Type::Pointer))
}

impl Code<'_, '_> {
    /// Follows each call that can collect.
    pub fn keep_bases(&mut self) {
        for base in self.bases.clone() {
            self.keep_alive(base);
        }
    }
}
