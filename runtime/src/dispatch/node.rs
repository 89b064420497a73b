//! The steps of a dispatch tree, and the tables that generated code probes.

use super::map::Map;
use super::methods::{Generic, Method};
use crate::abi::{POSITION_SHIFT, REGISTER_ARGUMENTS, module};
use crate::model::{Builtin, field};
use crate::object::{Object, field_of};
use crate::{context::Context, errors::Outcome};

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

/// The elements of a node's state vector. Those that its kind does not need are `#f`.
#[derive(Clone, Copy)]
pub(super) enum Part {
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

#[derive(Clone, Copy)]
pub(super) struct Node(pub Object);

impl Node {
    pub fn of(object: Object) -> Option<Self> {
        object.is(Builtin::DispatchNode).then_some(Self(object))
    }

    pub fn generic(self) -> Generic {
        Generic(self.0.get(GENERIC))
    }

    pub fn part(self, part: Part) -> Object {
        self.0.get(STATE).element(part as usize)
    }

    pub fn kind(self) -> Kind {
        use Kind::*;
        [Class, Value, Keywords, Plain, Ambiguous][self.part(Part::Kind).untagged() as usize]
    }

    pub fn position(self) -> usize {
        self.part(Part::Position).untagged() as usize
    }

    pub fn methods<'a>(self) -> &'a [Method] {
        Method::all_in(self.part(Part::Methods))
    }

    pub fn children(self) -> Map {
        Map(self.part(Part::Children))
    }

    pub fn only_child(self) -> Option<Object> {
        self.part(Part::OnlyChild).present()
    }

    pub fn keywords<'a>(self) -> &'a [Object] {
        self.part(Part::Keywords).elements()
    }

    /// There are bounds only if the value is an integer.
    pub fn interval_of(self, value: Object) -> usize {
        let bounds = self.part(Part::Bounds).elements();
        bounds.partition_point(|bound| bound.untagged() <= value.untagged())
    }

    #[inline]
    pub fn child_for_value(self, value: Object) -> Option<Object> {
        match self.children().get(value) {
            Some(child) => child.is_function().then_some(child),
            None => {
                self.part(Part::Intervals).present()?.element(self.interval_of(value)).present()
            }
        }
    }
}

impl Generic {
    /// The root is the last element of the table, which the generic function shares with it.
    pub fn root(self) -> Option<Node> {
        self.0.get(TABLE).present()?.elements().last().copied().map(Node)
    }
}

impl Context {
    pub(super) fn resolve_entry(&self) -> Object {
        Object(self.module.get(module::RESOLVE_ENTRY))
    }

    pub(super) fn node(
        &mut self,
        generic: Generic,
        kind: Kind,
        position: usize,
        parts: &[(Part, Object)],
    ) -> Outcome<Node> {
        let mut state = [Object::FALSE; PARTS];
        state[Part::Kind as usize] = Object::count(kind as usize);
        state[Part::Position as usize] = Object::count(position);
        for &(part, value) in parts {
            state[part as usize] = value;
        }
        let [required, surplus] = [field::DISPATCH_REQUIRED, field::DISPATCH_SURPLUS]
            .map(|it| generic.0.get(it as usize));
        let (entry, state) = (self.resolve_entry(), self.vector(&state)?);
        let fields = [entry, Object(0), Object::FALSE, required, surplus, generic.0, state];
        self.record(Builtin::DispatchNode, &fields).map(Node)
    }

    pub(super) fn set_part(&mut self, node: Node, part: Part, value: Object) {
        self.store_element(node.0.get(STATE), part as usize, value);
    }

    pub(super) fn set_child(&mut self, node: Node, key: Object, child: Object) -> Outcome<()> {
        let children = node.children().insert(self, key, child)?;
        self.set_part(node, Part::Children, children.0);
        Ok(())
    }

    pub(super) fn set_root(&mut self, generic: Generic, root: Node) -> Outcome<()> {
        let table = self.vector(&[root.0])?;
        self.store(generic.0, TABLE, table);
        Ok(())
    }

    pub(super) fn reset_dispatch(&mut self, generic: Generic) {
        self.install(generic.0, self.resolve_entry(), 0, Object::FALSE);
    }

    fn install(&mut self, function: Object, entry: Object, mask: usize, table: Object) {
        function.put(ENTRY, entry);
        function.put(MASK, Object(mask));
        self.store(function, TABLE, table);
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
        let mark = |key: Object| Object(key.0 | node.position() << POSITION_SHIFT);
        let enter = |context: &mut Self, table, mask, [key, child]: [Object; 2]| {
            context.store_element(table, slot(key, mask), mark(key));
            context.store_element(table, slot(key, mask) + 1, child);
        };
        let mut mask = node.0.get(MASK).0;
        if let Some(table) = node.0.get(TABLE).present() {
            let Some(rival) =
                table.element(slot(pair[0], mask)).present().filter(|&key| key != mark(pair[0]))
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
        self.store_element(table, 2 * (mask + 1), node.0);
        for pair in node.children().entries().chain([pair]) {
            enter(self, table, mask, pair);
        }
        let entry = Object(self.module.get(module::DISPATCH_ENTRIES + node.position() as u32));
        self.install(node.0, entry, mask, table);
        if node.generic().root().is_some_and(|root| root.0 == node.0) {
            self.install(node.generic().0, entry, mask, table);
        }
        Ok(())
    }
}
