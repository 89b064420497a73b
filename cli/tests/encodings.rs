//! Files as people save them.

mod support;

use support::Folder;

fn program(text: &[u8]) -> Vec<u8> {
    let start = b"extern func @puts(pointer) -> i32\nexport func @main() -> i32 {\n  call @puts(\"";
    [start, text, b"\")\n  return 0\n}\n"].concat()
}

#[test]
fn a_script_line_and_a_comment_may_hold_any_bytes() {
    let folder = Folder::with(&[]);
    let head = b"#!/usr/bin/env -S milkwood run\r\n; caf\xe9\r\n";
    folder.write("a.mw", [head, &program("\u{fffd}".as_bytes())[..]].concat());
    assert_eq!(folder.command("run a.mw").output().unwrap().stdout, "\u{fffd}\n".as_bytes());
}

#[test]
fn a_literal_that_is_not_utf8_is_refused_at_its_place() {
    let folder = Folder::with(&[]);
    folder.write("a.mw", program(b"caf\xe9"));
    let errors = String::from_utf8(folder.command("run a.mw").output().unwrap().stderr).unwrap();
    assert!(errors.starts_with("a.mw:3:18: error: this is not UTF-8"), "{errors}");
}
