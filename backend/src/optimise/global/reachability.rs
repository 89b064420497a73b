//! Finds what a program can reach, and drops the other functions and methods.

use crate::{
    Builtin, Cause, ClassId, ConstId, Constant, FuncId, GenericId, SlotId, VarId,
    ir::{Immediate, Linkage, Module, Op, Operand, TerminatorKind},
    optimise::program::Program,
};
use cranelift_entity::{EntitySet, SecondaryMap};
use indexmap::IndexSet;
use milkwood_primitives::{Kind, Role};
use milkwood_runtime::abi::Payload;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// How the reachable code uses the module.
#[derive(Default)]
pub(in crate::optimise) struct Usage {
    pub functions: EntitySet<FuncId>,
    /// How many direct calls name each function.
    pub calls: SecondaryMap<FuncId, u32>,
    /// The classes that may have direct instances.
    pub instantiated: EntitySet<ClassId>,
    /// The slots that an instruction writes.
    pub stored: EntitySet<SlotId>,
    pub constants: IndexSet<ConstId, FxBuildHasher>,
    /// The classes of the methods that a primitive or an error can take out of their generic
    /// functions.
    pub listed_methods: Vec<ClassId>,
    pub extends_classes: bool,
    pub changes_methods: bool,
    pub starts_threads: bool,
    pub has_coroutines: bool,
    /// What atomic operations work on, which stays one word.
    pub atomic_slots: EntitySet<SlotId>,
    pub atomic_variables: EntitySet<VarId>,
}

impl Program<'_> {
    /// Whether several threads may run the code. That of an open program cannot tell.
    pub fn is_threaded(&self) -> bool {
        let is_whole = !self.module.is_open() && !self.module.is_resident();
        self.settings.shared_heap || (is_whole && self.usage.starts_threads)
    }

    /// Whether anything but a direct call can run `function`.
    pub fn is_address_taken(&self, function: FuncId) -> bool {
        let data = &self.module.functions[function];
        let is_object = data.class.is_some_and(|class| self.usage.instantiated.contains(class));
        data.linkage != Linkage::Internal
            || self.module.is_root(function)
            || (is_object && !(self.module.is_resident() && data.is_opaque))
    }
}

pub(in crate::optimise) fn run(program: &mut Program) {
    let mut search = Search::new(program);
    while let Some(function) = search.next(program) {
        search.scan(program, function);
    }
    search.finish(program);
}

/// A walk from the roots. Its user may change each function before it is scanned.
#[derive(Default)]
pub(in crate::optimise) struct Search {
    usage: Usage,
    functions: Vec<FuncId>,
    scanned_constants: usize,
    /// Classes that have instances, or that the program can get hold of as objects.
    inhabited: EntitySet<ClassId>,
    visible: EntitySet<ClassId>,
    /// Methods that cannot apply until something is found.
    waiting: FxHashMap<Need, Vec<(GenericId, FuncId)>>,
    candidates: Vec<(GenericId, FuncId)>,
    methods: FxHashSet<(GenericId, FuncId)>,
    /// Generic functions that are used as values, which an opaque primitive could list.
    passed: EntitySet<GenericId>,
    reflects: bool,
    /// Whether an error can hand the program any generic function that it calls, and any method.
    meets_generics: bool,
    meets_methods: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Need {
    Instance(ClassId),
    Class(ClassId),
}

impl Search {
    pub fn new(program: &Program) -> Self {
        let mut search = Self::default();
        for &builtin in Builtin::ALL.iter().filter(|builtin| !builtin.is_abstract()) {
            search.instantiate(program, builtin.into());
        }
        let module = &program.module;
        for (function, data) in &module.functions {
            if data.linkage == Linkage::Export {
                search.reach(function);
            }
        }
        let exported = module.globals.values().filter(|global| global.linkage == Linkage::Export);
        search.usage.constants.extend(exported.flat_map(|global| global.initial.constants()));
        if let Some(function) = module.error_function {
            search.usage.constants.insert(function);
            let payloads = Cause::ALL.iter().flat_map(|cause| cause.payloads());
            payloads.for_each(|(_, payload)| search.expect(payload));
        }
        search.usage.constants.extend(module.startup.functions());
        if let Some(open) = &module.open {
            (search.usage.extends_classes, search.usage.changes_methods) = (true, true);
            search.usage.constants.extend(&open.roots);
            let own = open.exports.classes.iter().copied();
            let own = own.filter(|&class| module.classes[class].hidden);
            for class in own.chain(module.classes.keys().filter(|&class| module.may_meet(class))) {
                search.instantiate(program, class);
            }
        }
        if module.is_resident() {
            (search.usage.extends_classes, search.usage.changes_methods) = (true, true);
            module.root().into_iter().for_each(|(root, _)| search.reach(root));
            let named =
                module.classes.iter().filter(|it| it.1.calls.is_none() && !it.1.is_abstract);
            named.for_each(|(class, _)| search.instantiate(program, class));
        }
        search
    }

    /// Allows for something that the error function receives.
    fn expect(&mut self, payload: Payload) {
        match payload {
            // These are in the code or its signatures, or of a built-in class.
            Payload::Nothing | Payload::Operand | Payload::Count | Payload::Type => {}
            Payload::Arguments => {}
            Payload::Callee => (self.meets_generics, self.meets_methods) = (true, true),
            Payload::Method => self.meets_methods = true,
        }
    }

    /// The next function to scan.
    pub fn next(&mut self, program: &Program) -> Option<FuncId> {
        loop {
            if let Some(function) = self.functions.pop() {
                return Some(function);
            } else if let Some(&constant) = self.usage.constants.get_index(self.scanned_constants) {
                self.scanned_constants += 1;
                self.scan_constant(program, constant);
            } else if let Some((generic, method)) = self.candidates.pop() {
                self.consider(program, generic, method);
            } else if !self.release_methods() {
                return None;
            }
        }
    }

    pub fn scan(&mut self, program: &Program, function: FuncId) {
        let module = &program.module;
        let data = &module.functions[function];
        self.usage.constants.extend(data.signature.declared_types());
        self.usage.constants.extend(data.signature.keyword_symbols());
        let Some(body) = &data.body else { return };
        self.usage.constants.extend(body.uses().filter_map(Operand::constant));
        for (op, operands) in body.operations() {
            let arguments = &operands[usize::from(matches!(op, Op::Invoke | Op::Apply))..];
            self.pass(program, arguments.iter().filter_map(|operand| operand.constant()));
            self.scan_op(program, op);
        }
        for terminator in body.blocks.values().map(|block| &block.terminator) {
            if let (TerminatorKind::Match(cases), true) = (&terminator.kind, module.is_resident()) {
                self.usage.constants.extend(cases);
            }
            if !matches!(terminator.kind, TerminatorKind::TailCall(_) | TerminatorKind::Signal(_)) {
                self.pass(program, terminator.uses().filter_map(Operand::constant));
            }
        }
    }

    pub fn finish(mut self, program: &mut Program) {
        let is_resident = program.module.is_resident();
        for (function, data) in &mut program.module.functions {
            // Its body will be fitted to the direct calls, though its closures may still be met.
            let is_object = data.class.is_some_and(|it| self.usage.instantiated.contains(it));
            data.is_opaque |= is_resident && !is_object;
            if !self.usage.functions.contains(function) {
                data.body = None;
            }
        }
        for (generic, data) in &mut program.module.generics {
            data.methods.retain(|&method| self.methods.contains(&(generic, method)));
        }
        let module = &program.module;
        for (generic, data) in &module.generics {
            if self.meets_methods || self.keeps_all_methods(generic) {
                let classes = data.methods.iter().filter_map(|&it| module.functions[it].class);
                self.usage.listed_methods.extend(classes);
            }
        }
        program.usage = self.usage;
    }

    fn scan_op(&mut self, program: &Program, op: Op) {
        self.usage.stored.extend(op.written_slot());
        self.usage.has_coroutines |= op == Op::ResumeCoroutine;
        if op.is_atomic() {
            self.usage.atomic_slots.extend(op.slot());
            self.usage.atomic_variables.extend(op.written_variable());
        }
        match op.immediate() {
            Immediate::Function(callee) => {
                self.usage.calls[callee] += 1;
                self.reach(callee);
            }
            Immediate::Class(class) => self.instantiate(program, class),
            Immediate::Variable(variable) => {
                self.hold(program, &[program.module.variables[variable].initial]);
            }
            Immediate::Primitive(primitive) => match program.module.primitives[primitive].role {
                Role::ExtendsClasses => self.usage.extends_classes = true,
                Role::StartsThread => self.usage.starts_threads = true,
                Role::AddsMethod | Role::RemovesMethod => {
                    (self.usage.changes_methods, self.reflects) = (true, true)
                }
                Role::Opaque => {
                    let parameters = &program.module.primitives[primitive].parameters;
                    self.reflects |=
                        parameters.iter().any(|(_, it)| matches!(it, Kind::Object | Kind::Rest));
                }
                _ => {}
            },
            Immediate::None
            | Immediate::Slot(_)
            | Immediate::Index(_)
            | Immediate::Cause(_)
            | Immediate::Binding(_) => {}
        }
    }

    fn scan_constant(&mut self, program: &Program, constant: ConstId) {
        let module = &program.module;
        match &module[constant] {
            Constant::Code(function) => self.reach(*function),
            Constant::Address(global) => {
                self.hold(program, module.globals[*global].initial.constants())
            }
            Constant::Generic(generic) => {
                let data = &module.generics[*generic];
                let declared = data.signature.required.iter().filter_map(|p| p.declared);
                self.usage.constants.extend(declared);
                self.candidates.extend(data.methods.iter().rev().map(|&method| (*generic, method)));
            }
            Constant::Object(object) => {
                self.hold(program, &module.objects[*object].slots);
                self.hold(program, module.objects[*object].elements.constants());
            }
            Constant::Class(class) | Constant::Subclass(class) => self.expose(program, *class),
            Constant::Singleton(object) => self.hold(program, &[*object]),
            Constant::Union(members) => self.hold(program, members),
            // A guard can tell which function a closure of other code calls.
            Constant::Exactly(classes) if module.is_resident() => {
                classes.iter().for_each(|&class| self.instantiate(program, class))
            }
            _ => {}
        }
        if let Some(class) = module.class_of(constant) {
            self.instantiate(program, class);
        }
    }

    fn hold(&mut self, program: &Program, constants: &[ConstId]) {
        self.usage.constants.extend(constants);
        self.pass(program, constants.iter().copied());
    }

    fn pass(&mut self, program: &Program, constants: impl Iterator<Item = ConstId>) {
        for constant in constants {
            if let Constant::Generic(generic) = program.module[constant] {
                self.passed.insert(generic);
            }
        }
    }

    fn reach(&mut self, function: FuncId) {
        if self.usage.functions.insert(function) {
            self.functions.push(function);
        }
    }

    fn instantiate(&mut self, program: &Program, class: ClassId) {
        if !self.usage.instantiated.insert(class) {
            return;
        }
        let calls = program.module.classes[class].calls;
        if let Some(function) = calls.filter(|&it| !program.module.functions[it].is_opaque) {
            self.reach(function);
        }
        self.expose(program, class);
        for ancestor in program.hierarchy.precedence(class) {
            if self.inhabited.insert(ancestor) {
                self.wake(Need::Instance(ancestor));
            }
        }
    }

    fn expose(&mut self, program: &Program, class: ClassId) {
        if !self.visible.contains(class) {
            for ancestor in program.hierarchy.precedence(class) {
                self.visible.insert(ancestor);
                self.wake(Need::Class(ancestor));
            }
        }
    }

    fn wake(&mut self, need: Need) {
        self.candidates.extend(self.waiting.remove(&need).into_iter().flatten());
    }

    fn consider(&mut self, program: &Program, generic: GenericId, method: FuncId) {
        let data = &program.module.functions[method];
        let mut types = data.signature.required.iter().filter_map(|p| p.declared);
        let needs = types.find_map(|ty| self.unmet(&program.module, ty));
        match needs.filter(|_| !self.keeps_all_methods(generic)) {
            Some(needs) => {
                for need in needs {
                    self.waiting.entry(need).or_default().push((generic, method));
                }
            }
            None => {
                self.methods.insert((generic, method));
                // Dispatch needs the specialisers even of a method whose code is elsewhere.
                self.usage.constants.extend(data.signature.declared_types());
                self.instantiate(program, data.class.expect("a method is a function object"));
            }
        }
    }

    /// If nothing belongs to `ty` so far, the finds of which any one could change that.
    fn unmet(&self, module: &Module, ty: ConstId) -> Option<Vec<Need>> {
        let unseen = |class| (!self.visible.contains(class)).then(|| vec![Need::Class(class)]);
        match &module[ty] {
            &Constant::Class(class) => {
                (!self.inhabited.contains(class)).then(|| vec![Need::Instance(class)])
            }
            &Constant::Subclass(class) => unseen(class),
            &Constant::Singleton(object) => match module[object] {
                Constant::Class(class) => unseen(class),
                _ => None,
            },
            Constant::Union(members) if !members.is_empty() => {
                let needs = members.iter().map(|&member| self.unmet(module, member));
                Some(needs.collect::<Option<Vec<_>>>()?.concat())
            }
            _ => None,
        }
    }

    fn keeps_all_methods(&self, generic: GenericId) -> bool {
        let is_met = self.meets_generics || self.passed.contains(generic);
        self.usage.extends_classes || (self.reflects && is_met)
    }

    /// Takes up the waiting methods that must be kept after all, and says whether there were any.
    fn release_methods(&mut self) -> bool {
        let mut waiting = std::mem::take(&mut self.waiting);
        let mut released = Vec::new();
        for methods in waiting.values_mut() {
            released
                .extend(methods.extract_if(.., |(generic, _)| self.keeps_all_methods(*generic)));
        }
        released.sort_unstable();
        (self.waiting, self.candidates) = (waiting, released);
        !self.candidates.is_empty()
    }
}
