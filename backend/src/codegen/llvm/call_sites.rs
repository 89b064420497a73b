//! The table that gives each call site an address, as `abi::call_sites` lays it out.
//!
//! LLVM has no way to name a return address on all targets. So a call carries its site as an
//! attribute through the passes, and then gets a label after it in assembly that emits no code.

use crate::Architecture;
use inkwell::{
    attributes::AttributeLoc,
    builder::Builder,
    module::Module,
    values::{
        AsValueRef, BasicValueEnum, CallSiteValue, FunctionValue, InstructionOpcode,
        InstructionValue, PhiValue,
    },
};
use milkwood_runtime::abi::call_sites::{FUNCTION_START, SILENT, TAIL};

pub(super) const ATTRIBUTE: &str = "call-site";

const SECTION: &str = ".rodata.mw_calls";

/// Whatever joins the section lies between the label and the zero that ends the table.
pub(super) fn begin_table(module: &Module, name: &str, is_global: bool) {
    let binding =
        if is_global { format!(".globl {name}\n.hidden {name}\n") } else { String::new() };
    module.set_inline_assembly(&format!(
        ".pushsection {SECTION}, \"a\", %progbits\n.balign 4\n{binding}{name}:\n\
         .subsection 1\n.long 0\n.popsection\n"
    ));
}

pub(super) fn mark_calls(module: &Module, architecture: Architecture) {
    let builder = module.get_context().create_builder();
    for function in module.get_functions() {
        let insts = function.get_basic_block_iter().flat_map(|block| block.get_instructions());
        let mut calls: Vec<_> = insts.filter_map(|inst| Some((inst, site_of(inst)?))).collect();
        calls.retain(|&(call, site)| site & TAIL == 0 || !becomes_jump(call, architecture));
        if calls.iter().all(|&(_, site)| site == SILENT) {
            continue;
        }
        let entry = function.get_first_basic_block().and_then(|it| it.get_first_instruction());
        mark(&builder, function, entry, FUNCTION_START);
        for (call, site) in calls {
            mark(&builder, function, call.get_next_instruction(), site);
        }
    }
}

fn site_of(inst: InstructionValue) -> Option<u32> {
    let call = CallSiteValue::try_from(inst).ok()?;
    let site = call.get_string_attribute(AttributeLoc::Function, ATTRIBUTE)?;
    site.get_string_value().to_str().ok()?.parse().ok()
}

/// Whether LLVM is sure to make a jump of a call, which a label after it would prevent.
fn becomes_jump(inst: InstructionValue, architecture: Architecture) -> bool {
    // The context is among them.
    let registers = match architecture {
        Architecture::X86 => 2,
        Architecture::Arm => 4,
        Architecture::X86_64 => 6,
        Architecture::AArch64 | Architecture::RiscV64 => 8,
    };
    let is_marked =
        |call: CallSiteValue| call.is_tail_call() && call.count_arguments() <= registers;
    CallSiteValue::try_from(inst).is_ok_and(is_marked) && is_returned(inst)
}

/// Whether the next thing that happens is a return of its result.
fn is_returned(call: InstructionValue) -> bool {
    let returns = |inst: InstructionValue, result: InstructionValue| {
        let value = (inst.get_num_operands() > 0).then(|| inst.get_operand(0)?.value());
        inst.get_opcode() == InstructionOpcode::Return
            && value
                .is_none_or(|it| it.is_some_and(|it| it.as_value_ref() == result.as_value_ref()))
    };
    let Some(next) = call.get_next_instruction() else { return false };
    if next.get_opcode() != InstructionOpcode::Br || next.get_num_operands() != 1 {
        return returns(next, call);
    }
    // LLVM copies a block that only returns into its predecessors.
    let target = next.get_operand(0).and_then(|operand| operand.block());
    let Some(first) = target.and_then(|block| block.get_first_instruction()) else { return false };
    let Ok(phi) = PhiValue::try_from(first) else { return returns(first, call) };
    let is_call = |(value, _): (BasicValueEnum, _)| value.as_value_ref() == call.as_value_ref();
    phi.get_incomings().any(is_call)
        && first.get_next_instruction().is_some_and(|it| returns(it, first))
}

fn mark<'c>(
    builder: &Builder<'c>,
    function: FunctionValue<'c>,
    before: Option<InstructionValue<'c>>,
    site: u32,
) {
    let context = function.get_type().get_context();
    let text = format!("1:\n.pushsection {SECTION}\n.long 1b - ., {site}\n.popsection");
    let prototype = context.void_type().fn_type(&[], false);
    let code = context.create_inline_asm(prototype, text, String::new(), true, false, None, false);
    builder.position_before(&before.expect("a block ends with a terminator"));
    // With the next instruction's line, it would take that row of the line table out of the code.
    builder.unset_current_debug_location();
    builder.build_indirect_call(prototype, code, &[], "").expect("the builder has a position");
}
