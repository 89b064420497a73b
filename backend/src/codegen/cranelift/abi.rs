//! Where the arguments of a low signature travel.
//!
//! Cranelift gives each scalar the next register of its kind, and then the next word of the stack.
//! It knows no other rule of the C conventions, so the parameters are sorted to suit: integer
//! registers, float registers, and then the stack as plain words.

use crate::{
    Architecture,
    low::{self, Convention, Extension, Parameter, Purpose, Scalar},
};
use cranelift_codegen::{
    ir::{self, AbiParam, ArgumentPurpose, types},
    isa::CallConv,
};

const FLOAT_REGISTERS: usize = 8;

pub(super) struct Layout {
    pub signature: ir::Signature,
    /// What each of its parameters holds.
    pub sources: Vec<Source>,
    /// The position of the argument that is in the pinned register.
    pub pinned: Option<usize>,
    /// Whether the one result comes back in that register, since the callee restores all others.
    pub returns_pinned: bool,
}

/// A part of the low arguments, which go by their positions.
#[derive(Clone, Copy)]
pub(super) enum Source {
    /// An argument or its bits, widened if need be.
    Whole(usize, Extension),
    /// This single float and the next, in one word.
    Pair(usize),
    /// The word at an offset from the address that is the argument.
    Word { of: usize, offset: u32, bytes: u32 },
    /// It takes up a register that must be passed over.
    Padding,
}

pub(super) fn ir_type(ty: low::Type) -> ir::Type {
    match ty {
        low::Type::Address => types::I64,
        low::Type::Scalar(Scalar::F32) => types::F32,
        low::Type::Scalar(Scalar::F64) => types::F64,
        // A bit is a byte that holds 0 or 1.
        low::Type::Scalar(Scalar::Int(bits)) => {
            ir::Type::int(bits.max(8) as u16).expect("the low IR has been verified")
        }
    }
}

pub(super) fn extension(parameter: &Parameter) -> Extension {
    if let Purpose::Extended(extension) = parameter.purpose {
        extension
    } else {
        Extension::Unsigned
    }
}

/// Its type in a register of its own kind.
fn register_type(parameter: &Parameter) -> ir::Type {
    let is_extended = matches!(parameter.purpose, Purpose::Extended(_));
    if is_extended { types::I64 } else { ir_type(parameter.ty) }
}

struct Sorter {
    architecture: Architecture,
    integers: Vec<(AbiParam, Source)>,
    floats: Vec<(AbiParam, Source)>,
    stack: Vec<Source>,
    /// How many registers of each kind there are, or were until a struct did not fit.
    integer_limit: usize,
    float_limit: usize,
}

impl Layout {
    /// `further` are the types of a variadic call's other arguments.
    pub fn new(
        signature: &low::Signature,
        further: impl Iterator<Item = low::Type>,
        architecture: Architecture,
    ) -> Self {
        let convention = match signature.convention {
            Convention::Tail => CallConv::Tail,
            Convention::C | Convention::Fast => CallConv::SystemV,
            Convention::PreserveMost => CallConv::PreserveAll,
        };
        let registers = match (architecture, convention) {
            (Architecture::X86_64, _) | (Architecture::AArch64, CallConv::Tail) => 6,
            _ => 8,
        };
        let (integers, floats, stack) = Default::default();
        let (integer_limit, float_limit) = (registers, FLOAT_REGISTERS);
        let mut sorter =
            Sorter { architecture, integers, floats, stack, integer_limit, float_limit };
        let (mut position, mut pinned, mut apart) = (0, None, None);
        for parameter in &signature.parameters {
            let result = AbiParam::special(types::I64, ArgumentPurpose::StructReturn);
            let result = (result, Source::Whole(position, Extension::Unsigned));
            match (parameter.purpose, architecture) {
                (Purpose::Pinned, _) => pinned = Some(position),
                (Purpose::StructResult(_), Architecture::X86_64) => sorter.integers.push(result),
                (Purpose::StructResult(_), Architecture::AArch64) => apart = Some(result),
                (Purpose::StructCopy { bytes, .. }, _) => {
                    let word = |offset| Source::Word { of: position, offset, bytes };
                    sorter.stack.extend((0..bytes).step_by(8).map(word));
                }
                _ => sorter.add(parameter, position),
            }
            position += parameter.count as usize;
        }
        if architecture == Architecture::RiscV64 {
            sorter.float_limit = 0;
        }
        (position..).zip(further).for_each(|(position, ty)| sorter.add(&ty.into(), position));

        let Sorter { mut integers, floats, stack, .. } = sorter;
        let word = AbiParam::new(types::I64);
        if !stack.is_empty() {
            integers.resize(registers, (word, Source::Padding));
        }
        let stack = stack.into_iter().map(|source| (word, source));
        let (params, sources) =
            apart.into_iter().chain(integers).chain(floats).chain(stack).unzip();
        let returns_pinned = convention == CallConv::PreserveAll && !signature.results.is_empty();
        assert!(!returns_pinned || (signature.results.len(), pinned.is_some()) == (1, true));
        let returns = signature.results.iter().filter(|_| !returns_pinned).flat_map(|result| {
            std::iter::repeat_n(AbiParam::new(register_type(result)), result.count as usize)
        });
        let signature = ir::Signature { params, returns: returns.collect(), call_conv: convention };
        Self { signature, sources, pinned, returns_pinned }
    }
}

impl Sorter {
    fn add(&mut self, parameter: &Parameter, first: usize) {
        let (ty, count) = (register_type(parameter), parameter.count as usize);
        let positions = first..first + count;
        let (taken, limit) = match ty.is_float() {
            true => (self.floats.len(), &mut self.float_limit),
            false => (self.integers.len(), &mut self.integer_limit),
        };
        // AArch64 splits no struct, and gives later arguments no register that one has left.
        if self.architecture == Architecture::AArch64 && taken + count > *limit {
            *limit = 0;
            if ty == types::F32 {
                return self.stack.extend(positions.clone().step_by(2).map(|at| {
                    let has_next = positions.contains(&(at + 1));
                    if has_next { Source::Pair(at) } else { Source::Whole(at, Extension::Unsigned) }
                }));
            }
        }
        for position in positions {
            let source = Source::Whole(position, extension(parameter));
            let suits_integer = ty.is_int() || self.architecture == Architecture::RiscV64;
            if ty.is_float() && self.floats.len() < self.float_limit {
                self.floats.push((AbiParam::new(ty), source));
            } else if suits_integer && self.integers.len() < self.integer_limit {
                self.integers.push((AbiParam::new(ty.as_int()), source));
            } else {
                self.stack.push(source);
            }
        }
    }
}
