//! Keeps alive whatever an address is derived from.
//!
//! The collector finds an object only through a word that points into it. But a program may compute
//! an address outside the object, and so may a code generator, such as the object less the first
//! index of a loop. So each call that can collect is followed by a use of the *bases* of all the
//! addresses that are still to come. Code without such calls pays nothing.
//!
//! The pass knows no primitive. It follows the arithmetic, selects and block parameters that the
//! templates have left, and takes any other use of a derived word to need its bases.

use crate::{
    cfg::Cfg,
    low::{Block, Body, Constant, Effects, Inst, Op, Reference, Type, Val, Vals},
};
use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use milkwood_primitives::emitter::Binary;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// A word that goes round a loop keeps this many objects alive. Only a loop that adds up the
/// addresses of ever more objects has more.
const MOST_CARRIED_BASES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Number,
    /// It keeps its object alive, if it has one.
    Base,
    /// It was computed from bases, and may point anywhere.
    Derived,
}

#[derive(Clone, Copy)]
enum Definition {
    Constant,
    Parameter(Block, usize),
    Result(Block, usize),
}

/// A word that is needed up to, but not including, an instruction of a block.
type Use = (Val, Block, usize);

/// `generator_derives` says whether the code generator may rearrange address arithmetic.
pub(crate) fn run(body: &mut Body, generator_derives: bool) {
    if body.calls.values().all(|call| call.effects != Effects::Collects) {
        return;
    }
    let mut pass = Pass::new(body);
    pass.classify();
    let uses = pass.uses(generator_derives);
    if !uses.is_empty() {
        pass.find_bases(&uses);
        let lifetimes = pass.lifetimes(uses);
        pass.keep_alive(&lifetimes);
    }
}

struct Pass<'a> {
    body: &'a mut Body,
    cfg: Cfg,
    definitions: Vec<Definition>,
    kinds: Vec<Kind>,
    /// Those of each derived word that matters.
    bases: FxHashMap<u32, Vals>,
}

/// Whether the result of `op` may be an address if an operand is.
fn derives(op: Op) -> bool {
    match op {
        // This only ever takes the tag off an integer.
        Op::Binary(Binary::ExactShiftRight) => false,
        Op::Unary(_) | Op::Binary(_) | Op::Exact(_) | Op::Overflowing(_) | Op::Convert(_) => true,
        Op::Select | Op::WordToAddress | Op::AddressToWord | Op::Element(_) | Op::Offset => true,
        _ => false,
    }
}

/// Whether `op` leaves no way to reach memory through its operands.
fn only_examines(op: Op) -> bool {
    matches!(op, Op::Binary(_) | Op::Compare(_) | Op::Integer | Op::Opaque)
        || matches!(op, Op::DebugValue(_) | Op::DebugHome(_))
}

impl<'a> Pass<'a> {
    fn new(body: &'a mut Body) -> Self {
        let (cfg, count) = (Cfg::new(body), body.values.len());
        let (mut definitions, mut kinds) =
            (vec![Definition::Constant; count], vec![Kind::Number; count]);
        for &block in &cfg.order {
            let data = &body.blocks[block];
            for (index, value) in data.parameters.iter().enumerate() {
                definitions[value.0 as usize] = Definition::Parameter(block, index);
            }
            for (index, inst) in data.insts.iter().enumerate() {
                for value in &inst.results {
                    definitions[value.0 as usize] = Definition::Result(block, index);
                }
                if inst.op == Op::WordToAddress {
                    kinds[inst.operands[0].0 as usize] = Kind::Base;
                }
            }
        }
        for (kind, value) in kinds.iter_mut().zip(&body.values) {
            match (value.constant, value.reference) {
                (Some(_), _) => *kind = Kind::Number,
                (None, Some(_)) => *kind = Kind::Base,
                (None, None) => {}
            }
        }
        Self { body, cfg, definitions, kinds, bases: FxHashMap::default() }
    }

    fn kind(&self, value: Val) -> Kind {
        self.kinds[value.0 as usize]
    }

    fn inst(&self, value: Val) -> Option<&Inst> {
        let Definition::Result(block, index) = self.definitions[value.0 as usize] else {
            return None;
        };
        Some(&self.body.blocks[block].insts[index])
    }

    /// What `value` is computed from, or chosen among.
    fn inputs(&self, value: Val, mut visit: impl FnMut(Use)) {
        match self.definitions[value.0 as usize] {
            Definition::Constant => {}
            Definition::Parameter(block, index) => {
                for &from in &self.cfg.predecessors[block] {
                    let edges = self.body.blocks[from].terminator.edges().iter();
                    let edges = edges.filter(|edge| edge.target == block);
                    edges.for_each(|edge| visit((edge.arguments[index], from, usize::MAX)));
                }
            }
            Definition::Result(block, index) => {
                let inst = &self.body.blocks[block].insts[index];
                let operands = match inst.op {
                    Op::Select => &inst.operands[1..],
                    Op::Element(_) => &inst.operands[..1],
                    op if derives(op) => &inst.operands[..],
                    _ => &[],
                };
                operands.iter().for_each(|&operand| visit((operand, block, index)));
            }
        }
    }

    fn classify(&mut self) {
        let values: Vec<_> = self.values_in_order().collect();
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &value in &values {
                let is_choice = self.inst(value).is_none_or(|inst| inst.op == Op::Select);
                let mut kind = self.kind(value);
                self.inputs(value, |(input, ..)| match self.kind(input) {
                    Kind::Base if !is_choice => kind = Kind::Derived,
                    other => kind = kind.max(other),
                });
                has_changed |= kind != self.kind(value);
                self.kinds[value.0 as usize] = kind;
            }
        }
    }

    /// The integers and addresses that may turn out to be derived, definitions first.
    fn values_in_order(&self) -> impl Iterator<Item = Val> {
        let blocks = self.cfg.order.iter().map(|&block| &self.body.blocks[block]);
        let values = blocks.flat_map(|block| {
            let results = block.insts.iter().filter(|it| derives(it.op)).map(|it| &it.results[0]);
            block.parameters.iter().chain(results)
        });
        values.copied().filter(|&value| {
            use crate::low::Scalar::Int;
            let data = self.body[value];
            data.reference != Some(Reference::Object)
                && matches!(data.ty, Type::Address | Type::Scalar(Int(2..)))
        })
    }

    /// Whether an access at `address` needs no more than its own operands: it is a base, plus
    /// offsets that the code generator will not split.
    fn stays_inside(&self, mut address: Val, generator_derives: bool) -> bool {
        while let Some(inst) = self.inst(address) {
            let is_constant = |offset: Val| self.body[offset].constant.is_some();
            match (inst.op, &inst.operands[..]) {
                (Op::WordToAddress, &[word]) => return self.kind(word) == Kind::Base,
                (Op::Element(_) | Op::Offset, &[start, offset])
                    if is_constant(offset)
                        || (!generator_derives && self.kind(offset) == Kind::Number) =>
                {
                    address = start;
                }
                _ => break,
            }
        }
        false
    }

    /// Whether `value` is just a word that is no reference, such as the address of code.
    fn is_plain_address(&self, value: Val) -> bool {
        let word =
            self.inst(value).filter(|it| it.op == Op::WordToAddress).map(|it| it.operands[0]);
        word.is_some_and(|word| {
            self.kind(word) == Kind::Base && self.body[word].reference.is_none()
        })
    }

    fn uses(&self, generator_derives: bool) -> Vec<Use> {
        let mut uses = Vec::new();
        for &block in &self.cfg.order {
            let data = &self.body.blocks[block];
            for (index, inst) in data.insts.iter().enumerate() {
                if derives(inst.op) || only_examines(inst.op) {
                    continue;
                }
                let is_access = matches!(inst.op, Op::Load { .. } | Op::Store(_));
                let is_safe = is_access
                    && self.kind(inst.operands[0]) == Kind::Derived
                    && self.stays_inside(inst.operands[0], generator_derives);
                // A callee may collect before it is done with its arguments.
                let operands = inst.operands[usize::from(is_safe)..].iter();
                let operands = operands.filter(|&&operand| !self.is_plain_address(operand));
                uses.extend(operands.map(|&operand| (operand, block, index + 1)));
            }
            if data.terminator.edges().is_empty() {
                uses.extend(data.terminator.uses().map(|operand| (operand, block, usize::MAX)));
            }
        }
        uses.retain(|&(value, ..)| self.kind(value) == Kind::Derived);
        uses
    }

    fn bases_of(&self, value: Val) -> Vals {
        match self.kind(value) {
            Kind::Number => Vals::new(),
            Kind::Base => Vals::from_slice(&[value]),
            Kind::Derived => self.bases.get(&value.0).cloned().unwrap_or_default(),
        }
    }

    /// Works out the bases of the derived words that lead to `uses`. Where one is the parameter of
    /// a block, its bases become further parameters.
    fn find_bases(&mut self, uses: &[Use]) {
        let (mut pending, mut seen) = (uses.to_vec(), vec![false; self.kinds.len()]);
        while let Some((value, ..)) = pending.pop() {
            if !std::mem::replace(&mut seen[value.0 as usize], true) {
                self.inputs(value, |input| pending.push(input));
            }
        }
        let matters = |&value: &Val| seen[value.0 as usize] && self.kind(value) == Kind::Derived;
        let derived: Vec<_> = self.values_in_order().filter(matters).collect();
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &value in &derived {
                let bases = match self.definitions[value.0 as usize] {
                    Definition::Parameter(block, _) => self.carry_bases(value, block),
                    _ => self.gather_bases(value),
                };
                has_changed |= self.bases.insert(value.0, bases.clone()) != Some(bases);
            }
        }
        derived.iter().for_each(|&value| self.pass_bases(value));
    }

    fn gather_bases(&self, value: Val) -> Vals {
        let mut bases = Vals::new();
        self.inputs(value, |(input, ..)| {
            for base in self.bases_of(input) {
                bases.extend((!bases.contains(&base)).then_some(base));
            }
        });
        bases
    }

    /// Gives `block` as many further parameters as any argument for `parameter` has bases.
    fn carry_bases(&mut self, parameter: Val, block: Block) -> Vals {
        let (mut carried, mut count) = (self.bases_of(parameter), 0);
        let mut word = None;
        self.inputs(parameter, |(input, ..)| {
            let bases = self.bases_of(input);
            count = count.max(bases.len().min(MOST_CARRIED_BASES));
            word = word.or(bases.first().map(|&base| self.body[base].ty));
        });
        while let Some(ty) = word.filter(|_| carried.len() < count) {
            let base = self.add_value(ty, None, Kind::Base);
            let parameters = &mut self.body.blocks[block].parameters;
            self.definitions[base.0 as usize] = Definition::Parameter(block, parameters.len());
            parameters.push(base);
            carried.push(base);
        }
        carried
    }

    fn add_value(&mut self, ty: Type, constant: Option<Constant>, kind: Kind) -> Val {
        self.definitions.push(Definition::Constant);
        self.kinds.push(kind);
        self.body.add_value(ty, constant)
    }

    /// Gives the arguments for the parameters that [`Self::carry_bases`] added.
    fn pass_bases(&mut self, parameter: Val) {
        let Definition::Parameter(block, _) = self.definitions[parameter.0 as usize] else {
            return;
        };
        let (count, mut edges) = (self.body.blocks[block].parameters.len(), Vec::new());
        self.inputs(parameter, |(argument, from, _)| edges.push((from, self.bases_of(argument))));
        for (rank, carrier) in self.bases_of(parameter).into_iter().enumerate() {
            let Definition::Parameter(_, index) = self.definitions[carrier.0 as usize] else {
                continue;
            };
            let none =
                self.add_value(self.body[carrier].ty, Some(Constant::Bits([0; 2])), Kind::Number);
            for (from, bases) in &edges {
                let all = self.body.blocks[*from].terminator.edges_mut().iter_mut();
                for edge in all.filter(|edge| edge.target == block) {
                    edge.arguments.resize(count, none);
                    edge.arguments[index] = bases.get(rank).copied().unwrap_or(none);
                }
            }
        }
    }

    /// For each block, its live bases, each with the instruction before which it is last needed.
    fn lifetimes(
        &self,
        mut uses: Vec<Use>,
    ) -> SecondaryMap<Block, IndexMap<u32, usize, FxBuildHasher>> {
        let mut lifetimes = SecondaryMap::<Block, IndexMap<u32, usize, FxBuildHasher>>::new();
        while let Some((value, block, until)) = uses.pop() {
            for base in self.bases_of(value) {
                let is_new = !lifetimes[block].contains_key(&base.0);
                let known = lifetimes[block].entry(base.0).or_insert(until);
                *known = until.max(*known);
                match self.definitions[base.0 as usize] {
                    _ if !is_new => {}
                    // A code generator may compute it early, and keep neither it nor its inputs.
                    Definition::Parameter(home, _) | Definition::Result(home, _)
                        if home == block =>
                    {
                        self.inputs(base, |input| uses.push(input));
                    }
                    _ => uses.extend(
                        self.cfg.predecessors[block].iter().map(|&it| (base, it, usize::MAX)),
                    ),
                }
            }
        }
        lifetimes
    }

    fn keep_alive(&mut self, lifetimes: &SecondaryMap<Block, IndexMap<u32, usize, FxBuildHasher>>) {
        for (block, live) in lifetimes.iter().filter(|(_, live)| !live.is_empty()) {
            let Body { blocks, calls, .. } = &mut *self.body;
            for (index, inst) in std::mem::take(&mut blocks[block].insts).into_iter().enumerate() {
                let collects =
                    matches!(inst.op, Op::Call(it) if calls[it].effects == Effects::Collects);
                let location = inst.location;
                blocks[block].insts.push(inst);
                for (&base, &until) in live.iter().filter(|_| collects) {
                    let comes_later = matches!(
                        self.definitions[base as usize],
                        Definition::Result(home, at) if home == block && at >= index
                    );
                    if index < until && !comes_later {
                        let (operands, results) = (Vals::from_slice(&[Val(base)]), Vals::new());
                        blocks[block].insts.push(Inst {
                            op: Op::KeepAlive,
                            operands,
                            results,
                            location,
                        });
                    }
                }
            }
        }
    }
}
