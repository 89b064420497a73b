//! Calls to and from C.

mod classify;
mod departures;
mod layout;
mod names;
mod prototype;
mod transfer;

pub(super) use departures::Departure;

use crate::{
    FuncId, Results,
    low::{Call, Callee, Constant, Effects, Linkage, Symbol, Type},
    lower::{
        Unit,
        calls::values::Returned,
        code::{Code, Origin},
    },
};
use milkwood_primitives::emitter::{Conversion, Emitter, Scalar, Service, Val, Vals};
use milkwood_runtime::abi::{CALLER_TESTS_STACK, ENTER, wind};

impl Unit<'_> {
    /// An exported or external function.
    pub(super) fn c_function(&mut self, function: FuncId) -> Symbol {
        let signature = self.c_prototype(function).signature;
        self.external(&self.module.functions[function].name, Linkage::Host, signature)
    }

    pub(super) fn define_export(&mut self, function: FuncId, body_needs_context: bool) {
        let (data, wrapper) = (&self.module.functions[function], self.c_function(function));
        let prototype = self.c_prototype(function);
        // A template may have named it first.
        self.function_mut(wrapper).signature = self.low.signature(prototype.signature.clone());
        let margin = self.graph.stack_margin(Some(function));
        let has_checks = data.signature.required.iter().any(|it| it.declared.is_some());
        let uses_buffer = self.parameter_passing(function).uses_buffer()
            || self.result_passing(function).uses_buffer();
        let starts = self.module.open.is_some() || self.module.startup.initialise.is_some();
        let needs_context =
            body_needs_context || has_checks || uses_buffer || starts || self.is_threaded;

        let mut code = Code::new(self, wrapper);
        code.describe_wrapper(function, "export");
        code.origin = Origin::Fixed(data.place);
        code.context = code.builder.constant(Type::Address, Constant::Undefined);
        let mut received = Vals::from(code.builder.body.parameters()).into_iter();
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
            let types = match &data.signature.results {
                Results::Fixed(fixed) => fixed.iter().map(|it| it.ty).collect(),
                Results::Any => vec![crate::Type::Object],
            };
            let objects = values.iter().zip(types).filter(|it| it.1 == crate::Type::Object);
            code.leave_for_c(record, objects.map(|it| *it.0));
        }
        let mut sent = Vec::new();
        if let Some((layout, room)) = in_memory {
            code.store_fields(room, layout, &values);
        } else if let Some(result) = &prototype.result {
            sent = code.send_to_c(result, &values);
        }
        code.ret(&sent);
        code.finish();
    }
}

impl<'c> Code<'_, 'c> {
    /// Gets the context, and returns the record of the entry. Recursion through C passes here, so
    /// the stack is tested: by the runtime, which saves a branch, if no error function is to hear.
    pub(super) fn enter_from_c(&mut self, margin: u64) -> Val {
        let (record, module) = (self.stack_words(wind::ENTRY_WORDS), self.unit.module_record());
        let module = self.val(module);
        self.stack_tested = margin == 0 && self.unit.module.error_function.is_none();
        let place = if self.stack_tested { self.place() } else { self.word(CALLER_TESTS_STACK) };
        self.context = self.call_runtime(ENTER, &[record, module, place], &[Type::Address])[0];
        self.test_stack(margin);
        record
    }

    /// C gets `objects`, which other threads must not free before C can give them roots.
    pub(super) fn leave_for_c(&mut self, record: Val, objects: impl IntoIterator<Item = Val>) {
        if self.unit.is_threaded {
            objects.into_iter().for_each(|object| _ = self.service(Service::Hold, &[object]));
        }
        self.service(Service::Leave, &[record]);
    }

    pub fn call_extern(&mut self, function: FuncId, arguments: &[Val]) -> Returned {
        let prototype = self.unit.c_prototype(function);
        let room = prototype.result_in_memory().map(|layout| self.room_for(layout));
        let (mut values, mut further) = (Vec::from_iter(room), arguments);
        for parameter in &prototype.parameters {
            let fields = further.split_off(..parameter.layout.fields.len());
            values.extend(self.send_to_c(parameter, fields.expect("each field has an argument")));
        }
        for &argument in further {
            let promoted = match self.type_of(argument) {
                Scalar::F32 => self.convert(Conversion::FloatResize, argument, Scalar::F64),
                _ => argument,
            };
            values.push(promoted);
        }
        let call = Call {
            callee: Callee::Direct(self.unit.c_function(function)),
            signature: self.unit.low.signature(prototype.signature),
            effects: Effects::Collects,
            site: Some(self.calling_site()),
        };
        // A session may get threads while C runs.
        let departs = match &self.unit.module.resident {
            Some(resident) => !resident.observers.contains(function),
            None => self.unit.is_threaded,
        };
        let returned =
            if departs { self.call_away(call, &values) } else { self.emit_call(call, &values) };
        let Some(result) = &prototype.result else { return Returned::Fixed(Vals::new()) };
        Returned::Fixed(self.receive_from_c(result, &mut room.into_iter().chain(returned)))
    }
}
