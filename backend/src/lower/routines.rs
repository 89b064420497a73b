//! The internal functions of the LLVM module: their names, prototypes and attributes.

use super::{Unit, code::Code};
use crate::{Architecture, FuncId, ir};
use indexmap::IndexMap;
use inkwell::{
    AddressSpace,
    attributes::{Attribute, AttributeLoc},
    module::Linkage,
    types::{BasicMetadataTypeEnum, BasicType, BasicTypeEnum, FunctionType, PointerType},
    values::FunctionValue,
};
use milkwood_runtime::abi::context;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::ffi::CString;

/// LLVM's numbers for calling conventions.
pub(super) const C_CONVENTION: u32 = 0;
const FAST: u32 = 8;
const PRESERVE_MOST: u32 = 14;

/// Each but `BlockBody` takes the context first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Routine {
    Body(FuncId),
    /// What a call of the function as an object runs.
    Entry(FuncId),
    /// `(site, value, detail)`.
    Signal,
    /// `(site)`: the same with neither a value nor a detail.
    SignalPlain,
    /// `(site)`: signals what a service has left in the context.
    SignalFailure,
    /// `(bytes, place) -> object`.
    Allocate,
    /// `(object, address, count)`.
    Remember,
    /// `(address, count, word)`.
    Fill,
    /// The entry of every exit function.
    Exit,
    /// `(record)`: what `mw_catch` calls.
    BlockBody,
    /// The entry that asks the runtime for a method.
    Resolve,
    /// The entry that looks up the class of this argument.
    Probe(usize),
}

#[derive(Default)]
pub(super) struct Routines<'c> {
    declared: IndexMap<Routine, Declared<'c>, FxBuildHasher>,
    defined: usize,
}

struct Declared<'c> {
    function: FunctionValue<'c>,
    uses_context: bool,
    /// Those that hand their context on to it.
    callers: Vec<Routine>,
}

/// A name that neither C nor LLVM reserves, and that every assembler can quote. LLVM numbers the
/// ones that collide.
pub(super) fn internal_name(name: &str, suffix: &str) -> String {
    let is_awkward = |c: char| c.is_control() || matches!(c, '"' | '\\' | '@');
    format!("mw.{}{suffix}", name.replace(is_awkward, "_"))
}

impl<'c> Unit<'c> {
    pub(super) fn routine(&mut self, routine: Routine) -> FunctionValue<'c> {
        if let Some(declared) = self.routines.declared.get(&routine) {
            return declared.function;
        }
        let function = self.declare(routine);
        let declared = Declared { function, uses_context: false, callers: Vec::new() };
        self.routines.declared.insert(routine, declared);
        function
    }

    fn declare(&mut self, routine: Routine) -> FunctionValue<'c> {
        let name_of =
            |function, suffix| internal_name(&self.module.functions[function].name, suffix);
        let helper = |name: &str, parameters, result: bool| {
            let result = result.then_some(self.word_type.into());
            (internal_name("", &format!(".{name}")), self.words_prototype(parameters, result))
        };
        let uniform = |name: &str| (helper(name, 0, false).0, self.uniform_prototype());
        let (name, prototype) = match routine {
            Routine::Body(function) => (name_of(function, ""), self.body_prototype(function)),
            Routine::Entry(function) => (name_of(function, ".entry"), self.uniform_prototype()),
            Routine::Signal => helper("signal", 3, false),
            Routine::SignalPlain => helper("signal-plain", 1, false),
            Routine::SignalFailure => helper("signal-failure", 1, false),
            Routine::Allocate => helper("allocate", 2, true),
            Routine::Remember => helper("remember", 3, false),
            Routine::Fill => helper("fill", 3, false),
            Routine::Exit => uniform("exit"),
            Routine::BlockBody => {
                (uniform("block").0, self.pair_type().fn_type(&[self.word_type.into()], false))
            }
            Routine::Resolve => uniform("resolve"),
            Routine::Probe(position) => uniform(&format!("probe{position}")),
        };
        let function = self.llvm.add_function(&name, prototype, Some(Linkage::Internal));
        function.set_call_conventions(self.convention_of(routine));
        self.add_common_attributes(function);
        let attributes: &[&str] = match routine {
            Routine::Signal | Routine::SignalPlain | Routine::SignalFailure => {
                &["cold", "noreturn"]
            }
            Routine::Allocate => &["cold"],
            Routine::Body(function) if self.has_one_wrapper(function) => &["alwaysinline"],
            _ => &[],
        };
        for name in attributes {
            function.add_attribute(AttributeLoc::Function, self.attribute(name, 0));
        }
        if routine != Routine::BlockBody {
            function.get_params()[0].set_name("context");
            self.context_attribute()
                .inspect(|&it| function.add_attribute(AttributeLoc::Param(0), it));
        }
        function
    }

    /// Whether only its entry or its export calls it.
    fn has_one_wrapper(&self, function: FuncId) -> bool {
        self.optimising()
            && !self.graph.is_called_directly(function)
            && self.graph.stack_margin(Some(function)) == 0
            && self.module.functions[function].class.is_some()
                != (self.module.functions[function].linkage == ir::Linkage::Export)
    }

    fn convention_of(&self, routine: Routine) -> u32 {
        use Architecture::{AArch64, X86_64};
        // A slow path that keeps the registers costs its fast path no spills. `preserve_all` is
        // wrong with AVX, where LLVM ends such a function with `vzeroupper`.
        match (routine, self.options.target.architecture()) {
            (Routine::Body(function), _) if !self.graph.is_in_tail_cycle(function) => FAST,
            (Routine::Allocate | Routine::Remember, X86_64 | AArch64) => PRESERVE_MOST,
            _ => C_CONVENTION,
        }
    }

    pub(super) fn add_common_attributes(&self, function: FunctionValue<'c>) {
        function.add_attribute(AttributeLoc::Function, self.attribute("nounwind", 0));
        if self.options.debug_info {
            const ASYNCHRONOUS: u64 = 2;
            function.add_attribute(AttributeLoc::Function, self.attribute("uwtable", ASYNCHRONOUS));
        }
    }

    /// What puts the context in a callee-saved register. Unoptimised ARM code cannot tail-call so.
    pub(super) fn context_attribute(&self) -> Option<Attribute> {
        use Architecture::{AArch64, Arm, X86_64};
        // Open modules call each other whatever their levels, so there the level must not matter.
        let has_register = match self.options.target.architecture() {
            X86_64 | AArch64 => self.optimising() || self.module.is_open(),
            Arm => self.optimising() && !self.module.is_open(),
            _ => false,
        };
        has_register.then(|| self.attribute("swiftself", 0))
    }

    pub(super) fn attribute(&self, name: &str, value: u64) -> Attribute {
        self.context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), value)
    }

    pub(super) fn pointer_type(&self) -> PointerType<'c> {
        self.context.ptr_type(AddressSpace::default())
    }

    /// A function of the context and `count` words.
    pub(super) fn words_prototype(
        &self,
        count: usize,
        result: Option<BasicTypeEnum<'c>>,
    ) -> FunctionType<'c> {
        let mut parameters = vec![self.word_type.into(); 1 + count];
        parameters[0] = self.pointer_type().into();
        self.prototype(&parameters, result, false)
    }

    pub(super) fn prototype(
        &self,
        parameters: &[BasicMetadataTypeEnum<'c>],
        result: Option<BasicTypeEnum<'c>>,
        variadic: bool,
    ) -> FunctionType<'c> {
        match result {
            Some(result) => result.fn_type(parameters, variadic),
            None => self.context.void_type().fn_type(parameters, variadic),
        }
    }

    /// Returns whether there was one.
    pub(super) fn define_next_routine(&mut self) -> bool {
        let index = self.routines.defined;
        let Some((&routine, declared)) = self.routines.declared.get_index(index) else {
            return false;
        };
        let function = declared.function;
        self.routines.defined += 1;
        self.describe_routine(routine, function);
        let mut code = Code::new(self, function);
        match routine {
            Routine::Body(function) => code.define_body(function),
            Routine::Entry(function) => code.define_entry(function),
            Routine::Signal => code.define_signal(),
            Routine::SignalPlain => code.define_plain_signal(),
            Routine::SignalFailure => code.define_failure_signal(),
            Routine::Allocate => code.define_allocate(),
            Routine::Remember => code.define_remember(),
            Routine::Fill => code.define_fill(),
            Routine::Exit => code.define_exit(),
            Routine::BlockBody => code.define_block_body(),
            Routine::Resolve => code.define_resolve(),
            Routine::Probe(position) => code.define_probe(position),
        }
        let Code { uses_context, callees, .. } = code;
        self.routines.declared[index].uses_context = uses_context;
        for callee in callees {
            self.routines.declared[&callee].callers.push(routine);
        }
        true
    }

    /// Extends the use of the context from each routine to its callers.
    pub(super) fn settle_context_use(&mut self) {
        let declared = &mut self.routines.declared;
        let mut pending: Vec<_> = declared.keys().copied().collect();
        pending.retain(|routine| declared[routine].uses_context);
        while let Some(routine) = pending.pop() {
            for caller in std::mem::take(&mut declared[&routine].callers) {
                if !std::mem::replace(&mut declared[&caller].uses_context, true) {
                    pending.push(caller);
                }
            }
        }
        let readable = u64::from(context::BUFFER * self.word.bytes());
        let facts = [("dereferenceable", readable), ("align", self.word.bytes().into())];
        for (routine, declared) in &self.routines.declared {
            if declared.uses_context && matches!(routine, Routine::Body(_)) {
                for (name, value) in facts {
                    declared
                        .function
                        .add_attribute(AttributeLoc::Param(0), self.attribute(name, value));
                }
            }
        }
    }

    /// A wrapper stands for the body that is to be inlined into it.
    pub(super) fn sources(&self) -> FxHashMap<CString, FuncId> {
        let mut sources = FxHashMap::default();
        for (&routine, declared) in &self.routines.declared {
            let (Routine::Body(function) | Routine::Entry(function)) = routine else { continue };
            let (data, is_inlined) =
                (&self.module.functions[function], self.has_one_wrapper(function));
            if is_inlined || routine == Routine::Body(function) {
                sources.insert(declared.function.get_name().into(), function);
            }
            if is_inlined && data.linkage == ir::Linkage::Export {
                sources.extend(CString::new(&*data.name).map(|name| (name, function)));
            }
        }
        sources
    }

    pub(super) fn needs_context(&self, function: FuncId) -> bool {
        self.routines.declared[&Routine::Body(function)].uses_context
    }
}
