//! A host in someone else's repository: it links Fibonacci for two targets, and runs it.

use milkwood::{Emit, Level, Module, Options, Target};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let module = Module::parse("fibonacci.mw", &std::fs::read_to_string("fibonacci.mw")?)?;
    for target in [Target::X86_64_LINUX, Target::I686_LINUX] {
        module.compile(&Options::new(target, Level::O2))?.write(Emit::Executable, target.name())?;
        target.command(target.name())?.arg("20").status()?;
    }
    Ok(())
}
