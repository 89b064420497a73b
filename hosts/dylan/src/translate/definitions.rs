//! The bodies of top-level definitions.

use super::{
    Phase, Translator, Want, declare,
    functions::Role,
    globals::{Global, More, Shape, named_function},
    go_to,
};
use crate::syntax::{Expression, Form, Function, Position, Variables};
use milkwood::{Builder, Builtin, Constant, FuncId, GenericId, Module, Problem, Signature, Value};

impl<'a> Translator<'a> {
    pub(super) fn define_forms(&mut self, m: &mut Module) {
        for (index, form) in self.new_forms() {
            self.form = index;
            if let Some((name, function)) = named_function(form) {
                self.global(m, name);
                if let Some(id) = self.functions.remove(&index) {
                    self.define_function(m, id, function, Role::Named);
                }
                continue;
            }
            match form {
                Form::Constant(variables, value) | Form::Variable(variables, value) => {
                    self.define_variables(m, variables, value);
                }
                Form::Method(name, function) => self.define_method(m, name, function),
                Form::Class(class) => self.define_slots(m, class),
                Form::Code(body) => self.define_code(m, body),
                Form::Function(..) | Form::Generic(..) | Form::CFunction(..) => {}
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

    fn define_function(&mut self, m: &mut Module, id: FuncId, function: &'a Function, role: Role) {
        if function.never_inline {
            m.forbid_inlining(id);
        }
        go_to(m, function.at);
        m.define(id, |b, parameters| self.function_body(b, function, role, parameters));
    }

    fn define_variables(
        &mut self,
        m: &mut Module,
        variables: &'a Variables,
        value: &'a Expression,
    ) {
        let globals: Vec<_> = variables.iter().map(|each| self.global(m, &each.name)).collect();
        let is_known = variables.single().is_some() && self.constant(m, value).is_some();
        if is_known && variables.iter().all(|variable| variable.ty.is_none()) {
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
                }
            }
        });
    }

    fn define_method(&mut self, m: &mut Module, name: &str, function: &'a Function) {
        let (at, required) = (function.at, &function.parameters.required);
        let Some(generic) = self.generic_for(m, at, name, Shape::of(&function.parameters)) else {
            return;
        };
        let signature = self.signature(m, function, Role::Method);
        self.note_init_keywords(m, generic, &signature);
        let types = required.iter().filter_map(|parameter| parameter.ty.as_ref());
        let is_static = types.into_iter().all(|ty| self.constant_type(m, ty).is_some());
        go_to(m, at);
        let is_sealed = is_static && self.is_sealed(m, name, (function, &signature));
        let method = self.declare_method(m, generic, name, signature, is_static.then_some(at));
        if is_sealed {
            m.seal_method(method);
        }
        self.define_function(m, method, function, Role::Method);
        if !is_static {
            self.at_startup(m, Phase::Run, |t, b| {
                let specialisers = t.specialisers(b, function);
                let [generic, method] = [Constant::Generic(generic), Constant::Function(method)]
                    .map(|constant| b.constant(constant).into());
                go_to(b, at);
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

    /// The generic function that a method called `name` belongs to.
    pub(super) fn generic_for(
        &mut self,
        m: &mut Module,
        at: Position,
        name: &str,
        shape: Shape,
    ) -> Option<GenericId> {
        let message = if let Some(Global::Constant(constant)) = self.global(m, name)
            && let Constant::Generic(generic) = m[constant]
        {
            if self.shapes[&constant].admits(shape) {
                return Some(generic);
            }
            format!("the parameters of this method do not match those of the generic `{name}`")
        } else {
            format!("`{name}` is not a generic function, so it can have no method")
        };
        self.report(m, Problem::Type, at, message);
        None
    }

    /// Declares a method, and if `added` gives its place, adds it to `generic`. One of the
    /// program replaces one of the prelude that has the same specialisers.
    pub(super) fn declare_method(
        &mut self,
        m: &mut Module,
        generic: GenericId,
        name: &str,
        mut signature: Signature,
        added: Option<Position>,
    ) -> FuncId {
        if self.shapes[&m.constant(Constant::Generic(generic))].more == More::Keys {
            signature.keywords.get_or_insert_default();
        }
        let key = (generic, signature.required.iter().map(|p| p.declared).collect());
        let method = declare(m, name, signature);
        if let Some(at) = added
            && let Some((_, false)) = self.methods.insert(key, (method, self.in_prelude()))
        {
            let message = format!("`{name}` has a method for these types already");
            self.report(m, Problem::Duplicate, at, message);
        }
        method
    }

    /// Adds a method that `build` writes to one of the prelude's generic functions.
    pub(super) fn generate_method(
        &mut self,
        m: &mut Module,
        name: &str,
        signature: Signature,
        build: impl FnOnce(&mut Self, &mut Builder, &[Value]) -> Value,
    ) {
        let generic = self.implied(m, name);
        let Constant::Generic(generic) = m[generic] else {
            panic!("`{name}` is a generic function")
        };
        let key = (generic, signature.required.iter().map(|p| p.declared).collect::<Vec<_>>());
        let method = declare(m, name, signature);
        m.define(method, |b, parameters| build(self, b, parameters));
        self.methods.entry(key).or_insert((method, true));
    }
}
