//! DWARF for the host's source. Without `-g`, each entry point here does nothing.

mod globals;
mod locals;
mod places;
mod types;

use super::Unit;
use crate::{FileId, FuncId, Module, Place, Representation};
use inkwell::{
    debug_info::{
        AsDIScope, DIFile, DIScope, DIType, DWARFEmissionKind, DWARFSourceLanguage,
        DebugInfoBuilder, debug_metadata_version,
    },
    module::FlagBehavior,
};
use rustc_hash::FxHashMap;

/// Version 5 brings an index of names that older tools reject.
const DWARF_VERSION: u32 = 4;
/// The file of the code that has no source.
const NO_SOURCE: &str = "<milkwood>";

pub(super) struct Debug<'c> {
    builder: DebugInfoBuilder<'c>,
    module: &'c Module,
    optimised: bool,
    root: DIScope<'c>,
    /// What the files' names are relative to.
    folder: String,
    files: FxHashMap<Option<FileId>, DIFile<'c>>,
    /// Indexed by the code of a representation.
    types: Vec<DIType<'c>>,
    /// The functions that inlined code came from.
    inlined: FxHashMap<(Option<FuncId>, FileId), DIScope<'c>>,
    /// The function under construction, if it is described.
    current: Option<places::Subprogram<'c>>,
}

impl<'c> Unit<'c> {
    pub(super) fn begin_debug_info(&mut self) {
        if !self.options.debug_info {
            return;
        }
        for (flag, value) in
            [("Debug Info Version", debug_metadata_version()), ("Dwarf Version", DWARF_VERSION)]
        {
            let value = self.context.i32_type().const_int(value.into(), false);
            self.llvm.add_basic_value_flag(flag, FlagBehavior::Warning, value);
        }
        let folder = std::env::current_dir().unwrap_or_default().display().to_string();
        // Hosts add their own libraries first. Debuggers parse expressions as the language's.
        let name = file_name(self.module, self.module.files.keys().next_back());
        let (builder, unit) = self.llvm.create_debug_info_builder(
            true,
            DWARFSourceLanguage::C99,
            name,
            &folder,
            concat!("milkwood ", env!("CARGO_PKG_VERSION")),
            self.optimising(),
            "",
            0,
            "",
            DWARFEmissionKind::Full,
            0,
            false,
            false,
            "",
            "",
        );
        let mut debug = Debug {
            builder,
            module: self.module,
            optimised: self.optimising(),
            root: unit.as_debug_info_scope(),
            folder,
            files: Default::default(),
            types: Vec::new(),
            inlined: Default::default(),
            current: None,
        };
        debug.types = Representation::ALL.map(|it| debug.scalar_type(it, self.word)).into();
        self.debug = Some(debug);
    }

    pub(super) fn end_debug_info(&mut self) {
        // Dropping its builder completes the metadata.
        if let Some(mut debug) = self.debug.take() {
            self.describe_globals(&mut debug);
        }
    }
}

impl<'c> Debug<'c> {
    fn file(&mut self, file: Option<FileId>) -> DIFile<'c> {
        let create = || self.builder.create_file(file_name(self.module, file), &self.folder);
        *self.files.entry(file).or_insert_with(create)
    }

    fn file_and_line(&mut self, place: Place) -> (DIFile<'c>, u32) {
        let data = self.module.place_data(place);
        (self.file(data.map(|it| it.file)), data.map_or(0, |it| it.line))
    }

    fn ty(&self, representation: Representation) -> DIType<'c> {
        self.types[representation as usize]
    }
}

/// LLVM refuses an empty one.
fn file_name(module: &Module, file: Option<FileId>) -> &str {
    file.map(|file| &*module.files[file].name).filter(|name| !name.is_empty()).unwrap_or(NO_SOURCE)
}
