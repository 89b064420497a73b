//! Names the constants, variables and arrays.
//!
//! A datum is declared when something names it and filled later, so cycles and long chains need
//! no recursion.

use super::{
    Unit,
    ledger::Symbol,
    routines::{Routine, internal_name},
};
use crate::{
    Cause, ClassId, ConstId, Constant, FuncId, GenericId, GlobalId, ObjectId, Type, VarId, WordSize,
};
use indexmap::IndexMap;
use inkwell::{
    module::Linkage,
    types::BasicType,
    values::{ArrayValue, GlobalValue, IntValue, PointerValue},
};
use milkwood_primitives::emitter::Scalar;
use milkwood_runtime::{abi::module, model::word};
use rustc_hash::FxBuildHasher;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Datum {
    /// A symbol, a boxed float, a C string, or a type other than a class.
    Plain(ConstId),
    Object(ObjectId),
    /// The symbol for a cause, if it is no constant of the module.
    Cause(Cause),
    Function(FuncId),
    Signature(FuncId),
    Generic(GenericId),
    Class(ClassId),
    Variable(VarId),
    Array(GlobalId),
    /// What the module tells the runtime. The last unit defines it, and the next as well.
    Record,
    /// The class ids of an open module.
    Ids,
}

#[derive(Default)]
pub(super) struct Data {
    pub declared: IndexMap<Datum, Symbol, FxBuildHasher>,
    defined: usize,
}

impl<'c> Unit<'c> {
    /// The word of a constant, or the bits of a raw float.
    pub(super) fn constant_bits(&mut self, constant: ConstId) -> IntValue<'c> {
        let data = &self.module[constant];
        if let Some(bits) = data.bits(self.word) {
            let ty = self.llvm_type(Scalar::Int(self.scalar(data.ty()).bits()));
            return ty.into_int_type().const_int(bits, false);
        }
        let datum = match data {
            Constant::Code(function) => {
                let function = self.c_function(*function);
                return self.address_of(function.as_global_value());
            }
            Constant::Undefined => return self.word(word::UNBOUND),
            Constant::Double(bits) => match self.tagged_double(*bits) {
                Some(tagged) => return self.word(tagged),
                None => Datum::Plain(constant),
            },
            Constant::Address(array) => Datum::Array(*array),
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

    pub(super) fn integer(&self, number: i64) -> IntValue<'c> {
        self.word((number as u64) << word::TAG_BITS | word::INTEGER_TAG)
    }

    pub(super) fn boolean(&self, truth: bool) -> IntValue<'c> {
        self.word(if truth { word::TRUE } else { word::FALSE })
    }

    pub(super) fn address_of(&self, global: GlobalValue<'c>) -> IntValue<'c> {
        global.as_pointer_value().const_to_int(self.word_type)
    }

    pub(super) fn datum(&mut self, datum: Datum) -> IntValue<'c> {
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

    pub(super) fn global(&mut self, datum: Datum) -> GlobalValue<'c> {
        let known = self.ledger.data.declared.get(&datum).copied();
        if let Some(global) = known.and_then(|symbol| self.declaration(symbol)) {
            return global;
        }
        let global = self.import_datum(datum).unwrap_or_else(|| self.declare_datum(datum));
        if let Some(symbol) = known {
            self.redeclare(symbol, global);
        } else {
            let symbol = self.new_symbol(global);
            self.ledger.data.declared.insert(datum, symbol);
        }
        global
    }

    fn declare_datum(&mut self, datum: Datum) -> GlobalValue<'c> {
        let words = |name, count| self.add_internal(name, self.word_type.array_type(count));
        let global = match datum {
            Datum::Variable(variable) => {
                let data = &self.module.variables[variable];
                let ty = self.llvm_type(self.scalar(data.ty));
                self.add_internal(&internal_name(&data.name, ""), ty)
            }
            Datum::Array(array) => self.declare_array(array),
            Datum::Plain(constant) if let Constant::CString(bytes) = &self.module[constant] => {
                let ty = self.context.i8_type().array_type(bytes.len() as u32 + 1);
                let text = self.add_constant("text", ty);
                text.set_unnamed_addr(true);
                text
            }
            Datum::Record => words("mw..module", module::WORDS),
            Datum::Ids => words("mw..ids", 2 * self.classes.count()),
            _ => self.declare_object(datum),
        };
        self.publish_datum(datum, global);
        global
    }

    pub(super) fn add_internal(&self, name: &str, ty: impl BasicType<'c>) -> GlobalValue<'c> {
        let global = self.llvm.add_global(ty, None, name);
        global.set_linkage(Linkage::Internal);
        global
    }

    /// Read-only data of the lowering's own, for this unit alone.
    pub(super) fn add_table(&self, name: &str, contents: ArrayValue<'c>) -> GlobalValue<'c> {
        let global = self.add_constant(name, contents.get_type());
        global.set_initializer(&contents);
        global
    }

    fn add_constant(&self, name: &str, ty: impl BasicType<'c>) -> GlobalValue<'c> {
        let global = self.add_internal(&internal_name("", &format!(".{name}")), ty);
        global.set_linkage(Linkage::Private);
        global.set_constant(true);
        global
    }

    /// Returns whether there was one.
    pub(super) fn define_next_datum(&mut self) -> bool {
        let Data { declared, defined } = &mut self.ledger.data;
        let Some((&datum, &symbol)) = declared.get_index(*defined) else { return false };
        *defined += 1;
        let global = self.global(datum);
        match datum {
            _ if self.imports(datum) => {}
            Datum::Variable(variable) => {
                let data = &self.module.variables[variable];
                global.set_initializer(&self.raw_constant(data.initial, data.ty.into()));
                if data.ty == Type::Object {
                    self.add_root(symbol);
                }
            }
            Datum::Array(array) => self.define_array(array, global),
            Datum::Plain(constant) if let Constant::CString(bytes) = &self.module[constant] => {
                global.set_initializer(&self.context.const_string(bytes, true));
            }
            Datum::Record | Datum::Ids => {}
            _ => {
                self.define_object(datum, global);
                self.add_to_relocate(|_| symbol);
            }
        }
        true
    }
}
