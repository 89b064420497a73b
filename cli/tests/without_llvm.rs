//! What the command can do without LLVM. `make test` runs this with LLVM too, where it can do more.

mod support;

use support::Folder;

#[test]
fn every_level_runs_in_memory_and_as_an_object_for_each_64_bit_target() {
    let folder = Folder::with(&["gcd.mw"]);
    for level in ["-O0", "-O1", "-O2"] {
        let mut in_memory = folder.command(&format!("run gcd.mw {level}"));
        assert_eq!(folder.finish(in_memory.env("PATH", "")).printed(), "gcd(1234, 5678) = 2\n");
        for target in ["x86_64-linux-gnu", "aarch64-linux-gnu", "riscv64-linux-gnu"] {
            let line = format!("build gcd.mw {level} --target {target}");
            let mut object = folder.command(&format!("{line} --emit obj -o gcd.o"));
            folder.finish(object.env("PATH", "")).printed();
            assert!(folder.read("gcd.o").starts_with(b"\x7fELF"));

            folder.run(&format!("{line} -o gcd")).printed();
            let target: milkwood::Target = target.parse().unwrap();
            let printed = folder.finish(&mut target.command(folder.path("gcd")).unwrap()).printed();
            assert_eq!(printed, "gcd(1234, 5678) = 2\n", "{line}");
        }
    }
}

#[test]
fn what_needs_llvm_names_the_feature() {
    let folder = Folder::with(&["gcd.mw"]);
    for (options, product) in [
        ("--emit lowered", "LLVM IR"),
        ("--emit llvm -O1", "LLVM IR"),
        ("--emit bc", "LLVM IR"),
        ("--emit obj --target i686-linux-gnu -O1", "the code for i686-linux-gnu"),
        ("--emit asm --target aarch64-apple-darwin", "the code for aarch64-apple-darwin"),
    ] {
        let outcome = folder.run(&format!("build gcd.mw {options} -o output"));
        if cfg!(feature = "llvm") {
            outcome.printed();
        } else {
            let remedy = "build the compiler again with the cargo feature `llvm22`";
            outcome.fails(1, &format!("cannot find LLVM, which makes {product}: {remedy}"));
        }
    }
}
