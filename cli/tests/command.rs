//! What the command does with good and bad input.

mod support;

use milkwood::Target;
use std::{
    fs,
    io::Read,
    os::unix::{fs::symlink, process::ExitStatusExt},
    process::{Command, Stdio},
};
use support::{Folder, installed_clang};

const DIVIDE: &str = "\
export func @divide(%x: word, %y: word) -> word {
entry:
  %quotient = machine-word-divide-quotient %x, %y
  return %quotient
}
";

/// `divide.mw`, and a `main.c` with this body.
fn with_c_main(body: &str) -> Folder {
    let folder = Folder::with(&[]);
    folder.write("divide.mw", DIVIDE);
    let start = "#include <stdio.h>\n#include <stdlib.h>\nlong divide(long, long);";
    folder.write("main.c", format!("{start}\nint main(int argc, char **argv) {{ {body} }}"));
    folder
}

#[test]
fn main_may_come_from_c_and_gets_its_arguments() {
    let folder = with_c_main(r#"printf("%s %s", argv[0], argv[2]); return divide(84, argc - 1);"#);
    for target in Target::RUNNABLE {
        let outcome = folder.run(&format!("run divide.mw main.c --target {target} -- a --b"));
        assert_eq!((outcome.status, &*outcome.stdout), (Some(42), "divide.mw --b"), "{target}");
    }
}

#[test]
fn an_unhandled_error_keeps_the_output_and_gives_status_70() {
    let folder = with_c_main(r#"printf("before"); return divide(1, argc - 1);"#);
    folder.run("build divide.mw main.c -o program").printed();
    let linked = folder.finish(&mut Command::new(folder.path("program")));
    let run = |target| folder.run(&format!("run divide.mw main.c --target {target}"));
    for outcome in Target::RUNNABLE.map(run) {
        assert_eq!((&*outcome.stdout, &outcome.stderr), ("before", &linked.stderr));
        outcome.fails(70, "division by zero");
    }
    linked.fails(70, "divide.mw:3:");
}

#[test]
fn run_links_a_program_for_c_that_needs_a_process() {
    let folder = with_c_main("extern int start(void); return start();");
    for source in [
        r#"static void end(void) { puts("ran"); } int start(void) { return atexit(end); }"#,
        r#"__attribute__((constructor)) static void f(void) { puts("ran"); } int start(void) { return 0; }"#,
        r#"_Thread_local const char *text = "ran"; int start(void) { return puts(text) < 0; }"#,
    ] {
        folder.write("start.c", format!("#include <stdio.h>\n#include <stdlib.h>\n{source}"));
        assert_eq!(folder.run("run divide.mw main.c start.c").printed(), "ran\n");
    }
}

#[test]
fn libraries_come_with_headers_and_can_be_linked() {
    let folder = Folder::with(&[]);
    folder.write("divide.mw", DIVIDE);
    folder.write("empty.mw", "");
    let main = "#include \"libdivide.h\"\nint main(void) { return divide(84, 2); }";
    folder.write("main.c", main);
    for (form, file) in [("lib", "libdivide.a"), ("shared", "libdivide.so")] {
        folder.run(&format!("build divide.mw --emit {form} -o {file}")).printed();
        for inputs in [file, "-L . -l divide", "-L . -l divide --target x86_64-linux-gnu"] {
            folder.run(&format!("run empty.mw main.c {inputs}")).fails(42, "");
        }
        fs::remove_file(folder.path(file)).unwrap();
    }
    folder.write("mine.h", "mine");
    folder.run("build divide.mw --emit lib -o mine.a").fails(1, "will not overwrite mine.h");
    assert_eq!(folder.read("mine.h"), b"mine");
}

#[test]
fn each_form_goes_to_a_file_or_to_standard_output() {
    let folder = Folder::with(&["fibonacci.mw"]);
    for (form, mark) in [
        ("ir", &b"export func @fib"[..]),
        ("lowered", b"define "),
        ("llvm", b"\"target-cpu\""),
        ("bc", b"BC\xc0\xde"),
        ("asm", b"fib:"),
        ("obj", b"\x7fELF"),
        ("header", b"intptr_t fib(intptr_t);"),
        ("lib", b"!<arch>"),
        ("shared", b"\x7fELF"),
        ("exe", b"\x7fELF"),
    ] {
        folder.run(&format!("build fibonacci.mw --emit {form} -o out")).printed();
        let bytes = folder.read("out");
        assert!(bytes.windows(mark.len()).any(|window| window == mark), "{form}");
        let piped = folder.command(&format!("build fibonacci.mw --emit {form} -o -")).output();
        assert!(piped.unwrap().stdout == bytes, "{form} differs between two runs");
    }
    assert_eq!(folder.names(), ["fibonacci.mw", "out", "out.h"]);
}

#[test]
fn bad_input_gets_its_place_and_status_1() {
    let folder = Folder::with(&[]);
    folder.write("bad.mw", DIVIDE.replace("%x, %y", "%x, %z"));
    for line in ["check bad.mw", "run bad.mw", "build bad.mw -o out"] {
        folder.run(line).fails(1, "bad.mw:3:");
        folder.run(line).fails(1, "machine-word-divide-quotient %x, %z");
    }
    folder.write("wide.mw", DIVIDE.replace("%x, %y", "%x, 5000000000"));
    folder.run("check wide.mw --target x86_64-linux-gnu").printed();
    folder.run("check wide.mw --target i686-linux-gnu").fails(1, "wide.mw:3:");

    folder.write("divide.mw", DIVIDE);
    folder.write("bad.c", "int main(void) { return x; }");
    folder.write("bad.o", "no object");
    for (line, message) in [
        ("check absent.mw", "cannot read absent.mw"),
        ("run divide.mw absent.c", "cannot read absent.c"),
        ("run divide.mw bad.c", "bad.c:1:25"),
        ("run divide.mw bad.o", "cannot read bad.o"),
        ("run bad.c", "no source file"),
        ("run divide.mw divide.mw", "is defined twice"),
        ("run divide.mw", "undefined symbol: `main`"),
        ("build divide.mw -o out", "undefined symbol: `main`"),
        ("build divide.mw --emit obj -o absent/out", "cannot write absent/out"),
        ("run divide.mw --target mips-linux-gnu", "riscv64-linux-gnu"),
        ("run divide.mw --target arm64-apple-darwin", "only objects"),
        ("build divide.mw --emit asm -o - --cpu z80", "unknown CPU `z80`"),
        ("build divide.mw --emit asm -o - --features -sse2", "unknown feature `sse2`"),
    ] {
        folder.run(line).fails(1, message);
    }
}

#[test]
fn a_failed_build_leaves_files_as_they_were() {
    let folder = with_c_main("extern int absent(void); return absent();");
    folder.write("out", "earlier");
    folder.run("build divide.mw main.c -o out").fails(1, "undefined symbol: `absent`");
    folder.run("build divide.mw --emit asm -o ./divide.mw").fails(1, "it is an input");
    assert_eq!([folder.read("out"), folder.read("divide.mw")], [b"earlier", DIVIDE.as_bytes()]);
    assert_eq!(folder.names(), ["divide.mw", "main.c", "out"]);
}

#[test]
fn a_build_that_is_killed_while_it_links_leaves_nothing() {
    let folder = Folder::with(&["gcd.mw"]);
    // This clang kills the compiler that started it, and then links all the same.
    let script = format!(
        "#!/bin/sh\nkill -KILL $PPID\nexec '{}' \"$@\" 2>/dev/null",
        installed_clang().display()
    );
    folder.write("script", script);
    folder
        .finish(Command::new("install").arg(folder.path("script")).arg(folder.path("clang")))
        .printed();
    // The linker inherits descriptor 3, so the output ends only when it has.
    let mut command = folder.shell(r#""$MILKWOOD" build gcd.mw -o out 3>&1; exit $?"#);
    folder.finish(command.env("MILKWOOD_CLANG", "./clang")).fails(137, "");
    assert_eq!(folder.names(), ["clang", "gcd.mw", "script"]);
}

#[test]
fn builds_side_by_side_each_leave_a_whole_program() {
    let folder = Folder::with(&["gcd.mw"]);
    let builds = [(); 4].map(|()| folder.command("build gcd.mw -o out").spawn().unwrap());
    assert!(builds.map(|mut build| build.wait().unwrap().success()) == [true; 4]);
    assert_eq!(
        folder.finish(&mut Command::new(folder.path("out"))).printed(),
        "gcd(1234, 5678) = 2\n"
    );
    assert_eq!(folder.names(), ["gcd.mw", "out"]);
}

#[test]
fn hostile_text_is_refused_under_a_cap_on_memory_and_time() {
    let folder = Folder::with(&[]);
    for (text, message) in [
        (format!("var @v = {}", "#[".repeat(200_000)), "nest at most 100 deep"),
        (format!("func @f() {{ invoke {}", "(".repeat(200_000)), "expected a value"),
        ("array @a: u8[4000000000000]".into(), "big.mw:1:"),
    ] {
        folder.write("big.mw", text);
        let script = r#"ulimit -v 1000000 && ulimit -t 10 && "$MILKWOOD" build big.mw -o out"#;
        folder.finish(&mut folder.shell(script)).fails(1, message);
    }
}

#[test]
fn output_goes_through_a_symbolic_link() {
    let folder = Folder::with(&["gcd.mw"]);
    folder.write("real", "");
    symlink("real", folder.path("link")).unwrap();
    folder.run("build gcd.mw --emit obj -o link").printed();
    assert!(folder.path("link").is_symlink() && folder.read("real").starts_with(b"\x7fELF"));
}

#[test]
fn odd_file_names_stay_names() {
    for name in ["-v", "@list", "two words", "é$(x)"] {
        let folder = with_c_main("return divide(84, 2);");
        let [module, main] = ["mw", "c"].map(|extension| format!("{name}.{extension}"));
        fs::rename(folder.path("divide.mw"), folder.path(&module)).unwrap();
        fs::rename(folder.path("main.c"), folder.path(&main)).unwrap();
        folder.finish(folder.command("build -o").args([name, "--", &module, &main])).printed();
        folder.finish(&mut Command::new(folder.path(name))).fails(42, "");
    }
}

#[test]
fn a_closed_pipe_ends_a_program_quietly() {
    let folder = with_c_main(r#"for (;;) puts("again");"#);
    for target in [Target::host(), Target::I686_LINUX] {
        let mut command = folder.command(&format!("run divide.mw main.c --target {target}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 6]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(
            output.status.signal().or(output.status.code().map(|code| code - 128)),
            Some(13)
        );
        assert_eq!(output.stderr, b"");
    }
}

#[test]
fn a_closed_pipe_is_no_error_where_its_signal_is_ignored() {
    let folder = with_c_main(r#"while (puts("again") >= 0); return 0;"#);
    folder.run("build divide.mw main.c -o program").printed();
    let script = "trap '' PIPE; { ./program; echo $? >status; } | head -n 1";
    assert_eq!(folder.finish(&mut folder.shell(script)).printed(), "again\n");
    assert_eq!(folder.read("status"), b"0\n");
}

#[test]
fn output_that_cannot_be_written_is_an_error() {
    const FULL: &str = "error: cannot write standard output";
    let to_full = |folder: &Folder, line: &str| {
        folder.finish(&mut folder.shell(&format!("{line} >/dev/full")))
    };
    // This program has no other use for the runtime.
    let folder = Folder::with(&["gcd.mw"]);
    for target in Target::RUNNABLE {
        to_full(&folder, &format!(r#""$MILKWOOD" run gcd.mw --target {target}"#)).fails(70, FULL);
    }
    for line in ["build gcd.mw --emit asm -o -", "primitives"] {
        to_full(&folder, &format!(r#""$MILKWOOD" {line}"#)).fails(1, FULL);
    }

    // The loss comes early, and the program does not return from `main`.
    let folder = with_c_main(r#"puts("lost"); fflush(stdout); exit(divide(0, 1));"#);
    folder.run("build divide.mw main.c -o program").printed();
    for line in ["./program", r#""$MILKWOOD" run divide.mw main.c"#] {
        to_full(&folder, line).fails(70, FULL);
    }

    // A library leaves the ending to the program that it is in.
    for (form, file) in [("lib", "libdivide.a"), ("shared", "libdivide.so")] {
        folder.run(&format!("build divide.mw --emit {form} -o {file}")).printed();
        let clang = installed_clang();
        let link = format!("'{}' -fuse-ld=lld main.c ./{file} -o theirs", clang.display());
        to_full(&folder, &format!("{link} && ./theirs")).printed();
    }
}

#[test]
fn timings_name_the_phases() {
    let outcome = Folder::with(&["gcd.mw"]).run("run gcd.mw --timings");
    for phase in ["translate", "verify", "optimise", "lower", "llvm-passes", "load", "total"] {
        assert!(outcome.stderr.contains(&format!(" ms  {phase}\n")), "{outcome:#?}");
    }
    assert_eq!(outcome.stdout, "gcd(1234, 5678) = 2\n");
}

#[test]
fn primitives_are_listed_and_described() {
    let folder = Folder::with(&[]);
    let names = |line| {
        let list: Vec<serde_json::Value> =
            serde_json::from_str(&folder.run(line).printed()).unwrap();
        list.iter().map(|entry| entry["name"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let (all, listing) = (names("primitives --json"), folder.run("primitives").printed());
    assert_eq!(all.len(), milkwood::primitives::Table::standard().iter().count());
    assert!(all.iter().all(|name| listing.contains(name)));
    assert_eq!(names("primitives machine-word-floor/ --json"), ["machine-word-floor/"]);
    assert!(folder.run("primitives machine-word-floor/").printed().contains("can-signal"));
    folder.run("primitives absent").fails(1, "no primitive `absent`");
    folder.run("primitives grow-vector").fails(1, "use `make-vector`");
}
