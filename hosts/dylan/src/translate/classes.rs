//! Classes, their slots, and the methods that read and write those.

use super::{
    Once, Phase, Translator, Want, check,
    constants::as_class,
    declare,
    globals::{Global, More, Shape},
    go_to,
    instances::InitKeywords,
    raw,
};
use crate::syntax::{Allocation, Class, Form, Initial, Name, Position, Slot};
use indexmap::IndexMap;
use milkwood::{
    Builder, Builtin, ClassId, ConstId, Constant, Module, Problem, Representation, Signature,
    SlotId, Type, Value,
};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The prelude's names for built-in classes that Dylan calls something else.
const RENAMED: [(Builtin, &str); 3] = [
    (Builtin::Vector, "<simple-object-vector>"),
    (Builtin::String, "<byte-string>"),
    (Builtin::IntegerRange, "<limited-integer>"),
];

#[derive(Clone, Default)]
pub struct Classes {
    pub all: IndexMap<ClassId, ClassInfo>,
    /// Each class with all that inherit from it.
    descendants: FxHashMap<ClassId, Vec<ClassId>>,
    /// The class of each `define class`, by the index of its form.
    of_form: FxHashMap<usize, ClassId>,
    /// The class of the objects that hold each shared slot.
    holder_classes: FxHashMap<SlotId, ClassId>,
    pub element_types: FxHashMap<SlotId, Type>,
    pub init_keywords: InitKeywords,
    /// Limited collection classes, by superclass and options.
    pub limited: FxHashMap<(ClassId, Vec<(Name, ConstId)>), ClassId>,
}

#[derive(Clone)]
pub struct ClassInfo {
    pub at: Position,
    /// The index of the form that defines it.
    pub form: usize,
    pub name: Name,
    pub is_instantiable: bool,
    pub slots: Vec<Rc<SlotInfo>>,
}

/// A clause of a class, with its expressions evaluated.
#[derive(Clone)]
pub struct SlotInfo {
    pub name: Name,
    pub storage: Storage,
    pub ty: Option<Once>,
    pub keyword: Option<ConstId>,
    pub required: bool,
    pub default: Option<DefaultValue>,
}

#[derive(Clone)]
pub enum Storage {
    Instance(SlotId),
    Repeated(SlotId),
    /// A slot of an object that instances share, by the class from which on they share it.
    Shared(SlotId, IndexMap<ClassId, ConstId>),
    Inherited,
    Keyword,
    Virtual,
}

#[derive(Clone, Copy)]
pub enum DefaultValue {
    Is(Once),
    ResultOf(Once),
}

impl DefaultValue {
    pub fn get(self, b: &mut Builder) -> Value {
        match self {
            Self::Is(value) => value.get(b),
            Self::ResultOf(function) => {
                let function = function.get(b);
                b.call(function, &[])
            }
        }
    }
}

fn builtin_called(name: &str) -> Option<Builtin> {
    let name_of = |builtin: Builtin| {
        RENAMED.iter().find(|entry| entry.0 == builtin).map_or(builtin.name(), |entry| entry.1)
    };
    Builtin::ALL.iter().copied().find(|&builtin| name_of(builtin) == name)
}

pub fn rename_builtins(m: &mut Module) {
    for (builtin, name) in RENAMED {
        m.rename_class(builtin.into(), name);
    }
}

impl<'a> Translator<'a> {
    /// The prelude's definition of a built-in class only names it and places it in the hierarchy.
    pub(super) fn declare_class(&mut self, m: &mut Module, class: &Class) -> ClassId {
        let builtin = builtin_called(&class.name).filter(|_| self.in_prelude());
        let id = builtin.map(ClassId::from).unwrap_or_else(|| {
            go_to(m, class.at);
            let name = m.fresh_name(&class.name);
            m.class(&name, &[])
        });
        if class.is_abstract {
            m.make_abstract(id);
        }
        let is_instantiable = builtin.is_none() && !class.is_abstract;
        let (at, form, name) = (class.at, self.form, class.name.clone());
        self.classes
            .all
            .insert(id, ClassInfo { at, form, name, is_instantiable, slots: Vec::new() });
        self.classes.of_form.insert(self.form, id);
        id
    }

    fn class_forms(&self) -> Vec<(usize, ClassId, &'a Class)> {
        let classes = self.new_forms().into_iter().filter_map(|(index, form)| match form {
            Form::Class(class) => Some((index, self.classes.of_form[&index], class)),
            _ => None,
        });
        classes.collect()
    }

    /// Gives every class its superclasses, and then its slots.
    pub(super) fn lay_out_classes(&mut self, m: &mut Module) {
        let classes = self.class_forms();
        for &(form, id, class) in &classes {
            self.form = form;
            self.set_superclasses(m, id, class);
        }
        for &(_, id, _) in &classes {
            match m.precedence_of(id) {
                Ok(ancestors) => ancestors.into_iter().for_each(|ancestor| {
                    self.classes.descendants.entry(ancestor).or_default().push(id);
                }),
                Err(diagnostic) => return self.diagnostics.push(diagnostic),
            }
        }
        for (form, id, class) in classes {
            self.form = form;
            for slot in &class.slots {
                let info = self.slot_info(m, id, slot);
                self.classes.all[&id].slots.push(Rc::new(info));
            }
        }
    }

    fn set_superclasses(&mut self, m: &mut Module, id: ClassId, class: &'a Class) {
        let mut superclasses = Vec::new();
        for superclass in &class.superclasses {
            match self.constant(m, superclass).and_then(|constant| as_class(m, constant)) {
                Some(superclass) => superclasses.push(superclass),
                None => {
                    let message = "a superclass must be the name of a class that is defined";
                    self.report(m, Problem::Undefined, superclass.at, message.into());
                }
            }
        }
        if id != Builtin::Object.into() {
            m.set_superclasses(id, &superclasses);
        }
    }

    /// Leaves a default of the form `= expression` for [`Translator::define_slots`] to write.
    fn slot_info(&mut self, m: &mut Module, class: ClassId, slot: &'a Slot) -> SlotInfo {
        let raw = raw::representation(slot.ty.as_ref())
            .filter(|_| slot.allocation == Allocation::Repeated);
        let ty = slot.ty.as_ref().filter(|_| raw.is_none()).map(|ty| self.once(m, &slot.name, ty));
        let default = slot.initial.as_ref().map(|initial| match initial {
            Initial::Value(value) => DefaultValue::Is(self.once(m, &slot.name, value)),
            Initial::Function(function) => {
                DefaultValue::ResultOf(self.once(m, &slot.name, function))
            }
            Initial::Expression(value) => self.constant(m, value).map_or_else(
                || {
                    go_to(m, value.at);
                    let function =
                        declare(m, &slot.name, Signature::objects(0).returning([Type::Object]));
                    DefaultValue::ResultOf(Once::Constant(m.constant(Constant::Function(function))))
                },
                |constant| DefaultValue::Is(Once::Constant(constant)),
            ),
        });
        go_to(m, slot.at);
        let storage = self.storage(m, class, slot, raw.unwrap_or(Representation::Object));
        let keyword = slot.keyword.as_ref().map(|keyword| m.symbol(keyword));
        SlotInfo { name: slot.name.clone(), storage, ty, keyword, required: slot.required, default }
    }

    fn storage(
        &mut self,
        m: &mut Module,
        class: ClassId,
        slot: &Slot,
        held: Representation,
    ) -> Storage {
        let mut name = || m.fresh_name(&format!("{}.{}", self.classes.all[&class].name, slot.name));
        let sharers = match slot.allocation {
            Allocation::Inherited => return Storage::Inherited,
            Allocation::Keyword => return Storage::Keyword,
            Allocation::Virtual => return Storage::Virtual,
            Allocation::Instance => {
                let name = name();
                let id = m.slot(class, &name, held);
                if !self.has_methods(slot) {
                    self.add_accessors(m, slot, id);
                }
                return Storage::Instance(id);
            }
            Allocation::Repeated => {
                let name = name();
                let id = m.repeated_slot(class, &name, held);
                self.classes.element_types.insert(id, held.into());
                self.add_accessors(m, slot, id);
                return Storage::Repeated(id);
            }
            Allocation::Class => &[class][..],
            Allocation::EachSubclass => &self.classes.descendants[&class],
        };
        let name = name();
        let holder = m.fresh_name("<shared-slot>");
        let holder = m.class(&holder, &[]);
        let id = m.slot(holder, &name, held);
        self.classes.holder_classes.insert(id, holder);
        let holders = sharers.iter().map(|&class| (class, m.instance(holder, &[ConstId::UNBOUND])));
        Storage::Shared(id, holders.collect())
    }

    /// Writes the functions that the slots of `class` need.
    pub(super) fn define_slots(&mut self, m: &mut Module, class: &'a Class) {
        let id = self.classes.of_form[&self.form];
        self.extend_earlier_slots(m, id);
        for (slot, info) in class.slots.iter().zip(self.classes.all[&id].slots.clone()) {
            if let Some(Initial::Expression(value)) = &slot.initial
                && let Some(DefaultValue::ResultOf(Once::Constant(function))) = info.default
                && let Constant::Function(function) = m[function]
            {
                m.define(function, |b, _| self.expression(b, value, Want::One));
            }
            match &info.storage {
                &Storage::Instance(stored) if self.has_methods(slot) => {
                    self.define_accessors(m, id, slot, &info, stored, None);
                }
                Storage::Shared(stored, holders) => {
                    for (&sharer, &holder) in holders {
                        self.define_accessors(m, sharer, slot, &info, *stored, Some(holder));
                        self.start_shared_slot(m, sharer, &info, *stored, holder);
                    }
                }
                Storage::Inherited
                    if self
                        .inherited(m, id, &slot.name)
                        .all(|s| matches!(s.storage, Storage::Inherited)) =>
                {
                    let message = format!("no superclass has a slot `{}`", slot.name);
                    self.report(m, Problem::Undefined, slot.at, message);
                }
                _ => {}
            }
        }
    }

    /// Gives `class` its own value for each `each-subclass` slot of an earlier entry of the REPL.
    fn extend_earlier_slots(&mut self, m: &mut Module, class: ClassId) {
        let ancestors = if self.first_form == 0 { Ok(Vec::new()) } else { m.precedence_of(class) };
        for ancestor in ancestors.unwrap_or_default() {
            let Some(&ClassInfo { form, .. }) = self.classes.all.get(&ancestor) else { continue };
            let (Form::Class(definition), true) = (self.forms[form], form < self.first_form) else {
                continue;
            };
            if self.classes.of_form[&form] != ancestor {
                continue;
            }
            for (index, slot) in definition.slots.iter().enumerate() {
                let info = &mut self.classes.all[&ancestor].slots[index];
                if slot.allocation == Allocation::EachSubclass
                    && let Storage::Shared(stored, holders) = &mut Rc::make_mut(info).storage
                    && let Some(&shape) = self.classes.holder_classes.get(stored)
                {
                    let (stored, holder) = (*stored, m.instance(shape, &[ConstId::UNBOUND]));
                    holders.insert(class, holder);
                    let info = info.clone();
                    self.define_accessors(m, class, slot, &info, stored, Some(holder));
                    self.start_shared_slot(m, class, &info, stored, holder);
                }
            }
        }
    }

    /// The clauses of `class` and its superclasses, in order of precedence.
    pub(super) fn all_slots(&self, m: &Module, class: ClassId) -> Vec<Vec<Rc<SlotInfo>>> {
        let ancestors = m.precedence_of(class).unwrap_or_default();
        let infos = ancestors.iter().filter_map(|ancestor| self.classes.all.get(ancestor));
        infos.map(|info| info.slots.clone()).collect()
    }

    /// Those of them that concern the slot called `name`.
    fn inherited(
        &self,
        m: &Module,
        class: ClassId,
        name: &Name,
    ) -> impl Iterator<Item = Rc<SlotInfo>> + use<> {
        let name = name.clone();
        let slots = self.all_slots(m, class).into_iter().flatten();
        slots.filter(move |slot| slot.name == name && !matches!(slot.storage, Storage::Keyword))
    }

    fn start_shared_slot(
        &mut self,
        m: &mut Module,
        class: ClassId,
        info: &SlotInfo,
        stored: SlotId,
        holder: ConstId,
    ) {
        let Some(default) = self.inherited(m, class, &info.name).find_map(|slot| slot.default)
        else {
            return;
        };
        let form = self.classes.all[&class].form.max(self.form);
        self.within(form, |t| {
            t.at_startup(m, Phase::Run, |_, b| {
                let value = default.get(b);
                let value = check(b, value, info.ty);
                b.store(holder.into(), stored, value);
            });
        });
    }

    fn define_accessors(
        &mut self,
        m: &mut Module,
        class: ClassId,
        slot: &Slot,
        info: &SlotInfo,
        stored: SlotId,
        holder: Option<ConstId>,
    ) {
        let class = Some(m.class_type(class));
        let holder = |instance: Value| holder.map_or(instance, Value::from);
        let mut accessor = |m: &mut Module, name: &str, types: &[Option<ConstId>]| {
            let shape = Shape { required: types.len(), more: More::Nothing };
            let generic = self.generic_for(m, slot.at, name, shape)?;
            go_to(m, slot.at);
            let signature = Signature::new(types.iter().copied(), [Type::Object]);
            Some(self.declare_method(m, generic, name, signature, Some(slot.at)))
        };
        if let Some(getter) = accessor(m, &slot.name, &[class]) {
            m.define(getter, |b, arguments| b.load(holder(arguments[0]), stored));
        }
        if let Some(setter) =
            slot.setter.as_ref().and_then(|name| accessor(m, name, &[None, class]))
        {
            m.define(setter, |b, arguments| {
                let new = check(b, arguments[0], info.ty);
                b.store(holder(arguments[1]), stored, new);
                new
            });
        }
        if let Some(Global::Constant(getter)) = self.global(m, &slot.name) {
            let getter = Some(m.constant(Constant::Singleton(getter)));
            self.generate_method(
                m,
                "slot-initialized?",
                Signature::taking([class, getter]),
                |_, b, arguments| {
                    let value = b.load_unbound(holder(arguments[0]), stored);
                    b.is_bound(value)
                },
            );
        }
    }
}
