//! Which calls must be true tail calls, and which must test the stack first.

use crate::{
    ClassId, FuncId, Level, Results,
    ir::{Body, Module, Op, TerminatorKind, Way},
};
use cranelift_entity::{EntityRef, EntitySet};
use petgraph::{algo::kosaraju_scc, graph::DiGraph};

/// A chain of calls may go this many bytes past the stack limit, which leaves room for that.
const UNCHECKED_BYTES: u64 = 8 << 10;

/// A known function, or `None` for the entries of all function objects.
pub(in crate::lower) type Callee = Option<FuncId>;

pub(in crate::lower) struct CallGraph {
    nodes: Vec<Node>,
}

#[derive(Clone, Default)]
struct Node {
    cycle: usize,
    tail_cycle: Option<usize>,
    /// An estimate of its frame and those of the callees that it does not test for.
    stack_bytes: u64,
    direct_calls: u32,
}

fn index(callee: Callee) -> usize {
    callee.map_or(0, |function| function.index() + 1)
}

/// What a call calls.
pub(in crate::lower) fn callee_of(call: Op) -> Callee {
    if let Op::Call { callee, .. } = call { Some(callee) } else { None }
}

fn frame_bytes(body: &Body, level: Level) -> u64 {
    let locals = (body.locals.len() + body.bindings.len()) as u64;
    128 + match level {
        // Nearly every value has a slot of its own.
        Level::O0 => 24 * locals,
        // Few have, but all may, and the room past the limit covers only a small error.
        // Cranelift gives a float two words.
        Level::O1 | Level::O2 => 2 * locals + 16 * locals.saturating_sub(500),
    }
}

impl CallGraph {
    pub fn new(module: &Module, instantiated: &EntitySet<ClassId>, level: Level) -> Self {
        let functions = &module.functions;
        let mut nodes = vec![Node::default(); functions.len() + 1];
        let mut calls = DiGraph::<(), (), usize>::default();
        nodes.iter().for_each(|_| _ = calls.add_node(()));
        let mut tail_calls = calls.clone();
        for (function, data) in functions {
            let caller = index(Some(function));
            // Any unit's code may be at the other end, so these take the shared convention.
            if module.is_elsewhere(function) || module.root() == Some((function, Way::Direct)) {
                for graph in [&mut calls, &mut tail_calls] {
                    graph.extend_with_edges([(caller, index(None)), (index(None), caller)]);
                }
            }
            let Some(body) = &data.body else { continue };
            nodes[caller].stack_bytes = frame_bytes(body, level);
            for (op, operands) in body.operations().filter(|(op, _)| op.is_call()) {
                let callee = index(callee_of(op));
                calls.add_edge(caller.into(), callee.into(), ());
                nodes[callee].direct_calls += 1;
                let frame = &mut nodes[caller].stack_bytes;
                *frame = (*frame).max(8 * operands.len() as u64);
                // Each call has its own copies of the structs that it passes.
                if let Op::Call { callee, .. } = op
                    && functions[callee].signature.crossing().any(|it| it.opens > 0)
                {
                    *frame += 8 * functions[callee].signature.crossing().count() as u64;
                }
            }
            for block in body.blocks.values() {
                if let TerminatorKind::TailCall(op) = block.terminator.kind {
                    tail_calls.add_edge(caller.into(), index(callee_of(op)).into(), ());
                }
            }
            let has_entry = match module.is_resident() {
                true => module.is_root(function),
                false => data.class.is_some_and(|class| instantiated.contains(class)),
            };
            if has_entry {
                calls.add_edge(index(None).into(), caller.into(), ());
            }
            if has_entry && (!module.is_resident() || data.signature.results == Results::Any) {
                tail_calls.add_edge(index(None).into(), caller.into(), ());
            }
        }
        for (cycle, members) in kosaraju_scc(&tail_calls).into_iter().enumerate() {
            if members.len() > 1 || tail_calls.contains_edge(members[0], members[0]) {
                members.iter().for_each(|member| nodes[member.index()].tail_cycle = Some(cycle));
            }
        }
        // Callees come first.
        for (cycle, members) in (1..).zip(kosaraju_scc(&calls)) {
            members.iter().for_each(|member| nodes[member.index()].cycle = cycle);
            for member in members {
                let callees = calls.neighbors(member).map(|callee| &nodes[callee.index()]);
                let untested = callees.filter(|it| it.cycle != cycle && !it.is_large());
                let deepest = untested.map(|callee| callee.stack_bytes).max().unwrap_or(0);
                nodes[member.index()].stack_bytes += deepest;
            }
        }
        nodes[index(None)].stack_bytes = 0;
        Self { nodes }
    }

    pub fn is_in_tail_cycle(&self, function: FuncId) -> bool {
        self.nodes[index(Some(function))].tail_cycle.is_some()
    }

    pub fn share_tail_cycle(&self, caller: Callee, callee: Callee) -> bool {
        let [caller, callee] = [caller, callee].map(|it| self.nodes[index(it)].tail_cycle);
        caller.is_some() && caller == callee
    }

    pub fn may_recur(&self, caller: Callee, callee: Callee) -> bool {
        self.nodes[index(caller)].cycle == self.nodes[index(callee)].cycle
    }

    /// The bytes that a caller must test for, or zero if the room past the limit will do.
    pub fn stack_margin(&self, callee: Callee) -> u64 {
        let node = &self.nodes[index(callee)];
        if node.is_large() { node.stack_bytes } else { 0 }
    }

    pub fn is_called_directly(&self, function: FuncId) -> bool {
        self.nodes[index(Some(function))].direct_calls > 0
    }
}

impl Node {
    fn is_large(&self) -> bool {
        self.stack_bytes > UNCHECKED_BYTES
    }
}
