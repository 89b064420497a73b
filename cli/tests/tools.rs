//! What the command says when a tool is not installed, and that LLVM says nothing.

mod support;

use milkwood::Target;
use std::{fs, os::unix::fs::symlink};
use support::{Folder, installed_clang};

#[test]
fn objects_and_the_jit_need_no_tools() {
    let folder = Folder::with(&["gcd.mw"]);
    let run = |line: &str| folder.finish(folder.command(line).env("PATH", folder.path("none")));
    for target in Target::RUNNABLE {
        run(&format!("build gcd.mw --emit obj -o out --target {target}")).printed();
    }
    assert_eq!(run("run gcd.mw").printed(), "gcd(1234, 5678) = 2\n");
    run("build gcd.mw -o out").fails(1, "apt-get install clang-");
}

#[test]
fn a_missing_emulator_is_named() {
    let folder = Folder::with(&["gcd.mw"]);
    let mut command = folder.command("run gcd.mw --target riscv64-linux-gnu");
    command.env("PATH", folder.path("none")).env("MILKWOOD_CLANG", installed_clang());
    folder.finish(&mut command).fails(1, "`qemu-riscv64`: run `apt-get install qemu-user`");
}

#[test]
fn a_missing_linker_or_c_library_is_named() {
    let folder = Folder::with(&["gcd.mw"]);
    fs::create_dir(folder.path("empty")).unwrap();
    let build = "build gcd.mw -o out --target riscv64-linux-gnu";
    let outcome = folder.run(&format!("{build} --sysroot empty"));
    outcome.fails(1, "the C library for riscv64-linux-gnu in empty");

    // Told not to resolve its own path, clang looks for its linker and libraries beside the link.
    symlink(installed_clang(), folder.path("clang")).unwrap();
    let mut command = folder.command(&format!("{build} --link-arg -no-canonical-prefixes"));
    folder.finish(command.env("PATH", folder.path(""))).fails(1, "apt-get install lld-");

    let mut command = folder.command(build);
    command.env("CCC_OVERRIDE_OPTIONS", "#^--sysroot=empty");
    folder.finish(&mut command).fails(1, "apt-get install libc6-dev-riscv64-cross libgcc-");
}

#[test]
fn llvm_knows_every_cpu_and_feature() {
    let folder = Folder::with(&["mandelbrot.mw"]);
    for target in Target::RUNNABLE {
        let features = ["+", "-"].map(|sign| {
            let list: Vec<_> = target.features().map(|name| format!("{sign}{name}")).collect();
            format!("--features {}", list.join(","))
        });
        for option in target.cpus().map(|cpu| format!("--cpu {cpu}")).chain(features) {
            let line = format!("build mandelbrot.mw --emit obj -o out --target {target} {option}");
            folder.run(&line).printed();
        }
    }
}
