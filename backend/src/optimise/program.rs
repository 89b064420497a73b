//! What the passes work on.

use super::{
    Remark, Settings,
    global::{method_guards::MethodGuards, reachability::Usage},
    writer::Writer,
};
use crate::{
    Builtin, ClassId, Constant, FuncId, Signature, Type,
    ir::{Body, Function, Hierarchy, Linkage, Module, Op, Operand, display_name},
};
use cranelift_entity::{EntitySet, SecondaryMap};
use milkwood_primitives::{Descriptor, Kind, PrimitiveId, Role, Table};
use std::rc::Rc;

pub(super) struct Program<'s> {
    pub module: Module,
    pub hierarchy: Hierarchy,
    pub settings: &'s Settings,
    /// What the last pruning found.
    pub usage: Usage,
    pub roles: Roles,
    pub method_guards: Rc<MethodGuards>,
    /// The size of all that can run, before any inlining.
    pub first_size: usize,
    /// The size of each function when it was first simplified.
    pub first_sizes: SecondaryMap<FuncId, Option<usize>>,
    /// The classes of the closures that have lost captures.
    pub lost_captures: EntitySet<ClassId>,
    pub remarks: Vec<Remark>,
}

/// The primitives that passes put into code.
pub(super) struct Roles {
    pub identical: PrimitiveId,
    /// What boxes and what unboxes each type of float.
    floats: [[PrimitiveId; 2]; 2],
}

impl Roles {
    pub fn new(table: &Table) -> Self {
        let find = |role| table.with_role(role).expect("the standard table has this role");
        let pair = |class| [Role::Boxes(class), Role::Unboxes(class)].map(find);
        let floats = [Builtin::SingleFloat, Builtin::DoubleFloat].map(pair);
        Self { identical: find(Role::Identical), floats }
    }

    pub fn boxing(&self, float: Type) -> Op {
        Op::Primitive(self.floats[usize::from(float == Type::F64)][0])
    }

    pub fn unboxing(&self, float: Type) -> Op {
        Op::Primitive(self.floats[usize::from(float == Type::F64)][1])
    }
}

impl Program<'_> {
    /// The functions that have bodies.
    pub fn functions(&self) -> Vec<FuncId> {
        let live = self.module.functions.iter().filter(|(_, function)| function.body.is_some());
        live.map(|(id, _)| id).collect()
    }

    /// Whether any code has an object other than the booleans that its own primitives give.
    pub fn has_objects(&self) -> bool {
        let is_raw = |op| match op {
            Op::Primitive(primitive) => {
                let Descriptor { parameters, results, .. } = &self.module.primitives[primitive];
                !parameters
                    .iter()
                    .map(|(_, kind)| kind)
                    .chain(results)
                    .any(|&it| it == Kind::Object)
            }
            _ => matches!(op, Op::Call { .. }),
        };
        let has_objects = |function: &Function| {
            function.body.as_ref().is_some_and(|body| {
                function.signature.passes_objects() || !body.operations().all(|(op, _)| is_raw(op))
            })
        };
        self.module.functions.values().any(has_objects)
    }

    /// Lets `edit` change each body, which is out of the module meanwhile.
    pub fn edit_bodies(&mut self, mut edit: impl FnMut(&mut Self, FuncId, &mut Writer)) {
        for function in self.functions() {
            let Some(body) = self.module.functions[function].body.take() else { continue };
            let mut writer = Writer::new(body);
            edit(self, function, &mut writer);
            self.module.functions[function].body = Some(writer.body);
        }
    }

    pub fn constant(&mut self, constant: Constant) -> Operand {
        let constant = self.module.constant(constant);
        self.hierarchy.extend(&self.module).expect("a closure class has one sound superclass");
        constant.into()
    }

    /// A function of the optimiser's own making.
    pub fn add_function(&mut self, stem: &str, signature: Signature, body: Option<Body>) -> FuncId {
        let name = self.module.fresh_name(display_name(stem));
        let function = self.module.add_function(&name, Linkage::Internal, signature);
        self.module.functions[function].body = body;
        function
    }

    /// An internal copy of `original` that is only ever called directly.
    pub fn copy_function(&mut self, original: FuncId) -> FuncId {
        let Function { name, signature, takes_self, never_inline, is_cold, body, place, .. } =
            self.module.functions[original].clone();
        let copy = self.add_function(&name, signature.without_c_types(), body);
        let data = &mut self.module.functions[copy];
        (data.takes_self, data.never_inline, data.place) = (takes_self, never_inline, place);
        data.is_cold = is_cold;
        copy
    }
}
