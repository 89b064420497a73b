//! The standard primitives, one file per family.

mod arithmetic;
mod bits;
mod boxes;
mod call;
mod collector;
mod compare;
mod coroutine;
mod division;
mod ffi;
mod float;
mod memory;
mod object;
mod shift;
mod string;
mod system;
mod thread;
mod types;
mod vector;

use crate::Descriptor;

pub(crate) fn all() -> impl Iterator<Item = Descriptor> {
    let families = [
        ("compare", compare::primitives()),
        ("bits", bits::primitives()),
        ("arithmetic", arithmetic::primitives()),
        ("shift", shift::primitives()),
        ("division", division::primitives()),
        ("float", float::primitives()),
        ("box", boxes::primitives()),
        ("object", object::primitives()),
        ("vector", vector::primitives()),
        ("string", string::primitives()),
        ("type", types::primitives()),
        ("call", call::primitives()),
        ("memory", memory::primitives()),
        ("ffi", ffi::primitives()),
        ("collector", collector::primitives()),
        ("system", system::primitives()),
        ("thread", thread::primitives()),
        ("coroutine", coroutine::primitives()),
    ];
    families.into_iter().flat_map(|(family, members)| {
        members.into_iter().map(move |member| Descriptor { family, ..member })
    })
}
