//! Variables, parameter lists and methods.

use super::{Parsed, Parser, distinct};
use crate::syntax::{Expression, Function, Key, Name, Parameters, Variable, Variables};
use std::{cell::Cell, rc::Rc};

impl Parser {
    /// A name and perhaps its type.
    pub(super) fn variable(&mut self) -> Parsed<Variable> {
        let mut variable = self.untyped_variable()?;
        variable.ty = self.after("::", |p| p.nested(Self::operand))?;
        Ok(variable)
    }

    pub(super) fn untyped_variable(&mut self) -> Parsed<Variable> {
        let (at, name, assigned) = (self.at(), self.name()?, Rc::new(Cell::new(false)));
        self.variables.push((name.clone(), self.next, assigned.clone()));
        Ok(Variable { at, name, ty: None, assigned })
    }

    /// One variable, or several in parentheses.
    pub(super) fn variables(&mut self) -> Parsed<Variables> {
        let variables = self.declarations()?;
        distinct("variable", variables.iter().map(|it| (it.at, &it.name)))?;
        Ok(variables)
    }

    /// The same, with names that may repeat: those of results bind nothing.
    fn declarations(&mut self) -> Parsed<Variables> {
        if !self.eat("(") {
            return Ok(Variables { fixed: vec![self.variable()?], rest: None });
        }
        let mut variables = Variables::default();
        self.list(")", |p| {
            if variables.rest.is_some() {
                return p.expected("nothing after the `#rest` variable");
            }
            variables.rest = p.after("#rest", Self::variable)?;
            if variables.rest.is_none() {
                variables.fixed.push(p.variable()?);
            }
            Ok(())
        })?;
        Ok(variables)
    }

    /// Parameters, results, a body, and an `end` that may repeat `words`.
    pub(super) fn function(&mut self, words: &[&str]) -> Parsed<Function> {
        self.scope(|p| {
            let start = p.next;
            let mut function = p.function_head()?;
            function.body = p.body()?;
            function.mentions_next_method = p.last_next_method > start;
            p.end(words)?;
            Ok(function)
        })
    }

    pub(super) fn named_function(&mut self, word: &str) -> Parsed<(Name, Function)> {
        let name = self.name()?;
        let function = self.function(&[word, &name])?;
        Ok((name, function))
    }

    /// Parameters and results, as a function without a body.
    pub(super) fn function_head(&mut self) -> Parsed<Function> {
        let at = self.at();
        let mut parameters = Parameters::default();
        self.expect("(")?;
        self.list(")", |p| p.parameter(&mut parameters))?;
        let keys = parameters.keys().iter();
        let all = parameters.required.iter().chain(&parameters.rest);
        let all = all.chain(keys.clone().map(|key| &key.variable));
        distinct("parameter", all.map(|it| (it.at, &it.name)))?;
        distinct("keyword", keys.map(|key| (key.variable.at, &key.keyword)))?;
        let results = self.after("=>", Self::declarations)?;
        Ok(Function { results, ..Function::new(at, parameters) })
    }

    fn parameter(&mut self, list: &mut Parameters) -> Parsed<()> {
        if list.keys.is_none() && self.eat("#key") {
            list.keys = Some(Vec::new());
            if matches!(self.text(), "," | ")") {
                return Ok(());
            }
        }
        if list.all_keys {
            return self.expected("nothing after `#all-keys`");
        } else if self.eat("#all-keys") {
            list.keys.get_or_insert_default();
            list.all_keys = true;
        } else if let Some(keys) = &mut list.keys {
            let (keyword, variable) = (self.keyword(), self.variable()?);
            let keyword = keyword.unwrap_or_else(|| variable.name.clone());
            keys.push(Key { keyword, variable, default: self.after("=", Self::expression)? });
        } else if list.rest.is_some() {
            return self.expected("`#key`");
        } else if self.eat("#rest") {
            list.rest = Some(self.variable()?);
        } else if list.next.is_some() {
            return self.expected("`#rest` or `#key`");
        } else if self.eat("#next") {
            list.next = Some(self.variable()?.name);
        } else {
            let mut variable = self.variable()?;
            if let Some(only) = self.after("==", Self::expression)? {
                variable.ty = Some(Expression::implied_call(only.at, "singleton", vec![only]));
            }
            list.required.push(variable);
        }
        Ok(())
    }
}
