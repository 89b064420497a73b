//! Top-level forms.

use super::{Parsed, Parser};
use crate::{
    lexer::Token,
    syntax::{
        Allocation, Class, Expression, Form, Function, Initial, Kind, Literal, Name, Slot,
        Statement, Variables, setter_name,
    },
};
use milkwood::Problem;

/// Only `abstract` and `not-inline` have an effect: the back end finds out the rest by itself.
const ADJECTIVES: &[&str] = &[
    "abstract",
    "concrete",
    "open",
    "sealed",
    "primary",
    "free",
    "sideways",
    "dynamic",
    "thread",
    "locked",
    "inline",
    "inline-only",
    "may-inline",
    "not-inline",
    "default-inline",
];

impl Parser {
    /// What a top-level form amounts to: usually one form, but some mean nothing here.
    pub(super) fn form(&mut self) -> Parsed<Vec<Form>> {
        if !self.eat("define") {
            if matches!(self.text(), "let" | "local") {
                let message = format!("`{}` needs a body around it: use `begin`", self.text());
                return self.fail(Problem::Syntax, message);
            }
            return Ok(vec![Form::Code(vec![self.statement()?])]);
        }
        let (mut is_abstract, mut never_inline) = (false, false);
        while ADJECTIVES.contains(&self.text()) {
            is_abstract |= self.text() == "abstract";
            never_inline |= self.text() == "not-inline";
            self.advance();
        }
        let word = self.text().to_owned();
        let form = match &*word {
            "constant" | "variable" => {
                self.advance();
                let variables = self.variables()?;
                self.expect("=")?;
                let form = if word == "constant" { Form::Constant } else { Form::Variable };
                form(variables, self.expression()?)
            }
            "function" | "method" => {
                self.advance();
                let (name, function) = self.named_function(&word)?;
                let form = if word == "method" { Form::Method } else { Form::Function };
                form(name, Function { never_inline, ..function })
            }
            "generic" => {
                self.advance();
                Form::Generic(self.name()?, self.function_head()?)
            }
            "c-function" => self.c_function()?,
            "class" => Form::Class(self.class(is_abstract)?),
            "domain" => {
                self.advance();
                return self.operand().map(|_| Vec::new());
            }
            "library" | "module" => return self.namespace(&word).map(|()| Vec::new()),
            "table" => return self.table(),
            _ if matches!(self.peek(), Token::Word(_)) => {
                return self
                    .fail(Problem::Unsupported, format!("`define {word}` is not supported"));
            }
            _ => return self.expected("the kind of definition"),
        };
        Ok(vec![form])
    }

    /// Skips a library or module: a program has one namespace.
    fn namespace(&mut self, word: &str) -> Parsed<()> {
        self.advance();
        let name = self.name()?;
        while self.text() != "end" && *self.peek() != Token::End {
            self.advance();
        }
        self.end(&[word, &name])
    }

    /// `table name :: class = { key => element, ... }`: a constant, and the code that fills it.
    fn table(&mut self) -> Parsed<Vec<Form>> {
        self.advance();
        let mut variable = self.variable()?;
        let (at, name) = (variable.at, variable.name.clone());
        let class =
            variable.ty.take().unwrap_or(Expression { at, kind: Kind::Implied("<table>".into()) });
        self.expect("=")?;
        self.expect("{")?;
        let entries = self.list("}", |p| {
            let (key, table) = (p.expression()?, Expression { at, kind: Kind::Name(name.clone()) });
            p.expect("=>")?;
            let store = Expression::implied_call(
                key.at,
                "element-setter",
                vec![p.expression()?, table, key],
            );
            Ok(Statement::Expression(store))
        })?;
        let variables = Variables { fixed: vec![variable], rest: None };
        let table = Expression::implied_call(at, "make", vec![class]);
        Ok(vec![Form::Constant(variables, table), Form::Code(entries)])
    }

    /// `c-function name = "symbol" (parameters) => (result)`.
    fn c_function(&mut self) -> Parsed<Form> {
        self.advance();
        let name = self.name()?;
        self.expect("=")?;
        let Token::Literal(Literal::String(symbol)) = self.peek() else {
            return self.expected("the C function's name, as a string");
        };
        let symbol = String::from_utf8_lossy(symbol).into_owned();
        self.advance();
        Ok(Form::CFunction(name, symbol, self.function_head()?))
    }

    fn class(&mut self, is_abstract: bool) -> Parsed<Class> {
        self.advance();
        let (at, name) = (self.at(), self.name()?);
        self.expect("(")?;
        let superclasses = self.list(")", Self::expression)?;
        let mut slots = Vec::new();
        while self.text() != "end" {
            if !self.eat(";") {
                slots.push(self.slot()?);
                if self.text() != "end" {
                    self.expect(";")?;
                }
            }
        }
        self.end(&["class", &name])?;
        Ok(Class { at, name, is_abstract, superclasses, slots })
    }

    fn slot(&mut self) -> Parsed<Slot> {
        let (mut allocation, mut constant, mut required) = (Allocation::Instance, false, false);
        while allocation != Allocation::Keyword && !self.eat("slot") {
            match self.text() {
                "constant" => constant = true,
                "required" => required = true,
                "class" => allocation = Allocation::Class,
                "each-subclass" => allocation = Allocation::EachSubclass,
                "virtual" => allocation = Allocation::Virtual,
                "repeated" => allocation = Allocation::Repeated,
                "inherited" => allocation = Allocation::Inherited,
                "keyword" => allocation = Allocation::Keyword,
                word if word == "instance" || ADJECTIVES.contains(&word) => {}
                _ => return self.expected("a slot or `end`"),
            }
            self.advance();
        }
        let at = self.at();
        let keyword = (allocation == Allocation::Keyword).then(|| self.symbol()).transpose()?;
        let name = keyword.clone().map_or_else(|| self.name(), Ok)?;
        let ty = self.after("::", Self::operand)?;
        let initial = self.after("=", Self::expression)?.map(Initial::Expression);
        let setter = (!constant).then(|| setter_name(&name));
        let mut slot = Slot { at, allocation, name, setter, ty, keyword, required, initial };
        while self.eat(",") {
            self.slot_option(&mut slot)?;
        }
        Ok(slot)
    }

    fn slot_option(&mut self, slot: &mut Slot) -> Parsed<()> {
        let Some(option) = self.keyword() else { return self.expected("a slot option") };
        match &*option {
            "init-keyword" => slot.keyword = Some(self.symbol()?),
            "required-init-keyword" => (slot.keyword, slot.required) = (Some(self.symbol()?), true),
            "init-value" | "init-function" if slot.initial.is_some() => {
                self.next -= 1;
                return self.fail(Problem::Duplicate, "this slot has a default already");
            }
            "init-value" => slot.initial = Some(Initial::Value(self.expression()?)),
            "init-function" => slot.initial = Some(Initial::Function(self.expression()?)),
            "type" => slot.ty = Some(self.expression()?),
            "setter" if *self.peek() == Token::Literal(Literal::Boolean(false)) => {
                self.advance();
                slot.setter = None;
            }
            "setter" => slot.setter = Some(self.name()?),
            _ => {
                self.next -= 1;
                return self.expected("a slot option");
            }
        }
        Ok(())
    }

    fn symbol(&mut self) -> Parsed<Name> {
        let (Token::Keyword(name) | Token::Literal(Literal::Symbol(name))) = self.peek().clone()
        else {
            return self.expected("a keyword");
        };
        self.advance();
        Ok(name)
    }
}
