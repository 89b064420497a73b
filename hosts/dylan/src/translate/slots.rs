//! Slots: where each is stored, and the methods that read and write it.

use super::{
    Once, Phase, Translator, Want, check,
    classes::ClassInfo,
    declare,
    generics::{More, Shape},
    globals::{Access, Global},
    go_to, raw,
};
use crate::syntax::{Allocation, Class, Form, Initial, Name, Slot, setter_name};
use indexmap::IndexMap;
use milkwood::{
    Builder, ClassId, ConstId, Constant, Module, Problem, Representation, Signature, SlotId, Type,
    Value,
};
use std::rc::Rc;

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

impl<'a> Translator<'a> {
    /// Whether a slot's getter and setter are generic functions.
    pub(super) fn has_methods(&self, slot: &Slot) -> bool {
        use Allocation::{Inherited, Keyword, Repeated};
        let is_private = self.in_prelude() && slot.name.starts_with('%');
        !is_private && !matches!(slot.allocation, Inherited | Keyword | Repeated)
    }

    /// Leaves a default of the form `= expression` for [`Translator::define_slots`] to write.
    pub(super) fn slot_info(&mut self, m: &mut Module, class: ClassId, slot: &'a Slot) -> SlotInfo {
        // Nothing checks the elements of one, so they are left to the prelude's vectors.
        if slot.allocation == Allocation::Repeated && !self.in_prelude() {
            self.report(
                m,
                Problem::Unsupported,
                slot.at,
                "repeated slots are not supported".into(),
            );
        }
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

    fn add_accessors(&mut self, m: &mut Module, slot: &Slot, id: SlotId) {
        let (name, setter) = (slot.name.clone(), setter_name(&slot.name));
        let accessors = if slot.allocation == Allocation::Repeated {
            let size = format!("{name}-size").into();
            vec![(name, Access::GetElement), (setter, Access::SetElement), (size, Access::Size)]
        } else {
            vec![(name, Access::Get), (setter, Access::Set)]
        };
        for (name, access) in accessors {
            self.add_global(m, slot.at, &name, Global::Accessor(access, id));
        }
    }
}
