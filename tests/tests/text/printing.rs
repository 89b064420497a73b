use milkwood::Module;

const EVERYTHING: &str = include_str!("everything.mw");

#[test]
fn every_construct_prints_as_it_was_written() {
    let printed = Module::parse("everything.mw", EVERYTHING).unwrap_or_else(|e| panic!("{e}"));
    std::fs::write("/tmp/text-out.mw", printed.to_string()).unwrap();
    println!("{}", Module::parse("a.mw", "func @f() {\n\t%x = machine-word-ad 1, 2\n}").err().unwrap());
    assert!(printed.to_string() == EVERYTHING);
}
