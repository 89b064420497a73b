//! Calls known functions directly, with the checks of their parameters in the caller.

use crate::{
    Constant, FuncId, Type,
    ir::{Function, Module, Op, Operand, Operands, TerminatorKind},
    optimise::{program::Program, writer::Writer},
};

pub(in crate::optimise) fn run(program: &mut Program) {
    program.edit_bodies(|program, function, writer| {
        let takes_self = program.module.functions[function].takes_self;
        let own = takes_self.then(|| (writer.body.parameters()[0].into(), function));
        for block in writer.body.blocks.keys() {
            let (insts, mut terminator) = writer.reopen(block);
            for mut inst in insts {
                writer.place = inst.place;
                resolve(&program.module, writer, own, &mut inst.op, &mut inst.operands);
                writer.push(inst);
            }
            if let TerminatorKind::TailCall(op) = &mut terminator.kind {
                writer.place = terminator.place;
                resolve(&program.module, writer, own, op, &mut terminator.operands);
            }
            writer.end(terminator);
        }
    });
}

/// `own` is the closure that is running, if any, and its function.
fn resolve(
    module: &Module,
    writer: &mut Writer,
    own: Option<(Operand, FuncId)>,
    op: &mut Op,
    operands: &mut Operands,
) {
    let known = operands.first().and_then(|&callee| match module.as_constant(callee) {
        Some(&Constant::Function(function)) => Some(function),
        _ => own.filter(|own| own.0 == callee).map(|own| own.1),
    });
    let callee = match (*op, known) {
        (Op::Call { callee, trusted: false }, _) => callee,
        (Op::Invoke, Some(callee))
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
pub(in crate::optimise) fn check_arguments(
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
    !signature.takes_more() && signature.accepts_count(count) && can_skip_entry(function)
}

/// Whether a call of it as an object can become a direct call.
pub(in crate::optimise) fn can_skip_entry(function: &Function) -> bool {
    !function.is_opaque
        && function.parameter_types().all(|ty| ty == Type::Object)
        && function.signature.results.are_objects()
}
