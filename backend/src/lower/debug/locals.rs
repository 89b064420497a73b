//! Parameters and local variables.
//!
//! Unoptimised code copies each variable to its frame. Optimised code does nothing more than it
//! would without `-g`: LLVM follows the tracked values for as long as they last.

use super::Debug;
use crate::{
    Constant, Place, Representation, Type,
    ir::{Binding, Block, Body, Inst, Local, Op, Operand, Tracked},
    lower::{
        Unit,
        code::{Code, built},
    },
};
use cranelift_entity::SecondaryMap;
use inkwell::{
    context::Context,
    debug_info::{AsDIScope, DIFlags, DIFlagsConstants, DILocalVariable, DILocation, DIScope},
    llvm_sys::debuginfo::{
        LLVMDIBuilderInsertDbgValueRecordAtEnd, LLVMDIBuilderInsertDeclareRecordAtEnd,
    },
    values::{AsValueRef, BasicValueEnum, PointerValue},
};
use milkwood_primitives::emitter::Val;
use rustc_hash::{FxHashMap, FxHashSet};

/// LLVM and debuggers recurse through nested scopes, so later variables share the innermost.
const DEEPEST: u32 = 200;
const DW_OP_DEREF: i64 = 0x06;
const DW_OP_PLUS_UCONST: i64 = 0x23;

/// Each variable opens a scope, which holds the code that its first binding dominates.
pub(super) struct Variables<'c> {
    block: Block,
    /// The innermost scope so far in each block, and its depth.
    scopes: SecondaryMap<Block, (DIScope<'c>, u32)>,
    homes: SecondaryMap<Binding, Option<PointerValue<'c>>>,
    described_parameters: FxHashSet<usize>,
    /// The tracked variables that wait for each local to be defined.
    waiting: FxHashMap<Local, Vec<&'c Tracked>>,
}

impl<'c> Variables<'c> {
    pub fn new(outermost: DIScope<'c>) -> Self {
        let scopes = SecondaryMap::with_default((outermost, 0));
        let (homes, described_parameters, waiting) = Default::default();
        Self { block: Block::ENTRY, scopes, homes, described_parameters, waiting }
    }

    pub fn scope(&self) -> DIScope<'c> {
        self.scopes[self.block].0
    }
}

struct Variable<'a> {
    name: &'a str,
    ty: Representation,
    /// Its index among the body's parameters, if it is one.
    position: Option<usize>,
    place: Place,
}

fn position(body: &Body, local: Local) -> Option<usize> {
    body.parameters().iter().position(|&parameter| parameter == local)
}

impl<'c> Code<'_, 'c> {
    fn variables(&mut self) -> Option<&mut Variables<'c>> {
        Some(&mut self.unit.debug.as_mut()?.current.as_mut()?.variables)
    }

    pub fn inherit_scope(&mut self, block: Block, dominator: Block) {
        if let Some(variables) = self.variables() {
            variables.scopes[block] = variables.scopes[dominator];
            variables.block = block;
        }
    }

    pub fn bind_variable(&mut self, body: &Body, inst: &Inst, value: Val) {
        let (Op::Bind(binding), Some(variables)) = (inst.op, self.variables()) else { return };
        let home = variables.homes[binding];
        let is_parameter = inst.operands[0].local().and_then(|it| position(body, it)).is_some();
        if is_parameter && variables.block == Block::ENTRY {
            // It is part of the prologue, which a breakpoint on the function skips.
            self.unit.builder.unset_current_debug_location();
        }
        let home = home.unwrap_or_else(|| self.declare_variable(body, binding, inst));
        self.variables().into_iter().for_each(|it| it.homes[binding] = Some(home));
        built(self.unit.builder.build_store(home, self.llvm(value)));
    }

    fn declare_variable(&mut self, body: &Body, binding: Binding, inst: &Inst) -> PointerValue<'c> {
        let (module, data, operand) = (self.unit.module, &body.bindings[binding], inst.operands[0]);
        let held = module.type_of(body, operand);
        let home = self.stack_slot(self.unit.llvm_type(self.unit.scalar(held)), &data.name);
        let mut steps = Vec::new();
        for slot in &data.path {
            let word = self.unit.classes.shape(module.slots[*slot].owner).words[slot];
            steps.extend([DW_OP_DEREF, DW_OP_PLUS_UCONST, (word * self.unit.word.bytes()).into()]);
        }
        let variable = Variable {
            name: &data.name,
            ty: data.path.last().map_or(held.into(), |&slot| module.slots[slot].representation),
            position: operand
                .local()
                .and_then(|it| position(body, it))
                .filter(|_| steps.is_empty()),
            place: inst.place,
        };
        self.record(variable, home.into(), steps);
        home
    }

    /// Called once, in the entry block.
    pub fn track_variables(&mut self, body: &'c Body) {
        // A call that was copied has several values for one variable, and only one may be right.
        let mut counts = FxHashMap::<_, u32>::default();
        body.tracked.iter().for_each(|it| *counts.entry((&it.name, it.place)).or_default() += 1);
        for tracked in body.tracked.iter().filter(|it| counts[&(&it.name, it.place)] == 1) {
            match tracked.value {
                Operand::Local(local) => {
                    if let Some(variables) = self.variables() {
                        variables.waiting.entry(local).or_default().push(tracked);
                    }
                }
                // Any other constant would have to be emitted for the debugger's sake.
                Operand::Const(constant) => {
                    if let Constant::Integer(_) | Constant::Word(_) = self.unit.module[constant] {
                        let value = self.constant_value(constant);
                        self.describe_tracked(body, tracked, value);
                    }
                }
            }
        }
    }

    pub fn describe_local(&mut self, body: &Body, local: Local, value: Val) {
        let waiting = self.variables().and_then(|it| it.waiting.remove(&local));
        for tracked in waiting.into_iter().flatten().filter(|_| body.locals[local] != Type::Values)
        {
            self.describe_tracked(body, tracked, value);
        }
    }

    fn describe_tracked(&mut self, body: &Body, tracked: &Tracked, value: Val) {
        let variable = Variable {
            name: &tracked.name,
            ty: self.unit.module.type_of(body, tracked.value).into(),
            position: tracked.value.local().and_then(|it| position(body, it)),
            place: tracked.place,
        };
        self.record(variable, self.llvm(value), Vec::new());
    }

    /// `source` is the variable's value in optimised code, and otherwise its address.
    fn record(&mut self, variable: Variable, source: BasicValueEnum<'c>, steps: Vec<i64>) {
        let (block, Unit { debug: Some(debug), context, .. }) =
            (self.current_block(), &mut *self.unit)
        else {
            return;
        };
        let Some((variable, location)) = debug.variable(context, variable) else { return };
        let insert = match debug.optimised {
            true => LLVMDIBuilderInsertDbgValueRecordAtEnd,
            false => LLVMDIBuilderInsertDeclareRecordAtEnd,
        };
        // SAFETY: all of these belong to the module. inkwell would take the record that comes back
        // for an instruction.
        unsafe {
            insert(
                debug.builder.as_mut_ptr(),
                source.as_value_ref(),
                variable.as_mut_ptr(),
                debug.builder.create_expression(steps).as_mut_ptr(),
                location.as_mut_ptr(),
                block.as_mut_ptr(),
            );
        }
    }
}

impl<'c> Debug<'c> {
    fn variable(
        &mut self,
        context: &'c Context,
        Variable { name, ty, position, place }: Variable,
    ) -> Option<(DILocalVariable<'c>, DILocation<'c>)> {
        let (ty, line) = (self.ty(ty), self.module.place_data(place).map_or(0, |it| it.line));
        let flags = DIFlags::ZERO;
        if let Some((scope, file, at)) = self.inlined_call(context, place) {
            let local =
                self.builder.create_auto_variable(scope, name, file, line, ty, true, flags, 0);
            return Some((local, at));
        }
        let (builder, current) = (&self.builder, self.current.as_mut()?);
        let (variables, file) = (&mut current.variables, current.file);
        let (scope, depth) = &mut variables.scopes[variables.block];
        let (variable, scope) = match position {
            Some(position) if variables.described_parameters.insert(position) => {
                let (scope, number) = (current.scope, position as u32 + 1);
                let parameter = builder
                    .create_parameter_variable(scope, name, number, file, line, ty, true, flags);
                (parameter, scope)
            }
            _ => {
                if !self.optimised && *depth < DEEPEST {
                    let inner = builder.create_lexical_block(*scope, file, line, 0);
                    (*scope, *depth) = (inner.as_debug_info_scope(), *depth + 1);
                }
                (builder.create_auto_variable(*scope, name, file, line, ty, true, flags, 0), *scope)
            }
        };
        Some((variable, builder.create_debug_location(context, line, 0, scope, None)))
    }
}
