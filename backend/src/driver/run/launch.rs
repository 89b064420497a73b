//! Starting a linked program, on this processor or an emulated one.

use crate::{
    Architecture, Error, Options, System, Target,
    driver::link::{
        inputs::FileKind,
        toolchain::{find_program, missing_c_library, not_installed, operand},
    },
};
use std::{
    env,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

impl Target {
    /// A command that runs a program of this target, through qemu-user if it has to. Arguments
    /// that are added to it go to the program.
    pub fn command(self, program: impl AsRef<Path>) -> Result<Command, Error> {
        Options { target: self, ..Options::default() }.command(program)
    }
}

impl Options {
    /// [`Target::command`], with the C library of these options' sysroot.
    pub fn command(&self, program: impl AsRef<Path>) -> Result<Command, Error> {
        self.command_named(program.as_ref(), None)
    }

    /// `name` is what the program gets as `argv[0]`.
    pub(in crate::driver) fn command_named(
        &self,
        program: &Path,
        name: Option<&OsStr>,
    ) -> Result<Command, Error> {
        let target = self.target;
        if target.system() != System::Linux {
            return Err(Error::ObjectsOnly(target));
        }
        if target.is_host() {
            let mut command = Command::new(operand(program));
            #[cfg(unix)]
            if let Some(name) = name {
                std::os::unix::process::CommandExt::arg0(&mut command, name);
            }
            if self.library_folders().next().is_some() {
                let inherited = env::var_os("LD_LIBRARY_PATH");
                let inherited = inherited.iter().flat_map(env::split_paths);
                command.env("LD_LIBRARY_PATH", self.library_path(inherited)?);
            }
            return Ok(command);
        }

        let (emulator, loader) = match target.architecture() {
            Architecture::X86_64 => ("qemu-x86_64", "lib64/ld-linux-x86-64.so.2"),
            Architecture::X86 => ("qemu-i386", "lib/ld-linux.so.2"),
            Architecture::AArch64 => ("qemu-aarch64", "lib/ld-linux-aarch64.so.1"),
            Architecture::Arm => ("qemu-arm", "lib/ld-linux-armhf.so.3"),
            Architecture::RiscV64 => ("qemu-riscv64", "lib/ld-linux-riscv64-lp64d.so.1"),
        };
        let usual = || Path::new("/usr").join(target.name());
        let root = self.link.sysroot.as_deref().map_or_else(usual, operand);
        let loader = root.join(loader);
        if !loader.is_file() {
            return Err(missing_c_library(self));
        }
        // Left to itself, the loader may pick a C library of the host that does not match it.
        let folders = self.library_path(system_folders(&root, target))?;

        let (mut command, name_option);
        if target == Target::I686_LINUX && runs_natively(&loader) {
            (command, name_option) = (Command::new(loader), "--argv0");
            command.arg("--library-path").arg(folders);
        } else {
            let missing = || not_installed(format!("`{emulator}`"), "qemu-user");
            let emulator = find_program(emulator.as_ref()).ok_or_else(missing)?;
            (command, name_option) = (Command::new(emulator), "-0");
            let mut setting = OsString::from("LD_LIBRARY_PATH=");
            setting.push(folders);
            command.arg("-L").arg(root).arg("-E").arg(setting);
        }
        command.args(name.into_iter().flat_map(|name| [name_option.as_ref(), name]));
        command.arg(operand(program));
        Ok(command)
    }

    /// Those that were searched, and those of the shared libraries that were named as files.
    fn library_folders(&self) -> impl Iterator<Item = PathBuf> {
        let is_shared = |path: &&PathBuf| FileKind::of(path) == Some(FileKind::SharedLibrary);
        let shared = self.link.inputs.iter().filter(is_shared);
        let parents = shared.filter_map(|path| path.parent().map(operand));
        self.link.library_folders.iter().cloned().chain(parents)
    }

    fn library_path(&self, others: impl Iterator<Item = PathBuf>) -> Result<OsString, Error> {
        let folders = self.library_folders().chain(others);
        env::join_paths(folders).map_err(|error| Error::Unsupported(error.to_string()))
    }
}

fn system_folders(root: &Path, target: Target) -> impl Iterator<Item = PathBuf> {
    let name = target.name().replace("i686", "i386");
    let folders =
        ["lib".into(), format!("lib/{name}"), "usr/lib".into(), format!("usr/lib/{name}")];
    folders.map(|folder| root.join(folder)).into_iter().filter(|folder| folder.is_dir())
}

/// Most x86-64 kernels run 32-bit programs, much faster than qemu does.
fn runs_natively(loader: &Path) -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    let ask = || Command::new(loader).arg("--version").output().is_ok_and(|o| o.status.success());
    cfg!(target_arch = "x86_64") && *ANSWER.get_or_init(ask)
}
