//! What each layer may import, as `docs/architecture.md` draws it.

mod imports;

use imports::Segments;
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

/// Any layer may import these, and each of them only the ones before it.
const BASICS: &[&str] = &["cfg", "diagnostic", "target", "error", "options", "threads"];

/// The other modules of the back end from the bottom up, each with the layers that it imports.
const LAYERS: &[(&str, &[&str])] = &[
    ("ir", &[]),
    ("low", &[]),
    ("codegen", &["low"]),
    ("print", &["ir"]),
    ("verify", &["ir", "print"]),
    ("builder", &["ir", "print", "verify"]),
    ("optimise", &["ir", "print", "verify", "builder"]),
    ("lower", &["ir", "low", "verify", "optimise"]),
    ("driver", &["ir", "low", "codegen", "print", "optimise", "lower"]),
    ("tiers", &["ir", "low", "builder", "optimise", "lower", "driver"]),
    ("session", &["ir", "print", "verify", "builder", "driver", "tiers"]),
    ("text", &["ir", "print", "builder"]),
    ("command", &["builder", "driver"]),
];

/// The workspace's crates that each one imports.
const CRATES: &[(&str, &[&str])] = &[
    ("runtime", &[]),
    ("primitives", &["milkwood_runtime"]),
    ("backend", &["milkwood_primitives", "milkwood_runtime"]),
    ("cli", &["milkwood"]),
    ("hosts/dylan", &["milkwood", "mwdylan"]),
];

fn src(folder: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder).join("src")
}

/// For each module of the back end, the others that it imports, and one example of each.
fn imported_layers() -> BTreeMap<String, BTreeMap<String, String>> {
    let files = imports::of_crate(&src("backend"));
    let mut layers: BTreeMap<_, BTreeMap<_, _>> =
        files.iter().filter_map(|(module, _)| Some((module.get(1)?.clone(), [].into()))).collect();
    // `crate::Name` stands for the layer that `lib.rs` takes it from.
    let (_, exports) = files.iter().find(|(module, _)| module.len() == 1).unwrap();
    let home = |name: &String| {
        let export = exports.iter().find(|path| path.last() == Some(name));
        export.map_or(name, |path| &path[0]).clone()
    };
    for (module, paths) in files.iter().filter(|(module, _)| module.len() > 1) {
        for path in paths.iter().filter(|path| path[0] == "crate" && path.len() > 1) {
            let layer = home(&path[1]);
            if layer != module[1] && layers.contains_key(&layer) {
                layers.get_mut(&module[1]).unwrap().insert(layer, example(module, path));
            }
        }
    }
    layers
}

fn example(module: &Segments, path: &Segments) -> String {
    format!("{} imports {}", module.join("::"), path.join("::"))
}

#[test]
fn a_layer_imports_only_what_is_listed_below_it() {
    let (mut imported, mut below, mut faults) = (imported_layers(), Vec::new(), Vec::new());
    for (layer, listed) in BASICS.iter().map(|&it| (it, &[][..])).chain(LAYERS.iter().copied()) {
        let actual = imported.remove(layer).expect(layer);
        for other in listed {
            assert!(below.contains(other), "{other} is not below {layer}");
            if !actual.contains_key(*other) {
                faults.push(format!("{layer} no longer imports {other}"));
            }
        }
        for (other, example) in actual {
            let is_basic = BASICS.contains(&&*other) && below.contains(&&*other);
            if !is_basic && !listed.contains(&&*other) {
                faults.push(format!("{layer} may not know {other}: {example}"));
            }
        }
        below.push(layer);
    }
    faults.extend(imported.keys().map(|layer| format!("{layer} is not listed")));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_crate_imports_only_those_below_it() {
    for &(folder, expected) in CRATES {
        let paths = imports::of_crate(&src(folder)).into_iter().flat_map(|(_, paths)| paths);
        let roots = paths.map(|mut path| path.swap_remove(0));
        let ours =
            BTreeSet::from_iter(roots.filter(|it| it.starts_with("milkwood") || it == "mwdylan"));
        assert_eq!(Vec::from_iter(ours), expected, "in {folder}");
    }
}

#[test]
fn only_its_code_generator_knows_llvm_or_cranelift() {
    let mut users = BTreeSet::new();
    for (folder, _) in CRATES {
        for (module, paths) in imports::of_crate(&src(folder)) {
            let libraries = paths.iter().filter_map(|path| match &*path[0] {
                "inkwell" | "llvm_sys" => Some("LLVM"),
                "cranelift_codegen" => Some("Cranelift"),
                _ => None,
            });
            let user = module[..module.len().min(3)].join("::");
            users.extend(libraries.map(|library| format!("{library}: {folder} {user}")));
        }
    }
    let expected =
        ["Cranelift: backend crate::codegen::cranelift", "LLVM: backend crate::codegen::llvm"];
    assert_eq!(Vec::from_iter(users), expected);
}

#[test]
fn a_code_generator_knows_nothing_of_objects() {
    let files = imports::of_crate(&src("backend"));
    let mut shared = BTreeSet::new();
    for (_, paths) in
        files.iter().filter(|(module, _)| module.get(1).is_some_and(|it| it == "codegen"))
    {
        let ours = paths.iter().filter(|path| path[0].starts_with("milkwood"));
        shared.extend(ours.map(|path| path[..path.len() - 1].join("::")));
    }
    // The operators of arithmetic, the format of the table that backtraces read, and the adapters.
    let expected = [
        "milkwood_primitives::emitter",
        "milkwood_runtime::abi::call_sites",
        "milkwood_runtime::abi::quick",
    ];
    assert_eq!(Vec::from_iter(shared), expected);
}

/// The primitives do name it: they come from Open Dylan's catalogue.
#[test]
fn the_runtime_and_the_back_end_know_nothing_of_dylan() {
    let mut pending = Vec::from(["runtime", "backend"].map(src));
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        let text = fs::read_to_string(&path).unwrap().to_lowercase();
        let mut code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        assert_eq!(code.find(|line| line.contains("dylan")), None, "in {}", path.display());
    }
}
