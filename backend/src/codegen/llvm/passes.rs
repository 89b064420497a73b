//! Which of LLVM's passes run.
//!
//! The optimiser has already inlined, cloned and propagated across calls, so LLVM's inliner,
//! argument promotion and function specialisation are left out, and so are the repeats that only
//! clean up after them.

use crate::Level;
use inkwell::{
    module::Module, passes::PassBuilderOptions, support::LLVMString, targets::TargetMachine,
};

/// Where LLVM stands in for the quick generator.
const CHEAP_PASSES: &str = "always-inline, globaldce, function(simplifycfg, early-cse)";

/// As `opt -passes` takes them, but for the spaces.
const PASSES: &str = "
    always-inline, globaldce, inferattrs,
    function<eager-inv>(lower-expect, simplifycfg, sroa, early-cse),
    globalopt,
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

pub(super) fn run(
    module: &Module,
    machine: &TargetMachine,
    level: Level,
) -> Result<(), LLVMString> {
    let passes = if level == Level::O2 { PASSES } else { CHEAP_PASSES };
    let tuning = PassBuilderOptions::create();
    tuning.set_loop_interleaving(true);
    tuning.set_loop_vectorization(true);
    tuning.set_loop_slp_vectorization(true);
    tuning.set_loop_unrolling(true);
    module.run_passes(&String::from_iter(passes.split_whitespace()), machine, tuning)
}
