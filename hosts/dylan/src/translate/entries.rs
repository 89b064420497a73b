//! Translating for the REPL, where each entry may redefine any name.
//!
//! Functions, variables and constants are top-level variables, so compiled code sees a new
//! definition. Beside each variable is a guard, with the type that an assignment must have now, or
//! #f if the name has become a constant. Classes, other types and generic functions stay
//! constants: to redefine one makes a new one.

use super::{
    Once, Phase, Translator, Want, check, declare,
    forms::{Forms, Kept, remains_of},
    globals::{Global, named_function},
    go_to,
};
use crate::syntax::{Body, Form, Function, Name, Statement};
use indexmap::IndexSet;
use milkwood::{
    Builder, Builtin, ConstId, Constant, Diagnostic, FuncId, Module, Signature, Value, VarId,
};
use rustc_hash::FxHashSet;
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
    /// The names that the current entry defines, and those that it uses before their definition.
    defined: IndexSet<Name>,
    awaited: IndexSet<Name>,
    shows_results: bool,
}

/// What earlier entries have defined.
pub struct Environment {
    translator: Translator<'static>,
    kept: Kept,
    /// How many forms there have been.
    count: usize,
}

/// An entry that has been translated, and has yet to [join](Environment::keep) its environment.
pub struct Addition {
    translator: Translator<'static>,
    forms: Vec<Form>,
}

impl Environment {
    /// Translates the prelude.
    pub fn new(m: &mut Module, prelude: Vec<Form>) -> Result<Self, Vec<Diagnostic>> {
        let mut translator = Translator::new(m, prelude.len());
        let before = translator.clone().with_forms(Forms::default());
        translator.entries = Some(Entries::default());
        translator.add_prelude_alone(m, &prelude)?;
        let mut environment = Self { translator: before, kept: Kept::new(), count: 0 };
        let translator = translator.with_forms(Forms::default());
        environment.keep(Addition { translator, forms: prelude });
        Ok(environment)
    }

    /// Has an entry run `forms`.
    pub fn translate(
        &self,
        m: &mut Module,
        forms: Vec<Form>,
        shows_results: bool,
    ) -> Result<Addition, Vec<Diagnostic>> {
        let mut t = self.translator.clone().with_forms(Forms::after(&self.kept, self.count));
        t.entries().shows_results = shows_results;
        t.add_forms(m, &forms)?;
        if !t.startup.is_empty() {
            t.run_as_entry(m);
        }
        Ok(Addition { translator: t.with_forms(Forms::default()), forms })
    }

    /// Returns the names that the entry uses but nothing defines yet.
    pub fn keep(&mut self, Addition { translator, forms }: Addition) -> IndexSet<Name> {
        self.translator = translator;
        let t = &mut self.translator;
        let untold = FxHashSet::from_iter(t.results.untold_forms());
        for form in forms {
            let remains = remains_of(form, untold.contains(&self.count));
            self.kept.extend(remains.map(|form| (self.count, form)));
            self.count += 1;
        }
        t.prelude.settle();
        t.program.settle();
        t.shapes.settle();
        t.results.settle();
        mem::take(&mut t.entries().awaited)
    }
}

impl<'a> Translator<'a> {
    pub(super) fn add_prelude_alone(
        &mut self,
        m: &mut Module,
        prelude: &'a [Form],
    ) -> Result<(), Vec<Diagnostic>> {
        (self.has_parts, self.needs_specialisers) = (true, true);
        self.add_forms(m, prelude)?;
        let start = self.gather_startup(m);
        m.add_initialiser(start);
        Ok(())
    }

    fn entries(&mut self) -> &mut Entries {
        self.entries.as_mut().expect("this is the REPL")
    }

    /// Whether what the current form defines may be redefined.
    pub(super) fn is_interactive(&self) -> bool {
        self.entries.is_some() && !self.in_prelude()
    }

    fn gather_startup(&mut self, m: &mut Module) -> FuncId {
        if let [(_, only)] = self.startup[..] {
            self.startup.clear();
            return only;
        }
        let function = declare(m, "top-level", Signature::objects(0).returning_nothing());
        self.define_startup(m, function, None);
        function
    }

    /// Each function that runs must be compiled, so all entries share the one that starts them.
    fn run_as_entry(&mut self, m: &mut Module) {
        let code = self.gather_startup(m);
        let (code, run) = (m.constant(Constant::Function(code)), self.implied(m, "%run-entry"));
        let (Some(Global::Variable { id, .. }), &Constant::Function(run)) =
            (self.within(0, |t| t.global(m, "%entry")), &m[run])
        else {
            panic!("the prelude has these")
        };
        m.redefine_variable(id, code);
        m.add_initialiser(run);
    }

    /// Notes a definition of `name`, and says whether it may replace the one that the name has.
    pub(super) fn may_redefine(&mut self, name: &Name) -> bool {
        self.is_interactive() && self.entries().defined.insert(name.clone())
    }

    /// The generic function that the program calls `name`.
    fn own_generic(&self, m: &Module, name: &str) -> Option<ConstId> {
        let &Global::Constant(constant) = self.program.get(name)? else { return None };
        matches!(m[constant], Constant::Generic(_)).then_some(constant)
    }

    /// The variable through which entries reach a generic function, in case its name comes to
    /// mean something else.
    pub(super) fn generic_variable(&mut self, m: &mut Module, name: &str) -> Option<VarId> {
        let generic = self.own_generic(m, name).filter(|_| self.is_interactive())?;
        let is_new = self.entries().defined.contains(name);
        Some(if is_new { m.define_top_level(name, generic) } else { m.top_level(name) })
    }

    /// Leaves compiled code with the old generic function, which has the methods that it needs.
    pub(super) fn retire_generic(&self, m: &mut Module, name: &str) {
        if self.is_interactive() && self.own_generic(m, name).is_some() {
            m.forget_top_level(name);
        }
    }

    /// The variable that an assignment to `name` writes, and its type.
    pub(super) fn assignable(
        &mut self,
        m: &mut Module,
        name: &str,
    ) -> Option<(VarId, Option<Once>)> {
        match self.global(m, name) {
            Some(Global::Variable { id, ty, assignable: true, .. }) => Some((id, ty)),
            Some(_) => None,
            None => {
                let variable = self.awaited(m, name)?;
                guard(m, name, ConstId::UNBOUND);
                Some((variable, None))
            }
        }
    }

    /// Checks a new value for a module variable, which has the type `ty` unless it is redefined.
    pub(super) fn check_assignment(
        &mut self,
        b: &mut Builder,
        name: &str,
        new: Value,
        ty: Option<Once>,
    ) -> Value {
        let guard = self.is_interactive().then(|| b.find_top_level(&guard_name(name))).flatten();
        let Some(guard) = guard else { return check(b, new, ty) };
        let likely = ty.and_then(Once::known).unwrap_or(b.class_type(Builtin::Object));
        let (ty, name) = (b.read(guard), b.symbol(name));
        let refuse = self.implied(b, "%refuse-assignment");
        b.guess(ty, likely, |b, ty| {
            b.if_else(ty, |b| b.check(new, ty), |b| b.call(refuse, &[name.into()]))
        })
    }

    /// Whether `name` has a meaning that methods of the current entry should replace.
    pub(super) fn gives_way_to_methods(&self, m: &Module, name: &str) -> bool {
        let is_generic = self.own_generic(m, name).is_some();
        let is_earlier = self.entries.as_ref().is_some_and(|it| !it.defined.contains(name));
        self.is_interactive() && is_earlier && !is_generic && self.program.contains_key(name)
    }

    /// The variable of an undefined name, if a later entry could define it before this code runs.
    pub(super) fn awaited(&mut self, m: &mut Module, name: &str) -> Option<VarId> {
        let form = self.forms.get(self.form)?;
        let runs_later =
            matches!(form, Form::Method(..) | Form::Class(_)) || named_function(form).is_some();
        (self.is_interactive() && runs_later && !name.starts_with('%')).then(|| {
            self.entries().awaited.insert(name.into());
            m.top_level(name)
        })
    }

    /// Shows compiled code which names are now constants, and no longer variables.
    pub(super) fn settle_names(&mut self, m: &mut Module) {
        let defined = self.entries.as_mut().map(|it| mem::take(&mut it.defined));
        for name in defined.into_iter().flatten() {
            let value = match self.global(m, &name) {
                Some(Global::Variable { assignable: true, .. }) => continue,
                Some(Global::Constant(constant)) => Some(constant),
                // It is no object, so older code cannot call it.
                Some(Global::CFunction(..)) => Some(ConstId::UNBOUND),
                _ => None,
            };
            let is_used = self.own_generic(m, &name).is_some() || m.find_top_level(&name).is_some();
            if let Some(value) = value.filter(|_| is_used) {
                m.define_top_level(&name, value);
            }
            if let Some(guard) = m.find_top_level(&guard_name(&name)) {
                m.redefine_variable(guard, ConstId::FALSE);
            }
        }
    }

    pub(super) fn define_code(&mut self, m: &mut Module, body: &'a Body) {
        if let Some(Statement::Expression(first)) = body.first() {
            go_to(m, first.at);
        }
        let shows_results = self.entries.as_ref().is_some_and(|it| it.shows_results);
        self.at_startup(m, Phase::Run, |t, b| {
            let values: Value =
                t.body(b, body, if shows_results { Want::All } else { Want::Nothing });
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
        self.has_parts
            && self.in_prelude()
            && SEALED.contains(&name)
            && !method.mentions_next_method
            && types.peek().is_some()
            && types.all(is_basic)
    }
}

/// The guard of a variable that later entries may redefine.
pub(super) fn guard(m: &mut Module, name: &str, first: ConstId) -> VarId {
    let name = guard_name(name);
    m.find_top_level(&name).unwrap_or_else(|| m.define_top_level(&name, first))
}

/// Errors show it as `name`.
fn guard_name(name: &str) -> String {
    format!("{name}#2")
}
