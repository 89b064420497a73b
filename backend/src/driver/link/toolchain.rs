//! Finding and running clang, and saying what to install when something is not there.

use super::runtime;
use crate::{Architecture, Error, Level, Options, System, Target, driver::emit::output::Unnamed};
use std::{
    env,
    ffi::OsString,
    fs::File,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

const LLVM_VERSION: u32 = cfg_select! {
    feature = "llvm19" => 19,
    feature = "llvm20" => 20,
    feature = "llvm21" => 21,
    _ => 22,
};

/// clang, set up for one target.
pub(in crate::driver) struct Clang<'a> {
    program: PathBuf,
    options: &'a Options,
}

impl<'a> Clang<'a> {
    pub fn find(options: &'a Options) -> Result<Self, Error> {
        if options.target.system() != System::Linux {
            return Err(Error::ObjectsOnly(options.target));
        }
        let package = format!("clang-{LLVM_VERSION}");
        let chosen = env::var_os("MILKWOOD_CLANG").filter(|name| !name.is_empty());
        // It only compiles C and links, so another version serves as well.
        let usual = [&package, "clang", "clang-22", "clang-21", "clang-20", "clang-19"];
        let names = chosen.map_or(usual.map(OsString::from).into(), |name| vec![name]);
        match names.iter().find_map(|name| find_program(name.as_ref())) {
            Some(program) => Ok(Self { program, options }),
            None => Err(Error::Missing {
                what: format!("`{}`", names[0].display()),
                remedy: format!(
                    "run `apt-get install {package} lld-{LLVM_VERSION}`, or set MILKWOOD_CLANG to a clang"
                ),
            }),
        }
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        // Debian's cross packages are found under the short names.
        command.arg(format!("--target={}", self.options.target)).stdin(Stdio::null());
        command.args(self.options.link.sysroot.iter().map(|root| joined("--sysroot=", root)));
        command
    }

    /// An object for a C or assembly file.
    pub fn compile(&self, file: &Path) -> Result<Vec<u8>, Error> {
        File::open(file).map_err(Error::reading(file))?;
        let mut command = self.command();
        command.args(["-c", "-o", "-", "-fPIC", "-ffp-contract=off"]);
        command.args(["-ffunction-sections", "-fdata-sections"]);
        command.arg(if self.options.level == Level::O0 { "-O0" } else { "-O2" });
        command.args(self.options.debug_info.then_some("-g"));
        command.args(match self.options.target.architecture() {
            Architecture::X86 => &["-march=pentium4", "-mfpmath=sse"][..],
            Architecture::Arm => &["-march=armv7-a", "-mfpu=vfpv3-d16"],
            _ => &[],
        });
        // Lets C include the runtime's header, though no folder has it.
        let header = Unnamed::holding(runtime::HEADER.as_bytes())?;
        let overlay = format!(
            "{{version: 0, roots: [{{type: file, name: /milkwood/milkwood.h, external-contents: {}}}]}}",
            header.path().display()
        );
        let overlay = Unnamed::holding(overlay.as_bytes())?;
        command.args(["-idirafter", "/milkwood", "-ivfsoverlay"]).arg(overlay.path());
        self.run(command.arg(operand(file)), &format!("compile {}", file.display()))
    }

    /// Returns the standard output. Only after a failure does it look for what is not installed.
    pub fn run(&self, command: &mut Command, action: &str) -> Result<Vec<u8>, Error> {
        let output = command.output().map_err(Error::running(&self.program))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let mut said = String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
        if said.contains("'-fuse-ld=lld'") {
            return Err(not_installed("the linker lld".into(), &format!("lld-{LLVM_VERSION}")));
        }
        if !["Scrt1.o", "crtbeginS.o"].into_iter().all(|file| self.finds(file)) {
            return Err(missing_c_library(self.options));
        }
        if said.is_empty() {
            said = format!("{} ended with {}", self.program.display(), output.status);
        }
        Err(Error::Tool { action: action.into(), output: said })
    }

    /// clang echoes the bare name of a file that it cannot find.
    fn finds(&self, file: &str) -> bool {
        let answer = self.command().arg(format!("-print-file-name={file}")).output();
        !answer.is_ok_and(|answer| answer.stdout.trim_ascii() == file.as_bytes())
    }
}

pub(in crate::driver) fn missing_c_library(options: &Options) -> Error {
    let target = options.target;
    let what = format!("the C library for {target}");
    match &options.link.sysroot {
        Some(root) => Error::Missing {
            what: format!("{what} in {}", root.display()),
            remedy: "name a sysroot that has the C library and libgcc".into(),
        },
        None if target.is_host() => not_installed(what, "libc6-dev gcc"),
        None => {
            let name = debian_architecture(target);
            let gcc = gcc_version().unwrap_or("12".into());
            not_installed(what, &format!("libc6-dev-{name}-cross libgcc-{gcc}-dev-{name}-cross"))
        }
    }
}

pub(in crate::driver) fn not_installed(what: String, packages: &str) -> Error {
    Error::Missing { what, remedy: format!("run `apt-get install {packages}`") }
}

/// Debian has cross libraries for the version of its own gcc.
fn gcc_version() -> Option<String> {
    let answer = Command::new("gcc").arg("-dumpversion").output().ok()?.stdout;
    Some(String::from_utf8(answer).ok()?.trim().split('.').next()?.into())
}

fn debian_architecture(target: Target) -> &'static str {
    match target.architecture() {
        Architecture::X86_64 => "amd64",
        Architecture::X86 => "i386",
        Architecture::AArch64 => "arm64",
        Architecture::Arm => "armhf",
        Architecture::RiscV64 => "riscv64",
    }
}

pub(in crate::driver) fn find_program(name: &Path) -> Option<PathBuf> {
    if name.components().count() > 1 {
        return name.is_file().then(|| name.into());
    }
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// `path` in a form that no tool takes for an option or a response file.
pub(in crate::driver) fn operand(path: &Path) -> PathBuf {
    Path::new(".").join(path)
}

pub(in crate::driver) fn joined(option: &str, path: &Path) -> OsString {
    let mut argument = OsString::from(option);
    argument.push(operand(path));
    argument
}
