//! LLVM's view of a target.

use crate::{Architecture, Level, Target, target::Processor};
use inkwell::{
    OptimizationLevel,
    context::Context,
    llvm_sys::target_machine::LLVMSetTargetMachineGlobalISel,
    module::{FlagBehavior, Module},
    targets::{
        self, CodeModel, InitializationConfig, RelocMode, TargetMachine, TargetMachineOptions,
        TargetTriple,
    },
};
use std::{cell::RefCell, rc::Rc, sync::Once};

const MOST_KEPT: usize = 4;

type Kept = ((Target, Level, Processor), Rc<TargetMachine>);

impl Target {
    /// An empty LLVM module with this target's triple, data layout and ABI.
    pub(super) fn llvm_module<'ctx>(self, context: &'ctx Context, name: &str) -> Module<'ctx> {
        let machine = get(self, Level::O0, &Processor::baseline(self));
        let module = context.create_module(name);
        module.set_triple(&machine.get_triple());
        module.set_data_layout(&machine.get_target_data().get_data_layout());
        let big_pic = context.i32_type().const_int(2, false);
        module.add_basic_value_flag("PIC Level", FlagBehavior::Override, big_pic);
        if let Some(abi) = self.abi() {
            let abi = context.metadata_string(abi);
            module.add_metadata_flag("target-abi", FlagBehavior::Error, abi);
        }
        module
    }
}

/// The processor that this process runs on.
pub(crate) fn host_processor() -> Processor {
    Processor {
        cpu: TargetMachine::get_host_cpu_name().to_string_lossy().into_owned(),
        features: TargetMachine::get_host_cpu_features().to_string_lossy().into_owned(),
    }
}

/// A thread keeps its last few machines, since setting one up takes longer than a small module.
pub(super) fn get(target: Target, level: Level, processor: &Processor) -> Rc<TargetMachine> {
    thread_local!(static KEPT: RefCell<Vec<Kept>> = const { RefCell::new(Vec::new()) });
    let (key, make) =
        ((target, level, processor.clone()), || Rc::new(create(target, level, processor)));
    let find = |kept: &RefCell<Vec<Kept>>| {
        let mut kept = kept.borrow_mut();
        let known = kept.iter().position(|(other, _)| *other == key);
        let machine = known.map_or_else(make, |index| kept.remove(index).1);
        kept.insert(0, (key, machine.clone()));
        kept.truncate(MOST_KEPT);
        machine
    };
    KEPT.try_with(find).unwrap_or_else(|_| make())
}

pub(super) fn create(target: Target, level: Level, processor: &Processor) -> TargetMachine {
    initialise();
    let triple = TargetTriple::create(target.llvm_triple());
    let options = TargetMachineOptions::new()
        .set_cpu(&processor.cpu)
        .set_features(&processor.features)
        .set_abi(target.abi().unwrap_or_default())
        .set_level(match level {
            Level::O0 => OptimizationLevel::None,
            Level::O1 => OptimizationLevel::Less,
            Level::O2 => OptimizationLevel::Default,
        })
        .set_reloc_mode(RelocMode::PIC)
        .set_code_model(CodeModel::Default);
    let machine = targets::Target::from_triple(&triple)
        .ok()
        .and_then(|backend| backend.create_target_machine_from_options(&triple, options))
        .expect("the four back ends are linked in");
    if target.architecture() == Architecture::AArch64 {
        // Without GlobalISel, -O0 uses FastISel as on the other targets.
        // SAFETY: the machine is alive, and nothing else has it yet.
        unsafe { LLVMSetTargetMachineGlobalISel(machine.as_mut_ptr(), 0) };
    }
    machine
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
