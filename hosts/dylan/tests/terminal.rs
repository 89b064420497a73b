//! `mwdylan` on a pseudo-terminal: typing at the REPL, and the progress of a build.

use std::{
    fs::File,
    io::{self, Read, Write},
    os::{fd::FromRawFd, unix::process::CommandExt},
    process::{Child, Command, Stdio},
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
    screen: Screen,
}

/// The end that the test holds, and the end that the command gets.
fn open_pseudo_terminal() -> [File; 2] {
    let (mut ours, mut theirs) = (0, 0);
    // SAFETY: the last three arguments may be null, and the descriptors are new.
    unsafe {
        let status = libc::openpty(&mut ours, &mut theirs, null_mut(), null(), null());
        assert_eq!(status, 0, "{}", io::Error::last_os_error());
        [ours, theirs].map(|descriptor| File::from_raw_fd(descriptor))
    }
}

struct Screen(Receiver<u8>);

impl Screen {
    fn of(output: File) -> Self {
        let (show, screen) = mpsc::channel();
        let mut bytes = io::BufReader::new(output).bytes().map_while(Result::ok);
        thread::spawn(move || bytes.try_for_each(|byte| show.send(byte)));
        Self(screen)
    }

    fn read_through(&self, mark: &str) -> String {
        let mut text = String::new();
        while !text.ends_with(mark) {
            let byte = self.0.recv_timeout(Duration::from_secs(60));
            text.push(byte.unwrap_or_else(|_| panic!("no {mark:?} after {text:?}")).into());
        }
        text
    }
}

impl Terminal {
    fn start(options: &[&str]) -> Self {
        let [keyboard, device] = open_pseudo_terminal();
        let stream = || device.try_clone().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_mwdylan"));
        command.arg("repl").args(options).env("TERM", "xterm");
        // SAFETY: both calls are async-signal-safe. They have the terminal send it signals.
        unsafe {
            command.pre_exec(|| {
                match libc::setsid() >= 0 && libc::ioctl(0, libc::TIOCSCTTY, 0) == 0 {
                    true => Ok(()),
                    false => Err(io::Error::last_os_error()),
                }
            })
        };
        let repl = command.stdin(stream()).stdout(stream()).stderr(stream()).spawn().unwrap();
        let screen = Screen::of(keyboard.try_clone().unwrap());
        let terminal = Self { repl, keyboard, screen };
        terminal.await_prompt("? ");
        terminal
    }

    /// Returns the lines that were printed after the last one that was typed.
    fn await_prompt(&self, prompt: &str) -> Vec<String> {
        let text = self.screen.read_through(LISTENING);
        self.screen.read_through(prompt);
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

    /// Presses Ctrl-C once the entry runs, and returns all that appears from then on.
    fn interrupt(&mut self, code: &str) -> String {
        self.press(&["begin format-out(\"%d\\n\", 6 * 111); force-out(); ", code, " end\r"]);
        self.screen.read_through("666\r\n");
        self.press(&[INTERRUPT]);
        let text = self.screen.read_through(LISTENING);
        self.screen.read_through("? ");
        // The terminal echoes the key, at any time.
        text.trim_end_matches(LISTENING).replace("^C", "")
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
    let mut terminal = Terminal::start(&["-O0"]);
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
    terminal.screen.read_through("\n");
    assert!(terminal.repl.wait().unwrap().success());
}

#[test]
fn ctrl_c_stops_the_entry_and_keeps_the_session() {
    for options in [&["-O0"][..], &[]] {
        let mut terminal = Terminal::start(options);
        terminal.enter(&["define variable kept = 41; define function spin () spin() end;"]);
        terminal.enter(&["define function ping (f) f(f) end;"]);
        for endless in ["while (#t) end", "spin()", "ping(ping)"] {
            assert_eq!(terminal.interrupt(endless), "error: interrupted\r\n");
        }
        assert_eq!(terminal.enter(&["kept + 1"]), ["42"]);

        let announce = "format-out(\"in\\n\"); force-out()";
        terminal.enter(&["define function inside () ", announce, "; spin() end;"]);
        for (clause, expected) in [
            ("cleanup kept := 7", "error: interrupted"),
            ("exception (e :: <error>) condition-to-string(e)", "\"interrupted\""),
        ] {
            terminal.press(&["block () inside() ", clause, " end\r"]);
            terminal.screen.read_through("\nin\r\n");
            terminal.press(&[INTERRUPT]);
            terminal.screen.read_through(expected);
            terminal.await_prompt("? ");
        }
        assert_eq!(terminal.enter(&["kept"]), ["7"]);
    }
}

/// Both commands wait for their source, so they last as long as the test needs them to.
#[test]
fn only_a_terminal_shows_the_progress_of_a_long_build() {
    let start = |errors: Stdio| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mwdylan"));
        command.args(["run", "-O0", "/dev/stdin"]).env("TERM", "xterm");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors).spawn().unwrap()
    };
    let finish = |mut child: Child| {
        child.stdin.take().unwrap().write_all(b"format-err(\"ran\");").unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stdout.is_empty(), "{output:?}");
        output.stderr
    };
    let [screen, device] = open_pseudo_terminal();
    let (piped, watched) = (start(Stdio::piped()), start(device.into()));
    let screen = Screen::of(screen);

    assert!(screen.read_through(" s: reading the program").starts_with("\r\x1b[K"));
    // By then the other has certainly run for long enough.
    (0..5).for_each(|_| _ = screen.read_through("reading the program"));
    finish(watched);
    assert!(screen.read_through("ran").ends_with("\r\x1b[Kran"));
    assert_eq!(finish(piped), b"ran");
}
