//! Conditionals, loops, labels and returns.

use super::{Builder, Frame, FrameId, Merge, Value};
use crate::{
    Cause, ConstId, Constant, Place, Problem, Results, Type,
    ir::{Block, Edge, Inst, Op, Operand, Terminator, TerminatorKind},
};

/// A position in one function that code can jump to, with values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    owner: FrameId,
    index: usize,
}

pub(super) struct LabelData {
    /// How many cleanups surround it.
    depth: usize,
    /// Whether a jump to it may come after it is entered.
    may_loop: bool,
    /// Of its values, once they are declared or it is entered.
    types: Option<Vec<Type>>,
    state: LabelState,
}

enum LabelState {
    /// The edges that wait for it, by block and index.
    Ahead(Vec<(Block, usize)>),
    /// Entered; without a block if nothing can lead there.
    Behind(Option<Block>),
}

impl Builder<'_> {
    /// Runs `yes` unless `condition` is `#f`, else `no`, and returns the result of the one that
    /// ran. An arm that returns, jumps or signals adds nothing to the result.
    ///
    /// ```
    /// # use milkwood::{Module, Signature, Type::Word};
    /// # let mut module = Module::new();
    /// let min = module.export("min", Signature::new([Word, Word], [Word]));
    /// module.define(min, |b, n| {
    ///     let is_less = b.op("machine-word-less-than?", n);
    ///     b.if_else(is_less, |_| n[0], |_| n[1])
    /// });
    /// # module.verify()?;
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn if_else<R: Merge>(
        &mut self,
        condition: Value,
        yes: impl FnOnce(&mut Self) -> R,
        no: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let [on_true, on_false, join] = [(); 3].map(|()| self.new_label(false, None));
        self.branch(condition, on_true, on_false);
        self.enter::<()>(on_true);
        let result = yes(self);
        self.jump(join, result);
        self.enter::<()>(on_false);
        let result = no(self);
        self.jump(join, result);
        self.enter(join)
    }

    /// Runs `then` unless `condition` is `#f`.
    pub fn when<R>(&mut self, condition: Value, then: impl FnOnce(&mut Self) -> R) {
        self.if_else(condition, |b| drop(then(b)), |_| ());
    }

    /// Builds `then` twice: with `likely` in place of `object` for when the two are identical, and
    /// with `object` itself. So a function that is seldom redefined can be inlined.
    ///
    /// ```
    /// # use milkwood::{Constant, Module, Signature, Value};
    /// # let mut module = Module::new();
    /// # let usual = module.function("usual", Signature::objects(0));
    /// # module.define(usual, |_, _| Value::TRUE);
    /// let usual = module.constant(Constant::Function(usual));
    /// let hook = module.variable("hook", usual);
    /// let run_hook = module.function("run-hook", Signature::objects(0));
    /// module.define(run_hook, |b, _| {
    ///     let current = b.read(hook);
    ///     b.guess(current, usual, |b, function| b.call(function, &[]))
    /// });
    /// # module.verify()?;
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn guess<R: Merge>(
        &mut self,
        object: Value,
        likely: ConstId,
        then: impl Fn(&mut Self, Value) -> R,
    ) -> R {
        let is_right = self.op("id?", &[object, likely.into()]);
        self.if_else(is_right, |b| then(b, likely.into()), |b| then(b, object))
    }

    /// Replaces the state by what `step` makes of it for as long as `condition` holds, and
    /// returns the last state.
    ///
    /// ```
    /// # use milkwood::{Module, Signature, Type::Word, Value};
    /// # let mut module = Module::new();
    /// let gcd = module.export("gcd", Signature::new([Word, Word], [Word]));
    /// module.define(gcd, |b, n| {
    ///     let [x, _] = b.while_loop(
    ///         [n[0], n[1]],
    ///         |b, [_, y]| b.op("machine-word-not-equal?", &[y, Value::word(0)]),
    ///         |b, [x, y]| [y, b.op("machine-word-divide-remainder", &[x, y])],
    ///     );
    ///     x
    /// });
    /// # module.verify()?;
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn while_loop<S: Merge>(
        &mut self,
        initial: S,
        condition: impl FnOnce(&mut Self, S) -> Value,
        step: impl FnOnce(&mut Self, S) -> S,
    ) -> S {
        let [head, body, done] = [(); 3].map(|()| self.label());
        self.jump(head, initial);
        let state = self.enter(head);
        let go_on = condition(self, state);
        self.branch(go_on, body, done);
        self.enter::<()>(body);
        let next = step(self, state);
        self.jump(head, next);
        self.enter::<()>(done);
        state
    }

    /// A new label, for control flow that the helpers above do not cover.
    ///
    /// ```
    /// # use milkwood::{Module, Signature, Type::Word, Value};
    /// # let mut module = Module::new();
    /// let days = module.export("days", Signature::new([Word], [Word]));
    /// module.define(days, |b, month| {
    ///     let [short, usual, long, done] = [(); 4].map(|()| b.label());
    ///     b.switch(month[0], &[(2, short), (4, usual), (6, usual), (9, usual), (11, usual)], long);
    ///     for (label, days) in [(short, 28), (usual, 30), (long, 31)] {
    ///         b.enter::<()>(label);
    ///         b.jump(done, Value::word(days));
    ///     }
    ///     b.enter::<Value>(done)
    /// });
    /// # module.verify()?;
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn label(&mut self) -> Label {
        self.new_label(true, None)
    }

    /// A new label for values of these types. One that is entered before any jump to it needs them
    /// if it takes multiple values, or raw ones that a closure uses.
    pub fn label_taking(&mut self, types: &[Type]) -> Label {
        self.new_label(true, Some(types.to_vec()))
    }

    fn new_label(&mut self, may_loop: bool, types: Option<Vec<Type>>) -> Label {
        let frame = self.frame();
        let (depth, state) = (frame.cleanups.len(), LabelState::Ahead(Vec::new()));
        frame.labels.push(LabelData { depth, may_loop, types, state });
        Label { owner: frame.id, index: frame.labels.len() - 1 }
    }

    /// Goes to `label` with `values`, running the cleanups on the way.
    pub fn jump(&mut self, label: Label, values: impl Merge) {
        self.jump_with(label, values.values());
    }

    /// [`Builder::jump`] with a number of values that is not fixed in the host's code.
    pub fn jump_with(&mut self, label: Label, values: &[Value]) {
        let Some(depth) = self.label_depth(label).filter(|_| self.is_reachable()) else { return };
        let mut values = values.to_vec();
        let types = self.frame().labels[label.index].types.clone().unwrap_or_default();
        for (value, ty) in values.iter_mut().zip(types) {
            *value = if ty == Type::Values { self.as_values(*value) } else { self.first(*value) };
        }
        let arguments = self.operands(&values);
        self.run_cleanups(depth);
        let jump = Terminator::jump(Edge::new(Block::ENTRY, &arguments), Place::UNKNOWN);
        if let Some(source) = self.terminate(jump) {
            self.connect(source, 0, label);
        }
    }

    /// Goes to `yes` unless `condition` is `#f`, else to `no`.
    pub fn branch(&mut self, condition: Value, yes: Label, no: Label) {
        self.fork(TerminatorKind::If, condition, &[yes, no]);
    }

    /// Goes to the label of the case that equals the raw `word`, else to `otherwise`.
    pub fn switch(&mut self, word: Value, cases: &[(i64, Label)], otherwise: Label) {
        let keys = cases.iter().map(|&(n, _)| self.constant(Constant::Word(n.into()))).collect();
        let labels: Vec<_> = cases.iter().map(|&(_, label)| label).chain([otherwise]).collect();
        self.fork(TerminatorKind::Switch(keys), word, &labels);
    }

    /// Continues at `label`, and returns the values that the jumps to it bring. The code before
    /// must have ended. Labels may be entered in any order, and jumps may come before or after.
    /// Code that no path reaches by the end of the function is dropped.
    pub fn enter<R: Merge>(&mut self, label: Label) -> R {
        let values = self.enter_with(label, R::from_fn(|_| Value::NEVER).values().len());
        R::from_fn(|index| values[index])
    }

    /// [`Builder::enter`] for `count` values.
    pub fn enter_with(&mut self, label: Label, count: usize) -> Vec<Value> {
        let never = vec![Value::NEVER; count];
        if self.label_depth(label).is_none() {
            return never;
        }
        if self.frame().current.is_some() {
            let message = "the code before a label does not end in a jump, a branch or a return";
            self.misuse_if_reached(Problem::Structure, message);
            self.frame().current = None;
        }
        let state = &mut self.frame().labels[label.index].state;
        let LabelState::Ahead(mut edges) = std::mem::replace(state, LabelState::Behind(None))
        else {
            self.misuse(Problem::Duplicate, "a label is entered twice");
            return never;
        };
        let Frame { labels, tentative, .. } = self.frame();
        if edges.is_empty() && !labels[label.index].may_loop {
            return never;
        }
        // The jumps that are sure to run have the first say in the types.
        edges.sort_by_key(|&(source, _)| tentative.blocks.contains(source));
        let is_tentative = edges.first().is_none_or(|it| tentative.blocks.contains(it.0));
        let mut types = labels[label.index].types.take().unwrap_or_default();
        types.truncate(count);
        types.extend((types.len()..count).map(|position| self.unify(&edges, position)));
        let frame = self.frame();
        let block = frame.body.add_block(types.iter().copied());
        frame.labels[label.index].types = Some(types);
        frame.tentative.blocks.extend(is_tentative.then_some(block));
        for (source, index) in edges {
            frame.body.blocks[source].terminator.edges[index].target = block;
        }
        frame.labels[label.index].state = LabelState::Behind(Some(block));
        frame.current = Some(block);
        let parameters = frame.body.blocks[block].parameters.clone();
        parameters.into_iter().map(|local| self.local_value(local)).collect()
    }

    /// Returns from the function, running the cleanups on the way. A lone set of multiple values
    /// is returned whole. The result stands for a value that never arrives.
    pub fn ret(&mut self, values: &[Value]) -> Value {
        if self.is_reachable() {
            let function = self.frame().function;
            let results = &self.module.functions[function].signature.results;
            let mut values = values.to_vec();
            let whole = matches!(values[..], [only] if self.type_of(only) == Type::Values);
            let whole = whole && results.are_objects();
            if let Results::Fixed(fixed) = results
                && results.are_objects()
                && !whole
            {
                values.resize(fixed.len(), Value::FALSE);
            }
            let operands = if whole { self.operands(&values) } else { self.singles(&values) };
            self.run_cleanups(0);
            self.terminate(Terminator::leave(TerminatorKind::Return, &operands, Place::UNKNOWN));
        }
        Value::NEVER
    }

    /// Says that the code from here on seldom runs, until it joins other paths. It is then kept
    /// small and out of the way. At the start of a function, this holds for its calls too. Paths
    /// that end in an error need no mark.
    pub fn mark_cold(&mut self) {
        self.emit(Op::Cold, &[], &[]);
    }

    /// Signals an error. The result stands for a value that never arrives.
    pub fn signal(&mut self, cause: Cause, value: Value, detail: Value) -> Value {
        if self.is_reachable() {
            let operands = self.singles(&[value, detail]);
            self.terminate(Terminator::leave(
                TerminatorKind::Signal(cause),
                &operands,
                Place::UNKNOWN,
            ));
        }
        Value::NEVER
    }

    /// Reports the labels that were jumped to and never entered.
    pub(super) fn check_labels(&mut self) {
        let Frame { labels, body, .. } = self.frame();
        let remains = |&(source, _): &(Block, _)| {
            body.blocks[source].terminator.kind != TerminatorKind::Unreachable
        };
        let is_open = |label: &LabelData| matches!(&label.state, LabelState::Ahead(e) if e.iter().any(remains));
        if labels.iter().any(is_open) {
            self.misuse_if_reached(Problem::Structure, "a label is jumped to but never entered");
        }
    }

    fn label_depth(&mut self, label: Label) -> Option<usize> {
        let frame = self.frame();
        let data = frame.labels.get(label.index).filter(|_| label.owner == frame.id);
        let depth = data.map(|data| data.depth).filter(|&depth| depth <= frame.cleanups.len());
        if depth.is_none() {
            self.misuse(Problem::Structure, "a label is used outside its function or cleanup");
        }
        depth
    }

    fn fork(&mut self, exit: TerminatorKind, subject: Value, labels: &[Label]) {
        if !self.is_reachable() {
            return;
        }
        let mut fork = Terminator::leave(exit, &self.singles(&[subject]), Place::UNKNOWN);
        fork.edges = labels.iter().map(|_| Edge::to(Block::ENTRY)).collect();
        let Some(source) = self.terminate(fork) else { return };
        for (index, &label) in labels.iter().enumerate() {
            if self.label_depth(label) == Some(self.frame().cleanups.len()) {
                self.connect(source, index, label);
            } else {
                let detour = self.new_label(false, None);
                self.connect(source, index, detour);
                self.enter::<()>(detour);
                self.jump(label, ());
            }
        }
    }

    fn connect(&mut self, source: Block, index: usize, label: Label) {
        let frame = self.frame();
        match &mut frame.labels[label.index].state {
            LabelState::Ahead(edges) => edges.push((source, index)),
            LabelState::Behind(Some(block)) => {
                frame.body.blocks[source].terminator.edges[index].target = *block;
            }
            // It was entered twice, which has been reported.
            LabelState::Behind(None) => {}
        }
    }

    /// The type of one parameter of a label. If any edge brings multiple values, all do.
    fn unify(&mut self, edges: &[(Block, usize)], position: usize) -> Type {
        let body = &mut self.frames.last_mut().expect("a label has a function").body;
        let argument = |body: &crate::ir::Body, (source, index): (Block, usize)| {
            let edge = &body.blocks[source].terminator.edges[index];
            edge.arguments.get(position).map(|&value| (value, self.module.type_of(body, value)))
        };
        let types = || edges.iter().filter_map(|&edge| argument(body, edge)).map(|(_, ty)| ty);
        let first = types().next().unwrap_or(Type::Object);
        if !matches!(first, Type::Object | Type::Values) || !types().any(|ty| ty == Type::Values) {
            return first;
        }
        for &(source, index) in edges {
            if let Some((value, Type::Object)) = argument(body, (source, index)) {
                let packed = body.locals.push(Type::Values);
                let block = &mut body.blocks[source];
                block.insts.push(Inst::new(Op::Pack, &[value], &[packed], block.terminator.place));
                block.terminator.edges[index].arguments[position] = Operand::Local(packed);
            }
        }
        Type::Values
    }
}
