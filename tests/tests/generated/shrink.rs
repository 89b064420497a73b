//! Leaves out of a failing program all the parts that it can fail without.

use crate::choices::Parts;
use std::collections::HashSet;

/// `generate` makes the program, and `fails` makes and tries it.
pub fn shrink(generate: impl Fn(&Parts), mut fails: impl FnMut(&Parts) -> bool) -> Parts {
    let without =
        |left_out: &HashSet<u64>| Parts { left_out: left_out.clone(), ..Parts::default() };
    let (mut left_out, mut needed) = (HashSet::new(), HashSet::new());
    // A part that was needed may no longer be, once its users have gone.
    for _ in 0..2 {
        needed.clear();
        loop {
            let parts = without(&left_out);
            generate(&parts);
            let made = parts.made.into_inner();
            let Some(next) = outermost(&made, &needed) else { break };
            left_out.insert(next);
            if !fails(&without(&left_out)) {
                left_out.remove(&next);
                needed.insert(next);
            }
        }
    }
    without(&left_out)
}

/// The last of the untried parts that are nearest to the root: users come after what they use.
fn outermost(made: &[(usize, u64)], needed: &HashSet<u64>) -> Option<u64> {
    let untried = made.iter().rev().filter(|(_, part)| !needed.contains(part));
    untried.min_by_key(|&&(depth, _)| depth).map(|&(_, part)| part)
}
