//! What LLVM is told about functions and calls. Each claim must hold by the letter of the LangRef,
//! since the IR may go through any pipeline.

use super::unit::Unit;
use crate::{
    Architecture, System,
    low::{Call, Convention, Effects, Extension, Function, Purpose, Signature, Terminator},
};
use inkwell::{
    attributes::{Attribute, AttributeLoc},
    types::AnyType,
    values::{CallSiteValue, FunctionValue},
};

/// The bits of the `memory` attribute: one to read and one to write each kind of location. The
/// second kind is what the module cannot reach, and the third is or includes `errno`.
mod memory {
    const LOCATIONS: u32 = match () {
        () if cfg!(any(feature = "llvm19", feature = "llvm20")) => 3,
        () if cfg!(feature = "llvm21") => 4,
        () => 6,
    };
    pub const READS: u64 = 0x5555 >> (16 - 2 * LOCATIONS);
    pub const INACCESSIBLE: u64 = 0b11 << 2;
    pub const WRITES_ERRNO: u64 = 0b10 << 4;
}

pub(super) fn convention(signature: &Signature) -> u32 {
    match signature.convention {
        Convention::C | Convention::Tail => 0,
        Convention::Fast => 8,
        Convention::PreserveMost => 14,
    }
}

impl<'c> Unit<'c> {
    pub fn attribute(&self, name: &str, value: u64) -> Attribute {
        self.context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), value)
    }

    fn bytes_attribute(&self, name: &str, bytes: u32) -> Attribute {
        let bytes = self.context.i8_type().array_type(bytes).as_any_type_enum();
        self.context.create_type_attribute(Attribute::get_named_enum_kind_id(name), bytes)
    }

    /// Those that are part of the convention, which a function and its calls must both have.
    pub fn convention_attributes(
        &self,
        signature: &Signature,
        mut add: impl FnMut(AttributeLoc, Attribute),
    ) {
        let parameters = (0..).map(AttributeLoc::Param).zip(&signature.parameters);
        let results = signature.results.iter().map(|result| (AttributeLoc::Return, result));
        for (at, parameter) in parameters.chain(results) {
            match parameter.purpose {
                Purpose::Plain => {}
                Purpose::Pinned => add(at, self.attribute("swiftself", 0)),
                Purpose::Extended(Extension::Signed) => add(at, self.attribute("signext", 0)),
                Purpose::Extended(Extension::Unsigned) => add(at, self.attribute("zeroext", 0)),
                Purpose::StructResult(bytes) => add(at, self.bytes_attribute("sret", bytes)),
                Purpose::StructCopy { bytes, alignment } => {
                    add(at, self.bytes_attribute("byval", bytes));
                    add(at, self.attribute("align", alignment.into()));
                }
            }
        }
    }

    /// What holds wherever one of the module's own functions is defined.
    pub fn describe_function(&self, llvm: FunctionValue<'c>, function: &Function) {
        let flags =
            [(true, "nounwind"), (function.is_cold, "cold"), (function.never_returns, "noreturn")];
        for (_, name) in flags.into_iter().filter(|flag| flag.0) {
            llvm.add_attribute(AttributeLoc::Function, self.attribute(name, 0));
        }
    }

    pub fn describe_definition(&self, llvm: FunctionValue<'c>, function: &Function, inline: bool) {
        const ASYNCHRONOUS: u64 = 2;
        let (module, target) = (self.job.module, self.job.target);
        let add = |attribute| llvm.add_attribute(AttributeLoc::Function, attribute);
        add(self.attribute(if inline { "alwaysinline" } else { "noinline" }, 0));
        // With `-g` the cold functions cannot have a unit of their own. Unoptimised ARM code cannot
        // make a tail call with a pinned context.
        let is_own_code =
            !self.job.product.is_llvm_ir() && target.architecture() != Architecture::Arm;
        if module.debug.is_some() && module.is_seldom_run(function) && is_own_code && !inline {
            add(self.attribute("optnone", 0));
        }
        // LLVM may turn a loop into a call of this, or of functions that no export can be named.
        add(self.context.create_string_attribute("no-builtin-wcslen", ""));
        if has_only_small_switches(function) {
            add(self.context.create_string_attribute("no-jump-tables", "true"));
        }
        // 64-bit Windows wants unwinding data for every frame, and Apple a chain of frames.
        let is_win64 =
            (target.system(), target.architecture()) == (System::Windows, Architecture::X86_64);
        if module.debug.is_some() || !self.call_site_tables.is_empty() || is_win64 {
            add(self.attribute("uwtable", ASYNCHRONOUS));
        }
        if target.system() == System::MacOs {
            add(self.context.create_string_attribute("frame-pointer", "non-leaf"));
        }
        if function.alignment != 0 {
            llvm.as_global_value().set_alignment(function.alignment);
        }
        if function.readable_bytes != 0 {
            let facts =
                [("dereferenceable", function.readable_bytes), ("align", module.word.bytes())];
            for (name, value) in facts {
                llvm.add_attribute(AttributeLoc::Param(0), self.attribute(name, value.into()));
            }
        }
    }

    pub fn describe_call(&self, llvm: CallSiteValue<'c>, call: &Call) {
        let signature = &self.job.module[call.signature];
        llvm.set_call_convention(convention(signature));
        self.convention_attributes(signature, |at, it| llvm.add_attribute(at, it));
        let add =
            |name, value| llvm.add_attribute(AttributeLoc::Function, self.attribute(name, value));
        match call.effects {
            Effects::Errno => self.promise_return(llvm, memory::WRITES_ERRNO),
            Effects::Reads => self.promise_return(llvm, memory::READS),
            Effects::Caches => add("memory", memory::READS | memory::INACCESSIBLE),
            Effects::Within(_) | Effects::Writes | Effects::Collects => {}
            Effects::Ends => add("noreturn", 0),
        }
    }

    /// Assembly that stays in order with calls, and touches no memory.
    pub fn describe_assembly(&self, call: CallSiteValue<'c>) {
        self.promise_return(call, memory::INACCESSIBLE);
    }

    fn promise_return(&self, call: CallSiteValue<'c>, memory: u64) {
        for (name, value) in [("memory", memory), ("nounwind", 0), ("willreturn", 0)] {
            call.add_attribute(AttributeLoc::Function, self.attribute(name, value));
        }
    }
}

/// A processor predicts a few branches better than one jump through a table, which LLVM makes from
/// four cases on.
fn has_only_small_switches(function: &Function) -> bool {
    let blocks = function.body.iter().flat_map(|body| body.blocks.values());
    let cases = blocks.filter_map(|block| match &block.terminator {
        Terminator::Switch { cases, .. } => Some(cases.len()),
        _ => None,
    });
    cases.max().is_some_and(|most| most <= 6)
}
