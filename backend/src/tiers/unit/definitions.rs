//! Copies a definition of the session into a unit when that first names it.

use super::Unit;
use crate::{
    ClassId, ConstId, Constant, Elements, FileId, FuncId, GenericId, GlobalId, ObjectId, Parameter,
    Place, Results, Signature, SlotId, VarId, WordSize,
    ir::{Class, Function, Generic, Global, Linkage, Object, PlaceData, Slot, Variable},
    lower::resident::Datum,
    tiers::program::Program,
};
use rustc_hash::FxHashMap;

/// The unit's id for each of the session's.
#[derive(Clone, Default)]
pub(super) struct Ids {
    functions: FxHashMap<FuncId, FuncId>,
    /// By address too, since a later entry may link another under the same name.
    c_functions: FxHashMap<(FuncId, Option<usize>), FuncId>,
    classes: FxHashMap<ClassId, ClassId>,
    slots: FxHashMap<SlotId, SlotId>,
    generics: FxHashMap<GenericId, GenericId>,
    variables: FxHashMap<VarId, VarId>,
    arrays: FxHashMap<GlobalId, GlobalId>,
    objects: FxHashMap<ObjectId, ObjectId>,
    constants: FxHashMap<ConstId, ConstId>,
    files: FxHashMap<FileId, FileId>,
    places: FxHashMap<Place, Place>,
}

impl Unit {
    pub fn constant(&mut self, program: &Program, id: ConstId) -> ConstId {
        if let Some(&known) = self.ids.constants.get(&id) {
            return known;
        }
        let original = &program.module[id];
        let own = match *original {
            Constant::Code(function) => {
                let code = Constant::Code(self.c_function(program, function));
                return self.module.constant(code);
            }
            Constant::Address(array) => Constant::Address(self.array(program, array)),
            Constant::Function(function) => Constant::Function(self.closure(program, function)),
            Constant::Generic(generic) => Constant::Generic(self.generic(program, generic)),
            Constant::Object(object) => Constant::Object(self.object(program, object)),
            Constant::Class(class) => Constant::Class(self.class(program, class)),
            Constant::Subclass(class) => Constant::Subclass(self.class(program, class)),
            Constant::Singleton(only) => Constant::Singleton(self.constant(program, only)),
            Constant::Union(ref members) => Constant::Union(self.constants(program, members)),
            Constant::Exactly(ref classes) => self.exactly(program, classes),
            ref plain => plain.clone(),
        };
        let own = self.module.constant(own);
        if Datum::of(id, original) == Datum::Plain(id) && needs_memory(original) {
            self.wants.data.push((Datum::Plain(own), Datum::Plain(id)));
        }
        *self.ids.constants.entry(id).or_insert(own)
    }

    pub fn constants<T: FromIterator<ConstId>>(&mut self, program: &Program, ids: &[ConstId]) -> T {
        ids.iter().map(|&id| self.constant(program, id)).collect()
    }

    pub fn exactly(&mut self, program: &Program, classes: &[ClassId]) -> Constant {
        let mut own: Vec<_> = classes.iter().map(|&class| self.class(program, class)).collect();
        own.sort_unstable();
        Constant::Exactly(own.into())
    }

    /// Names a datum of the session. Returns the constant for it, if it is one.
    pub fn datum(&mut self, program: &Program, datum: Datum) -> Option<ConstId> {
        let constant = match datum {
            Datum::Plain(constant) => return Some(self.constant(program, constant)),
            Datum::Object(object) => Constant::Object(self.object(program, object)),
            Datum::Function(function) => Constant::Function(self.closure(program, function)),
            Datum::Generic(generic) => Constant::Generic(self.generic(program, generic)),
            Datum::Class(class) => Constant::Class(self.class(program, class)),
            Datum::Array(array) => Constant::Address(self.array(program, array)),
            Datum::Variable(variable) => {
                self.variable(program, variable);
                return None;
            }
            Datum::Signature(_) | Datum::Cause(_) | Datum::Record | Datum::Ids => return None,
        };
        Some(self.module.constant(constant))
    }

    /// Without a body, so that its calls leave the unit.
    pub fn function(&mut self, program: &Program, id: FuncId) -> FuncId {
        if let Some(&known) = self.ids.functions.get(&id) {
            return known;
        }
        let original = &program.module.functions[id];
        let signature = Signature {
            rest: original.signature.rest && original.linkage != Linkage::Extern,
            ..original.signature.without_c_types()
        };
        let own = self.declare_function(Function {
            linkage: Linkage::Internal,
            signature,
            ..original.clone()
        });
        self.function_origins[own] = Some(id);
        self.ids.functions.insert(id, own);
        self.finish_head(program, own);
        own
    }

    /// An exported or external function, as C sees it.
    pub fn c_function(&mut self, program: &Program, id: FuncId) -> FuncId {
        let original = &program.module.functions[id];
        let address = program.address_of(&original.name, self.entry);
        if let Some(&known) = self.ids.c_functions.get(&(id, address)) {
            return known;
        }
        let name = match self.externs.contains_key(&*original.name) {
            true => format!("{}.{}", original.name, self.externs.len()).into(),
            false => original.name.clone(),
        };
        self.externs.extend(address.map(|address| (name.to_string(), address)));
        let own =
            self.declare_function(Function { name, linkage: Linkage::Extern, ..original.clone() });
        self.ids.c_functions.insert((id, address), own);
        self.finish_head(program, own);
        own
    }

    fn declare_function(&mut self, function: Function) -> FuncId {
        self.module.functions.push(Function { class: None, is_opaque: true, ..function })
    }

    /// Its signature and place, which may lead back to it, still have the session's ids.
    fn finish_head(&mut self, program: &Program, own: FuncId) {
        let Function { signature, place, .. } = &self.module.functions[own];
        let (signature, place) = (signature.clone(), *place);
        let (signature, place) = (self.signature(program, signature), self.place(program, place));
        let data = &mut self.module.functions[own];
        (data.signature, data.place) = (signature, place);
    }

    /// A function that is used as an object.
    pub fn closure(&mut self, program: &Program, id: FuncId) -> FuncId {
        self.class(program, program.module.functions[id].class.expect("it is an object"));
        self.function(program, id)
    }

    fn signature(&mut self, program: &Program, mut signature: Signature) -> Signature {
        let results: &mut [Parameter] = match &mut signature.results {
            Results::Fixed(results) => results,
            Results::Any => &mut [],
        };
        let declared = signature.required.iter_mut().chain(results).flat_map(|it| &mut it.declared);
        let keywords = signature.keywords.iter_mut().flat_map(|it| &mut it.symbols);
        declared.chain(keywords).for_each(|it| *it = self.constant(program, *it));
        signature
    }

    pub fn class(&mut self, program: &Program, id: ClassId) -> ClassId {
        if let Some(&known) = self.ids.classes.get(&id) {
            return known;
        }
        let own = self.declare_class(program, id);
        self.give_slots(program, id);
        self.give_superclasses(program, id);
        if let Some(function) = program.module.classes[id].calls {
            let (calls, data) =
                (self.function(program, function), &program.module.functions[function]);
            (self.module.classes[own].calls, self.module.functions[calls].class) =
                (Some(calls), Some(own));
            self.wants.data.push((Datum::Signature(calls), Datum::Signature(function)));
            if program.module.classes[id].slots.len() == usize::from(data.uses_next) {
                self.wants.data.push((Datum::Function(calls), Datum::Function(function)));
            }
        }
        own
    }

    pub(super) fn declare_class(&mut self, program: &Program, id: ClassId) -> ClassId {
        let original = &program.module.classes[id];
        let Class { is_abstract, hidden, sealed, .. } = *original;
        // It may have subclasses that the unit does not know.
        let sealed = sealed && (id.builtin().is_some() || !program.has_subclasses.contains(id));
        let blank = Class::new(original.name.clone(), &[], Place::UNKNOWN);
        let own = self.module.classes.push(blank);
        let data = &mut self.module.classes[own];
        (data.is_abstract, data.hidden, data.sealed) = (is_abstract, hidden, sealed);
        self.class_origins[own] = Some(id);
        self.wants.classes.push(own);
        if original.calls.is_none() {
            self.wants.data.push((Datum::Class(own), Datum::Class(id)));
        }
        *self.ids.classes.entry(id).or_insert(own)
    }

    pub(super) fn give_superclasses(&mut self, program: &Program, id: ClassId) {
        let superclasses = program.module.classes[id].superclasses.iter();
        let superclasses = superclasses.map(|&it| self.class(program, it)).collect();
        self.module.classes[self.ids.classes[&id]].superclasses = superclasses;
    }

    pub(super) fn give_slots(&mut self, program: &Program, id: ClassId) {
        let (original, owner) = (&program.module.classes[id], self.ids.classes[&id]);
        for &slot in original.slots.iter().chain(&original.repeated) {
            let data = &program.module.slots[slot];
            let own = self.module.slots.push(Slot { owner, ..data.clone() });
            self.ids.slots.insert(slot, own);
            match data.repeated {
                true => self.module.classes[owner].repeated = Some(own),
                false => self.module.classes[owner].slots.push(own),
            }
            if original.calls.is_some() && !program.stored.contains(slot) {
                self.resident().immutable.insert(own);
            }
        }
    }

    pub(super) fn slot(&mut self, program: &Program, id: SlotId) -> SlotId {
        self.class(program, program.module.slots[id].owner);
        self.ids.slots[&id]
    }

    /// It is open and has no methods, until the unit is told otherwise.
    pub(super) fn generic(&mut self, program: &Program, id: GenericId) -> GenericId {
        if let Some(&known) = self.ids.generics.get(&id) {
            return known;
        }
        let original = &program.module.generics[id];
        let (name, signature) = (original.name.clone(), Signature::objects(0));
        let (methods, place) = (Vec::new(), self.place(program, original.place));
        let own =
            self.module.generics.push(Generic { name, signature, methods, sealed: false, place });
        self.generic_origins[own] = Some(id);
        self.ids.generics.insert(id, own);
        self.module.generics[own].signature = self.signature(program, original.signature.clone());
        self.wants.data.push((Datum::Generic(own), Datum::Generic(id)));
        own
    }

    pub fn variable(&mut self, program: &Program, id: VarId) -> VarId {
        if let Some(&known) = self.ids.variables.get(&id) {
            return known;
        }
        let original = &program.module.variables[id];
        let initial = self.module.constant(Constant::blank(original.ty));
        let own = Variable { initial, place: Place::UNKNOWN, ..original.clone() };
        let own = self.module.variables.push(own);
        self.variable_origins[own] = Some(id);
        self.wants.data.push((Datum::Variable(own), Datum::Variable(id)));
        *self.ids.variables.entry(id).or_insert(own)
    }

    fn array(&mut self, program: &Program, id: GlobalId) -> GlobalId {
        if let Some(&known) = self.ids.arrays.get(&id) {
            return known;
        }
        let original = &program.module.globals[id];
        let (linkage, initial, place) = (Linkage::Internal, Elements::None, Place::UNKNOWN);
        let own = self.module.globals.push(Global { linkage, initial, place, ..original.clone() });
        match program.address_of(&original.name, self.entry) {
            Some(address) if original.linkage == Linkage::Extern => {
                self.placement.addresses.insert(Datum::Array(own), address as u64);
            }
            _ => self.wants.data.push((Datum::Array(own), Datum::Array(id))),
        }
        *self.ids.arrays.entry(id).or_insert(own)
    }

    fn object(&mut self, program: &Program, id: ObjectId) -> ObjectId {
        let original = &program.module.objects[id];
        let class = self.class(program, original.class);
        *self.ids.objects.entry(id).or_insert_with(|| {
            let (name, slots, elements) = (original.name.clone(), Vec::new(), Elements::None);
            let own = self.module.objects.push(Object {
                name,
                class,
                slots,
                elements,
                place: Place::UNKNOWN,
            });
            self.wants.data.push((Datum::Object(own), Datum::Object(id)));
            own
        })
    }

    pub(super) fn place(&mut self, program: &Program, id: Place) -> Place {
        let Some(data) = program.module.place_data(id) else { return Place::UNKNOWN };
        if let Some(&known) = self.ids.places.get(&id) {
            return known;
        }
        let add = || self.module.files.push(program.module.files[data.file].clone());
        let file = *self.ids.files.entry(data.file).or_insert_with(add);
        let function = data.function.map(|function| self.function(program, function));
        let caller = self.place(program, data.caller);
        let own = self.module.intern_place(PlaceData { file, function, caller, ..data });
        *self.ids.places.entry(id).or_insert(own)
    }
}

/// Whether a constant that names no definition is an address.
fn needs_memory(constant: &Constant) -> bool {
    match *constant {
        Constant::Double(bits) => milkwood_runtime::model::word::tag_double(bits).is_none(),
        Constant::Undefined | Constant::Code(_) => false,
        _ => constant.bits(WordSize::NATIVE).is_none(),
    }
}
