//! Cuts a large LLVM module into units that threads can compile apart.
//!
//! The cuts depend on the module alone, so the output does not depend on the threads.

use crate::Error;
use inkwell::{
    GlobalVisibility,
    context::Context,
    llvm_sys::{bit_reader::LLVMGetBitcodeModuleInContext2, core},
    module::{Linkage, Module},
    values::{AsValueRef, FunctionValue},
};
use rustc_hash::FxHashSet;
use std::{
    num::NonZeroUsize,
    ops::Range,
    panic,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

/// A unit has at least this many instructions: it reads all declarations and data again.
const UNIT_INSTRUCTIONS: usize = 12_000;
const MOST_UNITS: usize = 16;
/// Some of LLVM's passes recurse through a function.
const STACK_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub(super) enum Unit {
    /// These positions among the module's functions.
    Code(Range<usize>),
    Data,
}

fn size(function: FunctionValue) -> usize {
    function.get_basic_block_iter().map(|block| block.get_instructions().count()).sum()
}

/// How many units the code deserves. A power of two keeps most machines evenly busy.
pub(super) fn count(module: &Module) -> usize {
    let instructions: usize = module.get_functions().map(size).sum();
    1 << (instructions / UNIT_INSTRUCTIONS).clamp(1, MOST_UNITS).ilog2()
}

/// Up to `count` runs of functions of about equal size, in order, and then the data.
pub(super) fn cut(module: &Module, count: usize) -> Vec<Unit> {
    let sizes: Vec<_> = module.get_functions().map(size).collect();
    let total: usize = sizes.iter().sum();
    let (mut units, mut start, mut taken, mut shares) = (Vec::new(), 0, 0, 0);
    for (index, size) in sizes.into_iter().enumerate() {
        taken += size;
        if taken * count / total > shares {
            units.push(Unit::Code(start..index + 1));
            (start, shares) = (index + 1, taken * count / total);
        }
    }
    units.push(Unit::Data);
    units
}

/// Lets every unit refer to the module's internal symbols, and returns their names.
pub(super) fn share_symbols(module: &Module) -> FxHashSet<Vec<u8>> {
    let functions = module.get_functions().map(FunctionValue::as_global_value);
    let internal = functions
        .chain(module.get_globals())
        .filter(|global| matches!(global.get_linkage(), Linkage::Internal | Linkage::Private));
    let shared = internal.enumerate().map(|(index, global)| {
        // LLVM's passes choose names of their own, such as `.str`, which a later one may repeat.
        if !global.get_name().to_bytes().starts_with(b"mw.") {
            global.set_name(&format!("mw..{index}"));
        }
        global.set_linkage(Linkage::External);
        global.set_visibility(GlobalVisibility::Hidden);
        global.get_name().to_bytes().to_vec()
    });
    shared.collect()
}

/// Runs `work` while no global leads to another. LLVM's call graph walks all the data that each
/// function can reach, which is most of it for most functions.
pub(super) fn with_data_unlinked<T>(module: &Module, work: impl FnOnce() -> T) -> T {
    let defined = module.get_globals().filter_map(|it| Some((it, it.get_initializer()?)));
    let defined: Vec<_> = defined.filter(|(global, _)| !global.is_constant()).collect();
    // The functions in the data must still count as having their address taken.
    let holders = Vec::from_iter(defined.into_iter().map(|(global, contents)| {
        let holder = module.add_global(contents.get_type(), None, "");
        holder.set_initializer(&contents);
        global.set_initializer(&contents.get_type().const_zero());
        (global, holder)
    }));
    let result = work();
    for (global, holder) in holders {
        global.set_initializer(&holder.get_initializer().expect("it was given one above"));
        // SAFETY: nothing refers to the holder.
        unsafe { holder.delete() };
    }
    result
}

/// Reads the unit's own functions out of `bitcode`. Whatever else is defined there is marked
/// `available_externally`, for the pass `elim-avail-extern` to make a declaration of it.
pub(super) fn read<'c>(
    context: &'c Context,
    bitcode: &'c [u8],
    unit: &Unit,
) -> Result<Module<'c>, Error> {
    // SAFETY: the module owns the buffer, and the bytes outlive both.
    let module = unsafe {
        let (start, mut module) = (bitcode.as_ptr().cast(), std::ptr::null_mut());
        let buffer =
            core::LLVMCreateMemoryBufferWithMemoryRange(start, bitcode.len(), c"".as_ptr(), 0);
        if LLVMGetBitcodeModuleInContext2(context.raw(), buffer, &mut module) != 0 {
            return Err(Error::Internal("LLVM cannot read its own bitcode".into()));
        }
        Module::new(module)
    };
    // SAFETY: all of these belong to the module. Running a function through no passes is the only
    // way in which the C API reads a single body.
    unsafe {
        let reader = core::LLVMCreateFunctionPassManagerForModule(module.as_mut_ptr());
        for (index, function) in module.get_functions().enumerate() {
            if matches!(unit, Unit::Code(own) if own.contains(&index)) {
                core::LLVMRunFunctionPassManager(reader, function.as_value_ref());
            } else if !function.as_global_value().is_declaration() {
                function.set_linkage(Linkage::AvailableExternally);
            }
        }
        core::LLVMDisposePassManager(reader);
    }
    Ok(module)
}

/// Leaves the data to its own unit. The contents of constants stay known.
pub(super) fn drop_data(module: &Module) {
    for global in module.get_globals().filter(|global| !global.is_declaration()) {
        if global.is_constant() {
            global.set_linkage(Linkage::AvailableExternally);
        } else {
            // SAFETY: a global without contents is a declaration.
            unsafe { core::LLVMSetInitializer(global.as_value_ref(), std::ptr::null_mut()) };
            global.set_linkage(Linkage::External);
        }
    }
}

/// The result for each unit, in order.
pub(super) fn compile_all<T: Send>(
    units: &[Unit],
    threads: Option<NonZeroUsize>,
    compile: impl Fn(&Unit) -> T + Sync,
) -> Vec<T> {
    let threads = threads.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
    let next = AtomicUsize::new(0);
    let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < units.len());
    let work = || Vec::from_iter(std::iter::from_fn(take).map(|it| (it, compile(&units[it]))));
    let mut results = thread::scope(|scope| {
        // If a thread cannot start, the others do its share.
        let start = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let helpers: Vec<_> = (1..threads.min(units.len())).flat_map(start).collect();
        let mut results = work();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
