//! The bodies of top-level definitions.

use super::{
    Phase, Translator, Want,
    entries::guard,
    functions::Role,
    generics::Shape,
    globals::{Global, named_function},
    go_to,
};
use crate::syntax::{Expression, Form, Function, Variable, Variables};
use milkwood::{Builder, Builtin, Constant, FuncId, Module, Signature, Value};

impl<'a> Translator<'a> {
    pub(super) fn define_forms(&mut self, m: &mut Module) {
        for index in self.first_form..self.forms.len() {
            if self.library_name(index).is_none() {
                self.define_form(m, index);
            }
        }
        for (form, variable, value) in std::mem::take(&mut self.unevaluated) {
            self.form = form;
            go_to(m, value.at);
            self.at_startup(m, Phase::Prepare, |t, b| {
                let value = t.expression(b, value, Want::One);
                b.write(variable, value);
            });
        }
    }

    pub(super) fn define_form(&mut self, m: &mut Module, index: usize) {
        self.form = index;
        let form = self.forms.at(index);
        if let Some((name, function)) = named_function(form) {
            self.global(m, name);
            if let Some(id) = self.functions.remove(&index) {
                self.define_function(m, id, function, Role::Named);
            }
            if let Form::Constant(variables, _) = form {
                self.check_function_constant(m, &variables.fixed[0]);
            }
            return;
        }
        match form {
            Form::Constant(variables, value) | Form::Variable(variables, value, _) => {
                self.define_variables(m, variables, value);
            }
            Form::Method(name, function) => self.define_method(m, name, function),
            Form::Class(class) => self.define_slots(m, class),
            Form::Code(body) => self.define_code(m, body),
            Form::Generic(name, _) => _ = self.global(m, name),
            Form::Function(..) | Form::CFunction(..) | Form::Domain(..) => {}
        }
    }

    fn define_function(
        &mut self,
        m: &mut Module,
        id: FuncId,
        function: &'a Function,
        role: Role<'a>,
    ) {
        if function.never_inline {
            m.forbid_inlining(id);
        }
        go_to(m, function.at);
        m.define(id, |b, parameters| self.function_body(b, function, role, parameters));
    }

    fn check_function_constant(&mut self, m: &mut Module, variable: &'a Variable) {
        let Some(ty) = &variable.ty else { return };
        self.at_startup(m, Phase::Run, |t, b| {
            let (ty, function) = (t.value(b, ty), t.variable(b, variable.at, &variable.name));
            go_to(b, variable.at);
            b.check(function, ty);
        });
    }

    fn define_variables(
        &mut self,
        m: &mut Module,
        variables: &'a Variables,
        value: &'a Expression,
    ) {
        let globals: Vec<_> = variables.iter().map(|each| self.global(m, &each.name)).collect();
        let is_known = variables.single().is_some() && self.constant(m, value).is_some();
        let is_guarded =
            self.is_interactive() && matches!(self.forms.at(self.form), Form::Variable(..));
        // A new thread must get the value, unless that is the one which the variable has always had.
        let is_noted = matches!(self.forms.at(self.form), Form::Variable(.., true))
            && (!is_known || self.is_interactive());
        if is_known && !is_noted && variables.iter().all(|variable| variable.ty.is_none()) {
            if is_guarded {
                let object = m.class_type(Builtin::Object);
                let guard = guard(m, &variables.fixed[0].name, object);
                m.redefine_variable(guard, object);
            }
            return;
        }
        go_to(m, value.at);
        self.at_startup(m, Phase::Run, |t, b| {
            let values = t.results(b, variables, value);
            for ((variable, global), value) in variables.iter().zip(globals).zip(values) {
                let value = t.boxed(b, variable.at, value);
                let ty = match global {
                    Some(Global::Variable { ty: Some(ty), .. }) => Some(ty.get(b)),
                    _ => t.declared_type(b, variable),
                };
                go_to(b, variable.at);
                let value = ty.map_or(value, |ty| b.check(value, ty));
                if let Some(Global::Variable { id, .. }) = global {
                    b.write(id, value);
                    if is_noted {
                        let define =
                            b.closure("define", Signature::objects(0), |b, _| b.write(id, value));
                        t.call_implied(b, "%note-thread-variable", &[define]);
                    }
                }
                if is_guarded {
                    let object = b.class_type(Builtin::Object);
                    let guard = guard(b, &variable.name, object);
                    b.write(guard, ty.unwrap_or(object.into()));
                }
            }
        });
    }

    fn define_method(&mut self, m: &mut Module, name: &str, function: &'a Function) {
        let (at, required) = (function.at, &function.parameters.required);
        let Some(generic) = self.generic_for(m, at, name, Shape::of(&function.parameters)) else {
            return;
        };
        let results = self.method_results(m, name, generic, function);
        let signature = self.signature(m, function, Role::Method(results));
        self.note_init_keywords(m, generic, &signature);
        let types = required.iter().filter_map(|parameter| parameter.ty.as_ref());
        let is_static = types.into_iter().all(|ty| self.constant_type(m, ty).is_some());
        go_to(m, at);
        let is_sealed = is_static && self.is_sealed(m, name, (function, &signature));
        let method = self.declare_method(m, generic, name, signature, is_static.then_some(at));
        if is_sealed {
            m.seal_method(method);
        }
        self.note_method_results(generic, method);
        self.define_function(m, method, function, Role::Method(results));
        if !is_static {
            self.at_startup(m, Phase::Run, |t, b| {
                let specialisers = t.specialisers(b, function);
                go_to(b, at);
                t.check_domains(b, generic, specialisers);
                let [generic, method] = [Constant::Generic(generic), Constant::Function(method)]
                    .map(|constant| b.constant(constant).into());
                b.op("add-method", &[generic, method, specialisers]);
                b.call(t.specialise, &[method, specialisers]);
            });
        }
    }

    /// A vector of the types of the required parameters.
    fn specialisers(&mut self, b: &mut Builder, function: &'a Function) -> Value {
        let object = b.class_type(Builtin::Object).into();
        let required = function.parameters.required.iter();
        let types: Vec<_> = required.map(|p| self.declared_type(b, p).unwrap_or(object)).collect();
        b.make(Builtin::Vector, &[], &types)
    }
}
