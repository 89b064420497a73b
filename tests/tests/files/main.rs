//! Runs each file under `tests/files`, and the file tests that are generated.

mod arities;
mod dispatch;
mod huge;
mod judging;
mod pressure;
mod rings;
mod values;

use libtest_mimic::{Arguments, Trial};
use milkwood::WordSize;
use milkwood_tests::{FileTest, Runner};
use std::{
    env,
    fmt::Display,
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("files");
    let mut trials: Vec<_> = files(&root).iter().map(|path| trial(read(&root, path))).collect();
    trials.extend(generated().map(trial));
    trials.extend(judging::trials());
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn generated() -> impl Iterator<Item = FileTest> {
    let seeds = env::var("MILKWOOD_DISPATCH_SEEDS").map_or(2, |n| n.parse().expect("a count"));
    [
        arities::test(),
        arities::keywords(),
        huge::test(),
        pressure::test(),
        rings::test(),
        values::test(),
    ]
    .into_iter()
    .chain((0..seeds).map(dispatch::test))
}

fn trial(test: FileTest) -> Trial {
    Trial::test(test.name.clone(), move || {
        let runners = Runner::selected().into_iter().flat_map(Runner::with_variants);
        let Err(message) = test.run(&Vec::from_iter(runners)) else { return Ok(()) };
        let stem = test.name.trim_end_matches(".mw").replace('/', "-");
        let path = |bits| format!("{}/{stem}-{bits}.mw", env!("CARGO_TARGET_TMPDIR"));
        for word in [WordSize::Bits32, WordSize::Bits64] {
            fs::write(path(word.bits().to_string()), test.program(word)?)?;
        }
        Err(format!("{message}\n--- the programs are {}", path("{32,64}".into())).into())
    })
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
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
