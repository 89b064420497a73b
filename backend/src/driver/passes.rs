//! Which of LLVM's passes run.
//!
//! The optimiser has already inlined, cloned and propagated across calls, so LLVM's inliner,
//! argument promotion and function specialisation are left out, and so are the repeats that only
//! clean up after them.

use super::Level;

/// What needs the whole module, and is quick.
const EARLY: &str = "
    always-inline, globaldce, inferattrs,
    function<eager-inv>(lower-expect, simplifycfg, sroa, early-cse),
    globalopt
";

/// What the units of a large module could not find out about each other.
const BETWEEN_UNITS: &str = "deadargelim, cgscc(function-attrs)";

const LATE: &str = "
    require<globals-aa>, function(invalidate<aa>),
    cgscc(
        function-attrs<skip-non-recursive-function-attrs>,
        function<eager-inv>(
            instcombine<no-verify-fixpoint>, simplifycfg<switch-range-to-icmp>,
            early-cse<memssa>, jump-threading, correlated-propagation,
            simplifycfg<switch-range-to-icmp>, instcombine<no-verify-fixpoint>,
            tailcallelim, reassociate, constraint-elimination,
            loop-mssa(
                loop-instsimplify, loop-simplifycfg, licm<no-allowspeculation>, loop-rotate,
                licm<allowspeculation>, simple-loop-unswitch
            ),
            simplifycfg<switch-range-to-icmp>, instcombine<no-verify-fixpoint>,
            loop(loop-idiom, indvars, loop-deletion, loop-unroll-full),
            sroa, gvn<pre>, sccp, bdce, instcombine<no-verify-fixpoint>,
            jump-threading, correlated-propagation, adce, memcpyopt, dse,
            loop-mssa(licm<allowspeculation>),
            simplifycfg<switch-range-to-icmp;hoist-common-insts;sink-common-insts>
        ),
        function-attrs
    ),
    deadargelim, globaldce,
    function<eager-inv>(
        lower-constant-intrinsics, loop(loop-rotate, loop-deletion), loop-vectorize,
        infer-alignment, loop-load-elim, instcombine<no-verify-fixpoint>,
        simplifycfg<
            forward-switch-cond; switch-range-to-icmp; switch-to-lookup; no-keep-loops;
            hoist-common-insts; sink-common-insts
        >,
        slp-vectorizer, vector-combine, loop-unroll<O2>, instcombine<no-verify-fixpoint>,
        loop-mssa(licm<allowspeculation>), div-rem-pairs, tailcallelim,
        simplifycfg<switch-range-to-icmp>
    ),
    constmerge
";

/// A part of the work on a module.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// `Early`, then `Late`.
    Whole,
    Early,
    BetweenUnits,
    Late,
}

/// The passes as `opt -passes` takes them, if there are any.
pub(super) fn pipeline(level: Level, stage: Stage) -> Option<String> {
    let parts: &[&str] = match (level, stage) {
        (Level::O0, _) => return None,
        (Level::O2, Stage::Whole) => &[EARLY, LATE],
        (Level::O2, Stage::Early) => &[EARLY],
        (Level::O2, Stage::BetweenUnits) => &[BETWEEN_UNITS],
        (Level::O2, Stage::Late) => &[LATE],
    };
    Some(parts.join(",").split_whitespace().collect())
}
