//! Constants, with their types spelt out only where the context would give another.

use super::Printer;
use crate::{
    Builtin, ConstId, Constant, Elements, Type,
    ir::Object,
    print::spelling::{self, Global, Quoted, commas},
};
use std::fmt::{self, Display, Formatter, from_fn};

const OBJECT: Option<Type> = Some(Type::Object);

impl Printer<'_> {
    pub fn constant(&self, id: ConstId, wanted: Option<Type>) -> impl Display {
        from_fn(move |f| match self.mentions.names.get(&id) {
            Some(name) => Global(name).fmt(f),
            None => self.spell(f, id, wanted),
        })
    }

    /// The `const` definitions: objects, then types.
    pub(super) fn named_constants(&self, f: &mut Formatter) -> fmt::Result {
        for object in self.module.objects.values() {
            if let Some(name) = &object.name {
                let (contents, place) = (self.object(object), self.place(object.place));
                writeln!(f, "const {} = {contents}{place}", Global(name))?;
            }
        }
        for types in [false, true] {
            let named = self.mentions.names.iter();
            for (&id, name) in named.filter(|&(&id, _)| self.module[id].is_type() == types) {
                writeln!(f, "const {} = {}", Global(name), from_fn(|f| self.spell(f, id, OBJECT)))?;
            }
        }
        Ok(())
    }

    fn spell(&self, f: &mut Formatter, id: ConstId, wanted: Option<Type>) -> fmt::Result {
        let module = self.module;
        let constant = &module[id];
        if wanted.is_none() && self.could_be_raw(constant) {
            return write!(f, "object({})", from_fn(|f| self.spell(f, id, OBJECT)));
        }
        let is_implied = wanted == Some(constant.ty());
        let mut number = |form: &str, implied: bool, value: &dyn Display| match implied {
            true => value.fmt(f),
            false => write!(f, "{form}({value})"),
        };
        match *constant {
            Constant::Word(n) => number("word", is_implied || wanted.is_none(), &n),
            Constant::Integer(n) => number("integer", is_implied, &n),
            Constant::F32(bits) => number("f32", is_implied, &single(bits)),
            Constant::F64(bits) => number("f64", is_implied || wanted.is_none(), &double(bits)),
            Constant::Single(bits) => number("single", false, &single(bits)),
            Constant::Double(bits) => number("double", is_implied, &double(bits)),
            Constant::Code(function) => {
                number("address", is_implied, &Global(&module.functions[function].name))
            }
            Constant::Null => f.write_str("null"),
            Constant::CString(ref bytes) => write!(f, "c{}", Quoted(bytes)),
            Constant::Address(array) => Global(&module.globals[array].name).fmt(f),
            Constant::Boolean(truth) => f.write_str(if truth { "#t" } else { "#f" }),
            Constant::Unbound => f.write_str("#unbound"),
            Constant::Undefined => f.write_str("#undefined"),
            Constant::ByteCharacter(byte @ 128..) => write!(f, "'\\x{byte:02x}'"),
            Constant::ByteCharacter(byte) => write!(f, "'{}'", character(byte.into())),
            Constant::Character(c) => write!(f, "u'{}'", character(c)),
            Constant::Symbol(ref name) => write!(f, "#{}", Quoted(name.as_bytes())),
            Constant::Function(function) => Global(&module.functions[function].name).fmt(f),
            Constant::Generic(generic) => Global(&module.generics[generic].name).fmt(f),
            Constant::Object(object) => match &module.objects[object] {
                Object { name: Some(name), .. } => Global(name).fmt(f),
                literal => self.object(literal).fmt(f),
            },
            Constant::Class(class) => {
                number("closure", module.classes[class].calls.is_none(), &self.class_name(class))
            }
            Constant::Singleton(only) => write!(f, "singleton({})", self.constant(only, OBJECT)),
            Constant::Union(ref members) => write!(f, "union({})", self.list(members, OBJECT)),
            Constant::IntegerRange(min, max) => {
                let [min, max] = [min, max].map(|n| n.map_or("#f".into(), |n| n.to_string()));
                write!(f, "range({min}, {max})")
            }
            Constant::Subclass(class) => write!(f, "subclass({})", self.class_name(class)),
            Constant::Exactly(ref classes) => {
                write!(f, "exactly({})", commas(classes.iter().map(|&id| self.class_name(id))))
            }
        }
    }

    /// Whether it is an object whose spelling is also that of a word or a pointer.
    fn could_be_raw(&self, constant: &Constant) -> bool {
        match *constant {
            Constant::ByteCharacter(_) | Constant::Character(_) | Constant::Function(_) => true,
            Constant::Object(object) => {
                let Object { name, class, .. } = &self.module.objects[object];
                name.is_none() && class.builtin() == Some(Builtin::String)
            }
            _ => false,
        }
    }

    fn list(&self, constants: &[ConstId], wanted: Option<Type>) -> impl Display {
        commas(constants.iter().map(move |&id| self.constant(id, wanted)))
    }

    fn object(&self, object: &Object) -> impl Display {
        from_fn(move |f| match (object.class.builtin(), &object.slots[..], &object.elements) {
            (Some(Builtin::String), [], Elements::Bytes(bytes)) => Quoted(bytes).fmt(f),
            (Some(Builtin::Vector), [], elements @ (Elements::None | Elements::Constants(_))) => {
                write!(f, "#[{}]", self.list(elements.constants(), OBJECT))
            }
            (_, slots, elements) => {
                let shape = self.hierarchy.instance_shape(self.module, object.class);
                let slots = slots.iter().enumerate();
                let slots =
                    commas(slots.map(|(index, &id)| self.constant(id, shape.operand(index))));
                let elements = self.elements(elements, shape.operand(shape.fixed.len()).or(OBJECT));
                write!(f, "{}({slots}){elements}", self.class_name(object.class))
            }
        })
    }

    pub(super) fn elements(&self, elements: &Elements, wanted: Option<Type>) -> impl Display {
        from_fn(move |f| match elements {
            Elements::None => Ok(()),
            Elements::Bytes(bytes) => Quoted(bytes).fmt(f),
            Elements::Constants(constants) => write!(f, "[{}]", self.list(constants, wanted)),
        })
    }
}

fn character(c: char) -> impl Display {
    from_fn(move |f| spelling::escape(f, c, '\''))
}

// `Debug` gives the shortest digits that read back, and never looks like an integer.

fn single(bits: u32) -> String {
    let x = f32::from_bits(bits);
    if x.is_nan() { format!("nan({bits:#x})") } else { format!("{x:?}") }
}

fn double(bits: u64) -> String {
    let x = f64::from_bits(bits);
    if x.is_nan() { format!("nan({bits:#x})") } else { format!("{x:?}") }
}
