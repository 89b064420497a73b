//! Adding the steps that a call needs to a dispatch tree.

use super::methods::{Generic, Method, Signature};
use super::node::{Kind, Node, Part};
use super::{class_key, map::Map};
use crate::abi::{Cause, signature_flags};
use crate::classes::{self, Classes};
use crate::context::Context;
use crate::errors::{Fault, Outcome};
use crate::model::{self, Builtin, TypeView, Types, field, word};
use crate::object::{Identity, NATIVE, Object};
use alloc::{collections::BTreeMap, vec::Vec};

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
    let is_root = |ty: Object| ty.is(Builtin::Class) && classes::id_of(ty) == Builtin::Object.id();
    (start..methods.first()?.specialisers().len())
        .find(|&position| methods.iter().any(|method| !is_root(method.specialisers()[position])))
}

impl Context {
    pub(super) fn root_of(&mut self, generic: Generic, count: usize) -> Outcome<Node> {
        if let Some(root) = generic.root() {
            return Ok(root);
        }
        let methods = generic.methods();
        let root = if generic.signature().required().is_empty() {
            let child = self.step(generic, methods, 0, count)?;
            self.node(generic, Kind::Plain, 0, &[(Part::OnlyChild, child)])?
        } else {
            // Even a needless probe is quicker than the resolve entry.
            self.class_step(generic, methods, next_position(methods, 0).unwrap_or(0))?
        };
        self.set_root(generic, root)?;
        Ok(root)
    }

    /// Gives `node` a child for the arguments in the buffer, or says why they have no method.
    pub(super) fn add_child(&mut self, node: Node, count: usize) -> Outcome<()> {
        match node.kind() {
            Kind::Class => self.add_class_child(node, count),
            Kind::Value => self.add_value_child(node, count),
            _ => Err(self.refusal(Cause::AmbiguousMethods, node.generic(), count)),
        }
    }

    fn refusal(&mut self, cause: Cause, generic: Generic, count: usize) -> Fault {
        match self.vector_from_buffer(0, count) {
            Ok(arguments) => Fault::new(cause, generic.0, arguments),
            Err(exhausted) => exhausted,
        }
    }

    fn add_class_child(&mut self, node: Node, count: usize) -> Outcome<()> {
        let (generic, position) = (node.generic(), node.position());
        let argument = self.buffer[position];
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
            self.step(generic, &methods, position + 1, count)?
        } else {
            self.value_step(generic, &fits, position)?.0
        };
        if next_position(node.methods(), position) != Some(position) {
            self.set_part(node, Part::OnlyChild, child);
        }
        self.set_class_child(node, class_key(argument), child)
    }

    fn add_value_child(&mut self, node: Node, count: usize) -> Outcome<()> {
        let (position, value) = (node.position(), self.buffer[node.position()]);
        let named = node.children().get(value);
        let applies = |method: &&Method| {
            model::is_instance(&self.classes, value, method.specialisers()[position])
        };
        let mut methods: Vec<_> = node.methods().iter().filter(applies).copied().collect();
        methods.extend(named.map_or(&[][..], Method::all_in));
        let child = self.step(node.generic(), &methods, position + 1, count)?;
        match node.part(Part::Intervals).present().filter(|_| named.is_none()) {
            Some(intervals) => self.store_element(intervals, node.interval_of(value), child),
            None => self.set_child(node, value, child)?,
        }
        Ok(())
    }

    /// What follows once `methods` are known to fit the arguments before `start`.
    fn step(
        &mut self,
        generic: Generic,
        methods: &[Method],
        start: usize,
        count: usize,
    ) -> Outcome {
        if methods.is_empty() {
            return Err(self.refusal(Cause::NoApplicableMethod, generic, count));
        }
        match next_position(methods, start) {
            Some(position) => Ok(self.class_step(generic, methods, position)?.0),
            None => self.leaf(generic, methods),
        }
    }

    fn class_step(
        &mut self,
        generic: Generic,
        methods: &[Method],
        position: usize,
    ) -> Outcome<Node> {
        let parts = [
            (Part::Methods, self.method_vector(methods)?),
            (Part::Children, Map::with_room(self, 1)?.0),
        ];
        self.node(generic, Kind::Class, position, &parts)
    }

    fn value_step(
        &mut self,
        generic: Generic,
        fits: &[(Method, Fit)],
        position: usize,
    ) -> Outcome<Node> {
        let (mut general, mut bounds) = (Vec::new(), Vec::new());
        let mut named = BTreeMap::<Identity, (Object, Vec<Method>)>::new();
        for (method, fit) in fits {
            if fit.goes_beyond_singletons() {
                general.push(*method);
            }
            for &only in &fit.singletons {
                let (_, methods) = named.entry(only.identity()).or_insert((only, Vec::new()));
                if !fit.goes_beyond_singletons() && methods.last() != Some(method) {
                    methods.push(*method);
                }
            }
            bounds.extend(fit.ranges.iter().flat_map(|&(min, max)| [min, max.saturating_add(1)]));
        }
        bounds.retain(|bound| (NATIVE.min_integer()..=NATIVE.max_integer()).contains(bound));
        bounds.sort_unstable();
        bounds.dedup();
        let bounds: Vec<_> = bounds.iter().map(|&bound| Object::integer(bound as isize)).collect();

        let mut children = Map::with_room(self, named.len())?;
        for (only, methods) in named.values() {
            let methods = self.method_vector(methods)?;
            children = children.insert(self, *only, methods)?;
        }
        let intervals = match fits.iter().any(|(_, fit)| fit.some_classes) {
            true => Object::FALSE,
            false => self.filled_vector(bounds.len() + 1, Object::FALSE)?,
        };
        let parts = [
            (Part::Methods, self.method_vector(&general)?),
            (Part::Children, children.0),
            (Part::Bounds, self.vector(&bounds)?),
            (Part::Intervals, intervals),
        ];
        self.node(generic, Kind::Value, position, &parts)
    }

    /// Sorts the applicable methods and links them.
    fn leaf(&mut self, generic: Generic, methods: &[Method]) -> Outcome {
        self.dispatch_misses += 1;
        let required = generic.signature().required().len();
        let describe = |&argument: &Object| (argument.class(), self.classes.as_class(argument));
        let classes: Vec<_> = self.buffer[..required].iter().map(describe).collect();
        let specialisers: Vec<_> = methods.iter().map(|method| method.specialisers()).collect();
        let order = model::order_methods(&self.classes, &classes, &specialisers);
        let ordered: Vec<_> = order.ordered.iter().map(|&index| methods[index].function).collect();

        let mut chain = match order.ambiguous.is_empty() {
            true => Object::FALSE,
            false => self.node(generic, Kind::Ambiguous, 0, &[])?.0,
        };
        let Some(&first) = ordered.first() else { return Ok(chain) };
        let allowed = self.allowed_keywords(generic, methods);
        // Usually the first method knows every keyword, and its own entry can check them.
        let checks_itself = allowed.as_ref().is_some_and(|allowed| {
            Signature::of(&self.classes, first).is_some_and(|signature| {
                signature.has(signature_flags::KEYS)
                    && allowed.iter().all(|keyword| signature.keywords().contains(keyword))
            })
        });
        let last = ordered
            .iter()
            .position(|&function| !self.method_has(function, signature_flags::NEXT_METHOD));
        let reachable = &ordered[..last.map_or(ordered.len(), |last| last + 1)];
        for (index, &function) in reachable.iter().enumerate().rev() {
            chain = self.link(function, chain, index > 0 || !checks_itself)?;
        }
        match allowed.filter(|_| !checks_itself) {
            Some(allowed) => {
                let parts = [(Part::Keywords, self.vector(&allowed)?), (Part::OnlyChild, chain)];
                Ok(self.node(generic, Kind::Keywords, required, &parts)?.0)
            }
            None => Ok(chain),
        }
    }

    fn method_has(&self, function: Object, flag: i64) -> bool {
        Signature::of(&self.classes, function).is_some_and(|signature| signature.has(flag))
    }

    /// `None` if any further arguments will do.
    fn allowed_keywords(&self, generic: Generic, methods: &[Method]) -> Option<Vec<Object>> {
        let of_methods =
            methods.iter().filter_map(|method| Signature::of(&self.classes, method.function));
        let signatures: Vec<_> = of_methods.chain([generic.signature()]).collect();
        let any_has = |flag| signatures.iter().any(|signature| signature.has(flag));
        (any_has(signature_flags::KEYS) && !any_has(signature_flags::ALL_KEYS)).then(|| {
            let mut allowed: Vec<_> =
                signatures.iter().flat_map(|s| s.keywords()).copied().collect();
            allowed.sort_unstable();
            allowed.dedup();
            allowed
        })
    }

    /// `function` as a link of a chain: a copy, if it needs its next method or other flags.
    fn link(&mut self, function: Object, next: Object, lenient: bool) -> Outcome {
        let uses_next = self.method_has(function, signature_flags::NEXT_METHOD);
        let lenient = lenient && self.method_has(function, signature_flags::KEYS);
        if function.is(Builtin::Generic)
            || (!uses_next && lenient == function.has_flag(word::LENIENT))
        {
            return Ok(function);
        }
        let copy =
            self.copy_closure(function, word::CALLABLE | if lenient { word::LENIENT } else { 0 })?;
        if uses_next {
            copy.put(field::NEXT_METHOD as usize, next);
        }
        Ok(copy)
    }
}
