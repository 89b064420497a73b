//! Constants, variables and arrays.
//!
//! A datum is declared when something names it and filled later, so cycles and long chains need
//! no recursion.

use super::{
    Unit,
    code::built,
    routines::{Routine, internal_name},
};
use crate::{
    ClassId, ConstId, Constant, Elements, FuncId, GenericId, GlobalId, ObjectId, Representation,
    Type, VarId, WordSize, ir,
};
use indexmap::IndexMap;
use inkwell::{
    llvm_sys::core::LLVMArrayType2,
    module::Linkage,
    types::{AsTypeRef, BasicType, BasicTypeEnum},
    values::{ArrayValue, BasicValueEnum, GlobalValue, InstructionOpcode, IntValue, PointerValue},
};
use milkwood_primitives::emitter::Scalar;
use milkwood_runtime::model::word;
use rustc_hash::FxBuildHasher;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Datum<'c> {
    /// A boxed float, a C string, or a type other than a class.
    Plain(ConstId),
    Object(ObjectId),
    Symbol(&'c str),
    Function(FuncId),
    Signature(FuncId),
    Generic(GenericId),
    Class(ClassId),
    Variable(VarId),
    Array(GlobalId),
}

#[derive(Default)]
pub(super) struct Data<'c> {
    pub declared: IndexMap<Datum<'c>, GlobalValue<'c>, FxBuildHasher>,
    defined: usize,
}

/// What C compilers may assume of an array, and what vector instructions like.
const ARRAY_ALIGNMENT: u32 = 16;

/// Naming data.
impl<'c> Unit<'c> {
    /// The word of a constant, or the bits of a raw float.
    pub(super) fn constant_bits(&mut self, constant: ConstId) -> IntValue<'c> {
        let datum = match &self.module[constant] {
            Constant::Word(number) => return self.word(*number as u64),
            Constant::F32(bits) => return self.context.i32_type().const_int((*bits).into(), false),
            Constant::F64(bits) => return self.context.i64_type().const_int(*bits, false),
            Constant::Null => return self.word(0_u64),
            Constant::Code(function) => {
                let function = self.c_function(*function);
                return self.address_of(function.as_global_value());
            }
            Constant::Boolean(truth) => return self.boolean(*truth),
            Constant::Unbound | Constant::Undefined => return self.word(word::UNBOUND),
            Constant::Integer(number) => return self.integer(*number),
            Constant::ByteCharacter(code) => {
                return self.tagged((*code).into(), word::BYTE_CHARACTER_TAG);
            }
            Constant::Character(code) => {
                return self.tagged((*code).into(), word::UNICODE_CHARACTER_TAG);
            }
            Constant::Double(bits) => match self.tagged_double(*bits) {
                Some(tagged) => return self.word(tagged),
                None => Datum::Plain(constant),
            },
            Constant::Address(array) => Datum::Array(*array),
            Constant::Symbol(name) => Datum::Symbol(name),
            Constant::Function(function) => Datum::Function(*function),
            Constant::Generic(generic) => Datum::Generic(*generic),
            Constant::Object(object) => Datum::Object(*object),
            Constant::Class(class) => Datum::Class(*class),
            _ => Datum::Plain(constant),
        };
        self.datum(datum)
    }

    fn tagged_double(&self, bits: u64) -> Option<u64> {
        word::tag_double(bits).filter(|_| self.word == WordSize::Bits64)
    }

    /// Whether other objects can be equivalent to this one.
    pub(super) fn is_boxed_number(&self, constant: ConstId) -> bool {
        match self.module[constant] {
            Constant::Double(bits) => self.tagged_double(bits).is_none(),
            Constant::Single(_) => true,
            _ => false,
        }
    }

    fn tagged(&self, payload: u64, tag: u64) -> IntValue<'c> {
        self.word(payload << word::TAG_BITS | tag)
    }

    pub(super) fn integer(&self, number: i64) -> IntValue<'c> {
        self.tagged(number as u64, word::INTEGER_TAG)
    }

    pub(super) fn boolean(&self, truth: bool) -> IntValue<'c> {
        self.word(if truth { word::TRUE } else { word::FALSE })
    }

    pub(super) fn address_of(&self, global: GlobalValue<'c>) -> IntValue<'c> {
        global.as_pointer_value().const_to_int(self.word_type)
    }

    pub(super) fn datum(&mut self, datum: Datum<'c>) -> IntValue<'c> {
        let global = self.global(datum);
        self.address_of(global)
    }

    pub(super) fn class_object(&mut self, class: ClassId) -> IntValue<'c> {
        self.datum(Datum::Class(class))
    }

    pub(super) fn function_object(&mut self, function: FuncId) -> IntValue<'c> {
        self.datum(Datum::Function(function))
    }

    pub(super) fn empty_vector(&mut self) -> IntValue<'c> {
        self.constant_bits(ConstId::EMPTY_VECTOR)
    }

    /// What the closures of `function` hold. The runtime can then ask for its signature.
    pub(super) fn entry_of(&mut self, function: FuncId) -> IntValue<'c> {
        if let Some(entry) = self.imported_entry(function) {
            return entry;
        }
        self.global(Datum::Signature(function));
        self.routine_address(Routine::Entry(function))
    }

    pub(super) fn variable(&mut self, variable: VarId) -> PointerValue<'c> {
        self.global(Datum::Variable(variable)).as_pointer_value()
    }

    pub(super) fn array(&mut self, array: GlobalId) -> GlobalValue<'c> {
        self.global(Datum::Array(array))
    }

    fn global(&mut self, datum: Datum<'c>) -> GlobalValue<'c> {
        if let Some(&global) = self.data.declared.get(&datum) {
            return global;
        }
        if let Some(global) = self.import_datum(datum) {
            return *self.data.declared.entry(datum).or_insert(global);
        }
        let global = match datum {
            Datum::Variable(variable) => {
                let data = &self.module.variables[variable];
                let ty = self.llvm_type(self.scalar(data.ty));
                self.add_internal(&internal_name(&data.name, ""), ty)
            }
            Datum::Array(array) => self.declare_array(array),
            Datum::Plain(constant) if let Constant::CString(bytes) = &self.module[constant] => {
                let text = self.add_table("text", self.context.const_string(bytes, true));
                text.set_unnamed_addr(true);
                text
            }
            _ => self.declare_object(datum),
        };
        self.publish_datum(datum, global);
        self.data.declared.insert(datum, global);
        global
    }

    pub(super) fn add_internal(&self, name: &str, ty: impl BasicType<'c>) -> GlobalValue<'c> {
        let global = self.llvm.add_global(ty, None, name);
        global.set_linkage(Linkage::Internal);
        global
    }

    /// Read-only data of the lowering's own.
    pub(super) fn add_table(&self, name: &str, contents: ArrayValue<'c>) -> GlobalValue<'c> {
        let global =
            self.add_internal(&internal_name("", &format!(".{name}")), contents.get_type());
        global.set_linkage(Linkage::Private);
        global.set_initializer(&contents);
        global.set_constant(true);
        global
    }

    /// Returns whether there was one.
    pub(super) fn define_next_datum(&mut self) -> bool {
        let Some((&datum, &global)) = self.data.declared.get_index(self.data.defined) else {
            return false;
        };
        self.data.defined += 1;
        match datum {
            _ if self.imports(datum) => {}
            Datum::Variable(variable) => {
                let data = &self.module.variables[variable];
                global.set_initializer(&self.raw_constant(data.initial, data.ty.into()));
                if data.ty == Type::Object {
                    self.add_root(global);
                }
            }
            Datum::Array(array) => self.define_array(array, global),
            Datum::Plain(constant) if self.module[constant].ty() == Type::Pointer => {}
            _ => self.define_object(datum, global),
        }
        true
    }
}

/// Raw data.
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

    fn declare_array(&mut self, array: GlobalId) -> GlobalValue<'c> {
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

    fn define_array(&mut self, array: GlobalId, global: GlobalValue<'c>) {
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

    /// A constant as memory holds it.
    fn raw_constant(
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
