//! From a prepared module to LLVM IR. `docs/runtime-abi.md` describes the code that results.
//!
//! Everything is emitted on demand, starting from the exports: asking for a routine or a constant
//! declares it and queues its contents. A large module becomes several *units*, each an LLVM module
//! in a context of its own, so that threads can compile some while the next is being made.

mod allocation;
mod arrays;
mod bases;
mod body;
mod call_graph;
mod calls;
mod class_ids;
mod class_sets;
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
mod fragments;
mod frames;
mod indices;
mod ledger;
mod matching;
mod memory;
mod optionals;
mod packed;
mod parts;
mod records;
mod routines;
mod slots;
mod statics;
mod type_tests;
mod values;

use crate::{
    Diagnostic, FuncId, Level, Module, Options, WordSize, ir::Linkage, optimise::Prepared,
};
use call_graph::CallGraph;
use classes::Classes;
use inkwell::{
    builder::Builder,
    context::Context,
    types::IntType,
    values::{FunctionValue, IntValue},
};
use ledger::Ledger;
use routines::Routine;
use std::sync::{Mutex, PoisonError};

/// A module is cut into units if it has this many instructions and blocks.
const SIZE_TO_CUT: usize = crate::threshold(1500);
/// What a function costs LLVM over and above its body, in the same measure.
const FUNCTION_SIZE: usize = 6;
/// A unit takes no further routine once it has made as many LLVM values as the module's size, or
/// this many. Each instruction makes several.
const MOST_UNIT_VALUES: usize = crate::threshold(12_000);

/// A module whose units are being made.
pub(crate) struct Lowering<'m> {
    module: &'m Module,
    options: &'m Options,
    classes: Classes<'m>,
    graph: CallGraph,
    /// How many LLVM values fill a unit, if the module is cut.
    unit_values: Option<usize>,
    /// Absent once the last unit has been made.
    ledger: Mutex<Option<Ledger>>,
}

/// The LLVM module under construction.
struct Unit<'c> {
    context: &'c Context,
    llvm: inkwell::module::Module<'c>,
    builder: Builder<'c>,
    module: &'c Module,
    options: &'c Options,
    word: WordSize,
    word_type: IntType<'c>,
    classes: &'c Classes<'c>,
    graph: &'c CallGraph,
    /// Whether there may be other units.
    is_cut: bool,
    ledger: Ledger,
    globals: ledger::Globals<'c>,
    /// How many LLVM values its routines have made.
    size: usize,
    /// How many places in them signal.
    signals: usize,
    class_sets: class_sets::ClassSets,
    tables: records::Tables<'c>,
    tags: memory::Tags<'c>,
    /// The routines that it defines.
    defined: Vec<(Routine, FunctionValue<'c>)>,
    refusal: Option<Diagnostic>,
    debug: Option<debug::Debug<'c>>,
}

/// One unit. It lacks only its [table of frames](Self::add_frame_table).
pub(crate) struct Lowered<'c> {
    pub llvm: inkwell::module::Module<'c>,
    /// Its position among the units.
    pub number: usize,
    /// The symbols that it defines and has made global only for the sake of other units.
    pub internal: Vec<String>,
    whole: &'c Lowering<'c>,
    word_type: IntType<'c>,
    sources: frames::Sources,
}

impl<'m> Lowering<'m> {
    pub fn new(prepared: &'m Prepared, options: &'m Options, may_cut: bool) -> Self {
        let module = &prepared.module;
        let bodies = module.functions.values().filter_map(|function| function.body.as_ref());
        let size: usize = bodies.map(|body| body.size() + FUNCTION_SIZE).sum();
        Self {
            module,
            options,
            classes: Classes::new(prepared, options.target.word_size()),
            graph: CallGraph::new(prepared, options.level),
            unit_values: (may_cut && size >= SIZE_TO_CUT).then_some(size.min(MOST_UNIT_VALUES)),
            ledger: Mutex::new(Some(Ledger::default())),
        }
    }

    /// Whether there may be more than one unit.
    pub fn is_cut(&self) -> bool {
        self.unit_values.is_some()
    }

    /// Threads take turns here, and what each unit holds does not depend on which one makes it.
    pub fn next_unit<'c>(
        &'c self,
        context: &'c Context,
    ) -> Result<Option<Lowered<'c>>, Diagnostic> {
        // After a panic or a refusal, the ledger is gone.
        let mut turn = self.ledger.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(ledger) = turn.take() else { return Ok(None) };
        let _span = tracing::info_span!("lower").entered();
        let mut unit = Unit::new(self, context, ledger);
        unit.begin_debug_info();
        let is_last = unit.fill(self.unit_values.unwrap_or(usize::MAX));
        unit.end_debug_info();
        let (sources, Unit { llvm, word_type, mut ledger, globals, refusal, .. }) =
            (unit.sources(), unit);
        refusal.map_or(Ok(()), Err)?;
        let number = ledger.units;
        ledger.units += 1;
        *turn = (!is_last).then_some(ledger);
        Ok(Some(Lowered {
            llvm,
            number,
            internal: globals.internal,
            whole: self,
            word_type,
            sources,
        }))
    }
}

impl<'c> Unit<'c> {
    fn new(lowering: &'c Lowering<'c>, context: &'c Context, ledger: Ledger) -> Self {
        let (options, word) = (lowering.options, lowering.options.target.word_size());
        Self {
            context,
            llvm: options.target.llvm_module(context, "milkwood"),
            builder: context.create_builder(),
            module: lowering.module,
            options,
            word,
            word_type: match word {
                WordSize::Bits32 => context.i32_type(),
                WordSize::Bits64 => context.i64_type(),
            },
            classes: &lowering.classes,
            graph: &lowering.graph,
            is_cut: lowering.is_cut(),
            ledger,
            globals: Default::default(),
            size: 0,
            signals: 0,
            class_sets: Default::default(),
            tables: Default::default(),
            tags: Default::default(),
            defined: Vec::new(),
            refusal: None,
            debug: None,
        }
    }

    /// Returns whether nothing is left for a further unit.
    fn fill(&mut self, limit: usize) -> bool {
        if self.ledger.units == 0 {
            self.declare_roots();
        }
        // A datum is defined in the first unit that names it.
        while (self.size < limit && self.define_next_routine()) || self.define_next_datum() {}
        let is_last = !self.ledger.routines.any_pending();
        if is_last && self.refusal.is_none() {
            // Only now is it known which exports can do without a context.
            self.exports().for_each(|function| self.define_export(function));
            self.drain();
            self.define_records();
        }
        self.describe_contexts();
        is_last
    }

    fn declare_roots(&mut self) {
        let module = self.module;
        self.declare_shared();
        module.startup.functions().for_each(|function| _ = self.constant_bits(function));
        for (array, _) in module.globals.iter().filter(|(_, it)| it.linkage == Linkage::Export) {
            self.array(array);
        }
        self.exports().for_each(|function| _ = self.routine(Routine::Body(function)));
    }

    fn exports(&self) -> impl Iterator<Item = FuncId> + use<'c> {
        let exports = self.module.functions.iter().filter(|(_, it)| it.linkage == Linkage::Export);
        exports.map(|(function, _)| function)
    }

    fn drain(&mut self) {
        while self.define_next_routine() || self.define_next_datum() {}
    }

    fn optimising(&self) -> bool {
        self.options.level == Level::O2
    }

    fn word(&self, bits: impl Into<u64>) -> IntValue<'c> {
        self.word_type.const_int(bits.into() & self.word.mask(), false)
    }
}
