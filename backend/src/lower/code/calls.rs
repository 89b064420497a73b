//! Calls and returns, as LLVM sees them.

use super::{Code, built};
use crate::lower::routines::Routine;
use inkwell::{
    attributes::AttributeLoc,
    intrinsics::Intrinsic,
    types::{BasicTypeEnum, FunctionType},
    values::{BasicMetadataValueEnum, BasicValueEnum, CallSiteValue, PointerValue},
};
use milkwood_primitives::emitter::{Val, Vals};
use smallvec::SmallVec;

impl<'c> Code<'_, 'c> {
    pub fn call_pointer(
        &mut self,
        prototype: FunctionType<'c>,
        callee: PointerValue<'c>,
        arguments: &[BasicMetadataValueEnum<'c>],
    ) -> CallSiteValue<'c> {
        built(self.unit.builder.build_indirect_call(prototype, callee, arguments, ""))
    }

    /// Calls generated code, which takes the context before `arguments`.
    pub fn call_with_context(
        &mut self,
        prototype: FunctionType<'c>,
        callee: PointerValue<'c>,
        arguments: &[Val],
    ) -> CallSiteValue<'c> {
        let arguments = self.after_context(arguments);
        let call = self.call_pointer(prototype, callee, &arguments);
        self.unit.context_attribute().inspect(|&it| call.add_attribute(AttributeLoc::Param(0), it));
        call
    }

    pub fn after_context(&self, arguments: &[Val]) -> Vec<BasicMetadataValueEnum<'c>> {
        let arguments = arguments.iter().map(|&argument| self.llvm(argument).into());
        [self.context.into()].into_iter().chain(arguments).collect()
    }

    pub fn call_routine(&mut self, routine: Routine, arguments: &[Val]) -> CallSiteValue<'c> {
        let function = self.unit.routine(routine);
        let address = function.as_global_value().as_pointer_value();
        let call = self.call_with_context(function.get_type(), address, arguments);
        call.set_call_convention(function.get_call_conventions());
        self.callees.push(routine);
        call
    }

    pub fn intrinsic(
        &mut self,
        name: &str,
        types: &[BasicTypeEnum<'c>],
        arguments: &[BasicMetadataValueEnum<'c>],
    ) -> CallSiteValue<'c> {
        let function =
            Intrinsic::find(name).and_then(|it| it.get_declaration(&self.unit.llvm, types));
        built(self.unit.builder.build_call(
            function.expect("LLVM has the intrinsic"),
            arguments,
            "",
        ))
    }

    /// What a call returns: nothing, one value, or the fields of a structure.
    pub fn results_of(&mut self, call: CallSiteValue<'c>) -> Vals {
        match call.try_as_basic_value().basic() {
            Some(BasicValueEnum::StructValue(fields)) => (0..fields.get_type().count_fields())
                .map(|index| {
                    self.val(built(self.unit.builder.build_extract_value(fields, index, "")))
                })
                .collect(),
            result => result.into_iter().map(|result| self.val(result)).collect(),
        }
    }

    /// The inverse of [`Self::results_of`].
    pub fn ret(&mut self, results: &[Val]) {
        let results: SmallVec<[_; 2]> = results.iter().map(|&result| self.llvm(result)).collect();
        built(match &results[..] {
            [] => self.unit.builder.build_return(None),
            [only] => self.unit.builder.build_return(Some(only)),
            fields => self.unit.builder.build_aggregate_return(fields),
        });
    }
}
