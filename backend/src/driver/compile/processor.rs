//! Which processor the options ask for.

use crate::{Architecture, Error, Options, codegen::host_processor, target::Processor};
use std::sync::LazyLock;

pub(super) fn native() -> Processor {
    // Asking the processor is slow in a virtual machine.
    static NATIVE: LazyLock<Processor> = LazyLock::new(host_processor);
    NATIVE.clone()
}

/// LLVM prints or aborts when it meets a name that it does not know, and its C API cannot
/// list the names, so only those of `Target::cpus` and `Target::features` get through.
pub(super) fn choose(options: &Options, default: Processor) -> Result<Processor, Error> {
    let target = options.target;
    let unknown = |kind: &str, name: &str, known: Vec<&str>| {
        let known = known.join(", ");
        Error::Unsupported(format!("unknown {kind} `{name}`; {target} has: {known}"))
    };
    let mut processor = match options.cpu.as_deref() {
        None => default,
        Some("native") if target.is_host() => native(),
        Some(cpu) if target.cpus().any(|known| known == cpu) => {
            let mut features = target.baseline_features();
            if target.architecture() == Architecture::Arm {
                features = "+vfp3d16"; // The baseline would take NEON away.
            }
            Processor { cpu: cpu.into(), features: features.into() }
        }
        Some(cpu) => return Err(unknown("CPU", cpu, target.cpus().collect())),
    };
    for feature in options.features.iter().flat_map(|list| list.split_terminator(',')) {
        let name = feature.strip_prefix(['+', '-']).unwrap_or(feature);
        if !target.features().any(|known| known == name) {
            return Err(unknown("feature", name, target.features().collect()));
        }
        let sign = if feature.starts_with('-') { '-' } else { '+' };
        processor.features += &format!(",{sign}{name}");
    }
    Ok(processor)
}
