//! Structs where there can be none.

use milkwood::{Jit, Module, Options, Parameter, Signature, Type::F64};

#[test]
fn the_text_is_refused_at_the_mistake() {
    let deep = format!("extern func @f({}u8{})", "{".repeat(101), "}".repeat(101));
    for (text, expected) in [
        ("extern func @f({})", "1:16: error: a C struct has at least one field"),
        ("extern func @f({u8, ...})", "1:21: error: expected a type"),
        ("extern func @f() -> {u8}, u8", "it cannot have several results"),
        (
            "func @f({%x: f64}) { return }",
            "only an exported or external function passes a C struct",
        ),
        ("generic @g({object})", "only an exported or external function passes a C struct"),
        (&deep, "1:116: error: structs nest at most 100 deep"),
    ] {
        let error = Module::parse("t.mw", text).and_then(|module| module.verify()).unwrap_err();
        assert!(error.to_string().contains(expected), "{text}: {error}");
    }
}

#[test]
fn part_of_a_struct_is_refused() {
    let point = Parameter::c_struct([F64; 2]);
    for (parameters, results) in [(&point[..1], &point[..]), (&point[..], &point[1..])] {
        let mut module = Module::new();
        module.c_function("f", Signature::new(parameters.to_vec(), results.to_vec()));
        assert!(module.verify().unwrap_err().to_string().contains("a C struct is incomplete"));
    }
}

#[test]
fn the_jit_does_not_take_a_struct_for_its_fields() {
    let text = "export func @first({%x: f32, %y: f32}) -> f32 { return %x }";
    let jit = Jit::new();
    jit.load(&Module::parse("t.mw", text).unwrap().compile(&Options::default()).unwrap()).unwrap();
    let error = jit.function::<fn(f32, f32) -> f32>("first").unwrap_err().to_string();
    assert!(error.contains("float first(struct mw_f32_f32)"), "{error}");
}
