//! The heads of functions and of generic functions.

use super::{Check, Flaw, Report, Verifier, constants::is_constant_function, require, symbols};
use crate::{
    Constant, FuncId, Parameter, Problem, Results, Signature, Type,
    ir::{CType, Function, Generic, Linkage, MAX_STRUCT_DEPTH},
    print::Global,
};
use milkwood_runtime::abi::MAX_ARGUMENTS;
use rustc_hash::FxHashSet;

impl Verifier<'_> {
    pub(super) fn functions(&self, report: &mut Report) {
        let Report { module, scope, .. } = *report;
        for function in scope.ids(module).map(|id| &module.functions[id]) {
            if !function.is_opaque {
                report.note(function.place, || self.function(function));
            }
        }
        for generic in scope.ids(module).map(|id| &module.generics[id]) {
            report.note(generic.place, || self.generic(generic));
        }
        if let Some(&Constant::Function(id)) = module.error_function.map(|id| &module[id]) {
            report.note(module.functions[id].place, || self.error_function(id));
        }
    }

    fn function(&self, function: &Function) -> Check {
        let (name, signature) = (Global(&function.name), &function.signature);
        self.signature(signature, function.linkage)?;
        require!(
            function.body.is_some() || function.linkage == Linkage::Extern,
            Undefined,
            "`{name}` is declared but has no body"
        );
        if function.linkage == Linkage::Internal {
            return Ok(());
        }
        symbols::check(&function.name, function.linkage)?;
        let is_extern = function.linkage == Linkage::Extern;
        let refusal = match &signature.results {
            _ if function.takes_self => "have captures or a next method",
            _ if signature.keywords.is_some() => "take keywords",
            _ if signature.rest && !is_extern => "take further arguments",
            Results::Fixed(results) if c_types(results)?.len() > 1 => "have several results",
            Results::Any if is_extern => "return `values`",
            Results::Fixed(results) if is_extern && results.iter().any(is_declared) => {
                "declare the type of its result; check it after the call"
            }
            _ => return Ok(()),
        };
        let message = format!("`{name}` has the C convention, so it cannot {refusal}");
        Err(Flaw(Problem::Unsupported, message))
    }

    fn signature(&self, signature: &Signature, linkage: Linkage) -> Check {
        let keywords = signature.keyword_symbols();
        require!(
            signature.required.len() + 2 * keywords.len() <= MAX_ARGUMENTS,
            Limit,
            "a function takes at most {MAX_ARGUMENTS} arguments"
        );
        signature.required.iter().try_for_each(|each| self.parameter(each, linkage))?;
        c_types(&signature.required)?;
        let mut seen = FxHashSet::default();
        for &keyword in keywords {
            let Constant::Symbol(name) = &self.module[keyword] else {
                return Err(Flaw(Problem::Type, "a keyword must be a symbol".into()));
            };
            require!(seen.insert(keyword), Duplicate, "the keyword {name:?} is named twice");
        }
        let Results::Fixed(results) = &signature.results else { return Ok(()) };
        require!(
            results.len() <= MAX_ARGUMENTS,
            Limit,
            "a function has at most {MAX_ARGUMENTS} results"
        );
        require!(
            signature.results.are_objects() || !results.iter().any(is_declared),
            Unsupported,
            "beside a raw result, no result can have a declared type"
        );
        results.iter().try_for_each(|each| self.parameter(each, linkage))
    }

    fn parameter(&self, parameter: &Parameter, linkage: Linkage) -> Check {
        let Parameter { ty, narrow, declared, .. } = *parameter;
        require!(ty != Type::Values, Type, "`values` is no parameter, and no result among others");
        require!(
            narrow.is_none() || (ty == Type::Word && linkage != Linkage::Internal),
            Type,
            "only a word of an exported or external function has a narrow C type"
        );
        require!(
            *parameter == parameter.alone() || linkage != Linkage::Internal,
            Type,
            "only an exported or external function passes a C struct"
        );
        if let Some(declared) = declared {
            require!(ty == Type::Object, Type, "only an object has a declared type");
            require!(self.module[declared].is_type(), Type, "a declared type must be a type");
        }
        Ok(())
    }

    fn error_function(&self, id: FuncId) -> Check {
        is_constant_function(self.module, id)?;
        let function = &self.module.functions[id];
        require!(
            function.signature.accepts_count(3) && takes_objects(&function.signature),
            Type,
            "the error function `{}` must take three objects: a cause, a value and a detail",
            Global(&function.name)
        );
        Ok(())
    }

    fn generic(&self, generic: &Generic) -> Check {
        let name = Global(&generic.name);
        let signature = &generic.signature;
        require!(
            takes_objects(signature),
            Type,
            "the generic function `{name}` takes only objects"
        );
        self.signature(signature, Linkage::Internal)
    }
}

fn c_types(parameters: &[Parameter]) -> Result<Vec<CType>, Flaw> {
    CType::list(parameters).ok_or_else(|| {
        let message = format!("a C struct is incomplete, or nests over {MAX_STRUCT_DEPTH} deep");
        Flaw(Problem::Structure, message)
    })
}

fn is_declared(parameter: &Parameter) -> bool {
    parameter.declared.is_some()
}

pub(super) fn takes_objects(signature: &Signature) -> bool {
    signature.required.iter().all(|parameter| parameter.ty == Type::Object)
}
