//! Tests that drive the runtime as generated code does.
