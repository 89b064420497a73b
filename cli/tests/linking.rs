//! Linkers other than lld, and that `run` runs whatever `build` links.

mod support;

use std::process::Command;
use support::Folder;

const MAIN: &str = "extern func @hello()\nexport func @main() -> i32 {\ncall @hello()\nreturn 0\n}";

fn with_c(source: &str) -> Folder {
    let folder = Folder::with(&[]);
    folder.write("main.mw", MAIN);
    let headers = "#include <dlfcn.h>\n#include <pthread.h>\n#include <stdio.h>";
    folder.write("hello.c", format!("{headers}\n{source}"));
    folder
}

#[test]
fn the_host_may_choose_the_linker() {
    let folder = with_c(r#"void hello(void) { puts("hello"); }"#);
    let bfd = "--link-arg -fuse-ld=bfd";
    folder.run(&format!("build main.mw hello.c {bfd} -o program")).printed();
    assert_eq!(folder.finish(&mut Command::new(folder.path("program"))).printed(), "hello\n");
    assert_eq!(folder.names(), ["hello.c", "main.mw", "program"]);
    folder.script("./program >/dev/full").fails(70, "cannot write");

    folder.run(&format!("build main.mw hello.c {bfd} --emit shared -o libmain.so")).printed();
    folder.write("empty.mw", "");
    let line = format!("run empty.mw libmain.so {bfd} --stack-size 1M");
    assert_eq!(folder.run(&line).printed(), "hello\n");
    folder.run(&format!("build main.mw {bfd} -o program")).fails(1, "undefined symbol: `hello`");
}

#[test]
fn run_has_all_that_a_linker_gives_to_c() {
    for source in [
        r#"void hello(void) { pthread_atfork(0, 0, 0); puts("ok"); }"#,
        r#"volatile _Float16 half = 2; void hello(void) { if (half * half == 4) puts("ok"); }"#,
        r#"void hello(void) { __builtin_cpu_init(); puts("ok"); }"#,
        r#"static void chosen(void) { puts("ok"); }
           static void *choose(void) { return chosen; }
           void hello(void) __attribute__((ifunc("choose")));"#,
        r#"__attribute__((used, retain, section("words"))) static const char word[] = "ok";
           extern const char __start_words[] __attribute__((weak));
           void hello(void) { puts(__start_words); }"#,
        r#"int compress(void) __attribute__((weak));
           __attribute__((common)) int shared;
           void hello(void) { puts(compress || shared ? "wrong" : "ok"); }"#,
        r#"static void early(void) { puts("ok"); }
           __attribute__((used, section(".preinit_array"))) static void (*first)(void) = early;
           void hello(void) {}"#,
    ] {
        if cfg!(target_arch = "x86_64") || !source.contains("cpu_init") {
            assert_eq!(with_c(source).run("run main.mw hello.c").printed(), "ok\n", "{source}");
        }
    }
}

#[test]
fn run_takes_linker_scripts_and_libraries_that_call_the_program() {
    let folder = with_c(r#"int answer(void); void hello(void) { printf("%d\n", answer()); }"#);
    folder.write("answer.mw", "export func @answer() -> i32 { return 42 }");
    folder.clang("-shared hello.c -Wl,-soname,libhello.so -o libhello.so");
    folder.write("libscript.so", "INPUT(libhello.so)");
    for inputs in ["libhello.so", "-L . -l hello", "libscript.so", "-L . -l script"] {
        assert_eq!(folder.run(&format!("run main.mw answer.mw {inputs}")).printed(), "42\n");
    }
}

#[test]
fn a_module_alone_has_the_static_part_of_the_c_library() {
    let folder = Folder::with(&[]);
    let atfork = "extern func @pthread_atfork(word, word, word) -> i32
        export func @main() -> i32 {\n%status = call @pthread_atfork(0, 0, 0)\nreturn %status\n}";
    folder.write("main.mw", atfork);
    folder.run("run main.mw").printed();
}

#[test]
fn a_missing_symbol_is_named_with_or_without_tools() {
    let folder =
        with_c("int absent(void); void hello(void) { pthread_atfork(0, 0, 0); absent(); }");
    folder.run("run main.mw hello.c").fails(1, "undefined symbol: `absent`\n");
    folder.run("run main.mw").fails(1, "undefined symbol: `hello`\n");
    let without_tools = |line| folder.finish(folder.command(line).env("PATH", folder.path("none")));
    without_tools("run main.mw").fails(1, "undefined symbol: `hello`\n");

    folder.write("plain.c", "void hello(void) {}");
    folder.clang("-c plain.c");
    without_tools("run main.mw plain.o").printed();
}
