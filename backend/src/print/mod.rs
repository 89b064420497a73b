//! Writes a module as text.

mod code;
mod constants;
mod mentions;
pub(crate) mod spelling;

pub(crate) use spelling::{Global, Keyword, LocalName, MAX_NESTING, commas};

use crate::{
    Builtin, ClassId, ConstId, Constant, FuncId, GenericId, GlobalId, Parameter, Place,
    Representation, Results, Signature, SlotId, Type, VarId,
    ir::{Block, Body, Class, Hierarchy, Linkage, Module, TerminatorKind},
};
use mentions::Mentions;
use spelling::Quoted;
use std::fmt::{self, Display, Formatter, from_fn};

/// Prints the parts of one module, whose ids must be in range.
pub(crate) struct Printer<'m> {
    module: &'m Module,
    /// Empty if the classes are in disorder, and then literals spell their types.
    hierarchy: Hierarchy,
    mentions: Mentions,
}

impl Display for Printer<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let module = self.module;
        let has_body = |&function: &FuncId| module.functions[function].linkage != Linkage::Extern;
        let mentioned = module.functions.keys().filter(|&id| self.mentions.prints(id));
        let (functions, externs): (Vec<_>, Vec<_>) = mentioned.partition(has_body);
        let sections = [
            section(module.classes.keys(), |f, class| self.class(f, class)),
            section(module.generics.keys(), |f, generic| self.generic(f, generic)),
            section(module.variables.keys(), |f, variable| self.variable(f, variable)),
            section(module.globals.keys(), |f, array| self.array(f, array)),
            from_fn(|f| self.named_constants(f)).to_string(),
            section(externs, |f, function| self.function(f, function)),
            section(module.error_function, |f, function| {
                writeln!(f, "on-error {}", self.constant(function, Some(Type::Object)))
            }),
            section(&module.initialisers, |f, &function| {
                writeln!(f, "on-start {}", Global(&module.functions[function].name))
            }),
            section(module.startup.functions(), |f, function| {
                writeln!(f, "on-start {}", self.constant(function, Some(Type::Object)))
            }),
        ];
        let functions = functions.into_iter().map(|id| section([id], |f, id| self.function(f, id)));
        let sections = sections.into_iter().chain(functions).filter(|text| !text.is_empty());
        sections
            .enumerate()
            .try_for_each(|(index, text)| write!(f, "{}{text}", if index == 0 { "" } else { "\n" }))
    }
}

fn section<T: Copy>(
    items: impl IntoIterator<Item = T>,
    print: impl Fn(&mut Formatter, T) -> fmt::Result,
) -> String {
    items.into_iter().map(|item| from_fn(|f| print(f, item)).to_string()).collect()
}

fn modifier(holds: bool, word: &str) -> impl Display {
    from_fn(move |f| if holds { write!(f, "{word} ") } else { Ok(()) })
}

/// With the braces of the C structs that begin or end at `parameter`.
fn in_braces(parameter: Parameter, text: impl Display) -> String {
    format!("{}{text}{}", "{".repeat(parameter.opens.into()), "}".repeat(parameter.closes.into()))
}

fn linkage(linkage: Linkage) -> &'static str {
    match linkage {
        Linkage::Internal => "",
        Linkage::Export => "export ",
        Linkage::Extern => "extern ",
    }
}

impl<'m> Printer<'m> {
    pub fn new(module: &'m Module) -> Self {
        let hierarchy = Hierarchy::new(module).unwrap_or_default();
        Self { module, hierarchy, mentions: Mentions::of(module) }
    }

    /// A place in the host's source. Text that was read is its own place.
    fn place(&self, place: Place) -> impl Display {
        from_fn(move |f| match self.module.place_data(place) {
            Some(data) if !self.module.files[data.file].is_ir => {
                let file = Quoted(self.module.files[data.file].name.as_bytes());
                write!(f, " at {file}:{}:{}", data.line, data.column)
            }
            _ => Ok(()),
        })
    }

    fn class_name(&self, class: ClassId) -> Global<'m> {
        let data = &self.module.classes[class];
        Global(data.calls.map_or(&data.name, |function| &self.module.functions[function].name))
    }

    fn superclasses(&self, class: &Class, usual: Option<Builtin>) -> impl Display {
        from_fn(move |f| {
            if class.superclasses.iter().copied().eq(usual.map(ClassId::from)) {
                return Ok(());
            }
            write!(f, "({})", commas(class.superclasses.iter().map(|&id| self.class_name(id))))
        })
    }

    fn class(&self, f: &mut Formatter, id: ClassId) -> fmt::Result {
        let class = &self.module.classes[id];
        if let Some(builtin) = id.builtin() {
            return self.builtin(f, builtin, class);
        }
        if class.calls.is_some() {
            return Ok(());
        }
        write!(f, "{}", modifier(class.is_abstract, "abstract"))?;
        write!(f, "{}{}", modifier(class.sealed, "sealed"), modifier(class.hidden, "hidden"))?;
        let superclasses = self.superclasses(class, Some(Builtin::Object));
        write!(f, "class {}{superclasses}{}", Global(&class.name), self.place(class.place))?;
        let slots = class.slots.iter().chain(&class.repeated).map(|&slot| self.slot(slot));
        if slots.clone().next().is_some() {
            write!(f, " {{ {} }}", commas(slots))?;
        }
        writeln!(f)
    }

    /// Only what the host has changed.
    fn builtin(&self, f: &mut Formatter, builtin: Builtin, class: &Class) -> fmt::Result {
        let is_abstract = class.is_abstract && !builtin.is_abstract();
        let sealed = class.sealed && builtin == Builtin::Object;
        let mut changes = self.superclasses(class, builtin.parent()).to_string();
        if *class.name != *builtin.name() {
            changes = format!(" as {}{changes}", Global(&class.name));
        }
        if changes.is_empty() && !is_abstract && !sealed {
            return Ok(());
        }
        write!(f, "{}{}", modifier(is_abstract, "abstract"), modifier(sealed, "sealed"))?;
        writeln!(f, "builtin {}{changes}", builtin.name())
    }

    fn slot(&self, slot: SlotId) -> impl Display {
        let slot = &self.module.slots[slot];
        from_fn(move |f| {
            write!(f, "{}{}", modifier(slot.repeated, "repeated"), Global(&slot.name))?;
            match slot.representation {
                Representation::Object => Ok(()),
                raw => write!(f, ": {}", raw.word()),
            }
        })
    }

    fn generic(&self, f: &mut Formatter, generic: GenericId) -> fmt::Result {
        let methods = self.module.methods_in_force(generic, &self.hierarchy);
        let generic = &self.module.generics[generic];
        write!(f, "{}generic {}", modifier(generic.sealed, "sealed"), Global(&generic.name))?;
        let parameters = self.parameters(&generic.signature, std::iter::empty());
        write!(f, "({}){}", parameters.join(", "), self.place(generic.place))?;
        if !methods.is_empty() {
            let methods = methods.iter().map(|&id| Global(&self.module.functions[id].name));
            write!(f, " {{ {} }}", commas(methods))?;
        }
        writeln!(f)
    }

    fn variable(&self, f: &mut Formatter, variable: VarId) -> fmt::Result {
        let variable = &self.module.variables[variable];
        let modifier = if variable.is_per_thread { "thread " } else { "" };
        write!(f, "{modifier}var {}", Global(&variable.name))?;
        if variable.ty != Type::Object {
            write!(f, ": {}", variable.ty)?;
        }
        let initial = self.constant(variable.initial, Some(variable.ty));
        writeln!(f, " = {initial}{}", self.place(variable.place))
    }

    fn array(&self, f: &mut Formatter, array: GlobalId) -> fmt::Result {
        let array = &self.module.globals[array];
        write!(f, "{}{}", linkage(array.linkage), modifier(!array.mutable, "readonly"))?;
        write!(f, "array {}", Global(&array.name))?;
        if array.linkage != Linkage::Extern {
            write!(f, ": {}[{}]", array.element.word(), array.length)?;
        }
        if array.initial.len() > 0 {
            write!(f, " = {}", self.elements(&array.initial, Some(array.element.into())))?;
        }
        writeln!(f, "{}", self.place(array.place))
    }

    fn function(&self, f: &mut Formatter, id: FuncId) -> fmt::Result {
        let function = &self.module.functions[id];
        write!(f, "{}{}", linkage(function.linkage), modifier(function.never_inline, "noinline"))?;
        write!(f, "{}", modifier(function.is_sealed, "sealed"))?;
        write!(f, "func {}", Global(&function.name))?;
        if function.linkage == Linkage::Extern {
            let parameters = self.parameters(&function.signature, std::iter::empty()).join(", ");
            let results = self.results(&function.signature.results);
            return writeln!(f, "({parameters}){results}{}", self.place(function.place));
        }
        // Something still names a function that can never run.
        let mut stand_in = Body::default();
        let body = function.body.as_ref().unwrap_or_else(|| {
            stand_in = Body::new(function.parameter_types());
            stand_in.blocks[Block::ENTRY].terminator.kind = TerminatorKind::Unreachable;
            &stand_in
        });
        let code = self.code(id, body);
        let mut names = body.parameters().iter().map(|&local| code.name(local));
        let mut parameters = Vec::new();
        if function.takes_self {
            write!(f, "[{}]", self.captures(id).join(", "))?;
            parameters.extend(names.next().map(|name| LocalName(name).to_string()));
        }
        parameters.extend(self.parameters(&function.signature, names));
        write!(f, "({}){}", parameters.join(", "), self.results(&function.signature.results))?;
        writeln!(f, "{} {{\n{code}}}", self.place(function.place))
    }

    fn captures(&self, id: FuncId) -> Vec<String> {
        let function = &self.module.functions[id];
        let class = function.class.map(|class| &self.module.classes[class]);
        let slots = class.filter(|class| class.calls == Some(id)).map_or(&[][..], |c| &c.slots);
        let mut captures: Vec<_> = slots.iter().map(|&slot| self.slot(slot).to_string()).collect();
        if let (true, Some(first)) = (function.uses_next, captures.first_mut()) {
            let is_usual = *self.module.slots[slots[0]].name == format!("{}.next", function.name);
            *first = if is_usual { "next".into() } else { format!("next {first}") };
        }
        captures
    }

    fn parameters<'n>(
        &self,
        signature: &Signature,
        mut names: impl Iterator<Item = &'n str>,
    ) -> Vec<String> {
        let mut parameters = Vec::new();
        for &parameter in &signature.required {
            let ty = self.parameter_type(parameter);
            let text = match names.next().map(LocalName) {
                Some(name) if parameter.alone() == Type::Object.into() => name.to_string(),
                Some(name) => format!("{name}: {ty}"),
                None => ty.to_string(),
            };
            parameters.push(in_braces(parameter, text));
        }
        if signature.rest {
            parameters.push(format!("...{}", commas(names.next().map(LocalName).iter())));
        }
        for &symbol in signature.keyword_symbols() {
            parameters.push(self.keyword(symbol, names.next()));
        }
        match &signature.keywords {
            Some(keywords) if keywords.allow_others => parameters.push("all-keys".into()),
            Some(keywords) if keywords.symbols.is_empty() => parameters.push("key".into()),
            _ => {}
        }
        parameters
    }

    fn keyword(&self, symbol: ConstId, name: Option<&str>) -> String {
        let shown = self.constant(symbol, Some(Type::Object));
        match (&self.module[symbol], name) {
            (Constant::Symbol(text), Some(name)) if **text == *name => {
                format!("key {}", LocalName(name))
            }
            (_, Some(name)) => format!("key {shown} {}", LocalName(name)),
            (_, None) => format!("key {shown}"),
        }
    }

    fn parameter_type(&self, parameter: Parameter) -> impl Display {
        from_fn(move |f| match (parameter.declared, parameter.narrow) {
            (Some(declared), _) => self.constant(declared, Some(Type::Object)).fmt(f),
            (_, Some(narrow)) => f.write_str(narrow.word()),
            _ => parameter.ty.fmt(f),
        })
    }

    fn results(&self, results: &Results) -> impl Display {
        from_fn(move |f| match results {
            Results::Any => f.write_str(" -> values"),
            Results::Fixed(results) if results.is_empty() => Ok(()),
            Results::Fixed(results) => {
                let types = results.iter().map(|&ty| in_braces(ty, self.parameter_type(ty)));
                write!(f, " -> {}", commas(types))
            }
        })
    }
}
