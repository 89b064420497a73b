//! The functions that generic calls come down to: dispatchers, and the links of chains of methods.

use super::{Simplifier, calls::Call, rewrite::Types};
use crate::{
    Builtin, ConstId, Constant, Elements, FuncId, GenericId, Signature, Type,
    ir::{Block, Body, Object, Op, Operand, Operands, Substitution, TerminatorKind},
    optimise::{
        types::{Key, Ty},
        writer::Writer,
    },
};
use rustc_hash::{FxHashMap, FxHashSet};

/// With more leaves than this, one dispatcher serves all calls of a generic function.
const MOST_PRIVATE_LEAVES: usize = 24;
/// The same once a generic function has this many dispatchers that are too large to inline.
const MOST_LARGE_DISPATCHERS: usize = 2;
/// With this many, which then differ in their keywords, further calls use the run-time cache.
const MOST_DISPATCHERS: usize = 12;
pub(super) const MOST_SMALL_LEAVES: usize = 8;

/// What one round has made.
#[derive(Default)]
pub(super) struct Made {
    links: FxHashMap<(FuncId, Operand), FuncId>,
    dispatchers: FxHashMap<(GenericId, Types), FuncId>,
    dispatching: FxHashSet<FuncId>,
    large_dispatchers: FxHashMap<GenericId, usize>,
    listers: FxHashMap<usize, FuncId>,
}

impl Made {
    pub fn is_dispatcher(&self, function: FuncId) -> bool {
        self.dispatching.contains(&function)
    }
}

impl Simplifier<'_, '_> {
    /// The object that runs the first of `methods`, with the others as its next methods.
    pub fn link_object(&mut self, methods: &[FuncId]) -> Operand {
        if !self.program.module.is_resident() {
            let head = self.link(methods);
            return self.program.constant(Constant::Function(head));
        }
        // It may outlive the unit, so it is a copy of the method's closure, as the runtime's are.
        let module = &mut self.program.module;
        let link = |next, &method: &FuncId| {
            let data = &module.functions[method];
            let class = data.class.expect("a method is a function object");
            let (slots, place) = (Vec::from_iter(data.uses_next.then_some(next)), data.place);
            if slots.is_empty() && data.signature.keywords.is_none() {
                return module.constant(Constant::Function(method));
            }
            let link = Object { name: None, class, slots, elements: Elements::None, place };
            let link = module.objects.push(link);
            module.resident.iter_mut().for_each(|it| _ = it.links.insert(link));
            module.constant(Constant::Object(link))
        };
        methods.iter().rfold(ConstId::FALSE, link).into()
    }

    /// The function of that object. Only in a resident unit does it take the object.
    pub fn link(&mut self, methods: &[FuncId]) -> FuncId {
        if self.program.module.is_resident() {
            return methods[0];
        }
        let mut head = None;
        for &method in methods.iter().rev() {
            let next =
                head.map_or(Operand::FALSE, |next| self.program.constant(Constant::Function(next)));
            let data = &self.program.module.functions[method];
            let is_strict = data.signature.keywords.as_ref().is_some_and(|keys| !keys.allow_others);
            head = Some(match self.dispatch.links.get(&(method, next)) {
                Some(&known) => known,
                None if data.takes_self || is_strict => self.new_link(method, next),
                None => method,
            });
        }
        head.expect("a chain has a method")
    }

    fn new_link(&mut self, method: FuncId, next: Operand) -> FuncId {
        let link = self.copy(method);
        self.dispatch.links.insert((method, next), link);
        let data = &mut self.program.module.functions[link];
        data.signature.keywords.iter_mut().for_each(|keywords| keywords.allow_others = true);
        let (true, Some(body)) = (std::mem::take(&mut data.takes_self), &mut data.body) else {
            return link;
        };
        let closure = Operand::Local(body.blocks[Block::ENTRY].parameters.remove(0));
        let mut substitution = Substitution::default();
        for block in body.blocks.values_mut() {
            for load in block.insts.extract_if(.., |inst| inst.operands.first() == Some(&closure)) {
                load.results.iter().for_each(|&result| substitution.replace(result, next));
            }
        }
        substitution.apply(body);
        for index in 0..body.parameters().len() as u32 {
            let ty = self.facts.get(Key::Parameter(method, index + 1));
            self.facts.set(Key::Parameter(link, index), ty);
        }
        link
    }

    pub fn dispatcher(&mut self, generic: GenericId, call: &Call, leaves: usize) -> Option<FuncId> {
        let universe = self.universe.clone();
        let required = self.program.module.generics[generic].signature.required.len();
        let widen = |shared: bool, (index, &ty): (usize, &Ty)| match index.checked_sub(required) {
            Some(optional) if optional % 2 == 0 => universe.ty(ty.set),
            None if !shared => universe.ty(ty.set),
            _ => universe.anything(),
        };
        let key_for = |shared| -> (_, Types) {
            (generic, call.types[1..].iter().enumerate().map(|it| widen(shared, it)).collect())
        };
        let mut key = key_for(leaves > MOST_PRIVATE_LEAVES);
        let is_known = |key: &_| self.dispatch.dispatchers.contains_key(key);
        if leaves > MOST_SMALL_LEAVES && !is_known(&key) {
            let count = self.dispatch.large_dispatchers.entry(generic).or_default();
            if *count >= MOST_LARGE_DISPATCHERS {
                key = key_for(true);
            }
            *count += usize::from(!is_known(&key));
            if *count > MOST_DISPATCHERS && !is_known(&key) {
                return None;
            }
        }
        if let Some(&known) = self.dispatch.dispatchers.get(&key) {
            return Some(known);
        }
        let mut writer = Writer::new(Body::new(vec![Type::Object; key.1.len()]));
        let parameters = writer.body.parameters().iter().map(|&local| local.into());
        let operands: Operands = [call.operands[0]].into_iter().chain(parameters).collect();
        writer.place = self.program.module.generics[generic].place;
        writer.leave(TerminatorKind::TailCall(Op::Invoke), &operands);
        let name = self.program.module.generics[generic].name.clone();
        let dispatcher =
            self.program.add_function(&name, Signature::objects(key.1.len()), Some(writer.body));
        for (index, &ty) in (0..).zip(&key.1) {
            self.facts.set(Key::Parameter(dispatcher, index), ty);
        }
        self.dispatch.dispatching.insert(dispatcher);
        self.dispatch.dispatchers.insert(key, dispatcher);
        Some(dispatcher)
    }

    /// A function that makes a vector of its arguments, so that no failing path holds that code.
    pub fn argument_lister(&mut self, count: usize) -> FuncId {
        *self.dispatch.listers.entry(count).or_insert_with(|| {
            let mut writer = Writer::new(Body::new(vec![Type::Object; count]));
            let arguments: Operands =
                writer.body.parameters().iter().map(|&local| local.into()).collect();
            let vector = writer.value(Op::New(Builtin::Vector.into()), &arguments, Type::Object);
            writer.leave(TerminatorKind::Return, &[vector]);
            let signature = Signature::objects(count).returning([Type::Object]);
            self.program.add_function("arguments", signature, Some(writer.body))
        })
    }
}
