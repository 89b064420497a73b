//! Rewrites a body whose surroundings have changed type, boxing and unboxing at each use.

use crate::{
    Builtin, FuncId, Results, Type,
    ir::{
        Block, Edge, Inst, Local, Module, Op, Operand, Operands, Terminator, TerminatorKind, Typed,
    },
    optimise::{
        heat::loop_blocks,
        local::simplify_cfg,
        program::Program,
        writer::{Want, Writer},
    },
};
use cranelift_entity::SecondaryMap;
use milkwood_primitives::Role;
use rustc_hash::FxHashMap;

struct Converter<'a, 's> {
    program: &'a Program<'s>,
    function: FuncId,
    writer: &'a mut Writer,
    /// For a box: its float, and whether it was made inside a loop.
    boxes: SecondaryMap<Local, Option<(Operand, bool)>>,
    /// The conversions that the current block has made.
    converted: FxHashMap<(Operand, Type), Operand>,
    in_loop: bool,
}

pub(super) fn run(program: &Program, function: FuncId, writer: &mut Writer) {
    let (boxes, converted) = Default::default();
    Converter { program, function, writer, boxes, converted, in_loop: false }.run();
    simplify_cfg::renumber_blocks(&mut writer.body);
}

impl Converter<'_, '_> {
    /// The blocks are in reverse postorder, so each local has its new type before it is used.
    fn run(mut self) {
        let loops = loop_blocks(&self.writer.body);
        for block in self.writer.body.blocks.keys() {
            let (insts, terminator) = self.writer.reopen(block);
            self.in_loop = loops[block];
            self.converted.clear();
            for inst in insts {
                self.writer.place = inst.place;
                self.instruction(inst);
            }
            self.writer.place = terminator.place;
            self.terminator(terminator);
        }
    }

    /// Gives `operand` the type `wanted`, or makes it an object if it has stopped being one.
    fn convert(&mut self, operand: &mut Operand, wanted: Type) {
        let roles = &self.program.roles;
        let boxed = operand.local().and_then(|local| self.boxes[local]);
        // A box moves to its uses, which are often on cold paths, but not into a loop.
        let source =
            boxed.filter(|&(_, in_loop)| in_loop || !self.in_loop || wanted != Type::Object);
        let source = source.map_or(*operand, |(float, _)| float);
        let op = match (self.program.module.type_of(&self.writer.body, source), wanted) {
            (Type::Object, float @ (Type::F32 | Type::F64)) => roles.unboxing(float),
            (float @ (Type::F32 | Type::F64), Type::Object) => roles.boxing(float),
            // Inference has ruled this path out, but it still needs the right types.
            (float @ (Type::F32 | Type::F64), Type::F32 | Type::F64) if float != wanted => {
                let boxed = self.writer.value(roles.boxing(float), &[source], Type::Object);
                return *operand = self.writer.value(roles.unboxing(wanted), &[boxed], wanted);
            }
            _ => return *operand = source,
        };
        *operand = *self
            .converted
            .entry((source, wanted))
            .or_insert_with(|| self.writer.value(op, &[source], wanted));
    }

    fn convert_all(&mut self, operands: &mut [Operand], types: impl IntoIterator<Item = Type>) {
        operands.iter_mut().zip(types).for_each(|(operand, ty)| self.convert(operand, ty));
    }

    fn operand_types(&self, op: Op, count: usize) -> Vec<Type> {
        let Program { module, hierarchy, .. } = self.program;
        // Variadic arguments stay as they are.
        let shape = hierarchy.shape(module, op);
        (0..count).map_while(|index| shape.operand(index)).collect()
    }

    fn instruction(&mut self, mut inst: Inst) {
        let module = &self.program.module;
        let types = self.operand_types(inst.op, inst.operands.len());
        self.convert_all(&mut inst.operands, types);
        let (op, first) = (inst.op, inst.results.first().copied());
        match (op, first) {
            (_, Some(result)) if op.row().results == [Typed::Content] => {
                self.writer.body.locals[result] = module.yields(op).usual(0)
            }
            (Op::Primitive(primitive), Some(result)) => {
                if let Role::Boxes(Builtin::DoubleFloat | Builtin::SingleFloat) =
                    module.primitives[primitive].role
                {
                    self.boxes[result] = Some((inst.operands[0], self.in_loop));
                }
            }
            (Op::Call { callee, .. }, Some(_))
                if !module.functions[callee].signature.results.are_objects() =>
            {
                return self.call_with_raw_results(inst, callee);
            }
            _ => {}
        }
        self.writer.push(inst);
    }

    fn call_with_raw_results(&mut self, mut inst: Inst, callee: FuncId) {
        let types = result_types(&self.program.module, callee).unwrap_or_default();
        let body = &mut self.writer.body;
        if body.locals[inst.results[0]] == Type::Values {
            let mut results = self.writer.results(inst.op, &inst.operands, types);
            self.convert_all(&mut results, std::iter::repeat(Type::Object));
            return self.writer.define(&inst.results, Op::Pack, &results);
        }
        inst.results.iter().zip(&types).for_each(|(&result, &ty)| body.locals[result] = ty);
        let surplus: Vec<_> = inst.results.drain(types.len().min(inst.results.len())..).collect();
        self.writer.push(inst);
        for result in surplus {
            let nothing = self.writer.value(Op::Pack, &[], Type::Values);
            self.writer.define(&[result], Op::Nth(0), &[nothing]);
        }
    }

    fn terminator(&mut self, mut terminator: Terminator) {
        let module = &self.program.module;
        let own = result_types(module, self.function);
        match terminator.kind {
            TerminatorKind::Return => return self.give_back(terminator.operands),
            TerminatorKind::TailCall(op) => {
                let types = self.operand_types(op, terminator.operands.len());
                self.convert_all(&mut terminator.operands, types);
                if let Op::Call { callee, .. } = op
                    && let Some(given) = result_types(module, callee)
                    && own
                        .as_ref()
                        .map_or(given.iter().any(|&ty| ty != Type::Object), |own| *own != given)
                {
                    let results = self.writer.results(op, &terminator.operands, given);
                    return self.give_back(results);
                }
            }
            TerminatorKind::Switch(_) => {}
            _ => self.convert_all(&mut terminator.operands, std::iter::repeat(Type::Object)),
        }
        let source = self.writer.block;
        let forks = terminator.edges.len() > 1;
        for edge in &mut terminator.edges {
            let made = self.converted.clone();
            self.writer.block = if forks && !edge.arguments.is_empty() {
                self.writer.body.add_block([])
            } else {
                source
            };
            self.convert_edge(edge, source);
            self.converted = made;
        }
        self.writer.block = source;
        self.writer.end(terminator);
    }

    /// Conversions for one of several edges go in a block of their own.
    fn convert_edge(&mut self, edge: &mut Edge, source: Block) {
        let body = &self.writer.body;
        let types: Vec<_> =
            body.blocks[edge.target].parameters.iter().map(|&p| body.locals[p]).collect();
        self.convert_all(&mut edge.arguments, types);
        if self.writer.block != source {
            self.writer.jump(edge.target, &edge.arguments);
            *edge = Edge::to(self.writer.block);
        }
    }

    fn give_back(&mut self, mut results: Operands) {
        match result_types(&self.program.module, self.function) {
            Some(types) => {
                results = self.writer.exactly(types.len(), &results);
                self.convert_all(&mut results, types);
            }
            None => self.convert_all(&mut results, std::iter::repeat(Type::Object)),
        }
        self.writer.deliver(&results, Want::Tail);
    }
}

fn result_types(module: &Module, function: FuncId) -> Option<Vec<Type>> {
    match &module.functions[function].signature.results {
        Results::Fixed(results) => Some(results.iter().map(|result| result.ty).collect()),
        Results::Any => None,
    }
}
