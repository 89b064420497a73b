//! Simplifies control flow, and numbers blocks and locals afresh.

use crate::{
    ConstId,
    ir::{
        Block, BlockData, Body, Cfg, Edge, Local, Operand, Operands, Substitution, Terminator,
        TerminatorKind, Tracked,
    },
};
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

/// Afterwards every block is reachable, and they are in reverse postorder.
pub(in crate::optimise) fn run(body: &mut Body) -> bool {
    renumber_blocks(body);
    if body.blocks.len() == 1 {
        return false;
    }
    for round in 0..4 {
        let mut changed = drop_trivial_parameters(body);
        changed |= merge_blocks(body);
        changed |= thread_jumps(body);
        if !changed {
            return round > 0;
        }
        renumber_blocks(body);
    }
    true
}

pub(crate) fn renumber_blocks(body: &mut Body) {
    let order = Cfg::reverse_postorder(body);
    if order.iter().copied().eq(body.blocks.keys()) {
        return;
    }
    let mut new_ids = SecondaryMap::with_default(Block::ENTRY);
    new_ids.resize(body.blocks.len());
    for (index, &block) in order.iter().enumerate() {
        new_ids[block] = Block::new(index);
    }
    let mut old: Vec<_> = std::mem::take(&mut body.blocks).into_iter().map(|b| Some(b.1)).collect();
    body.blocks = order.iter().filter_map(|block| old[block.index()].take()).collect();
    for edge in body.blocks.values_mut().flat_map(|block| &mut block.terminator.edges) {
        edge.target = new_ids[edge.target];
    }
}

/// Keeps the tables of later passes small after much code has come and gone.
pub(in crate::optimise) fn renumber_locals(body: &mut Body) {
    let mut locals = PrimaryMap::with_capacity(body.locals.len());
    let mut new_ids = body.local_table::<Option<Local>>();
    for block in body.blocks.values_mut() {
        let results = block.insts.iter_mut().flat_map(|inst| &mut inst.results);
        for local in block.parameters.iter_mut().chain(results) {
            let new = locals.push(body.locals[*local]);
            new_ids[std::mem::replace(local, new)] = Some(new);
        }
    }
    body.locals = locals;
    let names = std::mem::take(&mut body.names).into_iter();
    body.names = names.filter_map(|(local, name)| Some((new_ids[local]?, name))).collect();
    let integers = std::mem::take(&mut body.integers);
    body.integers.extend(integers.iter().filter_map(|local| new_ids[local]));
    body.tracked.retain_mut(|Tracked { value, .. }| {
        value.local().is_none_or(|old| new_ids[old].map(|new| *value = new.into()).is_some())
    });
    for operand in body.uses_mut() {
        if let Operand::Local(local) = operand {
            *local = new_ids[*local].expect("a used local has a definition");
        }
    }
}

/// Removes the block parameters that `keep` refuses, and their arguments.
pub(in crate::optimise) fn retain_parameters(
    body: &mut Body,
    keep: impl Fn(Local) -> bool,
) -> bool {
    let mut masks = SecondaryMap::<Block, Vec<bool>>::new();
    let mut changed = false;
    for (block, data) in body.blocks.iter_mut().skip(1) {
        if !data.parameters.iter().all(|&local| keep(local)) {
            masks[block] = data.parameters.iter().map(|&local| keep(local)).collect();
            data.parameters.retain(|&local| keep(local));
            changed = true;
        }
    }
    if changed {
        for edge in body.blocks.values_mut().flat_map(|block| &mut block.terminator.edges) {
            let mut mask = masks[edge.target].iter();
            edge.arguments.retain(|_| mask.next() != Some(&false));
        }
    }
    changed
}

/// Removes the parameters that only ever receive one value, even by way of each other.
fn drop_trivial_parameters(body: &mut Body) -> bool {
    let mut incoming = body.block_table::<SmallVec<[&Edge; 2]>>();
    for edge in body.blocks.values().flat_map(|block| &block.terminator.edges) {
        if !edge.arguments.is_empty() {
            incoming[edge.target].push(edge);
        }
    }
    // Optimistic: a parameter stands for the first value that reaches it, until another does.
    let mut same = body.local_table::<Option<Operand>>();
    let mut waiting = body.local_table::<bool>();
    for &parameter in body.blocks.values().skip(1).flat_map(|block| &block.parameters) {
        waiting[parameter] = true;
    }
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (block, data) in body.blocks.iter().skip(1) {
            for (index, &parameter) in data.parameters.iter().enumerate() {
                let itself = Some(Operand::Local(parameter));
                let mut values = incoming[block].iter().filter_map(|edge| {
                    let argument = edge.arguments[index];
                    match argument.local() {
                        Some(local) if local == parameter || waiting[local] => None,
                        Some(local) => same[local].or(Some(argument)),
                        None => Some(argument),
                    }
                });
                let first = values.next();
                let value = if values.all(|other| Some(other) == first) { first } else { itself };
                if same[parameter] != itself && same[parameter] != value {
                    (same[parameter], waiting[parameter], changed) = (value, false, true);
                }
            }
        }
    }
    drop(incoming);
    let mut substitution = Substitution::default();
    for (parameter, value) in same.iter().filter_map(|(local, value)| Some((local, (*value)?))) {
        substitution.replace(parameter, value);
    }
    let changed =
        retain_parameters(body, |local| substitution.resolve(local.into()) == local.into());
    substitution.apply(body);
    changed
}

/// Joins each block to its only predecessor, if that has no other successor.
fn merge_blocks(body: &mut Body) -> bool {
    let mut entries = body.block_table::<u32>();
    for edge in body.blocks.values().flat_map(|block| &block.terminator.edges) {
        entries[edge.target] += 1;
    }
    let mut substitution = Substitution::default();
    let mut changed = false;
    for block in body.blocks.keys() {
        while let Terminator { kind: TerminatorKind::Jump, edges, place, .. } =
            &body.blocks[block].terminator
            && entries[edges[0].target] == 1
            && edges[0].target != block
        {
            let Edge { target, arguments } = edges[0].clone();
            let terminator = Terminator::leave(TerminatorKind::Unreachable, &[], *place);
            let empty = BlockData { parameters: Vec::new(), insts: Vec::new(), terminator };
            let next = std::mem::replace(&mut body.blocks[target], empty);
            for (parameter, argument) in next.parameters.into_iter().zip(arguments) {
                substitution.replace(parameter, argument);
            }
            body.blocks[block].insts.extend(next.insts);
            body.blocks[block].terminator = next.terminator;
            changed = true;
        }
    }
    substitution.apply(body);
    changed
}

/// Skips blocks that only jump, return or test a parameter. A test that moves up to its
/// predecessors sits beside the code that decides it, where type inference can learn from it.
fn thread_jumps(body: &mut Body) -> bool {
    let uses = body.use_counts();
    let mut is_header = body.block_table::<bool>();
    for (block, data) in &body.blocks {
        data.terminator
            .edges
            .iter()
            .for_each(|edge| is_header[edge.target] |= edge.target <= block);
    }
    let mut skippable = body.block_table::<bool>();
    for (block, data) in body.blocks.iter().filter(|(_, data)| data.insts.is_empty()) {
        let own_uses = |p: Local| data.terminator.uses().filter(|&u| u == p.into()).count() as u32;
        let tests_parameter =
            || data.parameters.iter().any(|&p| data.terminator.operands[0] == p.into());
        let simple = match data.terminator.kind {
            TerminatorKind::Jump | TerminatorKind::Return => true,
            TerminatorKind::If => tests_parameter(),
            _ => false,
        };
        skippable[block] = simple
            && !is_header[block]
            && data.parameters.len() <= 16
            && data.parameters.iter().all(|&p| uses[p] == own_uses(p));
    }
    let mut changed = false;
    // Last first, so that a chain of skipped blocks collapses in one walk.
    for block in body.blocks.keys().rev() {
        let edges = &body.blocks[block].terminator.edges;
        if !edges.iter().any(|edge| skippable[edge.target]) && !are_alike(edges) {
            continue;
        }
        let mut terminator = body.blocks[block].terminator.clone();
        let jumps = terminator.kind == TerminatorKind::Jump;
        for index in 0..terminator.edges.len() {
            let edge = &terminator.edges[index];
            if !skippable[edge.target] {
                continue;
            }
            let next = instantiate(&body.blocks[edge.target], &edge.arguments);
            match next.kind {
                TerminatorKind::Jump => terminator.edges[index] = next.edges[0].clone(),
                _ if jumps => terminator = next,
                _ => continue,
            }
            changed = true;
        }
        if are_alike(&terminator.edges) {
            terminator = Terminator::jump(terminator.edges[0].clone(), terminator.place);
            changed = true;
        }
        body.blocks[block].terminator = terminator;
    }
    changed
}

fn are_alike(edges: &[Edge]) -> bool {
    edges.len() > 1 && edges.iter().all(|edge| *edge == edges[0])
}

/// The terminator of `block` when its parameters are `arguments`.
fn instantiate(block: &BlockData, arguments: &Operands) -> Terminator {
    let mut terminator = block.terminator.clone();
    for operand in terminator.uses_mut() {
        if let Some(index) = block.parameters.iter().position(|&p| *operand == p.into()) {
            *operand = arguments[index];
        }
    }
    match (&terminator.kind, terminator.operands.first()) {
        (TerminatorKind::If, Some(&Operand::Const(condition))) => {
            let edge = terminator.edges[usize::from(condition == ConstId::FALSE)].clone();
            Terminator::jump(edge, terminator.place)
        }
        _ => terminator,
    }
}
