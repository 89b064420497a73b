//! Expressions whose values are known when compiling: literals, constants and types.

use super::{Translator, globals::Global};
use crate::syntax::{Expression, Form, Kind, Literal, Name, Operation, Position};
use milkwood::{Builtin, ClassId, ConstId, Constant, Module, Problem};

pub fn as_class(m: &Module, constant: ConstId) -> Option<ClassId> {
    if let Constant::Class(class) = m[constant] { Some(class) } else { None }
}

impl<'a> Translator<'a> {
    pub(super) fn constant(
        &mut self,
        m: &mut Module,
        expression: &'a Expression,
    ) -> Option<ConstId> {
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

    /// The value of an option of `limited`, which is often worked out from other constants.
    fn option(&mut self, m: &mut Module, value: &'a Expression) -> Option<ConstId> {
        if let Kind::Call(callee, elements) = &value.kind
            && matches!(self.prelude_name(callee), Some("list" | "vector"))
        {
            let elements = elements.iter().map(|each| self.option(m, each));
            let elements: Vec<_> = elements.collect::<Option<_>>()?;
            return Some(m.vector(&elements));
        }
        let integer = |t: &mut Self, m: &mut Module| {
            t.integer(m, value, 0).map(|n| m.constant(Constant::Integer(n)))
        };
        self.constant(m, value).or_else(|| integer(self, m))
    }

    /// Sums and products of constants, as long as they fit an integer on every target.
    fn integer(&mut self, m: &mut Module, value: &'a Expression, depth: u32) -> Option<i64> {
        const DEEPEST: u32 = 8;
        let n = match &value.kind {
            _ if let Some(constant) = self.constant(m, value) => match m[constant] {
                Constant::Integer(n) => n,
                _ => return None,
            },
            _ if depth == DEEPEST => return None,
            Kind::Name(name) if self.scope.find(name).is_none() => {
                let Global::Variable { form, assignable: false, .. } = self.global(m, name)? else {
                    return None;
                };
                let Form::Constant(variables, value) = self.forms[form] else { return None };
                variables.single()?;
                self.within(form, |t| t.integer(m, value, depth + 1))?
            }
            Kind::Operators(first, operations) => {
                let first = self.integer(m, first, depth + 1)?;
                operations.iter().try_fold(first, |left, Operation { operator, operand, .. }| {
                    let right = self.integer(m, operand, depth + 1)?;
                    match &**operator {
                        _ if self.scope.find(operator).is_some()
                            || !self.sees_prelude(operator) =>
                        {
                            None
                        }
                        "+" => left.checked_add(right),
                        "-" => left.checked_sub(right),
                        "*" => left.checked_mul(right),
                        "^" => left.checked_pow(right.try_into().ok()?),
                        _ => None,
                    }
                })?
            }
            _ => return None,
        };
        (-1 << 29..1 << 29).contains(&n).then_some(n)
    }

    fn limited(
        &mut self,
        m: &mut Module,
        base: &'a Expression,
        options: &'a [Expression],
    ) -> Option<ConstId> {
        let at = base.at;
        let base = self.constant(m, base).and_then(|base| as_class(m, base))?;
        let ty = self.limited_type(m, at, base, options);
        // The prelude limits integers at run time, and a program may limit its own classes.
        let class = self.classes.all.get(&base)?;
        if ty.is_none() && base != Builtin::Integer.into() && class.form < self.prelude_length {
            let message = format!(
                "this limited {} is not supported: a limited collection is a vector, array, deque \
                 or table, and its options are constants",
                class.name
            );
            self.report(m, Problem::Unsupported, at, message);
        }
        ty
    }

    fn limited_type(
        &mut self,
        m: &mut Module,
        at: Position,
        base: ClassId,
        options: &'a [Expression],
    ) -> Option<ConstId> {
        let options = options
            .chunks(2)
            .map(|option| Some((option[0].as_symbol()?.clone(), self.option(m, option.get(1)?)?)));
        let options: Vec<(Name, ConstId)> = options.collect::<Option<_>>()?;
        if base != Builtin::Integer.into() {
            let class = self.limited_collection(m, at, base, &options)?;
            return Some(m.class_type(class));
        }
        let (mut min, mut max) = (None, None);
        for (keyword, bound) in options.into_iter().rev() {
            match (&*keyword, &m[bound]) {
                ("min", &Constant::Integer(n)) => min = Some(n),
                ("max", &Constant::Integer(n)) => max = Some(n),
                _ => return None,
            }
        }
        Some(m.constant(Constant::IntegerRange(min, max)))
    }
}
