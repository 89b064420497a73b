//! A primitive of a host's own: the one in `docs/primitives.md`.

use milkwood::{
    Emit, Level, Module, Narrow, Options, Signature, Target, Type, Value,
    primitives::{Descriptor, Table, emitter::Overflowing, primitive},
};

fn saturating_add() -> Descriptor {
    primitive! {
        /// `x + y`, or the word nearest to it.
        "saturating-add"(x: Word, y: Word) -> Word, [Pure],
        |e| {
            let (sum, overflow) = e.overflowing(Overflowing::Add, x, y);
            let (sign, greatest) = (e.sign(x), u64::MAX >> (65 - e.word_size().bits()));
            e.if_else(overflow, |e| e.xor(sign, greatest), |_| sum)
        }
    }
}

/// A program that prints `x + y` for each pair. With `hide`, `y` is multiplied by `argc`.
fn sums(pairs: &[(i64, i64)], hide: bool) -> Module {
    let mut module = Module::new();
    module.register_primitive(saturating_add());
    let format = module.constant(milkwood::Constant::CString(b"%ld ".as_slice().into()));
    let printf =
        module.c_function("printf", Signature::new([Type::Pointer], [Narrow::I32]).with_rest());
    let parameters: [milkwood::Parameter; 2] = [Narrow::I32.into(), Type::Pointer.into()];
    let main = module.export("main", Signature::new(parameters, [Narrow::I32]));
    module.define(main, |b, parameters| {
        for &(x, y) in pairs {
            let one = if hide { parameters[0] } else { Value::word(1) };
            let y = b.op("machine-word-multiply-low", &[Value::word(y), one]);
            let sum = b.op("saturating-add", &[Value::word(x), y]);
            b.call(printf, &[format.into(), sum]);
        }
        Value::word(0)
    });
    module
}

#[test]
fn is_emitted_and_folded_at_the_width_of_the_target() {
    let pairs = [(2, 3), (i32::MAX.into(), 1), (i32::MIN.into(), -1)];
    for (target, expected) in [
        (Target::I686_LINUX, "5 2147483647 -2147483648 "),
        (Target::X86_64_LINUX, "5 2147483648 -2147483649 "),
    ] {
        for hide in [true, false] {
            let options = Options::new(target, Level::O2);
            let compilation = sums(&pairs, hide).compile(&options).unwrap();
            assert_eq!(compilation.text(Emit::Ir).unwrap().contains("saturating-add"), hide);
            let program = compilation.program().unwrap();
            let output = program.command().unwrap().output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
        }
    }
}

#[test]
fn cannot_take_a_name_twice() {
    let mut table = Table::standard();
    let id = table.register(saturating_add()).unwrap();
    assert_eq!(table[id].summary, "`x + y`, or the word nearest to it.");
    let error = table.register(saturating_add()).unwrap_err();
    assert_eq!(error.to_string(), "the primitive `saturating-add` exists already");
    assert_eq!(Table::standard().find("saturating-add"), None);
}

#[test]
fn a_template_with_the_wrong_types_is_an_error() {
    let mut module = Module::new();
    module.register_primitive(primitive! {
        /// It adds a word to a float.
        "mixed"(x: Word, y: F64) -> Word, [],
        |e| e.add(x, y)
    });
    let function = module.export("f", Signature::new([Type::Word, Type::F64], [Type::Word]));
    module.define(function, |b, arguments| b.op("mixed", arguments));
    let error = module.compile(&Options::default()).unwrap().emit(Emit::Object).unwrap_err();
    assert!(error.to_string().contains("has operands of the wrong types"), "{error}");
}
