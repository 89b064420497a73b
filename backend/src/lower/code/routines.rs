//! The internal functions of the low module: their names, signatures and effects.

use super::{Code, fragments::Fragment};
use crate::{
    Architecture, FuncId, ir,
    low::{
        self, Convention, Definition, Effects, Linkage, Parameter, Purpose, Scalar, Signature,
        Symbol, Word,
    },
    lower::{
        Unit,
        calls::{
            convention::{Passing, UNIFORM_WORDS},
            optionals::Optionals,
        },
        resident::Helper,
    },
};
use cranelift_entity::EntitySet;
use milkwood_runtime::abi::context;
use rustc_hash::FxHashMap;

/// Each takes the context first, unless it [gets it otherwise](Self::is_called_from_c).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::lower) enum Routine {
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
    /// `(callee, count word, arguments..., types, own place)`: checks those of an entry.
    CheckArguments {
        takes_more: bool,
    },
    Optionals(Optionals),
    Fragment(Fragment),
    /// `(margin) -> cause`: the slow path of a poll. Zero is no cause.
    Poll,
    /// `(bytes, place) -> object`.
    Allocate,
    /// `(object, address, value)`.
    Remember,
    /// `(address, count, word)`.
    Fill,
    /// `(to, from, count)`.
    CopyWords,
    /// The entry of every exit function.
    Exit,
    /// `()`: goes on with an exit from the frame of the innermost cleanup. The runtime calls it.
    Onward,
    /// `(record)`: what `mw_catch` calls.
    BlockBody,
    /// `(record)`: calls the function of a coroutine.
    CoroutineBody,
    /// `(exit, count, place)`: goes on after a switch that has not simply brought values.
    Divert,
    /// `(record)`: makes one of the unit's calls of this C function while the thread is away.
    Departure(low::Callee, usize),
    /// `(function)`: what a new thread runs.
    ThreadEntry,
    /// The entry that asks the runtime for a method.
    Resolve,
    /// The entry that looks up the class of this argument.
    Probe(usize),
    Resident(Helper),
}

#[derive(Default)]
pub(in crate::lower) struct Routines {
    declared: FxHashMap<Routine, Symbol>,
    pending: Vec<Routine>,
}

impl Routine {
    fn is_called_from_c(self) -> bool {
        matches!(
            self,
            Self::BlockBody | Self::CoroutineBody | Self::Departure(..) | Self::ThreadEntry
        )
    }
}

/// A name that neither C nor LLVM reserves, and that every assembler can quote.
pub(in crate::lower) fn internal_name(name: &str, suffix: &str) -> String {
    let is_awkward = |c: char| c.is_control() || matches!(c, '"' | '\\' | '@');
    format!("mw.{}{suffix}", name.replace(is_awkward, "_"))
}

impl Unit<'_> {
    pub fn effects_of(&self, routine: Routine) -> Effects {
        use Routine::{
            CheckArguments, CopyWords, Divert, Fill, Poll, Remember, Signal, SignalFailure,
            SignalPlain, WrongCount,
        };
        match routine {
            Signal | SignalPlain | SignalFailure | WrongCount | Divert => Effects::Ends,
            Poll | Routine::Fragment(Fragment::Poll) if self.is_threaded => Effects::Collects,
            // What an error function collects does not matter to a caller that it never returns to.
            Routine::Fragment(
                Fragment::TestStack | Fragment::Barrier | Fragment::Append | Fragment::Poll,
            ) => Effects::Writes,
            CheckArguments { .. } | Remember | Fill | CopyWords => Effects::Writes,
            Poll => Effects::Caches,
            _ => Effects::Collects,
        }
    }

    pub fn routine(&mut self, routine: Routine) -> Symbol {
        if let Some(&known) = self.routines.declared.get(&routine) {
            return known;
        }
        let symbol = self.declare(routine);
        self.routines.declared.insert(routine, symbol);
        if !self.imports_routine(routine, symbol) {
            self.routines.pending.push(routine);
        }
        symbol
    }

    pub fn routine_address(&mut self, routine: Routine) -> Word {
        self.routine(routine).into()
    }

    fn declare(&mut self, routine: Routine) -> Symbol {
        let name_of =
            |function, suffix| internal_name(&self.module.functions[function].name, suffix);
        let own_name = |name: &str| internal_name("", &format!(".{name}"));
        let helper =
            |name, parameters, results| (own_name(name), self.words_signature(parameters, results));
        let uniform = |name: &str| (own_name(name), self.uniform_signature());
        let word = self.low.word_type();
        let from_c = |name, results| (own_name(name), Signature::new([word], vec![word; results]));
        let (name, signature) = match routine {
            Routine::Body(function) => (name_of(function, ""), self.body_signature(function)),
            Routine::Entry(function) => (name_of(function, ".entry"), self.uniform_signature()),
            Routine::Signal => helper("signal", 3, 0),
            Routine::SignalPlain => helper("signal-plain", 1, 0),
            Routine::SignalFailure => helper("signal-failure", 1, 0),
            Routine::WrongCount => helper("wrong-count", 3, 0),
            Routine::CheckArguments { .. } => helper("check-arguments", UNIFORM_WORDS + 2, 0),
            Routine::Optionals(shape) => {
                let results = Passing::result_words(self, shape.results()).registers.len();
                helper("optionals", Optionals::PARAMETERS, results)
            }
            Routine::Fragment(fragment) => {
                let (name, parameters, has_result) = fragment.shape();
                helper(name, parameters + 1, has_result.into())
            }
            Routine::Poll => helper("poll-failed", 1, 1),
            Routine::Allocate => helper("allocate", 2, 1),
            Routine::Remember => helper("remember", 3, 0),
            Routine::Fill => helper("fill", 3, 0),
            Routine::Exit => uniform("exit"),
            Routine::Onward => {
                (own_name("onward"), Signature::new([low::Type::Address], [low::Type::Address; 0]))
            }
            Routine::BlockBody => from_c("block", 2),
            Routine::CoroutineBody => from_c("coroutine", 2),
            Routine::Departure(..) => from_c("departure", 0),
            Routine::ThreadEntry => from_c("thread", 0),
            Routine::Divert => helper("divert", 3, 0),
            Routine::CopyWords => helper("copy-words", 3, 0),
            Routine::Resolve => uniform("resolve"),
            Routine::Probe(position) => uniform(&format!("probe{position}")),
            Routine::Resident(helper) => (own_name(helper.name()), self.helper_signature(helper)),
        };
        let signature = match signature.convention {
            Convention::Tail => signature,
            _ if self.shares(routine) => signature.for_any_generator(),
            _ => Signature { convention: self.convention_of(routine), ..signature },
        };
        let never_returns = self.effects_of(routine) == Effects::Ends;
        let function = low::Function {
            is_cold: match routine {
                Routine::Body(of) | Routine::Entry(of) => self.module.functions[of].is_cold,
                _ => never_returns || matches!(routine, Routine::Allocate | Routine::Poll),
            },
            never_returns,
            is_inlined: matches!(routine, Routine::Body(function) if self.is_inlined(function)),
            ..low::Function::new(self.low.signature(signature))
        };
        let symbol = self.low.add(name, Linkage::Internal, Definition::Function(function));
        if let Routine::Entry(of) = routine {
            self.publish_entry(of, symbol);
        }
        symbol
    }

    /// Whether its entry has its code, as nothing else calls it. A debugger wants the two apart.
    pub fn is_part_of_entry(&self, function: FuncId) -> bool {
        self.has_one_wrapper(function)
            && self.module.functions[function].linkage == ir::Linkage::Internal
            && !self.options.debug_info
    }

    /// Whether the code generator is to inline it into its entry or its export.
    fn is_inlined(&self, function: FuncId) -> bool {
        self.has_one_wrapper(function)
            && self.optimising()
            && !self.module.functions[function].is_cold
    }

    fn has_one_wrapper(&self, function: FuncId) -> bool {
        let data = &self.module.functions[function];
        let has_entry = match self.module.is_resident() {
            true => self.module.root() == Some((function, ir::Way::Entry)),
            false => data.class.is_some(),
        };
        !self.graph.is_called_directly(function)
            && self.graph.stack_margin(Some(function)) == 0
            && has_entry != (data.linkage == ir::Linkage::Export)
    }

    fn convention_of(&self, routine: Routine) -> Convention {
        use Architecture::{AArch64, X86_64};
        // A slow path that keeps the registers costs its fast path no spills. `preserve_all` is
        // wrong with AVX, where LLVM ends such a function with `vzeroupper`.
        match (routine, self.options.target.architecture()) {
            // There the two are the same, and LLVM's quick selector takes the arguments only of C's.
            (_, X86_64) if !self.optimising() => Convention::C,
            (Routine::Body(_), _) => Convention::Fast,
            (Routine::Allocate | Routine::Remember | Routine::Poll, X86_64 | AArch64)
                if self.optimising() =>
            {
                Convention::PreserveMost
            }
            _ => Convention::C,
        }
    }

    /// It is in a callee-saved register, where it can be. Unoptimised ARM code cannot tail-call so.
    fn context_parameter(&self) -> Parameter {
        use Architecture::{AArch64, Arm, X86_64};
        // Open modules call each other whatever their levels, so there the level must not matter.
        let has_register = match self.options.target.architecture() {
            X86_64 | AArch64 => self.optimising() || self.module.is_open(),
            Arm => self.optimising() && !self.module.is_open(),
            _ => false,
        };
        Parameter::new(
            low::Type::Address,
            if has_register { Purpose::Pinned } else { Purpose::Plain },
        )
    }

    /// That of a function of the context and then `parameters`.
    pub fn signature_with_context(&self, parameters: &[Scalar], results: &[Scalar]) -> Signature {
        let parameters = parameters.iter().copied().map(Parameter::from);
        Signature::new(
            [self.context_parameter()].into_iter().chain(parameters),
            results.iter().copied(),
        )
    }

    pub fn words_signature(&self, parameters: usize, results: usize) -> Signature {
        let word = Scalar::Int(self.word.bits());
        self.signature_with_context(&vec![word; parameters], &vec![word; results])
    }

    /// Returns whether there was one.
    pub fn define_next_routine(&mut self) -> bool {
        // Going depth first keeps most callees near their callers.
        let Some(routine) = self.routines.pending.pop() else { return false };
        let symbol = self.routine(routine);
        let mut code = Code::new(self, symbol);
        code.signalling = routine.signalling_site();
        if !routine.is_called_from_c() {
            code.builder.body.names.insert(code.context.0, "context".into());
        }
        code.describe_routine(routine);
        match routine {
            Routine::Body(function) => code.define_body(function),
            Routine::Entry(function) => code.define_entry(function),
            Routine::Signal => code.define_signal(),
            Routine::SignalPlain => code.define_plain_signal(),
            Routine::SignalFailure => code.define_failure_signal(),
            Routine::WrongCount => code.define_wrong_count(),
            Routine::CheckArguments { takes_more } => code.define_check_arguments(takes_more),
            Routine::Optionals(shape) => code.define_optionals(shape),
            Routine::Fragment(fragment) => code.define_fragment(fragment),
            Routine::Poll => code.define_poll(),
            Routine::Allocate => code.define_allocate(),
            Routine::Remember => code.define_remember(),
            Routine::Fill => code.define_fill(),
            Routine::Exit => code.define_exit(),
            Routine::Onward => code.define_onward(),
            Routine::BlockBody => code.define_block_body(),
            Routine::CoroutineBody => code.define_coroutine_body(),
            Routine::Divert => code.define_divert(),
            Routine::Departure(callee, variant) => {
                code.define_departure(code.unit.departures[&callee][variant].clone())
            }
            Routine::ThreadEntry => code.define_thread_entry(),
            Routine::CopyWords => code.define_copy_words(),
            Routine::Resolve => code.define_resolve(),
            Routine::Probe(position) => code.define_probe(position),
            Routine::Resident(helper) => code.define_helper(helper),
        }
        code.finish();
        true
    }

    /// Only the `users` are sure to get a context.
    pub fn describe_contexts(&mut self, users: &EntitySet<Symbol>) {
        let bytes = if self.optimising() { context::BUFFER * self.word.bytes() } else { 0 };
        for (routine, &symbol) in &self.routines.declared {
            if matches!(routine, Routine::Body(_) | Routine::Entry(_)) && users.contains(symbol) {
                self.low.function_mut(symbol).into_iter().for_each(|it| it.readable_bytes = bytes);
            }
        }
    }
}
