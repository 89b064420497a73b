//! Finds the functions that need their first argument, which is the context.

use crate::low::{Body, Call, Callee, Module, Op, Symbol, Terminator, Val};
use cranelift_entity::{EntitySet, SecondaryMap};

/// The others only hand it on, if that, so their callers need not have one.
pub(crate) fn users(module: &Module) -> EntitySet<Symbol> {
    let (mut pending, mut callers) = (Vec::new(), SecondaryMap::<Symbol, Vec<Symbol>>::new());
    for &function in &module.order {
        match module.body(function).and_then(|body| receivers(module, body)) {
            Some(callees) => callees.into_iter().for_each(|it| callers[it].push(function)),
            None => pending.push(function),
        }
    }
    let mut users = EntitySet::new();
    while let Some(user) = pending.pop() {
        users.insert(user);
        pending.append(&mut callers[user]);
    }
    users
}

/// The functions that `body` hands its context to, unless it uses that in any other way.
fn receivers(module: &Module, body: &Body) -> Option<Vec<Symbol>> {
    let (context, mut receivers) = (*body.parameters().first()?, Vec::new());
    let mut only_hands_on = |call: Option<&Call>, mut operands: &[Val]| {
        if let Some(&Call { callee: Callee::Direct(callee), .. }) = call
            && module.body(callee).is_some()
            && operands.first() == Some(&context)
        {
            receivers.push(callee);
            operands = &operands[1..];
        }
        (!operands.contains(&context)).then_some(())
    };
    for block in body.blocks.values() {
        for inst in &block.insts {
            let call = if let Op::Call(call) = inst.op { Some(&body.calls[call]) } else { None };
            only_hands_on(call, &inst.operands)?;
        }
        match &block.terminator {
            Terminator::TailCall(call, operands) => {
                only_hands_on(Some(&body.calls[*call]), operands)?
            }
            other => other.uses().all(|value| value != context).then_some(())?,
        }
    }
    Some(receivers)
}
