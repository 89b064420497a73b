//! Static and shared libraries, as a C program sees them.

use milkwood::{Compilation, Emit, Error, Jit, Level, Module, Options, Target};
use milkwood_runtime::abi::ENTER;
use object::{Object, ObjectSymbol};
use std::{fs, path::PathBuf};
use tempfile::TempDir;

const LIBRARY: &str = r#"
export array @counts: u16[2] = [3, 4]

export func @make(%n: word) -> object {
  %vector = make-vector %n, 7
  return %vector
}

export func @last(%vector: <vector>) -> object {
  collect-garbage
  %size = vector-size %vector
  %index = machine-word-subtract %size, 1
  %element = vector-element %vector, %index
  return %element
}

export func @turn({%tag: u8, {%x: f64, %y: f64}}) -> {f64, f64} {
  return %y, %x
}

export func @"a+\"b"() -> word {
  return 100
}
"#;

/// It uses everything in `milkwood.h`, and finds that in the library's header.
const USER: &str = r#"
#include "sample.h"
#include <assert.h>

int main(void) {
    mw_root *root = mw_root_new(make(40));
    assert(!mw_is_integer(mw_root_get(root)) && mw_to_integer(last(mw_root_get(root))) == 7);
    mw_root_set(root, mw_from_integer(-5));
    assert(mw_is_integer(mw_root_get(root)) && mw_to_integer(mw_root_get(root)) == -5);
    mw_root_free(root);
    mw_root_free(0);
    mw_reset(mw_mark());

    static char stack[4096];
    mw_fibre *fibre = mw_fibre_new(stack, sizeof stack);
    mw_fibre_switch(fibre);
    mw_fibre_switch(0);
    mw_fibre_free(fibre);

    struct mw_f64_f64 turned = turn((struct mw_u8_2_f64_f64){1, {2.5, 3.5}});
    assert(turned.f0 == 3.5 && turned.f1 == 2.5 && counts[1] == 4);
    return mwx_a_2b_22b();
}
"#;

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }
}

fn compile(text: &str, options: &Options) -> Compilation {
    Module::parse("library.mw", text).unwrap().compile(options).unwrap()
}

fn status_of(options: &Options) -> Option<i32> {
    let program = compile("", options).program().unwrap_or_else(|error| panic!("{error}"));
    program.command().unwrap().status().unwrap().code()
}

#[test]
fn c_programs_use_libraries_on_every_target() {
    let folder = Folder::new();
    let user = folder.write("user.c", USER);
    for (target, level) in
        Target::RUNNABLE.into_iter().flat_map(|it| [(it, Level::O1), (it, Level::O2)])
    {
        let options = Options::new(target, level);
        let library = compile(LIBRARY, &options);
        library.write(Emit::Header, folder.path("sample.h")).unwrap();
        for (form, file) in [(Emit::StaticLibrary, "libs.a"), (Emit::SharedLibrary, "libs.so")] {
            library.write(form, folder.path(file)).unwrap();
            let options = options.clone().linking([&user, &folder.path(file)]);
            assert_eq!(status_of(&options), Some(100), "{target} {level:?} {form:?}");
        }
    }
}

/// Each has a heap of its own, and one root table must serve both.
#[test]
fn two_shared_libraries_have_one_runtime() {
    let folder = Folder::new();
    for name in ["one", "two"] {
        let renamed =
            ["make", "last", "turn", "counts"].iter().fold(LIBRARY.to_owned(), |text, it| {
                text.replace(&format!("@{it}"), &format!("@{name}_{it}"))
            });
        let library = compile(&renamed, &Options::default());
        library.write(Emit::SharedLibrary, folder.path(&format!("lib{name}.so"))).unwrap();
        library.write(Emit::Header, folder.path(&format!("{name}.h"))).unwrap();
    }
    let user = r#"
        #include "one.h"
        #include "two.h"
        int main(void) {
            mw_root *a = mw_root_new(one_make(900)), *b = mw_root_new(two_make(900));
            for (int i = 0; i < 9; i++) one_last(one_make(900)), two_last(two_make(900));
            return mw_to_integer(one_last(mw_root_get(a))) + mw_to_integer(two_last(mw_root_get(b)));
        }"#;
    let mut options = Options::default().linking([folder.write("user.c", user)]);
    options.link.libraries = vec!["one".into(), "two".into()];
    options.link.library_folders = vec![folder.path("")];
    assert_eq!(status_of(&options), Some(14));
}

#[test]
fn a_library_that_only_hands_out_constants_still_has_the_roots() {
    let library = compile("export func @name() -> object { return \"a\" }", &Options::default());
    let bytes = library.emit(Emit::SharedLibrary).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    assert!(file.dynamic_symbols().any(|it| it.name() == Ok("mw_root_new") && it.is_definition()));
}

#[test]
fn link_arguments_reach_clang() {
    let mut options = Options::default();
    options.link.arguments = vec!["-Wl,-soname,libsample.so.1".into()];
    let library = compile(LIBRARY, &options);
    let bytes = library.emit(Emit::SharedLibrary).unwrap();
    assert!(bytes.windows(15).any(|window| window == b"libsample.so.1\0"));
    assert!(matches!(library.emit(Emit::StaticLibrary), Err(Error::Unsupported(_))));
    assert!(matches!(Jit::new().load(&library), Err(Error::NeedsLinking(_))));
}

#[test]
fn an_object_for_another_runtime_does_not_link() {
    let (folder, older) = (Folder::new(), "mw_enter_runtime_abi_0");
    let aged = |form| {
        let mut bytes = compile(LIBRARY, &Options::default()).emit(form).unwrap();
        while let Some(at) = bytes.windows(ENTER.len()).position(|it| it == ENTER.as_bytes()) {
            bytes[at..][..ENTER.len()].copy_from_slice(older.as_bytes());
        }
        bytes
    };

    let options = Options::default().linking([folder.write("old.a", aged(Emit::StaticLibrary))]);
    let user = "extern func @make(word) -> word\nexport func @main() {\ncall @make(1)\nreturn\n}";
    let error = compile(user, &options).emit(Emit::Executable).unwrap_err().to_string();
    assert!(error.contains("old.a was made for another version of the runtime"), "{error}");

    let options = Options::default().linking([folder.write("old.o", aged(Emit::Object))]);
    let program = compile("export func @main() { return }", &options);
    for form in [Emit::Executable, Emit::SharedLibrary, Emit::StaticLibrary] {
        let error = program.emit(form).unwrap_err().to_string();
        let expected =
            format!("old.o was made for another version of the runtime: it needs `{older}`");
        assert!(error.contains(&expected), "{error}");
    }
    assert!(Jit::new().load(&program).unwrap_err().to_string().contains(older));
}

/// The runtime's own tests compare the header's names with its exports; the program checks the types.
#[test]
fn the_c_program_tries_all_of_the_runtimes_header() {
    let header = include_str!("../../../runtime/include/milkwood.h");
    let names = header.lines().filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next());
    let names: Vec<_> = names.filter(|name| name.starts_with("mw_")).collect();
    assert!(!names.is_empty() && names.iter().all(|name| USER.contains(name)), "{names:?}");
}
