// The build script includes this file too.

/// Each target that has a runtime, with Rust's name for it.
const RUST_TARGETS: [(&str, &str); 5] = [
    ("x86_64-linux-gnu", "x86_64-unknown-linux-gnu"),
    ("i686-linux-gnu", "i686-unknown-linux-gnu"),
    ("aarch64-linux-gnu", "aarch64-unknown-linux-gnu"),
    ("arm-linux-gnueabihf", "armv7-unknown-linux-gnueabihf"),
    ("riscv64-linux-gnu", "riscv64gc-unknown-linux-gnu"),
];
