//! Reads bytes as calls of the builder. The code is well typed, unless the script is a careless
//! one, and otherwise senseless.

mod calls;
mod control;
mod definitions;
mod misuse;
mod operands;
mod signatures;
mod statements;

use milkwood::{
    Builder, ClassId, ConstId, FileId, FuncId, GenericId, Label, Module, Results, Signature,
    SlotId, Type, Value, VarId, Variable,
};

const MAX_DEPTH: usize = 5;
/// Each body has bytes of its own, so that a change to one leaves the others alone.
const BODY_BYTES: usize = 256;

#[derive(Default)]
struct Script<'b> {
    bytes: &'b [u8],
    depth: usize,
    /// How many more times it may misuse the API. The first mistake tends to hide the others.
    misuses: usize,
    file: Option<FileId>,
    types: Vec<ConstId>,
    objects: Vec<ConstId>,
    pointers: Vec<ConstId>,
    keywords: Vec<ConstId>,
    classes: Vec<ClassId>,
    slots: Vec<Slot>,
    globals: Vec<(VarId, Type)>,
    /// What can be called directly.
    functions: Vec<(FuncId, Signature)>,
    open_functions: Vec<(FuncId, Signature)>,
    generics: Vec<Generic>,
    scope: Scope,
    /// The last scope that has ended, for a careless script to use.
    stale: Scope,
}

#[derive(Clone, Copy)]
struct Slot {
    id: SlotId,
    owner: ClassId,
    ty: Type,
    is_repeated: bool,
}

#[derive(Clone)]
struct Generic {
    id: GenericId,
    object: ConstId,
    outline: Signature,
    /// Whether later parts can give it any method.
    is_open: bool,
}

/// What the code at the current position may use.
#[derive(Clone, Default)]
struct Scope {
    values: Vec<Value>,
    /// The values whose use is known, so that not all code ends at a check that must fail.
    callables: Vec<(Value, Signature)>,
    instances: Vec<(Value, ClassId)>,
    variables: Vec<(Variable, Type)>,
    labels: Vec<Label>,
    results: Vec<Type>,
    is_method: bool,
}

/// The module that `bytes` describe.
pub fn build(bytes: &[u8]) -> Module {
    let mut module = Module::new();
    let mut script = Script { bytes, ..Script::default() };
    script.misuses = script.one_of(&[0, 0, 0, 1, 1, 2, 3, 8]);
    for part in 0..script.one_of(&[1, 1, 2, 3]) {
        module.begin_part(&format!("part{part}"));
        script.part(&mut module, part == 0);
    }
    module
}

/// Choices.
impl Script<'_> {
    /// Zero once the bytes have run out.
    fn below(&mut self, count: usize) -> usize {
        self.bytes.split_off_first().map_or(0, |&byte| usize::from(byte) % count)
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    fn one_of<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    fn pick<T: Clone>(&mut self, items: impl Fn(&Self) -> &[T]) -> Option<T> {
        let index = self.below(items(self).len().max(1));
        items(self).iter().rev().nth(index).cloned()
    }
}

/// Bodies.
impl Script<'_> {
    fn define(&mut self, m: &mut Module, function: FuncId, signature: &Signature, is_method: bool) {
        let (own, rest) = self.bytes.split_at(self.bytes.len().min(BODY_BYTES));
        self.bytes = own;
        m.define(function, |b, parameters| self.body(b, signature, parameters, is_method));
        self.bytes = rest;
    }

    fn body(&mut self, b: &mut Builder, signature: &Signature, given: &[Value], is_method: bool) {
        self.nested(|script| {
            let scope = &mut script.scope;
            scope.values.retain(|&value| b.type_of(value) != Type::Values);
            scope.values.extend(given);
            scope.labels.clear();
            scope.is_method = is_method;
            scope.results = result_types(signature);
            script.statements(b);
            script.ret(b);
        });
    }

    fn ret(&mut self, b: &mut Builder) -> Value {
        let results = self.values(b, self.scope.results.clone());
        b.ret(&results)
    }

    fn statements(&mut self, b: &mut Builder) {
        self.depth += 1;
        while self.depth < MAX_DEPTH
            && (b.is_reachable() || self.misuses > 0)
            && self.below(16 / self.depth.pow(2) + 2) != 0
        {
            let made = self.statement(b);
            self.scope.values.extend(made);
        }
        self.depth -= 1;
    }

    /// Statements whose values stay inside, but for one of the type `ty`.
    fn arm(&mut self, b: &mut Builder, ty: Type) -> Value {
        self.nested(|script| {
            script.statements(b);
            script.value(b, ty)
        })
    }

    fn nested<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let result = build(self);
        self.stale = std::mem::replace(&mut self.scope, outer);
        result
    }
}

fn result_types(signature: &Signature) -> Vec<Type> {
    match &signature.results {
        Results::Fixed(results) => results.iter().map(|result| result.ty).collect(),
        Results::Any => vec![Type::Values],
    }
}
