//! DWARF.

use crate::{
    WordSize,
    low::{
        Symbol,
        debug::{Encoding, File, Info, Location, Scope, ScopeKind, Type, TypeData, Variable},
    },
};
use cranelift_entity::PrimaryMap;
use inkwell::{
    AddressSpace,
    builder::Builder,
    context::Context,
    debug_info::{
        AsDIScope, DIFile, DIFlags, DIFlagsConstants, DILocation, DIScope, DISubprogram, DIType,
        DWARFEmissionKind, DWARFSourceLanguage, DebugInfoBuilder, debug_metadata_version,
    },
    llvm_sys::debuginfo::{
        LLVMDIBuilderInsertDbgValueRecordAtEnd, LLVMDIBuilderInsertDeclareRecordAtEnd,
    },
    module::{FlagBehavior, Module},
    values::{AsValueRef, BasicValueEnum, GlobalValue},
};

/// Version 5 brings an index of names that older tools reject.
const DWARF_VERSION: u32 = 4;

const DW_ATE_FLOAT: u32 = 4;
const DW_ATE_SIGNED: u32 = 5;
const DW_ATE_UNSIGNED: u32 = 7;
const DW_OP_DEREF: i64 = 0x06;
const DW_OP_PLUS_UCONST: i64 = 0x23;

pub(super) struct Debug<'c> {
    context: &'c Context,
    builder: DebugInfoBuilder<'c>,
    info: &'c Info,
    root: DIScope<'c>,
    /// That of the types, which have no source.
    main_file: DIFile<'c>,
    files: PrimaryMap<File, DIFile<'c>>,
    types: PrimaryMap<Type, DIType<'c>>,
    scopes: PrimaryMap<Scope, (DIScope<'c>, Option<DISubprogram<'c>>)>,
    locations: PrimaryMap<Location, DILocation<'c>>,
}

impl<'c> Debug<'c> {
    pub fn new(context: &'c Context, llvm: &Module<'c>, info: &'c Info, word: WordSize) -> Self {
        for (flag, value) in
            [("Debug Info Version", debug_metadata_version()), ("Dwarf Version", DWARF_VERSION)]
        {
            let value = context.i32_type().const_int(value.into(), false);
            llvm.add_basic_value_flag(flag, FlagBehavior::Warning, value);
        }
        // Debuggers parse expressions as the language's.
        let (builder, unit) = llvm.create_debug_info_builder(
            true,
            DWARFSourceLanguage::C99,
            &info.name,
            &info.folder,
            concat!("milkwood ", env!("CARGO_PKG_VERSION")),
            info.is_optimised,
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
        let files =
            info.files.values().map(|name| builder.create_file(name, &info.folder)).collect();
        let (root, main_file) = (unit.as_debug_info_scope(), unit.get_file());
        let (types, scopes, locations) = Default::default();
        let mut this =
            Self { context, builder, info, root, main_file, files, types, scopes, locations };
        for ty in info.types.values() {
            this.types.push(this.ty(ty, word));
        }
        for scope in info.scopes.keys() {
            this.scopes.push(this.scope(scope));
        }
        for data in info.locations.values() {
            let (scope, caller) =
                (this.scopes[data.scope].0, data.inlined_at.map(|it| this.locations[it]));
            this.locations.push(this.builder.create_debug_location(
                context,
                data.line,
                data.column,
                scope,
                caller,
            ));
        }
        this
    }

    fn ty(&self, ty: &TypeData, word: WordSize) -> DIType<'c> {
        let (builder, root, file, flags) =
            (&self.builder, self.root, self.main_file, DIFlags::ZERO);
        match *ty {
            TypeData::Number { name, bits, encoding } => {
                let encoding = match encoding {
                    Encoding::Float => DW_ATE_FLOAT,
                    Encoding::Signed => DW_ATE_SIGNED,
                    Encoding::Unsigned => DW_ATE_UNSIGNED,
                };
                builder
                    .create_basic_type(name, bits, encoding, flags)
                    .expect("it has a name")
                    .as_type()
            }
            TypeData::Alias { name, of } => {
                builder.create_typedef(self.types[of], name, file, 0, root, 0).as_type()
            }
            TypeData::Pointer(to) => {
                let (to, space) = (self.types[to], AddressSpace::default());
                builder.create_pointer_type("", to, word.bits().into(), 0, space).as_type()
            }
            TypeData::Array { element, length } => {
                let (element, indices) = (self.types[element], 0..length as i64);
                let bits = length.saturating_mul(element.get_size_in_bits());
                builder.create_array_type(element, bits, 0, &[indices]).as_type()
            }
            TypeData::Struct { ref name, bits, ref members } => {
                let member = |(name, ty, at): &(String, Type, u64)| {
                    builder
                        .create_member_type(root, name, file, 0, 0, 0, *at, flags, self.types[*ty])
                        .as_type()
                };
                let members: Vec<_> = members.iter().map(member).collect();
                builder
                    .create_struct_type(
                        root, name, file, 0, bits, 0, flags, None, &members, 0, None, "",
                    )
                    .as_type()
            }
        }
    }

    fn scope(&self, scope: Scope) -> (DIScope<'c>, Option<DISubprogram<'c>>) {
        let (builder, data) = (&self.builder, &self.info.scopes[scope]);
        let (file, line, is_optimised) = (self.files[data.file], data.line, self.info.is_optimised);
        match &data.kind {
            ScopeKind::Function { name, is_artificial } => {
                let ty = builder.create_subroutine_type(file, None, &[], DIFlags::ZERO);
                let flags = if *is_artificial { DIFlags::ARTIFICIAL } else { DIFlags::ZERO };
                let function = builder.create_function(
                    self.root,
                    name,
                    None,
                    file,
                    line,
                    ty,
                    true,
                    true,
                    line,
                    flags,
                    is_optimised,
                );
                (function.as_debug_info_scope(), Some(function))
            }
            ScopeKind::Block { parent } => {
                let block = builder.create_lexical_block(self.scopes[*parent].0, file, line, 0);
                (block.as_debug_info_scope(), None)
            }
        }
    }

    pub fn subprogram(&self, scope: Scope) -> DISubprogram<'c> {
        self.scopes[scope].1.expect("a function has a function's scope")
    }

    pub fn move_to(&self, builder: &Builder<'c>, location: Option<Location>) {
        match location {
            Some(location) => builder.set_current_debug_location(self.locations[location]),
            None => builder.unset_current_debug_location(),
        }
    }

    /// `source` is the variable's value, or the address of its home.
    pub fn record(
        &self,
        at: &Builder<'c>,
        variable: Variable,
        source: BasicValueEnum<'c>,
        is_home: bool,
    ) {
        let (builder, data, flags) = (&self.builder, &self.info.variables[variable], DIFlags::ZERO);
        let (scope, file, ty) =
            (self.scopes[data.scope].0, self.files[data.file], self.types[data.ty]);
        let (name, line) = (&data.name, data.line);
        let variable = match data.parameter {
            Some(number) => {
                builder.create_parameter_variable(scope, name, number, file, line, ty, true, flags)
            }
            None => builder.create_auto_variable(scope, name, file, line, ty, true, flags, 0),
        };
        let steps =
            data.path.iter().flat_map(|&bytes| [DW_OP_DEREF, DW_OP_PLUS_UCONST, bytes.into()]);
        let insert = match is_home {
            true => LLVMDIBuilderInsertDeclareRecordAtEnd,
            false => LLVMDIBuilderInsertDbgValueRecordAtEnd,
        };
        let location = at.get_current_debug_location().expect("a variable has a location");
        // SAFETY: all of these belong to the module. inkwell would take the record that comes back
        // for an instruction.
        unsafe {
            insert(
                builder.as_mut_ptr(),
                source.as_value_ref(),
                variable.as_mut_ptr(),
                builder.create_expression(steps.collect()).as_mut_ptr(),
                location.as_mut_ptr(),
                at.get_insert_block().expect("the builder has a position").as_mut_ptr(),
            );
        }
    }

    /// Describes the globals. Dropping the builder then completes the metadata.
    pub fn finish(self, global_of: impl Fn(Symbol) -> Option<GlobalValue<'c>>) {
        for global in &self.info.globals {
            let (name, file, ty) = (&global.name, self.files[global.file], self.types[global.ty]);
            let described = self.builder.create_global_variable_expression(
                self.root,
                name,
                "",
                file,
                global.line,
                ty,
                true,
                None,
                None,
                0,
            );
            if let Some(llvm) = global.symbol.and_then(&global_of) {
                let kind = self.context.get_kind_id("dbg");
                llvm.set_metadata(described.as_metadata_value(self.context), kind);
            }
        }
    }
}
