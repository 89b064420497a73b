//! What a file test asks of the text form: its round trip, and `check` comments.

use super::expectations::Check;
use milkwood::Module;

pub(super) fn round_trip(module: &Module) -> Result<(), String> {
    let printed = module.to_string();
    let read = Module::parse("printed", &printed);
    let again = read.map_err(|error| format!("its printed form does not read back: {error}"))?;
    let again = again.to_string();
    if again == printed {
        return Ok(());
    }
    let (first, second) =
        printed.lines().zip(again.lines()).find(|(a, b)| a != b).unwrap_or_default();
    Err(format!("it prints otherwise once read back:\n{first}\n{second}"))
}

pub(super) fn check(text: &str, checks: &[Check]) -> Result<(), String> {
    let refuse = |check: &Check, problem| {
        Err(format!("line {}: `{}` {problem}:\n{text}", check.line, check.text))
    };
    let mut rest = text;
    for group in checks.split_inclusive(|check| check.is_present) {
        let mut between = rest;
        if let Some(check) = group.last().filter(|check| check.is_present) {
            let Some(parts) = rest.split_once(check.text) else {
                return refuse(check, "is missing");
            };
            (between, rest) = parts;
        }
        let is_unwanted = |check: &&Check| !check.is_present && between.contains(check.text);
        if let Some(check) = group.iter().find(is_unwanted) {
            return refuse(check, "is still there");
        }
    }
    Ok(())
}
