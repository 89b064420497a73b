//! Making instances. The prelude's `make` ends in `%instantiate`, which gets a method for each
//! class. That takes the class's keywords, builds the instance whole and calls `initialize`.

use super::{
    Translator, check, given_or, go_to,
    slots::{DefaultValue, Shared, SlotInfo, Storage},
};
use crate::syntax::{Name, Position};
use indexmap::{IndexMap, IndexSet};
use milkwood::{
    Builder, Builtin, Callee, ClassId, ConstId, Constant, GenericId, Keywords, Module, Signature,
    Type, Value,
};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The keywords that methods on `make` and `initialize` add to classes.
#[derive(Clone, Default)]
pub struct InitKeywords {
    inherited: FxHashMap<ClassId, Vec<Keywords>>,
    own: FxHashMap<ClassId, Vec<Keywords>>,
    /// What each class's maker takes. In the REPL, a later method can call for a new maker.
    made: FxHashMap<ClassId, (IndexSet<ConstId>, bool)>,
    have_changed: bool,
    /// How many classes there were when the makers were last defined.
    classes_seen: usize,
}

impl InitKeywords {
    /// Notes a method whose first parameter takes the instances, or the classes, of type `ty`.
    fn note(&mut self, m: &Module, ty: Option<ConstId>, takes_instance: bool, keywords: &Keywords) {
        let (table, class) = match (ty.map(|ty| &m[ty]), takes_instance) {
            (Some(Constant::Union(members)), _) => {
                return members
                    .iter()
                    .for_each(|&ty| self.note(m, Some(ty), takes_instance, keywords));
            }
            (Some(&Constant::Class(class)), true) | (Some(&Constant::Subclass(class)), false) => {
                (&mut self.inherited, class)
            }
            (Some(&Constant::Singleton(only)), false) if let Constant::Class(class) = m[only] => {
                (&mut self.own, class)
            }
            _ => (&mut self.inherited, Builtin::Object.into()),
        };
        self.have_changed = true;
        let allow_others = keywords.allow_others && takes_instance;
        table.entry(class).or_default().push(Keywords { allow_others, ..keywords.clone() });
    }
}

impl Translator<'_> {
    pub(super) fn note_init_keywords(
        &mut self,
        m: &mut Module,
        generic: GenericId,
        method: &Signature,
    ) {
        let generic = m.constant(Constant::Generic(generic));
        let is_initialize = generic == self.implied(m, "initialize");
        if let Some(keywords) = &method.keywords
            && (is_initialize || generic == self.implied(m, "make"))
        {
            self.classes.init_keywords.note(
                m,
                method.required[0].declared,
                is_initialize,
                keywords,
            );
        }
    }

    pub(super) fn define_makers(&mut self, m: &mut Module) {
        let InitKeywords { have_changed, classes_seen, .. } = self.classes.init_keywords;
        let (first, end) = (if have_changed { 0 } else { classes_seen }, self.classes.all.len());
        if first == end {
            return;
        }
        let keywords = &mut self.classes.init_keywords;
        (keywords.have_changed, keywords.classes_seen) = (false, end);
        let classes = self.classes.all[first..].iter().filter(|(_, info)| info.is_instantiable);
        for (class, at) in classes.map(|(&class, info)| (class, info.at)).collect::<Vec<_>>() {
            self.define_maker(m, class, at);
        }
    }

    fn define_maker(&mut self, m: &mut Module, class: ClassId, at: Position) {
        let slots = self.all_slots(m, class);
        let InitKeywords { inherited, own, .. } = &self.classes.init_keywords;
        let ancestors = m.precedence_of(class).unwrap_or_default();
        let of_methods = ancestors.iter().filter_map(|c| inherited.get(c)).chain(own.get(&class));
        let of_methods = of_methods.flatten();
        let allow_others = of_methods.clone().any(|keywords| keywords.allow_others);
        let mut keywords: IndexSet<_> = slots.iter().flatten().filter_map(|s| s.keyword).collect();
        keywords.extend(of_methods.flat_map(|keywords| &keywords.symbols));
        if slots.iter().flatten().any(|slot| matches!(slot.storage, Storage::Repeated(_))) {
            keywords.extend(["size", "fill"].map(|keyword| m.symbol(keyword)));
        }
        let takes = (keywords.clone(), allow_others);
        if self.classes.init_keywords.made.insert(class, takes.clone()) == Some(takes) {
            return;
        }

        let itself = m.class_type(class);
        let signature = Signature::new([m.constant(Constant::Singleton(itself))], [Type::Object]);
        let signature =
            signature.with_rest().with_keywords(Vec::from_iter(keywords.clone()), allow_others);
        go_to(m, at);
        self.generate_method(m, "%instantiate", signature, |t, b, parameters| {
            let mut given = keywords.into_iter().zip(parameters[2..].iter().copied()).collect();
            let defaulted = t.default_keywords(b, itself, &slots, &mut given);
            let instance = t.build_instance(b, class, at, &slots, &given);
            let initialize = t.implied(b, "initialize");
            b.call(
                Callee::Apply(initialize.into()),
                &[&[instance], &defaulted[..], &parameters[1..2]].concat(),
            );
            instance
        });
    }

    /// Applies the `keyword` clauses to `given`, and returns the arguments that they add.
    fn default_keywords(
        &mut self,
        b: &mut Builder,
        class: ConstId,
        slots: &[Vec<Rc<SlotInfo>>],
        given: &mut IndexMap<ConstId, Value>,
    ) -> Vec<Value> {
        let (mut seen, mut added) = (IndexSet::new(), Vec::new());
        for clause in slots.iter().flatten().filter(|slot| matches!(slot.storage, Storage::Keyword))
        {
            let Some(keyword) = clause.keyword.filter(|&keyword| seen.insert(keyword)) else {
                continue;
            };
            given[&keyword] = self.initial_value(b, class, clause, given[&keyword], clause.default);
            if clause.default.is_some() {
                added.extend([keyword.into(), given[&keyword]]);
            }
        }
        added
    }

    fn build_instance(
        &mut self,
        b: &mut Builder,
        class: ClassId,
        at: Position,
        slots: &[Vec<Rc<SlotInfo>>],
        given: &IndexMap<ConstId, Value>,
    ) -> Value {
        let itself = b.class_type(class);
        let mut defaults = FxHashMap::<&Name, DefaultValue>::default();
        for slot in slots.iter().rev().flatten().filter(|s| !matches!(s.storage, Storage::Keyword))
        {
            defaults.extend(slot.default.map(|default| (&slot.name, default)));
        }
        let (mut fixed, mut repeated) = (Vec::new(), None);
        for slot in slots.iter().rev().flatten() {
            let argument = slot.keyword.map_or(Value::UNBOUND, |keyword| given[&keyword]);
            let default = defaults.get(&slot.name).copied();
            match &slot.storage {
                &Storage::Instance(id) => {
                    let value = self.initial_value(b, itself, slot, argument, default);
                    fixed.push((id, slot.stored(b, value)));
                }
                Storage::Shared(Shared { slot: id, holders, .. }) if slot.keyword.is_some() => {
                    let holder = holders.get(&class).unwrap_or(&holders[0]);
                    let value = self.initial_value(b, itself, slot, argument, None);
                    let is_given = b.is_bound(value);
                    b.when(is_given, |b| b.store((*holder).into(), *id, value));
                }
                &Storage::Repeated(id) => repeated = Some((id, default)),
                _ => {}
            }
        }
        let Some((id, default)) = repeated else { return b.make(class, &fixed, &[]) };
        let [size, fill] = ["size", "fill"].map(|keyword| given[&b.symbol(keyword)]);
        let size = given_or(b, size, |_| Value::integer(0));
        let fill = given_or(b, fill, |b| default.map_or(Value::FALSE, |default| default.get(b)));
        let size = self.unboxed(b, at, size, Type::Word);
        let fill = self.unboxed(b, at, fill, self.classes.element_types[&id]);
        b.make_filled(class, &fixed, size, fill)
    }

    /// `argument` if it is bound, else `default`, else the unbound marker.
    fn initial_value(
        &mut self,
        b: &mut Builder,
        class: ConstId,
        slot: &SlotInfo,
        argument: Value,
        default: Option<DefaultValue>,
    ) -> Value {
        let mut absent = |b: &mut Builder| match (default, slot.keyword) {
            (Some(default), _) => {
                let value = default.get(b);
                check(b, value, slot.ty)
            }
            (None, Some(keyword)) if slot.required => {
                self.call_implied(b, "%missing-keyword", &[class.into(), keyword.into()])
            }
            _ => Value::UNBOUND,
        };
        if argument == Value::UNBOUND {
            return absent(b);
        }
        let is_given = b.is_bound(argument);
        b.if_else(is_given, |b| check(b, argument, slot.ty), |b| absent(b))
    }
}
