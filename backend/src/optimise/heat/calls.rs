//! How often each function is called. The graph needs no inference, and is as large as the code.

use super::{
    blocks::{BlockHeat, HOTTEST, RARELY, TRIPS},
    propagate::propagate,
};
use crate::{
    Constant, FuncId, GenericId,
    ir::{Block, Body, Linkage, Op, Operand, TerminatorKind},
    optimise::program::Program,
};
use cranelift_entity::SecondaryMap;
use indexmap::{IndexMap, IndexSet};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// How often code that is not in the module is taken to call what it can.
const FROM_OUTSIDE: f32 = 512.0;
/// The most calls that a function gets only because a computed call might run it. One hot loop
/// would otherwise make all the closures of a program look hot.
const MOST_GUESSED: f32 = 64.0;
/// Calls with more arguments are not told apart.
const MOST_ARGUMENTS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Start,
    Function(FuncId),
    Generic(GenericId),
    /// The calls of computed functions with this many arguments.
    Unknown(usize),
}

pub(super) struct Graph<'a> {
    program: &'a Program<'a>,
    /// Each edge says how often one run of its source runs its target.
    edges: DiGraph<(), f32>,
    nodes: IndexMap<Node, NodeIndex, FxBuildHasher>,
    /// What an unknown call may run.
    passed: IndexSet<Node, FxBuildHasher>,
}

impl<'a> Graph<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        let (edges, nodes, passed) = Default::default();
        let mut graph = Self { program, edges, nodes, passed };
        let module = &program.module;
        graph.node(Node::Start);
        for (function, data) in module.functions.iter().filter(|(_, data)| data.body.is_some()) {
            let is_exported = data.linkage == Linkage::Export;
            // The objects of an earlier part's functions have that part's code, not this copy.
            let is_offered = module.is_open() && !module.imports(function);
            if is_exported || (is_offered && program.is_address_taken(function)) {
                let calls = if is_exported && &*data.name == "main" { 1.0 } else { FROM_OUTSIDE };
                graph.add(Node::Start, Node::Function(function), calls);
            }
        }
        let starts = module.startup.functions().map(|function| (function, 1.0));
        for (function, calls) in starts.chain(module.error_function.map(|it| (it, RARELY))) {
            if let Some(target) = graph.named(function.into()) {
                graph.add(Node::Start, target, calls);
            }
        }
        for &constant in &program.usage.constants {
            let held = match module[constant] {
                Constant::Object(object) => {
                    let object = &module.objects[object];
                    [&object.slots[..], object.elements.constants()]
                }
                Constant::Address(global) => [module.globals[global].initial.constants(), &[]],
                Constant::Code(function) => {
                    graph.add(Node::Start, Node::Function(function), FROM_OUTSIDE);
                    continue;
                }
                _ => continue,
            };
            held.into_iter().flatten().for_each(|&it| graph.passed.extend(graph.named(it.into())));
        }
        for variable in module.variables.values() {
            graph.passed.extend(graph.named(variable.initial.into()));
        }
        graph
    }

    fn named(&self, operand: Operand) -> Option<Node> {
        match *self.program.module.as_constant(operand)? {
            Constant::Function(function) => Some(Node::Function(function)),
            Constant::Generic(generic) => Some(Node::Generic(generic)),
            _ => None,
        }
    }

    fn node(&mut self, node: Node) -> NodeIndex {
        *self.nodes.entry(node).or_insert_with(|| self.edges.add_node(()))
    }

    fn add(&mut self, from: Node, to: Node, calls: f32) {
        let (from, to) = (self.node(from), self.node(to));
        self.edges.add_edge(from, to, calls);
    }

    pub fn add_body(
        &mut self,
        function: FuncId,
        body: &Body,
        heat: &SecondaryMap<Block, BlockHeat>,
    ) {
        let (module, caller) = (&self.program.module, Node::Function(function));
        let mut closures = FxHashMap::<Operand, Node>::default();
        for (block, data) in &body.blocks {
            for inst in &data.insts {
                if let (Op::New(class), Some(&closure)) = (inst.op, inst.results.first()) {
                    closures.extend(
                        module.classes[class].calls.map(|it| (closure.into(), Node::Function(it))),
                    );
                }
            }
            let known = |this: &Self, it| closures.get(&it).copied().or_else(|| this.named(it));
            let frequency = heat[block].frequency;
            let jumps = data.terminator.edges.iter().map(|edge| &edge.arguments[..]);
            let returns = data.terminator.kind == TerminatorKind::Return;
            let results = returns.then_some(&data.terminator.operands[..]);
            let mut passed: Vec<_> = jumps.chain(results).collect();
            for (op, operands) in data.operations() {
                let callee = match op {
                    Op::Call { callee, .. } => Node::Function(callee),
                    Op::Invoke | Op::Apply | Op::Catch | Op::Wind => known(self, operands[0])
                        .unwrap_or(Node::Unknown((operands.len() - 1).min(MOST_ARGUMENTS))),
                    _ => {
                        passed.push(op.exposed(operands));
                        continue;
                    }
                };
                self.add(caller, callee, frequency);
                let names_callee =
                    operands.first().is_some_and(|&it| known(self, it) == Some(callee));
                passed.push(&operands[usize::from(names_callee)..]);
            }
            // Whoever gets a function will call it, most likely in a loop.
            for &operand in passed.into_iter().flatten() {
                if let Some(callee) = known(self, operand) {
                    self.add(caller, callee, frequency * TRIPS);
                    self.passed.insert(callee);
                }
            }
        }
    }

    /// Shares each generic or unknown call evenly among all that it may run.
    fn add_indirect_calls(&mut self) {
        let module = &self.program.module;
        let passed = Vec::from_iter(std::mem::take(&mut self.passed));
        passed.iter().for_each(|&node| _ = self.node(node));
        for node in Vec::from_iter(self.nodes.keys().copied()) {
            let accepts = |count: usize, callee: &Node| match *callee {
                _ if count == MOST_ARGUMENTS => true,
                Node::Function(function) => {
                    module.functions[function].signature.accepts_count(count)
                }
                Node::Generic(generic) => module.generics[generic].signature.accepts_count(count),
                Node::Start | Node::Unknown(_) => false,
            };
            let targets: Vec<_> = match node {
                Node::Generic(it) => {
                    module.generics[it].methods.iter().copied().map(Node::Function).collect()
                }
                Node::Unknown(count) => {
                    passed.iter().copied().filter(|it| accepts(count, it)).collect()
                }
                Node::Start | Node::Function(_) => continue,
            };
            targets.iter().for_each(|&target| self.add(node, target, 1.0 / targets.len() as f32));
        }
    }

    pub fn solve(mut self) -> SecondaryMap<FuncId, f32> {
        self.add_indirect_calls();
        let most = self.nodes.iter().map(|(node, &index)| match *node {
            Node::Unknown(_) => MOST_GUESSED * self.edges.edges(index).count() as f32,
            Node::Function(function) if self.program.module.functions[function].is_cold => RARELY,
            _ => HOTTEST,
        });
        let calls = propagate(&self.edges, self.nodes[&Node::Start], &Vec::from_iter(most));
        let functions = self.nodes.iter().filter_map(|(&node, index)| match node {
            Node::Function(function) => Some((function, calls[index.index()])),
            _ => None,
        });
        functions.collect()
    }
}
