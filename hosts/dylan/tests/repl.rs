//! Pipes input into `mwdylan repl`. The lines of a file in `repl/` that start with `> ` are what
//! the REPL must print, errors included, and the others are typed.

use std::{
    io::{Read, Seek, Write},
    process::Command,
};

/// What the REPL prints, on both streams, by the end of its input.
fn transcript(typed: &[u8]) -> String {
    let [mut input, mut output] = [(); 2].map(|()| tempfile::tempfile().unwrap());
    input.write_all(typed).unwrap();
    input.rewind().unwrap();

    let mut command = Command::new(env!("CARGO_BIN_EXE_mwdylan"));
    command.arg("repl").env("MILKWOOD_GC_STRESS", "101").stdin(input);
    command.stdout(output.try_clone().unwrap()).stderr(output.try_clone().unwrap());
    let status = command.status().unwrap();

    let mut text = String::new();
    output.rewind().unwrap();
    output.read_to_string(&mut text).unwrap();
    assert!(status.success(), "{status}, after this:\n{text}");
    text
}

fn replay(session: &str) {
    let (printed, typed): (Vec<_>, Vec<_>) =
        session.split_inclusive('\n').partition(|it| it.starts_with("> "));
    let text = transcript(typed.concat().as_bytes());
    let expected: String = printed.iter().map(|line| &line[2..]).collect();
    assert!(text == expected, "it printed this:\n{text}");
}

#[test]
fn a_session_redefines_things_and_survives_errors() {
    replay(include_str!("repl/session.txt"));
}

#[test]
fn older_code_obeys_the_latest_declaration() {
    replay(include_str!("repl/redeclaring.txt"));
}

#[test]
fn later_entries_consult_the_declarations_of_earlier_ones() {
    replay(include_str!("repl/remembering.txt"));
}

#[test]
fn later_entries_respect_what_is_sealed() {
    replay(include_str!("repl/sealing.txt"));
}

#[test]
fn input_reads_alike_however_it_was_saved() {
    let text = transcript(b"\xef\xbb\xbf#!/bin/repl\r\n1 // caf\xe9\r\n2\r\"caf\xe9\"\n3");
    assert!(text.starts_with("1\n2\nentry 3:1:5: error: this is not UTF-8"), "{text}");
    assert!(text.ends_with("\n3\n"), "{text}");
}

#[test]
fn endless_and_huge_results_are_abbreviated() {
    let text = transcript(
        b"begin let l = list(1, 2); l.tail.tail := l end\nmake(<vector>, size: 100000)\n42\n",
    );
    assert!(text.starts_with("#(1, 2, ...)\n#[#f, #f, ") && text.ends_with("#f, ...]\n42\n"));
    assert!(text.len() < 5000);
}

#[test]
fn a_missing_file_is_named() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mwdylan"));
    let output = command.args(["repl", "absent.dylan"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot read absent.dylan"));
}
