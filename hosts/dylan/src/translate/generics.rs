//! Generic functions, declared or implied, and which of them a method joins.

use super::{Translator, declare, globals::Global, go_to};
use crate::syntax::{Expression, Form, Function, Kind, Name, Parameters, Position, Variable};
use indexmap::IndexMap;
use milkwood::{
    Builder, Callee, ConstId, Constant, FuncId, GenericId, Module, Problem, Signature, Value,
};
use std::ops::Range;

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

    /// Whether a function of the prelude gets the calls that no method takes, once a `generic`
    /// function hides it. One such as `list` takes anything, so it would hide a wrong slot access.
    fn can_back(self, generic: Self) -> bool {
        match self.more {
            More::Rest => self.required <= generic.required && generic.required > 1,
            More::Nothing | More::Keys => self.required == generic.required,
        }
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

impl Translator<'_> {
    /// Gives the methods and slots of `forms` generic functions to join.
    pub(super) fn imply_generics(&mut self, m: &mut Module, forms: Range<usize>) {
        let mut methods = IndexMap::<&Name, Vec<Candidate>>::new();
        for index in forms {
            self.form = index;
            let mut add = |name, method| methods.entry(name).or_default().push(method);
            match self.forms.at(index) {
                Form::Method(name, Function { at, parameters, .. }) => {
                    let is_specialised = parameters.required.iter().any(is_specialised);
                    add(name, Candidate { at: *at, shape: Shape::of(parameters), is_specialised });
                }
                Form::Class(class) => {
                    for slot in class.slots.iter().filter(|slot| self.has_methods(slot)) {
                        let names = [&slot.name].into_iter().chain(&slot.setter);
                        for (name, required) in names.zip(1..) {
                            let shape = Shape { required, more: More::Nothing };
                            add(name, Candidate { at: slot.at, shape, is_specialised: true });
                        }
                    }
                }
                _ => {}
            }
        }
        for (name, methods) in methods {
            self.imply_generic(m, name, &methods);
        }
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

    pub(super) fn generic(
        &mut self,
        m: &mut Module,
        name: &str,
        shape: Shape,
        signature: Signature,
    ) -> ConstId {
        let unique = m.fresh_name(name);
        let generic = m.generic(&unique, signature.clone());
        if self.is_private_generic(name) {
            m.seal_generic(generic);
        }
        let constant = m.constant(Constant::Generic(generic));
        self.shapes.insert(constant, shape);
        if let Some((hidden, outer)) = self.hidden_function(m, name)
            && outer.can_back(shape)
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
        if let Some(at) = added {
            self.respect_domains(m, (generic, name), &signature, at);
        }
        let key = (generic, signature.required.iter().map(|p| p.declared).collect());
        let method = declare(m, name, signature);
        let is_replaced = self.in_prelude() && matches!(self.methods.get(&key), Some((_, false)));
        if let Some(at) = added.filter(|_| !is_replaced)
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

fn is_specialised(parameter: &Variable) -> bool {
    let is_object = |ty: &Expression| matches!(&ty.kind, Kind::Name(name) if &**name == "<object>");
    parameter.ty.as_ref().is_some_and(|ty| !is_object(ty))
}
