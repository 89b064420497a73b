//! The conventions of the systems whose code cannot be run here. Each prototype below uses the same
//! registers and stack as the one that clang 22 gives the same C.

use milkwood::{Emit, Level, Module, Options, Target};

const MODULE: &str = r#"
export func @a({%x: f32, %y: f32}) -> {f32, f32} { return %x, %y }
export func @b({%x: f64, %y: i32}) -> {f64, i32} { return %x, %y }
export func @c({%x: u8, %y: u8, %z: u8}) -> {u8, u8, u8} { return %x, %y, %z }
export func @"d?"({%x: f64, %y: f64, %z: f64}) -> {f64, f64, f64} { return %x, %y, %z }
"#;

const AARCH64: [&str; 4] = [
    "[2 x float] @a([2 x float] %0)",
    "[2 x i64] @b([2 x i64] %0)",
    "i64 @c(i64 %0)",
    r#"[3 x double] @"d?"([3 x double] %0)"#,
];
const X86_64: [&str; 4] = [
    "double @a(double %0)",
    "{ double, i64 } @b(double %0, i64 %1)",
    "i64 @c(i64 %0)",
    r#"void @"d?"(ptr sret([24 x i8]) %0, ptr byval([24 x i8]) align 8 %1)"#,
];
const WINDOWS_64: [&str; 4] = [
    "i64 @a(i64 %0)",
    "void @b(ptr sret([16 x i8]) %0, ptr %1)",
    "void @c(ptr sret([3 x i8]) %0, ptr %1)",
    r#"void @"d?"(ptr sret([24 x i8]) %0, ptr %1)"#,
];
const WINDOWS_32: [&str; 4] = [
    "i64 @a(ptr byval([8 x i8]) align 4 %0)",
    "void @b(ptr sret([16 x i8]) %0, ptr byval([16 x i8]) align 4 %1)",
    "void @c(ptr sret([3 x i8]) %0, ptr byval([3 x i8]) align 4 %1)",
    r#"void @"d?"(ptr sret([24 x i8]) %0, ptr byval([24 x i8]) align 4 %1)"#,
];

#[test]
fn structs_and_labels_follow_each_system() {
    let module = Module::parse("structs.mw", MODULE).unwrap();
    for (target, prototypes, label) in [
        ("aarch64-apple-darwin", AARCH64, r"_d\077"),
        ("aarch64-unknown-freebsd", AARCH64, r"d\077"),
        ("x86_64-apple-darwin", X86_64, r"_d\077"),
        ("x86_64-unknown-freebsd", X86_64, r"d\077"),
        ("x86_64-pc-windows-msvc", WINDOWS_64, r"d\077"),
        ("i686-pc-windows-msvc", WINDOWS_32, r"_d\077"),
    ] {
        let options = Options::new(target.parse::<Target>().unwrap(), Level::O0);
        let compilation = module.compile(&options).unwrap();
        let llvm = compilation.text(Emit::LoweredLlvm).unwrap();
        for prototype in prototypes {
            assert!(llvm.contains(&format!("define {prototype}")), "{target}: {prototype}\n{llvm}");
        }
        let header = compilation.text(Emit::Header).unwrap();
        assert!(header.contains(&format!("__asm__(\"{label}\")")), "{target}: {header}");
    }
}
