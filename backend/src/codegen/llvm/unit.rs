//! One LLVM module: the symbols that it defines, and those that it names.

use super::{Job, attributes::convention, debug::Debug, function};
use crate::low::{
    self, Contents, Definition, Linkage, Parameter, Region, Scalar, Signature, Symbol, Type,
};
use cranelift_entity::{EntitySet, SecondaryMap};
use inkwell::{
    AddressSpace, GlobalVisibility,
    attributes::AttributeLoc,
    builder::Builder,
    context::Context,
    llvm_sys::core::LLVMArrayType2,
    module::{self, Module},
    types::{AsTypeRef, BasicType, BasicTypeEnum, FunctionType, IntType},
    values::{AnyValue, BasicValueEnum, FunctionValue, GlobalValue, MetadataValue},
};

pub(super) struct Unit<'c> {
    pub job: &'c Job<'c>,
    pub context: &'c Context,
    pub llvm: Module<'c>,
    pub builder: Builder<'c>,
    pub word: IntType<'c>,
    pub debug: Option<Debug<'c>>,
    /// Those of all units.
    pub call_site_tables: &'c [String],
    own: EntitySet<Symbol>,
    globals: SecondaryMap<Symbol, Option<GlobalValue<'c>>>,
    tags: SecondaryMap<Region, Option<MetadataValue<'c>>>,
}

impl<'c> Unit<'c> {
    pub fn translate(
        job: &'c Job<'c>,
        context: &'c Context,
        number: usize,
        call_site_tables: &'c [String],
    ) -> Module<'c> {
        let (module, members) = (job.module, &job.partition.units[number].symbols);
        let llvm = job.target.llvm_module(context, "milkwood");
        let mut unit = Self {
            job,
            context,
            debug: module.debug.as_ref().map(|info| Debug::new(context, &llvm, info, module.word)),
            llvm,
            builder: context.create_builder(),
            word: integer_type(context, module.word.bits()),
            call_site_tables,
            own: EntitySet::new(),
            globals: SecondaryMap::new(),
            tags: SecondaryMap::new(),
        };
        unit.own.extend(members.iter().copied());
        // LLVM lays them out in the order of their declarations.
        members.iter().for_each(|&symbol| _ = unit.global(symbol));
        members.iter().for_each(|&symbol| unit.define(symbol));
        if let Some(debug) = unit.debug.take() {
            debug.finish(|symbol| unit.globals[symbol]);
        }
        unit.llvm
    }

    pub fn ty(&self, ty: Type) -> BasicTypeEnum<'c> {
        match ty {
            Type::Address => self.context.ptr_type(AddressSpace::default()).into(),
            Type::Scalar(Scalar::F32) => self.context.f32_type().into(),
            Type::Scalar(Scalar::F64) => self.context.f64_type().into(),
            Type::Scalar(Scalar::Int(bits)) => integer_type(self.context, bits).into(),
        }
    }

    pub fn parameter_type(&self, parameter: &Parameter) -> BasicTypeEnum<'c> {
        let element = self.ty(parameter.ty);
        if parameter.count == 1 { element } else { element.array_type(parameter.count).into() }
    }

    pub fn prototype(&self, signature: &Signature) -> FunctionType<'c> {
        let parameters = signature.parameters.iter().map(|it| self.parameter_type(it).into());
        let results: Vec<_> = signature.results.iter().map(|it| self.parameter_type(it)).collect();
        let (parameters, is_variadic) = (&parameters.collect::<Vec<_>>(), signature.is_variadic);
        match results[..] {
            [] => self.context.void_type().fn_type(parameters, is_variadic),
            [only] => only.fn_type(parameters, is_variadic),
            _ => self.context.struct_type(&results, false).fn_type(parameters, is_variadic),
        }
    }

    /// The type-based alias tag of a region.
    pub fn tag(&mut self, region: Region) -> MetadataValue<'c> {
        let (context, module) = (self.context, self.job.module);
        *self.tags[region].get_or_insert_with(|| {
            let zero = context.i64_type().const_zero().into();
            let root = context.metadata_node(&[context.metadata_string("milkwood").into()]);
            let name = context.metadata_string(&module.regions[region].escape_debug().to_string());
            let ty = context.metadata_node(&[name.into(), root.into(), zero]);
            context.metadata_node(&[ty.into(), ty.into(), zero])
        })
    }

    pub fn global(&mut self, symbol: Symbol) -> GlobalValue<'c> {
        self.globals[symbol].unwrap_or_else(|| {
            let global = self.declare(symbol);
            *self.globals[symbol].insert(global)
        })
    }

    fn declare(&mut self, symbol: Symbol) -> GlobalValue<'c> {
        let (data, shared) = (&self.job.module[symbol], self.job.partition.shared_name(symbol));
        let (name, is_external) =
            (shared.unwrap_or(&data.name), shared.is_some() || !data.is_internal());
        let known = if is_external { self.claim(name) } else { None };
        let global = known.unwrap_or_else(|| match &data.definition {
            Definition::Function(function) => {
                self.declare_function(name, function).as_global_value()
            }
            Definition::Data(data) => {
                let contents = data.contents.as_ref().filter(|_| self.own.contains(symbol));
                let global = self.llvm.add_global(self.data_type(contents), None, name);
                global.set_alignment(data.alignment);
                global.set_constant(data.is_constant);
                global.set_unnamed_addr(data.is_mergeable);
                global
            }
            Definition::CallSites => {
                let length = self.call_site_tables.len() as u32 + 1;
                let global =
                    self.llvm.add_global(self.ty(Type::Address).array_type(length), None, name);
                global.set_constant(true);
                global
            }
        });
        match data.linkage {
            _ if shared.is_some() => global.set_visibility(GlobalVisibility::Hidden),
            Linkage::Private => global.set_linkage(module::Linkage::Private),
            Linkage::Internal => global.set_linkage(module::Linkage::Internal),
            Linkage::Part if data.is_defined() => global.set_visibility(GlobalVisibility::Hidden),
            Linkage::Part | Linkage::Library => {}
            Linkage::Host => {
                let function = self.llvm.get_function(name);
                let opaque = self.attribute("nobuiltin", 0);
                function.inspect(|it| it.add_attribute(AttributeLoc::Function, opaque));
            }
        }
        global
    }

    /// What the linker already knows as `name`, which the host and a primitive may both declare.
    /// Anything internal gives the name up.
    fn claim(&self, name: &str) -> Option<GlobalValue<'c>> {
        let function = self.llvm.get_function(name).map(FunctionValue::as_global_value);
        let holder = function.or_else(|| self.llvm.get_global(name))?;
        if holder.get_linkage() == module::Linkage::External {
            return Some(holder);
        }
        holder.set_name(&format!("{name}.internal"));
        None
    }

    fn declare_function(&self, name: &str, function: &low::Function) -> FunctionValue<'c> {
        let signature = &self.job.module[function.signature];
        let llvm = self.llvm.add_function(name, self.prototype(signature), None);
        llvm.set_call_conventions(convention(signature));
        self.convention_attributes(signature, |at, it| llvm.add_attribute(at, it));
        if function.body.is_some() {
            self.describe_function(llvm, function);
        } else if function.is_cold {
            llvm.add_attribute(AttributeLoc::Function, self.attribute("cold", 0));
        }
        llvm
    }

    /// Data of another unit has no size, so that LLVM assumes nothing about its extent.
    fn data_type(&self, contents: Option<&Contents>) -> BasicTypeEnum<'c> {
        let Some(contents) = contents else { return self.bytes_type(0) };
        let mut parts = Vec::new();
        for (bytes, address) in contents.runs(self.job.module.word) {
            parts.extend((!bytes.is_empty()).then(|| match number_in(bytes) {
                Some(_) => integer_type(self.context, 8 * bytes.len() as u32).into(),
                None => self.bytes_type(bytes.len() as u64),
            }));
            parts.extend(address.map(|_| self.ty(Type::Address)));
        }
        parts.extend((contents.zeros != 0).then(|| self.bytes_type(contents.zeros)));
        match parts[..] {
            [only] => only,
            _ => self.context.struct_type(&parts, true).into(),
        }
    }

    fn bytes_type(&self, length: u64) -> BasicTypeEnum<'c> {
        // SAFETY: the type is alive, and any length makes an array of it.
        unsafe { BasicTypeEnum::new(LLVMArrayType2(self.context.i8_type().as_type_ref(), length)) }
    }

    /// Follows [`Self::data_type`].
    fn initialiser(&mut self, contents: &Contents) -> BasicValueEnum<'c> {
        let mut parts = Vec::new();
        for (bytes, address) in contents.runs(self.job.module.word) {
            parts.extend((!bytes.is_empty()).then(|| match number_in(bytes) {
                Some(bits) => {
                    integer_type(self.context, 8 * bytes.len() as u32).const_int(bits, false).into()
                }
                None => BasicValueEnum::from(self.context.const_string(bytes, false)),
            }));
            parts
                .extend(address.map(|it| BasicValueEnum::from(self.global(it).as_pointer_value())));
        }
        parts.extend((contents.zeros != 0).then(|| self.bytes_type(contents.zeros).const_zero()));
        match parts[..] {
            [only] => only,
            _ => self.context.const_struct(&parts, true).into(),
        }
    }

    fn define(&mut self, symbol: Symbol) {
        let global = self.global(symbol);
        match &self.job.module[symbol].definition {
            Definition::Function(data) => {
                let llvm = global.as_any_value_enum().into_function_value();
                let inline = data.is_inlined && self.job.partition.shared_name(symbol).is_none();
                self.describe_definition(llvm, data, inline);
                function::translate(self, llvm, data);
            }
            Definition::Data(data) => {
                let contents = data.contents.as_ref().expect("a unit has only what is defined");
                global.set_initializer(&self.initialiser(contents));
            }
            Definition::CallSites => {
                let pointer = self.context.ptr_type(AddressSpace::default());
                let tables = self.call_site_tables.iter().map(|name| {
                    let table = self.llvm.add_global(self.bytes_type(0), None, name);
                    table.set_visibility(GlobalVisibility::Hidden);
                    table.as_pointer_value()
                });
                let tables: Vec<_> = tables.chain([pointer.const_null()]).collect();
                global.set_initializer(&pointer.const_array(&tables));
            }
        }
    }
}

fn integer_type(context: &Context, bits: u32) -> IntType<'_> {
    let ty = bits.try_into().ok().map(|bits| context.custom_width_int_type(bits));
    ty.and_then(Result::ok).expect("an integer has a few bits")
}

/// LLVM optimises a variable best if it is declared as a number.
fn number_in(bytes: &[u8]) -> Option<u64> {
    let four = || Some(u32::from_le_bytes(bytes.try_into().ok()?).into());
    bytes.try_into().ok().map(u64::from_le_bytes).or_else(four)
}
