use milkwood::Module;

const EVERYTHING: &str = include_str!("everything.mw");

#[test]
fn every_construct_prints_as_it_was_written() {
    let module = Module::parse("everything.mw", EVERYTHING).unwrap_or_else(|e| panic!("{e}"));
    assert_eq!(module.to_string(), EVERYTHING);
}
