//! Declaring functions, generic functions and methods.

use crate::{
    Builtin, Constant, FuncId, GenericId, Module, Problem, Signature,
    ir::{Definition, Generic, Linkage},
};

/// Functions. [`Module::define`] gives them bodies.
impl Module {
    /// Declares a function of this module.
    pub fn function(&mut self, name: &str, signature: Signature) -> FuncId {
        self.declare_function(name, Linkage::Internal, signature)
    }

    /// Declares a function that C can call by this name, with no set-up.
    pub fn export(&mut self, name: &str, signature: Signature) -> FuncId {
        self.reclaim_for_c(name);
        self.declare_function(name, Linkage::Export, signature)
    }

    /// Declares a C function. Declaring it again in the same way gives the same id.
    pub fn c_function(&mut self, name: &str, signature: Signature) -> FuncId {
        if let Some(&Definition::Function(known)) = self.names.get(name)
            && self.functions[known].linkage == Linkage::Extern
        {
            if self.functions[known].signature == signature {
                return known;
            }
            let first = self.file_and_line(self.functions[known].place);
            let at = first.map(|first| format!(" at {first}")).unwrap_or_default();
            self.mistake(Problem::Duplicate, format!("`{name}` is declared with other types{at}"));
            let name = self.fresh_name(name);
            return self.declare_function(&name, Linkage::Extern, signature);
        }
        self.reclaim_for_c(name);
        self.declare_function(name, Linkage::Extern, signature)
    }

    /// Keeps the body of `function` out of its callers, as suits a slow path.
    pub fn forbid_inlining(&mut self, function: FuncId) {
        if self.may_change(function) {
            self.functions[function].never_inline = true;
        }
    }

    /// Has failed checks call `function` with the cause as a symbol, a value and a detail, as
    /// [`Cause`](crate::Cause) lists them. It must exit: if it returns, the error is unhandled.
    pub fn set_error_function(&mut self, function: FuncId) {
        self.error_function = Some(self.constant(Constant::Function(function)));
    }

    /// Declares a generic function. Its methods must have as many required parameters.
    pub fn generic(&mut self, name: &str, signature: Signature) -> GenericId {
        let name = self.claim(name, Definition::Generic(self.generics.next_key()));
        let (methods, place) = (Vec::new(), self.here);
        self.generics.push(Generic { name, signature, methods, sealed: false, place })
    }

    /// Makes `function` a method, specialised on the declared types of its parameters. It
    /// replaces an earlier method for the same types, however they are written. Within one
    /// [part](Self::begin_part), two methods that write them alike are a mistake.
    pub fn add_method(&mut self, generic: GenericId, function: FuncId) {
        if self.owns(generic) && self.owns(function) {
            self.closure_class(function);
            if self.is_earlier(generic) {
                self.extend_earlier_generic(generic, function);
            }
            self.log_methods(generic);
            self.generics[generic].methods.push(function);
        }
    }

    /// Forbids adding or removing methods at run time.
    pub fn seal_generic(&mut self, generic: GenericId) {
        if self.may_change(generic) {
            self.generics[generic].sealed = true;
        }
    }

    /// Forbids removing, replacing or overriding a method, so that a separately compiled
    /// [part](Self::begin_part) can inline it although its generic function is open. Each other
    /// method must be less specific, or want something else where this one wants a built-in class.
    pub fn seal_method(&mut self, method: FuncId) {
        if self.may_change(method) {
            self.functions[method].is_sealed = true;
            // It is what a parameter without a type is compared as.
            self.class_type(Builtin::Object);
        }
    }

    pub(crate) fn declare_function(
        &mut self,
        name: &str,
        linkage: Linkage,
        signature: Signature,
    ) -> FuncId {
        self.expect_free(name);
        let function = self.ir.add_function(name, linkage, signature);
        self.ir.functions[function].place = self.here;
        function
    }
}
