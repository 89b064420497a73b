//! Lets the functions of one code generator call those of the other.
//!
//! The two agree only on the C convention without a pinned parameter. So a direct call that crosses
//! goes to a *bridge* of that kind, which belongs to the callee's generator and calls it. A frame
//! would not do for [`Convention::Tail`], which the quick generator adapts by itself.

use crate::low::{
    Builder, Call, Callee, Convention, Definition, Effects, Function, Linkage, Module, Purpose,
    Signature, Symbol, Terminator,
};
use cranelift_entity::EntitySet;
use milkwood_runtime::abi::call_sites::{FOR_CALLER, SILENT};
use rustc_hash::FxHashMap;

/// `quick` are the functions of one generator, and gets its bridges.
pub(crate) fn run(module: &mut Module, quick: &mut EntitySet<Symbol>) {
    let mut bridges = FxHashMap::default();
    for caller in module.order.clone() {
        let calls = module.body(caller).expect("the order lists what has a body").calls.iter();
        let crossing = Vec::from_iter(calls.filter_map(|(id, call)| {
            let Callee::Direct(callee) = call.callee else { return None };
            let crosses =
                module.body(callee).is_some() && quick.contains(callee) != quick.contains(caller);
            (crosses && needs_bridge(&module[call.signature])).then_some((id, callee))
        }));
        for (id, callee) in crossing {
            let bridge = *bridges.entry(callee).or_insert_with(|| add_bridge(module, callee));
            quick.extend(quick.contains(callee).then_some(bridge));
            let signature = module.function(bridge).expect("it is a function").signature;
            let body = module.function_mut(caller).and_then(|it| it.body.as_mut());
            let call = &mut body.expect("the order lists what has a body").calls[id];
            (call.callee, call.signature) = (Callee::Direct(bridge), signature);
        }
    }
}

fn needs_bridge(signature: &Signature) -> bool {
    match signature.convention {
        Convention::C => signature.parameters.iter().any(|it| it.purpose == Purpose::Pinned),
        Convention::Fast | Convention::PreserveMost => true,
        Convention::Tail => false,
    }
}

fn add_bridge(module: &mut Module, callee: Symbol) -> Symbol {
    let function = module.function(callee).expect("it is a function");
    let Function { signature, is_cold, never_returns, .. } = *function;
    let plain =
        Signature::new(module[signature].parameter_types(), module[signature].result_types());
    // If the callee says that its caller has no site, that now holds for the caller of the bridge.
    let mut sites =
        function.body.iter().flat_map(|body| body.calls.values()).filter_map(|it| it.site);
    let site = Some(if sites.any(|site| site & FOR_CALLER != 0) { FOR_CALLER } else { SILENT });

    let mut builder = Builder::new(plain.parameter_types());
    let (arguments, results) =
        (builder.body.parameters().to_vec(), Vec::from_iter(plain.result_types()));
    let call = Call { callee: Callee::Direct(callee), signature, effects: Effects::Collects, site };
    let results = builder.call(call, &arguments, &results);
    builder.end(if never_returns { Terminator::Unreachable } else { Terminator::Return(results) });

    let (name, body) = (format!("{}.bridge", module[callee].name), Some(builder.body.into()));
    let bridge =
        Function { body, is_cold, never_returns, ..Function::new(module.signature(plain)) };
    let bridge = module.add(name, Linkage::Internal, Definition::Function(bridge));
    module.order.push(bridge);
    bridge
}
