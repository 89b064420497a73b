//! The parts of a module, which can be compiled apart, and what later ones do to earlier ones.

use super::{
    ClassId, ConstId, Constant, Definition, FuncId, GenericId, GlobalId, Linkage, Module, ObjectId,
    Place, Results, Type, VarId,
};
use crate::{Builtin, Callee, Problem, Value, text::Global};
use cranelift_entity::EntityRef;
use std::{ops::Range, sync::Arc};

/// The definitions from one [`Module::begin_part`] to the next.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub name: Arc<str>,
    pub place: Place,
    pub start: Counts,
    /// The methods that it gives the generic functions of earlier parts.
    pub methods: Vec<(GenericId, FuncId)>,
    /// The values that it gives their variables.
    pub assignments: Vec<(VarId, ConstId)>,
    /// Known once the part has ended.
    pub fingerprint: Option<Fingerprint>,
}

/// Hashes of what other parts rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fingerprint {
    pub definitions: u64,
    pub sources: u64,
}

/// How many definitions of each kind a module has at some point.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    functions: usize,
    classes: usize,
    generics: usize,
    variables: usize,
    globals: usize,
    objects: usize,
    pub initialisers: usize,
}

/// A kind of definition that belongs to a part.
pub(crate) trait InPart: EntityRef {
    /// What the linker's names for this kind have in them.
    const KIND: &str;
    fn count(counts: &Counts) -> usize;
}

macro_rules! in_part {
    ($($id:ident $table:ident $kind:literal;)*) => {
        $(impl InPart for $id {
            const KIND: &str = $kind;
            fn count(counts: &Counts) -> usize {
                counts.$table
            }
        })*

        impl Module {
            pub(crate) fn counts(&self) -> Counts {
                Counts { $($table: self.$table.len(),)* initialisers: self.initialisers.len() }
            }
        }
    };
}

in_part! {
    FuncId functions "function";
    ClassId classes "class";
    GenericId generics "generic";
    VarId variables "variable";
    GlobalId globals "array";
    ObjectId objects "object";
}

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
        } else if self.parts.iter().any(|part| *part.name == *name) {
            self.mistake(Problem::Duplicate, format!("there is a part `{name}` already"));
        }
        let mut start = Counts::default();
        if let Some(last) = self.parts.len().checked_sub(1) {
            start = self.counts();
            Arc::make_mut(&mut self.parts[last]).fingerprint = self.fingerprint(last);
            self.shelve();
        }
        let (name, place, methods, assignments) = (name.into(), self.here, Vec::new(), Vec::new());
        let part = Part { name, place, start, methods, assignments, fingerprint: None };
        self.parts.push(part.into());
    }

    /// Has `function`, which takes no arguments, run once before any export does. Initialisers
    /// run in order, those of earlier parts first.
    pub fn add_initialiser(&mut self, function: FuncId) {
        if self.owns(function) {
            self.initialisers.push(function);
        }
    }

    /// Lets later parts [redefine](Self::redefine) a function that has its body. It must take and
    /// return only objects, and have no keywords or captures.
    pub fn make_open(&mut self, function: FuncId) {
        if !self.owns(function) || self.cells.contains_key(&function) {
            return;
        }
        let data = self.functions[function].clone();
        let signature = &data.signature;
        let refusal = match () {
            () if self.is_earlier(function) => "it belongs to an earlier part",
            () if data.body.is_none() => "it has no body",
            () if data.takes_self => "it has captures or a next method",
            () if signature.keywords.is_some() => "it takes keywords",
            () if data.parameter_types().any(|ty| ty != Type::Object)
                || !signature.results.are_objects() =>
            {
                "it takes or returns raw values"
            }
            () => return self.call_through_cell(function),
        };
        let message = format!("`{}` cannot be open: {refusal}", Global(&data.name));
        self.mistake(Problem::Unsupported, message);
    }

    /// Moves the body of `function` to a function of its own, which a variable holds.
    fn call_through_cell(&mut self, function: FuncId) {
        let (name, cell_name) = {
            let name = self.functions[function].name.clone();
            (self.fresh_name(&name), self.fresh_name(&format!("{name}.definition")))
        };
        let data = &mut self.functions[function];
        let (signature, body) = (data.signature.without_c_types(), data.body.take());
        let callee = if signature.rest { Callee::Apply } else { Callee::Object };
        // The definition checks its own results, so its call can be a tail call.
        if data.linkage == Linkage::Internal {
            data.signature.results = Results::Any;
        }
        let never_inline = std::mem::take(&mut data.never_inline);
        let definition = self.function(&name, signature);
        let data = &mut self.functions[definition];
        (data.body, data.never_inline) = (body, never_inline);

        let definition = self.constant(Constant::Function(definition));
        let cell = self.variable(&cell_name, definition);
        self.cells.insert(function, cell);
        self.define(function, |b, arguments| {
            let current: Value = b.read(cell);
            // Until it is redefined, the definition can be called directly, or inlined.
            let is_original = b.op("id?", &[current, definition.into()]);
            b.when(is_original, |b| b.tail_call(callee(definition.into()), arguments));
            b.tail_call(callee(current), arguments)
        });
    }

    /// Has all calls of an [open](Self::make_open) function go to `replacement`, which must take
    /// the same number of arguments. That includes the calls in code that is already compiled.
    pub fn redefine(&mut self, function: FuncId, replacement: FuncId) {
        if !self.owns(function) || !self.owns(replacement) {
            return;
        }
        let [old, new] = [function, replacement].map(|id| &self.functions[id]);
        let name = Global(&old.name);
        let arity = |it: &super::Function| (it.signature.required.len(), it.signature.takes_more());
        let (problem, message) = match self.cells.get(&function) {
            None => (Problem::Unsupported, format!("`{name}` is not open, so it stays as it is")),
            Some(_) if arity(old) != arity(new) => {
                (Problem::Type, format!("`{name}` must go on taking as many arguments"))
            }
            Some(&cell) => {
                let replacement = self.constant(Constant::Function(replacement));
                return self.redefine_variable(cell, replacement);
            }
        };
        self.mistake(problem, message);
    }

    /// Gives a variable a new initial value. A variable of an earlier part that is already running
    /// gets it when this part starts.
    pub fn redefine_variable(&mut self, variable: VarId, value: ConstId) {
        if self.owns(variable) && self.owns(value) {
            self.variables[variable].initial = value;
            if self.is_earlier(variable) {
                self.last_part().assignments.push((variable, value));
            }
        }
    }

    /// Notes that the last part gives `method` to a generic function of an earlier one, in place of
    /// any method for the same types that it has from those.
    pub(super) fn extend_earlier_generic(&mut self, generic: GenericId, method: FuncId) {
        if self.generics[generic].sealed {
            let name = Global(&self.generics[generic].name);
            let message = format!("`{name}` is sealed, so only its own part can give it methods");
            return self.mistake(Problem::Unsupported, message);
        }
        let any = self.class_type(Builtin::Object);
        let specialisers = |function: FuncId| {
            self.functions[function].signature.required.iter().map(|it| it.declared.unwrap_or(any))
        };
        let own = &self.parts.last().expect("some part is earlier").methods;
        let replaced = self.generics[generic].methods.iter().position(|&other| {
            specialisers(other).eq(specialisers(method))
                && !self.functions[other].is_sealed
                && !own.contains(&(generic, other))
        });
        replaced.map(|index| self.generics[generic].methods.remove(index));
        self.last_part().methods.push((generic, method));
    }

    /// Frees a name for C, if an earlier part has given it to a function or variable of its own.
    /// That part could not know better, and C's names cannot take a suffix.
    pub(super) fn reclaim_for_c(&mut self, name: &str) {
        let Some(&definition) = self.names.get(name) else { return };
        let other: Arc<str> = self.fresh_name(name).into();
        let holder = match definition {
            Definition::Function(id)
                if self.is_earlier(id) && self.functions[id].linkage == Linkage::Internal =>
            {
                &mut self.functions[id].name
            }
            Definition::Generic(id) if self.is_earlier(id) => &mut self.generics[id].name,
            Definition::Variable(id) if self.is_earlier(id) => &mut self.variables[id].name,
            _ => return,
        };
        *holder = other.clone();
        self.names.swap_remove(name);
        self.names.insert(other, definition);
    }

    fn last_part(&mut self) -> &mut Part {
        Arc::make_mut(self.parts.last_mut().expect("some part is earlier"))
    }

    /// Whether `id` belongs to a part before the last.
    pub(crate) fn is_earlier<I: InPart>(&self, id: I) -> bool {
        self.parts.last().is_some_and(|last| id.index() < I::count(&last.start))
    }

    /// The index of the part that `id` belongs to.
    pub(crate) fn part_of<I: InPart>(&self, id: I) -> usize {
        self.parts.partition_point(|part| I::count(&part.start) <= id.index()).saturating_sub(1)
    }

    /// The definitions of one kind in a part, without those that compiling has added.
    pub(crate) fn ids_in<I: InPart>(&self, part: usize) -> impl Iterator<Item = I> + use<I> {
        self.indices_in::<I>(part).map(I::new)
    }

    pub(crate) fn indices_in<I: InPart>(&self, part: usize) -> Range<usize> {
        let end = match (self.parts.get(part + 1), &self.open) {
            (Some(next), _) => next.start,
            (None, Some(open)) => open.end,
            (None, None) => self.counts(),
        };
        I::count(&self.parts[part].start)..I::count(&end)
    }

    /// The classes of a part that other parts know by their position in this list.
    pub(crate) fn shared_classes(&self, part: usize) -> impl Iterator<Item = ClassId> {
        self.ids_in(part).filter(|&class| self.is_shared(class))
    }

    /// A function that first becomes an object in a later part has no class in its own. Which part
    /// that is depends on what else the module has, so each part makes such a class for itself.
    /// So it does for a C function, which any part may be the first to declare.
    pub(crate) fn is_shared(&self, class: ClassId) -> bool {
        let part = self.part_of(class);
        self.indices_in::<ClassId>(part).contains(&class.index())
            && self.classes[class].calls.is_none_or(|function| {
                self.part_of(function) == part
                    && self.functions[function].linkage != Linkage::Extern
            })
    }
}
