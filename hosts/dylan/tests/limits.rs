//! The command under a limit on its addresses.

use std::{fs, process::Command};

#[test]
fn the_deepest_programs_compile_under_a_limit_on_addresses() {
    let folder = tempfile::tempdir().unwrap();
    let hello = r#"format-out("hello\n");"#;
    let nested =
        |depth| format!("{}1{};", "for (i from 1 to 2) ".repeat(depth), " end".repeat(depth));
    let links = (0..9999).map(|n| format!("define constant c{n} = c{};\n", n + 1));
    let chain = format!("{}define constant c9999 = #();", String::from_iter(links));
    for (action, text, status, said) in [
        ("run", hello.into(), 0, "hello"),
        ("check", nested(1990), 0, ""),
        ("check", chain, 0, ""),
        ("check", nested(100_000), 1, "nesting is deeper"),
    ] {
        fs::write(folder.path().join("program.dylan"), text).unwrap();
        let script = format!(r#"ulimit -v 600000 && "$0" {action} program.dylan 2>&1"#);
        let mut command = Command::new("sh");
        command.args(["-c", &script, env!("CARGO_BIN_EXE_mwdylan")]).current_dir(&folder);
        let output = command.output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{action} {said}");
        assert!(String::from_utf8_lossy(&output.stdout).contains(said));
    }
}
