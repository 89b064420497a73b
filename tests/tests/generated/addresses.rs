//! Loops that collect while they index storage from far outside it, so that an address which a
//! compiler hoists out of the loop does not point into the storage.

use crate::{
    numbers::input,
    scope::{Names, Scope, Statement},
    world::Sort,
};
use milkwood::{Builder, Builtin, ConstId, FuncId, Signature, SlotId, Type::Word, Value};

pub const STATEMENTS: &[(usize, Statement)] = &[(2, sum)];

const LENGTH: i64 = 8;
const ZERO: Value = Value::word(0);

/// Where the elements are, and what the loop holds of it.
#[derive(Clone, Copy, PartialEq)]
enum Storage {
    Vector,
    String,
    /// These hold only an address.
    InVector(&'static str),
    InString,
    Block(&'static str),
}

const STORAGES: [Storage; 9] = [
    Storage::Vector,
    Storage::Vector,
    Storage::Vector,
    Storage::String,
    Storage::InVector("vector-as-raw"),
    Storage::InVector("repeated-slot-as-raw"),
    Storage::InString,
    Storage::Block("allocate"),
    Storage::Block("untraced-allocate"),
];

fn function(
    b: &mut Builder,
    name: &str,
    signature: Signature,
    body: impl FnOnce(&mut Builder, &[Value]) -> Value,
) -> FuncId {
    let name = b.fresh_name(name);
    let function = b.function(&name, signature);
    b.forbid_inlining(function);
    b.define(function, body);
    function
}

impl Storage {
    /// New storage, with `fill` in each of `length` elements.
    fn make(self, b: &mut Builder, length: Value, fill: i64) -> Value {
        let is_string = matches!(self, Self::String | Self::InString);
        if let Self::Block(primitive) = self {
            let block = b.op(primitive, &[length]);
            let more = |b: &mut Builder, i| b.op("machine-word-less-than?", &[i, length]);
            b.while_loop(ZERO, more, |b, i| {
                b.op("c-unsigned-char-at-setter", &[Value::word(fill), block, i, ZERO]);
                b.op("machine-word-add", &[i, Value::word(1)])
            });
            return block;
        }
        let signature = Signature::new([Word], [milkwood::Type::Object]);
        let make = function(b, "storage", signature, |b, length| match is_string {
            true => b.make_filled(Builtin::String, &[], length[0], Value::word(fill)),
            false => b.make_filled(Builtin::Vector, &[], length[0], Value::integer(fill)),
        });
        let object = b.call(make, &[length]);
        match self {
            Self::InVector("vector-as-raw") => b.op("vector-as-raw", &[object]),
            Self::InVector(primitive) => b.op(primitive, &[object, Value::word(2)]),
            Self::InString => b.op("string-as-raw", &[object]),
            _ => object,
        }
    }

    fn read(self, s: &Scope, b: &mut Builder, base: Value, index: Value) -> Value {
        let two = Value::word(2);
        let element = match (self, s.c.below(4)) {
            (Self::Vector, 0) => b.load_element(base, SlotId::VECTOR_ELEMENT, index),
            (Self::Vector, 1) => b.op("repeated-slot-value", &[base, Value::word(1), index]),
            (Self::Vector, _) => b.op("vector-element", &[base, index]),
            (Self::String, _) => return b.op("byte-element", &[base, two, index]),
            (Self::InVector(_), _) => return b.op("c-ssize-t-at", &[base, index, ZERO]),
            _ => return b.op("c-unsigned-char-at", &[base, index, ZERO]),
        };
        b.op("unbox-integer", &[element])
    }
}

/// Sums two pieces of storage that stand for the indices from `low` up to `high`. The loop starts
/// a little before those.
fn write_loop(s: &Scope, b: &mut Builder, p: &[Value]) -> Value {
    let &[flag, start, low, high] = p else { unreachable!("it has four parameters") };
    let name = b.fresh_name("sink");
    let sink = b.variable(&name, ConstId::FALSE);
    let churn = function(b, "churn", Signature::objects(0), |b, _| {
        b.op("collect-garbage", &[]);
        let old = b.read(sink);
        let new = b.make_filled(Builtin::Vector, &[], Value::word(40), Value::integer(-1));
        b.write(sink, new);
        b.op("keep-alive", &[old])
    });
    let (storage, length) = (s.c.pick(&STORAGES), b.op("machine-word-subtract", &[high, low]));
    let [first, second] = [1, 2].map(|fill| storage.make(b, length, fill));
    let swaps = s.c.one_in(4);
    let more = |b: &mut Builder, [i, ..]: [Value; 4]| b.op("machine-word-less-than?", &[i, high]);
    let [_, total, ..] = b.while_loop([start, ZERO, first, second], more, |b, [i, total, x, y]| {
        b.call(churn, &[]);
        let is_early = b.op("machine-word-less-than?", &[i, low]);
        let add = |b: &mut Builder| {
            let is_zero = b.op("machine-word-equal?", &[flag, ZERO]);
            let base = if s.c.one_in(4) { x } else { b.if_else(is_zero, |_| y, |_| x) };
            let index = b.op("machine-word-subtract", &[i, low]);
            let element = storage.read(s, b, base, index);
            b.op("machine-word-add", &[total, element])
        };
        let total = b.if_else(is_early, |_| total, add);
        let [x, y] = if swaps { [y, x] } else { [x, y] };
        [b.op("machine-word-add", &[i, Value::word(1)]), total, x, y]
    });
    total
}

fn sum(s: &Scope, b: &mut Builder, _: &mut Names) -> Option<()> {
    let signature = Signature::new([Word; 4], [Word]);
    let sum = function(b, "sum", signature, |b, parameters| write_loop(s, b, parameters));
    b.call_results(s.world.support.tick, &[], 0);
    let mut about = |base: Value, offset: i64| {
        let unknown = input(s, b, Sort::Word).expect("there are words");
        let bit = b.op("machine-word-logand", &[unknown, Value::word(1)]);
        let sum = b.op("machine-word-add", &[base, bit]);
        b.op("machine-word-add", &[sum, Value::word(offset)])
    };
    let low = about(ZERO, s.c.pick(&[100_000, 1 << 24, -100_000]));
    let arguments = [about(ZERO, 0), about(low, -2), low, about(low, LENGTH)];
    let total = b.call(sum, &arguments);
    s.world.support.print_line(b, total);
    Some(())
}
