//! From a prepared module to the low IR. `docs/runtime-abi.md` describes the code that results.
//!
//! Everything is emitted on demand, starting from the exports: asking for a routine or a constant
//! declares it and queues its contents.
//!
//! | Folder | Job |
//! | --- | --- |
//! | `code` | The function under construction: blocks, memory, templates and shared routines |
//! | `body` | The walk over a host's function |
//! | `calls` | Conventions, entries, dispatch, multiple values, exits, coroutines and errors |
//! | `objects` | Allocation, slots and tests of classes |
//! | `data` | Constants, variables, and the tables that the runtime reads |
//! | `foreign` | Calls to and from C |
//! | `resident` | Units for a program that is already running |
//! | `debug` | What a debugger is told |

mod body;
mod calls;
mod code;
mod data;
mod debug;
mod foreign;
mod objects;
mod parts;
pub(crate) mod resident;

use crate::{
    Diagnostic, FuncId, Options, WordSize,
    ir::{Linkage, Module},
    low::{self, Symbol, Word, passes},
    optimise::Prepared,
};
use calls::call_graph::CallGraph;
use code::{
    memory,
    routines::{self, Routine},
};
use data::records;
use objects::{class_sets, classes::Classes};
use rustc_hash::FxHashMap;

/// What makes the machine code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Consumer {
    /// LLVM, but perhaps not for the cold functions.
    Llvm,
    Quick,
    /// Another compiler, with passes of its own.
    OtherPipeline,
}

/// The low module under construction.
struct Unit<'c> {
    low: low::Module,
    module: &'c Module,
    options: &'c Options,
    consumer: Consumer,
    word: WordSize,
    /// Whether several threads may run the code.
    is_threaded: bool,
    classes: &'c Classes<'c>,
    graph: &'c CallGraph,
    routines: routines::Routines,
    data: data::Data,
    records: records::Records,
    /// What the linker knows by name.
    externals: FxHashMap<(Box<str>, low::Linkage), Symbol>,
    /// The ways in which each C function is called while the thread is away.
    departures: FxHashMap<low::Callee, Vec<foreign::Departure>>,
    /// How many places signal.
    signals: usize,
    class_sets: class_sets::ClassSets,
    tables: records::Tables,
    regions: FxHashMap<memory::Region, low::Region>,
    /// Present if the module is resident.
    site: Option<resident::Site<'c>>,
    refusal: Option<Diagnostic>,
    debug: Option<debug::Debug<'c>>,
}

pub(crate) fn lower(
    prepared: &Prepared,
    options: &Options,
    consumer: Consumer,
) -> Result<low::Module, Diagnostic> {
    let (module, word) = (&prepared.module, options.target.word_size());
    let (classes, graph) = (
        Classes::new(prepared, word),
        CallGraph::new(module, &prepared.instantiated, options.level),
    );
    let mut unit = Unit::new(module, options, consumer, (&classes, &graph));
    unit.is_threaded = prepared.is_threaded;
    unit.declare_roots();
    unit.define_code();
    unit.define_records();
    unit.finish()
}

impl<'c> Unit<'c> {
    fn new(
        module: &'c Module,
        options: &'c Options,
        consumer: Consumer,
        (classes, graph): (&'c Classes<'c>, &'c CallGraph),
    ) -> Self {
        let word = options.target.word_size();
        Self {
            low: low::Module::new(word),
            module,
            options,
            consumer,
            word,
            is_threaded: options.shared_heap,
            classes,
            graph,
            routines: Default::default(),
            data: Default::default(),
            records: Default::default(),
            externals: Default::default(),
            departures: Default::default(),
            signals: 0,
            class_sets: Default::default(),
            tables: Default::default(),
            regions: Default::default(),
            site: None,
            refusal: None,
            debug: options.debug_info.then(|| debug::Debug::new(module, options)),
        }
    }

    fn define_code(&mut self) {
        self.drain();
        self.define_exports();
        self.drain();
    }

    fn finish(mut self) -> Result<low::Module, Diagnostic> {
        self.end_debug_info();
        let will_be_optimised = self.optimising() || self.consumer == Consumer::OtherPipeline;
        let (has_heap, Self { mut low, refusal, .. }) = (self.has_heap(), self);
        refusal.map_or(Ok(()), Err)?;
        for symbol in low.order.clone().into_iter().filter(|_| has_heap) {
            let body = low.function_mut(symbol).and_then(|function| function.body.as_mut());
            passes::bases::run(body.expect("the order lists what has a body"), will_be_optimised);
        }
        Ok(low)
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

    /// Only with all the bodies is it known which exports can do without a context.
    fn define_exports(&mut self) {
        let users = passes::context::users(&self.low);
        self.describe_contexts(&users);
        for function in self.exports() {
            let body = self.routine(Routine::Body(function));
            self.define_export(function, users.contains(body));
        }
    }

    fn exports(&self) -> impl Iterator<Item = FuncId> + use<'c> {
        let exports = self.module.functions.iter().filter(|(_, it)| it.linkage == Linkage::Export);
        exports.map(|(function, _)| function)
    }

    fn drain(&mut self) {
        while self.define_next_routine() || self.define_next_datum() {}
    }

    /// Whether the host's code tests the poll word, in its loops too.
    fn polls(&self) -> bool {
        self.options.interruptible || self.is_threaded
    }

    fn optimising(&self) -> bool {
        self.options.level.optimises()
    }

    fn word(&self, bits: impl Into<u64>) -> Word {
        Word::Bits(bits.into() & self.word.mask())
    }
}
