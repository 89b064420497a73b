//! Keeps the calls that a part leaves to the dispatch cache from spoiling the code after them.
//!
//! Such a call may return and change anything. So it goes on in a second version of the function,
//! which comes back to the first only at the header of a loop. Between headers, the first version
//! then knows the types of results, and repeats no test of a class or a guard.

use super::{dead_code, simplify_cfg};
use crate::{
    ir::{Block, Body, Cfg, Local, Module, Op, Operand, Promotion},
    optimise::{heat::Heat, program::Program, simplify::is_fallback},
};
use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

/// The hottest functions are doubled up to this many instructions, unless they are too large.
const MOST_DOUBLED: usize = 16_000;
const LARGEST: usize = 1400;
/// With fewer calls left to the cache, there is little for one to spoil.
const LEAST_FALLBACKS: usize = 3;

pub(in crate::optimise) fn run(program: &mut Program) {
    let ranked = Vec::from_iter(Heat::new(program).hottest_first(program, Body::size));
    for (function, _) in ranked.into_iter().filter(|&(_, hotter)| hotter <= MOST_DOUBLED) {
        let module = &mut program.module;
        if let Some(mut body) = module.functions[function].body.take_if(|it| it.size() <= LARGEST) {
            double(module, &mut body);
            module.functions[function].body = Some(body);
        }
    }
}

fn double(module: &Module, body: &mut Body) {
    let cfg = Cfg::new(body);
    let rejoins = |&block: &Block| {
        let data = &body.blocks[block];
        is_fallback(module, data) && data.terminator.edges.len() == 1
    };
    let fallbacks: FxHashSet<_> = cfg.order.iter().copied().filter(rejoins).collect();
    // All paths to a block must have the very same `wind`s open.
    if fallbacks.len() < LEAST_FALLBACKS || body.insts().any(|inst| inst.op == Op::Wind) {
        return;
    }
    let twins = Twins { blocks: body.blocks.len(), locals: body.locals.len() };
    body.locals.keys().for_each(|local| _ = body.locals.push(body.locals[local]));
    for block in body.blocks.keys() {
        let mut twin = body.blocks[block].clone();
        let results = twin.insts.iter_mut().flat_map(|inst| &mut inst.results);
        twin.parameters.iter_mut().chain(results).for_each(|it| *it = twins.local(*it));
        let edges = body.blocks[block].terminator.edges.iter_mut();
        let leaving = edges.filter(|edge| fallbacks.contains(&edge.target));
        for edge in leaving.chain(&mut twin.terminator.edges) {
            if !cfg.is_loop_header(edge.target) {
                edge.target = twins.block(edge.target);
            }
        }
        body.blocks.push(twin);
    }
    twins.connect_uses(body);
    simplify_cfg::renumber_blocks(body);
    dead_code::run(module, body);
    simplify_cfg::run(body);
}

/// How many blocks and locals a body had. Their twins follow in the same order.
struct Twins {
    blocks: usize,
    locals: usize,
}

impl Twins {
    fn block(&self, block: Block) -> Block {
        Block::new(block.index() + self.blocks)
    }

    fn local(&self, local: Local) -> Local {
        Local::new(local.index() + self.locals)
    }

    /// Every use still names a local of the first version. Gives it whichever ran last.
    fn connect_uses(&self, body: &mut Body) {
        let (cfg, mut homes) = (Cfg::new(body), body.local_table::<Option<Block>>());
        for (block, data) in body.blocks.iter().take(self.blocks) {
            data.definitions().for_each(|local| homes[local] = Some(block));
        }
        let (mut promotion, mut variables) = (Promotion::default(), FxHashMap::default());
        for &block in &cfg.order {
            let mut uses: Vec<Operand> = body.blocks[block].uses().collect();
            for operand in &mut uses {
                let Some(local) = operand.local() else { continue };
                let home = homes[local].expect("a local has a definition");
                let (twin, ty) = (self.block(home), body.locals[local]);
                if block == twin || !cfg.is_reachable(home) {
                    *operand = self.local(local).into();
                } else if block != home && cfg.is_reachable(twin) {
                    let variable = *variables.entry(local).or_insert_with(|| {
                        let mut above = home;
                        while !cfg.dominates(above, twin) {
                            above = cfg.dominator(above);
                        }
                        // No use sees this value, since each path to one passes a definition.
                        let variable = promotion.declare(above, ty, Operand::UNBOUND);
                        promotion.write(home, variable, local.into());
                        promotion.write(twin, variable, self.local(local).into());
                        variable
                    });
                    let current = body.locals.push(ty);
                    promotion.read(block, variable, current);
                    *operand = current.into();
                }
            }
            body.blocks[block].uses_mut().zip(uses).for_each(|(old, new)| *old = new);
        }
        promotion.finish(body, &cfg);
    }
}
