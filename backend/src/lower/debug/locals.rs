//! Parameters and local variables.
//!
//! Unoptimised code copies each variable to its frame. Optimised code does nothing more than it
//! would without `-g`: LLVM follows the tracked values for as long as they last.

use super::Debug;
use crate::{
    Constant, Place, Representation, Type,
    ir::{Binding, Block, Body, Inst, Local, Op, Operand, Tracked},
    low::{
        self,
        debug::{self, Location, Scope, ScopeData, ScopeKind, VariableData},
    },
    lower::code::{
        Code,
        memory::{Address, Region},
    },
};
use cranelift_entity::SecondaryMap;
use milkwood_primitives::emitter::Val;
use rustc_hash::{FxHashMap, FxHashSet};

/// LLVM and debuggers recurse through nested scopes, so later variables share the innermost.
const DEEPEST: u32 = 200;
/// Each variable opens a scope, which holds the code that its first binding dominates.
pub(super) struct Variables<'c> {
    block: Block,
    /// The innermost scope so far in each block, and its depth.
    scopes: SecondaryMap<Block, (Scope, u32)>,
    homes: SecondaryMap<Binding, Option<Val>>,
    described_parameters: FxHashSet<usize>,
    /// The tracked variables that wait for each local to be defined.
    waiting: FxHashMap<Local, Vec<&'c Tracked>>,
}

impl<'c> Variables<'c> {
    pub fn new(outermost: Scope) -> Self {
        let scopes = SecondaryMap::with_default((outermost, 0));
        let (homes, described_parameters, waiting) = Default::default();
        Self { block: Block::ENTRY, scopes, homes, described_parameters, waiting }
    }

    pub fn scope(&self) -> Scope {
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
            self.builder.location = None.into();
        }
        let home = home.unwrap_or_else(|| self.declare_variable(body, binding, inst));
        self.variables().into_iter().for_each(|it| it.homes[binding] = Some(home));
        self.write(value, Address { pointer: home, region: Region::Any });
    }

    fn declare_variable(&mut self, body: &Body, binding: Binding, inst: &Inst) -> Val {
        let (module, data, operand) = (self.unit.module, &body.bindings[binding], inst.operands[0]);
        let held = module.type_of(body, operand);
        let home = self.stack_slot(self.unit.scalar(held), 1);
        let mut steps = Vec::new();
        for slot in &data.path {
            let word = self.unit.classes.shape(module.slots[*slot].owner).words[slot];
            steps.push(word * self.unit.word.bytes());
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
        self.record(variable, home, steps);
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
        self.record(variable, value, Vec::new());
    }

    /// `source` is the variable's value in optimised code, and otherwise its address.
    fn record(&mut self, variable: Variable, source: Val, path: Vec<u32>) {
        let Some(debug) = &mut self.unit.debug else { return };
        let Some((variable, location)) = debug.variable(variable, path) else { return };
        let op = if debug.info.is_optimised { low::Op::DebugValue } else { low::Op::DebugHome };
        let usual = std::mem::replace(&mut self.builder.location, location.into());
        self.builder.effect(op(variable), &[source]);
        self.builder.location = usual;
    }
}

impl Debug<'_> {
    fn variable(
        &mut self,
        Variable { name, ty, position, place }: Variable,
        path: Vec<u32>,
    ) -> Option<(debug::Variable, Location)> {
        let line = self.module.place_data(place).map_or(0, |it| it.line);
        let (scope, file, parameter, location) = match self.inlined_call(place) {
            Some((scope, file, location)) => (scope, file, None, location),
            None => {
                let current = self.current.as_mut()?;
                let (variables, file) = (&mut current.variables, current.file);
                let position = position.filter(|&it| variables.described_parameters.insert(it));
                let (innermost, depth) = &mut variables.scopes[variables.block];
                if position.is_none() && !self.info.is_optimised && *depth < DEEPEST {
                    let kind = ScopeKind::Block { parent: *innermost };
                    *innermost = self.info.scopes.push(ScopeData { kind, file, line });
                    *depth += 1;
                }
                let scope = if position.is_some() { current.scope } else { *innermost };
                let parameter = position.map(|position| position as u32 + 1);
                (scope, file, parameter, self.add_location(scope, line, 0, None))
            }
        };
        let (name, ty) = (name.into(), self.ty(ty));
        let data = VariableData { name, ty, scope, file, line, parameter, path };
        Some((self.info.variables.push(data), location))
    }
}
