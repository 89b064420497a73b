//! The heads of functions.

use super::{Script, operands::TYPES};
use milkwood::{Narrow, Parameter, Results, Signature};

impl Script<'_> {
    pub(super) fn signature(&mut self) -> Signature {
        let count = self.one_of(&[1, 0, 2, 3, 1, 2, 8]);
        let required = (0..count).map(|_| self.parameter()).collect::<Vec<_>>();
        let signature = Signature { results: self.results(), ..Signature::taking(required) };
        match self.below(8) {
            5 => signature.with_rest(),
            6 => signature.with_keywords(self.keywords.clone(), false),
            7 => signature.with_rest().with_keywords(self.keywords[..1].into(), true),
            _ => signature,
        }
    }

    pub(super) fn results(&mut self) -> Results {
        match self.below(8) {
            0..3 => Results::Any,
            3..6 => Results::Fixed(vec![self.parameter()]),
            _ => Results::Fixed((0..self.below(7)).map(|_| self.one_of(&TYPES).into()).collect()),
        }
    }

    fn parameter(&mut self) -> Parameter {
        if self.one_in(5) { self.pick(|s| &s.types).into() } else { self.one_of(&TYPES).into() }
    }

    pub(super) fn c_signature(&mut self) -> Signature {
        let required: Vec<_> = (0..self.below(6)).flat_map(|_| self.c_type(0)).collect();
        let result = if self.one_in(5) { Vec::new() } else { self.c_type(0) };
        Signature::new(required, result)
    }

    fn c_type(&mut self, depth: usize) -> Vec<Parameter> {
        match self.below(8) {
            6 => vec![self.one_of(&[Narrow::I8, Narrow::U16, Narrow::I32, Narrow::U32]).into()],
            7 if depth < 2 => {
                let fields = (0..=self.below(4)).flat_map(|_| self.c_type(depth + 1));
                Parameter::c_struct(fields)
            }
            _ => vec![self.one_of(&TYPES).into()],
        }
    }
}
