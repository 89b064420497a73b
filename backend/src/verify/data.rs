//! Variables, arrays, and the objects that are emitted as data.

use super::{Check, Report, Verifier, counted, described, require, symbols};
use crate::{
    ConstId, Constant, Elements, Representation, Type, WordSize,
    ir::{self, Linkage, Object, Variable},
    print::Global,
};
use milkwood_runtime::abi::MAX_THREAD_VARIABLES;
use std::fmt::{self, Display};

impl Verifier<'_> {
    pub(super) fn data(&self, report: &mut Report) {
        let Report { module, scope, .. } = *report;
        for variable in scope.variables(module) {
            report.note(variable.place, || self.variable(variable));
        }
        let mut per_thread = scope.variables(module).filter(|variable| variable.is_per_thread);
        if let Some(variable) = per_thread.nth(MAX_THREAD_VARIABLES) {
            let message = format!("there can be at most {MAX_THREAD_VARIABLES} thread variables");
            report.note(variable.place, || Err(super::Flaw(crate::Problem::Limit, message)));
        }
        for array in scope.arrays(module) {
            report.note(array.place, || self.array(array));
        }
        for object in scope.objects(module) {
            report.note(object.place, || self.object(object));
        }
    }

    fn variable(&self, variable: &Variable) -> Check {
        require!(variable.ty != Type::Values, Type, "a variable cannot hold multiple values");
        let is_object = variable.ty == Type::Object;
        require!(is_object || !variable.is_per_thread, Type, "a thread variable holds objects");
        let holder = format_args!("the value of `{}`", Global(&variable.name));
        self.holds(&holder, variable.ty.into(), variable.initial)
    }

    fn array(&self, array: &ir::Global) -> Check {
        let (name, length, given) = (Global(&array.name), array.length, array.initial.len());
        if array.linkage != Linkage::Internal {
            symbols::check(&array.name, array.linkage)?;
        }
        require!(
            array.element != Representation::Object,
            Type,
            "the array `{name}` cannot hold objects; use a vector"
        );
        require!(
            given as u64 <= length,
            Type,
            "`{name}` has a length of {length}, but lists {}",
            counted(given, "element")
        );
        self.elements(&name, array.element, &array.initial)
    }

    fn object(&self, object: &Object) -> Check {
        self.instantiable(object.class)?;
        let (slots, name) = (&self.module.slots, self.class_name(object.class));
        let fixed = || self.hierarchy.slots(self.module, object.class).map(|slot| &slots[slot]);
        let (wanted, given) = (fixed().count(), object.slots.len());
        require!(given == wanted, Type, "`{name}` has {}, not {given}", counted(wanted, "slot"));
        for (slot, &value) in fixed().zip(&object.slots) {
            let holder = format_args!("the slot `{}`", Global(&slot.name));
            self.holds(&holder, slot.representation, value)?;
        }
        if let Some(slot) = self.hierarchy.repeated(object.class) {
            return self.elements(&name, slots[slot].representation, &object.elements);
        }
        require!(object.elements == Elements::None, Type, "`{name}` has no repeated slot");
        Ok(())
    }

    fn elements(&self, owner: &Global, element: Representation, elements: &Elements) -> Check {
        let holds_bytes = matches!(element, Representation::I8 | Representation::U8);
        require!(
            holds_bytes || !matches!(elements, Elements::Bytes(_)),
            Type,
            "the elements of `{owner}` are not bytes"
        );
        elements.constants().iter().zip(1..).try_for_each(|(&value, number): (_, usize)| {
            let holder = fmt::from_fn(|f| write!(f, "element {number} of `{owner}`"));
            self.holds(&holder, element, value)
        })
    }

    fn holds(&self, holder: &dyn Display, storage: Representation, value: ConstId) -> Check {
        let (wanted, given) = (Type::from(storage), self.module[value].ty());
        require!(
            given == wanted,
            Type,
            "{holder} must be {}, not {}",
            described(wanted),
            described(given)
        );
        if let (&Constant::Word(n), false) = (&self.module[value], storage == Representation::Word)
        {
            let bits = 8 * storage.bytes(WordSize::Bits64);
            require!(fits(n, bits), Limit, "{holder} has {bits} bits, and {n} does not fit");
        }
        Ok(())
    }
}

/// Whether `n` fits as a signed or as an unsigned number.
pub(super) fn fits(n: i128, bits: u32) -> bool {
    (-(1 << (bits - 1))..1 << bits).contains(&n)
}
