//! Types at `mwdylan repl` on a pseudo-terminal.

use std::{
    fs::File,
    io::{self, Read, Write},
    os::fd::FromRawFd,
    process::{Child, Command},
    ptr::{null, null_mut},
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

const UP: &str = "\x1b[A";
const LEFT: &str = "\x1b[D";
const HOME: &str = "\x01";
const INTERRUPT: &str = "\x03";
const END_OF_INPUT: &str = "\x04";
/// The editor asks for bracketed pastes whenever it has begun to read keys.
const LISTENING: &str = "\x1b[?2004h";

struct Terminal {
    repl: Child,
    keyboard: File,
    screen: Receiver<u8>,
}

/// The end that the test holds, and the end that the REPL gets.
fn open_pseudo_terminal() -> [File; 2] {
    let (mut ours, mut theirs) = (0, 0);
    // SAFETY: the last three arguments may be null, and the descriptors are new.
    unsafe {
        let status = libc::openpty(&mut ours, &mut theirs, null_mut(), null(), null());
        assert_eq!(status, 0, "{}", io::Error::last_os_error());
        [ours, theirs].map(|descriptor| File::from_raw_fd(descriptor))
    }
}

impl Terminal {
    fn start() -> Self {
        let [keyboard, device] = open_pseudo_terminal();
        let stream = || device.try_clone().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_mwdylan"));
        command.args(["repl", "-O0"]).env("TERM", "xterm");
        let repl = command.stdin(stream()).stdout(stream()).stderr(stream()).spawn().unwrap();
        let (output, (show, screen)) = (keyboard.try_clone().unwrap(), mpsc::channel());
        let mut bytes = io::BufReader::new(output).bytes().map_while(Result::ok);
        thread::spawn(move || bytes.try_for_each(|byte| show.send(byte)));
        let terminal = Self { repl, keyboard, screen };
        terminal.await_prompt("? ");
        terminal
    }

    fn read_through(&self, mark: &str) -> String {
        let mut text = String::new();
        while !text.ends_with(mark) {
            let byte = self.screen.recv_timeout(Duration::from_secs(60));
            text.push(byte.unwrap_or_else(|_| panic!("no {mark:?} after {text:?}")).into());
        }
        text
    }

    /// Returns the lines that were printed after the last one that was typed.
    fn await_prompt(&self, prompt: &str) -> Vec<String> {
        let text = self.read_through(LISTENING);
        self.read_through(prompt);
        let (_, after_input) = text.rsplit_once("\x1b[?2004l\r\n").unwrap_or_default();
        after_input.trim_end_matches(LISTENING).lines().map(String::from).collect()
    }

    fn press(&mut self, keys: &[&str]) {
        self.keyboard.write_all(keys.concat().as_bytes()).unwrap();
    }

    /// Ends an entry, and returns what it prints.
    fn enter(&mut self, keys: &[&str]) -> Vec<String> {
        self.press(&[&keys.concat(), "\r"]);
        self.await_prompt("? ")
    }

    fn enter_unfinished(&mut self, line: &str) {
        self.press(&[line, "\r"]);
        assert_eq!(self.await_prompt("  "), [""; 0]);
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.repl.kill();
    }
}

#[test]
fn entries_can_be_edited_recalled_and_abandoned() {
    let mut terminal = Terminal::start();
    assert_eq!(terminal.enter(&["6 * 7"]), ["42"]);
    assert_eq!(terminal.enter(&[UP, LEFT, "1", HOME, "1 + "]), ["103"]);

    terminal.enter_unfinished("list(1,");
    assert_eq!(terminal.enter(&["2)"]), ["#(1, 2)"]);
    // The entry comes back whole.
    assert_eq!(terminal.enter(&[UP, LEFT, ", 3"]), ["#(1, 2, 3)"]);

    terminal.enter_unfinished("list(4,");
    terminal.press(&["5", INTERRUPT]);
    assert_eq!(terminal.await_prompt("? "), [""; 0]);
    assert_eq!(terminal.enter(&["6"]), ["6"]);

    terminal.press(&[END_OF_INPUT]);
    terminal.read_through("\n");
    assert!(terminal.repl.wait().unwrap().success());
}
