//! Classes and their clauses.

use super::{Parsed, Parser, definitions::is_adjective, distinct};
use crate::{
    lexer::Token,
    syntax::{Allocation, Class, Initial, Kind, Literal, Mistake, Name, Slot, setter_name},
};
use milkwood::Problem;

impl Parser {
    pub(super) fn class(&mut self, is_abstract: bool, is_sealed: bool) -> Parsed<Class> {
        self.advance();
        let (at, name) = (self.at(), self.name()?);
        self.expect("(")?;
        let superclasses = self.list(")", Self::expression)?;
        let named = superclasses.iter().filter_map(|superclass| match &superclass.kind {
            Kind::Name(name) => Some((superclass.at, name)),
            _ => None,
        });
        distinct("superclass", named)?;
        let mut slots = Vec::new();
        while self.text() != "end" {
            if !self.eat(";") {
                slots.push(self.slot()?);
                if self.text() != "end" {
                    self.expect(";")?;
                }
            }
        }
        check_clauses(&slots)?;
        self.end(&["class", &name])?;
        Ok(Class { at, name, is_abstract, is_sealed, superclasses, slots })
    }

    fn slot(&mut self) -> Parsed<Slot> {
        let (mut allocation, mut constant, mut is_sealed) = (None, false, false);
        let required = self.eat("required");
        if required && self.text() != "keyword" {
            return self.expected("`keyword`");
        }
        while allocation != Some(Allocation::Keyword) && !self.eat("slot") {
            let given = match self.text() {
                "instance" => Some(Allocation::Instance),
                "class" => Some(Allocation::Class),
                "each-subclass" => Some(Allocation::EachSubclass),
                "virtual" => Some(Allocation::Virtual),
                "repeated" => Some(Allocation::Repeated),
                "inherited" => Some(Allocation::Inherited),
                "keyword" => Some(Allocation::Keyword),
                word if word == "constant" || is_adjective(word) => None,
                _ => return self.expected("a slot or `end`"),
            };
            if given.is_some() && allocation.is_some() {
                return self.fail(Problem::Duplicate, "this slot has an allocation already");
            }
            (allocation, constant) = (allocation.or(given), constant || self.text() == "constant");
            is_sealed |= self.text() == "sealed";
            self.advance();
        }
        let (at, allocation) = (self.at(), allocation.unwrap_or(Allocation::Instance));
        let keyword = (allocation == Allocation::Keyword).then(|| self.symbol()).transpose()?;
        let name = keyword.clone().map_or_else(|| self.name(), Ok)?;
        let ty = self.after("::", Self::operand)?;
        let initial = self.after("=", Self::expression)?.map(Initial::Expression);
        let setter = (!constant).then(|| setter_name(&name));
        let mut slot =
            Slot { at, allocation, name, setter, ty, keyword, required, is_sealed, initial };
        let mut has_setter = constant;
        while self.eat(",") {
            self.slot_option(&mut slot, &mut has_setter)?;
        }
        let message = match allocation {
            _ if slot.required && slot.initial.is_some() => "a required keyword has no default",
            Allocation::Virtual if slot.initial.is_some() => "a virtual slot has no default",
            Allocation::Inherited if slot.ty.is_some() || slot.keyword.is_some() || has_setter => {
                "an inherited slot takes only a default"
            }
            _ => return Ok(slot),
        };
        Err(Mistake::syntax(at, message))
    }

    fn slot_option(&mut self, slot: &mut Slot, has_setter: &mut bool) -> Parsed<()> {
        let Token::Keyword(option) = self.peek().clone() else {
            return self.expected("a slot option");
        };
        let (is_repeated, what) = match &*option {
            "init-keyword" | "required-init-keyword" => (slot.keyword.is_some(), "has a keyword"),
            "init-value" | "init-function" => (slot.initial.is_some(), "has a default"),
            "type" => (slot.ty.is_some(), "has a type"),
            "setter" => (std::mem::replace(has_setter, true), "is constant or has a setter"),
            _ => return self.expected("a slot option"),
        };
        if is_repeated {
            return self.fail(Problem::Duplicate, format!("this slot {what} already"));
        }
        self.advance();
        match &*option {
            "init-keyword" => slot.keyword = Some(self.symbol()?),
            "required-init-keyword" => (slot.keyword, slot.required) = (Some(self.symbol()?), true),
            "init-value" => slot.initial = Some(Initial::Value(self.expression()?)),
            "init-function" => slot.initial = Some(Initial::Function(self.expression()?)),
            "type" => slot.ty = Some(self.expression()?),
            _ if *self.peek() == Token::Literal(Literal::Boolean(false)) => {
                self.advance();
                slot.setter = None;
            }
            _ => slot.setter = Some(self.name()?),
        }
        Ok(())
    }

    fn symbol(&mut self) -> Parsed<Name> {
        self.blend();
        let (Token::Keyword(name) | Token::Literal(Literal::Symbol(name))) = self.peek().clone()
        else {
            return self.expected("a keyword");
        };
        self.advance();
        Ok(name)
    }
}

/// Refuses clauses of one class that repeat each other, or leave one without effect.
fn check_clauses(clauses: &[Slot]) -> Parsed<()> {
    let (keywords, slots): (Vec<_>, Vec<_>) =
        clauses.iter().partition(|clause| clause.allocation == Allocation::Keyword);
    distinct("keyword", keywords.iter().map(|it| (it.at, &it.name)))?;
    distinct("slot", slots.iter().map(|it| (it.at, &it.name)))?;
    for clause in keywords.iter().filter(|it| it.required || it.initial.is_some()) {
        let is_unused = |slot: &&&Slot| slot.keyword == clause.keyword && slot.initial.is_some();
        if let Some(slot) = slots.iter().find(is_unused) {
            let message = format!("this leaves the default of the slot `{}` unused", slot.name);
            return Err(Mistake::new(Problem::Duplicate, clause.at, message));
        }
    }
    Ok(())
}
