//! Calls to and from C.

mod classify;
mod layout;
mod prototype;
mod transfer;

use super::{
    Unit,
    code::{Code, Origin},
    routines::Routine,
    values::Returned,
};
use crate::{
    FuncId, Problem, Representation,
    ir::{self, Definition},
};
use inkwell::{
    attributes::AttributeLoc,
    module::Linkage,
    types::{BasicTypeEnum, FunctionType},
    values::{BasicValueEnum, CallSiteValue, FunctionValue, GlobalValue},
};
use milkwood_primitives::emitter::{Conversion, Emitter, Scalar, Service, Val, Vals};
use milkwood_runtime::abi::{CALLER_TESTS_STACK, ENTER, wind};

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

    fn named(&self, name: &str) -> Option<GlobalValue<'c>> {
        let function = self.llvm.get_function(name).map(FunctionValue::as_global_value);
        function.or_else(|| self.llvm.get_global(name))
    }

    /// What C knows as `name`. The host may declare as an array what a primitive calls.
    pub(super) fn external(&self, name: &str) -> Option<GlobalValue<'c>> {
        self.named(name).filter(|it| it.get_linkage() == Linkage::External)
    }

    /// Renames anything internal that has taken a name which the linker is to see.
    pub(super) fn free_name(&self, name: &str) {
        if let Some(rival) = self.named(name)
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
        let prototype = self.c_prototype(function);
        let symbol = self.c_symbol(&self.module.functions[function].name, prototype.llvm);
        if symbol.get_type() == prototype.llvm {
            prototype.attributes.iter().for_each(|&(at, it)| symbol.add_attribute(at, it));
        }
        symbol
    }

    pub(super) fn define_export(&mut self, function: FuncId) {
        let (data, wrapper) = (&self.module.functions[function], self.c_function(function));
        let prototype = self.c_prototype(function);
        self.add_common_attributes(wrapper);
        let margin = self.graph.stack_margin(Some(function));
        let has_checks = data.signature.required.iter().any(|it| it.declared.is_some());
        let uses_buffer = self.parameter_passing(function).uses_buffer()
            || self.result_passing(function).uses_buffer();
        let starts = self.module.is_open() || self.module.startup.initialise.is_some();
        let needs_context = self.ledger.routines.uses_context(Routine::Body(function))
            || has_checks
            || uses_buffer
            || starts;

        self.describe_wrapper(function, "export", wrapper);
        let mut code = Code::new(self, wrapper);
        code.origin = Origin::Fixed(data.place);
        code.context = code.unit.pointer_type().get_poison();
        let mut received = wrapper.get_param_iter();
        let in_memory = prototype.result_in_memory().and_then(|it| Some((it, received.next()?)));
        let parameters = prototype.parameters.iter();
        let mut arguments: Vec<_> =
            parameters.flat_map(|it| code.receive_from_c(it, &mut received)).collect();
        let record = needs_context.then(|| {
            let record = code.enter_from_c(margin);
            if starts {
                code.start_module();
            }
            code.check_declared(&data.signature, &arguments);
            record
        });
        if data.takes_self {
            let closure = code.unit.function_object(function);
            arguments.insert(0, code.val(closure));
        }
        let returned = code.call_known(function, &arguments);
        let values = match (&prototype.result, data.signature.c_result()) {
            (Some(result), Some(_)) => code.take(returned, result.layout.fields.len()),
            (Some(_status_of_main), None) => Vals::from_slice(&[code.word(0)]),
            (None, _) => Vals::new(),
        };
        if let Some(record) = record {
            code.service(Service::Leave, &[record]);
        }
        let mut sent = Vec::new();
        if let Some((layout, room)) = in_memory {
            code.store_fields(room.into_pointer_value(), layout, &values);
        } else if let Some(result) = &prototype.result {
            sent = code.send_to_c(result, &values);
        }
        let sent: Vals = sent.into_iter().map(|value| code.val(value)).collect();
        code.ret(&sent);

        // LLVM can gain nothing on three calls in a row, and is twice as quick if it does not try.
        // It then drops an unused call that only reads, though it may signal; hence the result.
        let only_calls =
            needs_context && !has_checks && !starts && wrapper.count_basic_blocks() == 1;
        let uses_result = data.signature.c_result().is_some() && !values.is_empty();
        if only_calls && uses_result && self.optimising() && !self.is_inlined(function) {
            for name in ["optnone", "noinline"] {
                wrapper.add_attribute(AttributeLoc::Function, self.attribute(name, 0));
            }
        }
    }

    pub(super) fn routine_address(&mut self, routine: Routine) -> inkwell::values::IntValue<'c> {
        let function = self.routine(routine);
        self.address_of(function.as_global_value())
    }
}

impl<'c> Code<'_, 'c> {
    /// Gets the context, and returns the record of the entry. Recursion through C passes here, so
    /// the stack is tested: by the runtime, which saves a branch, if no error function is to hear.
    fn enter_from_c(&mut self, margin: u64) -> Val {
        let (record, module) = (self.stack_words(wind::ENTRY_WORDS), self.unit.module_record());
        let (module, pointer) = (self.val(module), self.unit.pointer_type().into());
        self.stack_tested = margin == 0 && self.unit.module.error_function.is_none();
        let place = if self.stack_tested { self.place() } else { self.word(CALLER_TESTS_STACK) };
        let call = self.call_library(ENTER, &[record, module, place], Some(pointer));
        let context = self.results_of(call)[0];
        self.context = self.llvm(context).into_pointer_value();
        self.test_stack(margin);
        record
    }

    pub fn call_extern(&mut self, function: FuncId, arguments: &[Val]) -> Returned {
        let prototype = self.unit.c_prototype(function);
        let room = prototype.result_in_memory().map(|layout| self.room_for(layout).into());
        let (mut values, mut further): (Vec<BasicValueEnum>, _) = (Vec::from_iter(room), arguments);
        for parameter in &prototype.parameters {
            let fields = further.split_off(..parameter.layout.fields.len());
            values.extend(self.send_to_c(parameter, fields.expect("each field has an argument")));
        }
        for &argument in further {
            let promoted = match self.type_of(argument) {
                Scalar::F32 => self.convert(Conversion::FloatResize, argument, Scalar::F64),
                _ => argument,
            };
            values.push(self.llvm(promoted));
        }
        let values: Vec<_> = values.into_iter().map(Into::into).collect();
        let callee = self.unit.c_function(function).as_global_value().as_pointer_value();
        let call = self.call_pointer(prototype.llvm, callee, &values);
        prototype.attributes.iter().for_each(|&(at, it)| call.add_attribute(at, it));

        let Some(result) = &prototype.result else { return Returned::Fixed(Vals::new()) };
        let returned: Vec<_> = self.results_of(call).into_iter().map(|it| self.llvm(it)).collect();
        Returned::Fixed(self.receive_from_c(result, &mut room.into_iter().chain(returned)))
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
        let callee = self.unit.external(symbol);
        let callee =
            callee.unwrap_or_else(|| self.unit.c_symbol(symbol, prototype).as_global_value());
        let call = self.call_pointer(prototype, callee.as_pointer_value(), &values);
        let ints = (0..).zip(arguments).filter(|&(_, &it)| self.type_of(it) == Scalar::Int(32));
        if let Some(attribute) = self.unit.extension(Representation::I32) {
            ints.for_each(|(index, _)| call.add_attribute(AttributeLoc::Param(index), attribute));
        }
        call
    }
}
