//! The machine and the process.

use crate::{
    Builtin, Cause, Descriptor,
    emitter::{CEffects, Emitter, Machine, Scalar, Service, Val},
    primitive,
};
use milkwood_runtime::model::{field, word};

pub(super) fn primitives() -> Vec<Descriptor> {
    [machine(), process()].concat()
}

fn machine() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// How many bytes a word has: 4 or 8.
            "word-size"() -> Word, [Pure],
            |e| e.words_to_bytes(1)
        },
        primitive! {
            /// How many bytes the header of an object has.
            "header-size"() -> Word, [Pure],
            |e| e.words_to_bytes(field::FIRST)
        },
        primitive! {
            /// The low word of the processor's cycle counter, or 0 where a program may not read it.
            "read-cycle-counter"() -> Word, [DynamicExtent],
            |e| read(e, Machine::CycleCounter)
        },
        primitive! {
            /// Where the machine function that this code ends up in will return to.
            "read-return-address"() -> Word, [SideEffectFree, DynamicExtent],
            |e| read(e, Machine::ReturnAddress)
        },
        primitive! {
            /// Stops in the debugger. Without one, the trap ends the process.
            "break"(), [DynamicExtent],
            |e| {
                e.machine(Machine::Breakpoint, &[]);
            }
        },
    ]
}

fn read(e: &mut dyn Emitter, register: Machine) -> Val {
    e.machine(register, &[]).expect("reading a register has a result")
}

fn process() -> Vec<Descriptor> {
    vec![
        primitive! {
            /// A new vector of the program's name and its arguments, as strings.
            "application-arguments"() -> Object, [SideEffectFree, DynamicExtent], classes: [Vector],
            |e| e.call_service(Service::Arguments, &[])
        },
        primitive! {
            /// Writes `count` bytes through C's standard output (stream 1) or standard error (2).
            "write-bytes"(stream: Word, address: Pointer, count: Word), [DynamicExtent, Unchecked],
            |e| {
                e.call_service(Service::Write, &[stream, address, count]);
            }
        },
        primitive! {
            /// Ends the process through C's `exit`.
            "exit-application"(status: Word), [DynamicExtent],
            |e| {
                let status = e.resize(status, Scalar::Int(32));
                e.call_c("exit", CEffects::Ends, &[status], None);
            }
        },
        primitive! {
            /// A new vector of at most `most` places of the running calls, from this one outward.
            /// Each is a vector of a function's name or `#f`, a file's or `#f`, a line and a column.
            "backtrace"(most: Word) -> Object, [DynamicExtent], classes: [Vector],
            |e| backtrace(e, most, false)
        },
        primitive! {
            /// The same from the place of the error whose error function is running, if there is one.
            "error-backtrace"(most: Word) -> Object, [DynamicExtent], classes: [Vector],
            |e| backtrace(e, most, true)
        },
        primitive! {
            /// Ends the program with an unhandled error that shows the string `message`.
            "fail"(message: Object), [CanSignal], role: Inspects,
            |e| {
                e.check_instance(message, Builtin::String);
                let (always, nothing) = (e.bit(true), e.word(word::FALSE));
                e.signal_if(always, Cause::Failure, message, nothing)
            }
        },
    ]
}

fn backtrace(e: &mut dyn Emitter, most: Val, of_error: bool) -> Val {
    let of_error = e.word(u32::from(of_error));
    e.call_service(Service::Backtrace, &[most, of_error])
}
