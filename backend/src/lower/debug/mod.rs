//! DWARF for the host's source. Without `-g`, each entry point here does nothing.

mod globals;
mod locals;
mod places;
mod types;

use crate::{
    FileId, FuncId, Options, Place, Representation,
    ir::Module,
    low::debug::{File, Info, Scope, Type},
    lower::Unit,
};
use rustc_hash::FxHashMap;

/// The file of the code that has no source.
const NO_SOURCE: &str = "<milkwood>";

pub(super) struct Debug<'c> {
    info: Info,
    module: &'c Module,
    files: FxHashMap<Option<FileId>, File>,
    /// Indexed by the code of a representation.
    types: Vec<Type>,
    /// The functions that inlined code came from.
    inlined: FxHashMap<(Option<FuncId>, FileId), Scope>,
    /// The function under construction, if it is described.
    current: Option<places::Subprogram<'c>>,
}

impl Unit<'_> {
    pub(super) fn end_debug_info(&mut self) {
        if let Some(mut debug) = self.debug.take() {
            self.describe_globals(&mut debug);
            self.low.debug = Some(debug.info);
        }
    }
}

impl<'c> Debug<'c> {
    pub fn new(module: &'c Module, options: &Options) -> Self {
        let info = Info {
            folder: std::env::current_dir().unwrap_or_default().display().to_string(),
            // Hosts add their own libraries first.
            name: file_name(module, module.files.keys().next_back()).into(),
            is_optimised: options.level.optimises(),
            ..Info::default()
        };
        let (files, types, inlined) = Default::default();
        let mut debug = Self { info, module, files, types, inlined, current: None };
        let word = options.target.word_size();
        debug.types = Representation::ALL.map(|it| debug.scalar_type(it, word)).into();
        debug
    }

    fn file(&mut self, file: Option<FileId>) -> File {
        let add = || self.info.files.push(file_name(self.module, file).into());
        *self.files.entry(file).or_insert_with(add)
    }

    fn file_and_line(&mut self, place: Place) -> (File, u32) {
        let data = self.module.place_data(place);
        (self.file(data.map(|it| it.file)), data.map_or(0, |it| it.line))
    }

    fn ty(&self, representation: Representation) -> Type {
        self.types[representation as usize]
    }
}

/// LLVM refuses an empty one.
fn file_name(module: &Module, file: Option<FileId>) -> &str {
    file.map(|file| &*module.files[file].name).filter(|name| !name.is_empty()).unwrap_or(NO_SOURCE)
}
