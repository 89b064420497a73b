//! Functions, lines, columns and inlined calls.

use super::{Debug, locals::Variables};
use crate::{
    FuncId, Place,
    ir::{PlaceData, display_name},
    low::debug::{File, Location, LocationData, Scope, ScopeData, ScopeKind},
    lower::code::{Code, Origin, routines::Routine},
};

pub(super) struct Subprogram<'c> {
    pub scope: Scope,
    pub file: File,
    /// The host's function, if this is its body.
    function: Option<FuncId>,
    pub variables: Variables<'c>,
}

impl Code<'_, '_> {
    /// Called before the routine's code is made.
    pub fn describe_routine(&mut self, routine: Routine) {
        let Some(debug) = &mut self.unit.debug else { return };
        debug.current = None;
        let file = debug.file(None);
        match routine {
            Routine::Body(function) => {
                let data = &self.unit.module.functions[function];
                let (file, line) = debug.file_and_line(data.place);
                let scope = debug.subprogram(display_name(&data.name), file, line, false);
                let (function, variables) = (Some(function), Variables::new(scope));
                debug.current = Some(Subprogram { scope, file, function, variables });
                self.unit.function_mut(self.symbol).scope = Some(scope);
            }
            Routine::Entry(function) => self.describe_wrapper(function, "entry"),
            // A debugger steps over code without lines, and these lead to the host's.
            Routine::Resolve | Routine::Probe(_) => self.describe_glue("dispatch", file, 1),
            Routine::BlockBody => self.describe_glue("block", file, 1),
            Routine::CoroutineBody => self.describe_glue("coroutine", file, 1),
            Routine::ThreadEntry => self.describe_glue("thread", file, 1),
            _ => {}
        }
    }

    /// Called before the code is made that stands between a function's body and some callers.
    pub fn describe_wrapper(&mut self, function: FuncId, role: &str) {
        let Some(debug) = &mut self.unit.debug else { return };
        let data = &self.unit.module.functions[function];
        let (file, line) = debug.file_and_line(data.place);
        self.describe_glue(&format!("{}.{role}", display_name(&data.name)), file, line);
    }

    fn describe_glue(&mut self, name: &str, file: File, line: u32) {
        let Some(debug) = &mut self.unit.debug else { return };
        let scope = debug.subprogram(name, file, line, true);
        self.builder.location = debug.add_location(scope, line, 0, None).into();
        self.unit.function_mut(self.symbol).scope = Some(scope);
    }

    /// Sets the place of the code that follows, for errors and for debuggers.
    pub fn move_to(&mut self, place: Place) {
        self.origin = Origin::Fixed(place);
        if let Some(location) = self.unit.debug.as_mut().and_then(|it| it.location(place)) {
            self.builder.location = location.into();
        }
    }
}

impl Debug<'_> {
    fn subprogram(&mut self, name: &str, file: File, line: u32, is_artificial: bool) -> Scope {
        let kind = ScopeKind::Function { name: name.into(), is_artificial };
        self.info.scopes.push(ScopeData { kind, file, line })
    }

    pub(super) fn add_location(
        &mut self,
        scope: Scope,
        line: u32,
        column: u32,
        inlined_at: Option<Location>,
    ) -> Location {
        self.info.locations.push(LocationData { line, column, scope, inlined_at })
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
    pub(super) fn inlined_call(&mut self, place: Place) -> Option<(Scope, File, Location)> {
        let &innermost = self.split(place).1.first()?;
        let (scope, file) = (self.inlined_scope(innermost), self.file(Some(innermost.file)));
        Some((scope, file, self.location(place)?))
    }

    fn location(&mut self, place: Place) -> Option<Location> {
        let Subprogram { file, ref variables, .. } = *self.current.as_ref()?;
        let (mut scope, (own, chain)) = (variables.scope(), self.split(place));
        let (line, column) = own.map_or((0, 0), |it| (it.line, it.column));
        if let Some(file) = own.map(|it| self.file(Some(it.file))).filter(|&it| it != file) {
            scope = self.info.scopes.push(ScopeData {
                kind: ScopeKind::Block { parent: scope },
                file,
                line,
            });
        }
        let mut location = self.add_location(scope, line, column, None);
        for data in chain.into_iter().rev() {
            let scope = self.inlined_scope(data);
            location = self.add_location(scope, data.line, data.column, Some(location));
        }
        Some(location)
    }

    fn inlined_scope(&mut self, PlaceData { function, file, .. }: PlaceData) -> Scope {
        if let Some(&known) = self.inlined.get(&(function, file)) {
            return known;
        }
        let (module, source) = (self.module, self.file(Some(file)));
        let data = function.map(|it| &module.functions[it]);
        let start = data.and_then(|it| module.place_data(it.place)).filter(|it| it.file == file);
        let name = data.map_or("?", |it| display_name(&it.name));
        let scope = self.subprogram(name, source, start.map_or(0, |it| it.line), false);
        *self.inlined.entry((function, file)).or_insert(scope)
    }
}
