//! Finds what a module's text must mention, and which literals need names.

use crate::{
    ClassId, ConstId, Constant, Elements, FuncId, ObjectId, Signature,
    ir::{Cfg, Immediate, Linkage, Module, Op, Operand, TerminatorKind},
};
use cranelift_entity::EntitySet;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// A constant inside this many others gets a name, which bounds the printer's recursion.
const MAX_INLINE_DEPTH: usize = 4;

#[derive(Default)]
pub(super) struct Mentions {
    functions: EntitySet<FuncId>,
    /// Literals whose identity would be lost if they were written twice, and deep constants.
    pub names: IndexMap<ConstId, String, FxBuildHasher>,
}

struct Walk<'m> {
    module: &'m Module,
    functions: EntitySet<FuncId>,
    /// The constants with parts that have been seen, and whether each needs a name.
    seen: IndexMap<ConstId, bool, FxBuildHasher>,
    pending: Vec<(ConstId, usize)>,
    pending_functions: Vec<FuncId>,
}

impl Mentions {
    pub fn of(module: &Module) -> Self {
        let (functions, seen, pending, pending_functions) = Default::default();
        let mut walk = Walk { module, functions, seen, pending, pending_functions };
        walk.definitions();
        walk.finish();
        let mut counts = FxHashMap::<&str, usize>::default();
        let mut name = |constant: ConstId| {
            let stem = if module[constant].is_type() { "type" } else { "literal" };
            let count = counts.entry(stem).or_default();
            let mut names = std::iter::repeat_with(|| (*count += 1, format!("{stem}#{count}")).1);
            names.find(|name| !module.names.contains_key(name.as_str())).expect("they never end")
        };
        let named = walk.seen.into_iter().filter(|&(_, needs_name)| needs_name);
        let names = named.map(|(constant, _)| (constant, name(constant))).collect();
        Self { functions: walk.functions, names }
    }

    pub fn prints(&self, function: FuncId) -> bool {
        self.functions.contains(function)
    }
}

impl Walk<'_> {
    fn definitions(&mut self) {
        let module = self.module;
        for (id, function) in &module.functions {
            if function.body.is_some() || function.linkage != Linkage::Internal {
                self.function(id);
            }
        }
        for generic in module.generics.values() {
            self.signature(&generic.signature);
            generic.methods.iter().for_each(|&method| self.function(method));
        }
        self.constants(module.variables.values().map(|variable| variable.initial), 0);
        for array in module.globals.values() {
            self.constants(array.initial.constants().iter().copied(), 0);
        }
        for (id, _) in module.objects.iter().filter(|(_, object)| object.name.is_some()) {
            self.object(id, 1);
        }
        self.constants(module.error_function, 0);
    }

    fn finish(&mut self) {
        loop {
            if let Some((constant, depth)) = self.pending.pop() {
                self.constant(constant, depth);
            } else if let Some(function) = self.pending_functions.pop() {
                self.code(function);
            } else {
                return;
            }
        }
    }

    fn function(&mut self, function: FuncId) {
        if self.functions.insert(function) {
            self.pending_functions.push(function);
        }
    }

    fn class(&mut self, class: ClassId) {
        self.module.classes[class].calls.into_iter().for_each(|function| self.function(function));
    }

    fn constants(&mut self, constants: impl IntoIterator<Item = ConstId>, depth: usize) {
        self.pending.extend(constants.into_iter().map(|constant| (constant, depth)));
    }

    fn signature(&mut self, signature: &Signature) {
        self.constants(signature.declared_types(), 0);
    }

    fn code(&mut self, function: FuncId) {
        let function = &self.module.functions[function];
        self.signature(&function.signature);
        let Some(body) = &function.body else { return };
        for block in Cfg::new(body).order.into_iter().map(|block| &body.blocks[block]) {
            for inst in &block.insts {
                self.op(inst.op);
                self.constants(inst.operands.iter().copied().filter_map(Operand::constant), 0);
            }
            self.constants(block.terminator.uses().filter_map(Operand::constant), 0);
            match &block.terminator.kind {
                &TerminatorKind::TailCall(op) => self.op(op),
                TerminatorKind::Match(types) => self.constants(types.iter().copied(), 0),
                _ => {}
            }
        }
    }

    fn op(&mut self, op: Op) {
        match op.immediate() {
            Immediate::Function(function) => self.function(function),
            Immediate::Class(class) => self.class(class),
            Immediate::Slot(slot) => self.class(self.module.slots[slot].owner),
            _ => {}
        }
    }

    fn object(&mut self, object: ObjectId, depth: usize) {
        let object = &self.module.objects[object];
        self.class(object.class);
        self.constants(object.slots.iter().chain(object.elements.constants()).copied(), depth);
    }

    fn constant(&mut self, id: ConstId, depth: usize) {
        let module = self.module;
        match &module[id] {
            &(Constant::Function(function) | Constant::Code(function)) => self.function(function),
            &(Constant::Class(class) | Constant::Subclass(class)) => self.class(class),
            Constant::Exactly(classes) => classes.iter().for_each(|&class| self.class(class)),
            &Constant::Object(object) if id != ConstId::EMPTY_VECTOR => {
                let data = &module.objects[object];
                let is_flat = data.slots.is_empty() && matches!(data.elements, Elements::Bytes(_));
                let too_deep = depth > MAX_INLINE_DEPTH || (depth == MAX_INLINE_DEPTH && !is_flat);
                if data.name.is_none() && self.first_sight(id, too_deep, true) {
                    self.object(object, if too_deep { 1 } else { depth + 1 });
                }
            }
            // A type may be written many times, so nothing with parts stands inside it unnamed.
            Constant::Singleton(object) => self.type_parts(id, depth, &[*object], usize::MAX),
            Constant::Union(members) => self.type_parts(id, depth, members, MAX_INLINE_DEPTH),
            _ => {}
        }
    }

    fn type_parts(&mut self, id: ConstId, depth: usize, parts: &[ConstId], inner_depth: usize) {
        let is_union = matches!(self.module[id], Constant::Union(_));
        let too_deep = depth > MAX_INLINE_DEPTH || (depth == MAX_INLINE_DEPTH && is_union);
        if self.first_sight(id, too_deep, too_deep) {
            self.constants(parts.iter().copied(), inner_depth);
        }
    }

    fn first_sight(&mut self, id: ConstId, name_if_new: bool, name_if_seen: bool) -> bool {
        let is_new = !self.seen.contains_key(&id);
        *self.seen.entry(id).or_default() |= if is_new { name_if_new } else { name_if_seen };
        is_new
    }
}
