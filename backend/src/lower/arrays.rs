//! Raw data: arrays, and constants as memory holds them.

use super::{Unit, code::built, routines::internal_name};
use crate::{ConstId, Elements, GlobalId, Representation, ir};
use inkwell::{
    llvm_sys::{
        LLVMOpcode,
        core::{
            LLVMArrayType2, LLVMGetConstOpcode, LLVMGetOperand, LLVMIsAConstantExpr,
            LLVMIsAGlobalValue,
        },
    },
    types::{AsTypeRef, BasicTypeEnum},
    values::{ArrayValue, AsValueRef, BasicValue, BasicValueEnum, GlobalValue, InstructionOpcode},
};
use milkwood_primitives::emitter::Scalar;

/// What C compilers may assume of an array, and what vector instructions like.
const ARRAY_ALIGNMENT: u32 = 16;

impl<'c> Unit<'c> {
    /// Its first elements, and zeros after them, which need not be spelt out.
    fn array_parts(&self, array: GlobalId) -> [BasicTypeEnum<'c>; 2] {
        let data = &self.module.globals[array];
        let (element, given) =
            (self.llvm_type(self.stored_type(data.element)), data.initial.len() as u64);
        // SAFETY: the type is alive, and any length makes an array of it.
        [given, data.length.saturating_sub(given)].map(|length| unsafe {
            BasicTypeEnum::new(LLVMArrayType2(element.as_type_ref(), length))
        })
    }

    pub(super) fn declare_array(&mut self, array: GlobalId) -> GlobalValue<'c> {
        let data = &self.module.globals[array];
        let ty = self.context.struct_type(&self.array_parts(array), false);
        let global = if data.linkage == ir::Linkage::Internal {
            self.add_internal(&internal_name(&data.name, ""), ty)
        } else if let (ir::Linkage::Extern, Some(known)) = (data.linkage, self.external(&data.name))
        {
            known
        } else {
            self.free_name(&data.name);
            self.llvm.add_global(ty, None, &data.name)
        };
        if data.linkage != ir::Linkage::Extern {
            global.set_constant(!data.mutable);
            global.set_alignment(ARRAY_ALIGNMENT);
        }
        global
    }

    pub(super) fn define_array(&mut self, array: GlobalId, global: GlobalValue<'c>) {
        let data = &self.module.globals[array];
        if data.linkage != ir::Linkage::Extern {
            let zeros = self.array_parts(array)[1].const_zero();
            let given = self.elements(&data.initial, data.element).into();
            global.set_initializer(&self.context.const_struct(&[given, zeros], false));
        }
    }

    pub(super) fn elements(
        &mut self,
        elements: &Elements,
        element: Representation,
    ) -> ArrayValue<'c> {
        if let Elements::Bytes(bytes) = elements {
            return self.context.const_string(bytes, false);
        }
        let values: Vec<_> =
            elements.constants().iter().map(|&it| self.raw_constant(it, element)).collect();
        // SAFETY: every value has that type.
        unsafe { ArrayValue::new_const_array(&self.llvm_type(self.stored_type(element)), &values) }
    }

    /// Whether it is a number or a whole address. LLVM also takes arithmetic on addresses for
    /// constant, but no linker can put that into data.
    pub(super) fn fits_table(&self, value: BasicValueEnum<'c>) -> bool {
        let raw = value.as_value_ref();
        // SAFETY: the value is alive, only an expression is asked for its opcode, and a cast has
        // an operand.
        unsafe {
            if LLVMIsAConstantExpr(raw).is_null() {
                return value.is_const();
            }
            LLVMGetConstOpcode(raw) == LLVMOpcode::LLVMPtrToInt
                && value.get_type() == self.word_type.into()
                && !LLVMIsAGlobalValue(LLVMGetOperand(raw, 0)).is_null()
        }
    }

    /// A constant as memory holds it.
    pub(super) fn raw_constant(
        &mut self,
        constant: ConstId,
        representation: Representation,
    ) -> BasicValueEnum<'c> {
        let (bits, stored) = (self.constant_bits(constant), self.stored_type(representation));
        let opcode = match stored {
            Scalar::Int(_) => InstructionOpcode::Trunc,
            Scalar::F32 | Scalar::F64 => InstructionOpcode::BitCast,
        };
        // The builder folds a cast of a constant.
        built(self.builder.build_cast(opcode, bits, self.llvm_type(stored), ""))
    }
}
