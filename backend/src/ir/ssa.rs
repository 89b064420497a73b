//! Turns reads and writes of variables into SSA form, by dominance frontiers.

use super::{Block, Body, Cfg, Local, Operand, Substitution, Type, Visit};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// The accesses of some variables, which the caller has taken out of the body.
#[derive(Default)]
pub(crate) struct Promotion {
    variables: Vec<Promoted>,
    accesses: SecondaryMap<Block, Vec<Access>>,
}

struct Promoted {
    ty: Type,
    /// The first one dominates every access.
    writers: Vec<Block>,
}

#[derive(Clone, Copy)]
enum Access {
    Write(usize, Operand),
    Read(usize, Local),
}

impl Promotion {
    /// A new variable. Its accesses follow, in the order of each block.
    pub fn declare(&mut self, block: Block, ty: Type, initial: Operand) -> usize {
        self.variables.push(Promoted { ty, writers: Vec::new() });
        let variable = self.variables.len() - 1;
        self.write(block, variable, initial);
        variable
    }

    pub fn write(&mut self, block: Block, variable: usize, value: Operand) {
        self.variables[variable].writers.push(block);
        self.accesses[block].push(Access::Write(variable, value));
    }

    pub fn read(&mut self, block: Block, variable: usize, result: Local) {
        self.accesses[block].push(Access::Read(variable, result));
    }

    pub fn finish(self, body: &mut Body, cfg: &Cfg) {
        if self.variables.is_empty() {
            return;
        }
        let merges = self.add_parameters(body, cfg);
        let mut substitution = Substitution::default();
        let mut current = vec![Operand::UNBOUND; self.variables.len()];
        let (mut undo, mut scopes) = (Vec::new(), Vec::new());
        for visit in cfg.walk() {
            let Visit::Enter(block) = visit else {
                for (variable, old) in undo.drain(scopes.pop().unwrap_or(0)..).rev() {
                    current[variable] = old;
                }
                continue;
            };
            scopes.push(undo.len());
            let merged = merges[block].iter().map(|&(v, local)| Access::Write(v, local.into()));
            for access in merged.chain(self.accesses[block].iter().copied()) {
                match access {
                    Access::Write(v, new) => {
                        undo.push((v, std::mem::replace(&mut current[v], new)))
                    }
                    Access::Read(v, result) => substitution.replace(result, current[v]),
                }
            }
            for edge in &mut body.blocks[block].terminator.edges {
                edge.arguments.extend(merges[edge.target].iter().map(|&(v, _)| current[v]));
            }
        }
        substitution.apply(body);
    }

    fn add_parameters(
        &self,
        body: &mut Body,
        cfg: &Cfg,
    ) -> SecondaryMap<Block, Vec<(usize, Local)>> {
        let mut merges = SecondaryMap::<Block, Vec<_>>::new();
        if self.variables.iter().all(|variable| variable.writers.len() == 1) {
            return merges;
        }
        let frontiers = dominance_frontiers(cfg);
        for (index, variable) in self.variables.iter().enumerate() {
            let home = variable.writers[0];
            let mut pending = variable.writers[1..].to_vec();
            let mut seen = FxHashSet::default();
            while let Some(writer) = pending.pop() {
                for &merge in &frontiers[writer] {
                    if merge != home && cfg.dominates(home, merge) && seen.insert(merge) {
                        merges[merge].push((index, body.add_parameter(merge, variable.ty)));
                        pending.push(merge);
                    }
                }
            }
        }
        merges
    }
}

fn dominance_frontiers(cfg: &Cfg) -> SecondaryMap<Block, SmallVec<[Block; 2]>> {
    let mut frontiers = SecondaryMap::<Block, SmallVec<[Block; 2]>>::new();
    for &merge in cfg.order.iter().filter(|&&block| cfg.predecessors[block].len() > 1) {
        for mut block in cfg.predecessors[merge].iter().copied() {
            while block != cfg.dominator(merge) && frontiers[block].last() != Some(&merge) {
                frontiers[block].push(merge);
                block = cfg.dominator(block);
            }
        }
    }
    frontiers
}
