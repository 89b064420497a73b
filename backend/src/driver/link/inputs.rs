//! The objects and libraries that make up a program.

use super::toolchain::Clang;
use crate::{Compilation, Error, Options, driver::compile::codegen::Product, threads::join};
use std::{
    borrow::Cow,
    fs,
    path::{Path, PathBuf},
    thread,
};

pub(in crate::driver) enum Input {
    Object { name: String, bytes: Cow<'static, [u8]> },
    Library(PathBuf),
}

/// What a file is, going by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    /// C or assembly.
    Source,
    Object,
    StaticLibrary,
    SharedLibrary,
}

impl FileKind {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "c" | "s" | "S" => Some(Self::Source),
            "o" => Some(Self::Object),
            "a" => Some(Self::StaticLibrary),
            "so" => Some(Self::SharedLibrary),
            // As in `libz.so.1.3`.
            version if version.parse::<u32>().is_ok() => {
                Self::of(path.file_stem()?.as_ref()).filter(|&kind| kind == Self::SharedLibrary)
            }
            _ => None,
        }
    }
}

/// The module's object, then the inputs of its options. clang works while LLVM does.
pub(in crate::driver) fn gather(
    compilation: &Compilation,
    product: Product,
) -> Result<Vec<Input>, Error> {
    let options = &compilation.options;
    let own = || {
        let bytes = compilation.generate(product)?.into();
        Ok::<_, Error>(Input::Object { name: "module".into(), bytes })
    };
    if options.link.inputs.is_empty() {
        return Ok(vec![own()?]);
    }
    let others = || of_options(options);
    thread::scope(|scope| {
        let helper = thread::Builder::new().spawn_scoped(scope, others);
        let mut inputs = vec![own()?];
        inputs.extend(helper.map_or_else(|_| others(), join)?);
        Ok(inputs)
    })
}

pub(in crate::driver) fn of_options(options: &Options) -> Result<Vec<Input>, Error> {
    options.link.inputs.iter().map(|path| read(path, options)).collect()
}

fn read(path: &Path, options: &Options) -> Result<Input, Error> {
    let name = path.display().to_string();
    let bytes = match FileKind::of(path) {
        Some(FileKind::Source) => Clang::find(options)?.compile(path)?,
        Some(FileKind::Object) => fs::read(path).map_err(Error::reading(path))?,
        Some(FileKind::StaticLibrary | FileKind::SharedLibrary) => {
            fs::File::open(path).map_err(Error::reading(path))?;
            return Ok(Input::Library(path.into()));
        }
        None => {
            let message = format!("cannot link {name}: it does not end in .c, .s, .o, .a or .so");
            return Err(Error::Unsupported(message));
        }
    };
    Ok(Input::Object { name, bytes: bytes.into() })
}
