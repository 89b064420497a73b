//! Constants, whose literals take the type that their context wants.

use super::Reader;
use crate::{
    Builtin, ClassId, ConstId, Constant, Elements, Problem, Type,
    ir::Definition,
    text::{
        MAX_NESTING, Outcome, Position, numbers,
        spelling::{self, LocalName},
        syntax::{Contents, Name, Term, TermKind},
    },
};

const FORMS: &[&str] = &[
    "object",
    "word",
    "integer",
    "f32",
    "f64",
    "single",
    "double",
    "nan",
    "address",
    "closure",
    "singleton",
    "union",
    "range",
    "subclass",
    "exactly",
];

impl<'t> Reader<'_, 't> {
    /// Where no type is `wanted`, as among the further arguments of a C function, it is raw.
    pub(super) fn constant(
        &mut self,
        term: &'t Term<'t>,
        wanted: Option<Type>,
    ) -> Outcome<ConstId> {
        if self.depth == MAX_NESTING {
            let message = format!("constants nest at most {MAX_NESTING} deep, and not in a cycle");
            return term.at.refuse(Problem::Limit, message);
        }
        self.depth += 1;
        let constant = self.nested_constant(term, wanted)?;
        self.depth -= 1;
        Ok(constant)
    }

    fn nested_constant(&mut self, term: &'t Term<'t>, wanted: Option<Type>) -> Outcome<ConstId> {
        let constant = match (&term.kind, wanted) {
            (TermKind::Local(name), _) => {
                let message = format!("`{}` is not a constant", LocalName(&name.text));
                return term.at.refuse(Problem::Type, message);
            }
            (TermKind::Global(name), _) => return self.named(name, wanted),
            (&TermKind::Known(constant), _) => return Ok(constant),
            (TermKind::Number(_) | TermKind::Form("nan", _), _) => number(term, wanted)?,
            (TermKind::Null, _) => Constant::Null,
            (TermKind::CString(bytes), _)
            | (TermKind::String(bytes), None | Some(Type::Pointer)) => {
                Constant::CString(bytes[..].into())
            }
            (&TermKind::Byte(byte), None | Some(Type::Word)) => Constant::Word(byte.into()),
            (&TermKind::Byte(byte), _) => Constant::ByteCharacter(byte),
            (&TermKind::Character(c), None | Some(Type::Word)) => Constant::Word(c as i128),
            (&TermKind::Character(c), _) => Constant::Character(c),
            (TermKind::Symbol(name), _) => Constant::Symbol((**name).into()),
            (TermKind::Vector(elements), _) if elements.is_empty() => {
                return Ok(ConstId::EMPTY_VECTOR);
            }
            (TermKind::String(_) | TermKind::Vector(_) | TermKind::Instance(..), _) => {
                let (class, slots, elements) = self.object(term)?;
                Constant::Object(self.module.add_object(None, class, slots, elements))
            }
            (TermKind::Form("object", arguments), _) if let [only] = &arguments[..] => {
                return self.constant(only, Some(Type::Object));
            }
            (TermKind::Form(form, arguments), _) => self.form(form, arguments, term.at)?,
        };
        Ok(self.module.constant(constant))
    }

    fn named(&mut self, name: &'t Name<'t>, wanted: Option<Type>) -> Outcome<ConstId> {
        if let Some(&term) = self.aliases.get(&*name.text) {
            if let Some(&known) = self.alias_values.get(&(&*name.text, wanted)) {
                return Ok(known);
            }
            let constant = self.constant(term, wanted)?;
            self.alias_values.insert((&name.text, wanted), constant);
            return Ok(constant);
        }
        let constant = self.lookup(name, "a value", |definition| match (definition, wanted) {
            (Definition::Function(id), None | Some(Type::Pointer)) => Some(Constant::Code(id)),
            (Definition::Function(id), _) => Some(Constant::Function(id)),
            (Definition::Class(id), _) => Some(Constant::Class(id)),
            (Definition::Generic(id), _) => Some(Constant::Generic(id)),
            (Definition::Global(id), _) => Some(Constant::Address(id)),
            (Definition::Object(id), _) => Some(Constant::Object(id)),
            (Definition::Slot(_) | Definition::Variable(_), _) => None,
        })?;
        Ok(self.module.constant(constant))
    }

    /// The class, the slots and the elements of an object literal.
    pub(super) fn object(
        &mut self,
        term: &'t Term<'t>,
    ) -> Outcome<(ClassId, Vec<ConstId>, Elements)> {
        match &term.kind {
            TermKind::String(bytes) => {
                Ok((Builtin::String.into(), Vec::new(), Elements::Bytes(bytes[..].into())))
            }
            TermKind::Vector(terms) => {
                let elements = Elements::Constants(self.constants(terms, Type::Object)?.into());
                Ok((Builtin::Vector.into(), Vec::new(), elements))
            }
            TermKind::Instance(class, slots, contents) => {
                let class = self.any_class(class)?;
                let shape = self.hierarchy.instance_shape(self.module, class);
                let slots = slots.iter().enumerate();
                let slots = slots.map(|(index, term)| self.constant(term, shape.operand(index)));
                let slots = slots.collect::<Outcome<_>>()?;
                let element = shape.operand(shape.fixed.len()).unwrap_or(Type::Object);
                Ok((class, slots, self.elements(contents, element)?))
            }
            _ => unreachable!("only object literals are passed"),
        }
    }

    pub(super) fn elements(&mut self, contents: &'t Contents<'t>, ty: Type) -> Outcome<Elements> {
        Ok(match contents {
            Contents::None => Elements::None,
            Contents::Bytes(bytes) => Elements::Bytes(bytes[..].into()),
            Contents::Terms(terms) => Elements::Constants(self.constants(terms, ty)?.into()),
        })
    }

    pub(super) fn constants(&mut self, terms: &'t [Term<'t>], ty: Type) -> Outcome<Vec<ConstId>> {
        terms.iter().map(|term| self.constant(term, Some(ty))).collect()
    }

    fn form(&mut self, form: &str, arguments: &'t [Term<'t>], at: Position) -> Outcome<Constant> {
        Ok(match (form, arguments) {
            ("word", [n]) => number(n, Some(Type::Word))?,
            ("integer", [n]) => Constant::Integer(tagged(n)?),
            ("f32", [x]) => Constant::F32(float(x, true)? as u32),
            ("f64", [x]) => Constant::F64(float(x, false)?),
            ("single", [x]) => Constant::Single(float(x, true)? as u32),
            ("double", [x]) => Constant::Double(float(x, false)?),
            ("address", [function]) => {
                Constant::Code(self.function(name(function)?, "a function")?)
            }
            ("closure", [function]) => {
                let function = self.function(name(function)?, "a function")?;
                Constant::Class(self.module.closure_class(function))
            }
            ("singleton", [object]) => {
                Constant::Singleton(self.constant(object, Some(Type::Object))?)
            }
            ("union", members) => Constant::Union(self.constants(members, Type::Object)?.into()),
            ("range", [min, max]) => Constant::IntegerRange(bound(min)?, bound(max)?),
            ("subclass", [class]) => Constant::Subclass(self.any_class(name(class)?)?),
            ("exactly", classes) => {
                let classes = classes.iter().map(|class| self.any_class(name(class)?));
                let mut classes = classes.collect::<Outcome<Vec<_>>>()?;
                classes.sort_unstable();
                classes.dedup();
                Constant::Exactly(classes.into())
            }
            ("range", _) => return at.refuse(Problem::Syntax, "`range` takes two bounds"),
            _ if FORMS.contains(&form) => {
                return at.refuse(Problem::Syntax, format!("`{form}` takes one argument"));
            }
            _ => {
                let near = spelling::suggestion(form, FORMS.iter().copied(), |form| form);
                let message = format!("there is no kind of constant called `{form}`{near}");
                return at.refuse(Problem::Undefined, message);
            }
        })
    }
}

fn name<'t>(term: &'t Term<'t>) -> Outcome<&'t Name<'t>> {
    match &term.kind {
        TermKind::Global(name) => Ok(name),
        _ => term.at.refuse(Problem::Syntax, "expected the name of a definition"),
    }
}

fn number(term: &Term, wanted: Option<Type>) -> Outcome<Constant> {
    let is_integer = matches!(term.kind, TermKind::Number(text) if numbers::is_integer(text));
    Ok(match (wanted, is_integer) {
        (Some(Type::F32), _) => Constant::F32(float(term, true)? as u32),
        (Some(Type::F64), _) | (None, false) => Constant::F64(float(term, false)?),
        (Some(Type::Object | Type::Values), true) => Constant::Integer(tagged(term)?),
        (Some(Type::Object | Type::Values), false) => Constant::Double(float(term, false)?),
        _ => Constant::Word(integer(term)?),
    })
}

fn integer(term: &Term) -> Outcome<i128> {
    match term.kind {
        TermKind::Number(text) => numbers::integer(text, term.at),
        _ => term.at.refuse(Problem::Type, "expected an integer"),
    }
}

fn tagged(term: &Term) -> Outcome<i64> {
    let too_large = |_| term.at.refuse(Problem::Limit, "this does not fit a tagged integer");
    integer(term)?.try_into().or_else(too_large)
}

fn bound(term: &Term) -> Outcome<Option<i64>> {
    match term.kind {
        TermKind::Known(ConstId::FALSE) => Ok(None),
        _ => tagged(term).map(Some),
    }
}

fn float(term: &Term, single: bool) -> Outcome<u64> {
    match &term.kind {
        TermKind::Number(text) => numbers::float(text, single, term.at),
        TermKind::Form("nan", arguments)
            if let [Term { kind: TermKind::Number(bits), at }] = arguments[..] =>
        {
            numbers::nan(bits, single, at)
        }
        _ => term.at.refuse(Problem::Type, "expected a number"),
    }
}
