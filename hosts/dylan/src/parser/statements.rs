//! Bodies, and the constructs that finish with `end`.

use super::{Parsed, Parser, distinct};
use crate::lexer::Token;
use crate::syntax::{
    Block, Body, Bound, Catches, Clause, Exception, Expression, Function, Guard, Kind, Loop,
    Mistake, Name, Parameters, Select, Statement, Variable, Variables,
};
use milkwood::Problem;

/// The labels and bodies of a `case` or `select`, and its `otherwise`.
type Cases = (Vec<(Vec<Expression>, Body)>, Option<Body>);

impl Parser {
    pub(super) fn body(&mut self) -> Parsed<Body> {
        self.body_before_label(None)
    }

    /// A body. If `label` is given, an expression before `=>` or `,` ends it and is left there.
    fn body_before_label(&mut self, mut label: Option<&mut Option<Expression>>) -> Parsed<Body> {
        self.scope(|p| {
            let mut body = Vec::new();
            while !p.at_end_of_body() {
                if p.eat(";") {
                    continue;
                }
                if p.text() == "let"
                    && p.text_ahead(1) == "handler"
                    && !matches!(p.text_ahead(2), "=" | "::")
                {
                    body.push(Statement::Expression(p.nested(|p| p.handler(label))?));
                    break;
                }
                match (p.statement()?, &mut label) {
                    (Statement::Expression(next), Some(label))
                        if matches!(p.text(), "=>" | ",") =>
                    {
                        **label = Some(next);
                        break;
                    }
                    (statement, _) => body.push(statement),
                }
                p.end_of_statement()?;
            }
            Ok(body)
        })
    }

    fn at_end_of_body(&self) -> bool {
        match self.text() {
            "end" | "else" | "elseif" | "otherwise" => true,
            "afterwards" | "cleanup" | "exception" | "finally" => {
                !matches!(self.text_ahead(1), ":=" | "." | "[")
            }
            "failure" if self.open_locks > 0 => {
                !matches!(self.text_ahead(1), ":=" | "." | "[" | ";")
            }
            _ => false,
        }
    }

    fn end_of_statement(&mut self) -> Parsed<()> {
        if self.at_end_of_body() { Ok(()) } else { self.separator() }
    }

    pub(super) fn statement(&mut self) -> Parsed<Statement> {
        if self.eat("let") {
            let variables = self.variables()?;
            self.expect("=")?;
            return Ok(Statement::Let(variables, self.expression()?));
        }
        if !self.eat("local") {
            return Ok(Statement::Expression(self.expression()?));
        }
        let mut methods = Vec::new();
        while methods.is_empty() || self.eat(",") {
            self.eat("method");
            methods.push(self.nested(|p| p.named_function("method"))?);
        }
        distinct("local method", methods.iter().map(|(name, method)| (method.at, name)))?;
        Ok(Statement::Local(methods))
    }

    /// `let handler`, and the rest of the body.
    fn handler(&mut self, label: Option<&mut Option<Expression>>) -> Parsed<Expression> {
        let at = self.at();
        self.next += 2;
        let catches = match self.after("(", Self::catches)? {
            Some(catches) => catches,
            None => Catches { ty: self.operand()?, test: None, init_arguments: None },
        };
        self.expect("=")?;
        let function = self.expression()?;
        self.end_of_statement()?;
        let rest = self.body_before_label(label)?;
        Ok(Expression { at, kind: Kind::Handler(Box::new(catches), Box::new(function), rest) })
    }

    /// A type, its options and the closing parenthesis.
    fn catches(&mut self) -> Parsed<Catches> {
        let mut catches = Catches { ty: self.expression()?, test: None, init_arguments: None };
        let mut options = Vec::new();
        while self.eat(",") {
            let (at, option) = (self.at(), self.keyword());
            options.extend(option.clone().map(|option| (at, option)));
            match option.as_deref() {
                Some("test") => catches.test = Some(self.expression()?),
                Some("init-arguments") => catches.init_arguments = Some(self.expression()?),
                _ => return self.expected("`test:` or `init-arguments:`"),
            }
        }
        distinct("option", options.iter().map(|(at, option)| (*at, option)))?;
        self.expect(")")?;
        Ok(catches)
    }

    /// The construct that the next word opens, if any.
    pub(super) fn compound(&mut self) -> Parsed<Option<Kind>> {
        let parse: fn(&mut Self) -> Parsed<Kind> = match self.text() {
            "begin" => |p| Ok(Kind::Begin(p.body()?)),
            "if" => Self::conditional,
            "unless" => |p| Ok(Kind::Conditional(vec![(p.negated()?, Some(p.body()?))], vec![])),
            "when" if self.opens_when() => {
                |p| Ok(Kind::Conditional(vec![(p.parenthesised()?, Some(p.body()?))], vec![]))
            }
            "iterate" if self.opens_iterate() => Self::iterate,
            "with-lock" if self.opens_when() => Self::with_lock,
            "case" => Self::case,
            "select" => Self::select,
            "while" => |p| p.parenthesised().and_then(|test| p.simple_loop(test)),
            "until" => |p| p.negated().and_then(|test| p.simple_loop(test)),
            "for" => Self::for_loop,
            "block" => Self::block,
            "dynamic-bind" => |p| p.expect("(").and_then(|()| p.dynamic_bind()),
            "method" => {
                self.advance();
                return Ok(Some(Kind::Method(Box::new(self.function(&["method"])?))));
            }
            _ => return Ok(None),
        };
        let word = self.text().to_owned();
        self.advance();
        let kind = self.scope(parse)?;
        self.end(&[&word])?;
        Ok(Some(kind))
    }

    /// `when` and `with-lock` are not reserved: each opens a statement only where a call could not go on.
    fn opens_when(&self) -> bool {
        if self.text_ahead(1) != "(" {
            return false;
        }
        let after = self.closers.get(&(self.next + 1)).map_or(0, |close| close + 1 - self.next);
        match &self.tokens[self.next + after].0 {
            Token::Word(word) => !is_connective(word),
            Token::Mark(mark) => matches!(&**mark, "#(" | "#[" | "~"),
            Token::End => false,
            _ => true,
        }
    }

    fn opens_iterate(&self) -> bool {
        matches!(&self.tokens[self.next + 1].0, Token::Word(name) if !is_connective(name))
            && self.text_ahead(2) == "("
    }

    /// `name (variable = first, ...) body`: a local method, and a call of it.
    fn iterate(&mut self) -> Parsed<Kind> {
        let (at, name) = (self.at(), self.name()?);
        self.expect("(")?;
        let bindings =
            self.list(")", |p| Ok((p.variable()?, p.expect("=").and_then(|()| p.expression())?)))?;
        let (required, arguments) = bindings.into_iter().unzip();
        let parameters = Parameters { required, ..Parameters::default() };
        distinct("variable", parameters.required.iter().map(|it| (it.at, &it.name)))?;
        let method = Function { body: self.body()?, ..Function::new(at, parameters) };
        let itself = Statement::Expression(Expression { at, kind: Kind::Name(name.clone()) });
        let callee = Kind::Begin(vec![Statement::Local(vec![(name, method)]), itself]);
        Ok(Kind::Call(Box::new(Expression { at, kind: callee }), arguments))
    }

    /// `(lock, options...) body [failure body]`: a wait, and a block that releases the lock.
    fn with_lock(&mut self) -> Parsed<Kind> {
        let (at, name) = (self.at(), Name::from("the lock"));
        let mut arguments = self.expect("(").and_then(|()| self.arguments(")"))?;
        let lock = || Expression { at, kind: Kind::Name(name.clone()) };
        let Some(first) = arguments.first_mut().map(|first| std::mem::replace(first, lock()))
        else {
            return Err(Mistake::syntax(at, "`with-lock` needs a lock"));
        };
        self.open_locks += 1;
        let body = self.body();
        self.open_locks -= 1;
        let call = |function| {
            vec![Statement::Expression(Expression::implied_call(at, function, vec![lock()]))]
        };
        let block =
            Block { exit: None, body: body?, guards: vec![Guard::Cleanup(call("release"))] };
        let statement = |kind| Statement::Expression(Expression { at, kind });
        let held = (
            Expression::implied_call(at, "wait-for", arguments),
            Some(vec![statement(Kind::Block(block.into()))]),
        );
        let failure = self.after("failure", Self::body)?.unwrap_or_else(|| call("%time-out"));
        let variable = Variable { at, name: name.clone(), ty: None, assigned: Default::default() };
        let binding = Statement::Let(Variables { fixed: vec![variable], rest: None }, first);
        Ok(Kind::Begin(vec![binding, statement(Kind::Conditional(vec![held], failure))]))
    }

    fn negated(&mut self) -> Parsed<Expression> {
        self.parenthesised().map(not)
    }

    fn conditional(&mut self) -> Parsed<Kind> {
        let mut clauses = Vec::new();
        while clauses.is_empty() || self.eat("elseif") {
            clauses.push((self.parenthesised()?, Some(self.body()?)));
        }
        Ok(Kind::Conditional(clauses, self.after("else", Self::body)?.unwrap_or_default()))
    }

    fn case(&mut self) -> Parsed<Kind> {
        let (clauses, otherwise) = self.cases(false)?;
        let clauses = clauses
            .into_iter()
            .map(|(mut tests, body)| (tests.remove(0), Some(body).filter(|body| !body.is_empty())));
        Ok(Kind::Conditional(clauses.collect(), otherwise.unwrap_or_default()))
    }

    fn select(&mut self) -> Parsed<Kind> {
        self.expect("(")?;
        let (target, test) = (self.expression()?, self.after("by", Self::expression)?);
        self.expect(")")?;
        let (clauses, otherwise) = self.cases(true)?;
        Ok(Kind::Select(Box::new(Select { target, test, clauses, otherwise })))
    }

    fn cases(&mut self, several: bool) -> Parsed<Cases> {
        let mut clauses = Vec::new();
        let mut label = (!self.at_end_of_body()).then(|| self.expression()).transpose()?;
        while let Some(first) = label.take() {
            let mut labels = match first.kind {
                Kind::Several(labels) if several => labels,
                _ => vec![first],
            };
            while several && self.eat(",") {
                labels.push(self.expression()?);
            }
            self.expect("=>")?;
            clauses.push((labels, self.body_before_label(Some(&mut label))?));
        }
        let otherwise = self.after("otherwise", |p| {
            p.eat("=>");
            p.body()
        })?;
        Ok((clauses, otherwise))
    }

    fn simple_loop(&mut self, test: Expression) -> Parsed<Kind> {
        Ok(Kind::Loop(Box::new(Loop { test: Some(test), body: self.body()?, ..Loop::default() })))
    }

    fn for_loop(&mut self) -> Parsed<Kind> {
        let (mut parsed, outer, start) = (Loop::default(), self.variables.len(), self.next);
        self.expect("(")?;
        self.list(")", |p| {
            if parsed.test.is_some() {
                return p.expected("nothing after the end test");
            }
            match p.keyword().as_deref() {
                Some("while") => parsed.test = Some(p.expression()?),
                Some("until") => parsed.test = Some(not(p.expression()?)),
                Some(_) => return p.expected("`while:` or `until:` before this"),
                None => parsed.clauses.push((p.variable()?, p.clause()?)),
            }
            Ok(())
        })?;
        distinct("variable", parsed.clauses.iter().map(|(it, _)| (it.at, &it.name)))?;
        // The step of one clause may assign to the variable of a later one.
        self.variables[outer..].iter_mut().for_each(|(_, declared, _)| *declared = start);
        parsed.body = self.body()?;
        parsed.finally = self.after("finally", Self::body)?.unwrap_or_default();
        Ok(Kind::Loop(Box::new(parsed)))
    }

    fn clause(&mut self) -> Parsed<Clause> {
        if let Some(first) = self.after("=", Self::expression)? {
            self.expect("then")?;
            return Ok(Clause::Stepped { first, next: self.expression()? });
        }
        if let Some(first) = self.after("from", Self::expression)? {
            let (mut bound, step) = (None, self.after("by", Self::expression)?);
            for (word, kind) in
                [("to", Bound::To), ("above", Bound::Above), ("below", Bound::Below)]
            {
                if bound.is_none() && self.eat(word) {
                    bound = Some((kind, self.expression()?));
                }
            }
            let step = if step.is_some() { step } else { self.after("by", Self::expression)? };
            return Ok(Clause::Numeric { first, bound, step });
        }
        let key = self.after("keyed-by", Self::variable)?;
        match self.after("in", Self::expression)? {
            Some(collection) => {
                let collection = match self.after("using", Self::expression)? {
                    Some(protocol) => {
                        Expression::implied_call(collection.at, "%walk", vec![collection, protocol])
                    }
                    None => collection,
                };
                Ok(Clause::Collection { collection, key })
            }
            None => self.expected("`in`, `from` or `=`"),
        }
    }

    fn block(&mut self) -> Parsed<Kind> {
        self.expect("(")?;
        let exit = (self.text() != ")").then(|| self.untyped_variable()).transpose()?;
        self.expect(")")?;
        let (body, mut guards) = (self.body()?, Vec::new());
        loop {
            if let Some(body) = self.after("afterwards", Self::body)? {
                guards.push(Guard::Afterwards(body));
            } else if let Some(body) = self.after("cleanup", Self::body)? {
                guards.push(Guard::Cleanup(body));
            } else if let Some(exception) = self.after("exception", Self::exception)? {
                match guards.last_mut() {
                    Some(Guard::Exceptions(earlier)) => earlier.push(exception),
                    _ => guards.push(Guard::Exceptions(vec![exception])),
                }
            } else {
                return Ok(Kind::Block(Box::new(Block { exit, body, guards })));
            }
            self.descend()?;
        }
    }

    fn exception(&mut self) -> Parsed<Exception> {
        self.expect("(")?;
        let variable: Option<Variable> =
            (self.text_ahead(1) == "::").then(|| self.untyped_variable()).transpose()?;
        self.eat("::");
        Ok(Exception { variable, catches: self.catches()?, body: self.body()? })
    }

    /// The bindings from here on, each around the next, and the body.
    fn dynamic_bind(&mut self) -> Parsed<Kind> {
        let name = self.name()?;
        if matches!(self.text(), "." | "(" | "[") {
            return self
                .fail(Problem::Unsupported, "binding anything but a variable is not supported");
        }
        self.expect("=")?;
        let (value, at) = (self.expression()?, self.at());
        let body = match self.after(",", |p| p.nested(Self::dynamic_bind))? {
            Some(kind) => vec![Statement::Expression(Expression { at, kind })],
            None => self.expect(")").and_then(|()| self.body())?,
        };
        Ok(Kind::DynamicBind(name, Box::new(value), body))
    }
}

/// Whether a word can follow a whole expression.
fn is_connective(word: &str) -> bool {
    let ends_body =
        ["end", "else", "elseif", "otherwise", "afterwards", "cleanup", "exception", "finally"];
    ends_body.contains(&word) || ["then", "to", "above", "below", "by", "using"].contains(&word)
}

fn not(test: Expression) -> Expression {
    Expression::implied_call(test.at, "~", vec![test])
}
