//! Builds a Mandelbrot renderer, links it with a C helper for any target, and runs it:
//! `cargo run --example mandelbrot -- picture.bmp i686-linux-gnu`.

use milkwood::{
    Builder, Constant, Level, Module, Narrow, Options, Parameter, Representation, Signature,
    Target,
    Type::{Pointer, Word},
    Value,
};
use std::{error::Error, path::Path};

const SIDE: Value = Value::word(2048);

/// Runs `body` for each word from 0 up to `end`.
fn count(b: &mut Builder, end: Value, body: impl FnOnce(&mut Builder, Value)) {
    let is_below = |b: &mut Builder, i| b.op("machine-word-less-than?", &[i, end]);
    b.while_loop(Value::word(0), is_below, |b, i| {
        body(b, i);
        b.op("machine-word-add", &[i, Value::word(1)])
    });
}

fn float(b: &mut Builder, operation: &str, x: Value, y: Value) -> Value {
    b.op(&format!("double-float-{operation}"), &[x, y])
}

/// How many steps, up to 255, the point takes to leave the circle of radius 2.
fn escape_time(b: &mut Builder, cr: Value, ci: Value) -> Value {
    let goes_on = |b: &mut Builder, [zr, zi, steps]: [Value; 3]| {
        let has_steps = b.op("machine-word-less-than?", &[steps, Value::word(255)]);
        let is_inside = |b: &mut Builder| {
            let [rr, ii] = [zr, zi].map(|z| float(b, "multiply", z, z));
            let size = float(b, "add", rr, ii);
            float(b, "less-than?", size, Value::f64(4.0))
        };
        b.if_else(has_steps, is_inside, |_| Value::FALSE)
    };
    let start = [Value::f64(0.0), Value::f64(0.0), Value::word(0)];
    let [_, _, steps] = b.while_loop(start, goes_on, |b, [zr, zi, steps]| {
        let [rr, ii, ri] = [(zr, zr), (zi, zi), (zr, zi)].map(|(x, y)| float(b, "multiply", x, y));
        let (real, imaginary) = (float(b, "subtract", rr, ii), float(b, "add", ri, ri));
        let steps = b.op("machine-word-add", &[steps, Value::word(1)]);
        [float(b, "add", real, cr), float(b, "add", imaginary, ci), steps]
    });
    steps
}

fn coordinate(b: &mut Builder, pixel: Value, start: f64) -> Value {
    let pixel = b.op("integer-as-double-float", &[pixel]);
    let offset = float(b, "multiply", pixel, Value::f64(3.0 / 2048.0));
    float(b, "add", offset, Value::f64(start))
}

fn renderer() -> Module {
    let mut module = Module::new();
    let pixels = module.array("pixels", Representation::U8, 2048 * 2048);
    let pixels = module.constant(Constant::Address(pixels)).into();
    let write_bmp = Signature::new([Pointer, Pointer, Word, Word], [Narrow::I32]);
    let write_bmp = module.c_function("write_bmp", write_bmp);

    let parameters: [Parameter; 2] = [Narrow::I32.into(), Pointer.into()];
    let main = module.export("main", Signature::new(parameters, [Narrow::I32]));
    module.define(main, |b, parameters| {
        count(b, SIDE, |b, y| {
            let ci = coordinate(b, y, -1.5);
            let row = b.op("machine-word-multiply-low", &[y, SIDE]);
            count(b, SIDE, |b, x| {
                let cr = coordinate(b, x, -2.125);
                let steps = escape_time(b, cr, ci);
                b.op("c-unsigned-char-at-setter", &[steps, pixels, x, row]);
            });
        });
        let path = b.op("c-pointer-at", &[parameters[1], Value::word(1), Value::word(0)]);
        b.call(write_bmp, &[path, pixels, SIDE, SIDE])
    });
    module
}

fn draw(picture: &Path, target: Target) -> Result<(), Box<dyn Error>> {
    let helper = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/bmp.c");
    let options = Options::new(target, Level::O2).linking([helper]);
    let program = renderer().compile(&options)?.program()?;
    let status = program.command()?.arg(picture).status()?;
    if status.success() { Ok(()) } else { Err(status.to_string().into()) }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let picture = arguments.next().unwrap_or("mandelbrot.bmp".into());
    let target = arguments.next().map_or(Ok(Target::host()), |name| name.parse())?;
    draw(picture.as_ref(), target)?;
    println!("wrote {picture}");
    Ok(())
}

#[test]
fn draws_the_same_picture_at_both_word_sizes() {
    let folder = tempfile::tempdir().unwrap();
    let [wide, narrow] = [Target::X86_64_LINUX, Target::I686_LINUX].map(|target| {
        let picture = folder.path().join(target.name());
        draw(&picture, target).unwrap();
        std::fs::read(picture).unwrap()
    });
    assert!(wide == narrow);
    let pixel = |x: usize, y: usize| wide[wide.len() - 2048 * 2048 + y * 2048 + x];
    // A corner escapes at once, and the origin never.
    assert_eq!([pixel(0, 0), pixel(1451, 1024)], [1, 255]);
}
