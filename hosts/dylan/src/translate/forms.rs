//! The forms of a program, by their indices. Of those of its earlier entries, the REPL keeps only
//! what a later one may consult.

use super::globals::named_function;
use crate::syntax::{Expression, Form, Function, Kind};
use std::collections::BTreeMap;

pub type Kept = BTreeMap<usize, Form>;

#[derive(Clone, Default)]
pub struct Forms<'a> {
    kept: Option<&'a Kept>,
    /// The index of the first of `recent`.
    first: usize,
    recent: Vec<&'a Form>,
}

impl<'a> Forms<'a> {
    /// Those that are left of the first `count`.
    pub fn after(kept: &'a Kept, count: usize) -> Self {
        Self { kept: Some(kept), first: count, recent: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.first + self.recent.len()
    }

    pub fn extend(&mut self, forms: &'a [Form]) {
        self.recent.extend(forms);
    }

    /// Nothing if it has not been kept.
    pub fn get(&self, index: usize) -> Option<&'a Form> {
        match index.checked_sub(self.first) {
            Some(index) => self.recent.get(index).copied(),
            None => self.kept?.get(&index),
        }
    }

    pub fn at(&self, index: usize) -> &'a Form {
        self.get(index).expect("the form is new, or of a kind that is kept")
    }

    /// The function that a form defines or declares.
    pub fn head(&self, index: usize) -> &'a Function {
        match self.at(index) {
            Form::Generic(_, head) | Form::Method(_, head) | Form::CFunction(_, _, head) => head,
            form => named_function(form).expect("the form has a function").1,
        }
    }

    /// Those from `start` on, with their indices.
    pub fn from(&self, start: usize) -> impl DoubleEndedIterator<Item = (usize, &'a Form)> {
        let kept = self.kept.into_iter().flat_map(move |kept| kept.range(start..));
        let recent = (start.max(self.first)..self.len()).map(|index| (index, self.at(index)));
        kept.map(|(&index, form)| (index, form)).chain(recent)
    }
}

/// What later entries may need of a form that has been translated.
pub fn remains_of(mut form: Form, has_untold_results: bool) -> Option<Form> {
    let function = match &mut form {
        Form::Function(_, function) | Form::Method(_, function) if has_untold_results => function,
        Form::Function(..) | Form::Method(..) | Form::Code(_) => return None,
        Form::Constant(_, Expression { kind: Kind::Method(function), .. }) => function,
        _ => return Some(form),
    };
    function.body = Vec::new();
    Some(form)
}
