//! Limited integer and collection types whose options are known when compiling.

use super::{
    Once, Translator,
    classes::ClassInfo,
    constants::as_class,
    globals::Global,
    go_to,
    slots::{DefaultValue, SlotInfo, Storage},
};
use crate::syntax::{Expression, Form, Kind, Literal, Name, Operation, Position};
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

/// The size from which the name of an element type is left out of that of a limited type.
const LONGEST_NAME: usize = 200;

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
        let options = options.chunks(2).map(|option| {
            let (keyword, value) = (option[0].as_symbol()?.clone(), option.get(1)?);
            let dimensions = (&*keyword == "dimensions").then(|| self.dimensions(m, value, 0));
            Some((keyword, dimensions.flatten().or_else(|| self.option(m, value))?))
        });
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

    /// The one vector for the dimensions that `value` lists or names.
    fn dimensions(&mut self, m: &mut Module, value: &'a Expression, depth: u32) -> Option<ConstId> {
        let extents: Option<Vec<_>> = match &value.kind {
            Kind::Literal(Literal::Vector(all) | Literal::List(all, None)) => {
                let extent = |it: &_| if let &Literal::Integer(n) = it { Some(n) } else { None };
                all.iter().map(extent).collect()
            }
            Kind::Call(callee, all)
                if matches!(self.prelude_name(callee), Some("list" | "vector")) =>
            {
                all.iter().map(|each| self.integer(m, each, 0)).collect()
            }
            Kind::Name(name) if depth < DEEPEST_OPTION && self.scope.find(name).is_none() => {
                let (form, value) = self.constant_definition(name)?;
                return self.within(form, |t| t.dimensions(m, value, depth + 1));
            }
            _ => None,
        };
        Some(*self.classes.dimensions.entry(extents?).or_insert_with_key(|extents| {
            let extents = extents.iter().map(|&n| m.constant(Constant::Integer(n)));
            let extents: Vec<_> = extents.collect();
            m.vector(&extents)
        }))
    }

    /// The index and the value of the program's latest `define constant` of `name`.
    fn constant_definition(&self, name: &str) -> Option<(usize, &'a Expression)> {
        let mut forms = self.forms.from(self.prelude_length).rev();
        forms.find_map(|(index, form)| match form {
            Form::Constant(variables, value) if *variables.single()?.name == *name => {
                Some(Some((index, value)))
            }
            Form::Variable(variables, ..) if variables.iter().any(|it| *it.name == *name) => {
                Some(None)
            }
            _ => None,
        })?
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
                let Form::Constant(variables, value) = self.forms.get(form)? else { return None };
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
        others.retain(|(name, value)| &**name == "default-fill" || *value != ConstId::FALSE);
        others.sort();
        let has = |wanted: &str| others.iter().any(|(name, _)| &**name == wanted);
        let has_fixed_size = matches!(base, "<vector>" | "<simple-vector>" | "<array>");
        let refusal = match (has("size"), has("dimensions")) {
            (true, true) => Some("both `size:` and `dimensions:`"),
            (true, false) => (!has_fixed_size).then_some("`size:`, as it is stretchy"),
            (false, true) => (base != "<array>").then_some("`dimensions:`"),
            (false, false) => None,
        };
        if let Some(refusal) = refusal {
            self.report(m, Problem::Type, at, format!("a limited {base} cannot have {refusal}"));
        }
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
        let of = vec![("of".into(), element)];
        let name = format!("limited({base}{}", self.spell_options(m, &of));
        let class = self.limited_class(m, at, &format!("{name})"), parent, of);
        let name = format!("{name}{})", self.spell_options(m, &others));
        Some(if others.is_empty() {
            class
        } else {
            self.limited_class(m, at, &name, class, others)
        })
    }

    fn limited_class(
        &mut self,
        m: &mut Module,
        at: Position,
        spelling: &str,
        parent: ClassId,
        options: Vec<(Name, ConstId)>,
    ) -> ClassId {
        let key = (parent, options);
        if let Some(&class) = self.classes.limited.get(&key) {
            return class;
        }
        go_to(m, at);
        let name = m.fresh_name(spelling);
        let class = m.class(&name, &[parent]);
        let array = self.implied_class(m, "<multidimensional-array>");
        let is_array = m.precedence_of(parent).is_ok_and(|all| all.contains(&array));
        let mut slots = Vec::new();
        for &(ref option, value) in &key.1 {
            if is_array && matches!(&**option, "size" | "dimensions") {
                self.limit_shape(m, class, option, value);
            }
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
                is_double: false,
                name: keyword.into(),
                form: self.form,
                storage: Storage::Keyword,
                ty: ty.map(Once::Constant),
                keyword: Some(m.symbol(keyword)),
                required: false,
                default: default.map(|value| DefaultValue::Is(Once::Constant(value))),
            }));
        }
        let info =
            ClassInfo { at, form: self.form, name: spelling.into(), is_instantiable: true, slots };
        self.classes.all.insert(class, info);
        self.classes.limited.insert(key, class);
        class
    }

    /// Has `make` check the `size:` or `dimensions:` of a limited array.
    fn limit_shape(&mut self, m: &mut Module, class: ClassId, option: &str, wanted: ConstId) {
        let signature = Signature::taking([Some(m.class_type(class)), None, None]);
        self.generate_method(m, "%check-shape", signature, |t, b, arguments| {
            if option == "dimensions" {
                return t.call_implied(b, "%require-dimensions", &[arguments[1], wanted.into()]);
            }
            let size = b.constant(Constant::Singleton(wanted));
            b.check(arguments[2], size)
        });
    }

    fn spell_options(&self, m: &Module, options: &[(Name, ConstId)]) -> String {
        let spelt = options.iter().map(|(name, it)| format!(", {name}: {}", self.spell(m, *it, 0)));
        spelt.collect()
    }

    /// An option as a program would write it, for the name of a class.
    fn spell(&self, m: &Module, constant: ConstId, depth: u32) -> String {
        let name = |class: &ClassId| self.classes.all.get(class).map_or("...", |it| &it.name);
        let spell = |&part: &ConstId| self.spell(m, part, depth + 1);
        let bound = |label, n: &Option<i64>| n.map_or(String::new(), |n| format!(", {label}: {n}"));
        match &m[constant] {
            Constant::Class(class) if name(class).len() < LONGEST_NAME => name(class).into(),
            Constant::Subclass(class) => format!("subclass({})", name(class)),
            Constant::Singleton(only) if depth < 2 => format!("singleton({})", spell(only)),
            Constant::Union(all) if depth < 2 => {
                format!("type-union({})", Vec::from_iter(all.iter().map(spell)).join(", "))
            }
            Constant::IntegerRange(min, max) => {
                format!("limited(<integer>{}{})", bound("min", min), bound("max", max))
            }
            Constant::Integer(n) => n.to_string(),
            Constant::Boolean(truth) => if *truth { "#t" } else { "#f" }.into(),
            Constant::Symbol(name) => format!("#{name:?}"),
            _ => match self.classes.dimensions.iter().find(|entry| *entry.1 == constant) {
                Some((extents, _)) => format!("#{extents:?}"),
                None => "...".into(),
            },
        }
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
