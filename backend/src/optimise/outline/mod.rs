//! Moves parts of huge functions into functions of their own.
//!
//! Several of LLVM's passes take time in proportion to a function's size for each of its loops.
//! The parts can also go to different threads.

mod regions;

use super::{local::simplify_cfg, program::Program, writer::Writer};
use crate::{
    Constant, FuncId, Place, Signature, Type,
    ir::{
        Block, Body, Cfg, Edge, Local, Module, Op, Operand, Operands, Terminator, TerminatorKind,
        Tracked,
    },
};
use cranelift_entity::{EntitySet, SecondaryMap};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

/// The size from which a function is huge.
const HUGE: usize = crate::threshold(3000);

pub(super) fn run(program: &mut Program) {
    program.edit_bodies(|program, function, writer| {
        if writer.body.size() < HUGE || program.module.is_resident() {
            return;
        }
        cut_long_blocks(writer);
        let cfg = Cfg::new(&writer.body);
        let regions = regions::choose(&writer.body, &cfg);
        let map = Map::new(&writer.body, cfg, &regions);
        for region in &regions {
            let callee = Callee::new(&mut program.module, &writer.body, &map, region);
            callee.call_from(program, function, writer, region[0]);
        }
        simplify_cfg::renumber_blocks(&mut writer.body);
        simplify_cfg::renumber_locals(&mut writer.body);
    });
}

fn cut_long_blocks(writer: &mut Writer) {
    for block in writer.body.blocks.keys() {
        let (insts, terminator) = writer.reopen(block);
        for (index, inst) in insts.into_iter().enumerate() {
            if index > 0 && index % regions::REGION == 0 {
                let next = writer.body.add_block([]);
                writer.place = inst.place;
                writer.jump(next, &[]);
                writer.block = next;
            }
            writer.push(inst);
        }
        writer.end(terminator);
    }
}

/// Where the blocks and locals of the original body lie.
struct Map {
    cfg: Cfg,
    regions: SecondaryMap<Block, Option<usize>>,
    homes: SecondaryMap<Local, Option<Block>>,
    /// The locals that are used outside their regions, or by an edge that leaves one.
    wanted_outside: EntitySet<Local>,
    tracked: FxHashMap<Local, Vec<Tracked>>,
}

impl Map {
    fn new(body: &Body, cfg: Cfg, chosen: &[regions::Region]) -> Self {
        let (regions, homes, wanted_outside, tracked) = Default::default();
        let mut map = Self { cfg, regions, homes, wanted_outside, tracked };
        for (index, blocks) in chosen.iter().enumerate() {
            blocks.iter().for_each(|&block| map.regions[block] = Some(index));
        }
        for (block, data) in &body.blocks {
            data.definitions().for_each(|local| map.homes[local] = Some(block));
        }
        for (block, data) in &body.blocks {
            let here = map.regions[block];
            let leaving = data.terminator.edges.iter().filter(|it| map.regions[it.target] != here);
            let passed = leaving.flat_map(|edge| &edge.arguments).filter_map(|it| it.local());
            let used = data.uses().filter_map(Operand::local);
            let wanted: Vec<_> =
                used.filter(|&it| map.region_of(it) != here).chain(passed).collect();
            map.wanted_outside.extend(wanted);
        }
        for tracked in &body.tracked {
            if let Operand::Local(local) = tracked.value {
                map.tracked.entry(local).or_default().push(tracked.clone());
            }
        }
        map
    }

    fn region_of(&self, local: Local) -> Option<usize> {
        self.regions[self.homes[local]?]
    }

    /// A local of `new` of which as much is known as of `local`.
    fn copy(&self, old: &Body, local: Local, new: &mut Body) -> Local {
        let copy = new.locals.push(old.locals[local]);
        new.integers.extend(old.integers.contains(local).then_some(copy));
        new.names.extend(old.names.get(&local).map(|name| (copy, name.clone())));
        let tracked = self.tracked.get(&local).into_iter().flatten();
        new.tracked.extend(tracked.map(|it| Tracked { value: copy.into(), ..it.clone() }));
        copy
    }
}

/// The new function, and what its caller must do.
struct Callee {
    body: Body,
    /// What it takes after the parameters of the region's first block.
    inputs: Vec<Local>,
    /// The edges that leave the region. Its first result says which to take.
    exits: Vec<Edge>,
    /// Its other results. The call defines them in the caller, where it stands for the whole
    /// region.
    outputs: Vec<Local>,
}

impl Callee {
    fn new(module: &mut Module, old: &Body, map: &Map, region: &[Block]) -> Self {
        let here = map.regions[region[0]];
        let mut body = Body::new(old.blocks[region[0]].parameters.iter().map(|&it| old.locals[it]));
        let arguments: Operands = body.parameters().iter().map(|&local| local.into()).collect();
        let blocks: FxHashMap<_, _> = region.iter().map(|&it| (it, body.add_block([]))).collect();
        body.blocks[Block::ENTRY].terminator =
            Terminator::jump(Edge::new(blocks[&region[0]], &arguments), Place::UNKNOWN);

        let defined = region.iter().flat_map(|&block| old.blocks[block].definitions());
        let outputs: Vec<_> =
            defined.clone().filter(|&it| map.wanted_outside.contains(it)).collect();
        let locals: FxHashMap<_, _> =
            defined.map(|it| (it, map.copy(old, it, &mut body))).collect();
        let (mut inputs, mut exits) = (IndexMap::new(), Vec::new());
        for &block in region {
            let mut data = old.blocks[block].clone();
            for edge in &mut data.terminator.edges {
                if map.regions[edge.target] == here {
                    edge.target = blocks[&edge.target];
                    continue;
                }
                // What is not defined on the way to this exit is not used after it either.
                let mut results = vec![module.constant(Constant::Word(exits.len() as i128)).into()];
                results.extend(outputs.iter().map(|&local| match map.homes[local] {
                    Some(home) if map.cfg.dominates(home, block) => Operand::from(locals[&local]),
                    _ => module.constant(Constant::blank(old.locals[local])).into(),
                }));
                let exit = body.add_block([]);
                body.blocks[exit].terminator =
                    Terminator::leave(TerminatorKind::Return, &results, data.terminator.place);
                exits.push(std::mem::replace(edge, Edge::to(exit)));
            }
            let results = data.insts.iter_mut().flat_map(|inst| &mut inst.results);
            data.parameters.iter_mut().chain(results).for_each(|local| *local = locals[local]);
            for operand in data.uses_mut() {
                let Operand::Local(local) = operand else { continue };
                let input = || body.add_parameter(Block::ENTRY, old.locals[*local]);
                let own = locals.get(local).copied();
                *local = own.unwrap_or_else(|| *inputs.entry(*local).or_insert_with(input));
            }
            body.blocks[blocks[&block]] = data;
        }
        simplify_cfg::renumber_blocks(&mut body);
        Self { body, inputs: inputs.into_keys().collect(), exits, outputs }
    }

    /// Makes a function of it, and replaces the region's `first` block by a call of that.
    fn call_from(self, program: &mut Program, function: FuncId, caller: &mut Writer, first: Block) {
        let Self { body, inputs, exits, outputs } = self;
        let parameters: Vec<_> = body.parameters().iter().map(|&it| body.locals[it]).collect();
        let results = outputs.iter().map(|&local| caller.body.locals[local]);
        let signature = Signature::new(parameters, [Type::Word].into_iter().chain(results));
        let original = &program.module.functions[function];
        let (name, place, is_cold) = (original.name.clone(), original.place, original.is_cold);
        let callee = program.add_function(&name, signature, Some(body));
        let data = &mut program.module.functions[callee];
        (data.place, data.is_outlined, data.is_cold) = (place, true, is_cold);

        let (insts, terminator) = caller.reopen(first);
        caller.place = insts.first().map_or(terminator.place, |inst| inst.place);
        let mut arguments = Operands::new();
        for old in std::mem::take(&mut caller.body.blocks[first].parameters) {
            arguments.push(caller.body.add_parameter(first, caller.body.locals[old]).into());
        }
        arguments.extend(inputs.into_iter().map(Operand::Local));
        let taken = caller.body.locals.push(Type::Word);
        let results = [&[taken], &outputs[..]].concat();
        caller.define(&results, Op::Call { callee, trusted: true }, &arguments);
        let (module, place) = (&mut program.module, caller.place);
        match &exits[..] {
            [] => caller.leave(TerminatorKind::Unreachable, &[]),
            [only] => caller.jump(only.target, &only.arguments),
            [cases @ .., _] => {
                let cases = (0..cases.len() as i128).map(|it| module.constant(Constant::Word(it)));
                let switch = Terminator::leave(
                    TerminatorKind::Switch(cases.collect()),
                    &[taken.into()],
                    place,
                );
                caller.end(Terminator { edges: exits.into(), ..switch });
            }
        }
    }
}
