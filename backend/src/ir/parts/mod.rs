//! The parts of a module, which can be compiled apart, and which definitions belong to each.

mod contents;
mod fingerprint;
mod methods;
mod open;
mod redefine;
mod shelves;

pub(crate) use open::{Open, Startup};

use super::{
    ClassId, ConstId, FuncId, GenericId, GlobalId, Linkage, Module, ObjectId, Place, VarId,
};
use crate::Problem;
use cranelift_entity::EntityRef;
use fingerprint::Fingerprint;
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
