//! Top-level forms.

use super::{Parsed, Parser};
use crate::{
    lexer::Token,
    syntax::{
        Expression, Form, Function, Kind, Literal, Mistake, Name, Position, Statement, Variables,
    },
};
use milkwood::Problem;

/// The adjectives that exclude each other, and the definitions that take them. Only `abstract`,
/// `sealed`, `thread` and `not-inline` have an effect: the back end finds out the rest by itself.
const ADJECTIVES: &[(&[&str], Option<&[&str]>)] = &[
    (&["abstract", "concrete"], Some(&["class"])),
    (&["primary", "free"], Some(&["class"])),
    (&["thread", "locked"], Some(&["variable"])),
    (&["open", "sealed", "dynamic"], None),
    (&["sideways"], None),
    (&["inline", "inline-only", "may-inline", "not-inline", "default-inline"], None),
];

pub fn is_adjective(word: &str) -> bool {
    ADJECTIVES.iter().any(|(group, _)| group.contains(&word))
}

/// Refuses adjectives that contradict each other, or do not apply to a definition of a `kind`.
fn check_adjectives(adjectives: &[(Position, Name)], kind: &str) -> Parsed<()> {
    for (group, kinds) in ADJECTIVES {
        let mut given = adjectives.iter().filter(|(_, word)| group.contains(&&**word));
        let Some((at, first)) = given.next() else { continue };
        if let Some((at, second)) = given.next() {
            let message = format!("`{second}` cannot follow `{first}`");
            return Err(Mistake::new(Problem::Duplicate, *at, message));
        }
        if kinds.is_some_and(|kinds| !kinds.contains(&kind)) {
            return Err(Mistake::syntax(*at, format!("a {kind} cannot be `{first}`")));
        }
    }
    Ok(())
}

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
        let mut adjectives = Vec::new();
        while is_adjective(self.text()) {
            adjectives.push((self.at(), self.name()?));
        }
        let kind = self.text().to_owned();
        let forms = self.definition(|adjective| adjectives.iter().any(|it| *it.1 == *adjective))?;
        check_adjectives(&adjectives, &kind)?;
        Ok(forms)
    }

    /// What follows the adjectives.
    fn definition(&mut self, is: impl Fn(&str) -> bool) -> Parsed<Vec<Form>> {
        let (word, is_sealed) = (self.text().to_owned(), is("sealed"));
        let form = match &*word {
            "constant" | "variable" => {
                self.advance();
                let variables = self.variables()?;
                self.expect("=")?;
                match &*word {
                    "constant" => Form::Constant(variables, self.expression()?),
                    _ => Form::Variable(variables, self.expression()?, is("thread")),
                }
            }
            "function" | "method" => {
                self.advance();
                let (name, function) = self.named_function(&word)?;
                let form = if word == "method" { Form::Method } else { Form::Function };
                form(name, Function { never_inline: is("not-inline"), is_sealed, ..function })
            }
            "generic" => {
                self.advance();
                Form::Generic(self.name()?, Function { is_sealed, ..self.function_head()? })
            }
            "c-function" => self.c_function()?,
            "class" => Form::Class(self.class(is("abstract"), is_sealed)?),
            "domain" => {
                self.advance();
                let (at, name) = (self.at(), self.name()?);
                self.expect("(")?;
                Form::Domain(at, name, self.list(")", Self::expression)?)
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
        let Ok(symbol) = String::from_utf8(symbol.clone()) else {
            return self.fail(Problem::Syntax, "the name of a C function must be UTF-8");
        };
        self.advance();
        let head = self.function_head()?;
        let has_rest_result = head.results.as_ref().is_some_and(|it| it.rest.is_some());
        if head.parameters.keys.is_some() || head.parameters.next.is_some() || has_rest_result {
            let message = "`#key`, `#next` and `#rest` results are not supported in a C function";
            return Err(Mistake::new(Problem::Unsupported, head.at, message));
        }
        Ok(Form::CFunction(name, symbol, head))
    }
}
