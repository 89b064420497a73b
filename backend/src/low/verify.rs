//! Checks types and definitions. A host's templates write low IR too, and a code generator may
//! crash on what is malformed.

use super::{
    Block, Body, CallId, Callee, Constant, Inst, Module, Op, Scalar, Signature, Terminator, Type,
    Val, print::Instruction,
};
use crate::cfg::Cfg;
use milkwood_primitives::emitter::{Binary, Comparison, Conversion, Unary};
use smallvec::SmallVec;

const BIT: Type = Type::Scalar(Scalar::Int(1));
const BYTE: Type = Type::Scalar(Scalar::Int(8));

type Types = SmallVec<[Type; 8]>;

/// Describes the first mistake, if there is one.
pub(crate) fn verify(module: &Module) -> Result<(), String> {
    for &symbol in &module.order {
        let function = module.function(symbol).expect("the order lists functions");
        let body = function.body.as_deref().expect("the order lists those with bodies");
        let verifier = Verifier { module, body, signature: &module[function.signature] };
        verifier.body().map_err(|mistake| format!("in `{}`, {mistake}", module[symbol].name))?;
    }
    Ok(())
}

struct Verifier<'a> {
    module: &'a Module,
    body: &'a Body,
    signature: &'a Signature,
}

fn is_integer(ty: Type) -> bool {
    matches!(ty, Type::Scalar(Scalar::Int(_)))
}

fn is_float(ty: Type) -> bool {
    matches!(ty, Type::Scalar(Scalar::F32 | Scalar::F64))
}

impl Verifier<'_> {
    fn body(&self) -> Result<(), String> {
        let Self { module, body, .. } = *self;
        if let Some(index) = (0..body.values.len()).find(|&it| !self.is_sound(Val(it as u32))) {
            return Err(format!("%{index} has an impossible type"));
        }
        let (cfg, mut homes) = (Cfg::new(body), vec![None; body.values.len()]);
        let mut is_placed = vec![false; body.blocks.len()];
        body.layout.iter().for_each(|block| is_placed[block.as_u32() as usize] = true);
        for &block in &cfg.order {
            let data = &body.blocks[block];
            let is_defined = |homes: &[Option<Block>], value: Val| {
                let is_constant = || body[value].constant.is_some();
                let home = homes.get(value.0 as usize);
                home.is_some_and(|it| it.map_or_else(is_constant, |it| cfg.dominates(it, block)))
            };
            data.parameters.iter().for_each(|it| homes[it.0 as usize] = Some(block));
            for inst in &data.insts {
                if let Some(value) = inst.operands.iter().find(|&&it| !is_defined(&homes, it)) {
                    return Err(format!("%{} is used where it is not defined", value.0));
                }
                if !self.is_well_typed(inst) {
                    let inst = Instruction { module, body, inst };
                    return Err(format!("`{inst}` has operands of the wrong types"));
                }
                inst.results.iter().for_each(|it| homes[it.0 as usize] = Some(block));
            }
            if !(is_placed[block.as_u32() as usize]
                && data.terminator.uses().all(|it| is_defined(&homes, it))
                && self.is_well_ended(&data.terminator))
            {
                return Err(format!("{block} ends wrongly"));
            }
        }
        Ok(())
    }

    fn is_sound(&self, value: Val) -> bool {
        let data = self.body[value];
        let is_width = |bits: u32| {
            bits == 1
                || (bits.is_power_of_two() && (8..=2 * self.module.word.bits()).contains(&bits))
        };
        match (data.ty, data.constant) {
            (Type::Scalar(Scalar::Int(bits)), _) if !is_width(bits) => false,
            (ty, Some(Constant::Symbol(_))) => ty == Type::Address || ty == self.module.word_type(),
            (ty, Some(Constant::Bits(_))) => ty != Type::Address,
            (ty, Some(Constant::StackSlot { .. })) => ty == Type::Address,
            (_, Some(Constant::Undefined) | None) => true,
        }
    }

    fn types(&self, values: &[Val]) -> Types {
        values.iter().map(|&value| self.body[value].ty).collect()
    }

    fn is_well_typed(&self, inst: &Inst) -> bool {
        use Type::Address;
        let (given, results) = (self.types(&inst.operands), self.types(&inst.results));
        let word = self.module.word_type();
        let is = |operands: &[Type], result: &[Type]| *given == *operands && *results == *result;
        let (first, last) = (given.first().copied().unwrap_or(word), given.last().copied());
        match inst.op {
            Op::Unary(Unary::FloatNegate | Unary::FloatSqrt) => {
                is_float(first) && is(&[first], &[first])
            }
            Op::Unary(_) => is_integer(first) && is(&[first], &[first]),
            Op::Binary(
                Binary::FloatAdd
                | Binary::FloatSubtract
                | Binary::FloatMultiply
                | Binary::FloatDivide,
            ) => is_float(first) && is(&[first; 2], &[first]),
            Op::Binary(_) | Op::Exact(_) => is_integer(first) && is(&[first; 2], &[first]),
            Op::Overflowing(_) => is_integer(first) && is(&[first; 2], &[first, BIT]),
            Op::Compare(
                Comparison::FloatEqual | Comparison::FloatLess | Comparison::FloatLessOrEqual,
            ) => is_float(first) && is(&[first; 2], &[BIT]),
            Op::Compare(_) => is_integer(first) && is(&[first; 2], &[BIT]),
            Op::Convert(op) => match (&given[..], &results[..]) {
                (&[Type::Scalar(from)], &[Type::Scalar(to)]) => converts(op, from, to),
                _ => false,
            },
            Op::Select => last.is_some_and(|ty| is(&[BIT, ty, ty], &[ty])),
            Op::Integer | Op::Opaque => is(&[word], &[word]),
            Op::WordToAddress => is(&[word], &[Address]),
            Op::AddressToWord => is(&[Address], &[word]),
            Op::Element(_) | Op::Offset => is(&[Address, word], &[Address]),
            Op::Load { below: 1.., .. } => is(&[Address], &[word]),
            Op::Load { .. } => *given == [Address] && results.len() == 1,
            Op::Store(_) => last.is_some_and(|ty| is(&[Address, ty], &[])),
            Op::CompareAndSwap => is(&[Address, word, word], &[word]),
            Op::Fence(_) => is(&[], &[]),
            Op::Copy => is(&[Address, Address, word], &[]),
            Op::Fill => is(&[Address, BYTE, word], &[]),
            Op::Call(call) => self
                .callee(call, &given)
                .is_some_and(|signature| signature.result_types().eq(results.iter().copied())),
            Op::Allocate(_) => false,
            Op::KeepAlive => is(&[word], &[]),
            Op::StackPointer | Op::ReturnAddress | Op::CycleCounter => is(&[], &[word]),
            Op::Breakpoint => is(&[], &[]),
            Op::DebugValue(_) => is(&[first], &[]),
            Op::DebugHome(_) => is(&[Address], &[]),
        }
    }

    /// The signature of a call, if it takes these operands.
    fn callee(&self, call: CallId, given: &[Type]) -> Option<&Signature> {
        let call = &self.body.calls[call];
        let signature = &self.module[call.signature];
        let address = (call.callee == Callee::Indirect).then_some(Type::Address);
        let mut given = given.iter();
        let mut wanted = address.into_iter().chain(signature.parameter_types());
        let fits = wanted.all(|ty| given.next() == Some(&ty));
        (fits && (signature.is_variadic || given.len() == 0)).then_some(signature)
    }

    fn is_well_ended(&self, terminator: &Terminator) -> bool {
        let given = self.types(terminator.operands());
        let edges_fit = terminator.edges().iter().all(|edge| {
            edge.target != Block::ENTRY
                && self.types(&edge.arguments)
                    == self.types(&self.body.blocks[edge.target].parameters)
        });
        edges_fit
            && match terminator {
                Terminator::Jump(_) | Terminator::Unreachable => true,
                Terminator::Branch { edges, .. } => {
                    *given == [BIT]
                        && (edges[0].target != edges[1].target || edges[0].arguments.is_empty())
                }
                Terminator::Switch { cases, edges, .. } => {
                    *given == [self.module.word_type()]
                        && edges.len() == cases.len() + 1
                        && edges.iter().all(|edge| edge.arguments.is_empty())
                }
                Terminator::Return(_) => self.signature.result_types().eq(given),
                Terminator::TailCall(call, _) => {
                    self.callee(*call, &given) == Some(self.signature)
                        && self.signature.convention == super::Convention::Tail
                }
            }
    }
}

fn converts(op: Conversion, from: Scalar, to: Scalar) -> bool {
    let kinds = [from, to].map(|ty| is_integer(ty.into()));
    from != to
        && match op {
            Conversion::UnsignedResize | Conversion::SignedResize => kinds == [true, true],
            Conversion::Reinterpret => from.bits() == to.bits(),
            Conversion::IntegerToFloat => kinds == [true, false],
            Conversion::FloatToInteger => kinds == [false, true],
            Conversion::FloatResize => kinds == [false, false],
        }
}
