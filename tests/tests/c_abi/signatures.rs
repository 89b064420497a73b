//! Random signatures, called in both directions against C that clang compiled. Each side compares
//! what arrives with constants, so a mistake cannot be undone by the same one on the way back.

use milkwood::{Module, WordSize};
use milkwood_tests::{LEVELS, Runner, Setup, Source};
use rand::{Rng, SeedableRng, rngs::SmallRng, seq::IndexedRandom};
use std::{env, fmt::Write, fs};

const SIGNATURES: usize = 60;

/// A type in the text form and in C.
type Scalar = (&'static str, &'static str);

const FLOATS: [Scalar; 2] = [("f32", "float"), ("f64", "double")];
const PROMOTED: Scalar = ("f32", "double");
const WORD: Scalar = ("word", "intptr_t");
const INTEGERS: [Scalar; 9] = [
    ("i8", "int8_t"),
    ("u8", "uint8_t"),
    ("i16", "int16_t"),
    ("u16", "uint16_t"),
    ("i32", "int32_t"),
    ("u32", "uint32_t"),
    WORD,
    ("pointer", "void *"),
    ("object", "mw_object"),
];

const C_START: &str = r#"
#include <milkwood.h>
#include <stdarg.h>
#include <stdio.h>
#define APART __attribute__((noinline))
static int passed;
static const char *current;
APART void begin(const char *name) { current = name; }
APART void same_word(intptr_t x, intptr_t y) {
    if (x == y) passed++; else printf("%s: %ld, not %ld\n", current, (long)x, (long)y);
}
APART void same_f64(double x, double y) {
    if (x == y) passed++; else printf("%s: %f, not %f\n", current, x, y);
}
APART void same_f32(float x, double y) { same_f64(x, y); }
APART void same_pointer(void *x, intptr_t y) { same_word((intptr_t)x, y); }
APART void same_object(mw_object x, intptr_t y) { same_word(x, mw_from_integer(y)); }
APART void report(void) { printf("%d passed\n", passed); }
"#;

const MODULE_START: &str = "
extern func @begin(pointer)
extern func @same_word(word, word)
extern func @same_f64(f64, f64)
extern func @same_f32(f32, f64)
extern func @same_pointer(pointer, word)
extern func @same_object(object, word)
extern func @report()
";

/// A value together with its type.
enum Datum {
    Leaf(Leaf),
    Struct { tag: String, fields: Vec<Datum> },
}

struct Leaf {
    ty: Scalar,
    local: String,
    value: String,
    /// What the module sends: for a narrow integer, with other bits above.
    sent: String,
}

struct Generator {
    random: SmallRng,
    word: WordSize,
    /// The types that the current signature is made of.
    palette: Vec<Scalar>,
    names: usize,
    checks: usize,
    c: String,
    module: String,
}

fn commas(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

fn leaves<'d>(data: impl IntoIterator<Item = &'d Datum>) -> Vec<&'d Leaf> {
    let of = |datum: &'d Datum| match datum {
        Datum::Leaf(leaf) => vec![leaf],
        Datum::Struct { fields, .. } => leaves(fields),
    };
    data.into_iter().flat_map(of).collect()
}

impl Leaf {
    fn checker(&self) -> String {
        let is_integer = self.ty.0.starts_with(['i', 'u']);
        format!("same_{}", if is_integer { "word" } else { self.ty.0 })
    }
}

impl Datum {
    fn c_type(&self) -> String {
        match self {
            Self::Leaf(leaf) => leaf.ty.1.into(),
            Self::Struct { tag, .. } => format!("struct {tag}"),
        }
    }

    fn c_value(&self) -> String {
        let ty = self.c_type();
        match self {
            Self::Leaf(leaf) if leaf.ty.0 == "object" => format!("mw_from_integer({})", leaf.value),
            Self::Leaf(leaf) => format!("({ty}){}", leaf.value),
            Self::Struct { fields, .. } => {
                format!("({ty}){{{}}}", commas(fields.iter().map(Self::c_value)))
            }
        }
    }

    fn c_checks(&self, path: &str) -> String {
        match self {
            Self::Leaf(leaf) => format!("    {}({path}, {});\n", leaf.checker(), leaf.value),
            Self::Struct { fields, .. } => {
                (0..).zip(fields).map(|(n, it)| it.c_checks(&format!("{path}.f{n}"))).collect()
            }
        }
    }

    fn annotation(&self, named: bool) -> String {
        match self {
            Self::Leaf(leaf) if named => format!("{}: {}", leaf.local, leaf.ty.0),
            Self::Leaf(leaf) => leaf.ty.0.into(),
            Self::Struct { fields, .. } => {
                format!("{{{}}}", commas(fields.iter().map(|field| field.annotation(named))))
            }
        }
    }
}

impl Generator {
    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn leaf(&mut self, ty: Scalar) -> Datum {
        let word = self.random.random::<i64>() >> (64 - self.word.bits());
        let value = match ty.0 {
            "i8" => (word as i8).to_string(),
            "u8" => (word as u8).to_string(),
            "i16" => (word as i16).to_string(),
            "u16" => (word as u16).to_string(),
            "i32" => (word as i32).to_string(),
            "u32" => (word as u32).to_string(),
            "f32" => format!("{}.25", word as i16),
            "f64" => format!("{}.1", word as i32),
            "object" => (word >> 2).to_string(),
            _ => word.to_string(),
        };
        let sent = match ty {
            PROMOTED => format!("f32({value})"),
            _ if ty.0.starts_with(['i', 'u']) => word.to_string(),
            _ => value.clone(),
        };
        Datum::Leaf(Leaf { ty, local: self.name("%v"), value, sent })
    }

    fn datum(&mut self, depth: u32) -> Datum {
        if !self.random.random_bool([0.55, 0.15, 0.1, 0.0][depth as usize]) {
            let ty = *self.palette.choose(&mut self.random).unwrap();
            return self.leaf(ty);
        }
        let counts: &[_] =
            if depth == 0 { &[1, 1, 2, 2, 2, 2, 3, 3, 4, 5, 11] } else { &[1, 2, 3] };
        let count = *counts.choose(&mut self.random).unwrap();
        let fields: Vec<_> = (0..count).map(|_| self.datum(depth + 1)).collect();
        let members = (0..).zip(&fields).map(|(n, field)| format!("{} f{n}; ", field.c_type()));
        let tag = self.name("s");
        _ = writeln!(self.c, "struct {tag} {{ {}}};", members.collect::<String>());
        Datum::Struct { tag, fields }
    }

    /// A few types at a time, so that structs of like fields are common and registers run out.
    fn choose_palette(&mut self) {
        let counts = [(1, 0), (2, 0), (0, 1), (0, 3), (1, 1), (2, 1), (2, 2), (2, 5)];
        let (floats, integers) = *counts.choose(&mut self.random).unwrap();
        let mut pick = |from: &[Scalar]| *from.choose(&mut self.random).unwrap();
        self.palette = if floats == 1 { vec![pick(&FLOATS)] } else { FLOATS[..floats].to_vec() };
        self.palette.extend((0..integers).map(|_| pick(&INTEGERS)));
    }

    /// Adds `@case{n}`, which calls C and has C call the module.
    fn case(&mut self, n: usize) {
        self.choose_palette();
        let count = self.random.random_range(0..=12);
        let parameters: Vec<_> = (0..count).map(|_| self.datum(0)).collect();
        let result = self.random.random_bool(0.9).then(|| self.datum(0));
        let mut further = Vec::new();
        if count > 0 && self.random.random_bool(0.25) {
            for _ in 0..self.random.random_range(1..=12) {
                let ty = *[WORD, WORD, FLOATS[1], PROMOTED].choose(&mut self.random).unwrap();
                further.push(self.leaf(ty));
            }
        }
        self.checks += 2 * leaves(parameters.iter().chain(&result)).len() + further.len();
        self.write_c(n, &parameters, &further, result.as_ref());
        self.write_module(n, &parameters, &further, result.as_ref());
    }

    fn write_c(&mut self, n: usize, fixed: &[Datum], further: &[Datum], result: Option<&Datum>) {
        let c = &mut self.c;
        let returns = result.map_or("void".into(), Datum::c_type);
        let list = commas((0..).zip(fixed).map(|(i, it)| format!("{} p{i}", it.c_type())));
        let list = if list.is_empty() { "void" } else { &list };
        let dots = if further.is_empty() { "" } else { ", ..." };

        _ = writeln!(c, "{returns} in_c{n}({list}{dots}) {{");
        c.extend((0..).zip(fixed).map(|(i, it)| it.c_checks(&format!("p{i}"))));
        if !further.is_empty() {
            _ = writeln!(c, "    va_list rest;\n    va_start(rest, p{});", fixed.len() - 1);
            c.extend(
                further.iter().map(|it| it.c_checks(&format!("va_arg(rest, {})", it.c_type()))),
            );
            *c += "    va_end(rest);\n";
        }
        _ = writeln!(c, "    return {};\n}}", result.map(Datum::c_value).unwrap_or_default());

        _ = writeln!(c, "{returns} in_module{n}({list});\nvoid call_back{n}(void) {{");
        let call = format!("in_module{n}({})", commas(fixed.iter().map(Datum::c_value)));
        _ = match result {
            Some(result) => writeln!(c, "    {returns} r = {call};\n{}}}", result.c_checks("r")),
            None => writeln!(c, "    {call};\n}}"),
        };
    }

    fn write_module(
        &mut self,
        n: usize,
        fixed: &[Datum],
        further: &[Datum],
        result: Option<&Datum>,
    ) {
        let arrow = result.map(|it| format!(" -> {}", it.annotation(false))).unwrap_or_default();
        let [types, named] = [false, true].map(|it| commas(fixed.iter().map(|d| d.annotation(it))));
        let dots = if further.is_empty() { "" } else { ", ..." };
        let check =
            |leaf: &Leaf| format!("  call @{}({}, {})\n", leaf.checker(), leaf.local, leaf.value);
        let text = &mut self.module;

        _ = writeln!(text, "export func @in_module{n}({named}){arrow} {{");
        text.extend(leaves(fixed).into_iter().map(check));
        let results = send(text, leaves(result));
        _ = writeln!(text, "  return {results}\n}}");

        _ = writeln!(text, "extern func @in_c{n}({types}{dots}){arrow}");
        _ = writeln!(text, "extern func @call_back{n}()\nfunc @case{n}() {{");
        _ = writeln!(text, "  call @begin(\"in_c{n}({types}{dots}){arrow}\")");
        let arguments = send(text, leaves(fixed.iter().chain(further)));
        let names = commas(leaves(result).iter().map(|leaf| leaf.local.clone()));
        let equals = if names.is_empty() { "" } else { " = " };
        _ = writeln!(text, "  {names}{equals}call @in_c{n}({arguments})");
        text.extend(leaves(result).into_iter().map(check));
        _ = writeln!(text, "  call @begin(\"in_module{n}({types}){arrow}\")");
        _ = writeln!(text, "  call @call_back{n}()\n  return\n}}");
    }
}

/// The operands for `leaves`, after the instructions that they need.
fn send(text: &mut String, leaves: Vec<&Leaf>) -> String {
    commas(leaves.into_iter().map(|leaf| {
        if leaf.ty.0 != "pointer" {
            return leaf.sent.clone();
        }
        _ = writeln!(text, "  {} = cast-raw-as-pointer {}", leaf.local, leaf.sent);
        leaf.local.clone()
    }))
}

fn generate(seed: u64, word: WordSize) -> Generator {
    let mut generator = Generator {
        random: SmallRng::seed_from_u64(seed),
        word,
        palette: Vec::new(),
        names: 0,
        checks: 0,
        c: C_START.into(),
        module: MODULE_START.into(),
    };
    (0..SIGNATURES).for_each(|n| generator.case(n));
    let calls: String = (0..SIGNATURES).map(|n| format!("  call @case{n}()\n")).collect();
    _ = writeln!(generator.module, "export func @main() {{\n{calls}  call @report()\n  return\n}}");
    generator
}

/// `MILKWOOD_ABI_ROUNDS` asks for more seeds.
#[test]
fn both_sides_agree_on_random_signatures() {
    let rounds = env::var("MILKWOOD_ABI_ROUNDS").map_or(1, |count| count.parse().unwrap());
    let folder = tempfile::tempdir().unwrap();
    let c_file = folder.path().join("other-side.c");
    for (seed, level) in (0..LEVELS.len() as u64 * rounds).zip(LEVELS.into_iter().cycle()) {
        for runner in Runner::selected() {
            let Generator { c, module, checks, .. } = generate(seed, runner.target().word_size());
            fs::write(&c_file, c).unwrap();
            // The printer's text is what runs, so it is tested too.
            let module =
                Module::parse("signatures.mw", &module).unwrap_or_else(|it| panic!("{it}"));
            let source = Source::new("printed.mw", module.to_string());
            let source = Source { links: vec![c_file.clone()], ..source };
            let outcome = runner.prepare(&source, level).and_then(|it| it.run(&Setup::default()));
            let outcome = outcome.unwrap_or_else(|error| panic!("{runner}, seed {seed}: {error}"));
            let has_passed = outcome.output == format!("{checks} passed\n");
            assert!(has_passed && outcome.status.success(), "{runner}, seed {seed}: {outcome}");
        }
    }
}
