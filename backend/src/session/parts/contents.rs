//! The hash of all that a part consists of, which the linker's names for its definitions have.
//!
//! It leaves out ids and the suffixes of names, which depend on the other parts of a module, and
//! the places and names of values, which do not change what a part does.

use crate::{
    Elements, Module, Parameter, Results,
    ir::{
        Body, ClassId, ConstId, Constant, Counted, FuncId, GenericId, GlobalId, Immediate, Linkage,
        ObjectId, Op, Operand, Signature, SlotId, TerminatorKind, VarId, display_name,
    },
};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::{
    hash::{DefaultHasher, Hash, Hasher},
    mem::discriminant,
};

/// Each step gives `None` if it meets an id that the module does not have.
struct Digest<'m> {
    module: &'m Module,
    hasher: DefaultHasher,
    /// Constants stand for their positions here, and are described last, so nothing recurs.
    constants: IndexSet<ConstId, FxBuildHasher>,
    /// The functions and classes of each part that it has whichever parts precede it.
    functions: FxHashMap<usize, Vec<FuncId>>,
    classes: FxHashMap<usize, Vec<ClassId>>,
}

impl Module {
    /// The part must be the last, and have its bodies.
    pub(super) fn hash_contents(&self, part: usize) -> Option<u64> {
        let (hasher, constants, functions, classes) = Default::default();
        let mut digest = Digest { module: self, hasher, constants, functions, classes };
        digest.definitions(part)?;
        digest.changes(part)?;
        let mut next = 0;
        while let Some(&constant) = digest.constants.get_index(next) {
            digest.describe(self.constants.get_index(constant.as_u32() as usize)?)?;
            next += 1;
        }
        Some(digest.hasher.finish())
    }

    /// The first part to declare a C function has it, so those are left out.
    fn own_functions(&self, part: usize) -> Vec<FuncId> {
        let functions = self.ids_in::<FuncId>(part);
        functions.filter(|&id| self.functions[id].linkage != Linkage::Extern).collect()
    }
}

impl Digest<'_> {
    fn add(&mut self, value: impl Hash) -> Option<()> {
        value.hash(&mut self.hasher);
        Some(())
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut add: impl FnMut(&mut Self, T) -> Option<()>,
    ) -> Option<()> {
        for item in items {
            self.add(true)?;
            add(self, item)?;
        }
        self.add(false)
    }

    fn definitions(&mut self, part: usize) -> Option<()> {
        let module = self.module;
        self.list(module.shared_classes(part).map(|id| &module.classes[id]), |d, it| {
            d.add((display_name(&it.name), it.is_abstract, it.sealed, it.hidden))?;
            d.list(it.superclasses.iter().copied(), Self::class)?;
            let slots = it.slots.iter().chain(&it.repeated).map(|&id| &module.slots[id]);
            d.list(slots, |d, slot| d.add((slot.representation, slot.repeated)))
        })?;
        self.list(
            module.own_functions(part).into_iter().map(|id| &module.functions[id]),
            |d, it| {
                d.add((display_name(&it.name), discriminant(&it.linkage)))?;
                d.add([it.takes_self, it.uses_next, it.never_inline, it.is_sealed])?;
                d.signature(&it.signature)?;
                d.list(&it.body, Self::body)
            },
        )?;
        self.list(module.ids_in(part).map(|id: GenericId| &module.generics[id]), |d, it| {
            d.add((display_name(&it.name), it.sealed))?;
            d.signature(&it.signature)?;
            d.list(it.methods.iter().copied(), Self::function)
        })?;
        self.list(module.ids_in(part).map(|id: VarId| &module.variables[id]), |d, it| {
            d.add((display_name(&it.name), it.ty, it.is_per_thread))?;
            d.constant(it.initial)
        })?;
        self.list(module.ids_in(part).map(|id: GlobalId| &module.globals[id]), |d, it| {
            d.add((display_name(&it.name), discriminant(&it.linkage)))?;
            d.add((it.element, it.length, it.mutable))?;
            d.elements(&it.initial)
        })?;
        self.list(module.ids_in(part).map(|id: ObjectId| &module.objects[id]), |d, it| {
            d.class(it.class)?;
            d.constants(&it.slots)?;
            d.elements(&it.elements)
        })
    }

    /// What the part does when it starts, and to the whole program.
    fn changes(&mut self, part: usize) -> Option<()> {
        let (module, data) = (self.module, &self.module.parts[part]);
        self.list(&data.methods, |d, &(to, method)| d.position(to).and(d.function(method)))?;
        self.list(&data.assignments, |d, (&to, &value)| d.position(to).and(d.constant(value)))?;
        self.list(module.initialisers[data.first_initialiser..].iter().copied(), Self::function)?;
        self.list(module.error_function.filter(|_| part == 0), Self::constant)
    }

    fn signature(&mut self, signature: &Signature) -> Option<()> {
        let parameter = |d: &mut Self, &it: &Parameter| {
            d.add(Parameter { declared: None, ..it })?;
            d.list(it.declared, Self::constant)
        };
        self.list(&signature.required, parameter)?;
        self.add((signature.rest, signature.keywords.as_ref().map(|it| it.allow_others)))?;
        self.constants(signature.keyword_symbols())?;
        self.add(discriminant(&signature.results))?;
        match &signature.results {
            Results::Fixed(results) => self.list(results, parameter),
            Results::Any => Some(()),
        }
    }

    fn body(&mut self, body: &Body) -> Option<()> {
        self.list(body.locals.values(), |d, &ty| d.add(ty as u8))?;
        self.list(body.blocks.values(), |d, block| {
            d.add(&block.parameters)?;
            d.list(
                block.insts.iter().filter(|inst| !matches!(inst.op, Op::Bind(_))),
                |d, inst| {
                    d.op(inst.op)?;
                    d.operands(&inst.operands)?;
                    d.add(&inst.results)
                },
            )?;
            let end = &block.terminator;
            d.add(discriminant(&end.kind))?;
            d.operands(&end.operands)?;
            d.list(&end.edges, |d, edge| d.add(edge.target).and(d.operands(&edge.arguments)))?;
            match &end.kind {
                TerminatorKind::Switch(cases) | TerminatorKind::Match(cases) => d.constants(cases),
                &TerminatorKind::TailCall(op) => d.op(op),
                TerminatorKind::Signal(cause) => d.add(cause),
                _ => Some(()),
            }
        })
    }

    fn op(&mut self, op: Op) -> Option<()> {
        self.add((discriminant(&op), matches!(op, Op::Call { trusted: true, .. })))?;
        match op.immediate() {
            Immediate::None => Some(()),
            Immediate::Primitive(id) => self.add(&self.module.primitives[id].name),
            Immediate::Function(callee) => self.function(callee),
            Immediate::Class(class) => self.class(class),
            Immediate::Slot(slot) => self.slot(slot),
            Immediate::Variable(variable) => self.position(variable),
            Immediate::Index(index) => self.add(index),
            Immediate::Cause(cause) => self.add(cause),
            Immediate::Binding(binding) => self.add(binding),
        }
    }

    fn operands(&mut self, operands: &[Operand]) -> Option<()> {
        self.list(operands, |d, &operand| match operand {
            Operand::Local(local) => d.add((false, local)),
            Operand::Const(constant) => d.add(true).and(d.constant(constant)),
        })
    }

    fn elements(&mut self, elements: &Elements) -> Option<()> {
        match elements {
            Elements::Bytes(bytes) => self.add((true, bytes)),
            _ => self.add(false).and(self.constants(elements.constants())),
        }
    }

    fn constants(&mut self, constants: &[ConstId]) -> Option<()> {
        self.list(constants.iter().copied(), Self::constant)
    }

    fn constant(&mut self, constant: ConstId) -> Option<()> {
        let (position, _) = self.constants.insert_full(constant);
        self.add(position as u32)
    }

    fn describe(&mut self, constant: &Constant) -> Option<()> {
        self.add(discriminant(constant))?;
        match *constant {
            Constant::Address(array) => self.position(array),
            Constant::Code(function) | Constant::Function(function) => self.function(function),
            Constant::Generic(generic) => self.position(generic),
            Constant::Object(object) => self.position(object),
            Constant::Class(class) | Constant::Subclass(class) => self.class(class),
            Constant::Singleton(object) => self.constant(object),
            Constant::Union(ref members) => self.constants(members),
            Constant::Exactly(ref classes) => self.list(classes.iter().copied(), Self::class),
            _ => self.add(constant),
        }
    }

    /// A definition, by its part and its position there.
    fn position<I: Counted>(&mut self, id: I) -> Option<()> {
        let part = &self.module.parts[self.module.part_of(id)];
        self.add((&part.name, id.index() - I::count(&part.start)))
    }

    fn function(&mut self, id: FuncId) -> Option<()> {
        let (module, part) = (self.module, self.module.part_of(id));
        let data = module.functions.get(id)?;
        let own = self.functions.entry(part).or_insert_with(|| module.own_functions(part));
        match own.binary_search(&id) {
            Ok(position) => self.add((true, &module.parts[part].name, position)),
            Err(_) => self.add((false, &data.name)).and(self.signature(&data.signature)),
        }
    }

    fn class(&mut self, id: ClassId) -> Option<()> {
        let (module, part) = (self.module, self.module.part_of(id));
        if let Some(function) = module.classes.get(id)?.calls {
            return self.add(false).and(self.function(function));
        }
        let own = self.classes.entry(part).or_insert_with(|| module.shared_classes(part).collect());
        let position = own.binary_search(&id).ok()?;
        self.add((true, &module.parts[part].name, position))
    }

    fn slot(&mut self, id: SlotId) -> Option<()> {
        let owner = self.module.slots.get(id)?.owner;
        self.add(self.module.classes[owner].slots.iter().position(|&slot| slot == id))?;
        self.class(owner)
    }
}
