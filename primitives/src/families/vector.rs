//! Vectors, and the check that guards an index.

use crate::{
    Cause, Descriptor,
    emitter::{Comparison, Emitter, Service, Val},
    primitive,
};

pub(super) fn primitives() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// A vector of the further arguments, whose number is the tagged integer `count`.
            "vector"(count: Object, elements: Rest) -> Object, [SideEffectFree], classes: [Vector],
            instruction Vector
        },
        primitive! {
            /// A vector with `fill` in each of `length` elements.
            "make-vector"(length: Word, fill: Object) -> Object, [CanSignal], classes: [Vector],
            instruction MakeVector
        },
        primitive! {
            /// A vector with the elements of `vector`. All empty copies are one object.
            "copy-vector"(vector: Object) -> Object, [SideEffectFree, DynamicExtent, Unchecked],
            role: CopiesVector, classes: [Vector],
            |e| copy(e, vector)
        },
        primitive! {
            /// How many elements a vector has.
            "vector-size"(vector: Object) -> Word, [Pure, Unchecked], role: Inspects,
            instruction VectorSize
        },
        primitive! {
            /// The element at `index`.
            "vector-element"(vector: Object, index: Word) -> Object,
            [SideEffectFree, DynamicExtent, Unchecked], role: Reads { from: 0 },
            instruction VectorElement
        },
        primitive! {
            /// Stores `value` at `index`, and returns it.
            "vector-element-setter"(value: Object, vector: Object, index: Word) -> Object,
            [Unchecked], role: Writes { into: 1, value: 0 },
            instruction SetVectorElement
        },
        primitive! {
            /// Signals `out-of-bounds` about `collection` unless `0 <= index < size`. The size must
            /// not be negative.
            "check-index"(collection: Object, index: Word, size: Word), [Stateless, CanSignal],
            role: Inspects,
            |e| check_index(e, collection, index, size)
        },
        primitive! {
            /// The same where threads share the heap, and else nothing. It is for an index that
            /// only a race can put out of bounds.
            "check-index-if-shared"(collection: Object, index: Word, size: Word), [Stateless, CanSignal],
            role: GuardsAgainstRaces,
            |e| check_index(e, collection, index, size)
        },
        primitive! {
            /// The address of a vector's elements. A store through it bypasses the collector.
            "vector-as-raw"(vector: Object) -> Pointer, [SideEffectFree, Stateless, Unchecked],
            role: Exposes { object: 0 },
            |e| e.elements(vector)
        },
        primitive! {
            /// A vector of the `count` objects that lie at `address`.
            "raw-as-vector"(count: Word, address: Pointer) -> Object, [SideEffectFree, Unchecked],
            classes: [Vector],
            |e| e.call_service(Service::MakeVector, &[address, count])
        },
    ]
}

fn check_index(e: &mut dyn Emitter, collection: Val, index: Val, size: Val) {
    let outside = e.compare(Comparison::UnsignedLessOrEqual, size, index);
    let detail = e.box_integer(index);
    e.signal_if(outside, Cause::OutOfBounds, collection, detail)
}

pub(super) fn copy(e: &mut dyn Emitter, vector: Val) -> Val {
    let (elements, length) = (e.elements(vector), e.length(vector));
    let copy = e.call_service(Service::MakeVector, &[elements, length]);
    e.keep_alive(vector);
    copy
}
