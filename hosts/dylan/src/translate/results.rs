//! Result declarations: a method's must fit its generic function's, and one that has none takes
//! those. The back end knows nothing of them at run time, so the prelude is told when it asks.

use super::{
    Phase, Translator, Want,
    calls::emit,
    globals::Global,
    go_to,
    shared::{Overlay, Shared},
};
use crate::syntax::{Expression, Form, Function, Kind, Variables};
use milkwood::{
    Builder, Builtin, Cause, ConstId, Constant, FuncId, GenericId, Module, Problem, Signature,
    Value,
};
use std::mem;

/// Each is known by the index of the form that has it.
#[derive(Clone, Default)]
pub struct Declarations {
    of_generics: Overlay<GenericId, usize>,
    /// Those of constant functions that the prelude has not been told: new ones, and settled ones.
    untold: Vec<(usize, Constant)>,
    long_untold: Shared<Vec<(usize, Constant)>>,
    /// Whether a program's `define generic` has any.
    pub are_promised: bool,
    /// Whether the program names `add-method`.
    pub are_needed: bool,
}

impl Declarations {
    /// The forms whose results have been noted since it was last settled, and are still untold.
    pub fn untold_forms(&self) -> impl Iterator<Item = usize> {
        self.untold.iter().map(|&(form, _)| form)
    }

    pub fn settle(&mut self) {
        self.of_generics.settle();
        self.long_untold.append(&mut self.untold);
    }
}

impl<'a> Translator<'a> {
    /// Notes whether the forms that are being added have a generic function with results.
    pub(super) fn find_promises(&mut self) {
        self.results.are_promised |= self
            .new_forms()
            .iter()
            .any(|(_, form)| matches!(form, Form::Generic(_, Function { results: Some(_), .. })));
    }

    /// Notes that `function` has the results, if any, that `form` declares.
    pub(super) fn note_results(&mut self, function: Constant, form: usize) {
        if self.in_prelude() || self.forms.head(form).results.is_none() {
            return;
        }
        if let Constant::Generic(generic) = function {
            self.results.of_generics.insert(generic, form);
        }
        self.results.untold.push((form, function));
    }

    /// Notes the results of the current `define method`.
    pub(super) fn note_method_results(&mut self, generic: GenericId, method: FuncId) {
        let inherits = self.forms.head(self.form).results.is_none();
        let outer = self.results.of_generics.get(&generic).copied().filter(|_| inherits);
        self.note_results(Constant::Function(method), outer.unwrap_or(self.form));
    }

    fn generic_results(&self, generic: GenericId) -> Option<&'a Variables> {
        self.forms.head(*self.results.of_generics.get(&generic)?).results.as_ref()
    }

    /// The result types of `generic`, if a signature can express them.
    pub(super) fn promised_results(
        &mut self,
        m: &mut Module,
        generic: GenericId,
    ) -> Option<Vec<Option<ConstId>>> {
        let results = self.generic_results(generic)?;
        self.static_results(m, results)
    }

    /// Checks the results of a `define method`, and returns those that it has in effect.
    pub(super) fn method_results(
        &mut self,
        m: &mut Module,
        name: &str,
        generic: GenericId,
        method: &'a Function,
    ) -> Option<&'a Variables> {
        let (own, outer) = match (&method.results, self.generic_results(generic)) {
            (Some(own), Some(outer)) => (own, outer),
            (own, outer) => return own.as_ref().or(outer),
        };
        match self.fits(m, own, outer) {
            Some(true) => {}
            Some(false) => {
                let message =
                    format!("the results of this method do not fit those of the generic `{name}`");
                self.report(m, Problem::Type, method.at, message);
            }
            None => self.at_startup(m, Phase::Run, |t, b| {
                let types = [own, outer].map(|results| t.result_types(b, results));
                go_to(b, method.at);
                let misfit = t.call_implied(b, "%results-misfit?", &types);
                let [generic, name] = [b.constant(Constant::Generic(generic)), b.symbol(name)];
                b.when(misfit, |b| b.signal(Cause::IncongruentMethod, generic.into(), name.into()));
            }),
        }
        Some(own)
    }

    /// Whether `own` fits `outer`, if that is plain without running the program.
    fn fits(&mut self, m: &mut Module, own: &'a Variables, outer: &'a Variables) -> Option<bool> {
        let counts = own.fixed.len().cmp(&outer.fixed.len());
        if counts.is_lt() || (outer.rest.is_none() && (counts.is_gt() || own.rest.is_some())) {
            return Some(false);
        }
        let object = m.class_type(Builtin::Object);
        for (own, outer) in own.iter().zip(outer.fixed.iter().chain(outer.rest.iter().cycle())) {
            let [own, outer] = [self.static_type(m, own)?, self.static_type(m, outer)?];
            if !m.is_subtype(own.unwrap_or(object), outer.unwrap_or(object))? {
                return Some(false);
            }
        }
        Some(true)
    }

    /// A vector of the type of the `#rest` results, or #f, and then those of the others.
    fn result_types(&mut self, b: &mut Builder, results: &'a Variables) -> Value {
        let object = b.class_type(Builtin::Object).into();
        let mut ty = |result| self.declared_type(b, result).unwrap_or(object);
        let rest = results.rest.as_ref().map_or(Value::FALSE, &mut ty);
        let types: Vec<_> = [rest].into_iter().chain(results.fixed.iter().map(ty)).collect();
        b.make(Builtin::Vector, &[], &types)
    }

    /// Tells the prelude the results of a closure, if a generic function might refuse it.
    pub(super) fn tell_closure_results(
        &mut self,
        b: &mut Builder,
        closure: Value,
        results: Option<&'a Variables>,
    ) {
        if let Some(results) = results.filter(|_| self.results.are_promised && !self.in_prelude()) {
            let types = self.result_types(b, results);
            b.call(self.note_closure_results, &[closure, types]);
        }
    }

    /// Tells the prelude the results of the constant functions, once it needs them.
    pub(super) fn tell_results(&mut self, m: &mut Module) {
        if !(self.results.are_needed && self.results.are_promised) {
            return;
        }
        let earlier = mem::take(&mut self.results.long_untold);
        for (form, function) in earlier.iter().cloned().chain(mem::take(&mut self.results.untold)) {
            let Some(results) = &self.forms.head(form).results else { continue };
            let function = m.constant(function);
            let signature = Signature::taking([m.constant(Constant::Singleton(function))]);
            self.within(form, |t| {
                t.generate_method(m, "%result-types", signature, |t, b, _| {
                    t.result_types(b, results)
                })
            });
        }
    }

    /// `add-method(generic, method ... end)`, whose method takes the results of the generic.
    pub(super) fn add_literal_method(
        &mut self,
        b: &mut Builder,
        callee: &'a Expression,
        arguments: &'a [Expression],
        want: Want,
    ) -> Option<Value> {
        let [
            Expression { kind: Kind::Name(name), .. },
            Expression { kind: Kind::Method(method), .. },
        ] = arguments
        else {
            return None;
        };
        if self.prelude_name(callee)? != "add-method" || self.scope.find(name).is_some() {
            return None;
        }
        let Global::Constant(constant) = self.global(b, name)? else { return None };
        let Constant::Generic(generic) = b[constant] else { return None };
        let results = method.results.as_ref().or(self.generic_results(generic));
        let (add, generic) = (self.value(b, callee), self.value(b, &arguments[0]));
        let method = self.anonymous_method(b, method, results);
        go_to(b, callee.at);
        Some(emit(b, add.into(), &[generic, method], want))
    }
}
