//! Declaring constants, objects, variables and arrays.

use crate::{
    Builtin, ClassId, ConstId, Constant, Elements, GlobalId, Module, ObjectId, Representation,
    VarId,
    ir::{Definition, Global, Linkage, Object},
};
use std::sync::Arc;

/// Data.
impl Module {
    /// The id of a constant.
    pub fn constant(&mut self, constant: Constant) -> ConstId {
        if let Constant::Function(function) = constant {
            self.owns(function);
        }
        self.ir.constant(constant)
    }

    /// A class, as an object and as a type.
    pub fn class_type(&mut self, class: impl Into<ClassId>) -> ConstId {
        self.ir.class_type(class)
    }

    /// The symbol called `name`. Case matters.
    pub fn symbol(&mut self, name: &str) -> ConstId {
        self.constant(Constant::Symbol(name.into()))
    }

    /// A new string.
    pub fn string(&mut self, bytes: impl AsRef<[u8]>) -> ConstId {
        let elements = Elements::Bytes(bytes.as_ref().into());
        let object = self.add_object(None, Builtin::String.into(), Vec::new(), elements);
        self.constant(Constant::Object(object))
    }

    /// A pointer to these bytes, followed by a zero.
    pub fn c_string(&mut self, bytes: impl AsRef<[u8]>) -> ConstId {
        self.constant(Constant::CString(bytes.as_ref().into()))
    }

    /// A new vector, or the shared empty one.
    pub fn vector(&mut self, elements: &[ConstId]) -> ConstId {
        if elements.is_empty() {
            return ConstId::EMPTY_VECTOR;
        }
        let elements = Elements::Constants(elements.into());
        let object = self.add_object(None, Builtin::Vector.into(), Vec::new(), elements);
        self.constant(Constant::Object(object))
    }

    /// A new instance, with every fixed slot in the order of [`Module::slots_of`].
    pub fn instance(&mut self, class: ClassId, slots: &[ConstId]) -> ConstId {
        let object = self.add_object(None, class, slots.to_vec(), Elements::None);
        self.constant(Constant::Object(object))
    }

    /// Declares an object that [`Module::fill_object`] completes, so that it can be in a cycle.
    pub fn object(&mut self, name: &str, class: ClassId) -> ObjectId {
        let name = self.claim(name, Definition::Object(self.objects.next_key()));
        self.add_object(Some(name), class, Vec::new(), Elements::None)
    }

    /// Sets the contents of an object, with its slots in the order of [`Module::slots_of`].
    pub fn fill_object(&mut self, object: ObjectId, slots: &[ConstId], elements: Elements) {
        if self.may_change(object) {
            let object = &mut self.objects[object];
            (object.slots, object.elements) = (slots.to_vec(), elements);
        }
    }

    /// Declares a module variable, of the type of its initial value. One that holds objects is a
    /// root, and may start as [`ConstId::UNBOUND`].
    pub fn variable(&mut self, name: &str, initial: ConstId) -> VarId {
        let initial = if self.owns(initial) { initial } else { ConstId::UNBOUND };
        self.expect_free(name);
        let variable = self.ir.variable(name, initial);
        self.ir.variables[variable].place = self.here;
        variable
    }

    /// Declares a variable for objects of which each thread and each coroutine has its own, so that
    /// no other sees what [`Builder::bind`](crate::Builder::bind) does to it. A thread's starts as
    /// `initial`, and a coroutine's as that of its first resumer is.
    pub fn thread_variable(&mut self, name: &str, initial: ConstId) -> VarId {
        let variable = self.variable(name, initial);
        self.ir.variables[variable].is_per_thread = true;
        variable
    }

    /// Declares a mutable array of zeros.
    pub fn array(&mut self, name: &str, element: Representation, length: u64) -> GlobalId {
        self.add_global(name, element, length, Elements::None, true)
    }

    /// Declares a read-only array.
    pub fn constant_array(
        &mut self,
        name: &str,
        element: Representation,
        elements: Elements,
    ) -> GlobalId {
        self.add_global(name, element, elements.len() as u64, elements, false)
    }

    /// Declares data that C defines.
    pub fn c_global(&mut self, name: &str) -> GlobalId {
        let global = self.array(name, Representation::U8, 0);
        self.globals[global].linkage = Linkage::Extern;
        global
    }

    /// Lets C see an array by its name.
    pub fn export_array(&mut self, array: GlobalId) {
        if self.may_change(array) {
            self.globals[array].linkage = Linkage::Export;
        }
    }

    pub(crate) fn add_global(
        &mut self,
        name: &str,
        element: Representation,
        length: u64,
        initial: Elements,
        mutable: bool,
    ) -> GlobalId {
        let name = self.claim(name, Definition::Global(self.globals.next_key()));
        let (linkage, place) = (Linkage::Internal, self.here);
        self.globals.push(Global { name, linkage, element, length, initial, mutable, place })
    }

    pub(crate) fn add_object(
        &mut self,
        name: Option<Arc<str>>,
        class: ClassId,
        slots: Vec<ConstId>,
        elements: Elements,
    ) -> ObjectId {
        self.ir.objects.push(Object { name, class, slots, elements, place: self.here })
    }
}
