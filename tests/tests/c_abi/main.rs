//! The boundary with C: conventions, libraries and headers.

mod libraries;
mod mistakes;
mod other_systems;
mod signatures;
