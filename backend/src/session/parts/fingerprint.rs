//! Hashes that tell whether a part is still what it was when it ended.

use crate::{
    ClassId, Elements, FuncId, GenericId, GlobalId, Module, ObjectId, Signature, VarId,
    builder::Fingerprint,
    ir::{Linkage, display_name},
};
use std::hash::{BuildHasher, Hash, Hasher};

impl Module {
    /// `None` if the part names something that the module does not have.
    pub(super) fn fingerprint(&self, part: usize) -> Option<Fingerprint> {
        let (definitions, contents) = (self.hash_definitions(part)?, self.hash_contents(part)?);
        Some(Fingerprint { definitions, contents })
    }

    pub(super) fn hash_definitions(&self, part: usize) -> Option<u64> {
        // This runs over every part at each compilation, and guards against mistakes, not attacks.
        let hasher = &mut rustc_hash::FxBuildHasher.build_hasher();
        let class_name = |class: ClassId| Some(display_name(&self.classes.get(class)?.name));
        for class in self.shared_classes(part).map(|id| &self.classes[id]) {
            (display_name(&class.name), class.is_abstract, class.sealed, class.hidden).hash(hasher);
            for &superclass in &class.superclasses {
                class_name(superclass)?.hash(hasher);
            }
            for slot in class.slots.iter().chain(&class.repeated).map(|&id| &self.slots[id]) {
                (slot.representation, slot.repeated).hash(hasher);
            }
        }
        // The first part to declare a C function has it.
        let functions = self.ids_in(part).map(|id: FuncId| &self.functions[id]);
        for function in functions.filter(|function| function.linkage != Linkage::Extern) {
            (display_name(&function.name), function.is_sealed).hash(hasher);
            hash_shape(&function.signature, hasher);
        }
        for generic in self.ids_in(part).map(|id: GenericId| &self.generics[id]) {
            (display_name(&generic.name), generic.sealed).hash(hasher);
            hash_shape(&generic.signature, hasher);
        }
        for variable in self.ids_in(part).map(|id: VarId| &self.variables[id]) {
            (display_name(&variable.name), variable.ty, variable.is_per_thread).hash(hasher);
        }
        for array in self.ids_in(part).map(|id: GlobalId| &self.globals[id]) {
            (display_name(&array.name), array.element, array.length, array.mutable).hash(hasher);
        }
        for object in self.ids_in(part).map(|id: ObjectId| &self.objects[id]) {
            (class_name(object.class)?, &object.slots, object.elements.constants()).hash(hasher);
            if let Elements::Bytes(bytes) = &object.elements {
                bytes.hash(hasher);
            }
        }
        self.error_function.filter(|_| part == 0).hash(hasher);
        Some(hasher.finish())
    }
}

fn hash_shape(signature: &Signature, hasher: &mut impl Hasher) {
    (signature.required.len(), signature.rest, signature.keyword_symbols().len()).hash(hasher);
    signature.required.iter().for_each(|parameter| parameter.ty.hash(hasher));
}
