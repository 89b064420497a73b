//! The bodies of the parts that have ended.
//!
//! They are archived where copies of the module share them, so that compiling one more part costs
//! little for the code before it. A compilation fetches only what its part may need.

use crate::{
    ConstId, Constant, FuncId, GenericId, GlobalId, Level, Module, ObjectId, Signature, VarId,
    ir::{Body, Immediate},
};
use cranelift_entity::{EntityRef, EntitySet};
use std::{borrow::Cow, collections::VecDeque};

/// A larger function of an earlier part is called as an object, rather than copied.
const LARGEST_COPIED: usize = 200;
/// All such copies together may be this large, and larger by a multiple of the part itself.
const LEAST_ROOM: usize = 8000;
const ROOM_PER_INSTRUCTION: usize = 4;

impl Module {
    fn fetch(&mut self, function: FuncId) {
        if let Some(body) = self.archived_body(function) {
            self.functions[function].body = Some(body.clone());
        }
    }

    pub(in crate::session) fn fetch_all_bodies(&mut self) {
        self.functions.keys().for_each(|function| self.fetch(function));
    }

    pub(crate) fn with_all_bodies(&self) -> Cow<'_, Self> {
        let mut module = Cow::Borrowed(self);
        if self.parts.iter().any(|part| part.ended.is_some()) {
            module.to_mut().fetch_all_bodies();
        }
        module
    }

    /// Fetches the functions that the last part calls directly, or would do well to. The other
    /// archived ones become opaque.
    pub(in crate::session) fn fetch_bodies_for_last_part(&mut self, level: Level) {
        let Some(last) = self.parts.len().checked_sub(1) else { return };
        let bodies = self.ids_in(last).filter_map(|id: FuncId| self.functions[id].body.as_ref());
        let size: usize = bodies.map(Body::size).sum();
        let room = if level.optimises() { LEAST_ROOM + ROOM_PER_INSTRUCTION * size } else { 0 };
        let (pending, needed, seen) = Default::default();
        let mut walk = Walk { module: self, level, room, pending, needed, seen };
        walk.start(last);
        while let Some(next) = walk.pending.pop_front() {
            walk.visit(next);
        }
        let needed = walk.needed;
        for function in self.functions.keys() {
            if needed.contains(function) {
                self.fetch(function);
            } else {
                self.functions[function].is_opaque = self.archived_body(function).is_some();
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Need {
    Body(FuncId),
    /// The function as an object.
    Closure(FuncId),
    Generic(GenericId),
    /// One of the last part's own.
    Object(ObjectId),
    Constant(ConstId),
}

/// It comes before the verifier, so it passes over any id that is not the module's.
struct Walk<'m> {
    module: &'m Module,
    level: Level,
    /// What is left for the functions that need not be copied. The nearest come first.
    room: usize,
    pending: VecDeque<Need>,
    needed: EntitySet<FuncId>,
    seen: EntitySet<ConstId>,
}

impl Walk<'_> {
    fn start(&mut self, last: usize) {
        let (module, part) = (self.module, &self.module.parts[last]);
        let initialisers = module.initialisers[part.first_initialiser..].iter().copied();
        self.pending.extend(module.ids_in(last).chain(initialisers).map(Need::Body));
        self.pending.extend(module.ids_in(last).map(Need::Generic));
        self.pending.extend(module.ids_in(last).map(Need::Object));
        self.pending.extend(part.methods.iter().map(|&(_, method)| Need::Closure(method)));
        self.constants(part.assignments.values().copied());
        self.constants(module.ids_in(last).map(|id: VarId| module.variables[id].initial));
        let arrays = module.ids_in(last).map(|id: GlobalId| &module.globals[id]);
        self.constants(arrays.flat_map(|array| array.initial.constants()).copied());
    }

    fn constants(&mut self, constants: impl IntoIterator<Item = ConstId>) {
        self.pending.extend(constants.into_iter().map(Need::Constant));
    }

    fn signature(&mut self, signature: &Signature) {
        self.constants(signature.declared_types());
    }

    fn visit(&mut self, need: Need) -> Option<()> {
        let module = self.module;
        let closure_of = |class| Some(Need::Closure(module.classes.get(class)?.calls?));
        match need {
            Need::Body(function) => {
                let data =
                    module.functions.get(function).filter(|_| self.needed.insert(function))?;
                self.signature(&data.signature);
                let body = data.body.as_ref().or(module.archived_body(function))?;
                self.constants(body.uses().filter_map(|operand| operand.constant()));
                self.pending.extend(body.operations().filter_map(|(op, _)| match op.immediate() {
                    Immediate::Function(callee) => Some(Need::Body(callee)),
                    Immediate::Class(class) => closure_of(class),
                    _ => None,
                }));
            }
            Need::Closure(function) => {
                let data = module.functions.get(function)?;
                let has_own_entry = !data.class.is_some_and(|class| module.is_shared(class));
                if !has_own_entry {
                    let size =
                        module.archived_body(function).filter(|_| !data.never_inline)?.size();
                    self.room = self.room.checked_sub(size).filter(|_| size <= LARGEST_COPIED)?;
                }
                self.pending.push_back(Need::Body(function));
            }
            Need::Generic(generic) => {
                let data = module.generics.get(generic)?;
                self.signature(&data.signature);
                for &method in &data.methods {
                    if self.level.optimises() && module.functions[method].is_sealed {
                        self.pending.push_back(Need::Body(method));
                    } else if self.level.optimises() || !module.is_earlier(generic) {
                        self.pending.push_back(Need::Closure(method));
                    }
                }
            }
            Need::Object(object) => {
                let data = &module.objects[object];
                self.pending.extend(closure_of(data.class));
                self.constants(data.slots.iter().chain(data.elements.constants()).copied());
            }
            Need::Constant(id) => {
                match *module.constants.get_index(id.index()).filter(|_| self.seen.insert(id))? {
                    Constant::Function(function) => self.pending.push_back(Need::Closure(function)),
                    Constant::Generic(generic) => self.pending.push_back(Need::Generic(generic)),
                    Constant::Singleton(only) => self.constants([only]),
                    Constant::Union(ref members) => self.constants(members.iter().copied()),
                    _ => {}
                }
            }
        }
        Some(())
    }
}
