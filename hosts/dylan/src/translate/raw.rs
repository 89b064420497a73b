//! Primitives and C functions. A raw result stays raw while it goes to another such call, directly
//! or through a variable that has no type and is never assigned to. Anywhere else it is boxed.

use super::{Translator, Want, globals::Global, go_to, scope::Local};
use crate::syntax::{Expression, Function, Kind, Literal, Position, Variable};
use milkwood::{
    Builder, Builtin, Cause, FuncId, Module, Narrow, Parameter, Problem, Representation, Signature,
    Type, Value, primitives,
};

/// For each raw type: the class of its boxes, and the primitives that box and unbox it.
const BOXES: [(Type, Builtin, &str, &str); 4] = [
    (Type::Word, Builtin::Integer, "box-integer", "unbox-integer"),
    (Type::F32, Builtin::SingleFloat, "raw-as-single-float", "single-float-as-raw"),
    (Type::F64, Builtin::DoubleFloat, "raw-as-double-float", "double-float-as-raw"),
    (Type::Pointer, Builtin::CPointer, "wrap-c-pointer", "unwrap-c-pointer"),
];

/// The representation that a type such as `<raw-word>` names.
pub fn representation(ty: Option<&Expression>) -> Option<Representation> {
    let Kind::Name(name) = &ty?.kind else { return None };
    Some(match &**name {
        "<raw-byte>" => Representation::U8,
        "<raw-int>" => Representation::I32,
        "<raw-word>" => Representation::Word,
        "<raw-pointer>" => Representation::Pointer,
        "<raw-single-float>" => Representation::F32,
        "<raw-double-float>" => Representation::F64,
        _ => return None,
    })
}

fn c_type(variable: &Variable) -> Option<Parameter> {
    Some(match representation(variable.ty.as_ref())? {
        Representation::U8 => Narrow::U8.into(),
        Representation::I32 => Narrow::I32.into(),
        other => Type::from(other).into(),
    })
}

/// Signals unless `word` fits so many `bits`, with a sign or without.
fn check_width(b: &mut Builder, word: Value, bits: i64) {
    let high = b.op("machine-word-shift-right", &[word, Value::word(bits - 1)]);
    let fits = b.op("range-check", &[high, Value::word(-1), Value::word(2)]);
    let is_too_wide = b.op("not", &[fits]);
    b.when(is_too_wide, |b| b.signal(Cause::Overflow, Value::FALSE, Value::FALSE));
}

impl<'a> Translator<'a> {
    pub(super) fn c_function(&mut self, m: &mut Module, symbol: &str, head: &Function) -> FuncId {
        let mut types = |variables: &[Variable]| -> Vec<Parameter> {
            let types = variables.iter().map(|variable| {
                c_type(variable).unwrap_or_else(|| {
                    let message =
                        format!("`{}` needs a raw type, such as `<raw-word>`", variable.name);
                    self.report(m, Problem::Type, variable.at, message);
                    Type::Word.into()
                })
            });
            types.collect()
        };
        let results = head.results.as_ref().map_or(&[][..], |results| &results.fixed);
        let mut signature = Signature::new(types(&head.parameters.required), types(results));
        signature.rest = head.parameters.rest.is_some();
        go_to(m, head.at);
        m.c_function(symbol, signature)
    }

    /// The back end's name for the primitive that Dylan calls `name`.
    pub(super) fn primitive_name<'n>(&self, m: &Module, name: &'n str) -> Option<&'n str> {
        name.strip_prefix("primitive-").filter(|name| m.primitives().find(name).is_some())
    }

    /// The first value of `expression`, which may be raw.
    pub(super) fn raw(&mut self, b: &mut Builder, expression: &'a Expression) -> Value {
        if let Kind::Name(name) = &expression.kind
            && let Some(&Local::Fixed(value)) = self.scope.find(name)
        {
            return value;
        }
        match self.raw_results(b, expression) {
            Some(results) => results.first().map_or(Value::FALSE, |&first| b.first(first)),
            None => self.value(b, expression),
        }
    }

    /// The results of `expression` if it calls a primitive or a C function.
    pub(super) fn raw_results(
        &mut self,
        b: &mut Builder,
        expression: &'a Expression,
    ) -> Option<Vec<Value>> {
        let Kind::Call(callee, arguments) = &expression.kind else { return None };
        let Kind::Name(name) = &callee.kind else { return None };
        if self.scope.find(name).is_some() {
            return None;
        }
        match self.global(b, name) {
            Some(Global::CFunction(function, form)) => {
                let head = self.forms.head(form);
                let types = head.parameters.required.iter().filter_map(c_type);
                let is_variadic = head.parameters.rest.is_some();
                let Some(arguments) =
                    self.raw_arguments(b, callee.at, arguments, types.collect(), is_variadic)
                else {
                    return Some(Vec::new());
                };
                let count = head.results.as_ref().map_or(0, |results| results.fixed.len());
                Some(b.call_results(function, &arguments, count))
            }
            Some(_) => None,
            None => {
                let name = self.primitive_name(b, name)?;
                let kinds = &b.primitives()[b.primitives().find(name)?].parameters;
                let fixed = kinds.iter().filter(|(_, kind)| *kind != primitives::Kind::Rest);
                let mut types: Vec<Parameter> =
                    fixed.map(|&(_, kind)| Type::from(kind).into()).collect();
                if types.len() < kinds.len() {
                    types.resize(types.len().max(arguments.len()), Type::Object.into());
                }
                let arguments = self.raw_arguments(b, callee.at, arguments, types, false);
                Some(arguments.map_or_else(Vec::new, |arguments| b.op_results(name, &arguments)))
            }
        }
    }

    fn raw_arguments(
        &mut self,
        b: &mut Builder,
        at: Position,
        arguments: &'a [Expression],
        types: Vec<Parameter>,
        is_variadic: bool,
    ) -> Option<Vec<Value>> {
        if arguments.len() < types.len() || (arguments.len() > types.len() && !is_variadic) {
            let message = format!("this takes {} arguments, not {}", types.len(), arguments.len());
            self.report(b, Problem::Type, at, message);
            return None;
        }
        let values = arguments.iter().enumerate().map(|(index, argument)| {
            let Some(parameter) = types.get(index) else { return self.raw(b, argument) };
            let value = match (&argument.kind, parameter.ty) {
                (&Kind::Literal(Literal::Integer(n)), Type::Word) => Value::word(n),
                _ => self.raw(b, argument),
            };
            let value = self.unboxed(b, argument.at, value, parameter.ty);
            if let Some(narrow) = parameter.narrow {
                go_to(b, argument.at);
                check_width(b, value, if narrow == Narrow::U8 { 8 } else { 32 });
            }
            value
        });
        let values = values.collect();
        go_to(b, at);
        Some(values)
    }

    /// The objects that a call's raw results become. A pointer is boxed only on its way out of a
    /// function or an entry, whose caller may well ignore it.
    pub(super) fn boxed_results(
        &mut self,
        b: &mut Builder,
        at: Position,
        mut results: Vec<Value>,
        want: Want,
    ) -> Vec<Value> {
        results.truncate(match want {
            Want::Nothing | Want::Return => 0,
            Want::One => 1,
            Want::All | Want::Tail => results.len(),
        });
        let boxed = |value| match b.type_of(value) {
            Type::Pointer if want != Want::One => b.op("wrap-c-pointer", &[value]),
            _ => self.boxed(b, at, value),
        };
        results.into_iter().map(boxed).collect()
    }

    /// `value` as an object.
    pub(super) fn boxed(&mut self, b: &mut Builder, at: Position, value: Value) -> Value {
        let ty = b.type_of(value);
        if ty == Type::Pointer {
            return self.report(b, Problem::Type, at, "a raw pointer is used as an object".into());
        }
        // The prelude's words fit, except for hashes, which are meant to wrap round.
        if ty == Type::Word && !self.in_prelude() {
            go_to(b, at);
            b.op("machine-word-shift-left-signal-overflow", &[value, Value::word(2)]);
        }
        let entry = BOXES.iter().find(|entry| entry.0 == ty);
        entry.map_or(value, |(_, _, wrap, _)| b.op(wrap, &[value]))
    }

    /// `value` as a `ty`. An object is checked first.
    pub(super) fn unboxed(
        &mut self,
        b: &mut Builder,
        at: Position,
        value: Value,
        ty: Type,
    ) -> Value {
        if ty == Type::Object {
            return self.boxed(b, at, value);
        }
        match BOXES.iter().find(|entry| entry.0 == ty) {
            _ if b.type_of(value) == ty => value,
            Some(&(_, class, _, unwrap)) if b.type_of(value) == Type::Object => {
                go_to(b, at);
                let class = b.class_type(class);
                b.check(value, class);
                b.op(unwrap, &[value])
            }
            _ => self.report(b, Problem::Type, at, format!("expected a raw value of type {ty:?}")),
        }
    }
}
