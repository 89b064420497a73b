//! The steps of a dispatch tree, and the tables that generated code probes.

use super::map::Map;
use super::methods::{Generic, Method};
use crate::abi::{POSITION_SHIFT, REGISTER_ARGUMENTS, module};
use crate::model::{Builtin, field, word};
use crate::object::{Object, field_of};
use crate::views::{Vector, View, view};
use crate::{context::Context, errors::Outcome};
use alloc::vec::Vec;
use core::sync::atomic::Ordering::Relaxed;

const ENTRY: usize = field::ENTRY as usize;
const MASK: usize = field::DISPATCH_MASK as usize;
const TABLE: usize = field::DISPATCH_TABLE as usize;
const GENERIC: usize = field_of(Builtin::DispatchNode, "generic");
const STATE: usize = field_of(Builtin::DispatchNode, "state");

/// A table grows until no two ids collide, but not beyond this many pairs, plus
/// `PAIRS_PER_CLASS` for each entry. A class that loses then is found by the resolve entry.
const FREE_PAIRS: usize = 1024;
const PAIRS_PER_CLASS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Has a child per class of one argument.
    Class,
    /// Follows a `Class` step whose class does not settle which methods apply.
    Value,
    /// Checks the keywords, then goes on to its only child.
    Keywords,
    /// The root of a generic function without required arguments.
    Plain,
    /// Signals.
    Ambiguous,
}

/// The elements of a node's state vector. Those that its kind does not need are empty or `#f`.
#[derive(Clone, Copy)]
enum Part {
    Kind,
    /// The index of the argument to look at, or of the first keyword.
    Position,
    /// The methods that are still in question. A `Value` step leaves out those that apply only
    /// through singletons.
    Methods,
    /// A [`Map`] from tagged class ids or from values. Until a singleton has been seen, it maps
    /// to a vector of the methods that name it.
    Children,
    /// The child for all arguments, if they make no difference.
    OnlyChild,
    /// The sorted integers at which a range starts or has just ended.
    Bounds,
    /// A child for the values below, between and above the bounds. Without it, every value is
    /// entered in the map.
    Intervals,
    /// The keywords that are allowed.
    Keywords,
}

const PARTS: usize = Part::Keywords as usize + 1;

/// What a new node starts with. See [`Part`].
#[derive(Default)]
pub(super) struct Parts<'a> {
    pub methods: &'a [Method],
    /// Each singleton, with the methods that apply only through it.
    pub named: &'a [(Object, Vec<Method>)],
    pub only_child: Option<Object>,
    pub bounds: &'a [Object],
    pub has_intervals: bool,
    pub keywords: &'a [Object],
}

view! {
    /// Only [`Context::node`] makes one, and its state is as [`Part`] says. Its methods, bounds and
    /// keywords never change, and no slice borrows its other vectors.
    pub(super) struct Node: DispatchNode
}

impl Node {
    pub fn generic(self) -> Generic {
        // SAFETY: the field holds one.
        unsafe { Generic::unchecked(self.field::<GENERIC>()) }
    }

    fn part(self, part: Part) -> Object {
        // SAFETY: the state has every part.
        unsafe { self.field::<STATE>().element(part as usize) }
    }

    pub fn kind(self) -> Kind {
        use Kind::*;
        [Class, Value, Keywords, Plain, Ambiguous][self.part(Part::Kind).untagged() as usize]
    }

    pub fn position(self) -> usize {
        self.part(Part::Position).untagged() as usize
    }

    pub fn methods<'a>(self) -> &'a [Method] {
        // SAFETY: see the type.
        unsafe { Method::all_in(self.part(Part::Methods)) }
    }

    fn children(self) -> Map {
        // SAFETY: see the type.
        unsafe { Map::unchecked(self.part(Part::Children)) }
    }

    #[inline]
    pub fn child_for_class(self, key: Object) -> Option<Object> {
        self.children().get(key)
    }

    /// The methods that name a singleton that has no child yet.
    pub fn methods_naming<'a>(self, value: Object) -> Option<&'a [Method]> {
        let vector = self.children().get(value).filter(|it| !it.is_function())?;
        // SAFETY: what is not a child there is a vector of methods.
        Some(unsafe { Method::all_in(vector) })
    }

    pub fn only_child(self) -> Option<Object> {
        self.part(Part::OnlyChild).present()
    }

    pub fn keywords<'a>(self) -> &'a [Object] {
        // SAFETY: see the type.
        unsafe { self.part(Part::Keywords).elements() }
    }

    /// There are bounds only if the value is an integer.
    fn interval_of(self, value: Object) -> usize {
        // SAFETY: see the type.
        let bounds = unsafe { self.part(Part::Bounds).elements() };
        bounds.partition_point(|bound| bound.untagged() <= value.untagged())
    }

    #[inline]
    pub fn child_for_value(self, value: Object) -> Option<Object> {
        match self.children().get(value) {
            Some(child) => child.is_function().then_some(child),
            None => {
                let intervals = self.part(Part::Intervals).present()?;
                // SAFETY: there is one more interval than there are bounds.
                unsafe { intervals.element(self.interval_of(value)) }.present()
            }
        }
    }
}

impl Generic {
    /// The root is the last element of the table, which the generic function shares with it.
    pub fn root(self) -> Option<Node> {
        let table = self.field::<TABLE>().present()?;
        // SAFETY: a table is a vector.
        Some(Node(unsafe { table.element(table.length() - 1) }))
    }
}

impl Context {
    pub(super) fn resolve_entry(&self) -> usize {
        self.module.get(module::RESOLVE_ENTRY)
    }

    pub(super) fn node(
        &mut self,
        generic: Generic,
        kind: Kind,
        position: usize,
        parts: Parts,
    ) -> Outcome<Node> {
        let mut children =
            Map::with_room(self, parts.named.len().max(usize::from(kind == Kind::Class)))?;
        for (only, methods) in parts.named {
            let methods = self.method_vector(methods)?;
            children = children.insert(self, *only, methods)?;
        }
        let mut state = [Object::FALSE; PARTS];
        state[Part::Kind as usize] = Object::count(kind as usize);
        state[Part::Position as usize] = Object::count(position);
        state[Part::Methods as usize] = self.method_vector(parts.methods)?;
        state[Part::Children as usize] = children.object();
        state[Part::OnlyChild as usize] = parts.only_child.unwrap_or(Object::FALSE);
        state[Part::Bounds as usize] = self.vector(parts.bounds)?;
        state[Part::Keywords as usize] = self.vector(parts.keywords)?;
        if parts.has_intervals {
            let intervals = self.filled_vector(parts.bounds.len() + 1, Object::FALSE)?;
            state[Part::Intervals as usize] = intervals.object();
        }
        let [no, owner, state] =
            [Object::FALSE, generic.object(), self.vector(&state)?].map(Object::word);
        // SAFETY: a generic function has these two words, and those are the fields of a node.
        unsafe {
            let [required, surplus] = [field::DISPATCH_REQUIRED, field::DISPATCH_SURPLUS]
                .map(|it| generic.object().get_word(it as usize));
            let fields = [self.resolve_entry(), 0, no, required, surplus, owner, state];
            self.record(Builtin::DispatchNode, &fields).map(Node)
        }
    }

    /// # Safety
    /// The part may change, and `value` is what it holds.
    unsafe fn set_part(&mut self, node: Node, part: Part, value: Object) {
        // SAFETY: as the caller promises.
        unsafe {
            self.store_element(Vector::unchecked(node.field::<STATE>()), part as usize, value)
        }
    }

    pub(super) fn set_only_child(&mut self, node: Node, child: Object) {
        // SAFETY: it holds a child.
        unsafe { self.set_part(node, Part::OnlyChild, child) }
    }

    fn set_child(&mut self, node: Node, key: Object, child: Object) -> Outcome<()> {
        assert!(child.is_function());
        let children = node.children().insert(self, key, child)?;
        // SAFETY: it is the same map with one more child.
        unsafe { self.set_part(node, Part::Children, children.object()) };
        Ok(())
    }

    /// Adds a child to a `Value` step, for the value's whole interval unless a singleton names it.
    pub(super) fn set_value_child(
        &mut self,
        node: Node,
        value: Object,
        child: Object,
    ) -> Outcome<()> {
        match Vector::of(node.part(Part::Intervals))
            .filter(|_| node.children().get(value).is_none())
        {
            // SAFETY: the intervals hold children.
            Some(intervals) => unsafe {
                self.store_element(intervals, node.interval_of(value), child)
            },
            None => self.set_child(node, value, child)?,
        }
        Ok(())
    }

    pub(super) fn set_root(&mut self, root: Node) -> Outcome<()> {
        let (generic, table) =
            (root.generic().object(), self.vector(&[Object::FALSE, Object::FALSE, root.0])?);
        // SAFETY: the table has one pair, and ends with the root.
        unsafe { self.store(generic, TABLE, table) };
        Ok(())
    }

    pub(super) fn reset_dispatch(&mut self, generic: Generic) {
        // SAFETY: the resolve entry needs no table.
        unsafe { self.install(generic.object(), self.resolve_entry(), 0, Object::FALSE) }
    }

    /// Other threads may see any mixture of the old words and the new, so their code takes the mask
    /// from the table, and each entry copes with any table.
    ///
    /// # Safety
    /// `function` is a generic function or a node, and the entry can probe that table by that mask.
    unsafe fn install(&mut self, function: Object, entry: usize, mask: usize, table: Object) {
        // SAFETY: as the caller promises.
        unsafe {
            function.atomic(ENTRY).store(entry, Relaxed);
            function.atomic(MASK).store(mask, Relaxed);
            self.store(function, TABLE, table);
        }
    }

    /// Adds a child to a `Class` step, and to its table if generated code can probe one.
    pub(super) fn set_class_child(
        &mut self,
        node: Node,
        key: Object,
        child: Object,
    ) -> Outcome<()> {
        if node.position() < REGISTER_ARGUMENTS {
            self.add_to_table(node, [key, child])?;
        }
        self.set_child(node, key, child)
    }

    fn add_to_table(&mut self, node: Node, pair: [Object; 2]) -> Outcome<()> {
        let slot = |key: Object, mask: usize| 2 * (key.untagged() as usize & mask);
        let mark = |key: Object| {
            Object::integer(
                key.untagged() | (node.position() << (POSITION_SHIFT - word::TAG_BITS)) as isize,
            )
        };
        // SAFETY: a table holds such pairs, and no slice borrows it.
        let enter = |context: &mut Self, table, mask, [key, child]: [Object; 2]| unsafe {
            context.store_element(table, slot(key, mask) + 1, child);
            context.store_element(table, slot(key, mask), mark(key));
        };
        // SAFETY: a node has this word.
        let mut mask = unsafe { node.0.get_word(MASK) };
        if let Some(table) = Vector::of(node.field::<TABLE>()) {
            let Some(rival) =
                table.get(slot(pair[0], mask)).present().filter(|&key| key != mark(pair[0]))
            else {
                enter(self, table, mask, pair);
                return Ok(());
            };
            // Ids that are apart in this table stay apart in a larger one.
            let pairs = 2 << (rival.untagged() ^ pair[0].untagged()).trailing_zeros();
            if pairs > FREE_PAIRS + PAIRS_PER_CLASS * node.children().len() {
                return Ok(());
            }
            mask = pairs - 1;
        }
        let table = self.filled_vector(2 * (mask + 1) + 1, Object::FALSE)?;
        for pair in node.children().entries().chain([pair]) {
            enter(self, table, mask, pair);
        }
        let entry = self.module.get(module::DISPATCH_ENTRIES + node.position() as u32);
        // SAFETY: the table has a pair for each masked id and then the node, as that entry expects.
        unsafe {
            self.store_element(table, 2 * (mask + 1), node.0);
            self.install(node.0, entry, mask, table.object());
            if node.generic().root() == Some(node) {
                self.install(node.generic().object(), entry, mask, table.object());
            }
        }
        Ok(())
    }
}
