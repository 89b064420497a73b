//! The bodies of functions.

use super::Reader;
use crate::{
    FuncId, Problem, Type,
    ir::{
        Block, Body, Definition, Edge, Inst, Linkage, Local, Op, Operand, Operands, Shape,
        Terminator, TerminatorKind,
    },
    text::{
        Outcome,
        spelling::{self, LocalName},
        syntax::{self, End, Item, ItemKind, Name, Operation, Statement, Term, TermKind},
    },
};
use rustc_hash::FxHashMap;

/// A body under construction, and the names in it.
struct Scope<'t> {
    function: FuncId,
    body: Body,
    locals: FxHashMap<&'t str, Local>,
    labels: FxHashMap<&'t str, Block>,
}

impl<'t> Scope<'t> {
    fn bind(&mut self, name: &'t Name<'t>, local: Local) -> Outcome<Local> {
        if self.locals.insert(&name.text, local).is_some() {
            let message = format!("`{}` is defined twice", LocalName(&name.text));
            return name.at.refuse(Problem::Duplicate, message);
        }
        // The printer numbers the values that have no name.
        if !name.text.bytes().all(|byte| byte.is_ascii_digit()) {
            self.body.names.insert(local, (*name.text).into());
        }
        Ok(local)
    }

    fn add_block(&mut self, block: &'t syntax::Block<'t>) -> Outcome<Block> {
        let id = if self.labels.is_empty() { Block::ENTRY } else { self.body.add_block([]) };
        if self.labels.insert(&block.label.text, id).is_some() {
            let message = format!("the label `{}` is defined twice", block.label.text);
            return block.label.at.refuse(Problem::Duplicate, message);
        }
        for (name, ty) in &block.parameters {
            if id == Block::ENTRY {
                let message = "the first block has the function's parameters, and no others";
                return name.at.refuse(Problem::Structure, message);
            }
            let local = self.body.add_parameter(id, ty.unwrap_or(Type::Object));
            self.bind(name, local)?;
        }
        Ok(id)
    }
}

impl<'t> Reader<'_, 't> {
    pub(super) fn body(&mut self, item: &'t Item<'t>, id: Option<Definition>) -> Outcome<()> {
        let (ItemKind::Function(syntax), Some(Definition::Function(function))) = (&item.kind, id)
        else {
            return Ok(());
        };
        if item.modifiers.linkage == Linkage::Extern {
            return Ok(());
        }
        let body = Body::new(self.module.functions[function].parameter_types());
        let parameters = body.parameters().to_vec();
        let (locals, labels) = Default::default();
        let mut scope = Scope { function, body, locals, labels };
        for ((name, at), local) in syntax.signature.names.iter().zip(parameters) {
            match name {
                Some(name) => scope.bind(name, local)?,
                None => {
                    return at.refuse(Problem::Syntax, "this parameter needs a name, as in `%x`");
                }
            };
        }
        // All that a body defines comes first, so that its blocks can be in any order.
        for block in &syntax.blocks {
            let id = scope.add_block(block)?;
            for statement in &block.statements {
                let inst = self.inst_without_operands(&mut scope, statement)?;
                scope.body.blocks[id].insts.push(inst);
            }
        }
        for (id, block) in scope.body.blocks.keys().zip(&syntax.blocks) {
            for (index, statement) in block.statements.iter().enumerate() {
                let Inst { op, place, .. } = scope.body.blocks[id].insts[index];
                self.module.here = place;
                let shape = self.hierarchy.shape(self.module, op);
                let operands = self.operands(&scope, &statement.operands, &shape)?;
                scope.body.blocks[id].insts[index].operands = operands;
            }
            let Some(end) = &block.end else {
                let message = format!(
                    "the block `{}` does not end in a jump, a branch or a return",
                    block.label.text
                );
                return block.label.at.refuse(Problem::Structure, message);
            };
            scope.body.blocks[id].terminator = self.terminator(&scope, end)?;
        }
        self.module.functions[function].body = Some(scope.body);
        Ok(())
    }

    fn inst_without_operands(
        &mut self,
        scope: &mut Scope<'t>,
        statement: &'t Statement<'t>,
    ) -> Outcome<Inst> {
        let op = self.op(&statement.operation)?;
        let mut inst = Inst::new(op, &[], &[], self.place(&statement.origin, Some(scope.function)));
        let yields = self.module.yields(op);
        for (index, (name, ty)) in statement.results.iter().enumerate() {
            let local = scope.body.locals.push(ty.unwrap_or(yields.usual(index)));
            inst.results.push(scope.bind(name, local)?);
        }
        Ok(inst)
    }

    fn op(&mut self, operation: &Operation) -> Outcome<Op> {
        match operation {
            &Operation::Plain(op) => Ok(op),
            Operation::Primitive(name) => self.primitive(name),
            Operation::OfFunction { op, callee, trusted } => {
                let callee =
                    self.function(callee, "a plain function; `invoke` calls any object")?;
                Ok(op(callee, *trusted))
            }
            Operation::OfClass(op, name) => self.any_class(name).map(op),
            Operation::OfSlot(op, name) => self.lookup(name, "a slot", |found| match found {
                Definition::Slot(slot) => Some(op(slot)),
                _ => None,
            }),
            Operation::OfVariable(op, name) => self.variable(name).map(op),
        }
    }

    fn primitive(&self, name: &Name) -> Outcome<Op> {
        if let Some(primitive) = self.module.primitives.find(&name.text) {
            return Ok(Op::Primitive(primitive));
        }
        let words: Vec<_> = spelling::instruction_words().collect();
        let (problem, message) = self.module.why_no_primitive(&name.text, &words);
        name.at.refuse(problem, message)
    }

    fn operands(
        &mut self,
        scope: &Scope,
        terms: &'t [Term<'t>],
        shape: &Shape,
    ) -> Outcome<Operands> {
        let operand = |(index, term): (usize, &'t Term<'t>)| {
            let TermKind::Local(name) = &term.kind else {
                return self.constant(term, shape.operand(index)).map(Operand::Const);
            };
            let Some(&local) = scope.locals.get(&*name.text) else {
                let near =
                    spelling::suggestion(&name.text, scope.locals.keys().copied(), LocalName);
                let message = format!("`{}` is not defined{near}", LocalName(&name.text));
                return name.at.refuse(Problem::Undefined, message);
            };
            Ok(Operand::Local(local))
        };
        terms.iter().enumerate().map(operand).collect()
    }

    fn terminator(&mut self, scope: &Scope, end: &'t End<'t>) -> Outcome<Terminator> {
        let place = self.place(&end.origin, Some(scope.function));
        self.module.here = place;
        let exit = match &end.kind {
            syntax::TerminatorKind::Jump => TerminatorKind::Jump,
            syntax::TerminatorKind::If => TerminatorKind::If,
            syntax::TerminatorKind::Switch(cases) => {
                TerminatorKind::Switch(self.constants(cases, Type::Word)?)
            }
            syntax::TerminatorKind::Match(cases) => {
                TerminatorKind::Match(self.constants(cases, Type::Object)?)
            }
            syntax::TerminatorKind::Return => TerminatorKind::Return,
            syntax::TerminatorKind::TailCall(operation) => {
                TerminatorKind::TailCall(self.op(operation)?)
            }
            &syntax::TerminatorKind::Signal(cause) => TerminatorKind::Signal(cause),
            syntax::TerminatorKind::Unreachable => TerminatorKind::Unreachable,
        };
        let shape = self.hierarchy.terminator_shape(self.module, scope.function, &exit);
        let operands = self.operands(scope, &end.operands, &shape)?;
        let mut terminator = Terminator::leave(exit, &operands, place);
        for (label, arguments) in &end.edges {
            let Some(&target) = scope.labels.get(&*label.text) else {
                let near = spelling::suggestion(&label.text, scope.labels.keys().copied(), |l| l);
                let message = format!("there is no label `{}`{near}", label.text);
                return label.at.refuse(Problem::Undefined, message);
            };
            let arguments =
                self.operands(scope, arguments, &Shape::of_block(&scope.body, target))?;
            terminator.edges.push(Edge { target, arguments });
        }
        Ok(terminator)
    }
}
