//! Blocks and instructions.

use super::Parser;
use crate::{
    Cause, ConstId, Problem, Type,
    ir::{Constructor, Op},
    text::{
        Outcome,
        lexer::Kind,
        spelling,
        syntax::{Block, End, Name, Operation, Statement, Term, TermKind, TerminatorKind},
    },
};

type Edge<'t> = (Name<'t>, Vec<Term<'t>>);

impl<'t> Parser<'t> {
    pub(super) fn blocks(&mut self) -> Outcome<Vec<Block<'t>>> {
        self.eat(Kind::Newline);
        let open = self.expect(Kind::OpenBrace, "`{`")?;
        self.eat(Kind::Newline);
        let mut blocks = Vec::new();
        if !self.sees_label() {
            blocks.push(Block::new(Name { text: "entry".into(), at: open.at }, Vec::new()));
        }
        while !self.eat(Kind::CloseBrace) {
            match blocks.last_mut() {
                _ if self.sees_label() => blocks.push(self.label()?),
                Some(block @ Block { end: None, .. }) => self.line(block)?,
                _ => return self.expected("a label or `}`, since the block has ended"),
            }
            self.eat(Kind::Newline);
        }
        Ok(blocks)
    }

    fn sees_label(&self) -> bool {
        let has_parameters = self.second() == Kind::Open && !self.sees_word("invoke");
        self.sees(Kind::Word) && (self.second() == Kind::Colon || has_parameters)
    }

    fn label(&mut self) -> Outcome<Block<'t>> {
        let label = self.take().name()?;
        let parameters = self.optional(Kind::Open, Kind::Close, Self::binding)?;
        self.expect(Kind::Colon, "`:`")?;
        Ok(Block::new(label, parameters))
    }

    fn binding(&mut self) -> Outcome<(Name<'t>, Option<Type>)> {
        Ok((self.local()?, self.annotation()?))
    }

    fn sees_end_of_line(&self) -> bool {
        matches!(self.peek().kind, Kind::Newline | Kind::CloseBrace | Kind::End)
    }

    fn line(&mut self, block: &mut Block<'t>) -> Outcome<()> {
        let at = self.peek().at;
        if let Some((kind, operands, edges)) = self.terminator()? {
            block.end = Some(End { kind, operands, edges, origin: self.origin(at)? });
        } else {
            let mut results = Vec::new();
            if self.sees(Kind::Local) {
                results = self.separated(Self::binding)?;
                self.expect(Kind::Equals, "`=`")?;
            }
            let (operation, operands) = self.operation()?;
            let origin = self.origin(at)?;
            block.statements.push(Statement { results, operation, operands, origin });
        }
        if self.sees_end_of_line() { Ok(()) } else { self.expected("the end of the line") }
    }

    /// Any number of terms, up to the end of the instruction.
    fn operands(&mut self) -> Outcome<Vec<Term<'t>>> {
        let none = self.sees_end_of_line() || self.sees_word("at");
        if none { Ok(Vec::new()) } else { self.separated(Self::term) }
    }

    /// Adds the terms that follow, each after a comma.
    fn further(&mut self, mut operands: Vec<Term<'t>>) -> Outcome<Vec<Term<'t>>> {
        while self.eat(Kind::Comma) {
            operands.push(self.term()?);
        }
        Ok(operands)
    }

    fn operation(&mut self) -> Outcome<(Operation<'t>, Vec<Term<'t>>)> {
        if !self.sees(Kind::Word) && !self.sees(Kind::String) {
            return self.expected("an instruction");
        }
        let token = self.take();
        let Some((_, constructor)) = Op::words().find(|&(word, _)| word == token.text) else {
            if spelling::instruction_words().any(|word| word == token.text) {
                let message = format!("`{}` has no results", token.text);
                return token.at.refuse(Problem::Syntax, message);
            }
            return Ok((Operation::Primitive(token.name()?), self.operands()?));
        };
        Ok(match constructor {
            Constructor::None(Op::Invoke | Op::Apply) => self.invocation()?,
            Constructor::None(op) => (Operation::Plain(op), self.operands()?),
            Constructor::Function(op) => {
                let trusted = self.eat_word("trusted");
                (Operation::OfFunction { op, callee: self.global()?, trusted }, self.arguments()?)
            }
            Constructor::Class(op) => (Operation::OfClass(op, self.global()?), self.arguments()?),
            Constructor::Slot(op) => {
                let (object, ()) = (self.term()?, self.comma()?);
                (Operation::OfSlot(op, self.global()?), self.further(vec![object])?)
            }
            Constructor::Variable(op) => {
                (Operation::OfVariable(op, self.global()?), self.further(Vec::new())?)
            }
            Constructor::Index(op) => {
                let (operand, ()) = (self.term()?, self.comma()?);
                (Operation::Plain(op(self.count("an index")?)), vec![operand])
            }
            Constructor::Cause(op) => {
                let op = op(self.cause()?);
                (Operation::Plain(op), self.padded_with_false(op.row().operands.len())?)
            }
        })
    }

    fn invocation(&mut self) -> Outcome<(Operation<'t>, Vec<Term<'t>>)> {
        let enclosed = self.eat(Kind::Open);
        let mut operands = vec![if enclosed { self.term()? } else { self.atom()? }];
        if enclosed {
            self.expect(Kind::Close, "`)`")?;
        }
        let mut op = Op::Invoke;
        self.expect(Kind::Open, "`(`")?;
        operands.extend(self.until(Kind::Close, |parser| {
            if op == Op::Apply {
                return parser.expected("`)` after the vector of further arguments");
            }
            if parser.eat(Kind::Ellipsis) {
                op = Op::Apply;
            }
            parser.term()
        })?);
        Ok((Operation::Plain(op), operands))
    }

    fn cause(&mut self) -> Outcome<Cause> {
        let token = self.expect(Kind::Word, "a cause such as `overflow`")?;
        let Some(cause) = Cause::named(token.text) else {
            let causes = Cause::ALL.iter().map(|cause| cause.name());
            let near = spelling::suggestion(token.text, causes, |name| name);
            let message = format!("there is no cause `{}`{near}", token.text);
            return token.at.refuse(Problem::Undefined, message);
        };
        Ok(cause)
    }

    fn padded_with_false(&mut self, count: usize) -> Outcome<Vec<Term<'t>>> {
        let mut operands = self.further(Vec::new())?;
        let padding = || Term { kind: TermKind::Known(ConstId::FALSE), at: self.peek().at };
        operands.resize_with(count.max(operands.len()), padding);
        Ok(operands)
    }

    #[allow(clippy::type_complexity)]
    fn terminator(
        &mut self,
    ) -> Outcome<Option<(TerminatorKind<'t>, Vec<Term<'t>>, Vec<Edge<'t>>)>> {
        Ok(Some(if self.eat_word("jump") {
            (TerminatorKind::Jump, Vec::new(), vec![self.edge()?])
        } else if self.eat_word("if") {
            let (condition, (), yes, (), no) =
                (self.term()?, self.comma()?, self.edge()?, self.comma()?, self.edge()?);
            (TerminatorKind::If, vec![condition], vec![yes, no])
        } else if self.eat_word("switch") {
            let (subject, (cases, edges)) = (self.term()?, self.cases()?);
            (TerminatorKind::Switch(cases), vec![subject], edges)
        } else if self.eat_word("match") {
            let (subject, (cases, edges)) = (self.term()?, self.cases()?);
            (TerminatorKind::Match(cases), vec![subject], edges)
        } else if self.eat_word("return") {
            (TerminatorKind::Return, self.operands()?, Vec::new())
        } else if self.eat_word("tail") {
            if !self.sees_word("call") && !self.sees_word("invoke") {
                return self.expected("`call` or `invoke`");
            }
            let (operation, operands) = self.operation()?;
            (TerminatorKind::TailCall(operation), operands, Vec::new())
        } else if self.eat_word("signal") {
            (TerminatorKind::Signal(self.cause()?), self.padded_with_false(2)?, Vec::new())
        } else if self.eat_word("unreachable") {
            (TerminatorKind::Unreachable, Vec::new(), Vec::new())
        } else {
            return Ok(None);
        }))
    }

    fn edge(&mut self) -> Outcome<Edge<'t>> {
        let label = self.expect(Kind::Word, "a label")?.name()?;
        Ok((label, self.optional(Kind::Open, Kind::Close, Self::term)?))
    }

    fn cases(&mut self) -> Outcome<(Vec<Term<'t>>, Vec<Edge<'t>>)> {
        let (mut cases, mut edges) = (Vec::new(), Vec::new());
        while cases.len() == edges.len() {
            self.expect(Kind::Comma, "`,` and a case or `else`")?;
            if !self.eat_word("else") {
                cases.push(self.term()?);
            }
            self.expect(Kind::Colon, "`:`")?;
            edges.push(self.edge()?);
        }
        Ok((cases, edges))
    }
}

impl<'t> Block<'t> {
    fn new(label: Name<'t>, parameters: Vec<(Name<'t>, Option<Type>)>) -> Self {
        Self { label, parameters, statements: Vec::new(), end: None }
    }
}
