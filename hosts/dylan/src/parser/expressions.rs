//! Operators, calls and literals.

use super::{Parsed, Parser};
use crate::{
    lexer::Token,
    syntax::{Expression, Kind, Literal, Mistake, Operation},
};

fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "&" | "|" => 1,
        "=" | "==" | "~=" | "~==" | "<" | ">" | "<=" | ">=" => 2,
        "+" | "-" => 3,
        "*" | "/" => 4,
        "^" => 5,
        _ => return None,
    })
}

impl Parser {
    pub(super) fn expression(&mut self) -> Parsed<Expression> {
        self.nested(|p| {
            let left = p.operators(0)?;
            let at = p.at();
            if !p.eat(":=") {
                return Ok(left);
            }
            if let Kind::Name(name) = &left.kind {
                p.last_assignment.insert(name.clone(), p.next);
            }
            Ok(Expression { at, kind: Kind::Assign(Box::new(left), Box::new(p.expression()?)) })
        })
    }

    pub(super) fn parenthesised(&mut self) -> Parsed<Expression> {
        self.expect("(")?;
        let inner = self.expression()?;
        self.expect(")")?;
        Ok(inner)
    }

    /// Operands joined by operators whose precedence is above `floor`.
    fn operators(&mut self, floor: u8) -> Parsed<Expression> {
        let mut left = self.unary()?;
        while let Some(level) = precedence(self.text()).filter(|&level| level > floor) {
            let mut operations = Vec::new();
            while precedence(self.text()) == Some(level) {
                let (at, operator) = (self.at(), self.text().into());
                self.advance();
                operations.push(Operation { at, operator, operand: self.operators(level)? });
            }
            left = Expression { at: left.at, kind: Kind::Operators(Box::new(left), operations) };
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Expression> {
        let at = self.at();
        let function = match self.text() {
            "~" => "~",
            "-" if !self.at_signed_number() => "negative",
            _ => return self.operand(),
        };
        self.advance();
        Ok(Expression::implied_call(at, function, vec![self.nested(Self::unary)?]))
    }

    /// A leaf, with the calls, indices and slot references after it.
    pub(super) fn operand(&mut self) -> Parsed<Expression> {
        let depth = self.depth;
        let mut operand = self.leaf()?;
        loop {
            let at = self.at();
            operand = if self.eat("(") {
                let at = operand.at;
                Expression { at, kind: Kind::Call(Box::new(operand), self.arguments(")")?) }
            } else if self.eat("[") {
                let mut arguments = self.arguments("]")?;
                let function = if arguments.len() == 1 { "element" } else { "aref" };
                arguments.insert(0, operand);
                Expression::implied_call(at, function, arguments)
            } else if self.eat(".") {
                let getter = Expression { at: self.at(), kind: Kind::Name(self.name()?) };
                Expression { at: getter.at, kind: Kind::Call(Box::new(getter), vec![operand]) }
            } else {
                self.depth = depth;
                return Ok(operand);
            };
            self.descend()?;
        }
    }

    pub(super) fn arguments(&mut self, close: &str) -> Parsed<Vec<Expression>> {
        let mut arguments = Vec::new();
        self.list(close, |p| {
            p.blend();
            let next = p.text_ahead(1);
            let alone = next == close
                || next == ","
                || (precedence(next).is_some()
                    && next != "-"
                    && !p.blends.contains_key(&(p.next + 1)));
            if matches!(p.peek(), Token::Keyword(_)) && (!alone || next == "+") {
                arguments.push(p.leaf()?);
            }
            p.expression().map(|argument| arguments.push(argument))
        })?;
        Ok(arguments)
    }

    fn leaf(&mut self) -> Parsed<Expression> {
        self.blend();
        let at = self.at();
        let kind = if let Some(statement) = self.compound()? {
            statement
        } else if self.eat("(") {
            let mut inner = self.list(")", Self::expression)?;
            match inner.len() {
                0 => {
                    let message = "these parentheses are empty; the empty list is `#()`";
                    return Err(Mistake::syntax(at, message));
                }
                1 => return Ok(inner.remove(0)),
                _ => Kind::Several(inner),
            }
        } else if let Token::Word(_) | Token::Escaped(_) = self.peek() {
            let name = self.name().or_else(|_| self.expected("an expression"))?;
            if &*name == "next-method" {
                self.last_next_method = self.next;
            }
            Kind::Name(name)
        } else {
            Kind::Literal(self.literal("an expression")?)
        };
        Ok(Expression { at, kind })
    }

    fn at_signed_number(&self) -> bool {
        use Literal::{Double, Integer, Single};
        matches!(self.text(), "-" | "+")
            && matches!(
                self.tokens[self.next + 1].0,
                Token::Literal(Integer(_) | Single(_) | Double(_))
            )
    }

    pub(super) fn literal(&mut self, wanted: &str) -> Parsed<Literal> {
        self.blend();
        let element = |p: &mut Self| p.nested(|p| p.literal("a literal"));
        if self.eat("#[") {
            return Ok(Literal::Vector(self.list("]", element)?));
        }
        if self.eat("#(") {
            let mut tail = None;
            let elements = self.list(")", |p| {
                if tail.is_some() {
                    return p.expected("nothing after the tail of a list");
                }
                let head = element(p)?;
                tail = p.after(".", element)?.map(Box::new);
                Ok(head)
            })?;
            return Ok(Literal::List(elements, tail));
        }
        let negative = self.at_signed_number() && self.advance() == Token::Mark("-".into());
        let mut literal = match self.peek().clone() {
            Token::Keyword(name) => Literal::Symbol(name),
            Token::Literal(Literal::Integer(n)) if negative => Literal::Integer(-n),
            Token::Literal(Literal::Single(x)) if negative => Literal::Single(-x),
            Token::Literal(Literal::Double(x)) if negative => Literal::Double(-x),
            Token::Literal(literal) => literal,
            _ => return self.expected(wanted),
        };
        self.advance();
        while let (Literal::String(text), Token::Literal(Literal::String(more))) =
            (&mut literal, self.peek())
        {
            text.extend(more);
            self.advance();
        }
        Ok(literal)
    }
}
