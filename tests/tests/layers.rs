//! What each folder must not know, as `docs/architecture.md` lists it.

use std::{
    fs,
    path::{Path, PathBuf},
};

/// The Rust files at or below `path`, without their comments.
fn code(path: &Path) -> Vec<(PathBuf, String)> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|it| code(&it.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    let lines = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    vec![(path.into(), lines.collect::<Vec<_>>().join("\n"))]
}

/// The files in a folder of the checkout whose code has `word`, relative to that folder.
fn mentions(folder: &str, word: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder);
    let files = code(&folder).into_iter().filter(|(_, text)| text.to_lowercase().contains(word));
    files.map(|(path, _)| path.strip_prefix(&folder).unwrap().into()).collect()
}

#[test]
fn the_runtime_and_the_back_end_know_nothing_of_dylan() {
    for folder in ["runtime/src", "backend/src"] {
        assert_eq!(mentions(folder, "dylan"), Vec::<PathBuf>::new(), "in {folder}");
    }
}

/// So the public API has no type of LLVM, whose objects must be dropped in a certain order.
#[test]
fn only_private_modules_use_llvm() {
    let users = mentions("backend/src", "inkwell");
    assert!(users.iter().any(|path| path.starts_with("lower")));
    let is_exported = |path: &PathBuf| {
        let (folder, name) = (path.parent().unwrap(), path.file_stem().unwrap().display());
        let exporters = mentions("backend/src", &format!("pub use {name}::"));
        exporters.contains(&folder.join("mod.rs")) || path.ends_with("mod.rs")
    };
    for path in users.iter().filter(|path| !path.starts_with("lower")) {
        assert!(path.starts_with("driver") && !is_exported(path), "{}", path.display());
    }
    assert_eq!(mentions("backend/src", "pub use lower"), Vec::<PathBuf>::new());
}
