//! A host's template may compute at any width, though the standard ones use few. The two code
//! generators must agree on them all.

use milkwood::{
    Constant, Emit, Error, Level, Module, Narrow, Options, Signature, Target, Type, Value,
    WordSize,
    primitives::{
        emitter::{
            Binary, CEffects, Comparison, Conversion, Emitter, Overflowing, Scalar, Unary, Val,
        },
        primitive,
    },
};
use milkwood_tests::Runner;

const WORDS: [i64; 11] =
    [0, 1, -1, 2, 127, -128, 0x8000, i32::MIN as i64, i64::MAX, i64::MIN, 0x0123_4567_89ab_cdef];

/// Every operation on `x` and `y`, with operands that suit it.
fn results(e: &mut dyn Emitter, x: Val, y: Val) -> Vec<Val> {
    use {Binary::*, Comparison::*};
    let (ty, mut all) = (e.type_of(x), Vec::new());
    all.extend(
        [Unary::LeadingZeros, Unary::TrailingZeros, Unary::CountOnes].map(|op| e.unary(op, x)),
    );
    all.extend([Add, Subtract, Multiply, And, Or, Xor, RotateLeft].map(|op| e.binary(op, x, y)));
    let count = e.and(y, ty.bits() - 1);
    all.extend([ShiftLeft, SignedShiftRight, UnsignedShiftRight].map(|op| e.binary(op, x, count)));
    let tests = [Equal, NotEqual, SignedLess, SignedLessOrEqual, UnsignedLess, UnsignedLessOrEqual];
    all.extend(tests.map(|op| e.compare(op, x, y)));
    let constants = [0, 1, u128::MAX, 1 << (ty.bits() - 1)].map(|bits| e.constant(ty, bits));
    for op in [Overflowing::Add, Overflowing::Subtract, Overflowing::Multiply] {
        for y in [y].into_iter().chain(constants) {
            all.extend(<[_; 2]>::from(e.overflowing(op, x, y)));
        }
    }
    if ty.bits() > 1 {
        // It is neither 0 nor -1.
        let (even, two) = (e.binary(ShiftLeft, y, constants[1]), e.constant(ty, 2));
        let divisor = e.or(even, two);
        let divisions = [SignedDivide, SignedRemainder, UnsignedDivide, UnsignedRemainder];
        all.extend(divisions.map(|op| e.binary(op, x, divisor)));
    }
    for float in [Scalar::F32, Scalar::F64] {
        let [a, b] = [x, y].map(|it| e.convert(Conversion::IntegerToFloat, it, float));
        // Some of these are too large, and some no numbers.
        for number in [a, e.binary(FloatMultiply, a, b), e.binary(FloatDivide, a, b)] {
            all.push(e.convert(Conversion::FloatToInteger, number, ty));
        }
    }
    all
}

fn digest(e: &mut dyn Emitter, bits: u32, x: Val, y: Val) -> Val {
    let [x, y] = [(x, y), (y, x)].map(|(low, high)| {
        let wide = e.join(low, high);
        e.resize(wide, Scalar::Int(bits))
    });
    let (mut hash, factor) = (e.word(0), e.word(0x9e37_79b9_7f4a_7c15_u64));
    for result in results(e, x, y) {
        let wide = e.signed_resize(result, Scalar::Int(128));
        for half in <[_; 2]>::from(e.split(wide)) {
            let (mixed, turn) = (e.xor(hash, half), e.word(29));
            let product = e.binary(Binary::Multiply, mixed, factor);
            hash = e.binary(Binary::RotateLeft, product, turn);
        }
    }
    hash
}

/// A program that prints a line for each pair of words, with a digest for each width.
fn program() -> Module {
    let mut module = Module::new();
    module.register_primitive(primitive! {
        /// Stands for all that can be computed from two integers of a width.
        "digest"(bits: Word, x: Word, y: Word) -> Word, [Pure],
        |e| {
            let bits = e.known_word(bits).map_or(1, |bits| bits as u32);
            digest(e, bits, x, y)
        }
    });
    let format = Constant::CString(b"%ld %ld: %lx %lx %lx %lx %lx %lx\n".as_slice().into());
    let format = module.constant(format);
    let printf =
        module.c_function("printf", Signature::new([Type::Pointer], [Narrow::I32]).with_rest());
    let show = module.export("show", Signature::new([Type::Word; 2], [Type::Word; 0]));
    module.define(show, |b, pair| {
        let digests =
            [1, 8, 16, 32, 64, 128].map(|it| b.op("digest", &[Value::word(it), pair[0], pair[1]]));
        b.call(printf, &[&[format.into()], pair, &digests].concat());
    });
    let main = module.export("main", Signature::new([Type::Word; 0], [Narrow::I32]));
    module.define(main, |b, _| {
        for (x, y) in WORDS.into_iter().flat_map(|x| WORDS.map(|y| (x, y))) {
            b.call(show, &[Value::word(x), Value::word(y)]);
        }
        Value::word(0)
    });
    module
}

fn output(target: Target, level: Level) -> String {
    let program = program().compile(&Options::new(target, level)).unwrap().program().unwrap();
    String::from_utf8(program.command().unwrap().output().unwrap().stdout).unwrap()
}

#[test]
fn the_generators_agree_at_every_width() {
    let expected = output(Target::host(), Level::O0);
    assert_eq!(expected.lines().count(), WORDS.len().pow(2));
    let linked = Runner::selected().into_iter().filter(|&runner| runner != Runner::Jit);
    for target in linked.map(Runner::target).filter(|it| it.word_size() == WordSize::Bits64) {
        let actual = output(target, Level::O1);
        let wrong =
            Vec::from_iter(actual.lines().zip(expected.lines()).filter(|(a, b)| a != b).take(5));
        assert!(actual == expected, "{target}: {wrong:#?}");
    }
}

#[test]
fn llvm_keeps_a_cold_function_that_passes_128_bits_to_c() {
    let mut module = program();
    module.register_primitive(primitive! {
        /// The bits that are set in two words.
        "count-both"(low: Word, high: Word) -> Word, [Pure],
        |e| {
            let wide = e.join(low, high);
            let count = e.call_c("__popcountti2", CEffects::None, &[wide], Some(Scalar::Int(32)));
            e.resize(count.unwrap(), Scalar::Int(64))
        }
    });
    let count = module.export("count", Signature::new([Type::Word; 2], [Type::Word]));
    module.define(count, |b, pair| {
        b.mark_cold();
        // This makes it large enough to be set apart.
        let digest = b.op("digest", &[Value::word(128), pair[0], pair[1]]);
        b.op("count-both", &[digest, pair[1]])
    });
    let emit =
        |level| module.compile(&Options::new(Target::X86_64_LINUX, level))?.emit(Emit::Object);
    assert!(emit(Level::O2).unwrap().windows(13).any(|name| name == b"__popcountti2"));
    assert!(matches!(emit(Level::O1), Err(Error::Unsupported(why)) if why.contains("128-bit")));
}
