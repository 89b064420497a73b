//! Turns the forms of the prelude and of a program into a milkwood module.

mod blocks;
mod calls;
mod classes;
mod constants;
mod definitions;
mod expressions;
mod functions;
mod globals;
mod instances;
mod loops;
mod raw;
mod scope;

use crate::syntax::{Expression, Form, Name, Position};
use indexmap::IndexMap;
use milkwood::{
    Builder, ClassId, ConstId, Diagnostic, FuncId, GenericId, Module, Narrow, Problem, Signature,
    Type, Value, VarId,
};
use rustc_hash::FxHashMap;
use std::mem;

struct Translator<'a> {
    /// The prelude's forms, then the program's.
    forms: &'a [Form],
    prelude_length: usize,
    /// The index of the form that is being translated.
    form: usize,
    scope: scope::Scope,
    prelude: FxHashMap<Name, globals::Global<'a>>,
    program: FxHashMap<Name, globals::Global<'a>>,
    /// How the prelude's functions and all generic functions are called.
    shapes: FxHashMap<ConstId, globals::Shape>,
    /// By their specialisers, each with whether the prelude defined it.
    methods: IndexMap<(GenericId, Vec<Option<ConstId>>), (FuncId, bool)>,
    classes: classes::Classes,
    /// The variables that [`Translator::once`] has handed out, with their forms and values.
    unevaluated: Vec<(usize, VarId, &'a Expression)>,
    /// The functions that `main` calls, by form and by phase within it.
    startup: Vec<((usize, Phase), FuncId)>,
    /// Takes a closure and its specialisers, which it remembers if the program `needs_specialisers`.
    specialise: FuncId,
    needs_specialisers: bool,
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
    /// Takes the first.
    One,
    /// Takes them all.
    All,
    /// Returns them from the function.
    Tail,
}

/// Fills `module`. The first `prelude_length` forms are the prelude's.
pub fn translate(
    module: &mut Module,
    forms: &[Form],
    prelude_length: usize,
) -> Result<(), Vec<Diagnostic>> {
    let mut translator = Translator {
        forms,
        prelude_length,
        form: 0,
        scope: Default::default(),
        prelude: FxHashMap::default(),
        program: FxHashMap::default(),
        shapes: FxHashMap::default(),
        methods: IndexMap::new(),
        classes: Default::default(),
        unevaluated: Vec::new(),
        startup: Vec::new(),
        specialise: declare(module, "specialise", Signature::objects(2).returning_nothing()),
        needs_specialisers: false,
        diagnostics: Vec::new(),
    };
    let main = module.export("main", Signature::new([Type::Word; 0], [Narrow::I32]));
    translator.declare_names(module);
    translator.lay_out_classes(module);
    if translator.diagnostics.is_empty() {
        translator.define_forms(module);
        translator.define_makers(module);
        translator.finish(module, main);
    }
    let mut diagnostics = translator.diagnostics;
    diagnostics.sort_by_key(|d| d.place.as_ref().map(|at| (at.file.clone(), at.line, at.column)));
    diagnostics.dedup();
    if diagnostics.is_empty() { Ok(()) } else { Err(diagnostics) }
}

impl<'a> Translator<'a> {
    fn finish(&mut self, m: &mut Module, main: FuncId) {
        for (&(generic, _), &(method, _)) in &self.methods {
            m.add_method(generic, method);
        }
        let on_error = self.implied(m, "%on-error");
        if let milkwood::Constant::Function(function) = m[on_error] {
            m.set_error_function(function);
        }
        m.define(self.specialise, |b, arguments| {
            if self.needs_specialisers {
                self.call_implied(b, "%specialise", arguments);
            }
        });
        self.startup.sort_by_key(|&(order, _)| order);
        m.at(milkwood::Place::UNKNOWN);
        m.define(main, |b, _| {
            for &(_, function) in &self.startup {
                b.call(function, &[]);
            }
            Value::word(0)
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
        let place = m.place(at.file, at.line, at.column);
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
        if self == Self::One { self } else { Self::All }
    }

    fn deliver(self, b: &mut Builder, values: Value) -> Value {
        match self {
            Self::One => b.first(values),
            Self::All => values,
            Self::Tail => b.ret(&[values]),
        }
    }
}

/// Sets the place of the code and definitions that follow.
fn go_to(m: &mut Module, at: Position) {
    let place = m.place(at.file, at.line, at.column);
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
