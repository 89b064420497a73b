//! Files as people save them read like clean ones.

use crate::{EVERYTHING, mistakes_in, parse};
use milkwood::Target;

fn variants(text: &str) -> [String; 7] {
    [
        text.replace('\n', "\r"),
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        text.replace("\n  ", "\n\t\t"),
        text.trim_end().into(),
        text.replace('\n', " \t\n") + "\n\n",
        text.replace('\n', " ; Größe \"日本語 🌲\n"),
    ]
}

#[test]
fn each_gives_the_same_module() {
    for text in variants(EVERYTHING) {
        assert_eq!(parse(&text).to_string(), EVERYTHING);
    }
}

#[test]
fn each_has_its_mistakes_at_the_same_place() {
    let report = |text: &str| {
        let first = mistakes_in(text, Target::host()).remove(0);
        assert!(!first.to_string().contains(['\r', '\u{feff}', '\u{fffd}']), "{first}");
        (first.message, first.place.map(|place| (place.line, place.column)))
    };
    for clean in ["var @é: word = #f\n", "func @f() {\n  jump\n}\n", "func @f() {\n  return\n"] {
        for text in variants(clean) {
            assert_eq!(report(&text), report(clean), "{text:?}");
        }
    }
}
