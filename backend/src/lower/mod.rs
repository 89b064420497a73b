//! From the IR to LLVM IR.
