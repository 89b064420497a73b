//! How a host adds definitions to a module.

use super::{
    Class, ClassId, ConstId, Constant, Definition, Elements, FileId, FuncId, Function, Generic,
    GenericId, Global, GlobalId, Linkage, Module, Object, ObjectId, Place, PlaceData, Signature,
    Slot, SlotId, SourceFile, VarId, Variable,
};
use crate::Problem;
use cranelift_entity::{EntityRef, PrimaryMap};
use milkwood_primitives::{Descriptor, Table};
use milkwood_runtime::model::{Builtin, Representation};
use std::sync::Arc;

impl Default for Module {
    fn default() -> Self {
        Self::new()
    }
}

/// Names and places.
impl Module {
    /// A module with the built-in classes and the standard primitives.
    pub fn new() -> Self {
        let mut module = Self {
            primitives: Table::standard(),
            names: Default::default(),
            functions: PrimaryMap::new(),
            classes: PrimaryMap::new(),
            slots: PrimaryMap::new(),
            generics: PrimaryMap::new(),
            variables: PrimaryMap::new(),
            globals: PrimaryMap::new(),
            objects: PrimaryMap::new(),
            constants: Default::default(),
            files: PrimaryMap::new(),
            places: [None].into_iter().collect(),
            error_function: None,
            initialisers: Vec::new(),
            startup: Default::default(),
            parts: Vec::new(),
            shelves: Vec::new(),
            cells: Default::default(),
            open: None,
            here: Place::UNKNOWN,
            mistakes: Vec::new(),
            suffixes: Default::default(),
        };
        for &builtin in Builtin::ALL {
            let class = module.class(builtin.name(), &[]);
            let data = &mut module.classes[class];
            data.superclasses = builtin.parent().into_iter().map(ClassId::from).collect();
            data.is_abstract = builtin.is_abstract();
            data.hidden = builtin.is_hidden();
            data.sealed = builtin != Builtin::Object;
        }
        module.repeated_slot(Builtin::Vector.into(), "<vector>.element", Representation::Object);
        module.repeated_slot(Builtin::String.into(), "<string>.byte", Representation::U8);
        let empty = module.add_object(None, Builtin::Vector.into(), Vec::new(), Elements::None);
        // In the order of `ConstId`'s constants.
        use Constant::{Boolean, Unbound, Undefined};
        let known = [Boolean(false), Boolean(true), Unbound, Constant::Object(empty), Undefined];
        module.constants.extend(known);
        module
    }

    /// Makes a primitive of the host's own available by its name.
    pub fn register_primitive(&mut self, descriptor: Descriptor) {
        if let Err(error) = self.primitives.register(descriptor) {
            self.mistake(Problem::Duplicate, error.to_string());
        }
    }

    /// The primitives that this module can name.
    pub fn primitives(&self) -> &Table {
        &self.primitives
    }

    /// `stem`, with a suffix such as `#2` if it is taken. Programs do not show the suffix.
    pub fn fresh_name(&mut self, stem: &str) -> String {
        let mut name = stem.to_owned();
        while self.names.contains_key(name.as_str()) {
            let suffix = self.suffixes.entry(stem.into()).or_insert(1);
            *suffix += 1;
            name = format!("{stem}#{suffix}");
        }
        name
    }

    /// A source file, with its text if diagnostics should quote it.
    pub fn file(&mut self, name: &str, text: Option<&str>) -> FileId {
        self.files.push(SourceFile { name: name.into(), text: text.map(Into::into), is_ir: false })
    }

    /// A line and a column of `file`, both counted from 1.
    pub fn place(&mut self, file: FileId, line: u32, column: u32) -> Place {
        if !self.owns(file) {
            return Place::UNKNOWN;
        }
        self.intern_place(PlaceData { file, line, column, function: None, caller: Place::UNKNOWN })
    }

    /// Sets the place of the definitions that follow.
    pub fn at(&mut self, place: Place) {
        if self.owns(place) {
            self.here = place;
        }
    }

    fn claim(&mut self, name: &str, definition: Definition) -> Arc<str> {
        let name: Arc<str> = name.into();
        if self.names.contains_key(&name) {
            self.mistake(Problem::Duplicate, format!("`{name}` is defined twice"));
        } else {
            self.names.insert(name.clone(), definition);
        }
        name
    }
}

/// Functions. [`Module::define`] gives them bodies.
impl Module {
    /// Declares a function of this module.
    pub fn function(&mut self, name: &str, signature: Signature) -> FuncId {
        self.add_function(name, Linkage::Internal, signature)
    }

    /// Declares a function that C can call by this name, with no set-up.
    pub fn export(&mut self, name: &str, signature: Signature) -> FuncId {
        self.reclaim_for_c(name);
        self.add_function(name, Linkage::Export, signature)
    }

    /// Declares a C function. Declaring it again in the same way gives the same id.
    pub fn c_function(&mut self, name: &str, signature: Signature) -> FuncId {
        if let Some(&Definition::Function(known)) = self.names.get(name)
            && self.functions[known].linkage == Linkage::Extern
            && self.functions[known].signature == signature
        {
            return known;
        }
        self.reclaim_for_c(name);
        self.add_function(name, Linkage::Extern, signature)
    }

    /// Has failed checks call `function` with the cause as a symbol, a value and a detail, as
    /// [`Cause`](crate::Cause) lists them. It must exit: if it returns, the error is unhandled.
    pub fn set_error_function(&mut self, function: FuncId) {
        self.error_function = Some(self.constant(Constant::Function(function)));
    }

    /// Declares a generic function. Its methods must have as many required parameters.
    pub fn generic(&mut self, name: &str, signature: Signature) -> GenericId {
        let name = self.claim(name, Definition::Generic(self.generics.next_key()));
        let (methods, place) = (Vec::new(), self.here);
        self.generics.push(Generic { name, signature, methods, sealed: false, place })
    }

    /// Makes `function` a method, specialised on the declared types of its parameters. It
    /// replaces a method for the same types that an earlier [part](Self::begin_part) added.
    pub fn add_method(&mut self, generic: GenericId, function: FuncId) {
        if self.owns(generic) && self.owns(function) {
            self.closure_class(function);
            if self.is_earlier(generic) {
                self.extend_earlier_generic(generic, function);
            }
            self.generics[generic].methods.push(function);
        }
    }

    /// Forbids adding or removing methods at run time.
    pub fn seal_generic(&mut self, generic: GenericId) {
        if self.owns(generic) {
            self.generics[generic].sealed = true;
        }
    }

    /// Forbids removing, replacing or overriding a method, so that a separately compiled
    /// [part](Self::begin_part) can inline it although its generic function is open. Each other
    /// method must be less specific, or want something else where this one wants a built-in class.
    pub fn seal_method(&mut self, method: FuncId) {
        if self.owns(method) {
            self.functions[method].is_sealed = true;
            // It is what a parameter without a type is compared as.
            self.class_type(Builtin::Object);
        }
    }

    pub(crate) fn add_function(
        &mut self,
        name: &str,
        linkage: Linkage,
        signature: Signature,
    ) -> FuncId {
        let name = self.claim(name, Definition::Function(self.functions.next_key()));
        self.functions.push(Function {
            name,
            linkage,
            signature,
            class: None,
            takes_self: false,
            uses_next: false,
            never_inline: false,
            is_sealed: false,
            is_opaque: false,
            body: None,
            place: self.here,
        })
    }

    pub(crate) fn swap_names(&mut self, a: FuncId, b: FuncId) {
        let names = [b, a].map(|function| self.functions[function].name.clone());
        for (function, name) in [a, b].into_iter().zip(names) {
            self.names.insert(name.clone(), Definition::Function(function));
            self.functions[function].name = name;
        }
    }

    /// The hidden class of a function's closures. It shares the function's name.
    pub(crate) fn closure_class(&mut self, function: FuncId) -> ClassId {
        if let Some(class) = self.functions[function].class {
            return class;
        }
        let Function { name, place, .. } = &self.functions[function];
        let class = self.classes.push(Class {
            sealed: true,
            hidden: true,
            calls: Some(function),
            ..Class::new(name.clone(), &[Builtin::Function.into()], *place)
        });
        self.functions[function].class = Some(class);
        class
    }
}

/// Classes.
impl Module {
    /// Declares a class. With no `superclasses` it inherits from [`Builtin::Object`].
    pub fn class(&mut self, name: &str, superclasses: &[ClassId]) -> ClassId {
        let name = self.claim(name, Definition::Class(self.classes.next_key()));
        let superclasses = if self.owns_all(superclasses) { superclasses } else { &[] };
        self.classes.push(Class::new(name, superclasses, self.here))
    }

    /// Replaces the superclasses of a class. A built-in class may get ones that have no slots,
    /// as long as it still inherits from its usual parent.
    pub fn set_superclasses(&mut self, class: ClassId, superclasses: &[ClassId]) {
        if self.owns(class) && self.owns_all(superclasses) {
            self.classes[class].superclasses = or_object(superclasses);
        }
    }

    /// Gives a class, usually a built-in one, another name.
    pub fn rename_class(&mut self, class: ClassId, name: &str) {
        if self.owns(class) {
            self.names.shift_remove(&self.classes[class].name);
            self.classes[class].name = self.claim(name, Definition::Class(class));
        }
    }

    /// Keeps the body of `function` out of its callers, as suits a slow path.
    pub fn forbid_inlining(&mut self, function: FuncId) {
        if self.owns(function) {
            self.functions[function].never_inline = true;
        }
    }

    /// Forbids direct instances.
    pub fn make_abstract(&mut self, class: ClassId) {
        if self.owns(class) {
            self.classes[class].is_abstract = true;
        }
    }

    /// Forbids making direct subclasses at run time.
    pub fn seal_class(&mut self, class: ClassId) {
        if self.owns(class) {
            self.classes[class].sealed = true;
        }
    }

    /// Adds a slot. All of a class's slots must exist before code makes an instance.
    pub fn slot(&mut self, class: ClassId, name: &str, representation: Representation) -> SlotId {
        let slot = self.add_slot(class, name, representation, false);
        self.classes[self.slots[slot].owner].slots.push(slot);
        slot
    }

    /// Adds the slot that holds any number of elements. A class has or inherits at most one.
    pub fn repeated_slot(&mut self, class: ClassId, name: &str, element: Representation) -> SlotId {
        let slot = self.add_slot(class, name, element, true);
        if self.classes[self.slots[slot].owner].repeated.replace(slot).is_some() {
            self.mistake(Problem::Duplicate, format!("`{name}` is a second repeated slot"));
        }
        slot
    }

    fn add_slot(
        &mut self,
        owner: ClassId,
        name: &str,
        representation: Representation,
        repeated: bool,
    ) -> SlotId {
        let owner = if self.owns(owner) { owner } else { Builtin::Object.into() };
        let name = self.claim(name, Definition::Slot(self.slots.next_key()));
        self.slots.push(Slot { name, owner, representation, repeated })
    }
}

/// Data.
impl Module {
    /// The id of a constant.
    pub fn constant(&mut self, constant: Constant) -> ConstId {
        if let Constant::Function(function) = constant
            && self.owns(function)
        {
            self.closure_class(function);
        }
        ConstId::new(self.constants.insert_full(constant).0)
    }

    /// A class, as an object and as a type.
    pub fn class_type(&mut self, class: impl Into<ClassId>) -> ConstId {
        self.constant(Constant::Class(class.into()))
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
        if self.owns(object) {
            let object = &mut self.objects[object];
            (object.slots, object.elements) = (slots.to_vec(), elements);
        }
    }

    /// Declares a module variable, of the type of its initial value. One that holds objects is a
    /// root, and may start as [`ConstId::UNBOUND`].
    pub fn variable(&mut self, name: &str, initial: ConstId) -> VarId {
        let initial = if self.owns(initial) { initial } else { ConstId::UNBOUND };
        let name = self.claim(name, Definition::Variable(self.variables.next_key()));
        self.variables.push(Variable { name, ty: self[initial].ty(), initial, place: self.here })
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
        if self.owns(array) {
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
        self.objects.push(Object { name, class, slots, elements, place: self.here })
    }
}

impl Class {
    fn new(name: Arc<str>, superclasses: &[ClassId], place: Place) -> Self {
        Self {
            name,
            superclasses: or_object(superclasses),
            slots: Vec::new(),
            repeated: None,
            is_abstract: false,
            sealed: false,
            hidden: false,
            calls: None,
            place,
        }
    }
}

fn or_object(superclasses: &[ClassId]) -> Vec<ClassId> {
    if superclasses.is_empty() { vec![Builtin::Object.into()] } else { superclasses.to_vec() }
}
