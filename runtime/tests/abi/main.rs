//! Drives the runtime through its C interface, as generated code does.

mod classes;
mod collector;
mod dispatch;
mod errors;
mod graph;
mod world;

#[test]
fn the_header_declares_the_root_functions_and_nothing_that_is_missing() {
    let prototypes =
        include_str!("../../include/milkwood.h").lines().filter(|line| line.ends_with(");"));
    let declared: Vec<_> =
        prototypes.filter_map(|line| line.split('(').next()?.rsplit([' ', '*']).next()).collect();
    let exported = milkwood_runtime::exports().map(|(name, _)| name);
    assert_eq!(declared, exported.filter(|name| name.starts_with("mw_root_")).collect::<Vec<_>>());
}
