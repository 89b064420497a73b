//! Expressions whose values are known when compiling: literals, constants and types.

use super::{Translator, globals::Global};
use crate::syntax::{Expression, Kind, Literal};
use milkwood::{ClassId, ConstId, Constant, Module, Problem};

/// How long a chain of definitions may be in which each names one that comes later.
const MAX_DEPTH: usize = 10_000;

pub fn as_class(m: &Module, constant: ConstId) -> Option<ClassId> {
    if let Constant::Class(class) = m[constant] { Some(class) } else { None }
}

impl<'a> Translator<'a> {
    pub(super) fn constant(
        &mut self,
        m: &mut Module,
        expression: &'a Expression,
    ) -> Option<ConstId> {
        if self.constant_depth >= MAX_DEPTH && !self.in_prelude() {
            let message = format!("definitions depend on later ones more than {MAX_DEPTH} deep");
            self.report(m, Problem::Limit, expression.at, message);
            return None;
        }
        self.constant_depth += 1;
        let constant = self.evaluate(m, expression);
        self.constant_depth -= 1;
        constant
    }

    fn evaluate(&mut self, m: &mut Module, expression: &'a Expression) -> Option<ConstId> {
        match &expression.kind {
            Kind::Literal(literal) => Some(self.literal(m, literal)),
            Kind::Implied(name) => Some(self.implied(m, name)),
            Kind::Name(name) if self.scope.find(name).is_none() => match self.global(m, name)? {
                Global::Constant(constant) => Some(constant),
                _ => None,
            },
            Kind::Call(callee, arguments) => match self.prelude_name(callee)? {
                "%static" => self.static_instance(m, arguments),
                function => self.type_expression(m, function, arguments),
            },
            _ => None,
        }
    }

    pub(super) fn constant_type(&mut self, m: &mut Module, ty: &'a Expression) -> Option<ConstId> {
        self.constant(m, ty).filter(|&ty| m[ty].is_type())
    }

    pub(super) fn literal(&mut self, m: &mut Module, literal: &Literal) -> ConstId {
        let constant = match literal {
            &Literal::Boolean(truth) => Constant::Boolean(truth),
            &Literal::Integer(n) => Constant::Integer(n),
            Literal::Single(x) => Constant::Single(x.to_bits()),
            Literal::Double(x) => Constant::Double(x.to_bits()),
            &Literal::Byte(code) => Constant::ByteCharacter(code),
            &Literal::Character(character) => Constant::Character(character),
            Literal::String(bytes) => return m.string(bytes),
            Literal::Symbol(name) => return m.symbol(name),
            Literal::Vector(elements) => {
                let elements: Vec<_> = elements.iter().map(|each| self.literal(m, each)).collect();
                return m.vector(&elements);
            }
            Literal::List(elements, tail) => {
                let pair = self.implied_class(m, "<pair>");
                let tail = match tail {
                    Some(tail) => self.literal(m, tail),
                    None => self.implied(m, "%empty-list"),
                };
                return elements.iter().rev().fold(tail, |tail, head| {
                    let head = self.literal(m, head);
                    m.instance(pair, &[head, tail])
                });
            }
        };
        m.constant(constant)
    }

    /// `%static(class, slot values...)`: an instance that is emitted as data.
    fn static_instance(&mut self, m: &mut Module, arguments: &'a [Expression]) -> Option<ConstId> {
        let arguments = self.constants(m, arguments)?;
        let (&class, slots) = arguments.split_first()?;
        Some(m.instance(as_class(m, class)?, slots))
    }

    fn constants(&mut self, m: &mut Module, all: &'a [Expression]) -> Option<Vec<ConstId>> {
        all.iter().map(|each| self.constant(m, each)).collect()
    }

    fn type_expression(
        &mut self,
        m: &mut Module,
        function: &str,
        arguments: &'a [Expression],
    ) -> Option<ConstId> {
        let singleton = |m: &mut Module, only| m.constant(Constant::Singleton(only));
        let members = match (function, arguments) {
            ("singleton", [only]) => return self.constant(m, only).map(|only| singleton(m, only)),
            ("subclass", [class]) => {
                let class = self.constant(m, class).and_then(|class| as_class(m, class))?;
                return Some(m.constant(Constant::Subclass(class)));
            }
            ("limited", [base, options @ ..]) => return self.limited(m, base, options),
            ("type-union", [_, ..]) => self.constants(m, arguments)?,
            ("false-or", [_, ..]) => {
                [vec![singleton(m, ConstId::FALSE)], self.constants(m, arguments)?].concat()
            }
            ("one-of", [_, ..]) => {
                self.constants(m, arguments)?.into_iter().map(|only| singleton(m, only)).collect()
            }
            _ => return None,
        };
        let are_types = members.iter().all(|&member| m[member].is_type());
        are_types.then(|| m.constant(Constant::Union(members.into())))
    }
}
