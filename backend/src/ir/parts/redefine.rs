//! What a part does to the definitions of earlier ones.

use super::Part;
use crate::{
    Callee, ConstId, Constant, FuncId, GenericId, Module, Problem, Results, Type, VarId,
    ir::{Definition, Function, Linkage, display_name},
    text::Global,
};
use std::sync::Arc;

/// Redefinition.
impl Module {
    /// Lets later parts [redefine](Self::redefine) a function that has its body. It must take and
    /// return only objects, and have no keywords or captures.
    pub fn make_open(&mut self, function: FuncId) {
        if !self.owns(function) || self.cells.contains_key(&function) {
            return;
        }
        let data = self.functions[function].clone();
        let signature = &data.signature;
        let refusal = match () {
            () if self.is_earlier(function) => "it belongs to an earlier part",
            () if data.body.is_none() => "it has no body",
            () if data.takes_self => "it has captures or a next method",
            () if signature.keywords.is_some() => "it takes keywords",
            () if data.parameter_types().any(|ty| ty != Type::Object)
                || !signature.results.are_objects() =>
            {
                "it takes or returns raw values"
            }
            () => return self.call_through_cell(function),
        };
        let message = format!("`{}` cannot be open: {refusal}", Global(&data.name));
        self.mistake(Problem::Unsupported, message);
    }

    /// Moves the body of `function` to a function of its own, which a variable holds.
    fn call_through_cell(&mut self, function: FuncId) {
        let (name, cell_name) = {
            let name = display_name(&self.functions[function].name).to_owned();
            (self.fresh_name(&name), self.fresh_name(&format!("{name}.definition")))
        };
        let data = &mut self.functions[function];
        let (signature, body) = (data.signature.without_c_types(), data.body.take());
        let callee = if signature.rest { Callee::Apply } else { Callee::Object };
        // The definition checks its own results, so its call can be a tail call.
        if data.linkage == Linkage::Internal {
            data.signature.results = Results::Any;
        }
        let never_inline = std::mem::take(&mut data.never_inline);
        let definition = self.function(&name, signature);
        let data = &mut self.functions[definition];
        (data.body, data.never_inline) = (body, never_inline);

        let definition = self.constant(Constant::Function(definition));
        let cell = self.variable(&cell_name, definition);
        self.cells.insert(function, cell);
        self.define(function, |b, arguments| {
            let current = b.read(cell);
            b.guess(current, definition, |b, function| b.tail_call(callee(function), arguments))
        });
    }

    /// Has all calls of an [open](Self::make_open) function go to `replacement`, which must take
    /// the same number of arguments. That includes the calls in code that is already compiled.
    pub fn redefine(&mut self, function: FuncId, replacement: FuncId) {
        if !self.owns(function) || !self.owns(replacement) {
            return;
        }
        let [old, new] = [function, replacement].map(|id| &self.functions[id]);
        let name = Global(&old.name);
        let arity = |it: &Function| (it.signature.required.len(), it.signature.takes_more());
        let (problem, message) = match self.cells.get(&function) {
            None => (Problem::Unsupported, format!("`{name}` is not open, so it stays as it is")),
            Some(_) if arity(old) != arity(new) => {
                (Problem::Type, format!("`{name}` must go on taking as many arguments"))
            }
            Some(&cell) => {
                let replacement = self.constant(Constant::Function(replacement));
                return self.redefine_variable(cell, replacement);
            }
        };
        self.mistake(problem, message);
    }

    /// Gives a variable a new initial value. A variable of an earlier part that is already running
    /// gets it when this part starts.
    pub fn redefine_variable(&mut self, variable: VarId, value: ConstId) {
        if self.owns(variable) && self.owns(value) {
            self.variables[variable].initial = value;
            if self.is_earlier(variable) {
                self.last_part().assignments.push((variable, value));
            }
        }
    }

    /// Notes that the last part gives `method` to a generic function of an earlier one.
    pub(crate) fn extend_earlier_generic(&mut self, generic: GenericId, method: FuncId) {
        if self.generics[generic].sealed {
            let name = Global(&self.generics[generic].name);
            let message = format!("`{name}` is sealed, so only its own part can give it methods");
            return self.mistake(Problem::Unsupported, message);
        }
        self.last_part().methods.push((generic, method));
    }

    /// Frees a name for C, if an earlier part has given it to a definition of its own.
    /// That part could not know better, and C's names cannot take a suffix.
    pub(crate) fn reclaim_for_c(&mut self, name: &str) {
        let Some(&definition) = self.names.get(name) else { return };
        let other: Arc<str> = self.fresh_name(name).into();
        let holder = match definition {
            Definition::Function(id)
                if self.is_earlier(id) && self.functions[id].linkage == Linkage::Internal =>
            {
                &mut self.functions[id].name
            }
            Definition::Class(id) if self.is_earlier(id) && id.builtin().is_none() => {
                &mut self.classes[id].name
            }
            Definition::Generic(id) if self.is_earlier(id) => &mut self.generics[id].name,
            Definition::Variable(id) if self.is_earlier(id) => &mut self.variables[id].name,
            _ => return,
        };
        *holder = other.clone();
        self.names.swap_remove(name);
        self.names.insert(other, definition);
    }

    fn last_part(&mut self) -> &mut Part {
        Arc::make_mut(self.parts.last_mut().expect("some part is earlier"))
    }
}
