//! Mutable variables. One that a closure uses lives in a cell; the others become SSA values.

use super::{Builder, FrameId, Value};
use crate::{
    ClassId, Problem, SlotId, Type, VarId,
    ir::{Binding, Body, Cfg, Op, Promotion},
    verify::described,
};
use cranelift_entity::EntityRef;
use milkwood_runtime::abi::Cause;
use rustc_hash::FxHashMap;

/// A mutable local variable. Closures that use it share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    owner: FrameId,
    cell: Value,
    ty: Type,
    index: usize,
}

/// Until the outermost function ends, variable `i` is written as a cell whose class and slot have
/// the impossible id `LAST - i`.
const LAST: usize = u32::MAX as usize - 1;

#[derive(Default)]
pub(super) struct Variables {
    all: Vec<VariableData>,
    /// The slot of each cell that a closure uses.
    pub cell_slots: FxHashMap<Value, SlotId>,
}

struct VariableData {
    name: String,
    ty: Type,
    cell: Option<(ClassId, SlotId)>,
    binding: Binding,
}

impl Builder<'_> {
    /// A new variable, of the type of `initial`. Each time this code runs makes another.
    ///
    /// ```
    /// # use milkwood::{Module, Signature, Value};
    /// # let mut module = Module::new();
    /// // Makes a function that remembers an object, and returns the one before.
    /// let memory = module.function("memory", Signature::objects(0));
    /// module.define(memory, |b, _| {
    ///     let last = b.mutable("last", Value::FALSE);
    ///     b.closure("swap", Signature::objects(1), |b, new| {
    ///         let old = b.get(last);
    ///         b.set(last, new[0]);
    ///         old
    ///     })
    /// });
    /// # module.verify()?;
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn mutable(&mut self, name: &str, initial: Value) -> Variable {
        let initial = self.first(initial);
        let (ty, index) = (self.type_of(initial), self.variables.all.len());
        self.unbind(name);
        let cell = self.emit_one(Op::New(ClassId::new(LAST - index)), &[initial], Type::Object);
        let binding = self.add_binding(cell, name);
        self.variables.all.push(VariableData { name: name.to_owned(), ty, cell: None, binding });
        self.note_value(binding, initial);
        Variable { owner: self.frame().id, cell, ty, index }
    }

    /// The current value of `variable`.
    pub fn get(&mut self, variable: Variable) -> Value {
        let Some(slot) = self.slot_of(variable) else { return Value::FALSE };
        self.emit_one(Op::Load(slot), &[variable.cell], variable.ty)
    }

    /// Assigns to `variable`.
    pub fn set(&mut self, variable: Variable, value: Value) {
        let Some(slot) = self.slot_of(variable) else { return };
        let value = self.first(value);
        // The verifier checks tentative code, whose types are not known yet.
        if self.is_reachable() && !self.is_tentative() && self.type_of(value) != variable.ty {
            let name = &self.variables.all[variable.index].name;
            let (wanted, given) = (described(variable.ty), described(self.type_of(value)));
            let message = format!("the variable `{name}` holds {wanted}, not {given}");
            return self.misuse(Problem::Type, &message);
        }
        self.emit(Op::Store(slot), &[variable.cell, value], &[]);
        if variable.owner == self.frame().id {
            self.note_value(self.variables.all[variable.index].binding, value);
        }
    }

    /// The value of a module variable. Signals if it is unbound.
    pub fn read(&mut self, variable: VarId) -> Value {
        if !self.owns(variable) {
            return Value::FALSE;
        }
        let data = self.module.variables[variable].clone();
        let value = self.emit_one(Op::Read(variable), &[], data.ty);
        if data.initial == crate::ConstId::UNBOUND {
            self.check_bound(value, Cause::UnboundVariable, Value::FALSE, &data.name);
        }
        self.note_read(variable, value);
        value
    }

    /// Assigns to a module variable.
    pub fn write(&mut self, variable: VarId, value: Value) {
        if self.owns(variable) {
            self.emit(Op::Write(variable), &[value], &[]);
        }
    }

    fn slot_of(&mut self, Variable { owner, ty, index, cell }: Variable) -> Option<SlotId> {
        if !self.frames.iter().any(|frame| frame.id == owner) {
            self.misuse(Problem::Undefined, "a variable belongs to another function");
            return None;
        }
        if owner != self.frame().id
            && let VariableData { name, cell: None, .. } = &self.variables.all[index]
        {
            let name = self.module.fresh_name(&format!("{name}.cell"));
            let class = self.module.class(&name, &[]);
            let data = &mut self.module.classes[class];
            (data.hidden, data.sealed) = (true, true);
            let name = self.module.fresh_name(&format!("{name}.value"));
            let slot = self.module.slot(class, &name, ty.into());
            self.variables.all[index].cell = Some((class, slot));
            self.variables.cell_slots.insert(cell, slot);
        }
        Some(SlotId::new(LAST - index))
    }
}

impl Variables {
    /// Replaces the impossible ids in `body`.
    pub fn resolve(&self, body: &mut Body) {
        if self.all.is_empty() {
            return;
        }
        let cfg = Cfg::new(body);
        let mut promotion = Promotion::default();
        let mut promoted = FxHashMap::default();
        let mut cells = FxHashMap::default();
        for &block in &cfg.order {
            body.blocks[block].insts.retain_mut(|inst| {
                let id = match inst.op {
                    Op::New(class) => class.index(),
                    Op::Load(slot) | Op::Store(slot) => slot.index(),
                    Op::Bind(binding) if let Some(&cell) = cells.get(&binding) => {
                        inst.operands[0] = cell;
                        return true;
                    }
                    _ => return true,
                };
                let Some(data) = self.all.get(LAST - id) else { return true };
                match (inst.op, data.cell, promoted.get(&id).copied()) {
                    (Op::New(_), Some((class, slot)), _) => {
                        inst.op = Op::New(class);
                        body.bindings[data.binding].path = vec![slot];
                        cells.insert(data.binding, inst.results[0].into());
                    }
                    (Op::Load(_), Some((_, slot)), _) => inst.op = Op::Load(slot),
                    (Op::Store(_), Some((_, slot)), _) => inst.op = Op::Store(slot),
                    (Op::New(_), ..) => {
                        let variable = promotion.declare(block, data.ty, inst.operands[0]);
                        promoted.insert(id, (block, variable));
                        return false;
                    }
                    (op, _, Some((home, variable))) if cfg.dominates(home, block) => {
                        match op {
                            Op::Load(_) => promotion.read(block, variable, inst.results[0]),
                            _ => promotion.write(block, variable, inst.operands[1]),
                        }
                        return false;
                    }
                    // The verifier reports that the cell is not defined here.
                    _ => inst.op = Op::Pack,
                }
                true
            });
        }
        promotion.finish(body, &cfg);
    }
}
