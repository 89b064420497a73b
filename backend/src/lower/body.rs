//! The blocks and instructions of one function.

use super::{
    bases,
    code::{Code, Label, Odds, built},
    forms, indices,
    memory::{Address, Region},
    values::{Held, Returned},
};
use crate::{
    Builtin, Cause, ConstId, Constant, FuncId, Type, VarId,
    ir::{Block, Body, Cfg, Edge, Exit, Inst, Local, Op, Operand, Terminator},
};
use cranelift_entity::{EntitySet, SecondaryMap};
use inkwell::{basic_block::BasicBlock, values::BasicValue};
use milkwood_primitives::{
    Implementation, Kind, PrimitiveId, Role,
    emitter::{Emitter, Scalar, Val, Vals},
};
use milkwood_runtime::model::word::{FALSE, TRUE, UNBOUND};
use rustc_hash::FxHashSet;

/// The limits of a run of allocations that test for room only once.
const MERGED_INSTRUCTIONS: usize = 24;
const MERGED_BYTES: u64 = 256;

struct Walk<'a, 'u, 'c> {
    code: &'a mut Code<'u, 'c>,
    function: FuncId,
    body: &'c Body,
    labels: SecondaryMap<Block, Option<Label<'c>>>,
    /// One word each, or those of a [`Held`].
    locals: SecondaryMap<Local, Vals>,
    /// The booleans that are known as bits, and the doubles that are known raw.
    raw: SecondaryMap<Local, Option<Val>>,
    /// Those of them that must be objects as well.
    needed: EntitySet<Local>,
    index_sources: EntitySet<Local>,
}

impl<'c> Code<'_, 'c> {
    pub fn define_body(&mut self, function: FuncId) {
        let module = self.unit.module;
        let body = module.functions[function].body.as_ref().expect("what can run has a body");
        let cfg = Cfg::new(body);
        self.track_variables(body);
        // Without optimisation, LLVM derives no addresses of its own.
        let lifetimes = match self.unit.optimising() {
            true => bases::lifetimes(module, body, &cfg),
            false => Default::default(),
        };
        let (labels, locals, raw) = Default::default();
        let needed = forms::needed_as_objects(module, body);
        let index_sources =
            if self.unit.optimising() { indices::sources(module, body) } else { EntitySet::new() };
        let mut walk =
            Walk { index_sources, code: self, function, body, labels, locals, raw, needed };
        let mut stack_tested = SecondaryMap::<Block, bool>::new();
        for &block in &cfg.order {
            let from = &cfg.predecessors[block];
            // A loop's own edges come later, and start from whatever holds here.
            let mut earlier = from.iter().filter(|&&from| !cfg.dominates(block, from));
            walk.code.stack_tested = !from.is_empty() && earlier.all(|&from| stack_tested[from]);
            walk.code.inherit_scope(block, cfg.dominator(block));
            walk.block(block, &lifetimes[block]);
            stack_tested[block] = walk.code.stack_tested;
            if from.iter().filter(|&&from| cfg.is_retreating(from, block)).count() > 1 {
                walk.join_back_edges(block);
            }
        }
    }

    pub fn primitive(&mut self, primitive: PrimitiveId, arguments: &[Val]) -> Vals {
        match &self.unit.module.primitives[primitive].implementation {
            Implementation::Template(template) => template(self, arguments),
            Implementation::Instruction(_) => unreachable!("a pass has replaced the primitive"),
        }
    }

    pub fn constant_value(&mut self, constant: ConstId) -> Val {
        let module = self.unit.module;
        if let (true, Constant::Symbol(name)) = (module.is_open(), &module[constant]) {
            return self.shared_symbol(name);
        }
        let bits = self.unit.constant_bits(constant);
        let (bits, ty) = (self.val(bits), self.unit.scalar(self.unit.module[constant].ty()));
        self.reinterpret(bits, ty)
    }

    fn variable(&mut self, variable: VarId) -> Address<'c> {
        Address { pointer: self.unit.variable(variable), region: Region::Variable(variable) }
    }
}

impl<'c> Walk<'_, '_, 'c> {
    fn block(&mut self, block: Block, lifetimes: &[(Local, usize)]) {
        let data = &self.body.blocks[block];
        let words = if block == Block::ENTRY {
            let registers = self.code.parameters();
            self.code.receive(&self.code.unit.parameter_passing(self.function), &registers)
        } else {
            let label = self.label(block);
            self.code.enter(&label)
        };
        let mut words = words.into_iter();
        for &local in &data.parameters {
            let mut words: Vals = words.by_ref().take(self.width(local)).collect();
            if self.is_untagged(local) {
                words[0] = self.code.tagged_index(words[0]);
            }
            self.define(local, words);
        }
        for (index, inst) in data.insts.iter().enumerate() {
            let live = lifetimes.iter().filter(|&&(_, until)| until >= index);
            self.code.bases.clear();
            self.code.bases.extend(live.filter_map(|&(base, _)| self.locals[base].first()));
            self.code.move_to(inst.place);
            if self.code.reserved.is_none() && self.code.unit.optimising() {
                self.code.to_reserve = self.bytes_to_follow(&data.insts[index..]);
            }
            self.code.indices.wanted =
                inst.results.iter().any(|&it| self.index_sources.contains(it));
            let returned = self.inst(inst);
            let results: Vec<_> = inst.results.iter().map(|&result| result.into()).collect();
            // Values that are returned at once can stay in the buffer.
            if index + 1 == data.insts.len()
                && data.terminator.exit == Exit::Return
                && self.held(&results).is_some()
                && *data.terminator.operands == results
            {
                return self.code.return_from(self.function, returned);
            }
            self.bind(&inst.results, returned);
        }
        self.code.bases.clear();
        self.code.move_to(data.terminator.place);
        self.terminator(&data.terminator);
    }

    /// If the first instruction allocates, what those that follow it can take in the same step.
    fn bytes_to_follow(&mut self, insts: &[Inst]) -> u64 {
        let mut sizes = insts.iter().take(MERGED_INSTRUCTIONS).map_while(|inst| match inst.op {
            Op::New(class) => {
                let kind = (class, inst.hints.packings.iter().next());
                Some(self.code.unit.instance_bytes(kind, inst.operands.len()))
            }
            // Nothing in between may collect or signal.
            Op::Load(_) | Op::Read(_) | Op::Length(_) | Op::Assume => Some(0),
            _ => None,
        });
        let Some(first @ 1..) = sizes.next() else { return 0 };
        let totals = sizes.scan(first, |total, size| {
            *total += size;
            (*total <= MERGED_BYTES).then_some(*total)
        });
        totals.last().map_or(0, |total| total - first)
    }

    /// Whether a block's parameter travels without its tag.
    fn is_untagged(&self, parameter: Local) -> bool {
        self.body.integers.contains(parameter) && self.index_sources.contains(parameter)
    }

    fn width(&self, local: Local) -> usize {
        if self.body.locals[local] == Type::Values { Held::WORDS } else { 1 }
    }

    fn label(&mut self, block: Block) -> Label<'c> {
        if let Some(label) = &self.labels[block] {
            return label.clone();
        }
        let scalars = |&local: &Local| {
            std::iter::repeat_n(self.code.unit.scalar(self.body.locals[local]), self.width(local))
        };
        let types: Vec<_> = self.body.blocks[block].parameters.iter().flat_map(scalars).collect();
        self.labels[block].insert(self.code.label(&block.to_string(), types)).clone()
    }

    fn define(&mut self, local: Local, words: Vals) {
        if let Some(name) = self.body.names.get(&local).filter(|name| !name.contains('\0')) {
            let value = self.code.llvm(words[0]);
            if value.as_instruction_value().is_some() || self.body.parameters().contains(&local) {
                value.set_name(name);
            }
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
                value = match form {
                    _ if !self.needed.contains(local) => continue,
                    Scalar::F64 => self.code.box_double(value),
                    _ => {
                        let [yes, no] = [TRUE, FALSE].map(|object| self.code.word(object));
                        self.code.select(value, yes, no)
                    }
                };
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

    /// A boolean result may be a bit, and a double raw.
    #[expect(clippy::unit_arg, reason = "`none` keeps the arms that only have an effect short")]
    fn inst(&mut self, inst: &Inst) -> Returned {
        let (module, hints, subject) = (self.code.unit.module, inst.hints, inst.hints.subject);
        let one = |value| Returned::Fixed(Vals::from_slice(&[value]));
        let none = |()| Returned::Fixed(Vals::new());
        // A test against a constant needs no object for its type.
        let ty =
            inst.operands.get(1).and_then(|ty| ty.constant()).filter(|&ty| module[ty].is_type());
        let count = match inst.op {
            Op::Assume => 0,
            Op::Is | Op::Check if ty.is_some() => 1,
            _ => inst.operands.len(),
        };
        let (objects, doubles) =
            inst.operands[..count].split_at(forms::first_raw_operand(module, inst).min(count));
        let mut given = self.words(objects);
        given.extend(doubles.iter().map(|&operand| self.double(operand)));
        let (code, packing) = (&mut *self.code, hints.packings.iter().next());
        match (inst.op, ty) {
            (op, _)
                if forms::double_role(module, op).is_some()
                    && code.type_of(given[0]) == Scalar::F64 =>
            {
                one(given[0])
            }
            (Op::Primitive(it), _)
                if module.primitives[it].role == Role::Unboxes(Builtin::Integer) =>
            {
                let integer = code.as_integer(given[0]);
                Returned::Fixed(code.primitive(it, &[integer]))
            }
            (Op::Primitive(primitive), _) => {
                let mut results = code.primitive(primitive, &given);
                for (result, &kind) in results.iter_mut().zip(&module.primitives[primitive].results)
                {
                    if kind == Kind::RawBoolean {
                        *result = code.to_word(*result);
                    }
                }
                Returned::Fixed(results)
            }
            (Op::Call { .. } | Op::Invoke | Op::Apply | Op::Catch, _) => {
                code.call(self.function, inst.op, &given, inst.hints)
            }
            (Op::Wind, _) => none(code.wind(given[0])),
            (Op::Unwind, _) => none(_ = code.unwind()),
            (Op::New(class), _) => one(code.new_instance((class, packing), &given)),
            (Op::NewFilled(class), _) => one(code.new_filled((class, packing), &given)),
            (Op::LoadElement(_), _) if packing.is_some() => {
                one(code.load_vector_element(given[0], given[1], hints))
            }
            (Op::StoreElement(_), _) if packing.is_some() => {
                none(code.store_vector_element(given[0], given[1], given[2], hints))
            }
            (Op::Load(slot) | Op::LoadElement(slot), _) => {
                let from = code.slot_address(given[0], slot, given.get(1).copied(), subject);
                one(code.load_slot(slot, from))
            }
            (Op::Store(slot) | Op::StoreElement(slot), _) => {
                let (&value, target) = given.split_last().expect("a store has a value");
                let to = code.slot_address(target[0], slot, target.get(1).copied(), subject);
                none(code.store_slot(target[0], slot, to, value, hints))
            }
            (Op::Length(slot), _) => one(code.slot_length(given[0], slot, subject)),
            (Op::Read(variable), _) => {
                let from = code.variable(variable);
                one(code.read(code.unit.scalar(module.variables[variable].ty), from))
            }
            (Op::Write(variable), _) => {
                let to = code.variable(variable);
                none(code.write(given[0], to))
            }
            (Op::Is, Some(ty)) => {
                one(code.as_bit(|code, arms| code.test_type(given[0], ty, subject, arms)))
            }
            (Op::Is, None) => one(code.belongs_to(given[0], given[1])),
            (Op::Check, Some(ty)) => none(code.check_type(given[0], ty, subject)),
            (Op::Check, None) => {
                let belongs = code.belongs_to(given[0], given[1]);
                let wrong = code.not(belongs);
                none(code.signal_if(wrong, Cause::WrongType, given[0], given[1]))
            }
            (Op::Bind(_), _) => none(code.bind_variable(self.body, inst, given[0])),
            (Op::Assume, _) => none(()),
            (Op::CheckBound(cause), _) => {
                let unbound = code.equal(given[0], UNBOUND);
                none(code.signal_if(unbound, cause, given[1], given[2]))
            }
            (Op::Pack, _) => Returned::Fixed(given),
            (Op::Nth(index), _) => one(code.nth(Held::from_words(&given), index as usize)),
            (Op::Rest(start), _) => one(code.rest(Held::from_words(&given), start as usize)),
            (Op::Spread, _) => code.spread(given[0]),
        }
    }

    fn terminator(&mut self, terminator: &Terminator) {
        let Terminator { exit, operands, edges, hints, .. } = terminator;
        let odds = if hints.likely { Odds::Usually } else { Odds::Unknown };
        let condition = operands.first().and_then(|it| it.local()).filter(|_| *exit == Exit::If);
        let bit = condition.and_then(|local| match self.raw[local] {
            // A double is not `#f`.
            Some(_) => self.raw_form(local, Scalar::Int(1)).or_else(|| Some(self.code.bit(true))),
            None => None,
        });
        let given = if bit.is_some() { Vals::new() } else { self.words(operands) };
        let targets: Vec<_> = match exit {
            Exit::Jump => return self.follow(&edges[0]),
            _ => edges.iter().map(|edge| self.block_for(edge)).collect(),
        };
        let otherwise = targets.last().copied();
        match exit {
            Exit::If => {
                let condition = bit.unwrap_or_else(|| self.code.is_true(given[0]));
                self.code.fork(condition, odds, targets[0], targets[1]);
            }
            Exit::Switch(words) => {
                let words = words.iter().map(|&word| self.code.unit.constant_bits(word));
                // Two numbers may be one word on this target.
                let mut seen = FxHashSet::default();
                let cases: Vec<_> =
                    words.zip(targets).filter(|&(word, _)| seen.insert(word)).collect();
                let (word, otherwise) =
                    (self.code.int(given[0]), otherwise.expect("it has a last edge"));
                built(self.code.unit.builder.build_switch(word, otherwise, &cases));
            }
            Exit::Match(types) => {
                let cases: Vec<_> = types.iter().copied().zip(targets).collect();
                let otherwise = otherwise.expect("it has a last edge");
                self.code.match_classes(given[0], &cases, otherwise, hints.subject, odds);
            }
            Exit::Return => {
                let returned = match self.held(operands) {
                    Some(_) => self.code.release(Held::from_words(&given)),
                    None => Returned::Fixed(given),
                };
                self.code.return_from(self.function, returned);
            }
            Exit::TailCall(op) => self.code.tail_call(self.function, *op, &given, *hints),
            Exit::Signal(cause) => self.code.signal(*cause, given[0], given[1]),
            Exit::Jump | Exit::Unreachable | Exit::Missing => self.code.unreachable(),
        }
    }

    /// Sends the edges still to come through one block. Given several ways back, LLVM makes nested
    /// loops of a choice that one loop would make without a branch.
    fn join_back_edges(&mut self, header: Block) {
        let Some(first) = self.labels[header].take() else { return };
        let latch = self.label(header);
        let arguments = self.code.enter(&latch);
        self.code.goto(&first, &arguments);
    }

    fn follow(&mut self, edge: &Edge) {
        let (label, mut arguments) = (self.label(edge.target), Vals::new());
        for (&parameter, &argument) in
            self.body.blocks[edge.target].parameters.iter().zip(&edge.arguments)
        {
            let mut words = self.words(&[argument]);
            if self.is_untagged(parameter) {
                words[0] = self.code.number_in(words[0]);
            }
            arguments.extend(words);
        }
        self.code.goto(&label, &arguments);
    }

    /// A block that any number of branches can go to in order to take `edge`.
    fn block_for(&mut self, edge: &Edge) -> BasicBlock<'c> {
        if edge.arguments.is_empty() {
            return self.label(edge.target).block;
        }
        let (here, block) = (self.code.current_block(), self.code.block("edge"));
        self.code.start(block);
        self.follow(edge);
        self.code.unit.builder.position_at_end(here);
        block
    }
}
