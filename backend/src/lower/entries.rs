//! What runs when a function is called as an object.

use super::{
    calls::Uniform,
    code::{Code, Odds, Origin},
    values::Returned,
};
use crate::{Builtin, Cause, FuncId, Keywords, Results, Signature, Type, ir::Linkage};
use milkwood_primitives::{
    Role,
    emitter::{Emitter, Val, Vals},
};
use milkwood_runtime::{
    abi::{REGISTER_ARGUMENTS, TRUSTED},
    model::word::{FALSE, LENIENT, UNBOUND},
};

impl Code<'_, '_> {
    pub fn define_entry(&mut self, function: FuncId) {
        let data = &self.unit.module.functions[function];
        let (signature, uniform): (_, Uniform) = (&data.signature, self.parameter_array());
        let ([callee, count_word, ..], registers) = (uniform, &uniform[2..]);
        self.origin = Origin::Caller(count_word, data.place);
        // A variadic C function has no vector to take further objects in.
        let takes_more = signature.takes_more() && data.linkage != Linkage::Extern;

        let (count, required) = (self.count_in(count_word), signature.required.len());
        let wrong = match takes_more {
            true => self.unsigned_less(count, required as u64),
            false => self.not_equal(count, required as u64),
        };
        self.when(wrong, Odds::Unknown, |code| {
            let count = code.box_integer(count);
            code.signal(Cause::ArgumentCount, callee, count);
        });
        let argument = |it| registers.get(it).copied().unwrap_or_else(|| self.read_buffer(it));
        let objects: Vec<_> = (0..required).map(argument).collect();
        if signature.required.iter().any(|parameter| parameter.declared.is_some()) {
            let trusted = self.and(count_word, TRUSTED);
            let untrusted = self.equal(trusted, 0);
            self.when(untrusted, Odds::Unknown, |code| code.check_declared(signature, &objects));
        }

        let mut arguments = Vec::from_iter(data.takes_self.then_some(callee));
        for (parameter, object) in signature.required.iter().zip(objects) {
            arguments.push(self.unbox(object, parameter.ty));
        }
        if takes_more {
            let start = required.min(REGISTER_ARGUMENTS);
            self.write_buffer(start, &registers[start..]);
            let keywords = signature.keywords.as_ref();
            let values = keywords.map(|it| self.find_keywords(it, callee, required, count));
            arguments.extend(signature.rest.then(|| self.vector_from_buffer(required, count)));
            arguments.extend(values.into_iter().flatten());
        }
        self.enter_body(function, &arguments);
    }

    fn enter_body(&mut self, function: FuncId, arguments: &[Val]) {
        let margin = self.unit.graph.stack_margin(Some(function));
        if margin != 0 {
            self.test_stack(margin);
        }
        if self.unit.graph.share_tail_cycle(None, Some(function)) {
            return self.jump_to_body(function, arguments);
        }
        let mut returned = self.call_known(function, arguments);
        if let (Returned::Fixed(values), Results::Fixed(results)) =
            (&mut returned, &self.unit.module.functions[function].signature.results)
        {
            for (value, result) in values.iter_mut().zip(results) {
                *value = self.boxed(*value, result.ty);
            }
        }
        let pair = self.counted(returned);
        self.ret(&pair);
    }

    pub fn check_declared(&mut self, signature: &Signature, arguments: &[Val]) {
        for (parameter, &argument) in signature.required.iter().zip(arguments) {
            if let Some(ty) = parameter.declared {
                self.check_type(argument, ty, None);
            }
        }
    }

    /// The value of each keyword among buffer words `start..count`.
    fn find_keywords(
        &mut self,
        keywords: &Keywords,
        callee: Val,
        start: usize,
        count: Val,
    ) -> Vals {
        let further = self.subtract(count, start as u64);
        let (odd, nothing) = (self.has_any(further, 1), self.word(FALSE));
        self.signal_if(odd, Cause::OddKeywords, callee, nothing);

        // From the right, so that the leftmost wins. No object is zero.
        let mut state = vec![count, self.word(0)];
        state.resize(2 + keywords.symbols.len(), self.word(UNBOUND));
        let more = |code: &mut Self, state: &[Val]| code.not_equal(state[0], start as u64);
        let state = self.while_loop(&state, more, |code, state| {
            let mut next = Vals::from_slice(state);
            next[0] = code.subtract(state[0], 2);
            let [key, value] = [2, 1].map(|back| {
                let index = code.subtract(state[0], back);
                let from = code.buffer_at(index);
                code.read_word(from)
            });
            next[1] = key;
            for (index, &symbol) in (2..).zip(&keywords.symbols) {
                let symbol = code.constant_value(symbol);
                let found = code.equal(key, symbol);
                next[1] = code.select(found, state[1], next[1]);
                next[index] = code.select(found, value, state[index]);
            }
            next
        });
        if !keywords.allow_others {
            let any_unknown = self.not_equal(state[1], 0);
            self.when(any_unknown, Odds::Seldom, |code| {
                let lenient = code.has_flag(callee, LENIENT);
                let strict = code.not(lenient);
                code.signal_if(strict, Cause::UnknownKeyword, callee, state[1]);
            });
        }
        state[2..].into()
    }

    fn unbox(&mut self, object: Val, ty: Type) -> Val {
        let Some(class) = ty.box_class() else { return object };
        self.check_instance(object, class);
        match ty {
            Type::Word => self.unbox_integer(object),
            _ => self.play(Role::Unboxes(class), object),
        }
    }

    fn boxed(&mut self, raw: Val, ty: Type) -> Val {
        match ty.box_class() {
            None => raw,
            Some(Builtin::Integer) => {
                let lost = self.exceeds_integers(raw);
                self.signal_when(lost, Cause::Overflow);
                self.box_integer(raw)
            }
            Some(class) => self.play(Role::Boxes(class), raw),
        }
    }

    /// Whether a word has no tagged integer.
    pub fn exceeds_integers(&mut self, raw: Val) -> Val {
        let tagged = self.box_integer(raw);
        let restored = self.unbox_integer(tagged);
        self.not_equal(restored, raw)
    }

    pub fn play(&mut self, role: Role, argument: Val) -> Val {
        let primitive = self.unit.module.primitives.with_role(role);
        self.primitive(primitive.expect("the standard table has this role"), &[argument])[0]
    }
}
