//! Limited integer and collection types whose options are known when compiling.

use super::{
    Once, Translator,
    classes::ClassInfo,
    constants::as_class,
    globals::Global,
    go_to,
    slots::{DefaultValue, SlotInfo, Storage},
};
use crate::syntax::{Expression, Form, Kind, Name, Operation, Position};
use milkwood::{Builtin, ClassId, ConstId, Constant, Module, Problem, Signature, WordSize};
use std::rc::Rc;

/// For each collection class that `limited` accepts, the prelude's class that implements it.
const LIMITED: [(&str, &str); 8] = [
    ("<vector>", "<%object-vector>"),
    ("<simple-vector>", "<%object-vector>"),
    ("<array>", "<multidimensional-array>"),
    ("<stretchy-vector>", "<stretchy-object-vector>"),
    ("<deque>", "<object-deque>"),
    ("<table>", "<standard-object-table>"),
    ("<object-table>", "<standard-object-table>"),
    ("<string-table>", "<string-table>"),
];

/// How many names and chains of operators an option is followed through.
const DEEPEST_OPTION: u32 = 8;

impl<'a> Translator<'a> {
    /// The type that a call of `limited` stands for, if its options are known.
    pub(super) fn limited(
        &mut self,
        m: &mut Module,
        base: &'a Expression,
        options: &'a [Expression],
    ) -> Option<ConstId> {
        let at = base.at;
        let base = self.constant(m, base).and_then(|base| as_class(m, base))?;
        let ty = self.limited_type(m, at, base, options);
        // The prelude limits integers at run time, and a program may limit its own classes.
        let class = self.classes.all.get(&base)?;
        if ty.is_none() && base != Builtin::Integer.into() && class.form < self.prelude_length {
            let message = format!(
                "this limited {} is not supported: a limited collection is a vector, array, deque \
                 or table, and its options are constants",
                class.name
            );
            self.report(m, Problem::Unsupported, at, message);
        }
        ty
    }

    fn limited_type(
        &mut self,
        m: &mut Module,
        at: Position,
        base: ClassId,
        options: &'a [Expression],
    ) -> Option<ConstId> {
        let options = options
            .chunks(2)
            .map(|option| Some((option[0].as_symbol()?.clone(), self.option(m, option.get(1)?)?)));
        let options: Vec<(Name, ConstId)> = options.collect::<Option<_>>()?;
        if base != Builtin::Integer.into() {
            let class = self.limited_collection(m, at, base, &options)?;
            return Some(m.class_type(class));
        }
        let (mut min, mut max) = (None, None);
        for (keyword, bound) in options.into_iter().rev() {
            match (&*keyword, &m[bound]) {
                ("min", &Constant::Integer(n)) => min = Some(n),
                ("max", &Constant::Integer(n)) => max = Some(n),
                _ => return None,
            }
        }
        Some(m.constant(Constant::IntegerRange(min, max)))
    }

    /// The value of an option, which is often worked out from other constants.
    fn option(&mut self, m: &mut Module, value: &'a Expression) -> Option<ConstId> {
        if let Kind::Call(callee, elements) = &value.kind
            && matches!(self.prelude_name(callee), Some("list" | "vector"))
        {
            let elements = elements.iter().map(|each| self.scalar(m, each));
            let elements: Vec<_> = elements.collect::<Option<_>>()?;
            return Some(m.vector(&elements));
        }
        self.scalar(m, value)
    }

    fn scalar(&mut self, m: &mut Module, value: &'a Expression) -> Option<ConstId> {
        self.constant(m, value).or_else(|| {
            let n = self.arithmetic(m, value, 0)?;
            Some(m.constant(Constant::Integer(n)))
        })
    }

    fn integer(&mut self, m: &mut Module, value: &'a Expression, depth: u32) -> Option<i64> {
        // No call gives a constant integer, and that of `limited` might lead back here.
        if let Kind::Call(..) = value.kind {
            return None;
        }
        match self.constant(m, value).map(|constant| &m[constant]) {
            Some(&Constant::Integer(n)) => fitting(n),
            Some(_) => None,
            None => self.arithmetic(m, value, depth),
        }
    }

    /// A sum or product of constants, or a name for one.
    fn arithmetic(&mut self, m: &mut Module, value: &'a Expression, depth: u32) -> Option<i64> {
        match &value.kind {
            _ if depth == DEEPEST_OPTION => None,
            Kind::Name(name) if self.scope.find(name).is_none() => {
                let Global::Variable { form, assignable: false, .. } = self.global(m, name)? else {
                    return None;
                };
                let Form::Constant(variables, value) = self.forms[form] else { return None };
                variables.single()?;
                if let Some(&known) = self.integers.get(&form) {
                    return Some(known);
                }
                let n = self.within(form, |t| t.integer(m, value, depth + 1))?;
                self.integers.insert(form, n);
                Some(n)
            }
            Kind::Operators(first, operations) => {
                let first = self.integer(m, first, depth + 1)?;
                let apply = |left: i64, Operation { operator, operand, .. }: &'a Operation| {
                    let right = self.integer(m, operand, depth + 1)?;
                    let is_usual =
                        self.scope.find(operator).is_none() && self.sees_prelude(operator);
                    match &**operator {
                        _ if !is_usual => None,
                        "+" => left.checked_add(right),
                        "-" => left.checked_sub(right),
                        "*" => left.checked_mul(right),
                        "^" => left.checked_pow(right.try_into().ok()?),
                        _ => None,
                    }
                };
                fitting(operations.iter().try_fold(first, apply)?)
            }
            _ => None,
        }
    }

    /// The class that `limited(base, options...)` stands for: a subclass of the prelude's, whose
    /// methods and keyword clauses enforce the options.
    fn limited_collection(
        &mut self,
        m: &mut Module,
        at: Position,
        base: ClassId,
        options: &[(Name, ConstId)],
    ) -> Option<ClassId> {
        let &(base, mut parent) =
            LIMITED.iter().find(|(name, _)| self.implied_class(m, name) == base)?;
        let object = m.class_type(Builtin::Object);
        let element =
            options.iter().find(|(name, _)| &**name == "of").map_or(object, |option| option.1);
        let mut others: Vec<_> =
            options.iter().filter(|(name, _)| &**name != "of").cloned().collect();
        others.sort();
        let is_known = |name: &str| matches!(name, "size" | "dimensions" | "default-fill");
        if !m[element].is_type() || !others.iter().all(|(name, _)| is_known(name)) {
            return None;
        }
        if parent == "<%object-vector>" {
            parent = match m[element] {
                _ if element == object && others.is_empty() => return Some(Builtin::Vector.into()),
                Constant::Class(class) if class == Builtin::DoubleFloat.into() => {
                    "<%double-vector>"
                }
                Constant::Class(class) if class == Builtin::SingleFloat.into() => {
                    "<%single-vector>"
                }
                Constant::Class(class) if class == Builtin::Integer.into() => "<%integer-vector>",
                Constant::IntegerRange(Some(0..), Some(..=255)) => "<%byte-vector>",
                Constant::IntegerRange(..) => "<%integer-vector>",
                _ => parent,
            };
        }
        let parent = self.implied_class(m, parent);
        let class = self.limited_class(m, at, base, parent, vec![("of".into(), element)]);
        Some(if others.is_empty() { class } else { self.limited_class(m, at, base, class, others) })
    }

    fn limited_class(
        &mut self,
        m: &mut Module,
        at: Position,
        base: &str,
        parent: ClassId,
        options: Vec<(Name, ConstId)>,
    ) -> ClassId {
        let key = (parent, options);
        if let Some(&class) = self.classes.limited.get(&key) {
            return class;
        }
        go_to(m, at);
        let name = m.fresh_name(&format!("<limited-{}", &base[1..]));
        let class = m.class(&name, &[parent]);
        let mut slots = Vec::new();
        for &(ref option, value) in &key.1 {
            let (keyword, ty, default) = match &**option {
                "of" => {
                    self.limit_elements(m, class, value);
                    ("fill", Some(value), None)
                }
                "size" => ("size", Some(m.constant(Constant::Singleton(value))), Some(value)),
                "default-fill" => (
                    "fill",
                    self.classes.all[&parent].slots[0].ty.and_then(Once::known),
                    Some(value),
                ),
                keyword => (keyword, None, Some(value)),
            };
            slots.push(Rc::new(SlotInfo {
                name: keyword.into(),
                storage: Storage::Keyword,
                ty: ty.map(Once::Constant),
                keyword: Some(m.symbol(keyword)),
                required: false,
                default: default.map(|value| DefaultValue::Is(Once::Constant(value))),
            }));
        }
        let info =
            ClassInfo { at, form: self.form, name: name.into(), is_instantiable: true, slots };
        self.classes.all.insert(class, info);
        self.classes.limited.insert(key, class);
        class
    }

    fn limit_elements(&mut self, m: &mut Module, class: ClassId, element: ConstId) {
        let class = Some(m.class_type(class));
        self.generate_method(m, "element-type", Signature::taking([class]), |_, _, _| {
            element.into()
        });
        self.generate_method(m, "%admit", Signature::taking([class, None]), |_, b, arguments| {
            b.check(arguments[1], element)
        });
    }
}

/// `n`, if it is an integer on every target.
fn fitting(n: i64) -> Option<i64> {
    (WordSize::Bits32.min_integer()..=WordSize::Bits32.max_integer()).contains(&n).then_some(n)
}
