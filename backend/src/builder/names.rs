//! What the host's source calls values, for the printed IR and for debuggers.

use super::{Builder, Value, value::Source};
use crate::ir::{Binding, BindingData, Op};
use std::sync::Arc;

impl Builder<'_> {
    /// Gives a value a name. The printed IR uses it, and a debugger shows a variable of that name
    /// from here on.
    pub fn name(&mut self, value: Value, name: &str) {
        let binding = self.add_binding(value, name);
        self.note_value(binding, value);
    }

    /// Names `holder` in the printed IR, and makes a variable that is not yet bound.
    pub(super) fn add_binding(&mut self, holder: Value, name: &str) -> Binding {
        let (frame, name) = (self.frame(), Arc::<str>::from(name));
        if let Source::Local(owner, local, _) = holder.0
            && owner == frame.id
        {
            frame.body.names.entry(local).or_insert_with(|| name.clone());
        }
        frame.body.bindings.push(BindingData::new(name))
    }

    /// Nothing is captured for a debugger's sake.
    pub(super) fn note_value(&mut self, binding: Binding, value: Value) {
        let is_at_hand = match value.0 {
            Source::Local(owner, ..) => owner == self.frame().id,
            Source::Never(_) => false,
            _ => true,
        };
        if is_at_hand {
            let operand = self.operand(value);
            self.append(Op::Bind(binding), &[operand], &[]);
        }
    }

    /// Takes back the last instruction if it bound `name`, which a mutable variable is about to
    /// hide.
    pub(super) fn unbind(&mut self, name: &str) {
        let frame = self.frame();
        let bindings = &frame.body.bindings;
        if let Some(block) = frame.current {
            frame.body.blocks[block]
                .insts
                .pop_if(|inst| matches!(inst.op, Op::Bind(it) if *bindings[it].name == *name));
        }
    }
}
