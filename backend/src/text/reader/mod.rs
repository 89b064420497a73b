//! Turns the tree into definitions. What needs more than names to judge is left to the verifier.

mod code;
mod constants;
mod definitions;
mod parts;

use super::{
    Outcome, Position, Refusal, parser,
    spelling::{self, Global},
    syntax::{Item, ItemKind, Name, Origin, Term},
};
use crate::{
    ClassId, ConstId, Diagnostic, FileId, FuncId, Module, Place, Problem, Type, VarId,
    diagnostic::MAX_DIAGNOSTICS,
    ir::{Definition, Hierarchy, PlaceData},
};
use rustc_hash::FxHashMap;

struct Reader<'m, 't> {
    module: &'m mut Module,
    file: FileId,
    host_files: FxHashMap<&'t str, FileId>,
    /// The constants whose names mean something only in this text.
    aliases: FxHashMap<&'t str, &'t Term<'t>>,
    alias_values: FxHashMap<(&'t str, Option<Type>), ConstId>,
    hierarchy: Hierarchy,
    /// How many constants enclose the one being read.
    depth: usize,
    diagnostics: Vec<Diagnostic>,
}

/// Adds what `text` defines to `module`, and returns what is wrong with it.
pub(super) fn read(module: &mut Module, file: FileId, text: &str) -> Vec<Diagnostic> {
    let items = match parser::parse(text) {
        Ok(items) => items,
        Err(refusal) => return vec![refusal.diagnostic(module, file)],
    };
    let mut reader = Reader {
        module,
        file,
        host_files: FxHashMap::default(),
        aliases: FxHashMap::default(),
        alias_values: FxHashMap::default(),
        hierarchy: Hierarchy::default(),
        depth: 0,
        diagnostics: Vec::new(),
    };
    let mut parts = items.chunk_by(|_, next| !matches!(next.kind, ItemKind::Part));
    _ = parts.try_for_each(|items| reader.read(items));
    reader.diagnostics
}

impl Refusal {
    fn diagnostic(self, module: &mut Module, file: FileId) -> Diagnostic {
        let place = module.place(file, self.at.line, self.at.column);
        module.diagnostic(self.problem, place, self.message)
    }
}

impl<'t> Reader<'_, 't> {
    /// Each step relies on those before it, for every item.
    fn read(&mut self, items: &'t [Item<'t>]) -> Option<()> {
        let heading = items.iter().filter(|item| matches!(item.kind, ItemKind::Part));
        self.each(heading, |reader, item| reader.begin_part(item))?;
        let builtins = self.each(items, |reader, item| reader.find_builtin(item))?;
        self.each(items.iter().zip(&builtins), |r, (item, &id)| r.forget_old_name(item, id))?;
        let declared =
            self.each(items.iter().zip(builtins), |r, (item, id)| r.declare(item, id))?;
        let declared = || items.iter().zip(declared.iter().copied());
        self.each(declared(), |reader, (item, definition)| reader.inherit(item, definition))?;
        match Hierarchy::new(self.module) {
            Ok(hierarchy) => self.hierarchy = hierarchy,
            Err(diagnostic) => {
                self.diagnostics.push(diagnostic);
                return None;
            }
        }
        self.each(declared(), |reader, (item, definition)| reader.complete(item, definition))?;
        self.each(declared(), |reader, (item, definition)| reader.body(item, definition))?;
        self.each(declared(), |reader, (item, definition)| reader.amend(item, definition)).map(drop)
    }

    /// The result of `step` for every item, unless it refuses any.
    fn each<I, T>(
        &mut self,
        items: impl IntoIterator<Item = I>,
        mut step: impl FnMut(&mut Self, I) -> Outcome<T>,
    ) -> Option<Vec<T>> {
        let mut results = Vec::new();
        for item in items {
            match step(self, item) {
                Ok(result) => results.push(result),
                Err(refusal) => self.diagnostics.push(refusal.diagnostic(self.module, self.file)),
            }
            self.depth = 0;
            if self.diagnostics.len() == MAX_DIAGNOSTICS {
                break;
            }
        }
        self.diagnostics.is_empty().then_some(results)
    }

    fn place(&mut self, origin: &'t Origin<'t>, function: Option<FuncId>) -> Place {
        let (file, Position { line, column }) = match &origin.host {
            Some((name, at)) => {
                let file = self.host_files.entry(name);
                (*file.or_insert_with(|| self.module.file(name, None)), *at)
            }
            None => (self.file, origin.at),
        };
        self.module.intern_place(PlaceData { file, line, column, function, caller: Place::UNKNOWN })
    }

    fn definition(&self, name: &Name) -> Outcome<Definition> {
        if let Some(&definition) = self.module.names.get(&*name.text) {
            return Ok(definition);
        }
        let shown = Global(&name.text);
        if self.aliases.contains_key(&*name.text) {
            let message = format!("`{shown}` is a constant, and a definition is needed here");
            return name.at.refuse(Problem::Type, message);
        }
        let known =
            self.module.names.keys().map(|name| &**name).chain(self.aliases.keys().copied());
        let near = spelling::suggestion(&name.text, known, Global);
        name.at.refuse(Problem::Undefined, format!("`{shown}` is not defined{near}"))
    }

    /// What `pick` makes of the definition of `name`, which must be `wanted`.
    fn lookup<T>(
        &self,
        name: &Name,
        wanted: &str,
        pick: impl FnOnce(Definition) -> Option<T>,
    ) -> Outcome<T> {
        let definition = self.definition(name)?;
        let found = match definition {
            Definition::Function(_) => "a function",
            Definition::Class(_) => "a class",
            Definition::Slot(_) => "a slot",
            Definition::Generic(_) => "a generic function",
            Definition::Variable(_) => "a variable",
            Definition::Global(_) => "an array",
            Definition::Object(_) => "an object",
        };
        let message = || format!("`{}` is {found}, not {wanted}", Global(&name.text));
        pick(definition).map_or_else(|| name.at.refuse(Problem::Type, message()), Ok)
    }

    fn function(&self, name: &Name, wanted: &str) -> Outcome<FuncId> {
        self.lookup(name, wanted, |definition| match definition {
            Definition::Function(function) => Some(function),
            _ => None,
        })
    }

    fn variable(&self, name: &Name) -> Outcome<VarId> {
        self.lookup(name, "a variable", |definition| match definition {
            Definition::Variable(variable) => Some(variable),
            _ => None,
        })
    }

    fn class(&self, name: &Name) -> Outcome<ClassId> {
        self.lookup(name, "a class", |definition| match definition {
            Definition::Class(class) => Some(class),
            _ => None,
        })
    }

    /// A class, or for a function the class of its closures.
    fn any_class(&mut self, name: &Name) -> Outcome<ClassId> {
        match self.definition(name)? {
            Definition::Function(function) => Ok(self.module.closure_class(function)),
            _ => self.class(name),
        }
    }
}
