//! The table from which the runtime names the frames of a backtrace. Each unit has its own.
//!
//! It is filled after LLVM's passes, which would keep and leave alone whatever it names.

use super::{
    Lowered, Lowering, Unit,
    routines::{Routine, add_unwind_table},
};
use crate::{
    FuncId, System,
    ir::{self, display_name},
};
use inkwell::{
    GlobalVisibility,
    module::{Linkage, Module},
    types::IntType,
    values::{ArrayValue, FunctionValue, GlobalValue, IntValue},
};
use milkwood_runtime::abi::frames;
use rustc_hash::FxHashMap;
use std::ffi::CString;

/// The host's function that each symbol of a unit runs.
pub(super) type Sources = FxHashMap<CString, FuncId>;

impl<'c> Unit<'c> {
    /// The address of this unit's table, or zero where there are no backtraces.
    pub(super) fn frame_table(&mut self) -> IntValue<'c> {
        if self.options.target.system() != System::Linux {
            return self.word(0_u64);
        }
        self.address_of(table(&self.llvm, self.word_type, self.ledger.units))
    }

    /// A wrapper stands for the body that is, or will be, part of it.
    pub(super) fn sources(&self) -> Sources {
        let mut sources = Sources::default();
        for &(routine, llvm) in &self.defined {
            let (Routine::Body(function) | Routine::Entry(function)) = routine else { continue };
            let (data, is_inlined) = (&self.module.functions[function], self.is_inlined(function));
            if data.is_outlined {
                continue;
            }
            if routine == Routine::Body(function) || is_inlined || self.is_part_of_entry(function) {
                sources.insert(llvm.get_name().into(), function);
            }
            if is_inlined && data.linkage == ir::Linkage::Export {
                sources.extend(CString::new(&*data.name).map(|name| (name, function)));
            }
        }
        sources
    }
}

fn table_name(unit: usize) -> String {
    format!("mw_frames{unit}")
}

/// Until it is filled, LLVM's passes take it for a declaration.
fn table<'c>(llvm: &Module<'c>, word: IntType<'c>, unit: usize) -> GlobalValue<'c> {
    llvm.get_global(&table_name(unit)).unwrap_or_else(|| {
        let table = llvm.add_global(word.array_type(frames::WORDS), None, &table_name(unit));
        table.set_visibility(GlobalVisibility::Hidden);
        table
    })
}

impl<'c> Lowered<'c> {
    /// For IR that someone else will optimise. Its errors have no backtraces.
    pub fn leave_frame_table_empty(&self) {
        if let Some(table) = self.llvm.get_global(&table_name(self.number)) {
            table.set_initializer(&self.word_type.array_type(frames::WORDS).const_zero());
            table.set_linkage(Linkage::Private);
        }
    }

    pub fn add_frame_table(&mut self) {
        let (llvm, word, Lowering { module, options, .. }) =
            (&self.llvm, self.word_type, self.whole);
        // If no code can signal, nothing refers to the table.
        let is_used = self.whole.is_cut() || llvm.get_global(&table_name(0)).is_some();
        if !is_used || options.target.system() != System::Linux {
            return;
        }
        let address = |global: GlobalValue<'c>| global.as_pointer_value().const_to_int(word);
        let add = |name, contents: ArrayValue<'c>| {
            let global = llvm.add_global(contents.get_type(), None, name);
            global.set_linkage(Linkage::Private);
            global.set_initializer(&contents);
            global.set_constant(true);
            address(global)
        };

        let source = |function: &FunctionValue| self.sources.get(function.get_name());
        let mut functions: Vec<_> =
            llvm.get_functions().filter(|it| it.get_first_basic_block().is_some()).collect();
        // Each function ends where the next begins, so the last must be one that has no name.
        if functions.last().and_then(source).is_some() {
            functions.push(add_end_marker(llvm));
        }
        let (mut starts, mut names) = (Vec::new(), Vec::new());
        for function in functions {
            add_unwind_table(function);
            function.set_section(Some(".text"));
            starts.push(address(function.as_global_value()));
            let data = source(&function).map(|&it| &module.functions[it]);
            let place = data.and_then(|it| module.file_and_line(it.place));
            for text in [data.map(|it| display_name(&it.name)), place.as_deref()] {
                names.extend(text.unwrap_or_default().bytes().filter(|&byte| byte != 0).chain([0]));
            }
        }

        let mut fields = [word.const_zero(); frames::WORDS as usize];
        fields[frames::STARTS as usize] = add("mw..starts", word.const_array(&starts));
        fields[frames::COUNT as usize] = word.const_int(starts.len() as u64, false);
        fields[frames::NAMES as usize] =
            add("mw..frame-names", llvm.get_context().const_string(&names, false));
        if let Some(previous) = self.number.checked_sub(1) {
            fields[frames::PREVIOUS as usize] = address(table(llvm, word, previous));
        }
        let table = table(llvm, word, self.number);
        table.set_initializer(&word.const_array(&fields));
        if self.whole.is_cut() {
            self.internal.push(table_name(self.number));
        } else {
            table.set_linkage(Linkage::Private);
        }
    }
}

fn add_end_marker<'c>(llvm: &Module<'c>) -> FunctionValue<'c> {
    let context = llvm.get_context();
    let prototype = context.void_type().fn_type(&[], false);
    let marker = llvm.add_function("mw..end", prototype, Some(Linkage::Internal));
    let builder = context.create_builder();
    builder.position_at_end(context.append_basic_block(marker, ""));
    builder.build_return(None).expect("the builder has a position");
    marker
}
