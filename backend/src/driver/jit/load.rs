//! Giving each name that a module uses an address, and linking it.

use super::{Definition, Jit, Loaded, Start, linker, tenancy::announced};
use crate::{
    Compilation, Error, Link, Options, Signature, System,
    driver::{
        compile::codegen::{HOST_IMPORT, Product},
        emit::header::prototype,
        link::{
            inputs::{self, FileKind, Input},
            symbols::{self, Symbols},
            toolchain::operand,
        },
    },
    ir::{self, Linkage, Module},
};
use indexmap::IndexSet;
use libloading::{Library, os::unix};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{
    ffi::{CString, c_int},
    path::PathBuf,
    sync::LazyLock,
};
use tracing::info_span;

/// The linker makes this table itself.
pub(super) const OFFSET_TABLE: &str = "_GLOBAL_OFFSET_TABLE_";

pub(super) static RUNTIME: LazyLock<FxHashMap<&str, usize>> =
    LazyLock::new(|| milkwood_runtime::exports().collect());

impl Jit {
    /// Makes code for this processor, and links it with the inputs of its options.
    ///
    /// The C names that it declares are looked for in those inputs, among registered functions and
    /// the exports of earlier modules, in its libraries, and in this process. Its primitives always
    /// get the C library's. Its exports hide earlier ones of the same names from now on. If loading
    /// fails, the JIT stays as it was.
    ///
    /// A whole module has a heap of its own. A [part](crate::Module::begin_part) that was compiled
    /// separately joins the earlier parts, which must have been loaded, and [starts](Self::start)
    /// before the next call.
    ///
    /// No code runs, so each shared library of its options must be in this process already.
    pub fn load(&self, compilation: &Compilation) -> Result<(), Error> {
        // SAFETY: this flag has no library loaded.
        unsafe { self.load_with(compilation, libc::RTLD_NOLOAD) }
    }

    /// Like [`Self::load`], but also loads the shared libraries of its options.
    ///
    /// # Safety
    ///
    /// Their constructors run now, and their destructors when the JIT is freed. Both must be sound.
    pub unsafe fn load_with_libraries(&self, compilation: &Compilation) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        unsafe { self.load_with(compilation, 0) }
    }

    /// # Safety
    ///
    /// As for [`open_libraries`].
    unsafe fn load_with(&self, compilation: &Compilation, flags: c_int) -> Result<(), Error> {
        let module = &compilation.prepared.module;
        check_supported(&compilation.options)?;
        // SAFETY: as the caller promises.
        let libraries = unsafe { open_libraries(&compilation.options.link, flags) }?;
        let mut inputs = inputs::gather(compilation, Product::JitObject)?;

        let _span = info_span!("load").entered();
        let (mut objects, mut tables) = (Vec::new(), Vec::new());
        bind_to_inputs(&mut inputs)?;
        for input in &inputs {
            let Input::Object { name, bytes } = input else { continue };
            objects.push((name.as_str(), &**bytes));
            tables.push(symbols_of(name, bytes)?);
        }
        let defined = tables.iter().flat_map(|symbols| symbols.defined.iter().map(String::as_str));
        let defined: IndexSet<&str> = defined.collect();

        let mut loaded = self.0.loaded();
        let heap = loaded.heap_for(module, &defined)?;
        let imports = loaded.resolve(module, heap, &tables, &defined, &libraries)?;
        let linked = announced(&objects, &imports, (&compilation.options, ""))?;

        loaded.modules += 1;
        loaded.libraries.extend(libraries);
        for (name, address) in linked.exports() {
            let signature = signature_of(module, name, Linkage::Export).cloned();
            let definition = Definition { address, signature, module: heap };
            loaded.names.insert(name.into(), definition);
        }
        // SAFETY: the JIT frees its images after its mutator, when no code of theirs can run.
        unsafe { self.0.mutator.adopt(linked.data.clone()) };
        loaded.images.push(linked.into_image());
        if let Some(open) = &module.open {
            let function = loaded.names[&open.exports.start_symbol()].address;
            self.0.defer(&mut loaded, Start { function, arguments: [0; 2] });
        }
        Ok(())
    }
}

impl Loaded {
    /// What a name means to a host's code and to its C.
    pub(super) fn find(&self, name: &str, libraries: &[Library]) -> Option<usize> {
        (RUNTIME.get(name).copied())
            .or(self.names.get(name).map(|definition| definition.address))
            .or_else(|| find_in_process(name, libraries))
    }

    /// Holds a declaration of a module with this heap against what is known of the function.
    pub(super) fn check_import(
        &self,
        name: &str,
        declared: &Signature,
        heap: u32,
    ) -> Result<(), Error> {
        let Some(Definition { signature: Some(actual), module: home, .. }) = self.names.get(name)
        else {
            return Ok(());
        };
        let passes_objects = actual.passes_objects();
        let (declared, actual) = (prototype(name, declared), prototype(name, actual));
        if declared != actual {
            Err(Error::Mismatch(format!("the module declares `{declared}`, but it is `{actual}`")))
        } else if passes_objects && *home != heap {
            Err(Error::Mismatch(format!(
                "`{actual}` would pass objects between two modules' heaps"
            )))
        } else {
            Ok(())
        }
    }

    /// The number of the heap that `module` will use.
    fn heap_for(&self, module: &Module, defined: &IndexSet<&str>) -> Result<u32, Error> {
        let mut heap = None;
        for part in module.open.iter().flat_map(|open| open.interfaces()) {
            let (name, start) = (&part.name, part.start_symbol());
            let message = match (self.names.get(&start), defined.contains(&*start)) {
                (Some(_), true) => format!("the part `{name}` is loaded already"),
                (None, false) => format!("the part `{name}` is not loaded, or not as it is here"),
                (Some(start), _) if *heap.get_or_insert(start.module) != start.module => {
                    format!("the part `{name}` was loaded after another first part")
                }
                _ => continue,
            };
            return Err(Error::Mismatch(message));
        }
        Ok(heap.unwrap_or(self.modules + 1))
    }

    fn resolve<'a>(
        &self,
        module: &Module,
        heap: u32,
        tables: &'a [Symbols],
        defined: &IndexSet<&str>,
        libraries: &[Library],
    ) -> Result<linker::Imports<'a>, Error> {
        let required: IndexSet<_> = tables.iter().flat_map(|symbols| &symbols.used).collect();
        let mut names = required.clone();
        names.extend(tables.iter().flat_map(|symbols| &symbols.used_if_defined));
        names.retain(|name| !defined.contains(name.as_str()) && *name != OFFSET_TABLE);

        let (mut imports, mut missing) = (linker::Imports::default(), Vec::new());
        for symbol in names {
            let name = symbol.strip_prefix(HOST_IMPORT).unwrap_or(symbol);
            let mut earlier = self.names.get(name);
            // The module's own object has no other use for a plain name than the C library's.
            if tables[0].used.contains(symbol)
                && !symbol.starts_with("mw_")
                && earlier.take().is_some()
            {
                let mut others = tables[1..].iter().flat_map(|symbols| &symbols.used);
                if others.any(|other| other == symbol) {
                    let message =
                        format!("`{name}` is the C library's to the module, but not to its C");
                    return Err(Error::Mismatch(message));
                }
            }
            if let Some(declared) = earlier.and(signature_of(module, name, Linkage::Extern)) {
                self.check_import(name, declared, heap)?;
            }
            let address = (RUNTIME.get(name).copied())
                .or(earlier.map(|definition| definition.address))
                .or_else(|| find_in_process(name, libraries));
            match address {
                Some(address) => _ = imports.insert(symbol, address as u64),
                None if required.contains(symbol) => missing.push(name.into()),
                None => {}
            }
        }
        let missing = Vec::from_iter(IndexSet::<String>::from_iter(missing));
        if missing.is_empty() { Ok(imports) } else { Err(Error::Undefined(missing)) }
    }
}

/// Lets the module call what its other inputs define under their own names.
fn bind_to_inputs(inputs: &mut [Input]) -> Result<(), Error> {
    let [Input::Object { bytes: own, .. }, others @ ..] = inputs else { return Ok(()) };
    let mut defined = FxHashSet::default();
    for input in others {
        if let Input::Object { name, bytes } = input {
            defined.extend(symbols::read(name, bytes)?.defined);
        }
    }
    if defined.is_empty() {
        Ok(())
    } else {
        symbols::strip_prefix(own.to_mut(), HOST_IMPORT, &defined)
    }
}

fn signature_of<'m>(module: &'m Module, name: &str, linkage: Linkage) -> Option<&'m Signature> {
    let &ir::Definition::Function(function) = module.names.get(name)? else { return None };
    let function = &module.functions[function];
    (function.linkage == linkage).then_some(&function.signature)
}

pub(super) fn check_supported(options: &Options) -> Result<(), Error> {
    let target = options.target;
    let is_supported = target.system() == System::Linux && target.word_size().bytes() == 8;
    if !target.is_host() || !is_supported {
        return Err(Error::NeedsLinking(format!("code for {target}")));
    }
    options.link.arguments.first().map_or(Ok(()), |argument| {
        Err(Error::NeedsLinking(format!("the link argument {}", argument.display())))
    })
}

pub(super) fn symbols_of(name: &str, bytes: &[u8]) -> Result<Symbols, Error> {
    let symbols = symbols::read(name, bytes)?;
    if symbols.needs_own_process {
        let what = "constructors, exit handlers or thread-local data";
        return Err(Error::NeedsLinking(format!("{name}, which has {what}")));
    }
    Ok(symbols)
}

pub(super) fn find_in_process(name: &str, libraries: &[Library]) -> Option<usize> {
    let name = CString::new(name).ok()?;
    // SAFETY: only the address is taken.
    let in_library = |library: &Library| unsafe {
        library.get::<*const u8>(name.as_bytes_with_nul()).ok().map(|symbol| symbol.addr())
    };
    libraries.iter().find_map(in_library).or_else(|| {
        // SAFETY: the name ends in a zero.
        let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
        (!address.is_null()).then(|| address.addr())
    })
}

/// # Safety
///
/// Unless `flags` has `RTLD_NOLOAD`, the libraries' constructors and destructors must be sound.
pub(super) unsafe fn open_libraries(link: &Link, flags: c_int) -> Result<Vec<Library>, Error> {
    let is_library = |path: &&PathBuf| {
        matches!(FileKind::of(path), Some(FileKind::StaticLibrary | FileKind::SharedLibrary))
    };
    let files = link.inputs.iter().filter(is_library).map(|path| operand(path));
    let named =
        link.libraries.iter().filter(|name| !["c", "m"].contains(&name.as_str())).map(|name| {
            let files = [format!("lib{name}.so"), format!("lib{name}.a")];
            let in_folder = |folder| files.each_ref().map(|file| operand(folder).join(file));
            let mut paths = link.library_folders.iter().map(PathBuf::as_path).flat_map(in_folder);
            paths.find(|path| path.is_file()).unwrap_or_else(|| files[0].as_str().into())
        });
    let open = |path: PathBuf| {
        // SAFETY: as the caller promises.
        let library = unsafe { unix::Library::open(Some(&path), unix::RTLD_LAZY | flags) };
        library.map(Library::from).map_err(|error| {
            Error::NeedsLinking(match flags {
                0 => format!("{}, which is no shared library ({error})", path.display()),
                _ => format!("{}, except by `Jit::load_with_libraries`", path.display()),
            })
        })
    };
    files.chain(named).map(open).collect()
}
