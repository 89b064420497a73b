//! Runs the command in a folder of its own.

// Each test file uses its own part of this.
#![allow(dead_code)]

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};
use tempfile::TempDir;

const MILKWOOD: &str = env!("CARGO_BIN_EXE_milkwood");

/// A working folder, and the command's temporary folder, which must be empty after each run.
pub struct Folder {
    files: TempDir,
    temporary: TempDir,
}

#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    /// It starts with copies of these examples.
    pub fn with(examples: &[&str]) -> Self {
        let folder = Self { files: TempDir::new().unwrap(), temporary: TempDir::new().unwrap() };
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples");
        for name in examples {
            fs::copy(source.join(name), folder.path(name)).unwrap();
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.files.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.files).unwrap().map(Result::unwrap);
        let mut names: Vec<_> =
            entries.map(|entry| entry.file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.start(MILKWOOD);
        command.args(line.split_whitespace());
        command
    }

    /// A script for `sh`, in which `$MILKWOOD` is the command.
    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.start("sh");
        command.args(["-c", script]).env("MILKWOOD", MILKWOOD);
        command
    }

    fn start(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.files).env("TMPDIR", self.temporary.path());
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        self.finish(&mut self.command(line))
    }

    pub fn script(&self, script: &str) -> Outcome {
        self.finish(&mut self.shell(script))
    }

    /// Runs clang itself. `line` is for the shell.
    #[track_caller]
    pub fn clang(&self, line: &str) {
        self.script(&format!("'{}' -fPIC {line}", installed_clang().display())).printed();
    }

    pub fn finish(&self, command: &mut Command) -> Outcome {
        let output = command.output().unwrap();
        assert_eq!(fs::read_dir(&self.temporary).unwrap().count(), 0, "{command:?} left files");
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Outcome { status: output.status.code(), stdout, stderr }
    }
}

impl Outcome {
    /// The output of a run that succeeded without a word on standard error.
    #[track_caller]
    pub fn printed(self) -> String {
        assert!(self.status == Some(0) && self.stderr.is_empty(), "{self:#?}");
        self.stdout
    }

    #[track_caller]
    pub fn fails(self, status: i32, message: &str) {
        assert!(self.status == Some(status) && self.stderr.contains(message), "{self:#?}");
    }
}

pub fn installed_clang() -> PathBuf {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap()).collect();
    let names = ["clang-22", "clang-21", "clang-20", "clang-19", "clang"];
    let mut paths =
        names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    paths.find(|path| path.is_file()).expect("clang is installed")
}
