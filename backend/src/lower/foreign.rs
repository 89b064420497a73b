//! Calls to and from C.

use super::{
    Unit,
    code::{Code, Origin},
    routines::Routine,
    values::Returned,
};
use crate::{
    Architecture, FuncId, Narrow, Parameter, Problem, Representation, Results, Signature, Type,
    ir::{self, Definition},
};
use inkwell::{
    attributes::{Attribute, AttributeLoc},
    module::Linkage,
    types::{BasicTypeEnum, FunctionType},
    values::{BasicValueEnum, CallSiteValue, FunctionValue},
};
use milkwood_primitives::emitter::{Conversion, Emitter, Scalar, Service, Val};
use milkwood_runtime::abi::wind;

fn representation(parameter: Parameter) -> Representation {
    match parameter.narrow {
        Some(Narrow::I8) => Representation::I8,
        Some(Narrow::U8) => Representation::U8,
        Some(Narrow::I16) => Representation::I16,
        Some(Narrow::U16) => Representation::U16,
        Some(Narrow::I32) => Representation::I32,
        Some(Narrow::U32) => Representation::U32,
        None => parameter.ty.into(),
    }
}

/// C sees only the first result.
fn c_result(signature: &Signature) -> Option<Parameter> {
    match &signature.results {
        Results::Fixed(results) => results.first().copied(),
        Results::Any => Some(Type::Object.into()),
    }
}

impl<'c> Unit<'c> {
    /// The function that the linker knows as `name`. If it has been declared with another
    /// prototype, each call still uses its own.
    pub(super) fn c_symbol(
        &mut self,
        name: &str,
        prototype: FunctionType<'c>,
    ) -> FunctionValue<'c> {
        match self.llvm.get_function(name) {
            Some(function) if function.get_linkage() == Linkage::External => function,
            _ => {
                self.free_name(name);
                self.llvm.add_function(name, prototype, None)
            }
        }
    }

    /// Renames anything internal that has taken a C name.
    pub(super) fn free_name(&self, name: &str) {
        let function = self.llvm.get_function(name).map(FunctionValue::as_global_value);
        if let Some(rival) = function.or_else(|| self.llvm.get_global(name))
            && rival.get_linkage() != Linkage::External
        {
            rival.set_name(&format!("{name}.internal"));
        }
    }

    /// Refuses an export that a primitive would call in place of the C library's `symbol`.
    pub(super) fn refuse_rival(&mut self, symbol: &str) {
        let module = self.module;
        let (linkage, place) = match module.names.get(symbol) {
            Some(&Definition::Function(id)) => {
                (module.functions[id].linkage, module.functions[id].place)
            }
            Some(&Definition::Global(id)) => (module.globals[id].linkage, module.globals[id].place),
            _ => return,
        };
        if linkage == ir::Linkage::Export {
            let message = format!(
                "`@{symbol}` cannot be exported: it would replace the C library's, which a \
                 primitive of this module uses"
            );
            self.refusal = Some(module.diagnostic(Problem::Duplicate, place, message));
        }
    }

    /// An exported or external function.
    pub(super) fn c_function(&mut self, function: FuncId) -> FunctionValue<'c> {
        self.c_symbol(&self.module.functions[function].name, self.c_prototype(function))
    }

    fn c_prototype(&self, function: FuncId) -> FunctionType<'c> {
        let ir::Function { signature, linkage, .. } = &self.module.functions[function];
        let parameters: Vec<_> =
            signature.required.iter().map(|&it| self.c_type(it).into()).collect();
        let result = self.c_result_of(function).map(|result| self.c_type(result));
        self.prototype(&parameters, result, signature.rest && *linkage == ir::Linkage::Extern)
    }

    /// As in C, a `main` that returns nothing succeeds.
    fn c_result_of(&self, function: FuncId) -> Option<Parameter> {
        let data = &self.module.functions[function];
        let is_main = &*data.name == "main" && data.linkage == ir::Linkage::Export;
        c_result(&data.signature).or(is_main.then_some(Narrow::I32.into()))
    }

    fn c_type(&self, parameter: Parameter) -> BasicTypeEnum<'c> {
        match parameter.ty {
            Type::Pointer => self.pointer_type().into(),
            _ => self.llvm_type(self.stored_type(representation(parameter))),
        }
    }

    /// How a narrow integer fills its register. RV64 extends the sign even of an `unsigned`.
    fn extension(&self, narrow: Narrow) -> Option<Attribute> {
        let is_riscv = self.options.target.architecture() == Architecture::RiscV64;
        match narrow {
            Narrow::I8 | Narrow::I16 => Some(self.attribute("signext", 0)),
            Narrow::U8 | Narrow::U16 => Some(self.attribute("zeroext", 0)),
            Narrow::I32 | Narrow::U32 => is_riscv.then(|| self.attribute("signext", 0)),
        }
    }

    /// Only what is sent is promised to be extended, since C compilers differ in what they send.
    fn extensions(
        &self,
        sent: impl Iterator<Item = (AttributeLoc, Parameter)>,
    ) -> Vec<(AttributeLoc, Attribute)> {
        sent.filter_map(|(at, parameter)| Some((at, self.extension(parameter.narrow?)?))).collect()
    }

    pub(super) fn define_export(&mut self, function: FuncId) {
        let (data, wrapper) = (&self.module.functions[function], self.c_function(function));
        let result = self.c_result_of(function);
        self.add_common_attributes(wrapper);
        for (at, attribute) in
            self.extensions(result.into_iter().map(|it| (AttributeLoc::Return, it)))
        {
            wrapper.add_attribute(at, attribute);
        }
        let margin = self.graph.stack_margin(Some(function));
        let has_checks = data.signature.required.iter().any(|it| it.declared.is_some());
        let uses_buffer = self.parameter_passing(function).uses_buffer()
            || self.result_passing(function).uses_buffer();
        let needs_context = self.needs_context(function) || has_checks || uses_buffer;

        let mut code = Code::new(self, wrapper);
        code.origin = Origin::Fixed(data.place);
        code.context = code.unit.pointer_type().get_poison();
        let received = wrapper.get_param_iter().zip(&data.signature.required);
        let mut arguments: Vec<_> = received.map(|(it, &ty)| code.take_from_c(it, ty)).collect();
        let record = needs_context.then(|| {
            let record = code.enter_from_c();
            // Recursion through C passes here.
            code.test_stack(margin);
            code.check_declared(&data.signature, &arguments);
            record
        });
        if data.takes_self {
            let closure = code.unit.function_object(function);
            arguments.insert(0, code.val(closure));
        }
        let returned = code.call_known(function, &arguments);
        let first = c_result(&data.signature).map(|_| code.take(returned, 1)[0]);
        if let Some(record) = record {
            code.service(Service::Leave, &[record]);
        }
        let result = result.map(|ty| {
            let value = first.unwrap_or_else(|| code.word(0));
            let value = code.give_to_c(value, ty);
            code.val(value)
        });
        code.ret(result.as_slice());
    }

    pub(super) fn routine_address(&mut self, routine: Routine) -> inkwell::values::IntValue<'c> {
        let function = self.routine(routine);
        self.address_of(function.as_global_value())
    }
}

impl<'c> Code<'_, 'c> {
    /// Gets the context, and returns the record of the entry.
    fn enter_from_c(&mut self) -> Val {
        let (record, module) = (self.stack_words(wind::ENTRY_WORDS), self.unit.module_record());
        let (module, pointer) = (self.val(module), self.unit.pointer_type().into());
        let call = self.call_library("mw_enter", &[record, module], Some(pointer));
        let context = self.results_of(call)[0];
        self.context = self.llvm(context).into_pointer_value();
        record
    }

    pub fn call_extern(&mut self, function: FuncId, arguments: &[Val]) -> Returned {
        let signature = &self.unit.module.functions[function].signature;
        let (required, further) = arguments.split_at(signature.required.len());
        let required = required.iter().zip(&signature.required);
        let mut values: Vec<_> = required.map(|(&it, &ty)| self.give_to_c(it, ty).into()).collect();
        for &argument in further {
            let promoted = match self.type_of(argument) {
                Scalar::F32 => self.convert(Conversion::FloatResize, argument, Scalar::F64),
                _ => argument,
            };
            values.push(self.llvm(promoted).into());
        }
        let callee = self.unit.c_function(function).as_global_value().as_pointer_value();
        let call = self.call_pointer(self.unit.c_prototype(function), callee, &values);
        let sent = (0..).map(AttributeLoc::Param).zip(signature.required.iter().copied());
        for (at, attribute) in self.unit.extensions(sent) {
            call.add_attribute(at, attribute);
        }
        let result = call.try_as_basic_value().basic().zip(c_result(signature));
        Returned::Fixed(result.map(|(value, ty)| self.take_from_c(value, ty)).into_iter().collect())
    }

    /// Calls the C library or the runtime. A 32-bit argument is an `int`.
    pub fn call_library(
        &mut self,
        symbol: &str,
        arguments: &[Val],
        result: Option<BasicTypeEnum<'c>>,
    ) -> CallSiteValue<'c> {
        let types: Vec<_> = arguments.iter().map(|&it| self.llvm(it).get_type().into()).collect();
        let values: Vec<_> = arguments.iter().map(|&it| self.llvm(it).into()).collect();
        let prototype = self.unit.prototype(&types, result, false);
        let callee = self.unit.c_symbol(symbol, prototype).as_global_value().as_pointer_value();
        let call = self.call_pointer(prototype, callee, &values);
        let ints = (0..).zip(arguments).filter(|&(_, &it)| self.type_of(it) == Scalar::Int(32));
        let sent = ints.map(|(index, _)| (AttributeLoc::Param(index), Narrow::I32.into()));
        for (at, attribute) in self.unit.extensions(sent) {
            call.add_attribute(at, attribute);
        }
        call
    }

    fn give_to_c(&mut self, value: Val, parameter: Parameter) -> BasicValueEnum<'c> {
        if parameter.ty == Type::Pointer {
            return self.pointer_of_word(value).into();
        }
        let stored = self.narrow(value, representation(parameter));
        self.llvm(stored)
    }

    fn take_from_c(&mut self, value: BasicValueEnum<'c>, parameter: Parameter) -> Val {
        if let BasicValueEnum::PointerValue(pointer) = value {
            return self.word_of_pointer(pointer);
        }
        let stored = self.val(value);
        self.widen(stored, representation(parameter))
    }
}
