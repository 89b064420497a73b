//! Walks the blocks of one function, and keeps track of its locals.

mod forms;
mod frames;
mod instructions;
mod stack_tests;
mod terminators;

use crate::{
    Constant, FuncId, Place, Type,
    ir::{Alarm, Block, Body, Cfg, Local, Operand, TerminatorKind},
    low::Reference,
    lower::{
        calls::values::{Held, Returned},
        code::Code,
    },
};
use cranelift_entity::{EntitySet, SecondaryMap};
use milkwood_primitives::emitter::{Emitter, Scalar, Val, Vals};

const CACHE_LINE_BYTES: u32 = 64;

struct Walk<'a, 'u, 'c> {
    code: &'a mut Code<'u, 'c>,
    function: FuncId,
    body: &'c Body,
    labels: SecondaryMap<Block, Option<Block>>,
    /// One word each, or those of a [`Held`].
    locals: SecondaryMap<Local, Vals>,
    /// The booleans that are known as bits, and the doubles that are known raw.
    raw: SecondaryMap<Local, Option<Val>>,
    /// Those of them that must be objects as well.
    needed: EntitySet<Local>,
    /// For a block from which every path tests the stack, the place of one call that does.
    tests_ahead: SecondaryMap<Block, Option<Place>>,
    /// For a block that starts with the call of a `Try`, its alarm and where that leads.
    alarms: SecondaryMap<Block, Option<(Alarm, Block)>>,
}

impl<'c> Code<'_, 'c> {
    pub fn define_body(&mut self, function: FuncId) {
        let registers = self.parameters();
        let arguments = self.receive(&self.unit.parameter_passing(function), &registers);
        self.lower_body(function, &arguments);
    }

    /// Continues the current block with the function's code.
    pub fn lower_body(&mut self, function: FuncId, arguments: &[Val]) {
        let module = self.unit.module;
        let body = module.functions[function].body.as_ref().expect("what can run has a body");
        let cfg = Cfg::new(body);
        let repeats = || {
            cfg.order.iter().any(|&block| cfg.is_loop_header(block))
                || body.operations().any(|(op, _)| op.calls(function))
        };
        if self.unit.optimising() && repeats() {
            // Its speed would otherwise change by a tenth with the size of whatever precedes it.
            self.unit.function_mut(self.symbol).alignment = CACHE_LINE_BYTES;
        }
        self.source = Some(function);
        self.track_variables(body);
        let (labels, locals, raw, alarms) = Default::default();
        let needed = forms::needed_as_objects(module, body);
        let tests_ahead = match self.unit.optimising() {
            true => stack_tests::ahead(self.unit.graph, function, body, &cfg),
            false => SecondaryMap::new(),
        };
        let code = self;
        let mut walk =
            Walk { tests_ahead, code, function, body, labels, locals, raw, needed, alarms };
        let mut stack_tested = SecondaryMap::<Block, bool>::new();
        for &block in &cfg.order {
            let from = &cfg.predecessors[block];
            // A loop's own edges come later, and start from whatever holds here.
            let mut earlier = from.iter().filter(|&&from| !cfg.dominates(block, from));
            walk.code.stack_tested = !from.is_empty() && earlier.all(|&from| stack_tested[from]);
            walk.code.inherit_scope(block, cfg.dominator(block));
            let words = match block {
                Block::ENTRY => walk.mark_integers(block, arguments.into()),
                _ => walk.enter(block),
            };
            walk.block(block, words, &cfg);
            stack_tested[block] = walk.code.stack_tested;
            if from.iter().filter(|&&from| cfg.is_retreating(from, block)).count() > 1 {
                walk.join_back_edges(block);
            }
        }
    }
}

impl<'c> Walk<'_, '_, 'c> {
    /// Continues in `block`, and returns the words of its parameters.
    fn enter(&mut self, block: Block) -> Vals {
        let label = self.label(block);
        let words = self.code.enter(label);
        self.mark_integers(block, words)
    }

    fn mark_integers(&mut self, block: Block, mut words: Vals) -> Vals {
        let mut first = 0;
        for &local in &self.body.blocks[block].parameters {
            if self.body.integers.contains(local) {
                words[first] = self.code.as_integer(words[first]);
            }
            first += self.width(local);
        }
        words
    }

    fn block(&mut self, block: Block, words: Vals, cfg: &Cfg) {
        let data = &self.body.blocks[block];
        let mut words = words.into_iter();
        for &local in &data.parameters {
            self.define(local, words.by_ref().take(self.width(local)).collect());
        }
        if self.code.unit.polls() && cfg.is_loop_header(block) {
            self.code.move_to(data.insts.first().map_or(data.terminator.place, |inst| inst.place));
            let calls = |&it: &Block| self.body.blocks[it].operations().any(|(op, _)| op.is_call());
            let is_leaf = || cfg.innermost_loop(block).is_some_and(|it| !it.iter().any(calls));
            self.code.poll_in_loop(self.code.unit.optimising() && is_leaf());
        }
        for (index, inst) in data.insts.iter().enumerate() {
            self.code.move_to(inst.place);
            let returned = self.inst(inst);
            if let Some((alarm, handler)) = self.alarms[block].take() {
                self.test_alarm(alarm, handler, inst, &returned);
            }
            let results: Vec<_> = inst.results.iter().map(|&result| result.into()).collect();
            // Values that are returned at once can stay in the buffer.
            if index + 1 == data.insts.len()
                && data.terminator.kind == TerminatorKind::Return
                && self.held(&results).is_some()
                && *data.terminator.operands == results
            {
                return self.code.return_from(self.function, returned);
            }
            self.bind(&inst.results, returned);
        }
        if let Some(place) = self.tests_ahead[block].filter(|_| data.terminator.edges.len() > 1) {
            self.code.move_to(place);
            self.code.test_stack(0);
        }
        self.code.move_to(data.terminator.place);
        self.terminator(&data.terminator);
    }

    fn width(&self, local: Local) -> usize {
        if self.body.locals[local] == Type::Values { Held::WORDS } else { 1 }
    }

    fn label(&mut self, block: Block) -> Block {
        if let Some(label) = self.labels[block] {
            return label;
        }
        let scalars = |&local: &Local| {
            std::iter::repeat_n(self.code.unit.scalar(self.body.locals[local]), self.width(local))
        };
        let types: Vec<_> = self.body.blocks[block].parameters.iter().flat_map(scalars).collect();
        *self.labels[block].insert(self.code.label("block", types))
    }

    fn define(&mut self, local: Local, words: Vals) {
        let reference = match self.body.locals[local] {
            _ if self.body.integers.contains(local) => None,
            Type::Object | Type::Values => Some(Reference::Object),
            Type::Pointer => Some(Reference::Pointer),
            Type::Word | Type::F32 | Type::F64 => None,
        };
        let low = &mut self.code.builder.body;
        for word in &words {
            let known = &mut low.values[word.0 as usize].reference;
            *known = reference.max(*known);
        }
        if let Some(name) = self.body.names.get(&local) {
            low.names.insert(words[0].0, name.clone());
        }
        self.code.describe_local(self.body, local, words[0]);
        self.locals[local] = words;
    }

    fn bind(&mut self, results: &[Local], returned: Returned) {
        if let &[only] = results
            && self.body.locals[only] == Type::Values
        {
            let held = self.code.hold(returned);
            return self.define(only, held.words().collect());
        }
        for (&local, mut value) in results.iter().zip(self.code.take(returned, results.len())) {
            let form = self.code.type_of(value);
            if form != self.code.unit.scalar(self.body.locals[local]) {
                self.raw[local] = Some(value);
                if !self.needed.contains(local) {
                    continue;
                }
                value = self.object_of(value);
            }
            self.define(local, Vals::from_slice(&[value]));
        }
    }

    /// The words of some operands, one after another.
    fn words(&mut self, operands: &[Operand]) -> Vals {
        let mut words = Vals::new();
        for &operand in operands {
            match operand {
                Operand::Local(local) => words.extend_from_slice(&self.locals[local]),
                Operand::Const(constant) => words.push(self.code.constant_value(constant)),
            }
        }
        words
    }

    /// Like [`Self::words`] for one object that is a double, but raw if that is at hand.
    fn double(&mut self, operand: Operand) -> Val {
        match (operand, self.code.unit.module.as_constant(operand)) {
            (Operand::Local(local), _) if let Some(raw) = self.raw_form(local, Scalar::F64) => raw,
            (_, Some(&Constant::Double(bits))) => self.code.constant(Scalar::F64, bits.into()),
            // Only code that never runs has anything else.
            (Operand::Local(local), _) if self.locals[local].is_empty() => {
                self.code.constant(Scalar::F64, 0)
            }
            _ => self.words(&[operand])[0],
        }
    }

    fn raw_form(&self, local: Local, form: Scalar) -> Option<Val> {
        self.raw[local].filter(|&raw| self.code.type_of(raw) == form)
    }

    /// The one local of type `Values` that `operands` are, if they are.
    fn held(&self, operands: &[Operand]) -> Option<Local> {
        let &[Operand::Local(only)] = operands else { return None };
        (self.body.locals[only] == Type::Values).then_some(only)
    }
}
