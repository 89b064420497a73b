//! Appends to a body, and folds integer arithmetic on constants.

use super::{
    Block, Body, Call, Constant, Edge, Inst, Odds, Op, Scalar, Terminator, Type, Val, Vals, debug,
    function::BlockData,
};
use cranelift_entity::packed_option::PackedOption;
use milkwood_primitives::{
    Number,
    emitter::{Binary, Comparison, Conversion},
};

pub(crate) struct Builder {
    pub body: Body,
    /// Where instructions go. Absent once that block has ended.
    current: Option<Block>,
    pub location: PackedOption<debug::Location>,
}

impl Builder {
    pub fn new(parameters: impl IntoIterator<Item = Type>) -> Self {
        let mut builder = Self { body: Body::default(), current: None, location: None.into() };
        let entry = builder.add_block("entry", parameters);
        builder.start(entry);
        builder
    }

    pub fn add_block(
        &mut self,
        name: &'static str,
        parameters: impl IntoIterator<Item = Type>,
    ) -> Block {
        let parameters = parameters.into_iter().map(|ty| self.body.add_value(ty, None)).collect();
        let (insts, terminator, location) = (Vec::new(), Terminator::Unreachable, None.into());
        self.body.blocks.push(BlockData { name, parameters, insts, terminator, location })
    }

    /// Continues in `block`, which is placed next, and returns its parameters.
    pub fn start(&mut self, block: Block) -> Vals {
        self.body.layout.push(block);
        self.resume(block);
        self.body.blocks[block].parameters.clone()
    }

    /// Continues in a block that has been started, and has not ended.
    pub fn resume(&mut self, block: Block) {
        self.current = Some(block);
    }

    /// Empties a block, so that a pass can write it again.
    pub fn take(&mut self, block: Block) -> (Vec<Inst>, Terminator, PackedOption<debug::Location>) {
        let data = &mut self.body.blocks[block];
        let insts = Vec::with_capacity(data.insts.len());
        let terminator = std::mem::replace(&mut data.terminator, Terminator::Unreachable);
        (std::mem::replace(&mut data.insts, insts), terminator, data.location)
    }

    pub fn current_block(&self) -> Block {
        self.current.expect("a block is open")
    }

    pub fn has_ended(&self) -> bool {
        self.current.is_none()
    }

    pub fn number(&mut self, ty: Scalar, bits: u128) -> Val {
        let bits = Number::new(ty, bits).bits;
        self.constant(ty.into(), Constant::Bits([bits as u64, (bits >> 64) as u64]))
    }

    pub fn constant(&mut self, ty: Type, constant: Constant) -> Val {
        self.body.add_value(ty, Some(constant))
    }

    pub fn emit(&mut self, op: Op, operands: &[Val], results: &[Type]) -> Vals {
        let results: Vals = results.iter().map(|&ty| self.body.add_value(ty, None)).collect();
        self.push(Inst {
            op,
            operands: operands.into(),
            results: results.clone(),
            location: self.location,
        });
        results
    }

    pub fn push(&mut self, inst: Inst) {
        let block = self.current_block();
        self.body.blocks[block].insts.push(inst);
    }

    pub fn effect(&mut self, op: Op, operands: &[Val]) {
        self.emit(op, operands, &[]);
    }

    /// The one result of `op`, which need not run if its operands are constants.
    pub fn value(&mut self, op: Op, operands: &[Val], ty: impl Into<Type>) -> Val {
        let ty = ty.into();
        self.fold(op, operands, ty).unwrap_or_else(|| self.emit(op, operands, &[ty])[0])
    }

    fn fold(&mut self, op: Op, operands: &[Val], ty: Type) -> Option<Val> {
        let first = self.body[*operands.first()?].constant?;
        match (op, first) {
            (Op::WordToAddress | Op::AddressToWord, Constant::Symbol(_)) => {
                return Some(self.constant(ty, first));
            }
            (Op::Integer, _) => return Some(operands[0]),
            _ => {}
        }
        let number = |index: usize| {
            let Type::Scalar(ty) = self.body[operands[index]].ty else { return None };
            Some(Number::new(ty, self.body.bits(operands[index])?))
        };
        let (x, Type::Scalar(ty)) = (number(0)?, ty) else { return None };
        // The target decides what becomes of a NaN.
        let y = || number(1).filter(|y| matches!(y.ty, Scalar::Int(_)) && y.ty == x.ty);
        use Conversion::{Reinterpret, SignedResize, UnsignedResize};
        let bits = match op {
            Op::Binary(op) => x.binary(op, y()?)?,
            Op::Compare(op) => x.compare(op, y()?).into(),
            Op::Convert(op @ (Reinterpret | SignedResize | UnsignedResize)) => x.convert(op, ty),
            Op::Select if operands.iter().all(|&it| self.body[it].constant.is_some()) => {
                return Some(operands[if x.bits == 0 { 2 } else { 1 }]);
            }
            _ => return None,
        };
        Some(self.number(ty, bits))
    }

    pub fn binary(&mut self, op: Binary, x: Val, y: Val) -> Val {
        self.value(Op::Binary(op), &[x, y], self.body[x].ty)
    }

    pub fn compare(&mut self, op: Comparison, x: Val, y: Val) -> Val {
        self.value(Op::Compare(op), &[x, y], Scalar::Int(1))
    }

    pub fn call(&mut self, call: Call, operands: &[Val], results: &[Type]) -> Vals {
        let call = self.body.calls.push(call);
        self.emit(Op::Call(call), operands, results)
    }

    pub fn end(&mut self, terminator: Terminator) {
        let block = self.current_block();
        let data = &mut self.body.blocks[block];
        (data.terminator, data.location, self.current) = (terminator, self.location, None);
    }

    pub fn jump(&mut self, target: Block, arguments: &[Val]) {
        self.end(Terminator::Jump(Edge { target, arguments: arguments.into() }));
    }

    pub fn branch(&mut self, condition: Val, odds: Odds, yes: Edge, no: Edge) {
        self.end(Terminator::Branch { condition, odds, edges: Box::new([yes, no]) });
    }

    pub fn switch(&mut self, word: Val, cases: &[(u64, Block)], otherwise: Block) {
        let targets = cases.iter().map(|&(_, target)| target).chain([otherwise]);
        let (edges, cases) = (targets.map(Edge::to).collect(), cases.iter().map(|it| it.0));
        self.end(Terminator::Switch { word, cases: cases.collect(), edges });
    }
}
