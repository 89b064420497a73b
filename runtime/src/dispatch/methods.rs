//! Making generic functions, and changing their methods.

use crate::abi::{Cause, MAX_ARGUMENTS, signature_flags};
use crate::classes::Classes;
use crate::errors::{Fault, Outcome};
use crate::model::{self, Builtin};
use crate::object::{Object, field_of, items};
use crate::{context::Context, instances::invalid_size};
use alloc::vec::Vec;
use core::iter;

const METHODS: usize = field_of(Builtin::Generic, "methods");

#[derive(Clone, Copy)]
pub(crate) struct Signature(Object);

impl Signature {
    pub fn of(classes: &Classes, function: Object) -> Option<Self> {
        if function.is(Builtin::Generic) {
            return Some(Generic(function).signature());
        }
        let signature = classes.records().get(function.class() as usize)?.signature;
        (signature.0 != 0).then_some(Self(signature))
    }

    pub fn name(self) -> Object {
        self.0.get(const { field_of(Builtin::Signature, "name") })
    }

    pub fn required<'a>(self) -> &'a [Object] {
        self.0.get(const { field_of(Builtin::Signature, "required") }).elements()
    }

    pub fn keywords<'a>(self) -> &'a [Object] {
        self.0.get(const { field_of(Builtin::Signature, "keywords") }).elements()
    }

    /// Whether it has any of `flags`.
    pub fn has(self, flags: i64) -> bool {
        self.0.get(const { field_of(Builtin::Signature, "flags") }).untagged() as i64 & flags != 0
    }

    fn takes_more(self) -> bool {
        self.has(signature_flags::REST | signature_flags::KEYS)
    }

    pub fn accepts(self, count: usize) -> bool {
        count == self.required().len() || (count > self.required().len() && self.takes_more())
    }
}

/// Two elements of a vector of methods.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(super) struct Method {
    pub function: Object,
    specialisers: Object,
}

impl Method {
    pub fn all_in<'a>(vector: Object) -> &'a [Self] {
        let elements = vector.elements();
        // SAFETY: a method is laid out as two objects, and such a vector is never changed.
        unsafe { items(elements.as_ptr() as usize, elements.len() / 2) }
    }

    pub fn specialisers<'a>(self) -> &'a [Object] {
        self.specialisers.elements()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Generic(pub Object);

impl Generic {
    pub fn signature(self) -> Signature {
        Signature(self.0.get(const { field_of(Builtin::Generic, "signature") }))
    }

    pub fn methods<'a>(self) -> &'a [Method] {
        Method::all_in(self.0.get(METHODS))
    }

    fn is_sealed(self) -> bool {
        self.0.get(const { field_of(Builtin::Generic, "sealed") }) != Object::FALSE
    }
}

impl Context {
    pub fn make_generic(&mut self, name: Object, required: usize, flags: usize) -> Outcome {
        use signature_flags::{ALL_KEYS, KEYS, REST};
        self.expect(name, Builtin::String)?;
        if required > MAX_ARGUMENTS {
            return Err(invalid_size(required));
        }
        let types = self.filled_vector(required, self.classes.object(Builtin::Object.id()))?;
        let none = self.vector(&[])?;
        let flags = Object::count(flags & (REST | KEYS | ALL_KEYS) as usize);
        let signature = self.record(Builtin::Signature, &[name, types, none, flags])?;
        let (entry, no) = (self.resolve_entry(), Object::FALSE);
        let surplus =
            Object(model::field::surplus_mask(Signature(signature).takes_more()) as usize);
        let fields = [entry, Object(0), no, Object(required), surplus, name, signature, none, no];
        self.record(Builtin::Generic, &fields)
    }

    pub fn add_method(
        &mut self,
        generic: Object,
        function: Object,
        specialisers: Object,
    ) -> Outcome {
        let generic = self.expect_open(generic)?;
        self.expect_that(function.is_function(), function, Builtin::Function)?;
        let incongruent = Fault::new(Cause::IncongruentMethod, generic.0, function);
        let (own, outer) =
            (Signature::of(&self.classes, function).ok_or(incongruent)?, generic.signature());
        let types = match specialisers.present() {
            Some(vector) => self.expect(vector, Builtin::Vector)?.elements(),
            None => own.required(),
        };
        types.iter().try_for_each(|&ty| self.expect_type(ty).map(drop))?;
        // Dispatch vouches for the arguments, so the specialisers must imply the function's types.
        if !self.are_subtypes(types, own.required())
            || !self.are_subtypes(types, outer.required())
            || own.takes_more() != outer.takes_more()
        {
            return Err(incongruent);
        }

        let is_overridden = |other: &&Method| {
            self.is_sealed(other)
                && !model::always_precedes(&self.classes, other.specialisers(), types)
        };
        if let Some(sealed) = generic.methods().iter().find(is_overridden) {
            return Err(Fault::of(Cause::Sealed, sealed.function));
        }

        let mut methods = generic.methods().to_vec();
        let is_same =
            |other: &Method| model::same_specialisers(&self.classes, types, other.specialisers());
        let replaced = methods.iter().position(is_same).map(|index| methods.remove(index).function);
        let overrides =
            |other: &Method| !model::always_precedes(&self.classes, types, other.specialisers());
        if own.has(signature_flags::SEALED) && methods.iter().any(overrides) {
            return Err(Fault::of(Cause::Sealed, function));
        }
        methods.push(Method { function, specialisers: self.vector(types)? });
        self.set_methods(generic, &methods)?;
        Ok(replaced.unwrap_or(Object::FALSE))
    }

    pub fn remove_method(&mut self, generic: Object, function: Object) -> Outcome<bool> {
        let generic = self.expect_open(generic)?;
        if generic.methods().iter().any(|it| it.function == function && self.is_sealed(it)) {
            return Err(Fault::of(Cause::Sealed, function));
        }
        let others = generic.methods().iter().filter(|method| method.function != function);
        let others: Vec<_> = others.copied().collect();
        let was_method = others.len() < generic.methods().len();
        if was_method {
            self.set_methods(generic, &others)?;
        }
        Ok(was_method)
    }

    fn is_sealed(&self, method: &Method) -> bool {
        let signature = Signature::of(&self.classes, method.function);
        signature.is_some_and(|signature| signature.has(signature_flags::SEALED))
    }

    fn expect_open(&self, generic: Object) -> Outcome<Generic> {
        let generic = Generic(self.expect(generic, Builtin::Generic)?);
        if generic.is_sealed() { Err(Fault::of(Cause::Sealed, generic.0)) } else { Ok(generic) }
    }

    fn are_subtypes(&self, narrow: &[Object], wide: &[Object]) -> bool {
        narrow.len() == wide.len()
            && iter::zip(narrow, wide)
                .all(|(&a, &b)| a == b || model::is_subtype(&self.classes, a, b))
    }

    pub(super) fn method_vector(&mut self, methods: &[Method]) -> Outcome {
        // SAFETY: a method is laid out as two objects.
        self.vector(unsafe { items(methods.as_ptr() as usize, 2 * methods.len()) })
    }

    fn set_methods(&mut self, generic: Generic, methods: &[Method]) -> Outcome<()> {
        let methods = self.method_vector(methods)?;
        self.store(generic.0, METHODS, methods);
        self.reset_dispatch(generic);
        Ok(())
    }
}
