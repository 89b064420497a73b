//! What `--remarks` tells the author of a program.

use milkwood::{Options, Remark, command::Source};
use std::collections::HashSet;

fn remarks(text: &str) -> Vec<Remark> {
    let module = mwdylan::compile(&[Source { name: "test.dylan".into(), text: text.into() }]);
    let options = Options { remarks: true, ..Options::default() };
    module.unwrap().compile(&options).unwrap().remarks().to_vec()
}

/// The line of each remark that has `words` in it, followed by those of its other places.
fn lines(remarks: &[Remark], words: &str) -> Vec<Vec<u32>> {
    let chosen = remarks.iter().filter(|remark| remark.message.contains(words));
    let lines = |it: &Remark| it.place.iter().chain(&it.other_places).map(|at| at.line).collect();
    chosen.map(lines).collect()
}

#[test]
fn the_hottest_cause_comes_first() {
    let remarks = remarks(
        "define class <box> (<object>) end;
         define variable *kept* = #f;
         define function often (n) for (i from 0 below n) *kept* := make(<box>) end end;
         define constant n = size(application-arguments());
         if (n > 1) *kept* := make(<box>) end;
         for (i from 0 below n) often(n) end;
         for (i from 0 below n) *kept* := make(<box>) end;
         format-out(\"%=\", *kept*);",
    );
    assert_eq!(lines(&remarks, "`<box>` escapes here"), [[3], [7], [5]]);
}

#[test]
fn a_cause_in_the_library_is_reported_once_at_the_hottest_call() {
    let remarks = remarks(
        "define class <box> (<object>) end;
         define constant $kept = make(<stretchy-vector>);
         add!($kept, make(<box>));
         for (argument in application-arguments()) add!($kept, make(<box>)) end;
         format-out(\"%=\", $kept);",
    );
    let message = "inside `add!`, a new instance of `<box>` escapes: it is stored";
    assert_eq!(lines(&remarks, message), [[4, 3]], "{remarks:#?}");
    // Printing is too large to inline, and is reached through several calls.
    let printing = lines(&remarks, "inside `format-out`");
    assert!(!printing.is_empty() && printing.iter().all(|lines| lines == &[5]), "{printing:?}");
}

#[test]
fn what_a_block_entails_has_no_remark_of_its_own() {
    let remarks = remarks(
        "define variable *exit* = #f;
         define function leave () for (argument in application-arguments()) *exit*(argument) end end;
         begin
           let count = 0;
           block (exit) *exit* := exit; count := count + 1; leave() end;
           exit-application(count)
         end;",
    );
    let own = remarks.iter().filter(|remark| !remark.message.starts_with("inside"));
    let own = Vec::from_iter(own.map(|remark| &remark.message));
    assert_eq!(own, ["this block stays non-local because its exit leaves its body"]);
}

#[test]
fn no_remark_is_repeated_or_placed_in_the_prelude() {
    let remarks = remarks(include_str!("../../../tests/dylan/programs/word-frequency.dylan"));
    assert!(remarks.len() > 5);
    let mut seen = HashSet::new();
    for Remark { message, place, other_places } in &remarks {
        let place = place.as_ref().expect(message);
        assert!(
            other_places.iter().chain([place]).all(|it| &*it.file == "test.dylan"),
            "{message}"
        );
        assert!(seen.insert((place.line, place.column, message)), "{message}");
    }
}
