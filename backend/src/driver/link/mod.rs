//! Programs and libraries, from a module's object, the host's inputs and the runtime.

pub(crate) mod inputs;
pub(super) mod runtime;
pub(super) mod symbols;
pub(super) mod toolchain;

use super::{
    Compilation,
    compile::codegen::Product,
    emit::{header, output::Unnamed},
};
use crate::{Error, System};
use ar_archive_writer::{
    ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream,
};
use indexmap::IndexSet;
use inputs::Input;
use milkwood_runtime::abi::{ENTER, PROGRAM_LINKER_OPTION, RUN_MAIN};
use std::{borrow::Cow, env, fs, io::Cursor, path::Path};
use toolchain::{Clang, joined, operand};
use tracing::info_span;

const RUNTIME: &str = "milkwood-runtime";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Linked {
    Executable,
    SharedLibrary,
}

/// The bytes of a program or library.
pub(super) fn link(compilation: &Compilation, kind: Linked) -> Result<Vec<u8>, Error> {
    let options = &compilation.options;
    let clang = Clang::find(options)?;
    let is_program = kind == Linked::Executable;
    let inputs = with_runtime(compilation, is_program)?;

    let _span = info_span!("link").entered();
    let mut command = clang.command();
    command.args([
        "-fuse-ld=lld",
        "-Wl,--gc-sections",
        if is_program { "-pie" } else { "-shared" },
    ]);
    // lld can write to a pipe, and then leaves nothing behind however we end. The host's arguments
    // may choose a linker that cannot.
    let folder = (!options.link.arguments.is_empty()).then(tempfile::tempdir).transpose();
    let folder = folder.map_err(Error::writing(&env::temp_dir()))?;
    let file = folder.as_ref().map(|folder| folder.path().join("output"));
    command.arg("-o").arg(file.as_deref().unwrap_or("-".as_ref()));
    if is_program && runtime::object(compilation.target()).is_ok() {
        command.args(["-Xlinker", PROGRAM_LINKER_OPTION]);
    }
    command.args((!options.debug_info).then_some("-Wl,--strip-debug"));
    // Shared libraries pool their copies of the runtime, but only those of one version.
    let versions = format!("{} {{ {}*; }};", ENTER.to_uppercase(), runtime::PREFIX);
    let versions = Unnamed::holding(versions.as_bytes())?;
    command.arg("-Xlinker").arg(joined("--version-script=", versions.path()));
    let starter = options.stack_size.filter(|_| is_program).map(starter).transpose()?;
    if let Some(source) = &starter {
        runtime::object(compilation.target())?;
        command.args(["-Wl,--wrap=main", "-fPIC", "-xc"]).arg(source.path()).arg("-xnone");
    }
    let mut files = Vec::new();
    for input in &inputs {
        match input {
            Input::Object { name, bytes } => {
                let file = Unnamed::holding(bytes)?;
                command.arg(file.path());
                files.push((file, name));
            }
            Input::Library(path) => _ = command.arg(operand(path)),
        }
    }
    command.args(options.link.library_folders.iter().map(|folder| joined("-L", folder)));
    let libraries = options.link.libraries.iter().filter(|name| !name.is_empty());
    command.args(libraries.map(|name| format!("-l{name}")));
    command.args(&options.link.arguments).args(["-Wl,--as-needed", "-lm"]);

    let piped = clang.run(&mut command, "link").map_err(|error| match error {
        Error::Tool { action, mut output } => {
            // The longest first, since one path may begin with another.
            files.sort_by_key(|(file, _)| std::cmp::Reverse(file.path().as_os_str().len()));
            for (file, name) in &files {
                output = output.replace(&*file.path().to_string_lossy(), name);
            }
            if output.contains(&format!("duplicate symbol: {}", runtime::PREFIX))
                && let Some((_, library)) =
                    output.lines().find_map(|it| it.split_once(" in archive "))
            {
                return runtime::other_version(library, "a copy of its own");
            }
            let names: IndexSet<_> = output.lines().filter_map(undefined_name).collect();
            let names: Vec<_> = names.into_iter().map(String::from).collect();
            if names.is_empty() { Error::Tool { action, output } } else { Error::Undefined(names) }
        }
        other => other,
    })?;
    file.map_or(Ok(piped), |file| fs::read(&file).map_err(Error::reading(&file)))
}

/// C that stands in for `main`, and calls it on a stack of this size.
fn starter(bytes: u64) -> Result<Unnamed, Error> {
    let source = format!(
        "typedef int Main(int, char **, char **);
         Main __real_main;
         int {RUN_MAIN}(unsigned long long, Main *, int, char **, char **);
         int __wrap_main(int argc, char **argv, char **envp) {{
           return {RUN_MAIN}({bytes}u, __real_main, argc, argv, envp);
         }}"
    );
    Unnamed::holding(source.as_bytes())
}

/// The symbol that a line from lld, or from a GNU linker, says is missing.
fn undefined_name(line: &str) -> Option<&str> {
    let from_gnu = || line.split_once("undefined reference to ")?.1.get(1..)?.strip_suffix('\'');
    line.split_once("error: undefined symbol: ").map(|(_, name)| name).or_else(from_gnu)
}

pub(super) fn archive(compilation: &Compilation) -> Result<Vec<u8>, Error> {
    if compilation.target().system() != System::Linux {
        return Err(Error::ObjectsOnly(compilation.target()));
    }
    let refuse = |name: &dyn std::fmt::Display| {
        Error::Unsupported(format!(
            "a static library cannot hold the library `{name}`; link that with the program"
        ))
    };
    if let Some(name) = compilation.options.link.libraries.first() {
        return Err(refuse(name));
    }
    if let Some(argument) = compilation.options.link.arguments.first() {
        let message =
            format!("a static library is not linked, so it takes no {}", argument.display());
        return Err(Error::Unsupported(message));
    }
    let members = with_runtime(compilation, false)?.into_iter().map(|input| match input {
        Input::Object { name, bytes } => {
            let stem = Path::new(&name).file_stem().unwrap_or_default().display();
            Ok(NewArchiveMember::new(bytes, &DEFAULT_OBJECT_READER, format!("{stem}.o")))
        }
        Input::Library(path) => Err(refuse(&path.display())),
    });
    let members: Vec<_> = members.collect::<Result<_, _>>()?;
    let mut archive = Cursor::new(Vec::new());
    write_archive_to_stream(&mut archive, &members, ArchiveKind::Gnu, false, None).map_err(
        |error| Error::Tool { action: "make the library".into(), output: error.to_string() },
    )?;
    Ok(archive.into_inner())
}

/// Code that only computes with raw values needs no runtime, so it links where there is none. A
/// program takes it if it can, to check its output at the end.
fn with_runtime(compilation: &Compilation, is_program: bool) -> Result<Vec<Input>, Error> {
    let mut inputs = inputs::gather(compilation, Product::Object)?;
    let mut is_needed = false;
    for input in &inputs {
        if let Input::Object { name, bytes } = input {
            let used = symbols::read(name, bytes)?.used;
            runtime::check_version(name, &used)?;
            is_needed |= used.iter().any(|symbol| symbol.starts_with(runtime::PREFIX));
        }
    }
    let link = &compilation.options.link;
    let may_be_needed = header::passes_objects(&compilation.prepared.module)
        || inputs.iter().any(|input| matches!(input, Input::Library(_)))
        || !(link.libraries.is_empty() && link.arguments.is_empty());
    match runtime::object(compilation.target()) {
        Ok(bytes) if is_needed || may_be_needed || is_program => {
            // Before any static library, which may hold a copy of its own.
            inputs.insert(1, Input::Object { name: RUNTIME.into(), bytes: Cow::from(bytes) });
        }
        Err(missing) if is_needed => return Err(missing),
        _ => {}
    }
    Ok(inputs)
}
