//! Copies code into a unit, and makes the unit ready for the passes.

use super::Unit;
use crate::{
    ConstId, Constant, FuncId, GenericId, Results, Signature, Type,
    ir::{
        Body, ConstantTypes, Function, Immediate, Linkage, Op, Operand, Operands, TerminatorKind,
        Way,
    },
    optimise::{Writer, check_results, renumber_blocks},
    tiers::program::Program,
};

impl Unit {
    /// The body of a function in the form that both tiers start from: in reverse postorder, and with
    /// its results checked. A block, an index or a local means the same in every unit.
    pub fn body(&mut self, program: &Program, function: FuncId, keeps_names: bool) -> Body {
        self.entry = program.entry_of(function);
        let own = self.function(program, function);
        let Some(original) = program.body(function) else {
            self.entry = usize::MAX;
            let callee = self.c_function(program, function);
            return self.forwarder(own, callee);
        };
        let mut body = original.clone();
        renumber_blocks(&mut body);
        if !keeps_names {
            (body.names, body.bindings) = Default::default();
        }
        let paths = body.bindings.values_mut().flat_map(|binding| &mut binding.path);
        paths.for_each(|slot| *slot = self.slot(program, *slot));
        for block in body.blocks.values_mut() {
            block.insts.retain(|inst| keeps_names || !matches!(inst.op, Op::Bind(_)));
            for operand in block.uses_mut() {
                if let Operand::Const(constant) = operand {
                    *constant = self.constant(program, *constant);
                }
            }
            for inst in &mut block.insts {
                (inst.op, inst.place) =
                    (self.op(program, inst.op), self.place(program, inst.place));
            }
            let end = &mut block.terminator;
            end.place = self.place(program, end.place);
            match &mut end.kind {
                TerminatorKind::Switch(cases) | TerminatorKind::Match(cases) => {
                    *cases = self.constants(program, cases)
                }
                TerminatorKind::TailCall(op) => {
                    *op = self.op(program, *op);
                    end.operands.first().into_iter().for_each(|&it| self.look_into(program, it));
                }
                _ => {}
            }
        }
        let (mut writer, (module, hierarchy)) = (Writer::new(body), self.with_hierarchy());
        check_results(
            ConstantTypes(module, hierarchy),
            &module.functions[own].signature.results,
            &mut writer,
        );
        writer.body
    }

    /// A tail call of a sealed generic function stays one if all its methods promise enough.
    fn look_into(&mut self, program: &Program, callee: Operand) {
        if let Some(&Constant::Generic(own)) = self.module.as_constant(callee)
            && let Some(original) = self.generic_origins[own].map(|it| &program.module.generics[it])
            && original.sealed
            && !self.module.generics[own].sealed
        {
            let methods = original.methods.iter().map(|&it| self.closure(program, it)).collect();
            self.seal(own, methods);
        }
    }

    /// Lets the optimiser choose among these methods.
    pub fn seal(&mut self, generic: GenericId, methods: Vec<FuncId>) {
        self.module.generics[generic].methods = methods;
        let (module, hierarchy) = self.with_hierarchy();
        let methods = module.methods_in_force(generic, hierarchy);
        let data = &mut self.module.generics[generic];
        (data.methods, data.sealed) = (methods, true);
    }

    fn op(&mut self, program: &Program, op: Op) -> Op {
        let immediate = match op.immediate() {
            Immediate::Function(callee) => {
                let callee = match program.module.functions[callee].linkage {
                    Linkage::Extern => self.c_function(program, callee),
                    _ => self.callee(program, callee),
                };
                return Op::Call { callee, trusted: matches!(op, Op::Call { trusted: true, .. }) };
            }
            Immediate::Class(class) => Immediate::Class(self.class(program, class)),
            Immediate::Slot(slot) => Immediate::Slot(self.slot(program, slot)),
            Immediate::Variable(variable) => Immediate::Variable(self.variable(program, variable)),
            Immediate::None | Immediate::Primitive(_) | Immediate::Index(_) => return op,
            Immediate::Cause(_) | Immediate::Binding(_) => return op,
        };
        op.with_immediate(immediate)
    }

    /// A function that is called directly.
    pub fn callee(&mut self, program: &Program, function: FuncId) -> FuncId {
        let own = self.function(program, function);
        self.wants.callees.push(own);
        own
    }

    /// A body for `like` that hands its parameters to `callee`.
    pub fn forwarder(&mut self, like: FuncId, callee: FuncId) -> Body {
        let data = &self.module.functions[like];
        let mut writer = Writer::new(Body::new(data.parameter_types()));
        let arguments: Operands = writer.body.parameters().iter().map(|&it| it.into()).collect();
        let types = match &data.signature.results {
            Results::Fixed(results) => results.iter().map(|it| it.ty).collect(),
            Results::Any => vec![Type::Values],
        };
        let results = writer.results(Op::Call { callee, trusted: true }, &arguments, types);
        writer.leave(TerminatorKind::Return, &results);
        writer.body
    }

    /// A copy of the head of `like`, which nothing in the unit calls.
    pub fn add_twin(&mut self, like: FuncId, body: Body) -> FuncId {
        let data = self.module.functions[like].clone();
        self.module.functions.push(Function {
            class: None,
            is_opaque: false,
            body: Some(body),
            ..data
        })
    }

    /// Makes `body` the root. It is that of `like`, or with no `way` a part of it that takes a frame.
    pub fn add_root(&mut self, like: FuncId, body: Body, way: Option<Way>) {
        let root = self.add_twin(like, body);
        if way.is_none() {
            let data = &mut self.module.functions[root];
            (data.signature, data.takes_self, data.uses_next) =
                (Signature::objects(1), false, false);
        }
        self.resident().root = Some((root, way.unwrap_or(Way::Direct)));
    }

    /// A function of the tiers that takes words and then objects, and returns an object.
    pub fn observer(&mut self, (name, address): (&str, usize), words: usize, objects: usize) -> Op {
        let known = self.module.names.get(name).and_then(|it| match *it {
            crate::ir::Definition::Function(function) => Some(function),
            _ => None,
        });
        let callee = known.unwrap_or_else(|| {
            let parameters = [vec![Type::Word; words], vec![Type::Object; objects]].concat();
            let signature = Signature::new(parameters, [Type::Object]);
            let callee = self.module.add_function(name, Linkage::Extern, signature);
            self.resident().observers.insert(callee);
            self.externs.insert(name.into(), address);
            callee
        });
        Op::Call { callee, trusted: true }
    }

    pub fn address<T>(&mut self, of: *const T) -> Operand {
        self.module.constant(Constant::Word(of.expose_provenance() as i128)).into()
    }

    /// Units pass objects with their count, so that a tail call between any two can be a jump.
    /// The bodies have checked what their functions declare.
    pub fn widen_results(&mut self) {
        let own = self.module.functions.values_mut().filter(|it| it.linkage == Linkage::Internal);
        for data in own.filter(|it| it.signature.results.are_objects()) {
            data.signature.results = Results::Any;
        }
    }

    /// Gives a datum its contents, for the lowering to lay out.
    pub fn fill(&mut self, program: &Program, data: (super::Datum, super::Datum)) {
        use super::Datum::{Array, Generic, Object, Variable};
        self.entry = usize::MAX;
        let elements = |unit: &mut Self, elements: &crate::Elements| match elements {
            crate::Elements::Constants(ids) => {
                crate::Elements::Constants(unit.constants(program, ids))
            }
            plain => plain.clone(),
        };
        match data {
            (Object(own), Object(id)) => {
                let original = &program.module.objects[id];
                self.module.objects[own].slots =
                    self.constants::<Vec<ConstId>>(program, &original.slots);
                self.module.objects[own].elements = elements(self, &original.elements);
            }
            (Array(own), Array(id)) => {
                self.module.globals[own].initial =
                    elements(self, &program.module.globals[id].initial);
            }
            (Variable(own), Variable(id)) => {
                self.module.variables[own].initial =
                    self.constant(program, program.module.variables[id].initial);
            }
            (Generic(own), Generic(id)) => {
                let original = &program.module.generics[id];
                let methods =
                    original.methods.iter().map(|&it| self.closure(program, it)).collect();
                self.seal(own, methods);
                self.module.generics[own].sealed = original.sealed;
            }
            _ => {}
        }
    }
}
