//! Drives the runtime through its C interface, as generated code does.

mod addresses;
mod classes;
mod collector;
mod dispatch;
mod ephemerons;
mod errors;
mod graph;
mod header;
mod world;
