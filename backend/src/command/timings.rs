//! The time of each phase and pass, from the tracing spans.

use indexmap::IndexMap;
use std::{
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};
use tracing::{
    Subscriber,
    field::Field,
    span::{Attributes, Id},
};
use tracing_subscriber::{Layer, layer::Context, registry::LookupSpan};

/// The spans that have been opened, with those of one name and parent added up.
#[derive(Clone, Default)]
pub(super) struct Timings(Arc<Mutex<Rows>>);

/// Keyed by the index of the parent's row, and the name.
type Rows = IndexMap<(Option<usize>, String), Duration>;

struct Open {
    row: usize,
    since: Instant,
}

impl Timings {
    fn rows(&self) -> MutexGuard<'_, Rows> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Timings {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        let Some(span) = context.span(id) else { return };
        let parent = span.parent().and_then(|span| Some(span.extensions().get::<Open>()?.row));
        let mut rows = self.rows();
        let entry = rows.entry((parent, span_name(attributes)));
        span.extensions_mut().insert(Open { row: entry.index(), since: Instant::now() });
        entry.or_default();
    }

    fn on_close(&self, id: Id, context: Context<S>) {
        if let Some(span) = context.span(&id)
            && let Some(open) = span.extensions().get::<Open>()
        {
            self.rows()[open.row] += open.since.elapsed();
        }
    }
}

/// Its field `name` if it has one, as a pass does.
pub(super) fn span_name(attributes: &Attributes) -> String {
    let mut name = attributes.metadata().name().to_owned();
    attributes.record(&mut |field: &Field, value: &dyn fmt::Debug| {
        if field.name() == "name" {
            name = format!("{value:?}").trim_matches('"').into();
        }
    });
    name
}

impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.rows();
        show_children(f, &rows, None, 0)?;
        let phases = rows.iter().filter(|((parent, _), _)| parent.is_none());
        show_row(f, "total", phases.map(|(_, time)| time).sum(), 0)
    }
}

fn show_children(
    f: &mut fmt::Formatter,
    rows: &Rows,
    of: Option<usize>,
    depth: usize,
) -> fmt::Result {
    for (row, ((parent, name), &time)) in rows.iter().enumerate() {
        if *parent == of {
            show_row(f, name, time, depth)?;
            show_children(f, rows, Some(row), depth + 1)?;
        }
    }
    Ok(())
}

fn show_row(f: &mut fmt::Formatter, name: &str, time: Duration, depth: usize) -> fmt::Result {
    writeln!(f, "{:10.2} ms  {}{name}", time.as_secs_f64() * 1e3, "  ".repeat(depth))
}
