//! A crate outside the checkout can name milkwood as a git dependency.

use std::{fs, path::Path, process::Command};

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Commits the crates as they are now. The same files give the same commit, which cargo has built.
fn publish(checkout: &Path, repository: &Path) {
    _ = fs::remove_dir_all(repository);
    fs::create_dir_all(repository).unwrap();
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.current_dir(checkout).env("GIT_DIR", repository).env("GIT_WORK_TREE", checkout);
        git.env("GIT_INDEX_FILE", repository.join("index")).env("GIT_CONFIG_GLOBAL", "/dev/null");
        for role in ["AUTHOR", "COMMITTER"] {
            git.env(format!("GIT_{role}_NAME"), "test").env(format!("GIT_{role}_EMAIL"), "");
            git.env(format!("GIT_{role}_DATE"), "2000-01-01T00:00:00Z");
        }
        run(git.args(arguments))
    };
    git(&["init", "-q"]);
    git(&["add", "Cargo.toml", "Cargo.lock", "runtime", "primitives", "backend"]);
    git(&["add", "cli", "hosts", "tests/Cargo.toml", "tests/src"]);
    git(&["commit", "-q", "-m", "test"]);
}

#[test]
fn a_git_dependency_links_fibonacci_for_both_word_sizes() {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("outside");
    let repository = cache.join("milkwood.git");
    publish(checkout, &repository);

    let host = tempfile::tempdir().unwrap();
    let url = format!("file://{}", repository.display());
    let manifest = format!(
        r#"
        package = {{ name = "outside", edition = "2024" }}
        bin = [{{ name = "outside", path = "main.rs" }}]
        dependencies.milkwood.git = {url:?}
        profile.dev.debug = false
        "#
    );
    fs::write(host.path().join("Cargo.toml"), manifest).unwrap();
    for file in ["Cargo.lock", "tests/outside/main.rs", "examples/fibonacci.mw"].map(Path::new) {
        fs::copy(checkout.join(file), host.path().join(file.file_name().unwrap())).unwrap();
    }

    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(&host).env("MILKWOOD_RUNTIME_TARGETS", "x86_64,i686");
    let printed = run(cargo.args(["run", "-q", "--target-dir"]).arg(cache.join("target")));
    let missing = "cannot find the runtime for aarch64-linux-gnu: run `rustup target add \
                   aarch64-unknown-linux-gnu`";
    assert!(printed.starts_with(&("fib(20) = 10946\n".repeat(2) + missing)), "{printed}");
    let class = |name| fs::read(host.path().join(name)).unwrap()[4];
    assert_eq!([class("x86_64-linux-gnu"), class("i686-linux-gnu")], [2, 1], "ELF classes");
}
