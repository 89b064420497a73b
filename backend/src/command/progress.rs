//! A line on the terminal that says what a long build is doing, from the tracing spans.

use super::timings::span_name;
use std::{
    env, fmt,
    io::{self, IsTerminal, Write},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};
use tracing::{
    Event, Subscriber,
    field::Field,
    span::{Attributes, Id},
};
use tracing_subscriber::{Layer, layer::Context, registry::LookupSpan};

/// A build that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(200);
const ERASE_LINE: &str = "\r\x1b[K";

#[derive(Clone)]
pub(super) struct Progress {
    start: Instant,
    phase: Arc<Mutex<String>>,
}

impl Progress {
    /// Nothing unless standard error is a terminal that can erase a line.
    pub fn on_terminal() -> Option<Self> {
        let can_erase = env::var_os("TERM").is_none_or(|name| name != "dumb");
        (io::stderr().is_terminal() && can_erase).then(|| Self {
            start: Instant::now(),
            phase: Arc::new(Mutex::new("compiling".into())),
        })
    }

    /// Shows the line until `work` is done. It leaves no line and no thread behind.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        thread::scope(|scope| {
            let (_until_dropped, end) = mpsc::channel();
            _ = thread::Builder::new().spawn_scoped(scope, move || self.show_until(&end));
            work()
        })
    }

    fn phase(&self) -> MutexGuard<'_, String> {
        self.phase.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn show_until(&self, end: &Receiver<()>) {
        let mut is_shown = false;
        while end.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
            let elapsed = self.start.elapsed();
            if elapsed >= PATIENCE {
                is_shown = true;
                let line = format!("{ERASE_LINE}{} s: {}", elapsed.as_secs(), self.phase());
                _ = io::stderr().write_all(line.as_bytes());
            }
        }
        if is_shown {
            _ = io::stderr().write_all(ERASE_LINE.as_bytes());
        }
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Progress {
    fn on_new_span(&self, attributes: &Attributes, _: &Id, _: Context<S>) {
        *self.phase() = match attributes.metadata().name() {
            "translate" => "reading the program".into(),
            "verify" => "verifying".into(),
            "pass" => format!("optimising ({})", span_name(attributes)),
            "lower" => "lowering".into(),
            "link" | "load" => "linking".into(),
            _ => return,
        };
    }

    fn on_close(&self, id: Id, context: Context<S>) {
        if context.metadata(&id).is_some_and(|span| span.name() == "lower") {
            *self.phase() = "generating code".into();
        }
    }

    fn on_event(&self, event: &Event, _: Context<S>) {
        if event.metadata().name() == "unit" {
            event.record(&mut |_: &Field, which: &dyn fmt::Debug| {
                *self.phase() = format!("generating code ({which:?})");
            });
        }
    }
}
