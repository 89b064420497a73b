#!/bin/bash
# Checks that the crate and both commands build from pure Rust, and that their code runs.
set -euo pipefail
cd "$(dirname "$0")/.."

crates=$(cargo tree --locked --no-default-features -p milkwood-cli -p mwdylan -e normal,build --prefix none)
if grep -E '^(cc|llvm-sys) ' <<<"$crates"; then
  echo "the build without LLVM depends on the above" >&2
  exit 1
fi

# The whole workspace has the same dependencies as in the other tests, so those are built already.
workspace=(--locked --no-default-features --workspace)
cargo clippy "${workspace[@]}" -- -D warnings

# These tests are too short to repay optimising the compiler.
run_tests() {
  cargo test "${workspace[@]}" --config=profile.test.package.{milkwood,mwdylan}.opt-level=0 "$@"
}
run_tests --test without_llvm
DYLAN_TEST=features/conditions run_tests --test programs -- jit repl x86_64 aarch64 riscv64
