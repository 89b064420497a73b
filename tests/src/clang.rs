//! Programs from emitted LLVM IR, built as a user of `--emit llvm` would build them.

use milkwood::{Error, Level, Module, Options, Program};
use std::{env, fs, process::Command};

/// The clang that goes with LLVM. An older one could not read the IR.
pub const CLANG: &str = cfg_select! {
    feature = "llvm19" => "clang-19",
    feature = "llvm20" => "clang-20",
    feature = "llvm21" => "clang-21",
    _ => "clang-22",
};

/// Compiles text or bitcode at `level`, and links it with the runtime and the inputs of `options`.
pub(crate) fn program(ir: &[u8], level: Level, options: &Options) -> Result<Program, Error> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let [input, object] = ["module", "module.o"].map(|name| folder.path().join(name));
    fs::write(&input, ir).expect("room for a temporary file");
    let mut command = Command::new(env::var_os("MILKWOOD_CLANG").unwrap_or(CLANG.into()));
    command.args([&format!("-{level:?}"), "-fPIC", "-c", "-xir"]).arg(input).arg("-o").arg(&object);
    let ended = command.output().unwrap_or_else(|error| panic!("cannot start {CLANG}: {error}"));
    if !ended.status.success() {
        let output = String::from_utf8_lossy(&ended.stderr).into();
        return Err(Error::Tool { action: "compile the emitted IR".into(), output });
    }
    Module::new().compile(&options.clone().linking([object]))?.program()
}
