//! The text form and the verifier.

mod printing;
