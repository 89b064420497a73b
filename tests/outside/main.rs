//! A host in someone else's repository: it links Fibonacci for two targets, and runs it.

use milkwood::{Emit, Level, Module, Options, Target};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let module = Module::parse("fibonacci.mw", &std::fs::read_to_string("fibonacci.mw")?)?;
    for target in [Target::X86_64_LINUX, Target::I686_LINUX] {
        module.compile(&Options::new(target, Level::O2))?.write(Emit::Executable, target.name())?;
        target.command(target.name())?.arg("20").status()?;
    }

    // This build has no runtime for a third target, but can still make its objects.
    let compilation = module.compile(&Options::new("aarch64-linux-gnu".parse()?, Level::O0))?;
    compilation.emit(Emit::Object)?;
    println!("{}", compilation.emit(Emit::Executable).unwrap_err());
    Ok(())
}
