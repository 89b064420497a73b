//! Calls by name, and who each name belongs to.

use crate::{
    Problem, Representation, System,
    ir::{self, Definition},
    low::{self, Call, Callee, Effects, Linkage, Parameter, Purpose, Signature, Symbol},
    lower::{Unit, code::Code},
    verify::is_library_name,
};
use milkwood_primitives::emitter::{CEffects, Emitter, Scalar, Val, Vals};

impl Unit<'_> {
    /// The function that the linker knows as `name`. If it has been declared with another
    /// signature, each call still uses its own.
    pub(in crate::lower) fn external(
        &mut self,
        name: &str,
        linkage: Linkage,
        signature: Signature,
    ) -> Symbol {
        *self.externals.entry((name.into(), linkage)).or_insert_with(|| {
            let function = low::Function::new(self.low.signature(signature));
            self.low.add(name.into(), linkage, low::Definition::Function(function))
        })
    }

    /// Refuses an export that a primitive would call in place of the C library's `symbol`.
    fn refuse_rival(&mut self, symbol: &str) {
        let module = self.module;
        let (linkage, place) = match module.names.get(symbol) {
            Some(&Definition::Function(id)) => {
                (module.functions[id].linkage, module.functions[id].place)
            }
            Some(&Definition::Global(id)) => (module.globals[id].linkage, module.globals[id].place),
            _ => return,
        };
        if linkage == ir::Linkage::Export {
            let message = format!(
                "`@{symbol}` cannot be exported: it would replace the C library's, which a \
                 primitive of this module uses"
            );
            self.refusal = Some(module.diagnostic(Problem::Duplicate, place, message));
        }
    }
}

impl Code<'_, '_> {
    /// Calls the C function that a template names.
    pub fn call_named(
        &mut self,
        name: &str,
        effects: CEffects,
        arguments: &[Val],
        result: Option<Scalar>,
    ) -> Option<Val> {
        let effects = match effects {
            CEffects::None => Effects::Errno,
            CEffects::Reads => Effects::Reads,
            CEffects::Writes => Effects::Writes,
            CEffects::Ends => Effects::Ends,
        };
        self.unit.refuse_rival(name);
        let linkage = if is_library_name(name) { Linkage::Library } else { Linkage::Host };
        let results = Vec::from_iter(result.map(Into::into));
        let call = self.c_call(name, linkage, effects, arguments, &results);
        self.emit_call(call, arguments).first().copied()
    }

    /// glibc also has each function under the name of its type in ISO TS 18661-3, as in `logf64`.
    /// No host means something else by that, as it may by `log`, and LLVM makes nothing of it.
    pub fn call_math_library(&mut self, name: &str, arguments: &[Val]) -> Val {
        let ty = self.type_of(arguments[0]);
        let name = match (self.unit.options.target.system(), ty) {
            (System::Linux, _) => format!("{name}f{}", ty.bits()),
            (_, Scalar::F32) => format!("{name}f"),
            _ => name.into(),
        };
        self.unit.refuse_rival(&name);
        // As the host's, the name is opaque to LLVM on the other systems too.
        let is_linux = self.unit.options.target.system() == System::Linux;
        let linkage = if is_linux { Linkage::Library } else { Linkage::Host };
        let call = self.c_call(&name, linkage, Effects::Errno, arguments, &[ty.into()]);
        self.emit_call(call, arguments)[0]
    }

    /// Calls a function of the runtime that is no service. Any of them may run the host's code.
    pub fn call_runtime(&mut self, name: &str, arguments: &[Val], results: &[low::Type]) -> Vals {
        let call = self.c_call(name, Linkage::Library, Effects::Collects, arguments, results);
        let site = Some(self.calling_site());
        self.emit_call(Call { site, ..call }, arguments)
    }

    /// A 32-bit argument is an `int`.
    fn c_call(
        &mut self,
        name: &str,
        linkage: Linkage,
        effects: Effects,
        arguments: &[Val],
        results: &[low::Type],
    ) -> Call {
        let parameter = |&argument: &Val| match self.builder.body[argument].ty {
            low::Type::Scalar(int @ Scalar::Int(32)) => {
                Parameter::new(int, self.unit.extension(Representation::I32))
            }
            other => Parameter::new(other, Purpose::Plain),
        };
        let signature = Signature::new(arguments.iter().map(parameter), results.iter().copied());
        let callee = Callee::Direct(self.unit.external(name, linkage, signature.clone()));
        Call { callee, signature: self.unit.low.signature(signature), effects, site: None }
    }
}
