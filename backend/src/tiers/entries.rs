//! Takes in an entry, and later starts it. Only its exports are compiled before they are called.

use super::{Engine, State, assumptions::Assumption, callbacks, code::routines::Start};
use crate::{
    ClassId, ConstId, Constant, Error, FuncId, GlobalId, Handle, Module, Options, VarId,
    driver::jit::{CName, linker::Trampoline},
    ir::{Immediate, Linkage, Operand},
    lower::resident::{Datum, Shared},
};
use cranelift_entity::EntityRef;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

/// The entries that have yet to start or to finish starting, by their numbers.
pub(super) type Waiting = FxHashMap<usize, Steps>;

/// What an entry does when it starts.
pub(super) struct Steps {
    assignments: Vec<(VarId, ConstId)>,
    initialisers: std::vec::IntoIter<FuncId>,
}

/// An entry that has been taken in, and is to be started once.
#[must_use]
pub(crate) struct Appended(usize);

/// An entry whose C names have been settled.
pub(crate) struct Admitted {
    exports: Vec<(FuncId, Trampoline)>,
    arrays: Vec<GlobalId>,
}

impl Engine {
    /// Settles the C names of the last part of `module`, which has been verified, and links the
    /// inputs of `options`. If that fails, nothing has changed.
    pub fn admit(&self, module: &Module, options: &Options) -> Result<Admitted, Error> {
        self.work(|state| state.admit(module, options))
    }

    /// Takes in the part that was admitted last, which has now ended. `first` runs before its
    /// initialisers.
    pub fn append(
        &self,
        module: &Module,
        admitted: Admitted,
        first: Option<FuncId>,
    ) -> Result<Appended, Error> {
        self.work(|state| state.append(module, admitted, first))?;
        Ok(Appended(module.parts.len()))
    }

    /// Has the entry start with the JIT's next call, after those before it.
    pub fn defer(&self, Appended(entry): Appended) {
        self.tenancy.defer(start, [std::ptr::from_ref(self).expose_provenance(), entry]);
    }

    /// Starts it now, on this thread.
    ///
    /// # Safety
    ///
    /// As for [`Session::run`](crate::Session::run).
    pub unsafe fn start(&self, Appended(entry): Appended) -> Result<(), Error> {
        // SAFETY: as the caller promises, and the closure holds only references.
        unsafe { self.tenancy.run(|| start(std::ptr::from_ref(self).expose_provenance(), entry)) }
    }

    /// Calls a function that has no parameters, after any entries that wait.
    ///
    /// # Safety
    ///
    /// As for [`Session::run`](crate::Session::run). The function returns objects.
    pub unsafe fn call(&self, function: FuncId) -> Result<Handle, Error> {
        // SAFETY: as the caller promises, and the closure holds only references.
        unsafe { self.tenancy.call(|| self.run(function)) }
    }

    /// # Safety
    ///
    /// The JIT has been entered, and the caller's frames hold nothing that needs dropping.
    unsafe fn run(&self, function: FuncId) -> usize {
        let find = |state: &mut State| {
            let run = state.shared(Shared::RUN)?;
            let routine = state.routine(function, Start::Direct);
            Ok([run, state.code_for(&routine)?])
        };
        // SAFETY: as the caller promises, and that is the routine's prototype.
        unsafe {
            let [run, code] = callbacks::work_or_fail(self, find);
            std::mem::transmute::<usize, unsafe extern "C" fn(usize) -> usize>(run)(code)
        }
    }
}

/// # Safety
///
/// As for [`Engine::run`].
unsafe extern "C" fn start(engine: usize, entry: usize) {
    // SAFETY: the JIT keeps the engine, and the caller promises the rest.
    unsafe {
        let engine = &*(engine as *const Engine);
        while let Some(function) = callbacks::work_or_fail(engine, |state| state.next_step(entry)) {
            engine.run(function);
        }
    }
}

impl State {
    fn admit(&mut self, module: &Module, options: &Options) -> Result<Admitted, Error> {
        let last = module.parts.len() - 1;
        let (mut own, mut admitted) = (Vec::new(), Admitted { exports: vec![], arrays: vec![] });
        for function in module.ids_in::<FuncId>(last) {
            let data = &module.functions[function];
            if data.linkage == Linkage::Export {
                let trampoline = self.code.trampolines.add(0)?;
                admitted.exports.push((function, trampoline));
                own.push((
                    CName { name: data.name.clone(), signature: Some(&data.signature) },
                    trampoline.address(),
                ));
            }
        }
        let mut reserved = Vec::new();
        for array in module.ids_in::<GlobalId>(last) {
            let data = &module.globals[array];
            if data.linkage == Linkage::Export {
                let address = self.statics.reserve(
                    data.length * u64::from(data.element.bytes(crate::WordSize::NATIVE)),
                )?;
                admitted.arrays.push(array);
                reserved.push((Datum::Array(array), address));
                own.push((CName { name: data.name.clone(), signature: None }, address));
            }
        }
        let used = c_names(module, self.program.module.constants.len());
        let addresses = self.tenancy.bind(&own, &used, options)?;
        let own = own.into_iter().chain(used.into_iter().zip(addresses));
        own.for_each(|(it, address)| self.program.bind(it.name, address));
        self.statics.reserved.extend(reserved);
        Ok(admitted)
    }

    fn append(
        &mut self,
        module: &Module,
        admitted: Admitted,
        first: Option<FuncId>,
    ) -> Result<(), Error> {
        let known_constants = self.program.module.constants.len();
        if self.program.append(module) {
            self.invalidate_all("a closure can now be changed");
        }
        let part = module.parts.last().expect("it has just ended");
        let own = module.initialisers[part.first_initialiser..].iter().copied();
        let assignments = part.assignments.iter().map(|(&to, &value)| (to, value)).collect();
        let initialisers = Vec::from_iter(first.into_iter().chain(own)).into_iter();
        self.waiting.insert(module.parts.len(), Steps { assignments, initialisers });
        match &mut self.base {
            Some(base) => base.module.primitives = module.primitives.clone(),
            None => self.make_base()?,
        }
        // The program may ask for a symbol by its name before any code names it.
        let constants = (known_constants..module.constants.len()).map(ConstId::new);
        let symbols =
            constants.filter(|&it| matches!(module[it], Constant::Symbol(_))).map(Datum::Plain);
        let data: Vec<_> = symbols.chain(admitted.arrays.into_iter().map(Datum::Array)).collect();
        self.place_data(&data, &[] as &[ClassId])?;
        if self.options.debug_info {
            self.compile_for_debugger(module.ids_in(module.parts.len() - 1))?;
        }
        self.compile_exports(&admitted.exports)
    }

    /// gdb moves a breakpoint from a line that has no code yet to the next that has.
    fn compile_for_debugger(
        &mut self,
        functions: impl Iterator<Item = FuncId>,
    ) -> Result<(), Error> {
        for function in functions {
            let (module, has_body) = (&self.program.module, self.program.body(function).is_some());
            let data = &module.functions[function];
            if has_body
                && module.place_data(data.place).is_some_and(|it| !module.files[it.file].is_library)
            {
                let start = if data.class.is_some() { Start::Entry } else { Start::Direct };
                let routine = self.routine(function, start);
                self.code_for(&routine)?;
            }
        }
        Ok(())
    }

    /// Makes the entry's assignments, unless it has, and returns its next initialiser.
    fn next_step(&mut self, entry: usize) -> Result<Option<FuncId>, Error> {
        let Some(mut steps) = self.waiting.remove(&entry) else { return Ok(None) };
        for (variable, value) in std::mem::take(&mut steps.assignments) {
            self.break_assumption(Assumption::Variable(variable));
            self.assign(variable, value)?;
        }
        let next = steps.initialisers.next();
        if steps.initialisers.len() > 0 {
            self.waiting.insert(entry, steps);
        }
        Ok(next)
    }
}

/// The external functions and arrays that the last part may use.
fn c_names(module: &Module, first_constant: usize) -> Vec<CName<'_>> {
    let functions = module.ids_in::<FuncId>(module.parts.len() - 1);
    let bodies = functions.filter_map(|function| module.functions[function].body.as_ref());
    let (mut functions, mut arrays) = (IndexSet::new(), IndexSet::new());
    let mut constants: Vec<_> =
        (first_constant..module.constants.len()).map(ConstId::new).collect();
    for body in bodies {
        let is_external =
            |it: &ConstId| matches!(module[*it], Constant::Code(_) | Constant::Address(_));
        constants.extend(body.uses().filter_map(Operand::constant).filter(is_external));
        functions.extend(body.operations().filter_map(|(op, _)| match op.immediate() {
            Immediate::Function(callee) if module.functions[callee].linkage == Linkage::Extern => {
                Some(callee)
            }
            _ => None,
        }));
    }
    for constant in constants {
        match module[constant] {
            Constant::Code(function) | Constant::Function(function) => {
                _ = functions.insert(function)
            }
            Constant::Address(array) => _ = arrays.insert(array),
            _ => {}
        }
    }
    let functions = functions
        .into_iter()
        .map(|it| &module.functions[it])
        .filter(|it| it.linkage == Linkage::Extern);
    let arrays =
        arrays.into_iter().map(|it| &module.globals[it]).filter(|it| it.linkage == Linkage::Extern);
    let functions =
        functions.map(|it| CName { name: it.name.clone(), signature: Some(&it.signature) });
    functions.chain(arrays.map(|it| CName { name: it.name.clone(), signature: None })).collect()
}
