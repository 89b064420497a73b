//! What runs when a function is called as an object.

use super::{Uniform, values::Returned};
use crate::{
    Builtin, Cause, FuncId, Results, Signature, Type,
    ir::Linkage,
    lower::code::{Code, Odds, Origin, memory::Region, routines::Routine},
};
use milkwood_primitives::{
    Role,
    emitter::{Emitter, Service, Val, Vals},
};
use milkwood_runtime::{abi::TRUSTED, model::field};

impl Code<'_, '_> {
    pub fn define_entry(&mut self, function: FuncId) {
        let data = &self.unit.module.functions[function];
        let (signature, uniform): (_, Uniform) = (&data.signature, self.parameter_array());
        let ([callee, count_word, ..], registers) = (uniform, &uniform[2..]);
        self.origin = Origin::Caller(count_word, data.place);
        // A variadic C function has no vector to take further objects in.
        let takes_more = signature.takes_more() && data.linkage != Linkage::Extern;

        let has_types = signature.required.iter().any(|parameter| parameter.declared.is_some());
        let is_checked_elsewhere = has_types && !self.unit.optimising();
        if is_checked_elsewhere {
            self.check_arguments_elsewhere(function, takes_more, uniform);
        } else {
            let wrong = self.has_wrong_count(count_word, signature.required.len(), takes_more);
            self.when(wrong, Odds::Unknown, |code| {
                let own_place = code.shared_place(data.place);
                code.call_routine(Routine::WrongCount, &[callee, count_word, own_place]);
            });
        }
        let argument = |it| registers.get(it).copied().unwrap_or_else(|| self.read_buffer(it));
        let objects: Vec<_> = (0..signature.required.len()).map(argument).collect();
        if has_types && !is_checked_elsewhere {
            self.unless_trusted(count_word, |code| code.check_declared(signature, &objects));
        }

        let mut arguments = Vec::from_iter(data.takes_self.then_some(callee));
        for (parameter, object) in signature.required.iter().zip(objects) {
            arguments.push(self.unbox(object, parameter.ty));
        }
        let margin = self.unit.graph.stack_margin(Some(function));
        if margin != 0 {
            self.test_stack(margin);
        }
        if takes_more {
            arguments.extend(self.optional_arguments(function, uniform));
        }
        self.enter_body(function, &arguments);
    }

    fn enter_body(&mut self, function: FuncId, arguments: &[Val]) {
        if self.unit.is_part_of_entry(function) {
            return self.lower_body(function, arguments);
        }
        if self.unit.graph.share_tail_cycle(None, Some(function)) {
            return self.jump_to_body(function, arguments);
        }
        let returned = self.call_known(function, arguments);
        self.return_from_entry(function, returned);
    }

    pub fn return_from_entry(&mut self, function: FuncId, mut returned: Returned) {
        if let Results::Fixed(results) = &self.unit.module.functions[function].signature.results {
            let values = self.take(returned, results.len()).into_iter().zip(results);
            returned = Returned::Fixed(values.map(|(it, to)| self.boxed(it, to.ty)).collect());
        }
        let pair = self.counted(returned);
        self.ret(&pair);
    }

    pub fn define_wrong_count(&mut self) {
        let [callee, count_word, own_place] = self.parameter_array();
        self.origin = Origin::Index(self.caller_place(count_word, own_place));
        self.signal_wrong_count(callee, count_word);
    }

    fn signal_wrong_count(&mut self, callee: Val, count_word: Val) {
        let count = self.count_in(count_word);
        let count = self.box_integer(count);
        self.signal(Cause::ArgumentCount, callee, count);
    }

    fn unless_trusted(&mut self, count_word: Val, check: impl FnOnce(&mut Self)) {
        let trusted = self.and(count_word, TRUSTED);
        let untrusted = self.equal(trusted, 0);
        self.when(untrusted, Odds::Unknown, check);
    }

    pub fn check_declared(&mut self, signature: &Signature, arguments: &[Val]) {
        for (parameter, &argument) in signature.required.iter().zip(arguments) {
            if let Some(ty) = parameter.declared {
                self.check_type(argument, ty, None);
            }
        }
    }

    /// Slower, but much less code, and dispatch calls its methods without it.
    fn check_arguments_elsewhere(
        &mut self,
        function: FuncId,
        takes_more: bool,
        mut uniform: Uniform,
    ) {
        let data = &self.unit.module.functions[function];
        let required = data.signature.required.len();
        let is_unusual = self.differs_from_dispatch(uniform[1], required);
        self.when(is_unusual, Odds::Unknown, |code| {
            let (types, unused) = (code.unit.parameter_types(&data.signature), code.unused_word());
            uniform.iter_mut().skip(2 + required).for_each(|it| *it = unused);
            let more = [code.val(types), code.shared_place(data.place)];
            code.call_routine(
                Routine::CheckArguments { takes_more },
                &[&uniform[..], &more].concat(),
            );
        });
    }

    pub fn define_check_arguments(&mut self, takes_more: bool) {
        let &[callee, count_word, ref registers @ .., types, own_place] = &self.parameters()[..]
        else {
            unreachable!("the routine has these parameters")
        };
        self.origin = Origin::Index(self.caller_place(count_word, own_place));
        let (count, required) = (self.count_in(count_word), self.length(types));
        let wrong = match takes_more {
            true => self.unsigned_less(count, required),
            false => self.not_equal(count, required),
        };
        self.when(wrong, Odds::Unknown, |code| code.signal_wrong_count(callee, count_word));
        self.unless_trusted(count_word, |code| {
            code.write_buffer(0, registers);
            code.check_buffer(types, required);
        });
        self.ret(&[]);
    }

    /// Checks the first `count` arguments against a vector of types.
    fn check_buffer(&mut self, types: Val, count: Val) {
        let first = self.word(0);
        let remains = |code: &mut Self, index: &[Val]| code.not_equal(index[0], count);
        self.while_loop(&[first], remains, |code, index| {
            let (word, from) = (code.add(index[0], field::ELEMENTS), code.buffer_at(index[0]));
            let ty = code.field_at(types, word, Region::Frozen);
            let (argument, ty) = (code.read_word(from), code.read_word(ty));
            let belongs = code.service(Service::IsInstance, &[argument, ty]);
            let wrong = code.equal(belongs, 0);
            code.signal_if(wrong, Cause::WrongType, argument, ty);
            Vals::from_slice(&[code.add(index[0], 1)])
        });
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
