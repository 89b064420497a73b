//! Arithmetic on tagged integers that reports an overflow, and leaves the rest to its caller.

use milkwood::{
    Module,
    primitives::{emitter::Overflowing, primitive},
};

pub fn register(module: &mut Module) {
    use Overflowing::{Add, Multiply, Subtract};
    for (name, operation) in [("fixnum+", Add), ("fixnum-", Subtract), ("fixnum*", Multiply)] {
        module.register_primitive(primitive! {
            /// The result for two integers, and whether it is too large to be one.
            { name }(x: Object, y: Object) -> (Object, Boolean), [Pure, Unchecked],
            role: Inspects, classes: [Integer],
            |e| {
                // The integer n is the word 4n + 1, and 4n overflows exactly when n does.
                let x = e.subtract(x, 1);
                let y = if operation == Multiply { e.unbox_integer(y) } else { e.subtract(y, 1) };
                let (result, overflow) = e.overflowing(operation, x, y);
                (e.add(result, 1), overflow)
            }
        });
    }
}
