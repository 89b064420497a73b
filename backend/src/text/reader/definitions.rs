//! Everything outside the bodies of functions.

use super::Reader;
use crate::{
    Builtin, ClassId, Constant, Elements, Keywords, Parameter, Problem, Results, Signature, Type,
    ir::Definition,
    text::{
        Outcome,
        spelling::Global,
        syntax::{self, Annotation, Item, ItemKind, Modifiers, Name, Slot},
    },
};

impl<'t> Reader<'_, 't> {
    /// The built-in class that `item` changes, which it calls by its usual name.
    pub(super) fn find_builtin(&self, item: &Item) -> Outcome<Option<ClassId>> {
        let ItemKind::Builtin { .. } = item.kind else { return Ok(None) };
        match Builtin::ALL.iter().find(|builtin| builtin.name() == item.name.text) {
            Some(&builtin) => Ok(Some(builtin.into())),
            None => {
                let message = format!("there is no built-in class `{}`", Global(&item.name.text));
                item.name.at.refuse(Problem::Undefined, message)
            }
        }
    }

    /// Frees the name of a built-in class that gets another, for any definition to take.
    pub(super) fn forget_old_name(&mut self, item: &Item, class: Option<ClassId>) -> Outcome<()> {
        if let (ItemKind::Builtin { new_name: Some(_), .. }, Some(class)) = (&item.kind, class)
            && self.module.may_change(class)
            && self.module.ir.names.shift_remove(&self.module.ir.classes[class].name).is_none()
        {
            return item.name.at.refuse(Problem::Duplicate, "this class is renamed twice");
        }
        Ok(())
    }

    fn unclaimed<'n>(&mut self, name: &'n Name) -> Outcome<&'n str> {
        let text = &*name.text;
        self.module.make_way_for(text);
        if self.module.names.contains_key(text) || self.aliases.contains_key(text) {
            let message = format!("`{}` is defined twice", Global(text));
            return name.at.refuse(Problem::Duplicate, message);
        }
        Ok(text)
    }

    /// Claims the names of `item`, and records whatever refers to no other name.
    pub(super) fn declare(
        &mut self,
        item: &'t Item<'t>,
        builtin: Option<ClassId>,
    ) -> Outcome<Option<Definition>> {
        self.module.here = self.place(&item.origin, None);
        let Modifiers { linkage, sealed, read_only, .. } = item.modifiers;
        if let Some(earlier) = self.earlier_extern(item) {
            return Ok(Some(earlier));
        }
        let name = match item.kind {
            ItemKind::Builtin { .. } => "",
            ItemKind::ErrorFunction
            | ItemKind::Initialiser
            | ItemKind::Part
            | ItemKind::Methods(_) => {
                return Ok(None);
            }
            ItemKind::Variable { .. } if item.modifiers.redefines => return Ok(None),
            _ if item.modifiers.redefines => {
                self.definition(&item.name)?;
                &self.module.fresh_name(&item.name.text)
            }
            _ => self.unclaimed(&item.name)?,
        };
        Ok(Some(match &item.kind {
            ItemKind::Function(function) => {
                let id = self.module.declare_function(name, linkage, Signature::objects(0));
                let data = &mut self.module.functions[id];
                data.never_inline = item.modifiers.never_inline;
                (data.takes_self, data.uses_next) =
                    (function.captures.is_some(), function.uses_next);
                if let Some(captures @ [_, ..]) = function.captures.as_deref() {
                    let class = self.module.closure_class(id);
                    self.declare_slots(class, captures)?;
                }
                if sealed {
                    self.module.seal_method(id);
                }
                Definition::Function(id)
            }
            ItemKind::Class { slots, .. } => {
                let class = self.module.class(name, &[]);
                self.declare_slots(class, slots)?;
                Definition::Class(class)
            }
            ItemKind::Builtin { new_name, .. } => {
                let class = builtin.expect("an earlier step found it");
                self.module.may_change(class);
                self.module.classes[class].place = self.module.here;
                if let Some(new_name) = new_name {
                    let new_name: std::sync::Arc<str> = self.unclaimed(new_name)?.into();
                    self.module.names.insert(new_name.clone(), Definition::Class(class));
                    self.module.classes[class].name = new_name;
                }
                Definition::Class(class)
            }
            ItemKind::Generic { .. } => {
                let generic = self.module.generic(name, Signature::objects(0));
                self.module.generics[generic].sealed = sealed;
                Definition::Generic(generic)
            }
            &ItemKind::Variable { ty, .. } => {
                let blank = self.module.constant(Constant::blank(ty));
                let variable = self.module.variable(name, blank);
                let data = &mut self.module.variables[variable];
                (data.ty, data.is_per_thread) = (ty, item.modifiers.is_per_thread);
                Definition::Variable(variable)
            }
            &ItemKind::Array { element, .. } => {
                let array = self.module.add_global(name, element, 0, Elements::None, !read_only);
                self.module.globals[array].linkage = linkage;
                Definition::Global(array)
            }
            ItemKind::Constant(term) if term.is_object_literal() => {
                Definition::Object(self.module.object(name, Builtin::Vector.into()))
            }
            ItemKind::Constant(term) => {
                self.aliases.insert(&item.name.text, term);
                return Ok(None);
            }
            _ => return Ok(None),
        }))
    }

    fn declare_slots(&mut self, class: ClassId, slots: &[Slot]) -> Outcome<()> {
        for slot in slots {
            let name = self.unclaimed(&slot.name)?;
            if !slot.repeated {
                self.module.slot(class, name, slot.representation);
            } else if self.module.classes[class].repeated.is_none() {
                self.module.repeated_slot(class, name, slot.representation);
            } else {
                let message = "a class has at most one repeated slot";
                return slot.name.at.refuse(Problem::Duplicate, message);
            }
        }
        Ok(())
    }

    pub(super) fn inherit(&mut self, item: &Item, definition: Option<Definition>) -> Outcome<()> {
        if let ItemKind::Class { superclasses, .. } | ItemKind::Builtin { superclasses, .. } =
            &item.kind
            && let Some(Definition::Class(class)) = definition
        {
            let parents = superclasses.iter().map(|name| self.class(name));
            let parents = parents.collect::<Outcome<Vec<_>>>()?;
            if !parents.is_empty() {
                self.module.set_superclasses(class, &parents);
            }
            let data = &mut self.module.classes[class];
            data.is_abstract |= item.modifiers.is_abstract;
            data.sealed |= item.modifiers.sealed;
            data.hidden |= item.modifiers.hidden;
        }
        Ok(())
    }

    /// Fills in the parts of `item` that hold constants, but not its code.
    pub(super) fn complete(
        &mut self,
        item: &'t Item<'t>,
        definition: Option<Definition>,
    ) -> Outcome<()> {
        self.module.here = self.place(&item.origin, None);
        match (&item.kind, definition) {
            (ItemKind::Function(function), Some(Definition::Function(id))) => {
                let signature = self.signature(&function.signature)?;
                if self.module.is_earlier(id) && signature != self.module.functions[id].signature {
                    let message = "an earlier part declares this function with other types";
                    return item.name.at.refuse(Problem::Type, message);
                }
                self.module.functions[id].signature = signature;
            }
            (ItemKind::Generic { signature, methods }, Some(Definition::Generic(id))) => {
                self.module.generics[id].signature = self.signature(signature)?;
                for method in methods {
                    self.module.add_method(id, self.function(method, "a function")?);
                }
            }
            (ItemKind::Variable { ty, initial: Some(term) }, Some(Definition::Variable(id))) => {
                self.module.variables[id].initial = self.constant(term, Some(*ty))?;
            }
            (ItemKind::Array { element, length, contents }, Some(Definition::Global(id))) => {
                let initial = self.elements(contents, Type::from(*element))?;
                let array = &mut self.module.globals[id];
                (array.length, array.initial) = (length.unwrap_or(initial.len() as u64), initial);
            }
            (ItemKind::Constant(term), Some(Definition::Object(id))) => {
                let (class, slots, elements) = self.object(term)?;
                self.module.objects[id].class = class;
                self.module.fill_object(id, &slots, elements);
            }
            // Its mistakes are reported even if nothing uses it.
            (ItemKind::Constant(term), _) => drop(self.constant(term, None)?),
            (ItemKind::ErrorFunction, _) if self.module.error_function.is_some() => {
                return item.name.at.refuse(Problem::Duplicate, "this is a second error function");
            }
            (ItemKind::ErrorFunction, _) => {
                self.module.set_error_function(self.function(&item.name, "a function")?);
            }
            _ => {}
        }
        Ok(())
    }

    fn signature(&mut self, signature: &'t syntax::Signature<'t>) -> Outcome<Signature> {
        let keywords = signature.keywords.as_ref().map(|names| Keywords {
            symbols: names.iter().map(|name| self.module.symbol(name)).collect(),
            allow_others: signature.all_keys,
        });
        let required = self.parameters(&signature.required)?;
        let results = match &signature.results {
            Some(results) => Results::Fixed(self.parameters(results)?),
            None => Results::Any,
        };
        Ok(Signature { required, rest: signature.rest, keywords, results })
    }

    fn parameters(&mut self, annotations: &'t [Annotation<'t>]) -> Outcome<Vec<Parameter>> {
        let mut parameters = Vec::new();
        for annotation in annotations {
            match annotation {
                &Annotation::Type(ty) => parameters.push(ty.into()),
                &Annotation::Narrow(narrow) => parameters.push(narrow.into()),
                Annotation::Declared(term) => {
                    parameters.push(self.constant(term, Some(Type::Object))?.into());
                }
                Annotation::Struct(fields) => {
                    parameters.extend(Parameter::c_struct(self.parameters(fields)?));
                }
            }
        }
        Ok(parameters)
    }
}
