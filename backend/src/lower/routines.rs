//! The internal functions of the LLVM module: their names, prototypes and attributes.

use super::{
    Unit,
    code::Code,
    convention::{Passing, UNIFORM_WORDS},
    fragments::Fragment,
    ledger::Symbol,
    optionals::Optionals,
};
use crate::{Architecture, FuncId, ir};
use inkwell::{
    AddressSpace,
    attributes::{Attribute, AttributeLoc},
    module::Linkage,
    types::{BasicMetadataTypeEnum, BasicType, BasicTypeEnum, FunctionType, PointerType},
    values::{AnyValue, FunctionValue},
};
use milkwood_runtime::abi::context;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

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
    /// `(callee, count word, own place)`: signals that an entry got too few or too many arguments.
    WrongCount,
    /// `(types, count word, arguments..., own place)`: checks the arguments of an entry.
    CheckTypes,
    Optionals(Optionals),
    Fragment(Fragment),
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
pub(super) struct Routines {
    declared: FxHashMap<Routine, Declared>,
    pending: VecDeque<Routine>,
}

struct Declared {
    symbol: Symbol,
    /// Whether it, or a callee that is defined so far, does.
    uses_context: bool,
    /// Those that hand their context on to it.
    callers: Vec<Routine>,
}

impl Routines {
    pub fn any_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    pub fn uses_context(&self, routine: Routine) -> bool {
        self.declared[&routine].uses_context
    }

    fn note_calls(&mut self, caller: Routine, uses_context: bool, callees: &[Routine]) {
        let is_user = uses_context || callees.iter().any(|&callee| self.uses_context(callee));
        let mut users = Vec::from_iter(is_user.then_some(caller));
        for callee in callees.iter().filter(|_| !is_user) {
            self.declared.entry(*callee).and_modify(|it| it.callers.push(caller));
        }
        while let Some(user) = users.pop().and_then(|it| self.declared.get_mut(&it)) {
            user.uses_context = true;
            users.append(&mut user.callers);
        }
    }
}

/// Describes the frame at every instruction, as profilers need.
pub(super) fn add_unwind_table(function: FunctionValue) {
    const ASYNCHRONOUS: u64 = 2;
    let (context, kind) = (function.get_type().get_context(), "uwtable");
    let attribute =
        context.create_enum_attribute(Attribute::get_named_enum_kind_id(kind), ASYNCHRONOUS);
    function.add_attribute(AttributeLoc::Function, attribute);
}

/// A name that neither C nor LLVM reserves, and that every assembler can quote. LLVM numbers the
/// ones that collide.
pub(super) fn internal_name(name: &str, suffix: &str) -> String {
    let is_awkward = |c: char| c.is_control() || matches!(c, '"' | '\\' | '@');
    format!("mw.{}{suffix}", name.replace(is_awkward, "_"))
}

impl<'c> Unit<'c> {
    pub(super) fn routine(&mut self, routine: Routine) -> FunctionValue<'c> {
        let known = self.ledger.routines.declared.get(&routine).map(|it| it.symbol);
        if let Some(global) = known.and_then(|symbol| self.declaration(symbol)) {
            return global.as_any_value_enum().into_function_value();
        }
        let function = self.declare(routine);
        if let Some(symbol) = known {
            self.redeclare(symbol, function.as_global_value());
        } else {
            let symbol = self.new_symbol(function.as_global_value());
            let declared = Declared { symbol, uses_context: false, callers: Vec::new() };
            self.ledger.routines.declared.insert(routine, declared);
            self.ledger.routines.pending.push_back(routine);
        }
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
            Routine::WrongCount => helper("wrong-count", 3, false),
            Routine::CheckTypes => helper("check-types", UNIFORM_WORDS + 1, false),
            Routine::Optionals(shape) => {
                let result = self.result_type(Passing::result_words(self, shape.results()));
                (uniform("optionals").0, self.words_prototype(Optionals::PARAMETERS, result))
            }
            Routine::Fragment(fragment) => {
                let (name, parameters, has_result) = fragment.shape();
                helper(name, parameters + 1, has_result)
            }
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
            Routine::Signal
            | Routine::SignalPlain
            | Routine::SignalFailure
            | Routine::WrongCount => &["cold", "noreturn"],
            Routine::Allocate => &["cold"],
            Routine::Body(function) if self.is_inlined(function) => &["alwaysinline"],
            _ => &[],
        };
        for name in attributes {
            function.add_attribute(AttributeLoc::Function, self.attribute(name, 0));
        }
        if let Routine::Entry(of) = routine {
            self.publish_entry(of, function);
        }
        if routine != Routine::BlockBody {
            function.get_first_param().inspect(|it| it.set_name("context"));
            self.context_attribute()
                .inspect(|&it| function.add_attribute(AttributeLoc::Param(0), it));
        }
        function
    }

    /// Whether its entry has its code, as nothing else calls it. A debugger wants the two apart.
    pub(super) fn is_part_of_entry(&self, function: FuncId) -> bool {
        self.has_one_wrapper(function)
            && self.module.functions[function].linkage == ir::Linkage::Internal
            && !self.options.debug_info
    }

    /// Whether LLVM is to inline it into its entry or its export.
    pub(super) fn is_inlined(&self, function: FuncId) -> bool {
        self.has_one_wrapper(function) && self.optimising() && !self.is_cut
    }

    fn has_one_wrapper(&self, function: FuncId) -> bool {
        let data = &self.module.functions[function];
        !self.graph.is_called_directly(function)
            && self.graph.stack_margin(Some(function)) == 0
            && data.class.is_some() != (data.linkage == ir::Linkage::Export)
    }

    fn convention_of(&self, routine: Routine) -> u32 {
        use Architecture::{AArch64, X86_64};
        // A slow path that keeps the registers costs its fast path no spills. `preserve_all` is
        // wrong with AVX, where LLVM ends such a function with `vzeroupper`.
        match (routine, self.options.target.architecture()) {
            (Routine::Body(function), _) if !self.graph.is_in_tail_cycle(function) => FAST,
            (Routine::Allocate | Routine::Remember, X86_64 | AArch64) if self.optimising() => {
                PRESERVE_MOST
            }
            _ => C_CONVENTION,
        }
    }

    pub(super) fn add_common_attributes(&self, function: FunctionValue<'c>) {
        function.add_attribute(AttributeLoc::Function, self.attribute("nounwind", 0));
        if self.options.debug_info {
            add_unwind_table(function);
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
        // Going depth first keeps most callees in the units of their callers.
        let pending = &mut self.ledger.routines.pending;
        let Some(routine) = (if self.is_cut { pending.pop_back() } else { pending.pop_front() })
        else {
            return false;
        };
        let function = self.routine(routine);
        self.describe_routine(routine, function);
        let mut code = Code::new(self, function);
        match routine {
            Routine::Body(function) => code.define_body(function),
            Routine::Entry(function) => code.define_entry(function),
            Routine::Signal => code.define_signal(),
            Routine::SignalPlain => code.define_plain_signal(),
            Routine::SignalFailure => code.define_failure_signal(),
            Routine::WrongCount => code.define_wrong_count(),
            Routine::CheckTypes => code.define_check_types(),
            Routine::Optionals(shape) => code.define_optionals(shape),
            Routine::Fragment(fragment) => code.define_fragment(fragment),
            Routine::Allocate => code.define_allocate(),
            Routine::Remember => code.define_remember(),
            Routine::Fill => code.define_fill(),
            Routine::Exit => code.define_exit(),
            Routine::BlockBody => code.define_block_body(),
            Routine::Resolve => code.define_resolve(),
            Routine::Probe(position) => code.define_probe(position),
        }
        let (size, Code { uses_context, callees, .. }) = (code.size(), code);
        self.ledger.routines.note_calls(routine, uses_context, &callees);
        self.defined.push((routine, function));
        self.size += size;
        true
    }

    pub(super) fn describe_contexts(&self) {
        let readable = u64::from(context::BUFFER * self.word.bytes());
        let facts = [("dereferenceable", readable), ("align", self.word.bytes().into())];
        let facts = facts.map(|(name, value)| self.attribute(name, value));
        for &(routine, function) in self.defined.iter().filter(|_| self.optimising()) {
            if matches!(routine, Routine::Body(_) | Routine::Entry(_))
                && self.ledger.routines.uses_context(routine)
            {
                facts.iter().for_each(|&it| function.add_attribute(AttributeLoc::Param(0), it));
            }
        }
    }
}
