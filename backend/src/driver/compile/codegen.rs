//! From a prepared module to what a code generator makes of it.

pub(in crate::driver) use crate::codegen::Product;

use super::{processor, shares, units};
use crate::{
    Error, Level, Options,
    codegen::{Generator, Job, Partition, merge},
    low,
    lower::{self, Consumer},
    optimise::Prepared,
    target::Processor,
};
use tracing::info_span;

/// In an object for the JIT, this goes before each name that the host imports. Such a name then
/// cannot capture a call of the C library, nor the reverse.
pub(in crate::driver) const HOST_IMPORT: &str = "mw_host.";

/// Whoever waits for unoptimised code in memory, and does not debug it, wants it at once.
pub(super) fn is_hurried(options: &Options, product: Product) -> bool {
    product == Product::JitObject && options.level == Level::O0 && !options.debug_info
}

fn generator(options: &Options, product: Product) -> Generator {
    let usual = Generator::for_level(options.level, options.target, product);
    if is_hurried(options, product) { usual.quickest(options.target) } else { usual }
}

pub(in crate::driver) fn lower(
    prepared: &Prepared,
    options: &Options,
    product: Product,
) -> Result<low::Module, Error> {
    let _span = info_span!("lower").entered();
    let consumer = match generator(options, product) {
        _ if product.is_llvm_ir() => Consumer::OtherPipeline,
        Generator::Llvm(Level::O0 | Level::O2) => Consumer::Llvm,
        Generator::Llvm(Level::O1) | Generator::Cranelift => Consumer::Quick,
    };
    let module = lower::lower(prepared, options, consumer)?;
    low::verify(&module).map_err(Error::Internal)?;
    Ok(module)
}

pub(in crate::driver) fn generate(
    prepared: &Prepared,
    options: &Options,
    product: Product,
) -> Result<Vec<u8>, Error> {
    let Options { level, target, .. } = *options;
    let module = lower(prepared, options, product)?;
    let mut generator = generator(options, product);
    let mut functions = module.order.iter().filter_map(|&it| module.function(it));
    if level == Level::O0 && !functions.all(|it| generator.can_compile(&module, it)) {
        generator = Generator::for_level(level, target, product);
    }
    let generators = [generator, generator.for_cold_code(target)];
    machine_code(module, options, product, generators, prepared.module.is_open())
}

/// The second generator is for the cold functions, if they can be set apart.
pub(super) fn machine_code(
    mut module: low::Module,
    options: &Options,
    product: Product,
    [generator, for_cold]: [Generator; 2],
    is_open: bool,
) -> Result<Vec<u8>, Error> {
    let target = options.target;
    let default = match product {
        Product::JitObject => processor::native(),
        _ => Processor::baseline(target),
    };
    let processor = processor::choose(options, default)?;
    if product == Product::JitObject {
        let imports = module.symbols.values_mut().filter(|it| !it.is_defined());
        for import in imports.filter(|it| it.linkage == low::Linkage::Host) {
            import.name.insert_str(0, HOST_IMPORT);
        }
    }
    // Only plain ELF objects can be merged.
    let may_cut = product.is_object() && target.is_elf() && !options.debug_info;
    let for_cold = if may_cut { for_cold } else { generator };
    let shares = shares::divide(&mut module, generator, for_cold);
    let is_mixed =
        is_open || shares.iter().any(|share| share.generator.is_quick() != generator.is_quick());
    let (module, partition) = (&module, &Partition::new(&module, shares, may_cut));
    let (verifies, is_hurried) = (options.verify_each, is_hurried(options, product));
    let job = Job { module, partition, target, processor, product, verifies, is_mixed, is_hurried };
    if !partition.is_cut() {
        return job.compile(0);
    }
    let objects = units::map(options.threads, partition.units.len(), |unit| job.compile(unit));
    let objects: Vec<_> = objects.into_iter().collect::<Result<_, _>>()?;
    let objects: Vec<_> = objects.iter().map(Vec::as_slice).collect();
    let internal = partition.internal_names(module);
    let merged =
        info_span!("merge").in_scope(|| merge(&objects, internal.iter().map(String::as_bytes)));
    merged.map_err(|error| Error::Internal(error.to_string()))
}
