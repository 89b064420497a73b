//! The examples in the text form, on every target.

mod support;

use milkwood::Target;
use support::Folder;

fn assert_prints(example: &str, arguments: &str, expected: &str) {
    let folder = Folder::with(&[example]);
    for (target, level) in Target::RUNNABLE.into_iter().flat_map(|t| [(t, "-O0"), (t, "-O2")]) {
        let line = format!("run {example} --target {target} {level} -- {arguments}");
        assert_eq!(folder.run(&line).printed(), expected, "{line}");
    }
}

#[test]
fn recursive_fibonacci() {
    assert_prints("fibonacci.mw", "", "fib(30) = 1346269\n");
    assert_prints("fibonacci.mw", "1", "fib(1) = 1\n");
}

#[test]
fn iterative_fibonacci() {
    assert_prints("fibonacci-iterative.mw", "30", "fib(30) = 1346269\n");
    let folder = Folder::with(&["fibonacci-iterative.mw"]);
    let printed =
        folder.run("run fibonacci-iterative.mw --target x86_64-linux-gnu -- 50").printed();
    assert_eq!(printed, "fib(50) = 20365011074\n");
}

#[test]
fn mul_add() {
    assert_prints("mul-add.mw", "", "mul_add(2, 3, 4) = 10\n");
}

#[test]
fn gcd() {
    assert_prints("gcd.mw", "", "gcd(1234, 5678) = 2\n");
}

#[test]
fn mandelbrot_is_the_same_at_both_word_sizes() {
    let folder = Folder::with(&["mandelbrot.mw", "bmp.c"]);
    let pictures = [Target::X86_64_LINUX, Target::I686_LINUX].map(|target| {
        folder.run(&format!("run mandelbrot.mw bmp.c --target {target} -- {target}.bmp")).printed();
        folder.read(&format!("{target}.bmp"))
    });
    assert!(pictures[0] == pictures[1]);

    let (header, pixels) = pictures[0].split_at(14 + 40 + 256 * 4);
    assert_eq!((&header[..2], pixels.len()), (&b"BM"[..], 2048 * 2048));
    // The set's area is about 1.507, and a few points outside it last 255 steps too.
    let inside = pixels.iter().filter(|&&steps| steps == 255).count();
    let area = inside as f64 * (3.0_f64 / 2048.0).powi(2);
    assert!((1.507..1.54).contains(&area), "{area}");
}

/// Fusing is what could change the picture on the targets that are too slow to draw it under qemu.
#[test]
fn mandelbrot_fuses_no_multiplication() {
    let folder = Folder::with(&["mandelbrot.mw"]);
    for target in ["aarch64-linux-gnu", "riscv64-linux-gnu"] {
        let line = format!("build mandelbrot.mw --target {target} --emit asm -o -");
        let assembly = folder.run(&line).printed();
        assert!(assembly.contains("fmul"), "{assembly}");
        for fused in ["fmadd", "fmsub", "fnmadd", "fnmsub", "fmla", "fmls"] {
            assert!(!assembly.contains(fused), "{target} has {fused}");
        }
    }
}
