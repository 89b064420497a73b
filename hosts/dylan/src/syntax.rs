//! The syntax tree. Whatever can be long without being nested, such as a chain of operators or of
//! `elseif`s, is a flat list, so the parser's nesting limit bounds every recursion over the tree.

use milkwood::{FileId, Module, Place, Problem};
use std::{cell::Cell, rc::Rc};

/// A name, in lower case.
pub type Name = Rc<str>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
}

/// Why a file cannot be read.
#[derive(Debug)]
pub struct Mistake {
    pub problem: Problem,
    pub at: Position,
    pub message: String,
    /// Whether it is at the end of the text, so that more text might mend it.
    pub is_at_end: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Boolean(bool),
    Integer(i64),
    Single(f32),
    Double(f64),
    Byte(u8),
    Character(char),
    String(Vec<u8>),
    Symbol(Name),
    Vector(Vec<Literal>),
    /// The elements, and what follows the dot.
    List(Vec<Literal>, Option<Box<Literal>>),
}

#[derive(Debug)]
pub struct Expression {
    pub at: Position,
    pub kind: Kind,
}

#[derive(Debug)]
pub enum Kind {
    Literal(Literal),
    Name(Name),
    /// A name that the syntax implies, as `a[i]` does `element`. It always means the prelude's.
    Implied(Name),
    Call(Box<Expression>, Vec<Expression>),
    /// Operators of one precedence, applied from the left.
    Operators(Box<Expression>, Vec<Operation>),
    Assign(Box<Expression>, Box<Expression>),
    /// `(a, b)`, which only `select` accepts.
    Several(Vec<Expression>),
    Method(Box<Function>),
    Begin(Body),
    /// `if`, `unless` and `case`. A clause without a body has the value of its test.
    Conditional(Vec<(Expression, Option<Body>)>, Body),
    Select(Box<Select>),
    /// `for`, `while` and `until`.
    Loop(Box<Loop>),
    Block(Box<Block>),
    /// `let handler`, with the rest of its body.
    Handler(Box<Catches>, Box<Expression>, Body),
    DynamicBind(Name, Box<Expression>, Body),
}

#[derive(Debug)]
pub struct Operation {
    pub at: Position,
    pub operator: Name,
    pub operand: Expression,
}

pub type Body = Vec<Statement>;

#[derive(Debug)]
pub enum Statement {
    Let(Variables, Expression),
    Local(Vec<(Name, Function)>),
    Expression(Expression),
}

#[derive(Debug)]
pub struct Variable {
    pub at: Position,
    pub name: Name,
    pub ty: Option<Expression>,
    /// Whether its scope assigns to its name. The parser sets this when the scope ends.
    pub assigned: Rc<Cell<bool>>,
}

#[derive(Debug, Default)]
pub struct Variables {
    pub fixed: Vec<Variable>,
    pub rest: Option<Variable>,
}

#[derive(Debug)]
pub struct Function {
    pub at: Position,
    pub parameters: Parameters,
    pub results: Option<Variables>,
    pub body: Body,
    pub mentions_next_method: bool,
    pub never_inline: bool,
    pub is_sealed: bool,
}

#[derive(Debug, Default)]
pub struct Parameters {
    pub required: Vec<Variable>,
    pub next: Option<Name>,
    pub rest: Option<Variable>,
    pub keys: Option<Vec<Key>>,
    pub all_keys: bool,
}

#[derive(Debug)]
pub struct Key {
    pub keyword: Name,
    pub variable: Variable,
    pub default: Option<Expression>,
}

#[derive(Debug)]
pub struct Select {
    pub target: Expression,
    pub test: Option<Expression>,
    pub clauses: Vec<(Vec<Expression>, Body)>,
    pub otherwise: Option<Body>,
}

#[derive(Debug, Default)]
pub struct Loop {
    pub clauses: Vec<(Variable, Clause)>,
    /// The loop goes on while this is true.
    pub test: Option<Expression>,
    pub body: Body,
    pub finally: Body,
}

#[derive(Debug)]
pub enum Clause {
    Stepped { first: Expression, next: Expression },
    Numeric { first: Expression, bound: Option<(Bound, Expression)>, step: Option<Expression> },
    Collection { collection: Expression, key: Option<Variable> },
}

#[derive(Clone, Copy, Debug)]
pub enum Bound {
    To,
    Above,
    Below,
}

#[derive(Debug)]
pub struct Block {
    pub exit: Option<Variable>,
    pub body: Body,
    /// Each covers the body and the guards before it.
    pub guards: Vec<Guard>,
}

#[derive(Debug)]
pub enum Guard {
    Afterwards(Body),
    Cleanup(Body),
    Exceptions(Vec<Exception>),
}

#[derive(Debug)]
pub struct Exception {
    pub variable: Option<Variable>,
    pub catches: Catches,
    pub body: Body,
}

/// The conditions that a handler applies to.
#[derive(Debug)]
pub struct Catches {
    pub ty: Expression,
    pub test: Option<Expression>,
    pub init_arguments: Option<Expression>,
}

/// A top-level form.
#[derive(Debug)]
pub enum Form {
    Constant(Variables, Expression),
    /// With whether each thread has its own.
    Variable(Variables, Expression, bool),
    Function(Name, Function),
    Generic(Name, Function),
    Method(Name, Function),
    /// A name, the C function's own name, and its parameters and results.
    CFunction(Name, String, Function),
    Class(Class),
    /// The name of a generic function, and the types for which it is sealed.
    Domain(Position, Name, Vec<Expression>),
    Code(Body),
}

#[derive(Debug)]
pub struct Class {
    pub at: Position,
    pub name: Name,
    pub is_abstract: bool,
    pub is_sealed: bool,
    pub superclasses: Vec<Expression>,
    pub slots: Vec<Slot>,
}

/// A slot, or another clause of a class.
#[derive(Debug)]
pub struct Slot {
    pub at: Position,
    pub allocation: Allocation,
    pub name: Name,
    pub setter: Option<Name>,
    pub ty: Option<Expression>,
    pub keyword: Option<Name>,
    pub required: bool,
    pub is_sealed: bool,
    pub initial: Option<Initial>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allocation {
    Instance,
    Class,
    EachSubclass,
    Virtual,
    Repeated,
    /// `inherited slot`: another default for a slot of a superclass.
    Inherited,
    /// `keyword`: a default for an initialisation argument, or the need for one.
    Keyword,
}

#[derive(Debug)]
pub enum Initial {
    /// Evaluated once.
    Value(Expression),
    /// Evaluated once, and called for each instance.
    Function(Expression),
    /// Evaluated for each instance.
    Expression(Expression),
}

impl Position {
    pub fn place(self, m: &mut Module) -> Place {
        m.place(self.file, self.line, self.column)
    }
}

impl Mistake {
    /// One that no further text can mend.
    pub fn new(problem: Problem, at: Position, message: impl Into<String>) -> Self {
        Self { problem, at, message: message.into(), is_at_end: false }
    }

    pub fn syntax(at: Position, message: impl Into<String>) -> Self {
        Self::new(Problem::Syntax, at, message)
    }
}

impl Expression {
    /// A call of the prelude's function `name`.
    pub fn implied_call(at: Position, name: &str, arguments: Vec<Self>) -> Self {
        let callee = Self { at, kind: Kind::Implied(name.into()) };
        Self { at, kind: Kind::Call(Box::new(callee), arguments) }
    }

    pub fn as_symbol(&self) -> Option<&Name> {
        match &self.kind {
            Kind::Literal(Literal::Symbol(name)) => Some(name),
            _ => None,
        }
    }
}

impl Function {
    /// One that declares no results and has no body.
    pub fn new(at: Position, parameters: Parameters) -> Self {
        Self {
            at,
            parameters,
            results: None,
            body: Vec::new(),
            mentions_next_method: false,
            never_inline: false,
            is_sealed: false,
        }
    }
}

impl Variables {
    pub fn iter(&self) -> impl Iterator<Item = &Variable> {
        self.fixed.iter().chain(&self.rest)
    }

    pub fn single(&self) -> Option<&Variable> {
        self.fixed.first().filter(|_| self.fixed.len() == 1 && self.rest.is_none())
    }
}

impl Parameters {
    pub fn keys(&self) -> &[Key] {
        self.keys.as_deref().unwrap_or_default()
    }
}

pub fn setter_name(getter: &str) -> Name {
    format!("{getter}-setter").into()
}
