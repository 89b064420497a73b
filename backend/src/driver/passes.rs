//! Which of LLVM's passes run.
//!
//! The optimiser has already inlined, cloned and propagated across calls, so LLVM's inliner,
//! argument promotion and function specialisation are left out, and so are the repeats that only
//! clean up after them.

use inkwell::{
    attributes::{Attribute, AttributeLoc},
    module::Module,
    passes::PassBuilderOptions,
    support::LLVMString,
    targets::TargetMachine,
    values::{FunctionValue, InstructionOpcode},
};
use petgraph::{algo::is_cyclic_directed, graph::DiGraph};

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

/// A little arithmetic all but settles in one round, for a quarter of the time.
const QUICK_PASSES: &str =
    "function(simplifycfg, instcombine<no-verify-fixpoint>, early-cse, tailcallelim)";
const MOST_QUICK_INSTRUCTIONS: usize = 64;

/// Only in a JIT does anyone wait for the millisecond that the quick passes save.
pub(super) fn run(
    module: &Module,
    machine: &TargetMachine,
    is_for_jit: bool,
) -> Result<(), LLVMString> {
    let passes = match is_for_jit && is_small_arithmetic(module) {
        true if module.get_functions().any(is_inlined) => {
            &format!("always-inline, globaldce, {QUICK_PASSES}")
        }
        true => QUICK_PASSES,
        false => PASSES,
    };
    let tuning = PassBuilderOptions::create();
    tuning.set_loop_interleaving(true);
    tuning.set_loop_vectorization(true);
    tuning.set_loop_slp_vectorization(true);
    tuning.set_loop_unrolling(true);
    module.run_passes(&String::from_iter(passes.split_whitespace()), machine, tuning)
}

fn is_inlined(function: FunctionValue) -> bool {
    let kind = Attribute::get_named_enum_kind_id("alwaysinline");
    function.get_enum_attribute(AttributeLoc::Function, kind).is_some()
}

/// Whether there are only a few instructions, with no store and no loop among them.
fn is_small_arithmetic(module: &Module) -> bool {
    let blocks = || module.get_functions().flat_map(FunctionValue::get_basic_block_iter);
    let mut instructions = blocks().flat_map(|block| block.get_instructions()).enumerate();
    if instructions.any(|(earlier, it)| {
        earlier == MOST_QUICK_INSTRUCTIONS || it.get_opcode() == InstructionOpcode::Store
    }) {
        return false;
    }
    let edges = blocks().enumerate().flat_map(|(from, block)| {
        let operands = block.get_terminator().into_iter().flat_map(|it| it.get_operands());
        let targets = operands.filter_map(|operand| operand?.block());
        targets.filter_map(move |to| Some((from, blocks().position(|it| it == to)?)))
    });
    !is_cyclic_directed(&DiGraph::<(), (), usize>::from_edges(edges))
}
