//! Functions that later parts can redefine.

use crate::{
    Callee, Constant, FuncId, Module, Problem, Results, Type,
    ir::{Function, Linkage, display_name},
    print::Global,
};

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
}
