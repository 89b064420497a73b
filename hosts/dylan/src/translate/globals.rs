//! What the top-level names stand for. The program's names hide the prelude's, but only from the
//! program, and the prelude keeps those that start with `%` to itself.

use super::{
    Once, Translator, declare, entries::guard, functions::Role, generics::Shape, go_to,
    shared::Overlay,
};
use crate::syntax::{Expression, Form, Function, Kind, Name, Position};
use milkwood::{Builtin, ConstId, Constant, FuncId, Module, Problem, SlotId, VarId};
use std::ops::Range;

/// The prelude's functions that need the specialisers which are not constants.
const READ_SPECIALISERS: [&str; 6] = [
    "add-method",
    "applicable-method?",
    "find-method",
    "function-specializers",
    "remove-method",
    "sorted-applicable-methods",
];

#[derive(Clone, Copy)]
pub enum Global {
    Constant(ConstId),
    Variable {
        id: VarId,
        ty: Option<Once>,
        assignable: bool,
        /// The index of the form that defines it.
        form: usize,
    },
    /// With the index of its form.
    CFunction(FuncId, usize),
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

impl<'a> Translator<'a> {
    pub(super) fn declare_names(&mut self, m: &mut Module) {
        // C functions go first, as theirs are the only names that cannot take a suffix.
        for (index, form) in self.new_forms() {
            if let Form::CFunction(name, symbol, head) = form {
                self.form = index;
                let function = self.c_function(m, symbol, head);
                self.add_global(m, head.at, name, Global::CFunction(function, index));
            }
        }
        self.declare_layer(m, self.first_form..self.prelude_length);
        self.declare_layer(m, self.first_form.max(self.prelude_length)..self.forms.len());
    }

    fn declare_layer(&mut self, m: &mut Module, forms: Range<usize>) {
        for index in forms.clone() {
            self.form = index;
            match self.forms.at(index) {
                Form::Constant(variables, _) | Form::Variable(variables, ..) => {
                    for variable in variables.iter() {
                        self.add_global(m, variable.at, &variable.name, Global::Pending(index));
                    }
                }
                form @ (Form::Function(name, function) | Form::Generic(name, function)) => {
                    if let Form::Generic(..) = form {
                        self.retire_generic(m, name);
                    }
                    self.add_global(m, function.at, name, Global::Pending(index));
                }
                Form::Class(class) => {
                    let id = self.declare_class(m, class);
                    let id = m.class_type(id);
                    self.add_global(m, class.at, &class.name, Global::Constant(id));
                }
                Form::Method(..) | Form::CFunction(..) | Form::Domain(..) | Form::Code(_) => {}
            }
        }
        self.imply_generics(m, forms);
    }

    /// The names of the prelude or of the program, whichever the current form belongs to.
    pub(super) fn layer(&mut self) -> &mut Overlay<Name, Global> {
        if self.in_prelude() { &mut self.prelude } else { &mut self.program }
    }

    pub(super) fn add_global(&mut self, m: &mut Module, at: Position, name: &Name, to: Global) {
        let may_redefine = self.may_redefine(name);
        if self.layer().insert(name.clone(), to).is_some() && !may_redefine {
            self.report(m, Problem::Duplicate, at, format!("`{name}` is defined twice"));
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

    pub(super) fn global(&mut self, m: &mut Module, name: &str) -> Option<Global> {
        self.needs_specialisers |= !self.in_prelude() && READ_SPECIALISERS.contains(&name);
        self.results.are_needed |= !self.in_prelude() && name == "add-method";
        let layer = if self.sees_prelude(name) {
            self.library.want(name);
            &self.prelude
        } else {
            &self.program
        };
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
    fn resolve(&mut self, m: &mut Module, name: &str) -> Global {
        let form = self.forms.at(self.form);
        if let Some((_, function)) = named_function(form) {
            let signature = self.signature(m, function, Role::Named);
            go_to(m, function.at);
            let id = declare(m, name, signature);
            let constant = m.constant(Constant::Function(id));
            self.functions.insert(self.form, id);
            self.note_results(Constant::Function(id), self.form);
            if self.is_interactive() {
                let id = m.define_top_level(name, constant);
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
                let generic = self.generic(m, name, Shape::of(&head.parameters), signature);
                self.note_results(m[generic].clone(), self.form);
                Global::Constant(generic)
            }
            Form::Constant(variables, value) | Form::Variable(variables, value, _) => {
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
                let declared = variable.and_then(|variable| variable.ty.as_ref());
                let ty = declared.filter(|_| assignable).map(|ty| self.once(m, name, ty));
                go_to(m, value.at);
                if assignable && self.is_interactive() {
                    let likely = ty.and_then(Once::known).unwrap_or(m.class_type(Builtin::Object));
                    guard(m, name, likely);
                }
                // The old value stays if the new one fails its check.
                let waits = declared.is_some() && m.find_top_level(name).is_some();
                let id = match initial {
                    _ if !self.is_interactive() => {
                        let unique = m.fresh_name(name);
                        m.variable(&unique, initial.unwrap_or(ConstId::UNBOUND))
                    }
                    Some(value) if !waits => m.define_top_level(name, value),
                    _ => m.top_level(name),
                };
                if matches!(form, Form::Variable(.., true)) && !m.make_per_thread(id) {
                    eprintln!(
                        "note: all threads share `{name}`, since an earlier entry has used it"
                    );
                }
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
