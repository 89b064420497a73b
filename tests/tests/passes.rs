//! Each pass has a file test under its name, and a snapshot of that module before and after it.

use milkwood::{Emit, Level, Module, Options, Target};
use std::{fs, path::Path};

fn dump_after(module: &Module, pass: &str) -> String {
    let options = Options::new(Target::X86_64_LINUX, Level::O2);
    let compilation = module.compile(&Options { dump_after: Some(pass.into()), ..options });
    compilation.unwrap_or_else(|error| panic!("{error}")).dumps().concat()
}

#[test]
fn each_pass_changes_its_module_as_recorded() {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path("../../snapshots/passes");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let mut previous = None;
    // Only a huge function shows that one, as in files/huge.rs.
    for pass in Level::O2.passes().filter(|&pass| pass != "outline") {
        let name = format!("files/passes/{pass}.mw");
        let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(&name));
        let module = Module::parse(&name, &text.expect(&name)).unwrap();
        let before = previous.map_or(module.to_string(), |earlier| dump_after(&module, earlier));
        let after = dump_after(&module, pass);
        assert_ne!(before, after, "`{pass}` does nothing to {name}");
        settings.bind(|| {
            insta::assert_snapshot!(pass, format!("; Before\n{before}\n; After\n{after}"))
        });
        previous = Some(pass);
    }
}

#[test]
fn a_ring_of_small_functions_grows_in_proportion() {
    const COUNT: usize = 25;
    let function = |i: usize| {
        let [a, b, c] = [1, 11, 17].map(|step| (i + 1) * step % COUNT);
        format!(
            "export func @f{i}(%n: word) -> word {{
            entry:
              switch %n, 0: base, else: step
            base:
              return 1
            step:
              %less = machine-word-subtract %n, 1
              %x = call @f{a}(%less)
              %y = call @f{b}(%x)
              %z = call @f{c}(%y)
              return %z
            }}\n"
        )
    };
    let text: String = (0..COUNT).map(function).collect();
    let compilation = Module::parse("ring.mw", &text).unwrap().compile(&Options::default());
    let lines = compilation.unwrap().text(Emit::Ir).unwrap().lines().count();
    assert!(lines < 12 * text.lines().count(), "it has grown to {lines} lines");
}

#[test]
fn an_outlined_part_has_no_more_results_than_a_function_may() {
    let values = |call| Vec::from_iter((0..115).map(|it| format!("%v{call}-{it}"))).join(", ");
    let made: String = (0..600).map(|it| format!("{} = call @many(#[])\n", values(it))).collect();
    let used: String = (0..600).map(|it| format!("invoke @many({})\n", values(it))).collect();
    let padding = "call @unknown()\n".repeat(1200);
    let text = format!(
        "extern func @unknown() -> object
         noinline func @many(...%all) -> values {{
           keep-alive %all
           %vector = call @unknown()
           %values: values = spread %vector
           return %values
         }}
         export func @huge() {{
           {padding}{made}{padding}{used}return
         }}"
    );
    let options = Options { verify_each: false, ..Default::default() };
    let module = Module::parse("many.mw", &text).unwrap();
    let text = module.compile(&options).unwrap().text(Emit::Ir).unwrap();
    assert!(text.contains("func @huge#"), "nothing was outlined");
    Module::parse("optimised.mw", &text).unwrap().verify().unwrap();
}
