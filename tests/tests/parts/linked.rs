//! Two parts extend a first one without knowing of each other, and a fourth uses all three.

use crate::separately;
use milkwood::{Emit, Error, Level, Module, Options, Target};
use milkwood_tests::{Runner, Setup};
use std::path::{Path, PathBuf};

const BASE: &str = include_str!("base.mw");
const CIRCLES: &str = include_str!("circles.mw");
const SQUARES: &str = include_str!("squares.mw");
const MAIN: &str = include_str!("main.mw");
const OUTPUT: &str = include_str!("main.out");

fn module(texts: &[&str]) -> Module {
    let mut module = Module::new();
    texts.iter().for_each(|text| module.parse_more("part.mw", text).unwrap());
    module
}

fn object(texts: &[&str], options: &Options, path: &Path) -> PathBuf {
    module(texts).compile(options).unwrap().write(Emit::Object, path).unwrap();
    path.into()
}

fn expect_output(module: &Module, options: &Options) {
    let program = module.compile(options).unwrap().program().unwrap();
    for stress in [None, Some(1)] {
        let setup = Setup { stress, stack: Some(1 << 20), ..Setup::default() };
        let outcome = setup.run(program.command().unwrap());
        assert_eq!((&*outcome.output, &*outcome.errors), (OUTPUT, ""), "{options:?}");
        assert!(outcome.status.success());
    }
}

#[test]
fn parts_link_into_one_program_on_every_target() {
    use Level::{O0, O1, O2};
    let folder = tempfile::tempdir().unwrap();
    let linked = Runner::selected().into_iter().filter(|&runner| runner != Runner::Jit);
    for target in linked.map(Runner::target) {
        // Each part is seen at each level, next to parts that are at another.
        for [a, b] in [[O0, O2], [O2, O1], [O1, O0]] {
            let parts = [(&[BASE][..], a), (&[BASE, CIRCLES], b), (&[BASE, SQUARES], a)];
            let objects = parts.iter().enumerate().map(|(index, &(texts, level))| {
                let options = Options { debug_info: a != O2, ..separately(target, level) };
                object(texts, &options, &folder.path().join(format!("{index}.o")))
            });
            let options = separately(target, b).linking(objects);
            expect_output(&module(&[BASE, CIRCLES, SQUARES, MAIN]), &options);
        }
    }
}

#[test]
fn the_same_parts_compile_as_a_whole_and_survive_printing() {
    let whole = module(&[BASE, CIRCLES, SQUARES, MAIN]);
    expect_output(&whole, &Options::default());
    expect_output(&module(&[&whole.to_string()]), &Options::new(Target::host(), Level::O0));
}

#[test]
fn an_object_of_another_version_of_a_part_does_not_link() {
    let (folder, options) = (tempfile::tempdir().unwrap(), separately(Target::host(), Level::O0));
    let stale = BASE.replace("return #\"hello\"", "return #\"hi\"");
    let stale = object(&[&stale], &options, &folder.path().join("base.o"));
    let main = "part @main\nexport func @main() -> i32 {\n  return 0\n}\n";
    let linked = module(&[BASE, main]).compile(&options.linking([stale])).unwrap().program();
    let Err(Error::Undefined(names)) = linked else { panic!("it should not link") };
    assert!(names.iter().all(|name| name.starts_with("mw_part.base.")), "{names:?}");
}
