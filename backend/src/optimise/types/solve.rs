//! Analyses functions, starting from the roots, until no fact grows.

use super::{
    Analysis, Facts, Key, Ty,
    calls::Arguments,
    facts::Mode,
    flow::Reach,
    queue::{Reader, Task},
};
use crate::{
    Builtin, ConstId, Constant, FuncId,
    ir::{Cfg, Linkage},
    optimise::program::Program,
};
use std::rc::Rc;

/// How deeply analyses of newly reached functions nest before they are queued instead.
const DEEPEST: usize = 32;
/// After this many analyses, a large function is analysed past what seems not to return. Else each
/// of its statements could wait for another analysis.
const PATIENCE: u32 = 8;
const LARGE: usize = crate::threshold(256);
/// The [coarseness](Facts::coarseness) from which functions read no facts, so that none is
/// analysed more than once again.
const BLIND: u32 = 6;

/// Infers the facts, and drops the methods that apply to no call.
pub(crate) fn infer(program: &mut Program) -> Facts {
    let _span = tracing::info_span!("infer").entered();
    let mut facts = Facts::intraprocedural(program);
    if !program.has_objects() {
        return facts;
    }
    facts.mode = Mode::Learning;
    for (function, data) in &program.module.functions {
        if let Some(body) = &data.body {
            facts.queue.set_size(Reader::new(Task::Function(function)), body.size());
        }
    }
    let (module, hierarchy) = (&program.module, &program.hierarchy);
    let mut analysis = Analysis { module, hierarchy, facts: &mut facts };
    let is_part = module.is_open();
    match is_part {
        true => analysis.start_part(program),
        false => analysis.start(program),
    }
    while let Some(reader) = analysis.facts.queue.pop() {
        analysis.facts.coarseness = analysis.facts.queue.overrun(reader);
        match reader.task() {
            Task::Shared(id) if !analysis.facts.is_read(Key::SharedResults(id)) => {
                analysis.facts.queue.suspend(reader)
            }
            _ => analysis.analyse(reader),
        }
    }
    facts.mode = Mode::Known;
    (facts.queue, facts.shared, facts.indices, facts.cfgs) = Default::default();
    for (generic, data) in program.module.generics.iter_mut().filter(|_| !is_part) {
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
        self.facts.queue.push(Reader::new(Task::Outside));
    }

    /// Has a function analysed, because it has new arguments.
    pub(super) fn schedule(&mut self, function: FuncId) {
        let reader = Reader::new(Task::Function(function));
        // Its caller cannot go on until it is known to return.
        match self.facts.has_results(function) {
            true => self.facts.queue.push(reader),
            false => self.analyse_soon(reader),
        }
    }

    pub(super) fn analyse_soon(&mut self, reader: Reader) {
        let queue = &mut self.facts.queue;
        match queue.depth() < DEEPEST && !queue.is_active(reader) {
            true => self.analyse(reader),
            false => queue.push(reader),
        }
    }

    fn analyse(&mut self, reader: Reader) {
        let earlier = self.facts.queue.begin(reader);
        let outer_is_blind = std::mem::take(&mut self.facts.is_blind);
        match reader.task() {
            Task::Function(function) => self.analyse_function(function, earlier),
            Task::Shared(id) => self.analyse_shared(id),
            Task::Outside => self.analyse_outside(),
        }
        self.facts.is_blind = outer_is_blind;
        self.facts.queue.end();
    }

    fn analyse_function(&mut self, function: FuncId, earlier_analyses: u32) {
        let Some(body) = &self.module.functions[function].body else { return };
        self.facts.is_blind = self.facts.coarseness >= BLIND && earlier_analyses >= PATIENCE;
        let is_impatient = earlier_analyses >= PATIENCE && body.size() >= LARGE;
        let reach = if is_impatient { Reach::PastDeadEnds } else { Reach::Exact };
        let cfg = self.facts.cfgs[function].get_or_insert_with(|| Rc::new(Cfg::new(body))).clone();
        let returns = self.type_body_with(function, body, &cfg, reach).returns;
        self.facts.learn_many(Key::Results(function), &returns);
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
        for generic in u.sets.members(u.within(escaped, u.of_class(Builtin::Generic)).set) {
            let methods = self.methods_of(generic);
            self.escape(methods);
        }
        let open = u.without(escaped, u.hidden);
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
