//! The linker's names for a part change with all that it has, and with nothing else.

use crate::separately;
use milkwood::{Emit, Level, Module, Signature, Target, Type::Word, Value};
use object::{Object, ObjectSymbol};
use std::{collections::HashSet, fs};

/// The hash of the last part, which is called `it`.
fn hash(module: &Module) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("it.o");
    let compiled = module.compile(&separately(Target::host(), Level::O0)).unwrap();
    compiled.write(Emit::Object, &path).unwrap();
    let bytes = fs::read(path).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let name = file.symbols().find_map(|it| it.name().unwrap().strip_prefix("mw_part.it."));
    name.unwrap()[..16].into()
}

#[test]
fn a_body_counts_without_any_source_text() {
    let returning = |n| {
        let mut module = Module::new();
        module.begin_part("it");
        let function = module.function("f", Signature::new([Word], [Word]));
        module.define(function, |_, _| Value::word(n));
        hash(&module)
    };
    assert_eq!(returning(1), returning(1));
    assert_ne!(returning(1), returning(2));
}

const BASE: &str = "part @base
class <pair> { @head, @tail }
generic @g(object)
var @shared = 0
func @one() {
  return
}
func @two() {
  return
}
";

const IT: &str = r#"part @it
extern func @puts(pointer) -> i32
var @own = #["text", 1.5, 2.5, @one]
array @table: u8[2] = [3, 4]
methods @g { @m }
redefine var @shared = 5
on-start @two
open func @m(%x: union(<pair>, singleton(#"a"))) -> object {
  %head = load %x, @head
  call @puts("hello")
  call @one()
  %same = id? %head, %x
  if %same, yes, no
yes:
  signal overflow, 6, #f
no:
  return %head
}
"#;

fn hash_of(texts: &[&str]) -> String {
    let mut module = Module::new();
    texts.iter().for_each(|text| module.parse_more("part.mw", text).unwrap());
    hash(&module)
}

#[test]
fn every_change_counts() {
    let mut seen = HashSet::from([hash_of(&[BASE, IT])]);
    for (old, new) in [
        ("text", "test"),
        ("1.5, 2.5", "-1.5, -2.5"),
        ("@one]", "@two]"),
        ("[3, 4]", "[4, 3]"),
        ("methods @g { @m }", ""),
        ("= 5", "= 6"),
        ("on-start @two", "on-start @one"),
        ("#\"a\"", "#\"b\""),
        ("%x, @head", "%x, @tail"),
        ("hello", "world"),
        ("-> i32", "-> u8"),
        ("call @one", "call @two"),
        ("id?", "equivalent?"),
        ("yes, no", "no, yes"),
        ("overflow", "division-by-zero"),
        ("return %head", "return %x"),
    ] {
        assert!(seen.insert(hash_of(&[BASE, &IT.replace(old, new)])), "{old} to {new}");
    }
}

#[test]
fn other_parts_and_comments_do_not_count() {
    let between = "part @between
class <other> { @slot }
extern func @puts(pointer) -> i32
var @more = #[@one, @two, 2.5, #\"a\"]
func @m#2() {
  return
}
";
    assert_eq!(hash_of(&[BASE, IT]), hash_of(&[BASE, between, &format!("; A remark.\n{IT}")]));
}
