//! Builds the runtime for each target that Rust has a library for, to be embedded.
//!
//! `MILKWOOD_RUNTIME_TARGETS` narrows the targets to `host`, `none` or a list of architectures,
//! and `MILKWOOD_RUST_SYSROOT` names a second place to look for Rust's libraries.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
};

include!("src/driver/link/rust_targets.rs");

fn main() {
    let source = PathBuf::from(variable("DEP_MILKWOOD_RUNTIME_SOURCE"));
    let out = PathBuf::from(variable("OUT_DIR"));
    watch(&source.join("src"));
    println!("cargo::rustc-env=MILKWOOD_RUNTIME_SOURCE={}", source.display());

    let mut sysroots = vec![PathBuf::from(ask_rustc("--print=sysroot"))];
    sysroots.extend(setting("MILKWOOD_RUST_SYSROOT").map(PathBuf::from).or_else(cached_sysroot));
    sysroots.retain(|sysroot| sysroot.is_dir());
    for sysroot in &sysroots {
        watch(&sysroot.join("lib/rustlib"));
    }

    let wanted = setting("MILKWOOD_RUNTIME_TARGETS");
    thread::scope(|scope| {
        for (name, triple) in RUST_TARGETS {
            let object = out.join(format!("{name}.o"));
            let sysroot = sysroots.iter().find(|sysroot| has_library(sysroot, triple));
            match sysroot.filter(|_| is_wanted(wanted.as_deref(), name, triple)) {
                Some(sysroot) => {
                    let source = &source;
                    scope.spawn(move || compile(source, sysroot, triple, &object));
                }
                None => fs::write(object, []).expect("OUT_DIR is writable"),
            }
        }
    });

    let entries = RUST_TARGETS
        .map(|(name, _)| format!(r#"include_bytes!(concat!(env!("OUT_DIR"), "/{name}.o"))"#));
    fs::write(out.join("runtimes.rs"), format!("[{}]", entries.join(", ")))
        .expect("OUT_DIR is writable");
}

fn is_wanted(list: Option<&str>, name: &str, triple: &str) -> bool {
    let Some(list) = list else { return true };
    list.split(',').map(str::trim).any(|entry| match entry {
        "host" => triple == variable("TARGET"),
        _ => entry == name || name.split('-').next() == Some(entry),
    })
}

fn has_library(sysroot: &Path, triple: &str) -> bool {
    let files = fs::read_dir(sysroot.join("lib/rustlib").join(triple).join("lib"));
    let mut files = files.into_iter().flatten().flatten();
    files.any(|file| file.file_name().to_string_lossy().starts_with("liballoc-"))
}

/// Link-time optimisation leaves one small object, with all that it needs of `core` and `alloc`.
fn compile(source: &Path, sysroot: &Path, triple: &str, object: &Path) {
    // rustc names its intermediate files after the crate, so each target needs a folder.
    let folder = object.with_extension("build");
    let output = Command::new(variable("RUSTC"))
        .current_dir(source)
        .args(["src/lib.rs", "--crate-name=milkwood_runtime", "--crate-type=staticlib"])
        .args(["--edition=2024", "--cfg=milkwood_standalone", "--cap-lints=allow"])
        // rustc optimises across crates only if it also makes the archive.
        .arg("--emit=obj,link")
        .args(["-Copt-level=3", "-Cpanic=abort", "-Clto=fat", "-Ccodegen-units=1"])
        .args(["-Crelocation-model=pic", "--target", triple, "--sysroot"])
        .arg(sysroot)
        .arg("--out-dir")
        .arg(&folder)
        .output()
        .expect("rustc runs");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "the runtime does not build for {triple}:\n{errors}");
    fs::rename(folder.join("milkwood_runtime.o"), object).expect("rustc wrote the object");
    fs::remove_dir_all(folder).expect("OUT_DIR is writable");
}

/// Where scripts/rust-targets.sh puts the libraries that rustup cannot add. rustc reads only those
/// that have its whole version line, commit and vendor included.
fn cached_sysroot() -> Option<PathBuf> {
    let version = ask_rustc("--version");
    let words = version.split(|c: char| !c.is_ascii_alphanumeric() && c != '.');
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    Some(env::home_dir()?.join(".cache/milkwood").join(words.join("-")))
}

fn ask_rustc(question: &str) -> String {
    let output = Command::new(variable("RUSTC")).arg(question).output();
    String::from_utf8_lossy(&output.expect("rustc runs").stdout).trim_end().into()
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

fn setting(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}
