//! Making generic functions, and changing their methods.

use crate::abi::{Cause, MAX_ARGUMENTS, signature_flags};
use crate::classes::Classes;
use crate::errors::{Fault, Outcome};
use crate::model::{self, Arity, Builtin, KeywordList};
use crate::object::{Object, field_of, items};
use crate::views::{Text, Vector, View, view};
use crate::{context::Context, instances::invalid_size};
use alloc::vec::Vec;

const METHODS: usize = field_of(Builtin::Generic, "methods");

view! {
    /// Its vectors never change.
    pub(crate) struct Signature: Signature
}

impl Signature {
    pub fn of_function(classes: &Classes, function: Object) -> Option<Self> {
        match Generic::of(function) {
            Some(generic) => Some(generic.signature()),
            None => classes.records().get(function.class() as usize)?.signature(),
        }
    }

    pub fn name(self) -> Object {
        self.field::<{ field_of(Builtin::Signature, "name") }>()
    }

    pub fn required<'a>(self) -> &'a [Object] {
        // SAFETY: it is one of its vectors.
        unsafe { self.field::<{ field_of(Builtin::Signature, "required") }>().elements() }
    }

    pub fn keywords<'a>(self) -> &'a [Object] {
        // SAFETY: it is one of its vectors.
        unsafe { self.field::<{ field_of(Builtin::Signature, "keywords") }>().elements() }
    }

    /// Whether it has any of `flags`.
    pub fn has(self, flags: i64) -> bool {
        self.field::<{ field_of(Builtin::Signature, "flags") }>().untagged() as i64 & flags != 0
    }

    fn takes_more(self) -> bool {
        self.has(signature_flags::REST | signature_flags::KEYS)
    }

    pub fn accepts(self, count: usize) -> bool {
        Arity { required: self.required().len(), takes_more: self.takes_more() }.accepts(count)
    }

    pub(super) fn keyword_list<'a>(self) -> Option<KeywordList<'a, Object>> {
        let allow_others = self.has(signature_flags::ALL_KEYS);
        (allow_others || self.has(signature_flags::KEYS))
            .then(|| KeywordList { symbols: self.keywords(), allow_others })
    }
}

/// Two elements of a vector of methods: a function, and a vector of types that never changes.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(super) struct Method {
    function: Object,
    specialisers: Object,
}

impl Method {
    /// # Safety
    /// The compiler or [`Context::method_vector`] made the vector.
    pub unsafe fn all_in<'a>(vector: Object) -> &'a [Self] {
        // SAFETY: a method is laid out as two objects, and such a vector is never changed.
        unsafe { vector.slice(model::field::ELEMENTS as usize, vector.length() / 2) }
    }

    pub fn function(self) -> Object {
        self.function
    }

    pub fn specialisers<'a>(self) -> &'a [Object] {
        // SAFETY: see the type.
        unsafe { self.specialisers.elements() }
    }
}

view! { pub(super) struct Generic: Generic }

impl Generic {
    pub fn signature(self) -> Signature {
        Signature(self.field::<{ field_of(Builtin::Generic, "signature") }>())
    }

    pub fn methods<'a>(self) -> &'a [Method] {
        // SAFETY: the field holds such a vector.
        unsafe { Method::all_in(self.field::<METHODS>()) }
    }

    fn is_sealed(self) -> bool {
        self.field::<{ field_of(Builtin::Generic, "sealed") }>() != Object::FALSE
    }
}

/// The methods of a generic function, if each is specialised on the types of its parameters.
#[cfg(not(milkwood_standalone))]
pub(crate) fn plain_methods(classes: &Classes, generic: Object) -> Option<Vec<Object>> {
    let plain = |method: &Method| {
        let own = Signature::of_function(classes, method.function)?;
        (own.required() == method.specialisers()).then_some(method.function)
    };
    Generic::of(generic)?.methods().iter().map(plain).collect()
}

impl Context {
    pub fn make_generic(&mut self, name: Object, required: usize, flags: usize) -> Outcome {
        use signature_flags::{ALL_KEYS, KEYS, REST};
        self.expect::<Text>(name)?;
        if required > MAX_ARGUMENTS {
            return Err(invalid_size(required));
        }
        let types =
            self.filled_vector(required, self.classes.object(Builtin::Object.id()))?.object();
        let none = self.vector(&[])?;
        let flags = Object::count(flags & (REST | KEYS | ALL_KEYS) as usize);
        // SAFETY: those are the fields of a signature, with vectors of its own.
        let signature = Signature(unsafe {
            self.record(Builtin::Signature, &[name, types, none, flags].map(Object::word))
        }?);
        let surplus = model::field::surplus_mask(signature.takes_more()) as usize;
        let [no, name, signature, none] =
            [Object::FALSE, name, signature.0, none].map(Object::word);
        let fields = [self.resolve_entry(), 0, no, required, surplus, name, signature, none, no];
        // SAFETY: those are the fields of a generic function without methods or a table.
        unsafe { self.record(Builtin::Generic, &fields) }
    }

    pub fn add_method(
        &mut self,
        generic: Object,
        function: Object,
        specialisers: Object,
    ) -> Outcome {
        let (generic, dispatcher) = (self.expect_open(generic)?, self.program().dispatcher.lock());
        if !function.is_function() {
            return Err(self.wrong_type(function, Builtin::Function));
        }
        let incongruent = Fault::new(Cause::IncongruentMethod, generic.0, function);
        let (own, outer) = (
            Signature::of_function(&self.classes, function).ok_or(incongruent)?,
            generic.signature(),
        );
        let types = match specialisers.present() {
            Some(vector) => &self.expect::<Vector>(vector)?.to_vec()[..],
            None => own.required(),
        };
        types.iter().try_for_each(|&ty| self.expect_type(ty).map(drop))?;
        let (method, outer) = ((types, own.takes_more()), (outer.required(), outer.takes_more()));
        // Dispatch vouches for the arguments, so the specialisers must imply the function's types.
        if !model::specialisers_within(&*self.classes, types, own.required())
            || model::check_congruence(&*self.classes, method, outer).is_err()
        {
            return Err(incongruent);
        }

        let is_overridden = |other: &&Method| {
            self.is_sealed(other)
                && !model::always_precedes(&*self.classes, other.specialisers(), types)
        };
        if let Some(sealed) = generic.methods().iter().find(is_overridden) {
            return Err(Fault::of(Cause::Sealed, sealed.function));
        }

        let mut methods = generic.methods().to_vec();
        let is_same =
            |other: &Method| model::same_specialisers(&*self.classes, types, other.specialisers());
        let replaced = methods.iter().position(is_same).map(|index| methods.remove(index).function);
        let overrides =
            |other: &Method| !model::always_precedes(&*self.classes, types, other.specialisers());
        if own.has(signature_flags::SEALED) && methods.iter().any(overrides) {
            return Err(Fault::of(Cause::Sealed, function));
        }
        dispatcher.guards.break_for(&self.classes, generic, types);
        methods.push(Method { function, specialisers: self.vector(types)? });
        self.set_methods(generic, &methods)?;
        Ok(replaced.unwrap_or(Object::FALSE))
    }

    pub fn remove_method(&mut self, generic: Object, function: Object) -> Outcome<bool> {
        let (generic, dispatcher) = (self.expect_open(generic)?, self.program().dispatcher.lock());
        if generic.methods().iter().any(|it| it.function == function && self.is_sealed(it)) {
            return Err(Fault::of(Cause::Sealed, function));
        }
        let (removed, others): (Vec<Method>, Vec<_>) =
            generic.methods().iter().partition(|method| method.function == function);
        for method in &removed {
            dispatcher.guards.break_for(&self.classes, generic, method.specialisers());
        }
        let was_method = !removed.is_empty();
        if was_method {
            self.set_methods(generic, &others)?;
        }
        Ok(was_method)
    }

    fn is_sealed(&self, method: &Method) -> bool {
        let signature = Signature::of_function(&self.classes, method.function);
        signature.is_some_and(|signature| signature.has(signature_flags::SEALED))
    }

    fn expect_open(&self, generic: Object) -> Outcome<Generic> {
        let generic = self.expect::<Generic>(generic)?;
        if generic.is_sealed() { Err(Fault::of(Cause::Sealed, generic.0)) } else { Ok(generic) }
    }

    pub(super) fn method_vector(&mut self, methods: &[Method]) -> Outcome {
        // SAFETY: a method is laid out as two objects.
        self.vector(unsafe { items(methods.as_ptr() as usize, 2 * methods.len()) })
    }

    fn set_methods(&mut self, generic: Generic, methods: &[Method]) -> Outcome<()> {
        let methods = self.method_vector(methods)?;
        // SAFETY: the field takes such a vector. Slices borrow the old one, which stays as it is.
        unsafe { self.store(generic.0, METHODS, methods) };
        self.reset_dispatch(generic);
        Ok(())
    }
}
