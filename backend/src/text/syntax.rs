//! The text as a tree, with its names not yet looked up.

use super::Position;
use crate::{Cause, ConstId, Narrow, Representation, Type, ir::Linkage};
use std::borrow::Cow;

/// Without its sigil and quotes.
#[derive(Clone)]
pub(super) struct Name<'t> {
    pub text: Cow<'t, str>,
    pub at: Position,
}

/// Where something is in the text, and in the host's source if an `at` says so.
pub(super) struct Origin<'t> {
    pub at: Position,
    pub host: Option<(Cow<'t, str>, Position)>,
}

pub(super) struct Term<'t> {
    pub kind: TermKind<'t>,
    pub at: Position,
}

pub(super) enum TermKind<'t> {
    Local(Name<'t>),
    Global(Name<'t>),
    /// Its type depends on where it stands.
    Number(&'t str),
    Known(ConstId),
    Null,
    String(Vec<u8>),
    CString(Vec<u8>),
    Byte(u8),
    Character(char),
    Symbol(Cow<'t, str>),
    Vector(Vec<Term<'t>>),
    Instance(Name<'t>, Vec<Term<'t>>, Contents<'t>),
    /// Such as `union(a, b)` or `f32(1)`.
    Form(&'t str, Vec<Term<'t>>),
}

/// The elements of an array or of a repeated slot.
pub(super) enum Contents<'t> {
    None,
    Bytes(Vec<u8>),
    Terms(Vec<Term<'t>>),
}

pub(super) enum Annotation<'t> {
    Type(Type),
    Narrow(Narrow),
    Declared(Term<'t>),
    Struct(Vec<Annotation<'t>>),
}

#[derive(Default)]
pub(super) struct Signature<'t> {
    /// One for each parameter that a body would have.
    pub names: Vec<(Option<Name<'t>>, Position)>,
    pub required: Vec<Annotation<'t>>,
    pub rest: bool,
    pub keywords: Option<Vec<Cow<'t, str>>>,
    pub all_keys: bool,
    /// Absent for any number of objects.
    pub results: Option<Vec<Annotation<'t>>>,
}

pub(super) struct Slot<'t> {
    pub name: Name<'t>,
    pub representation: Representation,
    pub repeated: bool,
}

pub(super) struct Function<'t> {
    /// Present if its first parameter is its closure.
    pub captures: Option<Vec<Slot<'t>>>,
    pub uses_next: bool,
    pub signature: Signature<'t>,
    pub blocks: Vec<Block<'t>>,
}

pub(super) struct Item<'t> {
    pub name: Name<'t>,
    pub modifiers: Modifiers,
    pub kind: ItemKind<'t>,
    pub origin: Origin<'t>,
}

#[derive(Clone, Copy)]
pub(super) struct Modifiers {
    pub linkage: Linkage,
    pub is_abstract: bool,
    pub sealed: bool,
    pub hidden: bool,
    pub read_only: bool,
    pub never_inline: bool,
    pub is_open: bool,
    pub redefines: bool,
    pub is_per_thread: bool,
}

pub(super) enum ItemKind<'t> {
    Function(Function<'t>),
    Class { superclasses: Vec<Name<'t>>, slots: Vec<Slot<'t>> },
    Builtin { new_name: Option<Name<'t>>, superclasses: Vec<Name<'t>> },
    Generic { signature: Signature<'t>, methods: Vec<Name<'t>> },
    Variable { ty: Type, initial: Option<Term<'t>> },
    Array { element: Representation, length: Option<u64>, contents: Contents<'t> },
    Constant(Term<'t>),
    ErrorFunction,
    Initialiser,
    Part,
    Methods(Vec<Name<'t>>),
}

pub(super) struct Block<'t> {
    pub label: Name<'t>,
    pub parameters: Vec<(Name<'t>, Option<Type>)>,
    pub statements: Vec<Statement<'t>>,
    pub end: Option<End<'t>>,
}

pub(super) struct Statement<'t> {
    pub results: Vec<(Name<'t>, Option<Type>)>,
    pub operation: Operation<'t>,
    pub operands: Vec<Term<'t>>,
    pub origin: Origin<'t>,
}

pub(super) enum Operation<'t> {
    /// One that names no definition.
    Plain(crate::ir::Op),
    Primitive(Name<'t>),
    OfFunction {
        op: fn(crate::FuncId, bool) -> crate::ir::Op,
        callee: Name<'t>,
        trusted: bool,
    },
    OfClass(fn(crate::ClassId) -> crate::ir::Op, Name<'t>),
    OfSlot(fn(crate::SlotId) -> crate::ir::Op, Name<'t>),
    OfVariable(fn(crate::VarId) -> crate::ir::Op, Name<'t>),
}

pub(super) struct End<'t> {
    pub kind: TerminatorKind<'t>,
    pub operands: Vec<Term<'t>>,
    pub edges: Vec<(Name<'t>, Vec<Term<'t>>)>,
    pub origin: Origin<'t>,
}

pub(super) enum TerminatorKind<'t> {
    Jump,
    If,
    Switch(Vec<Term<'t>>),
    Match(Vec<Term<'t>>),
    Return,
    TailCall(Operation<'t>),
    Signal(Cause),
    Unreachable,
}

impl Term<'_> {
    /// Whether it makes an object that has an identity.
    pub fn is_object_literal(&self) -> bool {
        matches!(self.kind, TermKind::String(_) | TermKind::Vector(_) | TermKind::Instance(..))
    }
}
