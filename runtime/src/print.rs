//! Short descriptions of objects, for error messages.

use crate::classes::{self, Classes};
use crate::dispatch::Signature;
use crate::model::{Builtin, TypeView, Types};
use crate::views::{Class, Symbol, Text, Vector, View};
use crate::{object::Object, sys};
use alloc::{string::String, vec::Vec};
use core::fmt::{self, Write};

const MAX_DEPTH: usize = 3;
const MAX_ELEMENTS: usize = 8;
const MAX_BYTES: usize = 120;

pub(crate) struct Printer<'a> {
    classes: &'a Classes,
    text: String,
    depth: usize,
}

impl<'a> Printer<'a> {
    pub fn new(classes: &'a Classes) -> Self {
        Self { classes, text: String::new(), depth: 0 }
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub fn text(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.text(&String::from_utf8_lossy(bytes));
    }

    pub fn format(&mut self, arguments: fmt::Arguments) {
        _ = self.text.write_fmt(arguments);
    }

    /// Starts an indented line.
    pub fn line(&mut self, start: &str) {
        self.text("\n  ");
        self.text(start);
    }

    /// A string whole and bare, or any other object.
    pub fn message(&mut self, object: Object) {
        match Text::of(object) {
            Some(text) => self.bytes(text.bytes().trim_ascii_end()),
            None => self.object(object),
        }
    }

    pub fn object(&mut self, object: Object) {
        if self.depth > MAX_DEPTH {
            return self.text("...");
        }
        self.depth += 1;
        match object.builtin() {
            Some(Builtin::False) => self.text("#f"),
            Some(Builtin::True) => self.text("#t"),
            Some(Builtin::Unbound) => self.text("{unbound}"),
            Some(Builtin::Integer) => self.format(format_args!("{}", object.untagged())),
            Some(Builtin::ByteCharacter | Builtin::UnicodeCharacter) => {
                match char::from_u32(object.untagged() as u32).filter(|c| !c.is_control()) {
                    Some(character) => self.text.extend(['\'', character, '\'']),
                    None => self.format(format_args!("'\\u{{{:x}}}'", object.untagged() as usize)),
                }
            }
            _ if let Some(value) = object.as_double() => self.float(value, |read| read),
            _ if let Some(value) = object.as_single() => {
                self.float(value.into(), |read| (read as f32).into());
            }
            Some(Builtin::MachineWord | Builtin::CPointer) => {
                // SAFETY: it has one raw word.
                self.instance(object, &unsafe { object.contents::<[usize; 1]>() });
            }
            Some(Builtin::DoubleInteger) => {
                // SAFETY: it has two.
                self.instance(object, &unsafe { object.contents::<[usize; 2]>() });
            }
            Some(Builtin::String) => self.quoted("\"", object),
            _ if let Some(symbol) = Symbol::of(object) => {
                self.quoted("#\"", symbol.name().object())
            }
            _ if let Some(vector) = Vector::of(object) => {
                let shown: Vec<_> = vector.iter().take(MAX_ELEMENTS + 1).collect();
                self.list("#[", &shown, "]");
            }
            _ if classes::is_type(object) => self.ty(object),
            _ if object.is_function() => {
                self.text("{function");
                if let Some(signature) = Signature::of_function(self.classes, object) {
                    self.text(" ");
                    self.name(signature.name());
                }
                self.text("}");
            }
            _ => self.instance(object, &[]),
        }
        self.depth -= 1;
    }

    fn float(&mut self, value: f64, round: fn(f64) -> f64) {
        let mut buffer = [0; _];
        let digits = sys::float_digits(value, |read| round(read) == value, &mut buffer);
        self.bytes(digits);
        if digits.iter().all(|&byte| byte == b'-' || byte.is_ascii_digit()) {
            self.text(".0");
        }
    }

    fn name(&mut self, name: Object) {
        let Some(bytes) = Text::of(name).map(Text::bytes) else { return self.object(name) };
        self.bytes(&bytes[..bytes.len().min(MAX_BYTES)]);
        if bytes.len() > MAX_BYTES {
            self.text("...");
        }
    }

    fn quoted(&mut self, opening: &str, string: Object) {
        self.text(opening);
        self.name(string);
        self.text("\"");
    }

    fn list(&mut self, opening: &str, objects: &[Object], closing: &str) {
        self.text(opening);
        for (index, &object) in objects.iter().take(MAX_ELEMENTS).enumerate() {
            self.text(if index == 0 { "" } else { ", " });
            self.object(object);
        }
        self.text(if objects.len() > MAX_ELEMENTS { ", ..." } else { "" });
        self.text(closing);
    }

    fn ty(&mut self, ty: Object) {
        match self.classes.view(ty) {
            TypeView::Class(_) => Class::of(ty).into_iter().for_each(|it| self.name(it.name())),
            TypeView::Singleton(only) => self.list("singleton(", &[only], ")"),
            TypeView::Union(members) => self.list("union(", members, ")"),
            // SAFETY: its fields are its two bounds.
            TypeView::IntegerRange(..) => self.list("range(", unsafe { ty.slice(1, 2) }, ")"),
            // SAFETY: its field is the class.
            TypeView::Subclass(_) => self.list("subclass(", &[unsafe { ty.first() }], ")"),
        }
    }

    /// `words` are its raw contents, the least significant first.
    fn instance(&mut self, object: Object, words: &[usize]) {
        self.text("{");
        match self.classes.class(object.class()) {
            Some(class) => self.name(class.name()),
            None => self.text(object.builtin().map_or("instance", Builtin::name)),
        }
        words.iter().rev().for_each(|word| self.format(format_args!(" {word:#x}")));
        self.text("}");
    }
}
