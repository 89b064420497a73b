#!/bin/bash
# Gets Rust's `core` and `alloc` for the given triples, by default for all five targets: the back
# end's build compiles the runtime with them.
#
# rustup is asked first. Where it cannot add a target, the libraries are built from Rust's source
# into a sysroot of their own, which backend/build.rs looks in.
set -euo pipefail
cd "$(dirname "$0")/.."

rustc=${RUSTC:-rustc}
version=$("$rustc" --version | cut -d' ' -f2)
toolchain=$("$rustc" --print sysroot)
# rustc reads only libraries that have its whole version line, commit and vendor included.
compiler=$("$rustc" --version | grep -o '[A-Za-z0-9.]\+' | paste -sd-)
sysroot=${MILKWOOD_RUST_SYSROOT:-$HOME/.cache/milkwood/$compiler}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

has_library() {
  compgen -G "$1/lib/rustlib/$2/lib/liballoc-*.rlib" >/dev/null
}

# Sets `library` to the folder with the source of this very version.
find_source() {
  local conda
  library=$toolchain/lib/rustlib/src/rust/library
  [[ -d $library ]] && return
  conda=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "setup: rustup cannot add $1; install micromamba, so that Rust's source can be fetched" >&2
    exit 1
  }
  echo "setup: fetching rust-src $version from conda-forge"
  "$conda" create -q -y -p "$work/source" --override-channels -c conda-forge --no-deps "rust-src=$version"
  library=$work/source/lib/rustlib/src/rust/library
}

build_library() {
  local built=$work/target/$1/release/deps folder=$sysroot/lib/rustlib/$1
  echo "setup: building core and alloc for $1 into $sysroot"
  RUSTC_BOOTSTRAP=1 RUSTFLAGS='-Zforce-unstable-if-unmarked -Cpanic=abort -Cembed-bitcode=yes' \
    cargo build -q --release --manifest-path "$library/Cargo.toml" --target-dir "$work/target" \
    -p alloc -p compiler_builtins --target "$1"
  # An interrupted copy must not pass for a whole one.
  rm -rf "$folder"
  mkdir -p "$folder/partial"
  cp "$built"/*.rlib "$built"/*.rmeta "$folder/partial"
  mv "$folder/partial" "$folder/lib"
  # Cargo cannot watch a sysroot that did not exist when the build script last ran.
  touch backend/build.rs
}

(($#)) || set -- $(grep -o '[a-z0-9_]*-unknown-linux-[a-z]*' backend/src/driver/link/rust_targets.rs)
library=
for target; do
  has_library "$toolchain" "$target" || has_library "$sysroot" "$target" && continue
  if [[ -z $library ]]; then
    echo "setup: installing with rustup: $target"
    rustup target add "$target" && continue
    find_source "$target"
  fi
  build_library "$target"
done
