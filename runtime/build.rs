//! Tells the back end's build where this crate's source is, so that it can build it per target.

fn main() {
    let folder = std::env::var("CARGO_MANIFEST_DIR").expect("cargo sets CARGO_MANIFEST_DIR");
    println!("cargo::metadata=source={folder}");
    println!("cargo::rustc-check-cfg=cfg(milkwood_standalone)");
    println!("cargo::rerun-if-changed=build.rs");
}
