//! Runs each file under `tests/files`, and the file tests that are generated.

mod judging;

use libtest_mimic::{Arguments, Trial};
use milkwood_tests::{FileTest, Runner};
use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("files");
    let mut trials: Vec<_> = files(&root).iter().map(|path| trial(read(&root, path))).collect();
    trials.extend(judging::trials());
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(test: FileTest) -> Trial {
    Trial::test(test.name.clone(), move || Ok(test.run(&Runner::selected())?))
}

fn files(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return Vec::from_iter(path.extension().is_some_and(|e| e == "mw").then(|| path.into()));
    }
    let mut entries: Vec<_> = fs::read_dir(path).unwrap().map(|e| e.unwrap().path()).collect();
    entries.sort();
    entries.iter().flat_map(|entry| files(entry)).collect()
}

fn read(root: &Path, path: &Path) -> FileTest {
    FileTest {
        name: path.strip_prefix(root).unwrap().display().to_string(),
        text: fs::read_to_string(path).unwrap(),
        folder: path.parent().unwrap().into(),
    }
}
