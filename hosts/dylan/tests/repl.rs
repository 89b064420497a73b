//! Pipes `repl/session.txt` into `mwdylan repl`. Its lines that start with `> ` are what the REPL
//! must print, errors included, and the others are typed.

use std::{
    io::{Read, Seek, Write},
    process::Command,
};

#[test]
fn a_session_redefines_things_and_survives_errors() {
    let (printed, typed): (Vec<_>, Vec<_>) =
        include_str!("repl/session.txt").split_inclusive('\n').partition(|it| it.starts_with("> "));
    let [mut input, mut output] = [(); 2].map(|()| tempfile::tempfile().unwrap());
    input.write_all(typed.concat().as_bytes()).unwrap();
    input.rewind().unwrap();

    let mut command = Command::new(env!("CARGO_BIN_EXE_mwdylan"));
    command.arg("repl").env("MILKWOOD_GC_STRESS", "101").stdin(input);
    command.stdout(output.try_clone().unwrap()).stderr(output.try_clone().unwrap());
    let status = command.status().unwrap();

    let mut text = String::new();
    output.rewind().unwrap();
    output.read_to_string(&mut text).unwrap();
    let expected: String = printed.iter().map(|line| &line[2..]).collect();
    assert!(text == expected && status.success(), "{status}, after this:\n{text}");
}

#[test]
fn a_missing_file_is_named() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mwdylan"));
    let output = command.args(["repl", "absent.dylan"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot read absent.dylan"));
}
