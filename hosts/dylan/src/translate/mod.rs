//! Turns the forms of the prelude and of a program into a milkwood module.

mod blocks;
mod calls;
mod classes;
mod constants;
mod definitions;
mod entries;
mod expressions;
mod forms;
mod functions;
mod generics;
mod globals;
mod instances;
mod library;
mod limited;
mod loops;
mod raw;
mod results;
mod scope;
mod sealing;
mod shared;
mod slots;

pub use entries::Environment;

use crate::syntax::{Expression, Form, Name, Position};
use indexmap::IndexMap;
use milkwood::{
    Builder, ClassId, ConstId, Diagnostic, FuncId, GenericId, Module, Narrow, Problem, Signature,
    Type, Value, VarId,
};
use rustc_hash::FxHashMap;
use shared::{Overlay, Shared};
use std::mem;

type Specialisers = Vec<Option<ConstId>>;

#[derive(Clone)]
struct Translator<'a> {
    /// The prelude's forms, then the program's.
    forms: forms::Forms<'a>,
    prelude_length: usize,
    /// The index of the first form that is being added. The REPL has finished those before it.
    first_form: usize,
    /// The index of the form that is being translated.
    form: usize,
    scope: scope::Scope,
    prelude: Overlay<Name, globals::Global>,
    program: Overlay<Name, globals::Global>,
    /// The functions that still need their bodies, by the index of their form.
    functions: FxHashMap<usize, FuncId>,
    /// How the prelude's functions and all generic functions are called.
    shapes: Overlay<ConstId, generics::Shape>,
    /// By their specialisers, each with whether the prelude defined it.
    methods: IndexMap<(GenericId, Specialisers), (FuncId, bool)>,
    library: library::Library,
    classes: Shared<classes::Classes>,
    /// The values that `limited` has worked out for constants, by the index of their form.
    integers: FxHashMap<usize, i64>,
    /// How many constant expressions wait for the one that is being evaluated.
    constant_depth: usize,
    /// The variables that [`Translator::once`] has handed out, with their forms and values.
    unevaluated: Vec<(usize, VarId, &'a Expression)>,
    /// The functions that run the forms, by form and by phase within it.
    startup: Vec<((usize, Phase), FuncId)>,
    /// Takes a closure and its specialisers, which it remembers if the program `needs_specialisers`.
    specialise: FuncId,
    needs_specialisers: bool,
    /// Takes a closure and its result types, which it remembers if `add-method` may need them.
    note_closure_results: FuncId,
    results: results::Declarations,
    domains: Shared<Vec<sealing::Domain>>,
    /// The generic functions to which the new forms add methods as they run.
    late_generics: Vec<GenericId>,
    /// Whether the prelude is compiled before the program is known.
    has_parts: bool,
    /// Present in the REPL.
    entries: Option<entries::Entries>,
    diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    /// Computing the types and defaults that a definition mentions.
    Prepare,
    Run,
}

/// The value of an expression that is evaluated once.
#[derive(Clone, Copy)]
enum Once {
    Constant(ConstId),
    Variable(VarId),
}

/// What the context of an expression does with its values.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Want {
    /// Ignores them, so raw ones need no box.
    Nothing,
    /// Takes the first.
    One,
    /// Takes them all.
    All,
    /// Returns them from the function.
    Tail,
    /// Returns from a function that declares no results.
    Return,
}

/// Fills `module`. The first `prelude_length` forms are the prelude's.
pub fn translate(
    module: &mut Module,
    forms: &[Form],
    prelude_length: usize,
) -> Result<(), Vec<Diagnostic>> {
    Translator::new(module, prelude_length).add_main(module, forms)
}

/// Fills `module` with a part for the prelude, and one for any program.
pub fn translate_in_parts(
    module: &mut Module,
    prelude: &[Form],
    program: Option<&[Form]>,
) -> Result<(), Vec<Diagnostic>> {
    module.begin_part("prelude");
    let mut translator = Translator::new(module, prelude.len());
    translator.add_prelude_alone(module, prelude)?;
    program.map_or(Ok(()), |forms| {
        module.begin_part("program");
        translator.add_main(module, forms)
    })
}

impl<'a> Translator<'a> {
    fn add_main(&mut self, m: &mut Module, forms: &'a [Form]) -> Result<(), Vec<Diagnostic>> {
        let main = m.export("main", Signature::new([Type::Word; 0], [Narrow::I32]));
        self.add_forms(m, forms)?;
        self.define_startup(m, main, Some(Value::word(0)));
        Ok(())
    }

    fn new(m: &mut Module, prelude_length: usize) -> Self {
        classes::rename_builtins(m);
        Self {
            forms: Default::default(),
            prelude_length,
            first_form: 0,
            form: 0,
            scope: Default::default(),
            prelude: Overlay::default(),
            program: Overlay::default(),
            functions: FxHashMap::default(),
            shapes: Overlay::default(),
            methods: IndexMap::new(),
            library: Default::default(),
            classes: Default::default(),
            integers: FxHashMap::default(),
            constant_depth: 0,
            unevaluated: Vec::new(),
            startup: Vec::new(),
            specialise: declare(m, "%note-specialisers", Signature::objects(2).returning_nothing()),
            needs_specialisers: false,
            note_closure_results: declare(
                m,
                "%note-results",
                Signature::objects(2).returning_nothing(),
            ),
            results: Default::default(),
            domains: Shared::default(),
            late_generics: Vec::new(),
            has_parts: false,
            entries: None,
            diagnostics: Vec::new(),
        }
    }

    /// The same translator between two entries, when nothing else in it refers to a form. The tables
    /// that are empty then start afresh, as copying one takes time for all the room that it has had.
    fn with_forms(self, forms: forms::Forms<'_>) -> Translator<'_> {
        Translator {
            forms,
            prelude_length: self.prelude_length,
            first_form: self.first_form,
            form: self.form,
            scope: Default::default(),
            prelude: self.prelude,
            program: self.program,
            functions: FxHashMap::default(),
            shapes: self.shapes,
            methods: self.methods,
            library: self.library,
            classes: self.classes,
            integers: FxHashMap::default(),
            constant_depth: self.constant_depth,
            unevaluated: Vec::new(),
            startup: self.startup,
            specialise: self.specialise,
            needs_specialisers: self.needs_specialisers,
            note_closure_results: self.note_closure_results,
            results: self.results,
            domains: self.domains,
            late_generics: self.late_generics,
            has_parts: self.has_parts,
            entries: self.entries,
            diagnostics: self.diagnostics,
        }
    }

    fn add_forms(&mut self, m: &mut Module, forms: &'a [Form]) -> Result<(), Vec<Diagnostic>> {
        self.first_form = self.forms.len();
        self.integers.clear();
        self.forms.extend(forms);
        self.index_library();
        self.find_promises();
        self.declare_names(m);
        self.lay_out_classes(m);
        if self.diagnostics.is_empty() {
            self.find_domains(m);
            self.define_forms(m);
            self.define_domains(m);
            self.settle_names(m);
            self.tell_results(m);
            if self.first_form == 0 {
                self.finish_prelude(m);
            }
            self.define_wanted(m);
            self.define_makers(m);
            while self.define_wanted(m) {
                self.define_makers(m);
            }
            // The prelude's come first, however late they were wanted.
            self.methods.sort_by_cached_key(|_, &(_, is_prelude)| !is_prelude);
            for ((generic, _), (method, _)) in mem::take(&mut self.methods) {
                m.add_method(generic, method);
            }
        }
        let mut diagnostics = mem::take(&mut self.diagnostics);
        diagnostics
            .sort_by_key(|d| d.place.as_ref().map(|at| (at.file.clone(), at.line, at.column)));
        diagnostics.dedup();
        if diagnostics.is_empty() { Ok(()) } else { Err(diagnostics) }
    }

    /// The forms that are being added, with their indices.
    fn new_forms(&self) -> Vec<(usize, &'a Form)> {
        self.forms.from(self.first_form).collect()
    }

    fn finish_prelude(&mut self, m: &mut Module) {
        let on_error = self.implied(m, "%on-error");
        if let milkwood::Constant::Function(function) = m[on_error] {
            m.set_error_function(function);
        }
        m.define(self.specialise, |b, arguments| {
            if self.needs_specialisers {
                self.call_implied(b, "%specialise", arguments);
            }
        });
        m.define(self.note_closure_results, |b, arguments| {
            if self.results.are_needed || self.has_parts {
                self.call_implied(b, "%declare-results", arguments);
            }
        });
    }

    /// Has `function` run the forms that have been added.
    fn define_startup(&mut self, m: &mut Module, function: FuncId, result: Option<Value>) {
        self.startup.sort_by_key(|&(order, _)| order);
        m.at(milkwood::Place::UNKNOWN);
        m.define(function, |b, _| {
            for (_, function) in self.startup.drain(..) {
                b.call(function, &[]);
            }
            b.ret(result.as_slice())
        });
    }

    fn in_prelude(&self) -> bool {
        self.form < self.prelude_length
    }

    /// Runs `work` at the top level of another form.
    fn within<T>(&mut self, form: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (mem::replace(&mut self.form, form), mem::take(&mut self.scope));
        let result = work(self);
        (self.form, self.scope) = outer;
        result
    }

    /// Has the program run what `build` writes when it reaches the current form.
    fn at_startup(
        &mut self,
        m: &mut Module,
        phase: Phase,
        build: impl FnOnce(&mut Self, &mut Builder),
    ) {
        let function = declare(m, "top-level", Signature::objects(0).returning_nothing());
        m.define(function, |b, _| build(self, b));
        self.startup.push(((self.form, phase), function));
    }

    /// Has `expression` evaluated when compiling, else when the program reaches the current form.
    fn once(&mut self, m: &mut Module, name: &str, expression: &'a Expression) -> Once {
        self.constant(m, expression).map(Once::Constant).unwrap_or_else(|| {
            let name = m.fresh_name(name);
            let variable = m.variable(&name, ConstId::UNBOUND);
            self.unevaluated.push((self.form, variable, expression));
            Once::Variable(variable)
        })
    }

    /// Records a mistake, and returns a value with which to go on and find others.
    fn report(&mut self, m: &mut Module, problem: Problem, at: Position, message: String) -> Value {
        let place = at.place(m);
        self.diagnostics.push(m.diagnostic(problem, place, message));
        Value::FALSE
    }

    fn implied_class(&mut self, m: &mut Module, name: &str) -> ClassId {
        let class = self.implied(m, name);
        constants::as_class(m, class).expect("the prelude defines this class")
    }
}

impl Once {
    fn known(self) -> Option<ConstId> {
        if let Self::Constant(constant) = self { Some(constant) } else { None }
    }

    fn get(self, b: &mut Builder) -> Value {
        match self {
            Self::Constant(constant) => constant.into(),
            Self::Variable(variable) => b.read(variable),
        }
    }
}

impl Want {
    /// The same, for values that must wait while other code runs.
    fn held(self) -> Self {
        match self {
            Self::Nothing | Self::Return => Self::Nothing,
            Self::One => Self::One,
            Self::All | Self::Tail => Self::All,
        }
    }

    fn ignores(self) -> bool {
        matches!(self, Self::Nothing | Self::Return)
    }

    fn deliver(self, b: &mut Builder, values: Value) -> Value {
        match self {
            Self::Nothing | Self::One => b.first(values),
            Self::All => values,
            Self::Tail | Self::Return => b.ret(&[values]),
        }
    }
}

/// Sets the place of the code and definitions that follow.
fn go_to(m: &mut Module, at: Position) {
    let place = at.place(m);
    m.at(place);
}

/// Declares a function whose name others may share.
fn declare(m: &mut Module, name: &str, signature: Signature) -> FuncId {
    let name = m.fresh_name(name);
    m.function(&name, signature)
}

/// Checks `value` against a type, if there is one.
fn check(b: &mut Builder, value: Value, ty: Option<Once>) -> Value {
    ty.map(|ty| ty.get(b)).map_or(value, |ty| b.check(value, ty))
}

/// The value of a keyword parameter if it was given, else what `default` builds.
fn given_or(b: &mut Builder, given: Value, default: impl FnOnce(&mut Builder) -> Value) -> Value {
    let is_given = b.is_bound(given);
    b.if_else(is_given, |_| given, |b| default(b))
}
