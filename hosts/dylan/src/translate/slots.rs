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
    Builder, Builtin, ClassId, ConstId, Constant, GenericId, Module, Problem, Representation,
    Signature, SlotId, Type, Value,
};
use rustc_hash::FxHashSet;
use std::rc::Rc;

/// A clause of a class, with its expressions evaluated.
#[derive(Clone)]
pub struct SlotInfo {
    pub name: Name,
    /// The index of the form that has it.
    pub form: usize,
    pub storage: Storage,
    pub ty: Option<Once>,
    /// Whether it holds a raw double, being declared so and never unbound.
    pub is_double: bool,
    pub keyword: Option<ConstId>,
    pub required: bool,
    pub default: Option<DefaultValue>,
}

impl SlotInfo {
    /// What the slot holds for `value`, which has been checked.
    pub fn stored(&self, b: &mut Builder, value: Value) -> Value {
        if self.is_double { b.op("double-float-as-raw", &[value]) } else { value }
    }
}

#[derive(Clone)]
pub enum Storage {
    Instance(SlotId),
    Repeated(SlotId),
    Shared(Shared),
    Inherited,
    Keyword,
    Virtual,
}

/// A slot of an object that instances share.
#[derive(Clone)]
pub struct Shared {
    pub slot: SlotId,
    holder_class: ClassId,
    /// The objects, by the class from which on instances share each.
    pub holders: IndexMap<ClassId, ConstId>,
    /// For an `each-subclass` slot: gives the holder of an instance. The getter and setter have
    /// only one method each, so that a subclass can have its own.
    finder: Option<GenericId>,
}

impl Shared {
    fn add_holder(&mut self, m: &mut Module, class: ClassId) {
        let holder = m.instance(self.holder_class, &[ConstId::UNBOUND]);
        self.holders.insert(class, holder);
        if let Some(finder) = self.finder {
            let signature = Signature::new([m.class_type(class)], [Type::Object]);
            let method = declare(m, "%holder", signature);
            m.define(method, |_, _| Value::from(holder));
            m.add_method(finder, method);
        }
    }

    fn holder(&self, b: &mut Builder, instance: Value) -> Value {
        let Some(finder) = self.finder else { return self.holders[0].into() };
        let finder = b.constant(Constant::Generic(finder));
        b.call(finder, &[instance])
    }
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
        // In a whole program the back end finds such slots itself.
        let is_double = self.has_parts
            && slot.allocation == Allocation::Instance
            && self.has_methods(slot)
            && (slot.required || default.is_some())
            && ty.and_then(Once::known) == Some(m.class_type(Builtin::DoubleFloat));
        let held = raw.or(is_double.then_some(Representation::F64));
        let storage = self.storage(m, class, slot, held.unwrap_or(Representation::Object));
        let keyword = slot.keyword.as_ref().map(|keyword| m.symbol(keyword));
        let (name, form, required) = (slot.name.clone(), self.form, slot.required);
        SlotInfo { name, form, storage, ty, is_double, keyword, required, default }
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
        let holder_class = m.fresh_name("<shared-slot>");
        let holder_class = m.class(&holder_class, &[]);
        let finder = (slot.allocation == Allocation::EachSubclass).then(|| {
            let name = m.fresh_name("%holder");
            m.generic(&name, Signature::objects(1))
        });
        let slot = m.slot(holder_class, &name, held);
        let mut shared = Shared { slot, holder_class, holders: IndexMap::new(), finder };
        sharers.iter().for_each(|&class| shared.add_holder(m, class));
        Storage::Shared(shared)
    }

    /// Writes the functions that the slots of `class` need.
    pub(super) fn define_slots(&mut self, m: &mut Module, class: &'a Class) {
        let id = self.classes.of_form[&self.form];
        self.extend_earlier_slots(m, id);
        self.check_getters(m, id, class);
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
                Storage::Shared(shared) => {
                    self.define_accessors(m, id, slot, &info, shared.slot, Some(shared));
                    for &sharer in shared.holders.keys() {
                        self.start_shared_slot(m, sharer, &info, shared);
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
            let (Some(Form::Class(definition)), true) =
                (self.forms.get(form), form < self.first_form)
            else {
                continue;
            };
            if self.classes.of_form[&form] != ancestor {
                continue;
            }
            for (index, slot) in definition.slots.iter().enumerate() {
                let info = &mut self.classes.all[&ancestor].slots[index];
                if slot.allocation == Allocation::EachSubclass
                    && let Storage::Shared(shared) = &mut Rc::make_mut(info).storage
                {
                    shared.add_holder(m, class);
                    let (shared, info) = (shared.clone(), info.clone());
                    self.start_shared_slot(m, class, &info, &shared);
                }
            }
        }
    }

    /// Refuses a class that would have two slots with one getter.
    fn check_getters(&mut self, m: &mut Module, id: ClassId, class: &Class) {
        let mut seen = FxHashSet::default();
        let slots = self.all_slots(m, id).into_iter().rev().flatten();
        for slot in
            slots.filter(|it| matches!(it.storage, Storage::Instance(_) | Storage::Shared(_)))
        {
            // A program's slot may hide the name of one of the prelude's.
            let Some(Global::Constant(getter)) =
                self.within(slot.form, |t| t.global(m, &slot.name))
            else {
                continue;
            };
            if !seen.insert(getter) {
                let own = class.slots.iter().find(|own| own.name == slot.name);
                let message = format!(
                    "`{}` has two slots called `{}`; `inherited slot` gives one a new default",
                    class.name, slot.name
                );
                self.report(m, Problem::Duplicate, own.map_or(class.at, |own| own.at), message);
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
        shared: &Shared,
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
                b.store(shared.holders[&class].into(), shared.slot, value);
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
        shared: Option<&Shared>,
    ) {
        let class = Some(m.class_type(class));
        // Only a whole program shows the back end what is stored, so a part checks what it loads.
        let is_builtin = |ty| Builtin::ALL.iter().any(|&it| m[ty] == Constant::Class(it.into()));
        let loaded = info.ty.filter(|ty| self.has_parts && ty.known().is_some_and(is_builtin));
        let holder = |b: &mut Builder, it: Value| shared.map_or(it, |shared| shared.holder(b, it));
        let mut accessor = |m: &mut Module, name: &str, types: &[Option<ConstId>]| {
            let shape = Shape { required: types.len(), more: More::Nothing };
            let generic = self.generic_for(m, slot.at, name, shape)?;
            let mut signature = Signature::new(types.iter().copied(), [Type::Object]);
            if let Some(results) = self.promised_results(m, generic) {
                signature = signature.returning(results);
            }
            go_to(m, slot.at);
            Some(self.declare_method(m, generic, name, signature, Some(slot.at)))
        };
        if let Some(getter) = accessor(m, &slot.name, &[class]) {
            m.define(getter, |b, arguments| {
                let holder = holder(b, arguments[0]);
                let value = b.load(holder, stored);
                match info.is_double {
                    true => b.op("raw-as-double-float", &[value]),
                    false => check(b, value, loaded),
                }
            });
        }
        if let Some(setter) =
            slot.setter.as_ref().and_then(|name| accessor(m, name, &[None, class]))
        {
            m.define(setter, |b, arguments| {
                let (new, holder) = (check(b, arguments[0], info.ty), holder(b, arguments[1]));
                let value = info.stored(b, new);
                b.store(holder, stored, value);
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
                    if info.is_double {
                        return Value::TRUE;
                    }
                    let holder = holder(b, arguments[0]);
                    let value = b.load_unbound(holder, stored);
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
