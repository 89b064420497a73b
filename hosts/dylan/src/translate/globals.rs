//! What the top-level names stand for. The program's names hide the prelude's, but only from the
//! program, and the prelude keeps those that start with `%` to itself.

use super::{Once, Translator, declare, functions::Role, go_to};
use crate::syntax::{
    Allocation, Expression, Form, Function, Kind, Name, Parameters, Position, Slot, Variable,
    setter_name,
};
use indexmap::IndexMap;
use milkwood::{
    Callee, ConstId, Constant, FuncId, GenericId, Module, Problem, Signature, SlotId, VarId,
};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The prelude's functions that need the specialisers which are not constants.
const READ_SPECIALISERS: [&str; 5] = [
    "add-method",
    "applicable-method?",
    "find-method",
    "function-specializers",
    "sorted-applicable-methods",
];

#[derive(Clone, Copy)]
pub enum Global<'a> {
    Constant(ConstId),
    Variable {
        id: VarId,
        ty: Option<Once>,
        assignable: bool,
        /// The index of the form that defines it.
        form: usize,
    },
    CFunction(FuncId, &'a Function),
    /// An operation on a private slot of the prelude, which needs no generic function.
    Accessor(Access, SlotId),
    /// Defined by this form, and worked out at its first use, so that order does not matter.
    Pending(usize),
    /// Being worked out.
    Circular,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Get,
    Set,
    GetElement,
    SetElement,
    Size,
}

/// How a function is called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub required: usize,
    pub more: More,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum More {
    Nothing,
    Rest,
    Keys,
}

/// A method whose name no `define generic` may have given a meaning.
struct Candidate {
    at: Position,
    shape: Shape,
    is_specialised: bool,
}

impl Shape {
    pub fn of(parameters: &Parameters) -> Self {
        let more = match (&parameters.keys, &parameters.rest) {
            (Some(_), _) => More::Keys,
            (None, Some(_)) => More::Rest,
            (None, None) => More::Nothing,
        };
        Self { required: parameters.required.len(), more }
    }

    /// Whether a generic function can take such a method, if need be by adding `#key` to it.
    pub fn admits(self, method: Self) -> bool {
        self == method
            || (self.more == More::Keys && method == Self { more: More::Nothing, ..self })
    }

    fn signature(self) -> Signature {
        let signature = Signature::objects(self.required);
        match self.more {
            More::Nothing => signature,
            More::Rest => signature.with_rest(),
            More::Keys => signature.with_keywords(Vec::new(), false),
        }
    }
}

impl<'a> Translator<'a> {
    pub(super) fn declare_names(&mut self, m: &mut Module) {
        // C functions go first, as theirs are the only names that cannot take a suffix.
        for (index, form) in self.new_forms() {
            if let Form::CFunction(name, symbol, head) = form {
                self.form = index;
                let function = self.c_function(m, symbol, head);
                self.add_global(m, head.at, name, Global::CFunction(function, head));
            }
        }
        self.declare_layer(m, self.first_form..self.prelude_length);
        self.declare_layer(m, self.first_form.max(self.prelude_length)..self.forms.len());
    }

    fn declare_layer(&mut self, m: &mut Module, forms: Range<usize>) {
        let mut methods = IndexMap::<Name, Vec<Candidate>>::new();
        for index in forms {
            self.form = index;
            let mut add_method = |name: &Name, at, shape, is_specialised| {
                let method = Candidate { at, shape, is_specialised };
                methods.entry(name.clone()).or_default().push(method);
            };
            match self.forms[index] {
                Form::Constant(variables, _) | Form::Variable(variables, _) => {
                    for variable in variables.iter() {
                        self.add_global(m, variable.at, &variable.name, Global::Pending(index));
                    }
                }
                Form::Function(name, function) | Form::Generic(name, function) => {
                    self.add_global(m, function.at, name, Global::Pending(index));
                }
                Form::Method(name, Function { at, parameters, .. }) => {
                    let is_specialised = parameters.required.iter().any(is_specialised);
                    add_method(name, *at, Shape::of(parameters), is_specialised);
                }
                Form::Class(class) => {
                    let id = self.declare_class(m, class);
                    let id = m.class_type(id);
                    self.add_global(m, class.at, &class.name, Global::Constant(id));
                    for slot in class.slots.iter().filter(|slot| self.has_methods(slot)) {
                        for (name, required) in
                            [&slot.name].into_iter().chain(&slot.setter).zip(1..)
                        {
                            add_method(
                                name,
                                slot.at,
                                Shape { required, more: More::Nothing },
                                true,
                            );
                        }
                    }
                }
                Form::CFunction(..) | Form::Code(_) => {}
            }
        }
        for (name, methods) in methods {
            self.imply_generic(m, &name, &methods);
        }
    }

    /// Whether a slot's getter and setter are generic functions.
    pub(super) fn has_methods(&self, slot: &Slot) -> bool {
        use Allocation::{Inherited, Keyword, Repeated};
        let is_private = self.in_prelude() && slot.name.starts_with('%');
        !is_private && !matches!(slot.allocation, Inherited | Keyword | Repeated)
    }

    /// Makes a generic function for `methods`, unless they have one to join.
    fn imply_generic(&mut self, m: &mut Module, name: &Name, methods: &[Candidate]) {
        let is_defined = self.layer().contains_key(name);
        if is_defined && !self.gives_way_to_methods(m, name) {
            return;
        }
        if !is_defined
            && let Some((hidden, shape)) = self.hidden_function(m, name)
            && matches!(m[hidden], Constant::Generic(_))
            && methods.iter().all(|method| method.is_specialised && shape.admits(method.shape))
        {
            return;
        }
        let widest = methods.iter().find(|method| method.shape.more == More::Keys);
        let Candidate { at, shape, .. } = *widest.unwrap_or(&methods[0]);
        go_to(m, at);
        let generic = self.generic(m, name, shape, shape.signature());
        self.add_global(m, at, name, Global::Constant(generic));
    }

    fn generic(
        &mut self,
        m: &mut Module,
        name: &str,
        shape: Shape,
        signature: Signature,
    ) -> ConstId {
        let unique = m.fresh_name(name);
        let generic = m.generic(&unique, signature.clone());
        let constant = m.constant(Constant::Generic(generic));
        self.shapes.insert(constant, shape);
        if let Some((hidden, outer)) = self.hidden_function(m, name)
            && (outer.required == shape.required
                && (outer.more != More::Rest || shape.required > 1)
                || outer.required < shape.required
                    && outer.more == More::Rest
                    && shape.required > 1)
        {
            self.fall_back(m, name, generic, signature, hidden);
        }
        constant
    }

    /// Passes the calls that no method of `generic` takes to the prelude's function of that name,
    /// so that a slot called `head` leaves lists alone.
    fn fall_back(
        &mut self,
        m: &mut Module,
        name: &str,
        generic: GenericId,
        mut signature: Signature,
        hidden: ConstId,
    ) {
        signature.rest |= signature.keywords.is_some();
        signature.keywords.iter_mut().for_each(|keywords| keywords.symbols.clear());
        let callee = if signature.rest { Callee::Apply } else { Callee::Object };
        let specialisers = signature.required.iter().map(|p| p.declared).collect();
        let method = declare(m, name, signature);
        m.define(method, |b, arguments| b.tail_call(callee(hidden.into()), arguments));
        self.methods.insert((generic, specialisers), (method, true));
    }

    /// The prelude's function that a definition of `name` in the program would hide.
    fn hidden_function(&mut self, m: &mut Module, name: &str) -> Option<(ConstId, Shape)> {
        if self.in_prelude() || name.starts_with('%') {
            return None;
        }
        let Global::Constant(function) = self.within(0, |t| t.global(m, name))? else {
            return None;
        };
        Some((function, *self.shapes.get(&function)?))
    }

    fn layer(&mut self) -> &mut FxHashMap<Name, Global<'a>> {
        if self.in_prelude() { &mut self.prelude } else { &mut self.program }
    }

    pub(super) fn add_global(&mut self, m: &mut Module, at: Position, name: &Name, to: Global<'a>) {
        let may_redefine = self.may_redefine(name);
        if self.layer().insert(name.clone(), to).is_some() && !may_redefine {
            self.report(m, Problem::Duplicate, at, format!("`{name}` is defined twice"));
        }
    }

    pub(super) fn add_accessors(&mut self, m: &mut Module, slot: &Slot, id: SlotId) {
        let (name, setter) = (slot.name.clone(), setter_name(&slot.name));
        let accessors = if slot.allocation == Allocation::Repeated {
            let size = format!("{name}-size").into();
            vec![(name, Access::GetElement), (setter, Access::SetElement), (size, Access::Size)]
        } else {
            vec![(name, Access::Get), (setter, Access::Set)]
        };
        for (name, access) in accessors {
            self.add_global(m, slot.at, &name, Global::Accessor(access, id));
        }
    }

    /// Whether `name` has here the meaning, if any, that it has in the prelude.
    pub(super) fn sees_prelude(&self, name: &str) -> bool {
        self.in_prelude() || !(name.starts_with('%') || self.program.contains_key(name))
    }

    /// The name in `expression`, if it is one with the prelude's meaning.
    pub(super) fn prelude_name(&self, expression: &'a Expression) -> Option<&'a str> {
        match &expression.kind {
            Kind::Implied(name) => Some(name),
            Kind::Name(name) if self.scope.find(name).is_none() && self.sees_prelude(name) => {
                Some(name)
            }
            _ => None,
        }
    }

    /// The prelude's constant called `name`.
    pub(super) fn implied(&mut self, m: &mut Module, name: &str) -> ConstId {
        match self.within(0, |t| t.global(m, name)) {
            Some(Global::Constant(constant)) => constant,
            _ => panic!("the prelude has no constant `{name}`"),
        }
    }

    pub(super) fn global(&mut self, m: &mut Module, name: &str) -> Option<Global<'a>> {
        self.needs_specialisers |= !self.in_prelude() && READ_SPECIALISERS.contains(&name);
        let layer = if self.sees_prelude(name) { &self.prelude } else { &self.program };
        let (name, &global) = layer.get_key_value(name)?;
        let (name, Global::Pending(form)) = (name.clone(), global) else { return Some(global) };
        self.within(form, |t| {
            t.layer().insert(name.clone(), Global::Circular);
            let global = t.resolve(m, &name);
            t.layer().insert(name, global);
            Some(global)
        })
    }

    /// What the current form makes of `name`.
    fn resolve(&mut self, m: &mut Module, name: &str) -> Global<'a> {
        let form = self.forms[self.form];
        if let Some((_, function)) = named_function(form) {
            let signature = self.signature(m, function, Role::Named);
            go_to(m, function.at);
            let id = declare(m, name, signature);
            let constant = m.constant(Constant::Function(id));
            self.functions.insert(self.form, id);
            if self.is_interactive() {
                let id = self.function_cell(m, name, constant);
                return Global::Variable { id, ty: None, assignable: false, form: self.form };
            }
            self.shapes.insert(constant, Shape::of(&function.parameters));
            return Global::Constant(constant);
        }
        match form {
            Form::Generic(_, head) => {
                let mut signature = self.signature(m, head, Role::Named);
                signature.results = milkwood::Results::Any;
                go_to(m, head.at);
                Global::Constant(self.generic(m, name, Shape::of(&head.parameters), signature))
            }
            Form::Constant(variables, value) | Form::Variable(variables, value) => {
                let assignable = matches!(form, Form::Variable(..));
                let initial = variables.single().and_then(|_| self.constant(m, value));
                if let (Some(constant), false) = (initial, assignable)
                    && (!self.is_interactive()
                        || m[constant].is_type()
                        || matches!(m[constant], Constant::Generic(_)))
                {
                    return Global::Constant(constant);
                }
                let variable = variables.iter().find(|variable| *variable.name == *name);
                let ty = variable.and_then(|variable| variable.ty.as_ref()).filter(|_| assignable);
                let ty = ty.map(|ty| self.once(m, name, ty));
                go_to(m, value.at);
                let id = self.cell(m, name, initial);
                Global::Variable { id, ty, assignable, form: self.form }
            }
            _ => unreachable!("no other form leaves a name pending"),
        }
    }
}

/// The function of a `define function`, or of a `define constant` that amounts to one.
pub fn named_function(form: &Form) -> Option<(&Name, &Function)> {
    match form {
        Form::Function(name, function) => Some((name, function)),
        Form::Constant(variables, Expression { kind: Kind::Method(function), .. }) => {
            variables.single().map(|variable| (&variable.name, &**function))
        }
        _ => None,
    }
}

fn is_specialised(parameter: &Variable) -> bool {
    let is_object = |ty: &Expression| matches!(&ty.kind, Kind::Name(name) if &**name == "<object>");
    parameter.ty.as_ref().is_some_and(|ty| !is_object(ty))
}
