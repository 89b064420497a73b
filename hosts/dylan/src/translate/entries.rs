//! Translating for the REPL, where each entry is a part of the module and may redefine any name.
//!
//! Functions, variables and constants live in variables, so compiled code sees a new definition.
//! Classes, other types and generic functions stay constants: to redefine one makes a new one.

use super::{
    Phase, Translator, Want, declare,
    globals::{Global, named_function},
    go_to,
};
use crate::syntax::{Body, Form, Function, Name, Statement};
use indexmap::IndexSet;
use milkwood::{Builtin, ConstId, Constant, Diagnostic, FuncId, Module, Signature, Value, VarId};
use rustc_hash::FxHashMap;
use std::mem;

/// The generic functions whose methods on numbers, vectors and strings are worth inlining.
const SEALED: &[&str] = &[
    "+",
    "-",
    "*",
    "/",
    "=",
    "<",
    "<=",
    "negative",
    "odd?",
    "even?",
    "floor/",
    "truncate/",
    "size",
    "element",
    "element-setter",
];

#[derive(Clone, Default)]
pub struct Entries {
    /// The variable through which compiled code reaches each name.
    cells: FxHashMap<Name, VarId>,
    /// The functions that the current entry defines.
    functions: FxHashMap<Name, ConstId>,
    /// The names that the current entry defines, and those that it uses before their definition.
    defined: IndexSet<Name>,
    awaited: IndexSet<Name>,
    shows_results: bool,
}

/// What earlier entries have defined.
#[derive(Clone)]
pub struct Environment(Translator<'static>);

impl Environment {
    /// Makes the prelude the first part of `m`.
    pub fn new(m: &mut Module, prelude: &'static [Form]) -> Result<Self, Vec<Diagnostic>> {
        m.begin_part("prelude");
        let mut translator = Translator::new(m, prelude.len());
        (translator.entries, translator.needs_specialisers) = (Some(Entries::default()), true);
        translator.add_forms(m, prelude)?;
        translator.finish_prelude(m);
        let start = translator.gather_startup(m);
        m.add_initialiser(start);
        Ok(Self(translator))
    }

    /// Adds a part that runs `forms`, and returns the names that they use but nothing defines yet.
    pub fn add(
        &mut self,
        m: &mut Module,
        part: &str,
        forms: &'static [Form],
        shows_results: bool,
    ) -> Result<IndexSet<Name>, Vec<Diagnostic>> {
        let t = &mut self.0;
        m.begin_part(part);
        t.entries().shows_results = shows_results;
        t.entries().functions.clear();
        t.add_forms(m, forms)?;
        if !t.startup.is_empty() {
            let entry = t.gather_startup(m);
            let start = declare(m, "entry", Signature::objects(0).returning_nothing());
            m.define(start, |b, _| {
                let entry = b.constant(Constant::Function(entry));
                t.call_implied(b, "%run-entry", &[entry.into()]);
            });
            m.add_initialiser(start);
        }
        Ok(mem::take(&mut t.entries().awaited))
    }
}

impl<'a> Translator<'a> {
    fn entries(&mut self) -> &mut Entries {
        self.entries.as_mut().expect("this is the REPL")
    }

    /// Whether what the current form defines may be redefined.
    pub(super) fn is_interactive(&self) -> bool {
        self.entries.is_some() && !self.in_prelude()
    }

    fn gather_startup(&mut self, m: &mut Module) -> FuncId {
        let function = declare(m, "top-level", Signature::objects(0).returning_nothing());
        self.define_startup(m, function, None);
        function
    }

    /// Notes a definition of `name`, and says whether it may replace the one that the name has.
    pub(super) fn may_redefine(&mut self, name: &Name) -> bool {
        self.is_interactive() && self.entries().defined.insert(name.clone())
    }

    /// The variable for a function that later entries may redefine.
    pub(super) fn function_cell(&mut self, m: &mut Module, name: &str, function: ConstId) -> VarId {
        self.entries().functions.insert(name.into(), function);
        self.cell(m, name, Some(function))
    }

    /// The function that `name` is likely to stand for when the code runs, if this entry has it.
    pub(super) fn latest_definition(&self, name: &str) -> Option<ConstId> {
        let is_global = self.is_interactive() && self.scope.find(name).is_none();
        self.entries.as_ref().filter(|_| is_global)?.functions.get(name).copied()
    }

    /// Whether `name` has a meaning that methods of the current entry should replace.
    pub(super) fn gives_way_to_methods(&self, m: &Module, name: &str) -> bool {
        let is_generic = matches!(self.program.get(name),
            Some(&Global::Constant(constant)) if matches!(m[constant], Constant::Generic(_)));
        let is_earlier = self.entries.as_ref().is_some_and(|it| !it.defined.contains(name));
        self.is_interactive() && is_earlier && !is_generic && self.program.contains_key(name)
    }

    /// The variable for a definition of `name`. In the REPL, each name has only one.
    pub(super) fn cell(&mut self, m: &mut Module, name: &str, initial: Option<ConstId>) -> VarId {
        let is_interactive = self.is_interactive();
        if let Some(&cell) = is_interactive.then(|| self.entries().cells.get(name)).flatten() {
            initial.inspect(|&value| m.redefine_variable(cell, value));
            return cell;
        }
        let unique = m.fresh_name(name);
        let cell = m.variable(&unique, initial.unwrap_or(ConstId::UNBOUND));
        if is_interactive {
            self.entries().cells.insert(name.into(), cell);
        }
        cell
    }

    /// The variable of an undefined name, if a later entry could define it before this code runs.
    pub(super) fn awaited(&mut self, m: &mut Module, name: &str) -> Option<VarId> {
        let form = self.forms[self.form];
        let runs_later =
            matches!(form, Form::Method(..) | Form::Class(_)) || named_function(form).is_some();
        (self.is_interactive() && runs_later && !name.starts_with('%')).then(|| {
            self.entries().awaited.insert(name.into());
            self.cell(m, name, None)
        })
    }

    /// Shows the code that reads a name from its variable that the name is now a constant.
    pub(super) fn settle_names(&mut self, m: &mut Module) {
        let defined = self.entries.as_mut().map(|it| mem::take(&mut it.defined));
        for name in defined.into_iter().flatten() {
            if let Some(Global::Constant(constant)) = self.global(m, &name)
                && self.entries().cells.contains_key(&name)
            {
                self.cell(m, &name, Some(constant));
            }
        }
    }

    pub(super) fn define_code(&mut self, m: &mut Module, body: &'a Body) {
        if let Some(Statement::Expression(first)) = body.first() {
            go_to(m, first.at);
        }
        let shows_results = self.entries.as_ref().is_some_and(|it| it.shows_results);
        self.at_startup(m, Phase::Run, |t, b| {
            let values: Value = t.body(b, body, if shows_results { Want::All } else { Want::One });
            if shows_results {
                let results = b.rest(values, 0);
                t.call_implied(b, "%show", &[results]);
            }
        });
    }

    /// Whether no entry may override a method of the prelude, so that entries can inline it.
    pub(super) fn is_sealed(
        &self,
        m: &Module,
        name: &str,
        (method, signature): (&Function, &Signature),
    ) -> bool {
        use Builtin::{DoubleFloat, Integer, String, Vector};
        let is_basic = |ty: ConstId| {
            [Integer, DoubleFloat, Vector, String]
                .iter()
                .any(|&it| m[ty] == Constant::Class(it.into()))
        };
        let mut types = signature.required.iter().filter_map(|it| it.declared).peekable();
        self.entries.is_some()
            && self.in_prelude()
            && SEALED.contains(&name)
            && !method.mentions_next_method
            && types.peek().is_some()
            && types.all(is_basic)
    }
}
