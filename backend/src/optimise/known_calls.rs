//! Calls known functions directly, with the checks of their parameters in the caller.

use super::{program::Program, writer::Writer};
use crate::{
    Constant, FuncId, Module, Type,
    ir::{Exit, Function, Op, Operand, Operands},
};

pub(super) fn run(program: &mut Program) {
    program.edit_bodies(|program, _, writer| {
        for block in writer.body.blocks.keys() {
            let (insts, mut terminator) = writer.reopen(block);
            for mut inst in insts {
                writer.place = inst.place;
                resolve(&program.module, writer, &mut inst.op, &mut inst.operands);
                writer.push(inst);
            }
            if let Exit::TailCall(op) = &mut terminator.exit {
                writer.place = terminator.place;
                resolve(&program.module, writer, op, &mut terminator.operands);
            }
            writer.end(terminator);
        }
    });
}

fn resolve(module: &Module, writer: &mut Writer, op: &mut Op, operands: &mut Operands) {
    let callee = match (*op, operands.first().and_then(|&callee| module.as_constant(callee))) {
        (Op::Call { callee, trusted: false }, _) => callee,
        (Op::Invoke, Some(&Constant::Function(callee)))
            if needs_no_entry(&module.functions[callee], operands.len() - 1) =>
        {
            if !module.functions[callee].takes_self {
                operands.remove(0);
            }
            callee
        }
        _ => return,
    };
    check_arguments(module, writer, callee, &operands[module.functions[callee].first_required()..]);
    *op = Op::Call { callee, trusted: true };
}

/// Checks the required `arguments` against their declared types.
pub(super) fn check_arguments(
    module: &Module,
    writer: &mut Writer,
    callee: FuncId,
    arguments: &[Operand],
) {
    for (parameter, &argument) in module.functions[callee].signature.required.iter().zip(arguments)
    {
        if let Some(declared) = parameter.declared {
            writer.effect(Op::Check, &[argument, declared.into()]);
        }
    }
}

fn needs_no_entry(function: &Function, count: usize) -> bool {
    let signature = &function.signature;
    !signature.takes_more() && signature.accepts_count(count) && passes_only_objects(function)
}

pub(super) fn passes_only_objects(function: &Function) -> bool {
    function.parameter_types().all(|ty| ty == Type::Object)
        && function.signature.results.are_objects()
}
