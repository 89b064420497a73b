//! The entries of a session, one to a line.
//!
//! Each trip of a hot loop advances `*tick*`. Late in the loop that equals `*when*`, and any code
//! that then runs may make a change of its own, or call `*change*`.

use super::{changes::RANKS, expressions::Scope};
use crate::choices::{Choices, Parts};

/// Starts the line that each run of a loop prints.
pub const RESULT: &str = "outcome";
const ROUNDS: usize = 10;

pub fn generate(seed: u64, parts: &Parts) -> String {
    let (choices, (numbers, objects, exits)) = (Choices::new(seed, parts), Default::default());
    let mut top = Scope { choices, classes: 1, rank: RANKS, depth: 3, numbers, objects, exits };
    // They name each other, so they are one entry.
    let first = Vec::from_iter((0..RANKS).flat_map(|rank| top.first_definitions(rank)));
    let mut entries = vec![first.join(" ")];
    let mut drivers = 0;
    for _ in 0..ROUNDS {
        for _ in 0..3 {
            let Some(choices) = top.choices.part() else { continue };
            let scope = Scope { choices, ..top.clone() };
            entries.push(match scope.choices.weighted(&[6, 2, 2, 2]) {
                0 => scope.redefinition(),
                1 => format!("begin {}; values() end;", scope.change()),
                2 => "begin reset(); values() end;".into(),
                _ => {
                    top.classes += 1;
                    scope.define_class()
                }
            });
        }
        if let Some(choices) = top.choices.part() {
            entries.extend(Scope { choices, ..top.clone() }.hot_run(&mut drivers));
        }
    }
    [include_str!("base.dylan"), &entries.join("\n"), "\n"].concat()
}

impl Scope<'_> {
    /// Runs a loop: one in the entry itself, in a new function, or in one that has run before.
    fn hot_run(&self, drivers: &mut usize) -> Vec<String> {
        let trips = self.choices.pick(&[50, 2_000, 5_000, 20_000]);
        let when = trips - 1 - self.choices.below(trips / 4);
        let change = format!("method () {}; {} end", self.change(), self.change());
        let mut entries = Vec::new();
        let run = match self.choices.below(4) {
            0 => self.hot_loop(),
            1 | 2 if *drivers > 0 => format!("drive{}(trips)", self.choices.below(*drivers)),
            _ => {
                entries.push(format!(
                    "define function drive{drivers} (trips) {} end;",
                    self.hot_loop()
                ));
                *drivers += 1;
                format!("drive{}(trips)", *drivers - 1)
            }
        };
        let start =
            format!("let trips = {trips}; *tick* := 0; *when* := {when}; *change* := {change}");
        let print = format!("format-out(\"{RESULT} %= %=\\n\", all, state())");
        entries.push(format!("begin {start}; let (#rest all) = {run}; {print} end;"));
        entries
    }

    /// It makes `trips` trips, with `sum` and `carried` live throughout.
    fn hot_loop(&self) -> String {
        let scope = self.with_number("carried");
        let [before, after] = [scope.effect(), scope.effect()];
        let late = match self.choices.below(3) {
            0 => format!("carried := {}", self.literal()),
            _ => "*change*()".into(),
        };
        let trip = format!(
            "*tick* := *tick* + 1; {before}; sum := mix(sum, {}); if (*tick* == *when*) {late} end; \
             carried := {}; sum := mix(sum, carried); {after}",
            scope.call(),
            scope.bounded()
        );
        let repeated = match self.choices.below(6) {
            0 => format!("for (i from 0 below trips) {trip} end"),
            1 => format!("while (*tick* < trips) {trip} end"),
            2 => format!("for (i from 0 below trips by 10) for (j from 0 below 10) {trip} end end"),
            3 => format!("do(method (i) {trip} end, range(size: trips))"),
            4 => format!(
                "local method ping (left) {trip}; pong(left - 1) end, \
                 method pong (left) if (left > 0) ping(left) end end; ping(trips)"
            ),
            _ => {
                let leave = self.choices.pick(&["done()", "leave(done)"]);
                format!("block (done) while (#t) {trip}; if (*tick* == trips) {leave} end end end")
            }
        };
        let whole = format!("{repeated}; values(sum, carried)");
        let whole = match self.choices.below(4) {
            0 => format!("block () {whole} cleanup *cleanups* := *cleanups* + sum end"),
            1 => format!("dynamic-bind (v0 = {}) {whole} end", self.literal()),
            _ => whole,
        };
        format!(
            "begin let sum = 0; let carried = {}; {whole} end",
            self.choices.pick(&["1", "2", "0.5d0"])
        )
    }
}
