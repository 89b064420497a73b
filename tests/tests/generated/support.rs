//! The functions that every generated program has. None shows what optimisation may change: the
//! identity of functions without captures and of boxed floats, or the payload of a NaN.

use crate::{choices::Choices, handlers, world::World};
use milkwood::{
    Builder, Builtin, Cause, ClassId, ConstId, Constant, FuncId, Module, Narrow, Representation,
    Signature, SlotId, Type, Value, VarId, WordSize,
};

pub const INPUTS: usize = 8;

/// The name of each generic function of two numbers, and its primitives for words and doubles.
pub const OPERATORS: [(&str, &str, &str); 4] = [
    ("plus", "machine-word-add", "double-float-add"),
    ("minus", "machine-word-subtract", "double-float-subtract"),
    ("times", "machine-word-multiply-signal-overflow", "double-float-multiply"),
    ("over", "machine-word-floor/-quotient", "double-float-divide"),
];

pub struct Support {
    printf: FuncId,
    /// Prints an object, down to some depth.
    pub show: FuncId,
    /// Signals once the program has done enough. It bounds every loop and recursion.
    pub tick: FuncId,
    pub fuel: VarId,
    pub same: FuncId,
    pub identity: FuncId,
    /// The tagged integer for a word, or `overflow`.
    pub to_integer: FuncId,
    pub operators: Vec<ConstId>,
    /// The exit that the error function takes.
    pub handler: VarId,
    /// Arrays that C could have changed, so their contents are unknown.
    pub words: ConstId,
    pub floats: ConstId,
}

pub fn word(c: &Choices, size: WordSize) -> i64 {
    let max = i64::MAX >> (64 - size.bits());
    match c.below(6) {
        0 => c.pick(&[max, max - 1, -max, -max - 1, max / 4, max / 4 + 1, -max / 4 - 1]),
        1 => c.pick(&[-1, -2, 31, 32, 33, 63, 64, 127, 128, 255, 256, -129, 0x8000, 0xffff]),
        _ => c.below(6) as i64,
    }
}

/// Some are their own objects on a 64-bit target, and some are boxed.
pub fn float(c: &Choices) -> f64 {
    match c.below(4) {
        0 => c.pick(&[
            0.0,
            -0.0,
            1e300,
            -1e300,
            1e-300,
            5e-324,
            1e77,
            1e-77,
            f64::INFINITY,
            f64::NAN,
        ]),
        _ => c.pick(&[0.5, 1.0, -1.0, 2.0, 0.1, 3.25, -7.5, 1e10]),
    }
}

impl Support {
    pub fn declare(module: &mut Module) -> Self {
        let mut input = |name, element| {
            let array = module.array(name, element, INPUTS as u64);
            module.export_array(array);
            module.constant(Constant::Address(array))
        };
        let (words, floats) =
            (input("words", Representation::Word), input("floats", Representation::F64));
        let zero = module.constant(Constant::Word(0));
        let one_object =
            |parameters: &[Type]| Signature::new(parameters.iter().copied(), [Type::Object]);
        let generic = |(name, ..): (&str, _, _)| {
            let generic = module.generic(name, Signature::objects(2));
            module.constant(Constant::Generic(generic))
        };
        Self {
            operators: OPERATORS.map(generic).into(),
            printf: module
                .c_function("printf", Signature::new([Type::Pointer], [Narrow::I32]).with_rest()),
            show: module.function(
                "show",
                Signature::taking([Type::Object, Type::Word]).returning_nothing(),
            ),
            tick: module.function("tick", Signature::objects(0).returning_nothing()),
            fuel: module.variable("fuel", zero),
            same: module.function("same?", one_object(&[Type::Object; 2])),
            identity: module.function("identity", Signature::objects(1).with_rest()),
            to_integer: module.function("to-integer", one_object(&[Type::Word])),
            handler: module.variable("handler", ConstId::FALSE),
            words,
            floats,
        }
    }

    /// The next call of C makes the compiler forget what was stored.
    pub fn fill_inputs(&self, b: &mut Builder, c: &Choices, size: WordSize) {
        for index in (0..INPUTS as i64).map(Value::word) {
            let (n, x) = (Value::word(word(c, size)), Value::f64(float(c)));
            b.op("c-ssize-t-at-setter", &[n, self.words.into(), index, Value::word(0)]);
            b.op("c-double-at-setter", &[x, self.floats.into(), index, Value::word(0)]);
        }
    }

    pub fn print(&self, b: &mut Builder, format: &str, arguments: &[Value]) {
        let format = b.constant(Constant::CString(format.as_bytes().into())).into();
        b.call_results(self.printf, &[&[format], arguments].concat(), 0);
    }

    pub fn print_line(&self, b: &mut Builder, value: Value) {
        match b.type_of(value) {
            Type::Word => self.print(b, "word %ld", &[value]),
            Type::F64 => self.print_float(b, value),
            _ => drop(b.call_results(self.show, &[value, Value::word(2)], 0)),
        }
        self.print(b, "\n", &[]);
    }

    fn print_float(&self, b: &mut Builder, x: Value) {
        let is_number = b.op("double-float-equals?", &[x, x]);
        b.if_else(is_number, |b| self.print(b, "%a ", &[x]), |b| self.print(b, "nan ", &[]));
    }

    pub fn define(&self, module: &mut Module, world: &World, c: &Choices) {
        module.define(self.identity, |_, p| p[0]);
        module.define(self.show, |b, p| self.define_show(b, world, p[0], p[1]));
        module.define(self.tick, |b, _| {
            let fuel = b.read(self.fuel);
            let is_empty = b.op("machine-word-equal?", &[fuel, Value::word(0)]);
            b.when(is_empty, |b| b.signal(Cause::TooManyValues, Value::FALSE, Value::FALSE));
            let less = b.op("machine-word-subtract", &[fuel, Value::word(1)]);
            b.write(self.fuel, less);
        });
        module.define(self.same, |b, p| {
            case(b, p[0], Builtin::Function, |_| ());
            for (class, prefix) in
                [(Builtin::DoubleFloat, "double"), (Builtin::SingleFloat, "single")]
            {
                let class = b.class_type(class);
                let is_float = b.is(p[0], class);
                b.when(is_float, |b| {
                    let x = b.op(&format!("{prefix}-float-as-raw"), &[p[0]]);
                    let is_number = b.op(&format!("{prefix}-float-equals?"), &[x, x]);
                    b.if_else(is_number, |_| (), |b| _ = b.ret(&[Value::FALSE]));
                });
            }
            b.op("equivalent?", p)
        });
        module.define(self.to_integer, |b, p| {
            let shifted = b.op("machine-word-shift-left-signal-overflow", &[p[0], Value::word(2)]);
            let tagged = b.op("machine-word-logior", &[shifted, Value::word(1)]);
            b.op("cast-raw-as-integer", &[tagged])
        });
        self.define_operators(module);
        if !c.one_in(12) {
            self.define_error_function(module, world, c);
        }
    }

    fn define_show(&self, b: &mut Builder, world: &World, x: Value, depth: Value) {
        case(b, x, Builtin::Integer, |b| {
            let n = b.op("unbox-integer", &[x]);
            self.print(b, "%ld ", &[n]);
        });
        case(b, x, Builtin::DoubleFloat, |b| {
            let raw = b.op("double-float-as-raw", &[x]);
            self.print_float(b, raw);
        });
        case(b, x, Builtin::SingleFloat, |b| {
            let single = b.op("single-float-as-raw", &[x]);
            let raw = b.op("single-float-as-double", &[single]);
            self.print(b, "single ", &[]);
            self.print_float(b, raw);
        });
        case(b, x, Builtin::Boolean, |b| {
            let bit = b.op("boolean-as-raw", &[x]);
            self.print(b, "#%ld ", &[bit]);
        });
        let print_name = |b: &mut Builder, format, primitive, of| {
            let name = b.op(primitive, &[of]);
            let bytes = b.op("string-as-raw", &[name]);
            self.print(b, format, &[bytes]);
        };
        case(b, x, Builtin::Function, |b| self.print(b, "function ", &[]));
        case(b, x, Builtin::Symbol, |b| print_name(b, "%s: ", "symbol-name", x));
        case(b, x, Builtin::Class, |b| print_name(b, "class %s ", "class-name", x));
        let class = b.op("object-class", &[x]);
        print_name(b, "%s ", "class-name", class);
        let is_deep = b.op("machine-word-equal?", &[depth, Value::word(0)]);
        b.when(is_deep, |b| b.ret(&[]));
        let deeper = b.op("machine-word-subtract", &[depth, Value::word(1)]);
        case(b, x, Builtin::Vector, |b| {
            let length = b.length(x, SlotId::VECTOR_ELEMENT);
            self.print(b, "of %ld ", &[length]);
            let more = |b: &mut Builder, i| b.op("machine-word-less-than?", &[i, length]);
            b.while_loop(Value::word(0), more, |b, i| {
                let element = b.op("vector-element", &[x, i]);
                b.call_results(self.show, &[element, deeper], 0);
                b.op("machine-word-add", &[i, Value::word(1)])
            });
        });
        // Showing every slot would leave the optimiser none that is never read.
        for slot in world.slots.iter().step_by(2).filter(|s| s.sort.is_object() && !s.is_repeated) {
            let owner = b.class_type(slot.owner);
            let has_slot = b.is(x, owner);
            b.when(has_slot, |b| {
                let value = b.load_unbound(x, slot.id);
                b.call_results(self.show, &[value, deeper], 0)
            });
        }
    }

    fn define_operators(&self, module: &mut Module) {
        let classes = [Builtin::Integer, Builtin::DoubleFloat];
        for (&generic, (name, on_words, on_floats)) in self.operators.iter().zip(OPERATORS) {
            let Constant::Generic(generic) = module[generic] else { unreachable!() };
            for (index, pair) in classes.iter().flat_map(|&a| classes.map(|b| [a, b])).enumerate() {
                let signature = Signature::taking(pair.map(|class| module.class_type(class)));
                let method = module.function(&format!("{name}-{index}"), signature);
                module.add_method(generic, method);
                module.define(method, |b, p| {
                    if pair == [Builtin::Integer; 2] {
                        let words = [0, 1].map(|i| b.op("unbox-integer", &[p[i]]));
                        let result = b.op(on_words, &words);
                        return b.call(self.to_integer, &[result]);
                    }
                    let floats = [0, 1].map(|i| match pair[i] {
                        Builtin::Integer => {
                            let word = b.op("unbox-integer", &[p[i]]);
                            b.op("integer-as-double-float", &[word])
                        }
                        _ => b.op("double-float-as-raw", &[p[i]]),
                    });
                    let result = b.op(on_floats, &floats);
                    b.op("raw-as-double-float", &[result])
                });
            }
        }
    }

    /// It may hand on the offending value, which then comes back into the program.
    fn define_error_function(&self, module: &mut Module, world: &World, c: &Choices) {
        let inspect = handlers::inspector(module, world, c);
        let function = module.function("on-error", Signature::objects(3));
        module.set_error_function(function);
        module.define(function, |b, p| {
            for &part in p {
                b.call_results(self.show, &[part, Value::word(1)], 0);
            }
            p[1..].iter().for_each(|&part| _ = b.call_results(inspect, &[part], 0));
            self.print(b, "signalled\n", &[]);
            let exit = b.read(self.handler);
            b.call(exit, &[c.pick(&[p[1], p[2], Value::integer(0), Value::integer(0)])])
        });
    }
}

/// Returns from the function after `then`, if `x` belongs to `class`.
fn case(b: &mut Builder, x: Value, class: impl Into<ClassId>, then: impl FnOnce(&mut Builder)) {
    let class = b.class_type(class);
    let belongs = b.is(x, class);
    b.when(belongs, |b| {
        then(b);
        b.ret(&[])
    });
}
