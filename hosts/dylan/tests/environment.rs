//! Programs in surroundings of their own: a locale, and a small heap.

use std::{fs, path::Path, process::Command};

fn run(folder: &Path, text: &str, variables: &[(&str, &str)]) -> String {
    fs::write(folder.join("test.dylan"), text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_mwdylan"));
    command.current_dir(folder).args(["run", "test.dylan"]).envs(variables.iter().copied());
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Makes the locale `test` in `folder`, from nothing that has to be installed.
fn make_locale(folder: &Path, decimal_point: char) {
    let encoding = |c: char| {
        let bytes = String::from_iter(c.to_string().bytes().map(|byte| format!("/x{byte:02x}")));
        format!("<U{:04X}> {bytes}\n", c as u32)
    };
    let characters = String::from_iter(('\0'..='\x7f').chain(['\u{66b}']).map(encoding));
    let head = "<code_set_name> UTF-8\n<escape_char> /\n<mb_cur_min> 1\n<mb_cur_max> 6";
    fs::write(folder.join("map"), format!("{head}\nCHARMAP\n{characters}END CHARMAP\n")).unwrap();
    let point = format!("decimal_point \"<U{:04X}>\"", decimal_point as u32);
    let source = format!("LC_NUMERIC\n{point}\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n");
    fs::write(folder.join("source"), source).unwrap();
    // It warns of the categories that are missing, so its status says nothing.
    let arguments = ["-c", "-f", "./map", "-i", "./source", "./test"];
    let output = Command::new("localedef").current_dir(folder).args(arguments).output().unwrap();
    assert!(folder.join("test/LC_NUMERIC").exists(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn floats_print_alike_in_every_locale() {
    let program = r#"
        define c-function set-locale = "setlocale"
          (category :: <raw-int>, name :: <raw-pointer>) => (name :: <raw-pointer>);
        define c-function print = "printf" (format :: <raw-pointer>, #rest more) => (n :: <raw-int>);
        set-locale(1, primitive-string-as-raw("test"));
        print(primitive-string-as-raw("%.1f "), primitive-double-float-as-raw(0.5d0));
        format-out("%= %= %= %s", 1.5, -0.1d0, 2.5d-300, float-to-string(3.0));"#;
    for point in [',', '\u{66b}'] {
        let folder = tempfile::tempdir().unwrap();
        make_locale(folder.path(), point);
        let printed = run(folder.path(), program, &[("LOCPATH", folder.path().to_str().unwrap())]);
        assert_eq!(printed, format!("0{point}5 1.5 -0.1d0 2.5d-300 3.0"));
    }
}

#[test]
fn what_is_removed_or_weakly_held_leaves_the_heap() {
    let program = r#"
        define constant $queues = make(<stretchy-vector>);
        for (i from 0 below 40)
          let q = make(<deque>);
          push-last(q, make(<vector>, size: 200000));
          pop(q);
          add!($queues, q)
        end;

        define constant $cache = make(<table>, weak: #"key");
        for (i from 0 below 1000000) $cache[list(i)] := i end;

        define generic g (x);
        add-method(g, method (x) x end);
        define function checker (type) method (x :: type) 1 end end;
        define variable *f* = #f;
        for (i from 0 below 1000000, n = 0 then n + *f*(i))
          *f* := checker(if (odd?(i)) <integer> else <real> end)
        finally format-out("%d %d", $queues.size, n)
        end;"#;
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(run(folder.path(), program, &[("MILKWOOD_MAX_HEAP", "32M")]), "40 1000000");
}
