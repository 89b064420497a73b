//! Which generator gets which functions.

use crate::{
    codegen::{Generator, Unit},
    low::{Module, Symbol, passes::bridges},
};
use cranelift_entity::EntitySet;

/// Cold functions with fewer values than this in all are not worth an object of their own.
const LEAST_COLD_VALUES: usize = crate::threshold(400);

/// Gives the cold functions to `for_cold`, and the others to `usual`.
pub(super) fn divide(module: &mut Module, usual: Generator, for_cold: Generator) -> Vec<Unit> {
    let is_cold = |&it: &Symbol| {
        module
            .function(it)
            .is_some_and(|it| module.is_seldom_run(it) && for_cold.can_compile(module, it))
    };
    let mut cold = EntitySet::new();
    cold.extend(module.order.iter().copied().filter(is_cold));
    let values = cold.iter().filter_map(|it| module.body(it)).map(|body| body.values.len());
    if usual == for_cold || values.sum::<usize>() < LEAST_COLD_VALUES {
        return vec![Unit { generator: usual, symbols: module.order.clone() }];
    }
    if usual.is_quick() != for_cold.is_quick() {
        bridges::run(module, &mut cold);
    }
    let (cold, hot) = module.order.iter().partition(|&&it| cold.contains(it));
    vec![Unit { generator: usual, symbols: hot }, Unit { generator: for_cold, symbols: cold }]
}
