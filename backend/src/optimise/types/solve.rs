//! Analyses functions, starting from the roots, until no fact grows.

use super::{
    Analysis, Facts, Key, Ty,
    calls::Arguments,
    facts::{Mode, Reader, Work},
};
use crate::{
    Builtin, ConstId, Constant, FuncId,
    ir::{Cfg, Linkage},
    optimise::program::Program,
};
use std::rc::Rc;

/// How deeply analyses of newly reached functions nest before they are queued instead.
const DEEPEST: usize = 24;

/// Infers the facts, and drops the methods that apply to no call.
pub(crate) fn infer(program: &mut Program) -> Facts {
    let _span = tracing::info_span!("infer").entered();
    let mut facts = Facts::intraprocedural(program);
    // Other modules can do anything with what an open one has.
    if program.module.is_open() || !program.has_objects() {
        return facts;
    }
    facts.mode = Mode::Learning;
    for (function, data) in &program.module.functions {
        if let Some(body) = &data.body {
            facts.work.shapes.insert(function, (body.size(), Rc::new(Cfg::new(body))));
        }
    }
    let (module, hierarchy) = (&program.module, &program.hierarchy);
    let mut analysis = Analysis { module, hierarchy, facts: &mut facts };
    analysis.start(program);
    while let Some((_, reader)) = analysis.facts.work.queue.pop_first() {
        analysis.analyse(reader);
    }
    (facts.mode, facts.work) = (Mode::Known, Work::default());
    for (generic, data) in &mut program.module.generics {
        data.methods.retain(|&method| facts.applicable.contains(&(generic, method)));
        facts.entered.extend(data.methods.iter().copied());
    }
    facts
}

impl Analysis<'_> {
    fn start(&mut self, program: &Program) {
        let u = self.facts.universe.clone();
        // Anyone can make instances of these, and they hold nothing that the program put there.
        let holds_objects = [Builtin::Vector, Builtin::Generic, Builtin::Exit, Builtin::Function];
        let plain = Builtin::ALL.iter().filter(|class| !holds_objects.contains(class));
        let mut escaped = u.of_classes(plain.map(|&class| class.into()));
        for class in [Builtin::Vector, Builtin::Generic] {
            let general = u
                .sets
                .members(u.of_class(class))
                .take(1)
                .map(|abstract_object| abstract_object..abstract_object + 1);
            escaped = u.sets.union(escaped, u.sets.ranges(general));
        }
        if program.usage.extends_classes {
            let classes = self.module.classes.iter();
            let named = classes.filter(|(class, data)| !data.hidden && class.builtin().is_none());
            let named: Vec<_> = named.map(|(class, _)| class).collect();
            escaped = u.sets.union(escaped, u.of_classes(named));
        }
        self.escape(u.ty(escaped));
        // The runtime hands these to an error function, so all of them can be met with.
        for &constant in &program.usage.constants {
            self.constant(constant);
        }
        self.facts.work.enqueue(None);
    }

    /// Has a function analysed, because it has new arguments.
    pub(super) fn schedule(&mut self, function: FuncId) {
        let work = &self.facts.work;
        let is_free = work.active.len() < DEEPEST && !work.active.contains(&Some(function));
        // Its caller cannot go on until it is known to return.
        if is_free && !self.facts.has_results(function) {
            self.facts.work.queue.remove(&self.facts.work.entry(Some(function)));
            self.analyse(Some(function));
        } else {
            self.facts.work.enqueue(Some(function));
        }
    }

    fn analyse(&mut self, reader: Reader) {
        self.facts.work.active.push(reader);
        let outer_steps = std::mem::take(&mut self.facts.work.steps);
        match reader {
            Some(function) => {
                let body = self.module.functions[function].body.as_ref();
                if let Some((body, (_, cfg))) =
                    body.zip(self.facts.work.shapes.get(&function).cloned())
                {
                    let returns = self.type_body(function, body, &cfg).returns;
                    self.facts.learn_many(Key::Results(function), &returns);
                }
            }
            None => self.analyse_outside(),
        }
        let work = &mut self.facts.work;
        let steps = std::mem::replace(&mut work.steps, outer_steps);
        work.charge(reader, steps);
        work.active.pop();
    }

    /// Does everything that code outside the module could do with what has escaped.
    fn analyse_outside(&mut self) {
        let (module, u) = (self.module, self.facts.universe.clone());
        let escaped = self.facts.get(Key::Escaped);
        for (function, data) in module.functions.iter().filter(|f| f.1.linkage == Linkage::Export) {
            let arguments: Vec<_> = data.parameter_types().map(|ty| self.outside(ty)).collect();
            let results = self.call(function, &arguments);
            self.escape(u.from(&results, 0));
        }
        for function in module.startup.functions() {
            self.invoke(u.constant(module, function), Arguments { fixed: &[], more: None });
        }
        if let Some(function) = module.error_function {
            self.call_error_function(function);
        }
        let results = self.invoke(escaped, Arguments { fixed: &[], more: Some(escaped) });
        self.escape(u.from(&results, 0));
        for abstract_object in
            u.sets.members(u.sets.intersection(escaped.set, u.of_class(Builtin::Generic)))
        {
            let methods = self.methods_of(abstract_object);
            self.escape(methods);
        }
        let hidden = u.classes(escaped.set).filter(|&class| module.classes[class].hidden);
        let open = u.without(escaped, u.of_classes(hidden));
        let contents = self.load_anywhere(open);
        self.escape(contents);
        self.store_anywhere(open, escaped);
    }

    fn call_error_function(&mut self, function: ConstId) {
        let u = self.facts.universe.clone();
        if let Constant::Function(function) = self.module[function] {
            // A failed dispatch passes its arguments in a vector of the runtime's making.
            let arguments: [Ty; 3] = [u.instances(Builtin::Symbol), u.anything(), u.anything()];
            self.facts.learn(Key::Elements(u.failed_arguments()), u.anything());
            self.enter(function, Arguments { fixed: &arguments, more: None });
        }
    }
}
