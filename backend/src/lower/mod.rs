//! From a prepared module to LLVM IR. `docs/runtime-abi.md` describes the code that results.
//!
//! Everything is emitted on demand, starting from the exports: asking for a routine or a constant
//! declares it and queues its contents.

mod allocation;
mod bases;
mod body;
mod call_graph;
mod calls;
mod classes;
mod code;
mod convention;
mod data;
mod debug;
mod dispatch;
mod emitter;
mod entries;
mod errors;
mod exits;
mod foreign;
mod forms;
mod indices;
mod memory;
mod packed;
mod parts;
mod records;
mod routines;
mod slots;
mod statics;
mod type_tests;
mod values;

pub(crate) use records::MODULE_RECORD;

use crate::{
    Diagnostic, FuncId, Level, Module, Options, WordSize, ir::Linkage, optimise::Prepared,
};
use call_graph::CallGraph;
use classes::Classes;
use inkwell::{builder::Builder, context::Context, types::IntType, values::IntValue};
use rustc_hash::FxHashMap;
use std::ffi::CString;

/// The LLVM module under construction.
struct Unit<'c> {
    context: &'c Context,
    llvm: inkwell::module::Module<'c>,
    builder: Builder<'c>,
    module: &'c Module,
    options: &'c Options,
    word: WordSize,
    word_type: IntType<'c>,
    classes: Classes<'c>,
    graph: CallGraph,
    routines: routines::Routines<'c>,
    data: data::Data<'c>,
    records: records::Records<'c>,
    sharing: parts::Sharing<'c>,
    tags: memory::Tags<'c>,
    refusal: Option<Diagnostic>,
    debug: Option<debug::Debug<'c>>,
}

pub(crate) struct Lowered<'c> {
    pub llvm: inkwell::module::Module<'c>,
    /// The host's function that each symbol runs, for backtraces.
    pub sources: FxHashMap<CString, FuncId>,
}

pub(crate) fn lower<'c>(
    context: &'c Context,
    prepared: &'c Prepared,
    options: &'c Options,
) -> Result<Lowered<'c>, Diagnostic> {
    let (module, word) = (&prepared.module, options.target.word_size());
    let mut unit = Unit {
        context,
        llvm: options.target.llvm_module(context, "milkwood"),
        builder: context.create_builder(),
        module,
        options,
        word,
        word_type: match word {
            WordSize::Bits32 => context.i32_type(),
            WordSize::Bits64 => context.i64_type(),
        },
        classes: Classes::new(prepared, word),
        graph: CallGraph::new(prepared, options.level),
        routines: Default::default(),
        data: Default::default(),
        records: Default::default(),
        sharing: Default::default(),
        tags: Default::default(),
        refusal: None,
        debug: None,
    };
    unit.begin_debug_info();
    unit.emit_all();
    unit.end_debug_info();
    let sources = unit.sources();
    unit.refusal.map_or(Ok(Lowered { llvm: unit.llvm, sources }), Err)
}

impl<'c> Unit<'c> {
    fn emit_all(&mut self) {
        let module = self.module;
        self.declare_shared();
        module.startup.functions().for_each(|function| _ = self.constant_bits(function));
        for (array, _) in module.globals.iter().filter(|(_, it)| it.linkage == Linkage::Export) {
            self.array(array);
        }
        let exports = module.functions.iter().filter(|(_, it)| it.linkage == Linkage::Export);
        let exports: Vec<_> = exports.map(|(function, _)| function).collect();
        for &function in &exports {
            self.c_function(function);
            self.routine(routines::Routine::Body(function));
        }
        self.drain();
        // Only now is it known which exports can do without a context.
        self.settle_context_use();
        exports.into_iter().for_each(|function| self.define_export(function));
        self.drain();
        self.define_records();
    }

    fn drain(&mut self) {
        while self.define_next_routine() || self.define_next_datum() {}
    }

    fn optimising(&self) -> bool {
        self.options.level == Level::O2
    }

    fn word(&self, bits: impl Into<u64>) -> IntValue<'c> {
        self.word_type.const_int(bits.into() & (u64::MAX >> (64 - self.word.bits())), false)
    }
}
