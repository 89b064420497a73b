//! Functions, lines, columns and inlined calls.

use super::{Debug, locals::Variables};
use crate::{
    FuncId, Place,
    ir::{PlaceData, display_name},
    lower::{
        Unit,
        code::{Code, Origin},
        routines::Routine,
    },
};
use inkwell::{
    context::Context,
    debug_info::{AsDIScope, DIFile, DIFlags, DIFlagsConstants, DILocation, DIScope, DISubprogram},
    values::FunctionValue,
};

pub(super) struct Subprogram<'c> {
    pub scope: DIScope<'c>,
    pub file: DIFile<'c>,
    /// The host's function, if this is its body.
    function: Option<FuncId>,
    pub variables: Variables<'c>,
}

impl<'c> Unit<'c> {
    /// Called before the routine's code is made.
    pub(in crate::lower) fn describe_routine(&mut self, routine: Routine, llvm: FunctionValue<'c>) {
        self.builder.unset_current_debug_location();
        let Some(debug) = &mut self.debug else { return };
        debug.current = None;
        let file = debug.file(None);
        match routine {
            Routine::Body(function) => {
                let data = &self.module.functions[function];
                let (file, line) = debug.file_and_line(data.place);
                let subprogram = debug.subprogram(display_name(&data.name), file, line, false);
                llvm.set_subprogram(subprogram);
                let scope = subprogram.as_debug_info_scope();
                let (function, variables) = (Some(function), Variables::new(scope));
                debug.current = Some(Subprogram { scope, file, function, variables });
            }
            Routine::Entry(function) => self.describe_wrapper(function, "entry", llvm),
            // A debugger steps over code without lines, and these lead to the host's.
            Routine::Resolve | Routine::Probe(_) => self.describe_glue("dispatch", file, 1, llvm),
            Routine::BlockBody => self.describe_glue("block", file, 1, llvm),
            _ => {}
        }
    }

    /// Called before the code is made that stands between a function's body and some callers.
    pub(in crate::lower) fn describe_wrapper(
        &mut self,
        function: FuncId,
        role: &str,
        llvm: FunctionValue<'c>,
    ) {
        let Some(debug) = &mut self.debug else { return };
        let data = &self.module.functions[function];
        let (file, line) = debug.file_and_line(data.place);
        self.describe_glue(&format!("{}.{role}", display_name(&data.name)), file, line, llvm);
    }

    fn describe_glue(&mut self, name: &str, file: DIFile<'c>, line: u32, llvm: FunctionValue<'c>) {
        let Some(debug) = &self.debug else { return };
        let subprogram = debug.subprogram(name, file, line, true);
        llvm.set_subprogram(subprogram);
        let scope = subprogram.as_debug_info_scope();
        let location = debug.builder.create_debug_location(self.context, line, 0, scope, None);
        self.builder.set_current_debug_location(location);
    }
}

impl Code<'_, '_> {
    /// Sets the place of the code that follows, for errors and for debuggers.
    pub fn move_to(&mut self, place: Place) {
        self.origin = Origin::Fixed(place);
        let Unit { debug, context, builder, .. } = &mut *self.unit;
        if let Some(location) = debug.as_mut().and_then(|it| it.location(context, place)) {
            builder.set_current_debug_location(location);
        }
    }
}

impl<'c> Debug<'c> {
    fn subprogram(&self, name: &str, file: DIFile<'c>, line: u32, glue: bool) -> DISubprogram<'c> {
        let ty = self.builder.create_subroutine_type(file, None, &[], DIFlags::ZERO);
        let flags = if glue { DIFlags::ARTIFICIAL } else { DIFlags::ZERO };
        let (builder, scope, optimised) = (&self.builder, self.root, self.optimised);
        builder
            .create_function(scope, name, None, file, line, ty, true, true, line, flags, optimised)
    }

    /// The place in the current function, and the chain inlined there, innermost first.
    fn split(&self, place: Place) -> (Option<PlaceData>, Vec<PlaceData>) {
        let (module, function) = (self.module, self.current.as_ref().and_then(|it| it.function));
        let callers = |data: &PlaceData| module.place_data(data.caller);
        let mut chain: Vec<_> = std::iter::successors(module.place_data(place), callers).collect();
        // A clone has its original's name. A dispatcher has no places of its own.
        let name = |function: FuncId| display_name(&module.functions[function].name);
        let own =
            chain.pop_if(|it| it.function.is_none_or(|it| Some(name(it)) == function.map(name)));
        (own, chain)
    }

    /// The scope, file and location of `place`, if it is in an inlined call.
    pub(super) fn inlined_call(
        &mut self,
        context: &'c Context,
        place: Place,
    ) -> Option<(DIScope<'c>, DIFile<'c>, DILocation<'c>)> {
        let &innermost = self.split(place).1.first()?;
        let (scope, file) = (self.inlined_scope(innermost), self.file(Some(innermost.file)));
        Some((scope, file, self.location(context, place)?))
    }

    fn location(&mut self, context: &'c Context, place: Place) -> Option<DILocation<'c>> {
        let Subprogram { file, ref variables, .. } = *self.current.as_ref()?;
        let (mut scope, (own, chain)) = (variables.scope(), self.split(place));
        let (line, column) = own.map_or((0, 0), |it| (it.line, it.column));
        if let Some(other) = own.map(|it| self.file(Some(it.file))).filter(|&it| it != file) {
            let block = self.builder.create_lexical_block(scope, other, line, 0);
            scope = block.as_debug_info_scope();
        }
        let mut location = self.builder.create_debug_location(context, line, column, scope, None);
        for data in chain.into_iter().rev() {
            let (PlaceData { line, column, .. }, scope) = (data, self.inlined_scope(data));
            location =
                self.builder.create_debug_location(context, line, column, scope, Some(location));
        }
        Some(location)
    }

    fn inlined_scope(&mut self, PlaceData { function, file, .. }: PlaceData) -> DIScope<'c> {
        if let Some(&known) = self.inlined.get(&(function, file)) {
            return known;
        }
        let (module, source) = (self.module, self.file(Some(file)));
        let data = function.map(|it| &module.functions[it]);
        let start = data.and_then(|it| module.place_data(it.place)).filter(|it| it.file == file);
        let name = data.map_or("?", |it| display_name(&it.name));
        let subprogram = self.subprogram(name, source, start.map_or(0, |it| it.line), false);
        *self.inlined.entry((function, file)).or_insert(subprogram.as_debug_info_scope())
    }
}
