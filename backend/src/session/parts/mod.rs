//! The parts of a module, which can be compiled apart.

mod bodies;
mod check;
mod contents;
mod fingerprint;
mod redefine;
#[cfg(test)]
mod tests;
mod unit;

use crate::{
    FuncId, Module, Problem,
    builder::{Ended, Fingerprint, Part},
    ir::{Body, Counts},
};

/// Parts.
impl Module {
    /// Begins a part: the definitions from here to the next one. The first part also has all that
    /// came before it.
    ///
    /// A module is still compiled as a whole, unless [`Options::separate`](crate::Options) is set.
    /// Then only its last part becomes code, which is linked with that of the earlier parts, or
    /// loaded after it, and shares their heap, classes, symbols, variables and generic functions.
    ///
    /// ```
    /// use milkwood::{Handle, Jit, Module, Options, Signature, Type::Object, Value};
    ///
    /// let (mut module, jit) = (Module::new(), Jit::new());
    /// let options = Options { separate: true, ..Options::default() };
    /// let returns_object = || Signature::objects(0).returning([Object]);
    ///
    /// module.begin_part("first");
    /// let answer = module.function("answer", returns_object());
    /// module.define(answer, |_, _| Value::integer(1));
    /// module.make_open(answer);
    /// let ask = module.export("ask", returns_object());
    /// module.define(ask, |b, _| b.call(answer, &[]));
    /// jit.load(&module.compile(&options)?)?;
    /// let ask = jit.function::<fn() -> Handle>("ask")?;
    ///
    /// module.begin_part("second");
    /// let better = module.function("better", returns_object());
    /// module.define(better, |_, _| Value::integer(42));
    /// module.redefine(answer, better);
    /// jit.load(&module.compile(&options)?)?;
    ///
    /// // SAFETY: the module uses no unchecked primitive and no C function.
    /// assert_eq!(unsafe { ask.call()? }.as_integer(), Some(42));
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn begin_part(&mut self, name: &str) {
        if name.is_empty() || !name.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_".contains(&c))
        {
            let message = format!("the name of a part is letters, digits, - and _, not {name:?}");
            self.mistake(Problem::Unsupported, message);
        } else if self.part_names.contains(name) {
            self.mistake(Problem::Duplicate, format!("there is a part `{name}` already"));
        }
        self.end_part();
        let is_first = self.parts.is_empty();
        let part = Part {
            name: name.into(),
            place: self.here,
            start: if is_first { Counts::default() } else { self.counts() },
            first_initialiser: if is_first { 0 } else { self.initialisers.len() },
            methods: Vec::new(),
            assignments: Default::default(),
            ended: None,
        };
        self.part_names.insert(part.name.clone());
        self.parts.push(part.into());
    }

    /// Hashes the last part and archives its bodies. Only `begin_part` may follow.
    pub(super) fn end_part(&mut self) {
        if self.parts.last().is_some_and(|part| part.ended.is_none()) {
            self.archive(self.fingerprint(self.parts.len() - 1));
        }
    }

    /// [`Self::end_part`], for a module whose parts will not be compiled separately.
    pub(crate) fn archive_part(&mut self) {
        self.archive(None);
    }

    fn archive(&mut self, fingerprint: Option<Fingerprint>) {
        let functions = self.ids_in(self.parts.len() - 1);
        let mut bodies = Vec::from_iter(functions.map(|id: FuncId| self.functions[id].body.take()));
        bodies.iter_mut().flatten().for_each(Body::shrink_to_fit);
        self.last_part().ended = Some(Ended { fingerprint, bodies });
    }

    /// Has `function`, which takes no arguments, run once before any export does. Initialisers
    /// run in order, those of earlier parts first.
    pub fn add_initialiser(&mut self, function: FuncId) {
        if self.owns(function) {
            self.initialisers.push(function);
        }
    }
}
