//! Where a C compiler puts the fields of a struct.

use crate::{Architecture, Representation, System, Target, ir::CType, low::Type};
use milkwood_primitives::emitter::Scalar;

#[derive(Clone, Copy, Debug)]
pub(super) struct Field {
    pub offset: u32,
    pub size: u32,
    pub representation: Representation,
}

/// A C type, with its nested structs opened up. A scalar is its own only field.
#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub is_struct: bool,
    pub size: u32,
    pub alignment: u32,
    pub fields: Vec<Field>,
}

impl Field {
    pub fn scalar(self) -> Scalar {
        match self.representation {
            Representation::F32 => Scalar::F32,
            Representation::F64 => Scalar::F64,
            _ => Scalar::Int(8 * self.size),
        }
    }

    pub fn ty(self) -> Type {
        if self.representation == Representation::Pointer {
            Type::Address
        } else {
            self.scalar().into()
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self.representation, Representation::F32 | Representation::F64)
    }
}

impl Layout {
    pub fn of(ty: &CType, target: Target) -> Self {
        match ty {
            CType::Scalar(representation) => Self::scalar(*representation, target),
            CType::Struct(members) => {
                let mut whole = Self { is_struct: true, size: 0, alignment: 1, fields: Vec::new() };
                members.iter().for_each(|member| whole.append(Self::of(member, target)));
                Self { size: whole.size.next_multiple_of(whole.alignment), ..whole }
            }
        }
    }

    fn scalar(representation: Representation, target: Target) -> Self {
        let size = representation.bytes(target.word_size());
        let is_i386 =
            (target.architecture(), target.system()) == (Architecture::X86, System::Linux);
        let alignment = if is_i386 { size.min(4) } else { size };
        let fields = vec![Field { offset: 0, size, representation }];
        Self { is_struct: false, size, alignment, fields }
    }

    fn append(&mut self, member: Self) {
        let start = self.size.next_multiple_of(member.alignment);
        let moved = member.fields.iter().map(|&it| Field { offset: start + it.offset, ..it });
        self.fields.extend(moved);
        self.size = start + member.size;
        self.alignment = self.alignment.max(member.alignment);
    }
}
