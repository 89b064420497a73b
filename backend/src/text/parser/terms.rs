//! Values and constants.

use super::Parser;
use crate::{
    ConstId, Problem,
    text::{
        MAX_NESTING, Outcome,
        lexer::{Kind, Token},
        syntax::{Contents, Term, TermKind},
    },
};

impl<'t> Parser<'t> {
    pub(super) fn term(&mut self) -> Outcome<Term<'t>> {
        let at = self.peek().at;
        if self.depth >= MAX_NESTING {
            return at.refuse(Problem::Limit, format!("constants nest at most {MAX_NESTING} deep"));
        }
        self.depth += 1;
        let kind = match (self.peek().kind, self.second()) {
            (Kind::Global, Kind::Open) => {
                TermKind::Instance(self.global()?, self.arguments()?, self.contents()?)
            }
            (Kind::Word, Kind::Open) => TermKind::Form(self.take().text, self.arguments()?),
            (Kind::OpenVector, _) => {
                self.take();
                TermKind::Vector(self.until(Kind::CloseBracket, Self::term)?)
            }
            _ => self.atom()?.kind,
        };
        self.depth -= 1;
        Ok(Term { kind, at })
    }

    /// A term of one token.
    pub(super) fn atom(&mut self) -> Outcome<Term<'t>> {
        let token = self.peek();
        let kind = match (token.kind, token.text) {
            (Kind::Local, _) => TermKind::Local(token.name()?),
            (Kind::Global, _) => TermKind::Global(token.name()?),
            (Kind::Number, _) | (Kind::Word, "inf" | "nan") => TermKind::Number(token.text),
            (Kind::Word, "null") => TermKind::Null,
            (Kind::Hash, "#f") => TermKind::Known(ConstId::FALSE),
            (Kind::Hash, "#t") => TermKind::Known(ConstId::TRUE),
            (Kind::Hash, "#unbound") => TermKind::Known(ConstId::UNBOUND),
            (Kind::Hash, "#undefined") => TermKind::Known(ConstId::UNDEFINED),
            (Kind::Hash, text) if text.ends_with('"') => TermKind::Symbol(token.name()?.text),
            (Kind::String, _) => TermKind::String(token.bytes()?),
            (Kind::CString, _) => TermKind::CString(token.bytes()?),
            (Kind::Byte | Kind::Character, _) => character(token)?,
            _ => return self.expected("a value"),
        };
        self.take();
        Ok(Term { kind, at: token.at })
    }

    /// Terms in parentheses.
    pub(super) fn arguments(&mut self) -> Outcome<Vec<Term<'t>>> {
        self.expect(Kind::Open, "`(`")?;
        self.until(Kind::Close, Self::term)
    }

    pub(super) fn contents(&mut self) -> Outcome<Contents<'t>> {
        Ok(if self.eat(Kind::OpenBracket) {
            Contents::Terms(self.until(Kind::CloseBracket, Self::term)?)
        } else if self.sees(Kind::String) {
            Contents::Bytes(self.take().bytes()?)
        } else {
            Contents::None
        })
    }
}

fn character(token: Token) -> Outcome<TermKind<'static>> {
    let bytes = token.bytes()?;
    match (token.kind, &bytes[..], str::from_utf8(&bytes).ok().and_then(|text| text.parse().ok())) {
        (Kind::Byte, &[byte], _) => Ok(TermKind::Byte(byte)),
        (Kind::Character, _, Some(c)) => Ok(TermKind::Character(c)),
        (_, _, Some(c)) => {
            token.at.refuse(Problem::Syntax, format!("this is more than one byte; write u{c:?}"))
        }
        _ => token.at.refuse(Problem::Syntax, "expected exactly one character between the quotes"),
    }
}
