//! The table from which the runtime names the frames of a backtrace.
//!
//! It is made after LLVM's passes, which would keep and leave alone whatever it names.

use crate::{FuncId, ir::display_name, lower::MODULE_RECORD};
use inkwell::{
    attributes::{Attribute, AttributeLoc},
    llvm_sys::core::LLVMGetAggregateElement,
    module::{Linkage, Module},
    values::{ArrayValue, AsValueRef, IntValue},
};
use milkwood_runtime::abi::module;
use rustc_hash::FxHashMap;
use std::ffi::CString;

/// The value of `uwtable` that describes every instruction, as profilers need.
const ASYNCHRONOUS: u64 = 2;

/// `sources` has the function of `source` behind each symbol. A module that cannot signal has no
/// record, and gets no table.
pub(super) fn add_table<'c>(
    llvm: &Module<'c>,
    source: &crate::Module,
    sources: &FxHashMap<CString, FuncId>,
) {
    let record = match source.own_prefix() {
        Some(prefix) => llvm.get_global(&crate::Module::record_symbol(prefix)),
        None => llvm.get_global(MODULE_RECORD).filter(|it| it.get_linkage() == Linkage::Internal),
    };
    let Some((record, fields)) = record.and_then(|it| Some((it, it.get_initializer()?))) else {
        return;
    };
    let (context, fields) = (llvm.get_context(), fields.into_array_value());
    let word = fields.get_type().get_element_type().into_int_type();
    let add = |name, contents: ArrayValue<'c>| {
        let global = llvm.add_global(contents.get_type(), None, name);
        global.set_linkage(Linkage::Private);
        global.set_initializer(&contents);
        global.set_constant(true);
        global.as_pointer_value().const_to_int(word)
    };

    add_end_marker(llvm);
    let unwinds =
        context.create_enum_attribute(Attribute::get_named_enum_kind_id("uwtable"), ASYNCHRONOUS);
    let (mut starts, mut names) = (Vec::new(), Vec::new());
    for function in llvm.get_functions().filter(|it| it.get_first_basic_block().is_some()) {
        function.add_attribute(AttributeLoc::Function, unwinds);
        // In one section, each function ends where the next begins.
        function.set_section(Some(".text"));
        starts.push(function.as_global_value().as_pointer_value().const_to_int(word));
        let data = sources.get(function.get_name()).map(|&it| &source.functions[it]);
        let place = data.and_then(|it| source.place_data(it.place));
        let place = place.map(|it| format!("{}:{}", source.files[it.file].name, it.line));
        for text in [data.map(|it| display_name(&it.name)), place.as_deref()] {
            names.extend(text.unwrap_or_default().bytes().filter(|&byte| byte != 0).chain([0]));
        }
    }

    // SAFETY: the record is a constant array of this many words.
    let field =
        |index| unsafe { IntValue::new(LLVMGetAggregateElement(fields.as_value_ref(), index)) };
    let mut fields: Vec<_> = (0..module::WORDS).map(field).collect();
    fields[module::CODE as usize] = add("mw..code", word.const_array(&starts));
    fields[module::CODE_COUNT as usize] = word.const_int(starts.len() as u64, false);
    fields[module::CODE_NAMES as usize] =
        add("mw..code-names", context.const_string(&names, false));
    record.set_initializer(&word.const_array(&fields));
}

fn add_end_marker(llvm: &Module) {
    let context = llvm.get_context();
    let prototype = context.void_type().fn_type(&[], false);
    let marker = llvm.add_function("mw..end", prototype, Some(Linkage::Internal));
    let builder = context.create_builder();
    builder.position_at_end(context.append_basic_block(marker, ""));
    builder.build_return(None).expect("the builder has a position");
}
