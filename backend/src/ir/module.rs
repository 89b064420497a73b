//! A unit of compilation, and the definitions in it.

use super::{
    Body, ClassId, ConstId, Constant, Elements, FileId, FuncId, GenericId, GlobalId, ObjectId,
    Open, Operand, Place, Resident, Signature, SlotId, Startup, Type, VarId,
};
use crate::{Diagnostic, Problem, SourcePlace};
use cranelift_entity::{EntityRef, PrimaryMap};
use indexmap::{IndexMap, IndexSet};
use milkwood_primitives::Table;
use milkwood_runtime::model::{Builtin, Representation};
use rustc_hash::FxBuildHasher;
use std::{
    ops::Index,
    sync::{Arc, OnceLock},
};

/// Functions, classes and data that are compiled together. It is `pub` only because the builder's
/// module dereferences to it; hosts cannot name it.
#[derive(Clone)]
pub struct Module {
    pub(crate) primitives: Table,
    pub(crate) names: IndexMap<Arc<str>, Definition, FxBuildHasher>,
    pub(crate) functions: PrimaryMap<FuncId, Function>,
    /// The built-in classes come first, at their ids.
    pub(crate) classes: PrimaryMap<ClassId, Class>,
    pub(crate) slots: PrimaryMap<SlotId, Slot>,
    pub(crate) generics: PrimaryMap<GenericId, Generic>,
    pub(crate) variables: PrimaryMap<VarId, Variable>,
    pub(crate) globals: PrimaryMap<GlobalId, Global>,
    pub(crate) objects: PrimaryMap<ObjectId, Object>,
    pub(crate) constants: IndexSet<Constant, FxBuildHasher>,
    pub(crate) files: PrimaryMap<FileId, SourceFile>,
    pub(crate) places: IndexSet<Option<PlaceData>, FxBuildHasher>,
    /// A function object that takes a cause, a value and a detail.
    pub(crate) error_function: Option<ConstId>,
    pub(crate) initialisers: Vec<FuncId>,
    /// What compiling makes of the initialisers.
    pub(crate) startup: Startup,
    /// Absent if the module is a whole program.
    pub(crate) open: Option<Arc<Open>>,
    /// Present if it is for a program that is already running.
    pub(crate) resident: Option<Resident>,
}

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Definition {
    Function(FuncId),
    Class(ClassId),
    Slot(SlotId),
    Generic(GenericId),
    Variable(VarId),
    Global(GlobalId),
    Object(ObjectId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Linkage {
    Internal,
    /// C sees it under its name.
    Export,
    /// C defines it under its name.
    Extern,
}

#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub name: Arc<str>,
    pub linkage: Linkage,
    pub signature: Signature,
    /// The hidden class of its closures, whose slots are its captures. It has one once it is
    /// used as an object.
    pub class: Option<ClassId>,
    /// Whether its body takes the closure itself, before the parameters of the signature.
    pub takes_self: bool,
    /// Whether its first capture is its next method.
    pub uses_next: bool,
    /// Whether the optimiser leaves its calls as calls.
    pub never_inline: bool,
    /// Whether it is a part of its only caller, whose frame stands for it in a backtrace.
    pub is_outlined: bool,
    /// Whether quickly made code will do for it, by the host's mark or the optimiser's estimate.
    pub is_cold: bool,
    /// Whether, as a method, it runs for all the arguments that it applies to.
    pub is_sealed: bool,
    /// Whether calls of it as an object must stay so, because another module has its code.
    pub is_opaque: bool,
    /// Absent for an external function, and for one that the optimiser has dropped.
    pub body: Option<Body>,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub(crate) struct Class {
    pub name: Arc<str>,
    pub superclasses: Vec<ClassId>,
    /// Its precedence list, once that has been asked for. Those of its ancestors are then known too.
    pub(super) precedence: OnceLock<Arc<[u32]>>,
    /// The fixed slots that it adds. Those of built-in classes are not listed.
    pub slots: Vec<SlotId>,
    /// The repeated slot that it adds.
    pub repeated: Option<SlotId>,
    pub is_abstract: bool,
    /// Whether no direct subclass can be made at run time.
    pub sealed: bool,
    /// Whether `object-class` answers with its superclass, as for closures and cells.
    pub hidden: bool,
    /// The function that its instances call. They keep its entry before their slots.
    pub calls: Option<FuncId>,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub(crate) struct Slot {
    pub name: Arc<str>,
    pub owner: ClassId,
    pub representation: Representation,
    pub repeated: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Generic {
    pub name: Arc<str>,
    /// Its results mean nothing.
    pub signature: Signature,
    /// Functions that capture nothing but their next method.
    pub methods: Vec<FuncId>,
    pub sealed: bool,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: Arc<str>,
    pub ty: Type,
    pub initial: ConstId,
    /// Whether each thread and each coroutine has its own.
    pub is_per_thread: bool,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub(crate) struct Global {
    pub name: Arc<str>,
    pub linkage: Linkage,
    /// Never `Object`.
    pub element: Representation,
    pub length: u64,
    /// The first elements; the rest are zero.
    pub initial: Elements,
    pub mutable: bool,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub(crate) struct Object {
    /// Literals have none.
    pub name: Option<Arc<str>>,
    pub class: ClassId,
    /// Every fixed slot, in storage order.
    pub slots: Vec<ConstId>,
    pub elements: Elements,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub(crate) struct SourceFile {
    pub name: Arc<str>,
    pub text: Option<Arc<str>>,
    /// Whether it holds the text form, rather than a host's own language.
    pub is_ir: bool,
    pub is_library: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PlaceData {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
    /// The function that the host put the code in.
    pub function: Option<FuncId>,
    /// The call that the code was inlined into.
    pub caller: Place,
}

/// A name without the suffix that [`Module::fresh_name`] may have given it.
pub(crate) fn display_name(name: &str) -> &str {
    match name.rsplit_once('#') {
        Some((stem, suffix)) if !stem.is_empty() && suffix.parse::<u32>().is_ok() => stem,
        _ => name,
    }
}

impl Function {
    /// The parameters of its body, which a direct call passes.
    pub fn parameter_types(&self) -> impl Iterator<Item = Type> {
        let signature = &self.signature;
        let rest = signature.rest && self.linkage != Linkage::Extern;
        let objects = |count| std::iter::repeat_n(Type::Object, count);
        objects(self.first_required())
            .chain(signature.required.iter().map(|parameter| parameter.ty))
            .chain(objects(usize::from(rest) + signature.keyword_symbols().len()))
    }

    /// The index of the first required parameter among those of its body.
    pub fn first_required(&self) -> usize {
        usize::from(self.takes_self)
    }
}

impl Module {
    pub(crate) fn type_of(&self, body: &Body, operand: Operand) -> Type {
        match operand {
            Operand::Local(local) => body.locals[local],
            Operand::Const(constant) => self[constant].ty(),
        }
    }

    /// The instructions and blocks of all bodies.
    pub(crate) fn size(&self) -> usize {
        self.functions.values().flat_map(|function| &function.body).map(Body::size).sum()
    }

    pub(crate) fn find_constant(&self, constant: &Constant) -> Option<ConstId> {
        self.constants.get_index_of(constant).map(ConstId::new)
    }

    pub(crate) fn as_constant(&self, operand: Operand) -> Option<&Constant> {
        operand.constant().map(|constant| &self[constant])
    }

    /// The class of a constant object, hidden classes included.
    pub(crate) fn class_of(&self, constant: ConstId) -> Option<ClassId> {
        let builtin = match &self[constant] {
            Constant::Function(function) => return self.functions[*function].class,
            Constant::Object(object) => return Some(self.objects[*object].class),
            Constant::Boolean(true) => Builtin::True,
            Constant::Boolean(false) => Builtin::False,
            Constant::Unbound | Constant::Undefined => Builtin::Unbound,
            Constant::Integer(_) => Builtin::Integer,
            Constant::ByteCharacter(_) => Builtin::ByteCharacter,
            Constant::Character(_) => Builtin::UnicodeCharacter,
            Constant::Single(_) => Builtin::SingleFloat,
            Constant::Double(_) => Builtin::DoubleFloat,
            Constant::Symbol(_) => Builtin::Symbol,
            Constant::Generic(_) => Builtin::Generic,
            Constant::Class(_) => Builtin::Class,
            Constant::Singleton(_) => Builtin::Singleton,
            Constant::Union(_) | Constant::Exactly(_) => Builtin::Union,
            Constant::IntegerRange(..) => Builtin::IntegerRange,
            Constant::Subclass(_) => Builtin::Subclass,
            _ => return None,
        };
        Some(builtin.into())
    }

    pub(crate) fn place_data(&self, place: Place) -> Option<PlaceData> {
        *self.places.get_index(place.index())?
    }

    /// `file:line`, if the place is known.
    pub(crate) fn file_and_line(&self, place: Place) -> Option<String> {
        self.place_data(place).map(|it| format!("{}:{}", self.files[it.file].name, it.line))
    }

    pub(crate) fn intern_place(&mut self, data: PlaceData) -> Place {
        Place::new(self.places.insert_full(Some(data)).0)
    }

    pub(crate) fn diagnostic(
        &self,
        problem: Problem,
        place: Place,
        message: impl Into<String>,
    ) -> Diagnostic {
        let place = self.place_data(place).map(|data| {
            let SourceFile { name, text, .. } = self.files[data.file].clone();
            SourcePlace { file: name, text, line: data.line, column: data.column }
        });
        Diagnostic { problem, message: message.into(), place }
    }
}

impl Index<ConstId> for Module {
    type Output = Constant;

    fn index(&self, constant: ConstId) -> &Constant {
        &self.constants[constant.index()]
    }
}
