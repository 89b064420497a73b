//! Reads bytes as calls of the builder. The code is mostly well typed, and otherwise senseless.

use milkwood::{
    Builder, Builtin, Callee, Cause, ClassId, ConstId, Constant, FuncId, Label, Module, Narrow,
    Parameter, Representation, Results, Signature, SlotId, Type, Value, VarId, Variable,
    primitives::Kind,
};
use std::iter::repeat;

const MAX_DEPTH: usize = 5;
const TYPES: [Type; 8] = {
    use Type::{F32, F64, Object, Pointer, Word};
    [Object, Object, Object, Object, Word, F64, Pointer, F32]
};
const WORDS: [i64; 10] = [0, 1, 2, 3, -1, 31, 64, 70_000, 0x1fff_ffff, -0x2000_0000];

#[derive(Default)]
struct Script<'b> {
    bytes: &'b [u8],
    depth: usize,
    types: Vec<ConstId>,
    objects: Vec<ConstId>,
    keywords: Vec<ConstId>,
    classes: Vec<ClassId>,
    /// Each slot, its type, and whether it is repeated.
    slots: Vec<(SlotId, Type, bool)>,
    globals: Vec<(VarId, Type)>,
    functions: Vec<(FuncId, Signature)>,
    scope: Scope,
}

/// What the code at the current position may use.
#[derive(Clone, Default)]
struct Scope {
    values: Vec<Value>,
    variables: Vec<(Variable, Type)>,
    labels: Vec<Label>,
    results: Vec<Type>,
}

/// The module that `bytes` describe.
pub fn build(bytes: &[u8]) -> Module {
    let mut module = Module::new();
    let mut script = Script { bytes, ..Script::default() };
    script.declare_data(&mut module);
    let functions = script.declare_functions(&mut module);
    let shares = script.bytes.chunks(script.bytes.len() / functions.len() + 1);
    for ((function, signature), share) in functions.into_iter().zip(shares.chain(repeat(&[][..]))) {
        script.bytes = share;
        module.define(function, |b, parameters| script.body(b, &signature, parameters));
    }
    module
}

impl Script<'_> {
    /// Zero once the bytes have run out.
    fn below(&mut self, count: usize) -> usize {
        self.bytes.split_off_first().map_or(0, |&byte| usize::from(byte) % count)
    }

    fn pick<T: Clone>(&mut self, items: impl Fn(&Self) -> &[T]) -> Option<T> {
        let index = self.below(items(self).len().max(1));
        items(self).iter().rev().nth(index).cloned()
    }

    fn one_of<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    fn declare_data(&mut self, m: &mut Module) {
        use Representation::{F32, F64, Object, U8, Word};
        let base = m.class("<base>", &[]);
        let (left, other) = (m.class("<left>", &[base]), m.class("<other>", &[]));
        let (both, row) = (m.class("<both>", &[other, left]), m.class("<row>", &[base]));
        self.classes = vec![base, left, other, both, row, Builtin::Vector.into()];
        for (index, class) in [base, left, other, row].into_iter().enumerate() {
            let storage = self.one_of(&[Object, Object, Object, F64, Word, U8, F32]);
            let add = if class == row { Module::repeated_slot } else { Module::slot };
            let slot = add(m, class, &format!("slot{index}"), storage);
            self.slots.push((slot, storage.into(), class == row));
        }
        self.slots.push((SlotId::VECTOR_ELEMENT, Type::Object, true));
        self.slots.push((SlotId::STRING_BYTE, Type::Word, true));

        let builtins = Builtin::ALL.iter().map(|&builtin| builtin.into());
        self.types = builtins.chain([both, row, other, base]).map(|id| m.class_type(id)).collect();
        let common = [Builtin::Integer, Builtin::DoubleFloat].map(|class| m.class_type(class));
        let types = [
            Constant::Union([].into()),
            Constant::Union(common.into()),
            Constant::Singleton(ConstId::FALSE),
            Constant::IntegerRange(Some(0), Some(2)),
            Constant::Subclass(base),
        ];
        self.types.extend(types.map(|ty| m.constant(ty)).into_iter().chain(common));
        self.keywords = vec![m.symbol("a"), m.symbol("b")];
        let atoms = [
            Constant::Double(1.5_f64.to_bits()),
            Constant::Double(1e300_f64.to_bits()),
            Constant::Single(0),
            Constant::ByteCharacter(b'a'),
        ];
        self.objects = vec![ConstId::UNBOUND, ConstId::EMPTY_VECTOR, ConstId::TRUE, m.string("ab")];
        self.objects.extend(atoms.map(|atom| m.constant(atom)).iter().chain(&self.keywords));
        self.objects.push(m.vector(&self.objects[2..6]));
        let initials = [ConstId::UNBOUND, self.objects[4], m.constant(Constant::Word(0))];
        for (index, initial) in initials.into_iter().enumerate() {
            self.globals.push((m.variable(&format!("global{index}"), initial), m[initial].ty()));
        }
    }

    /// The functions that need bodies.
    fn declare_functions(&mut self, m: &mut Module) -> Vec<(FuncId, Signature)> {
        let mut declared = Vec::new();
        let mut declare = |m: &mut Module, signature: &Signature, exported: bool| {
            let add = if exported { Module::export } else { Module::function };
            let function = add(m, &format!("f{}", declared.len()), signature.clone());
            declared.push((function, signature.clone()));
            function
        };
        let result = self.one_of(&[Type::Object.into(), Parameter::from(Narrow::I8)]);
        let main = Signature::new([Type::Object, Type::Word, Type::F64], [result]);
        self.functions.push((declare(m, &main, true), main));
        let opaque = Signature::new([Type::Object], [Type::Object]);
        self.functions.push((m.c_function("opaque", opaque.clone()), opaque));
        for _ in 0..self.below(4) {
            let signature = self.signature();
            self.functions.push((declare(m, &signature, false), signature));
        }
        for &(function, _) in &self.functions {
            self.objects.push(m.constant(Constant::Function(function)));
        }
        let outline =
            Signature { required: vec![Type::Object.into(); self.below(3)], ..self.signature() };
        let generic = m.generic("generic", outline.clone());
        for _ in 0..self.below(4) {
            let required =
                outline.required.iter().map(|_| self.pick(|s| &s.types).into()).collect();
            let signature = Signature { required, results: self.results(), ..outline.clone() };
            let method = declare(m, &signature, false);
            m.add_method(generic, method);
        }
        self.objects.push(m.constant(Constant::Generic(generic)));
        if self.below(4) == 1 {
            let function = declare(m, &Signature::objects(3), false);
            m.set_error_function(function);
        }
        declared
    }

    fn signature(&mut self) -> Signature {
        let count = self.one_of(&[1, 0, 2, 3, 1, 8]);
        let required = (0..count).map(|_| self.parameter()).collect::<Vec<_>>();
        let signature = Signature { results: self.results(), ..Signature::taking(required) };
        match self.below(8) {
            5 => signature.with_rest(),
            6 => signature.with_keywords(self.keywords.clone(), false),
            7 => signature.with_rest().with_keywords(self.keywords[..1].into(), true),
            _ => signature,
        }
    }

    fn parameter(&mut self) -> Parameter {
        if self.below(4) == 3 { self.pick(|s| &s.types).into() } else { self.one_of(&TYPES).into() }
    }

    fn results(&mut self) -> Results {
        match self.below(8) {
            0..3 => Results::Any,
            3..5 => Results::Fixed(vec![self.parameter()]),
            _ => Results::Fixed((0..self.below(5)).map(|_| self.one_of(&TYPES).into()).collect()),
        }
    }

    fn body(&mut self, b: &mut Builder, signature: &Signature, parameters: &[Value]) {
        let outer = self.scope.clone();
        self.scope.values.retain(|&value| b.type_of(value) != Type::Values);
        self.scope.values.extend(parameters);
        self.scope.labels.clear();
        self.scope.results = match &signature.results {
            Results::Fixed(results) => results.iter().map(|result| result.ty).collect(),
            Results::Any => vec![Type::Values],
        };
        self.statements(b);
        self.ret(b);
        self.scope = outer;
    }

    fn ret(&mut self, b: &mut Builder) -> Value {
        let results = self.values(b, self.scope.results.clone());
        b.ret(&results)
    }

    fn statements(&mut self, b: &mut Builder) {
        self.depth += 1;
        while self.depth < MAX_DEPTH && b.is_reachable() && self.below(12 / self.depth) != 0 {
            let made = self.statement(b);
            self.scope.values.extend(made);
        }
        self.depth -= 1;
    }

    /// Statements whose values stay inside, but for one of the type `ty`.
    fn arm(&mut self, b: &mut Builder, ty: Type) -> Value {
        let outer = self.scope.clone();
        self.statements(b);
        let result = self.value(b, ty);
        // Now and then the host lets them stray.
        if self.below(256) != 255 {
            self.scope = outer;
        }
        result
    }

    fn value(&mut self, b: &mut Builder, ty: Type) -> Value {
        let choice = self.below(256);
        let fits = |value: &Value| b.type_of(*value) == ty || choice == 255;
        let local = self.scope.values.iter().rev().copied().filter(fits).nth(choice % 8);
        local.unwrap_or_else(|| match ty {
            Type::Word => Value::word(self.one_of(&WORDS)),
            Type::Pointer => b.constant(Constant::Null).into(),
            Type::F32 => Value::f32(0.5),
            Type::F64 => Value::f64(self.one_of(&[1.0, -0.0, f64::NAN])),
            Type::Values if choice >= 64 => {
                let objects = self.objects(b);
                b.values(&objects)
            }
            _ => match choice / 64 {
                0 => Value::integer(self.one_of(&WORDS)),
                1 => self.pick(|s| &s.types).map_or(Value::FALSE, Value::from),
                2 => Value::FALSE,
                _ => self.pick(|s| &s.objects).map_or(Value::FALSE, Value::from),
            },
        })
    }

    fn values(&mut self, b: &mut Builder, types: impl IntoIterator<Item = Type>) -> Vec<Value> {
        types.into_iter().map(|ty| self.value(b, ty)).collect()
    }

    fn object(&mut self, b: &mut Builder) -> Value {
        self.value(b, Type::Object)
    }

    fn objects(&mut self, b: &mut Builder) -> Vec<Value> {
        let count = self.one_of(&[1, 2, 0, 3, 1, 6]);
        self.values(b, vec![Type::Object; count])
    }

    fn statement(&mut self, b: &mut Builder) -> Option<Value> {
        match self.below(8) {
            0 => self.primitive(b),
            1 | 2 => self.call(b),
            3 => self.access(b),
            4 => self.assignment(b),
            5 => self.function(b),
            _ => self.control(b),
        }
    }

    fn primitive(&mut self, b: &mut Builder) -> Option<Value> {
        let count = b.primitives().iter().count();
        let index = (self.below(2) * 256 + self.below(256)) % count;
        let descriptor = b.primitives().iter().nth(index)?.1.clone();
        let mut arguments = Vec::new();
        for &(_, kind) in &descriptor.parameters {
            match kind {
                Kind::Rest => arguments.extend(self.objects(b)),
                _ => arguments.push(self.value(b, kind.into())),
            }
        }
        self.scope.values.extend(b.op_results(&descriptor.name, &arguments));
        None
    }

    fn call(&mut self, b: &mut Builder) -> Option<Value> {
        let (function, signature) = self.pick(|s| &s.functions)?;
        let (mut results, callee, arguments);
        (results, callee, arguments) = (vec![Type::Values], self.object(b), self.objects(b));
        let (callee, arguments) = match self.below(4) {
            0 => {
                let more = signature.keywords.map_or(0, |keywords| keywords.symbols.len());
                let more = vec![Type::Object; more + usize::from(signature.rest)];
                if let Results::Fixed(fixed) = signature.results {
                    results = fixed.iter().map(|result| result.ty).collect();
                }
                let required = signature.required.iter().map(|parameter| parameter.ty);
                (Callee::Direct(function), self.values(b, required.chain(more)))
            }
            1 if !arguments.is_empty() => (Callee::Apply(callee), arguments),
            2 => (self.objects.last().copied()?.into(), arguments),
            _ => (Callee::Object(callee), arguments),
        };
        let are_objects =
            |types: &[Type]| types.iter().all(|ty| matches!(ty, Type::Object | Type::Values));
        let own = &self.scope.results;
        let may_be_tail = *own == results || (are_objects(own) && are_objects(&results));
        match self.below(4) {
            0 if are_objects(&results) => Some(b.call_values(callee, &arguments)),
            1 if may_be_tail => Some(b.tail_call(callee, &arguments)),
            count => {
                self.scope.values.extend(b.call_results(callee, &arguments, count));
                None
            }
        }
    }

    fn access(&mut self, b: &mut Builder) -> Option<Value> {
        let (slot, ty, repeated) = self.pick(|s| &s.slots)?;
        let [object, index, value] = [Type::Object, Type::Word, ty].map(|ty| self.value(b, ty));
        match (self.below(8), repeated) {
            (0, false) => return Some(b.load(object, slot)),
            (0, true) => return Some(b.load_element(object, slot, index)),
            (1, false) => b.store(object, slot, value),
            (1, true) => b.store_element(object, slot, index, value),
            (2, true) => return Some(b.length(object, slot)),
            (2 | 3, _) => {
                let class = self.pick(|s| &s.classes)?;
                let has_slot = b.slots_of(class).contains(&slot);
                return Some(b.make(class, has_slot.then_some((slot, value)).as_slice(), &[]));
            }
            (4, true) if slot == SlotId::STRING_BYTE => {
                return Some(b.make_filled(Builtin::String, &[], index, value));
            }
            (4, true) if slot != SlotId::VECTOR_ELEMENT => {
                return Some(b.make_filled(self.classes[4], &[], index, value));
            }
            (4 | 5, _) => {
                let elements = self.objects(b);
                return Some(b.make(Builtin::Vector, &[], &elements));
            }
            (6, _) => return Some(b.is(object, self.pick(|s| &s.types)?)),
            _ => drop(b.check(object, self.pick(|s| &s.types)?)),
        }
        None
    }

    fn assignment(&mut self, b: &mut Builder) -> Option<Value> {
        let (global, ty) = self.pick(|s| &s.globals)?;
        let (value, all) = (self.value(b, ty), self.value(b, Type::Values));
        match self.below(9) {
            0 => self.scope.variables.push((b.mutable("v", value), ty)),
            1 => return Some(b.get(self.pick(|s| &s.scope.variables)?.0)),
            2 => {
                let (variable, ty) = self.pick(|s| &s.scope.variables)?;
                let value = self.value(b, ty);
                b.set(variable, value);
            }
            3 => return Some(b.read(global)),
            4 => b.write(global, value),
            5 => return Some(b.bind(global, value, |b| self.arm(b, Type::Values))),
            6 => return Some(b.nth(all, self.below(3) as u32)),
            7 => return Some(b.rest(all, self.below(3) as u32)),
            _ => {
                let vector = self.object(b);
                return Some(b.spread(vector));
            }
        }
        None
    }

    fn function(&mut self, b: &mut Builder) -> Option<Value> {
        match self.below(6) {
            0 | 1 => {
                let signature = self.signature();
                Some(b.closure("closure", signature.clone(), |b, p| self.body(b, &signature, p)))
            }
            2 => {
                let pair = [("one", self.signature()), ("two", self.signature())];
                let closures = b.closures(&pair, |b, index, both, parameters| {
                    self.body(b, &pair[index].1, &[both, parameters].concat());
                });
                self.scope.values.extend(closures);
                None
            }
            3 => Some(b.block(|b, exit| self.body(b, &Signature::objects(1), &[exit]))),
            4 => {
                let cleanup = self.object(b);
                Some(b.protect_with(cleanup, |b| self.arm(b, Type::Values)))
            }
            _ => Some(b.next_method()),
        }
    }

    fn control(&mut self, b: &mut Builder) -> Option<Value> {
        let ty = if self.below(4) == 0 { Type::Values } else { self.one_of(&TYPES) };
        let [yes, no, done] = [(); 3].map(|()| b.label());
        let (condition, word) = (self.object(b), self.value(b, Type::Word));
        match self.below(12) {
            0..4 => b.branch(condition, yes, no),
            4 => b.switch(word, &[(0, yes), (2, no), (-1, yes)], no),
            5 | 6 => {
                let initial = self.value(b, ty);
                b.jump(yes, initial);
                let state = b.enter(yes);
                self.scope.values.push(state);
                self.statements(b);
                let condition = self.object(b);
                b.branch(condition, no, done);
                b.enter::<()>(no);
                let next = self.arm(b, ty);
                b.jump(yes, next);
                b.enter::<()>(done);
                return None;
            }
            choice @ (7 | 8) => {
                // A label that the code inside may jump to, at its start or at its end.
                let (before, after) = if choice == 7 { (done, no) } else { (no, done) };
                b.jump(before, ());
                b.enter::<()>(before);
                self.scope.labels.push(done);
                self.arm(b, ty);
                self.scope.labels.pop();
                b.jump(after, ());
                b.enter::<()>(after);
                return None;
            }
            9 => {
                b.jump(self.pick(|s| &s.scope.labels)?, ());
                return None;
            }
            10 => return Some(self.ret(b)),
            _ => return Some(b.signal(self.one_of(Cause::ALL), condition, Value::FALSE)),
        }
        for label in [yes, no] {
            b.enter::<()>(label);
            let result = self.arm(b, ty);
            b.jump(done, result);
        }
        Some(b.enter(done))
    }
}
