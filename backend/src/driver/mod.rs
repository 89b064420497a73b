//! From a module to files, programs and code in memory.
