//! Writes the `main` that makes the calls of a file test and compares their results.

use super::calls::{Call, Ending, Head};
use milkwood::Type;

/// Starts each line that the driver writes to standard error.
const PREFIX: &str = "file test: ";
const MISMATCH: &str = "other results";
const END: &str = "end";

/// The text to append to that of the file.
pub(super) fn main(text: &str, calls: &[Call]) -> Result<String, String> {
    let mut driver = Driver { data: support(text), ..Driver::default() };
    let mut main = String::new();
    for call in calls {
        let line = call.line;
        driver
            .function(call, Head::find(text, call.callee))
            .map_err(|e| format!("line {line}: {e}"))?;
        main += &format!("{}  call @harness.run-{line}()\n", report(&format!("line {line}")));
    }
    if calls.iter().any(|call| matches!(call.ending, Ending::Signals(..))) {
        driver.data += "on-error @harness.on-error\n";
    }
    let (end, mismatch) = (report(END), report(MISMATCH));
    Ok(format!(
        "\n{}func @harness.mismatch() {{\n{mismatch}  return\n}}\n\
         export func @main() -> i32 {{\n{main}{end}  return 0\n}}\n",
        driver.data
    ))
}

/// The fixed part of the driver, with the names that the file gives to built-in classes.
fn support(text: &str) -> String {
    let renamings =
        text.lines().filter_map(|line| line.strip_prefix("builtin ")?.split_once(" as "));
    renamings.fold(include_str!("driver.mw").into(), |support, (old, new)| {
        support.replace(old, new.split(['(', ' ']).next().unwrap_or(new))
    })
}

fn report(event: &str) -> String {
    format!("  write-bytes 2, \"{PREFIX}{event}\\n\", {}\n", PREFIX.len() + event.len() + 1)
}

/// How far the calls got.
#[derive(Default)]
pub(super) struct Progress {
    /// The line of the last call that began.
    pub line: Option<usize>,
    pub has_mismatch: bool,
    pub has_ended: bool,
}

impl Progress {
    /// Takes the driver's lines out of `errors`.
    pub fn extract(errors: &mut String) -> Self {
        let (mut progress, mut others) = (Self::default(), String::new());
        for line in errors.split_inclusive('\n') {
            let (other, event) = line.split_once(PREFIX).unwrap_or((line, ""));
            others += other;
            match event.trim_end() {
                "" => {}
                END => progress.has_ended = true,
                MISMATCH => progress.has_mismatch = true,
                event => progress.line = event.trim_start_matches("line ").parse().ok(),
            }
        }
        *errors = others;
        progress
    }
}

#[derive(Default)]
struct Driver {
    data: String,
    /// The body that is being written.
    code: String,
    values: usize,
}

impl Driver {
    fn function(&mut self, call: &Call, head: Option<Head>) -> Result<(), String> {
        let name = format!("@harness.run-{}", call.line);
        let (called, raw_results) = match head {
            Some(Head { parameters, raw_results }) if parameters.len() == call.arguments.len() => {
                let arguments = self.hide_all(&call.arguments, parameters);
                (format!("call {}({arguments})", call.callee), raw_results)
            }
            _ => {
                let arguments = self.hide_all(&call.arguments, std::iter::repeat(Type::Object));
                (format!("invoke {}({arguments})", call.callee), None)
            }
        };
        match (&call.ending, raw_results) {
            (Ending::Returns, _) => self.line(called),
            (Ending::ReturnsExactly(expected), None) => {
                self.line(format!("%all: values = {called}"));
                let actual = self.value("rest %all, 0");
                self.line(format!("call @harness.expect({actual}, #[{}])", expected.join(", ")));
            }
            (Ending::ReturnsExactly(expected), Some(types)) => {
                if expected.len() != types.len() {
                    return Err(format!("{} has {} results", call.callee, types.len()));
                }
                let actual: Vec<_> = (0..types.len()).map(|i| format!("%result-{i}")).collect();
                self.line(format!("{} = {called}", actual.join(", ")));
                let (actual, expected) =
                    (self.vector(&actual, &types), self.vector(expected, &types));
                self.line(format!("call @harness.expect({actual}, {expected})"));
            }
            (Ending::Signals(cause, more), _) => {
                self.line(format!("write @harness.exit, %exit\n  {called}"));
                self.end(&format!("{name}-body(%exit)"));
                let more: String = more.iter().map(|term| format!(", {term}")).collect();
                self.line(format!(
                    "call @harness.expect-signal({name}-body, #[#\"{cause}\"{more}])"
                ));
            }
        }
        self.end(&format!("{name}()"));
        Ok(())
    }

    fn hide_all(&mut self, terms: &[&str], types: impl IntoIterator<Item = Type>) -> String {
        let hidden: Vec<_> =
            terms.iter().zip(types).map(|(term, ty)| self.hide(term, ty)).collect();
        hidden.join(", ")
    }

    /// The value of `term`, by a way that neither the optimiser nor LLVM can follow.
    fn hide(&mut self, term: &str, ty: Type) -> String {
        let (element, reader) = match ty {
            Type::Word => ("word", "c-ssize-t-at"),
            Type::F32 => ("f32", "c-float-at"),
            Type::F64 => ("f64", "c-double-at"),
            Type::Pointer => {
                let (word, zero) =
                    (self.value(format!("cast-pointer-as-raw {term}")), self.hide("0", Type::Word));
                let sum = self.value(format!("machine-word-add {word}, {zero}"));
                return self.value(format!("cast-raw-as-pointer {sum}"));
            }
            Type::Object | Type::Values => {
                let handle = self.value(format!("allocate-thread-variable {term}"));
                return self.value(format!("read-thread-variable {handle}"));
            }
        };
        let array = format!("@harness_argument_{}", self.values);
        self.data += &format!("export array {array}: {element}[] = [{term}]\n");
        self.value(format!("{reader} {array}, 0, 0"))
    }

    /// A vector of the boxes of `operands`.
    fn vector(&mut self, operands: &[impl AsRef<str>], types: &[Type]) -> String {
        let boxed = |(operand, ty): (&str, &Type)| match ty {
            Type::Word => self.value(format!("wrap-abstract-integer {operand}")),
            Type::F32 => self.value(format!("raw-as-single-float {operand}")),
            Type::F64 => self.value(format!("raw-as-double-float {operand}")),
            Type::Pointer => {
                let word = self.value(format!("cast-pointer-as-raw {operand}"));
                self.value(format!("wrap-machine-word {word}"))
            }
            Type::Object | Type::Values => operand.into(),
        };
        let boxes: Vec<_> = operands.iter().map(AsRef::as_ref).zip(types).map(boxed).collect();
        self.value(format!("vector {}, {}", boxes.len(), boxes.join(", ")))
    }

    fn value(&mut self, instruction: impl AsRef<str>) -> String {
        self.values += 1;
        let name = format!("%v{}", self.values);
        self.line(format!("{name} = {}", instruction.as_ref()));
        name
    }

    fn line(&mut self, line: String) {
        self.code += &format!("  {line}\n");
    }

    fn end(&mut self, head: &str) {
        self.data += &format!("func {head} {{\n{}  return\n}}\n", std::mem::take(&mut self.code));
    }
}
