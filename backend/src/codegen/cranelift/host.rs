//! The processor that this process runs on, where there is no LLVM to ask.

use crate::{Target, target::Processor};

/// The baseline, with those of the machine's features that Cranelift has a use for.
pub(crate) fn host_processor() -> Processor {
    let features: &[(&str, bool)] = cfg_select! {
        target_arch = "x86_64" => {
            &[
                ("sse3", is_x86_feature_detected!("sse3")),
                ("ssse3", is_x86_feature_detected!("ssse3")),
                ("sse4.1", is_x86_feature_detected!("sse4.1")),
                ("sse4.2", is_x86_feature_detected!("sse4.2")),
                ("avx", is_x86_feature_detected!("avx")),
                ("avx2", is_x86_feature_detected!("avx2")),
                ("fma", is_x86_feature_detected!("fma")),
                ("popcnt", is_x86_feature_detected!("popcnt")),
                ("lzcnt", is_x86_feature_detected!("lzcnt")),
                ("bmi", is_x86_feature_detected!("bmi1")),
                ("bmi2", is_x86_feature_detected!("bmi2")),
            ]
        }
        target_arch = "aarch64" => { &[("lse", std::arch::is_aarch64_feature_detected!("lse"))] }
        _ => { &[] }
    };
    let mut processor = Processor::baseline(Target::host());
    let present = features.iter().filter(|(_, is_present)| *is_present);
    processor.features.extend(present.map(|(name, _)| format!(",+{name}")));
    processor
}
