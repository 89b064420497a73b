//! The harness's child process: `run-in-jit RUNNER FILE NAME LEVEL STACK-BYTES SHARED-HEAP [C-FILE…]`.

use milkwood::{Error, Jit, Level, Module, Options, Session, Target};
use milkwood_tests::{LEVELS, Runner};
use std::{env, fs, process::ExitCode};

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [runner, path, name, level, stack, shared_heap, links @ ..] = &arguments[..] else {
        panic!("only the harness runs this program");
    };
    let level = LEVELS.into_iter().find(|it| format!("{it:?}") == *level).expect("a level");
    let shared_heap = shared_heap.parse().expect("a boolean");
    let options = Options { shared_heap, ..Options::new(Target::host(), level).linking(links) };
    let text = fs::read_to_string(path).expect("the module's text");
    let session = Session::new(options.clone());
    let jit = session.jit();
    let loaded = if runner == Runner::Session.name() {
        session.add(|module| module.parse_more(name, &text))
    } else if runner == Runner::Parts.name() {
        load_in_parts(jit, name, &text, &options)
    } else {
        load_whole(jit, name, &text, &options)
    };
    match loaded.and_then(|()| run(jit, name, stack.parse().expect("a size"))) {
        Ok(status) => ExitCode::from(status as u8),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(if matches!(error, Error::Unhandled { .. }) { 70 } else { 1 })
        }
    }
}

fn run(jit: &Jit, name: &str, stack: u64) -> Result<i32, Error> {
    // Only now, since the compiler may need more.
    if stack != 0 {
        milkwood_tests::limit_stack(stack).expect("a stack size that the system allows");
    }
    // SAFETY: the process exists to run this module.
    unsafe { jit.run_main([name]) }
}

fn load_whole(jit: &Jit, name: &str, text: &str, options: &Options) -> Result<(), Error> {
    jit.load(&Module::parse(name, text)?.compile(options)?)
}

/// Loads the text as an open module, and the `main` that the harness gave it as another.
fn load_in_parts(jit: &Jit, name: &str, text: &str, options: &Options) -> Result<(), Error> {
    let main = text.rfind("export func @main()").filter(|&at| text[at..].contains("@harness."));
    let (first, main) = text.split_at(main.unwrap_or(text.len()));
    let (mut module, mut options) = (Module::new(), Options { separate: true, ..options.clone() });
    let mut levels = [options.level; 2];
    if options.level == Level::O1 {
        // One part or the other goes to LLVM, so that calls cross between the generators.
        levels[text.len() % 2] = Level::O0;
    }
    for ((part, text), level) in
        [("harness-first", first), ("harness-main", main)].into_iter().zip(levels)
    {
        options.level = level;
        module.begin_part(part);
        module.parse_more(name, text)?;
        jit.load(&module.compile(&options)?)?;
        options.link.inputs.clear();
    }
    Ok(())
}
