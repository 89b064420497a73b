//! LLVM's view of a target.

use super::{Level, Options, Target};
use inkwell::{
    OptimizationLevel,
    context::Context,
    module::{FlagBehavior, Module},
    targets::{
        self, CodeModel, InitializationConfig, RelocMode, TargetMachine, TargetMachineOptions,
        TargetTriple,
    },
};
use std::sync::Once;

impl Target {
    /// An empty LLVM module with this target's triple, data layout and ABI.
    pub(crate) fn llvm_module<'ctx>(self, context: &'ctx Context, name: &str) -> Module<'ctx> {
        let machine = create(self, Level::O0, self.baseline_cpu(), self.baseline_features());
        let module = context.create_module(name);
        module.set_triple(&machine.get_triple());
        module.set_data_layout(&machine.get_target_data().get_data_layout());
        let big_pic = context.i32_type().const_int(2, false);
        module.add_basic_value_flag("PIC Level", FlagBehavior::Override, big_pic);
        if let Some(abi) = self.abi() {
            module.add_metadata_flag(
                "target-abi",
                FlagBehavior::Error,
                context.metadata_string(abi),
            );
        }
        module
    }
}

fn create(target: Target, level: Level, cpu: &str, features: &str) -> TargetMachine {
    initialise();
    let triple = TargetTriple::create(target.llvm_triple());
    let options = TargetMachineOptions::new()
        .set_cpu(cpu)
        .set_features(features)
        .set_abi(target.abi().unwrap_or_default())
        .set_level(match level {
            Level::O0 => OptimizationLevel::None,
            Level::O2 => OptimizationLevel::Default,
        })
        .set_reloc_mode(RelocMode::PIC)
        .set_code_model(CodeModel::Default);
    targets::Target::from_triple(&triple)
        .ok()
        .and_then(|backend| backend.create_target_machine_from_options(&triple, options))
        .expect("the four back ends are linked in")
}

fn initialise() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let config = InitializationConfig { disassembler: false, ..Default::default() };
        targets::Target::initialize_x86(&config);
        targets::Target::initialize_aarch64(&config);
        targets::Target::initialize_arm(&config);
        targets::Target::initialize_riscv(&config);
    });
}
