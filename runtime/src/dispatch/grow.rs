//! Adding the steps that a call needs to a dispatch tree.

use super::methods::{Generic, Method, Signature};
use super::node::{Kind, Node, Parts};
use super::{class_key, map::Map};
use crate::abi::{Cause, signature_flags};
use crate::classes::Classes;
use crate::context::Context;
use crate::errors::{Fault, Outcome};
use crate::model::{self, Builtin, TypeView, Types, field, word};
use crate::object::{NATIVE, Object, sort_distinct};
use crate::views::{Class, View};
use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};

/// Which instances of one class belong to a specialiser.
#[derive(Default)]
struct Fit {
    all: bool,
    singletons: Vec<Object>,
    ranges: Vec<(i64, i64)>,
    some_classes: bool,
}

impl Fit {
    fn new(classes: &Classes, specialiser: Object, class: u32) -> Self {
        let mut fit = Self::default();
        fit.add(classes, specialiser, class);
        fit
    }

    fn add(&mut self, classes: &Classes, ty: Object, class: u32) {
        match classes.view(ty) {
            TypeView::Class(ancestor) => self.all |= classes.is_subclass(class, ancestor),
            TypeView::Union(members) => members.iter().for_each(|&ty| self.add(classes, ty, class)),
            TypeView::Singleton(only) if only.class() != class => {}
            // Each boolean has a hidden class to itself.
            TypeView::Singleton(Object::FALSE | Object::TRUE) => self.all = true,
            TypeView::Singleton(only) => self.singletons.push(only),
            TypeView::IntegerRange(min, max) if class == Builtin::Integer.id() => {
                self.ranges.push((min, max));
            }
            TypeView::IntegerRange(..) => {}
            TypeView::Subclass(_) => self.some_classes |= class == Builtin::Class.id(),
        }
    }

    fn goes_beyond_singletons(&self) -> bool {
        self.all || self.some_classes || !self.ranges.is_empty()
    }
}

/// The first required argument from `start` on that one of `methods` is specialised on.
fn next_position(methods: &[Method], start: usize) -> Option<usize> {
    let is_root = |ty: Object| Class::of(ty).is_some_and(|it| it.id() == Builtin::Object.id());
    (start..methods.first()?.specialisers().len())
        .find(|&position| methods.iter().any(|method| !is_root(method.specialisers()[position])))
}

/// A context that holds the dispatcher's lock.
pub(super) struct Grower<'a> {
    pub context: &'a mut Context,
    pub misses: &'a mut usize,
}

impl Deref for Grower<'_> {
    type Target = Context;

    fn deref(&self) -> &Context {
        self.context
    }
}

impl DerefMut for Grower<'_> {
    fn deref_mut(&mut self) -> &mut Context {
        self.context
    }
}

impl Grower<'_> {
    pub(super) fn root_of(&mut self, generic: Generic, arguments: &[Object]) -> Outcome<Node> {
        if let Some(root) = generic.root() {
            return Ok(root);
        }
        let methods = generic.methods();
        let root = if generic.signature().required().is_empty() {
            let child = self.step(generic, methods, 0, arguments)?;
            self.node(
                generic,
                Kind::Plain,
                0,
                Parts { only_child: Some(child), ..Parts::default() },
            )?
        } else {
            // Even a needless probe is quicker than the resolve entry.
            self.class_step(generic, methods, next_position(methods, 0).unwrap_or(0))?
        };
        self.set_root(root)?;
        Ok(root)
    }

    /// Gives `node` a child for these arguments, or says why they have no method.
    pub(super) fn add_child(&mut self, node: Node, arguments: &[Object]) -> Outcome<()> {
        match node.kind() {
            Kind::Class => self.add_class_child(node, arguments),
            Kind::Value => self.add_value_child(node, arguments),
            _ => Err(self.refusal(Cause::AmbiguousMethods, node.generic(), arguments)),
        }
    }

    fn refusal(&mut self, cause: Cause, generic: Generic, arguments: &[Object]) -> Fault {
        match self.vector(arguments) {
            Ok(arguments) => Fault::new(cause, generic.object(), arguments),
            Err(exhausted) => exhausted,
        }
    }

    fn add_class_child(&mut self, node: Node, arguments: &[Object]) -> Outcome<()> {
        let (generic, position) = (node.generic(), node.position());
        let argument = arguments[position];
        if let Some(child) = node.only_child() {
            return self.set_class_child(node, class_key(argument), child);
        }
        let fit = |method: &Method| {
            Fit::new(&self.classes, method.specialisers()[position], argument.class())
        };
        let mut fits: Vec<_> = node.methods().iter().map(|method| (*method, fit(method))).collect();
        fits.retain(|(_, fit)| fit.goes_beyond_singletons() || !fit.singletons.is_empty());
        let child = if fits.iter().all(|(_, fit)| fit.all) {
            let methods: Vec<_> = fits.iter().map(|&(method, _)| method).collect();
            self.step(generic, &methods, position + 1, arguments)?
        } else {
            self.value_step(generic, &fits, position)?.object()
        };
        if next_position(node.methods(), position) != Some(position) {
            self.set_only_child(node, child);
        }
        self.set_class_child(node, class_key(argument), child)
    }

    fn add_value_child(&mut self, node: Node, arguments: &[Object]) -> Outcome<()> {
        let (position, value) = (node.position(), arguments[node.position()]);
        let applies = |method: &&Method| {
            model::is_instance(&*self.classes, value, method.specialisers()[position])
        };
        let mut methods: Vec<_> = node.methods().iter().filter(applies).copied().collect();
        methods.extend(node.methods_naming(value).unwrap_or_default());
        let child = self.step(node.generic(), &methods, position + 1, arguments)?;
        self.set_value_child(node, value, child)
    }

    /// What follows once `methods` are known to fit the arguments before `start`.
    fn step(
        &mut self,
        generic: Generic,
        methods: &[Method],
        start: usize,
        arguments: &[Object],
    ) -> Outcome {
        if methods.is_empty() {
            return Err(self.refusal(Cause::NoApplicableMethod, generic, arguments));
        }
        match next_position(methods, start) {
            Some(position) => Ok(self.class_step(generic, methods, position)?.object()),
            None => self.leaf(generic, methods, arguments),
        }
    }

    fn class_step(
        &mut self,
        generic: Generic,
        methods: &[Method],
        position: usize,
    ) -> Outcome<Node> {
        self.node(generic, Kind::Class, position, Parts { methods, ..Parts::default() })
    }

    fn value_step(
        &mut self,
        generic: Generic,
        fits: &[(Method, Fit)],
        position: usize,
    ) -> Outcome<Node> {
        let (mut general, mut bounds) = (Vec::new(), Vec::new());
        let mut named = Vec::<(Object, Vec<Method>)>::new();
        // Where each singleton is in `named`.
        let mut indices = Map::with_room(self, 0)?;
        for (method, fit) in fits {
            if fit.goes_beyond_singletons() {
                general.push(*method);
            }
            for &only in &fit.singletons {
                let index =
                    indices.get(only).map_or(named.len(), |index| index.untagged() as usize);
                if index == named.len() {
                    indices = indices.insert(self, only, Object::count(index))?;
                    named.push((only, Vec::new()));
                }
                let (_, methods) = &mut named[index];
                if !fit.goes_beyond_singletons() && methods.last() != Some(method) {
                    methods.push(*method);
                }
            }
            bounds.extend(fit.ranges.iter().flat_map(|&(min, max)| [min, max.saturating_add(1)]));
        }
        let integers = NATIVE.min_integer()..=NATIVE.max_integer();
        let bounds = bounds.iter().filter(|bound| integers.contains(bound));
        let mut offsets = bounds.map(|bound| (bound - integers.start()) as usize).collect();
        sort_distinct(&mut offsets);
        let bound = |&offset: &usize| Object::integer((offset as i64 + integers.start()) as isize);
        let bounds: Vec<_> = offsets.iter().map(bound).collect();

        let parts = Parts {
            methods: &general,
            named: &named,
            bounds: &bounds,
            has_intervals: !fits.iter().any(|(_, fit)| fit.some_classes),
            ..Parts::default()
        };
        self.node(generic, Kind::Value, position, parts)
    }

    /// Sorts the applicable methods and links them.
    fn leaf(&mut self, generic: Generic, methods: &[Method], arguments: &[Object]) -> Outcome {
        *self.misses += 1;
        let required = generic.signature().required().len();
        let describe = |&argument: &Object| (argument.class(), self.classes.as_class(argument));
        let classes: Vec<_> = arguments[..required].iter().map(describe).collect();
        let specialisers: Vec<_> = methods.iter().map(|method| method.specialisers()).collect();
        let order = model::order_methods(&*self.classes, &classes, &specialisers);
        let ordered: Vec<_> = order.ordered.iter().map(|&index| methods[index]).collect();

        let mut chain = match order.ambiguous.is_empty() {
            true => Object::FALSE,
            false => self.node(generic, Kind::Ambiguous, 0, Parts::default())?.object(),
        };
        let Some(&first) = ordered.first() else { return Ok(chain) };
        let allowed = self.allowed_keywords(generic, methods);
        // Usually the first method knows every keyword, and its own entry can check them.
        let checks_itself = allowed.as_ref().is_some_and(|allowed| {
            Signature::of_function(&self.classes, first.function()).is_some_and(|signature| {
                signature.has(signature_flags::KEYS)
                    && allowed.iter().all(|keyword| signature.keywords().contains(keyword))
            })
        });
        let last = ordered
            .iter()
            .position(|method| !self.method_has(method.function(), signature_flags::NEXT_METHOD));
        let reachable = &ordered[..last.map_or(ordered.len(), |last| last + 1)];
        for (index, &method) in reachable.iter().enumerate().rev() {
            chain = self.link(method, chain, index > 0 || !checks_itself)?;
        }
        match allowed.filter(|_| !checks_itself) {
            Some(allowed) => {
                let parts =
                    Parts { keywords: &allowed, only_child: Some(chain), ..Parts::default() };
                Ok(self.node(generic, Kind::Keywords, required, parts)?.object())
            }
            None => Ok(chain),
        }
    }

    fn method_has(&self, function: Object, flag: i64) -> bool {
        Signature::of_function(&self.classes, function).is_some_and(|signature| signature.has(flag))
    }

    /// `None` if any further arguments will do.
    fn allowed_keywords(&self, generic: Generic, methods: &[Method]) -> Option<Vec<Object>> {
        let of_methods = methods
            .iter()
            .filter_map(|method| Signature::of_function(&self.classes, method.function()));
        let signatures = of_methods.chain([generic.signature()]);
        model::allowed_keywords(signatures.filter_map(Signature::keyword_list))
    }

    /// The function of `method` as a link of a chain: a copy, if it needs its next method or other flags.
    fn link(&mut self, method: Method, next: Object, lenient: bool) -> Outcome {
        let function = method.function();
        let uses_next = self.method_has(function, signature_flags::NEXT_METHOD);
        let lenient = lenient && self.method_has(function, signature_flags::KEYS);
        // SAFETY: a function is not immediate.
        let is_lenient = unsafe { function.has_flag(word::LENIENT) };
        if function.is(Builtin::Generic) || (!uses_next && lenient == is_lenient) {
            return Ok(function);
        }
        let flags = word::CALLABLE | if lenient { word::LENIENT } else { 0 };
        // SAFETY: any other method is a closure, and its signature says if it has this capture.
        unsafe {
            let copy = self.copy_closure(function, flags)?;
            if uses_next {
                copy.put(field::NEXT_METHOD as usize, next);
            }
            Ok(copy)
        }
    }
}
