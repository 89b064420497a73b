//! What the code at one point of a program may use, and the choice of what to write there.

use crate::{
    addresses, calls,
    choices::Choices,
    control, data, handlers, identity, numbers,
    world::{Shape, Sort, World},
};
use milkwood::{Builder, Label, Value, Variable};

/// Writes an expression of a sort, or declines before it has written anything.
pub type Expression = fn(&Scope, &mut Builder, Sort) -> Option<Value>;
/// The same for a statement, which may add to the scope of those that follow.
pub type Statement = fn(&Scope, &mut Builder, &mut Names) -> Option<()>;

/// The forms that one program uses, and how often. Each program favours some and lacks others, so
/// that the optimiser can prove things that a program with everything would hide.
pub struct Grammar {
    expressions: (Vec<usize>, Vec<Expression>),
    statements: (Vec<usize>, Vec<Statement>),
}

#[derive(Clone, Default)]
pub struct Names {
    pub values: Vec<(Value, Sort)>,
    pub variables: Vec<(Variable, Sort)>,
    pub exits: Vec<(Value, Sort)>,
    /// Closures that can be called with no risk of endless recursion.
    pub closures: Vec<(Value, Shape)>,
}

/// What belongs to the innermost function, and is out of reach of closures.
#[derive(Clone)]
pub struct Frame {
    pub shape: Shape,
    pub labels: Vec<(Label, Sort)>,
}

#[derive(Clone)]
pub struct Scope<'w> {
    pub world: &'w World,
    pub grammar: &'w Grammar,
    pub c: Choices<'w>,
    pub depth: usize,
    /// How many of the world's callables may be called.
    pub rank: usize,
    pub names: Names,
    pub frame: Option<Frame>,
    /// In a recursive function, the depth for its own calls.
    pub own_depth: Option<Value>,
    /// In a method, its next method, its required arguments and any rest vector.
    pub next_method: Option<(Value, Vec<Value>, Option<Value>)>,
}

impl Grammar {
    pub fn new(c: &Choices) -> Self {
        let sparseness = c.pick(&[2, 3, 6]);
        let vary =
            |weight: usize| if c.one_in(sparseness) { 0 } else { weight * c.pick(&[1, 1, 1, 4]) };
        let expressions = [
            calls::EXPRESSIONS,
            control::EXPRESSIONS,
            data::EXPRESSIONS,
            identity::EXPRESSIONS,
            numbers::EXPRESSIONS,
        ];
        let statements = [
            addresses::STATEMENTS,
            calls::STATEMENTS,
            control::STATEMENTS,
            data::STATEMENTS,
            handlers::STATEMENTS,
            identity::STATEMENTS,
        ];
        let always: (usize, Expression) = (8, |s, b, sort| Some(s.leaf(b, sort)));
        let show: (usize, Statement) = (8, control::show);
        let (expressions, statements) =
            (expressions.concat().into_iter(), statements.concat().into_iter());
        Self {
            expressions: expressions.map(|(w, form)| (vary(w), form)).chain([always]).unzip(),
            statements: statements.map(|(w, form)| (vary(w), form)).chain([show]).unzip(),
        }
    }
}

impl Scope<'_> {
    /// The scope of a smaller part, unless that is left out.
    pub fn part(&self) -> Option<Self> {
        let c = self.c.part()?;
        Some(Self {
            depth: self.depth.saturating_sub(1 + usize::from(c.one_in(4))),
            c,
            ..self.clone()
        })
    }

    pub fn with(&self, value: Value, sort: Sort) -> Self {
        let mut scope = self.clone();
        scope.names.values.push((value, sort));
        scope
    }

    pub fn sort(&self) -> Sort {
        self.world.sort(&self.c)
    }

    /// An expression that may have multiple values.
    pub fn values(&self, b: &mut Builder, wanted: Sort) -> Value {
        let Some(s) = self.part() else { return self.plainest(b, wanted) };
        let is_mistake = s.c.one_in(s.world.mistakes) && wanted.is_object();
        let is_narrowed = wanted == Sort::Any && !s.c.one_in(3);
        let sort = if is_mistake || is_narrowed { s.sort().boxed() } else { wanted };
        let (weights, forms) = &s.grammar.expressions;
        loop {
            let value = match s.depth {
                0 => Some(s.leaf(b, sort)),
                _ => forms[s.c.weighted(weights)](&s, b, sort),
            };
            if let Some(value) = value {
                return value;
            }
        }
    }

    pub fn value(&self, b: &mut Builder, sort: Sort) -> Value {
        let values = self.values(b, sort);
        b.first(values)
    }

    /// An object that surely belongs to the class of its sort.
    pub fn checked(&self, b: &mut Builder, sort: Sort) -> Value {
        let (value, class) = (self.value(b, sort), b.class_type(sort.class()));
        b.check(value, class)
    }

    pub fn several(&self, b: &mut Builder, sort: Sort, count: usize) -> Vec<Value> {
        (0..count).map(|_| self.value(b, sort)).collect()
    }

    /// Writes some statements, and returns the scope after them.
    pub fn statements(&self, b: &mut Builder, most: usize) -> Self {
        let mut scope = self.clone();
        let (weights, forms) = &self.grammar.statements;
        for _ in 0..1 + self.c.below(most) {
            if let Some(s) = scope.part().filter(|_| self.depth > 0) {
                while forms[s.c.weighted(weights)](&s, b, &mut scope.names).is_none() {}
            }
        }
        scope
    }

    /// One of `items` whose sort will do, favouring the latest.
    pub fn fitting<T: Copy>(&self, items: &[(T, Sort)], sort: Sort) -> Option<T> {
        let fitting = items.iter().rev().filter(|&&(_, given)| self.world.fits(given, sort));
        self.c.any(fitting.take(self.c.pick(&[1, 3, 100]))).map(|&(item, _)| item)
    }

    fn leaf(&self, b: &mut Builder, sort: Sort) -> Value {
        let value = self.fitting(&self.names.values, sort);
        let variable = self.fitting(&self.names.variables, sort);
        let global = self.fitting(&self.world.variables, sort);
        match (self.c.below(10), value, variable, global) {
            (0, .., Some(global)) => b.read(global),
            (1..4, _, Some(variable), _) => b.get(variable),
            (..8, Some(value), ..) => value,
            (..6, ..) if let Some(input) = numbers::input(self, b, sort) => input,
            _ => self.world.constant(b, &self.c, sort).into(),
        }
    }

    /// What stands for an expression that is left out.
    pub fn plainest(&self, b: &mut Builder, sort: Sort) -> Value {
        self.world.constant(b, &Choices::new(0, &Default::default()), sort).into()
    }
}
