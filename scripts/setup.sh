#!/bin/bash
# Installs what milkwood needs on Debian, and says so first. Does nothing if all is there.
#
#   scripts/setup.sh host   enough to build the compiler and make programs for this machine
#   scripts/setup.sh all    the other targets too, and what the tests use
set -euo pipefail
cd "$(dirname "$0")/.."

llvm=22

fail() {
  echo "setup: $*" >&2
  exit 1
}

install_packages() {
  local package missing=() root=()
  if ! command -v dpkg-query >/dev/null; then
    echo "setup: this is not Debian; assuming that you have its equivalents of: $*"
    return
  fi
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  echo "setup: installing with apt-get: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "there is no sudo; as root, run: apt-get install ${missing[*]}"
    root=(sudo)
  fi
  # One unreachable source need not stop the installation.
  "${root[@]}" apt-get update -qq || true
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

install_cross_packages() {
  local architecture own gcc packages=(qemu-user)
  own=$(dpkg --print-architecture 2>/dev/null || true)
  gcc=$(gcc -dumpversion)
  for architecture in amd64 i386 arm64 armhf riscv64; do
    [[ $architecture == "$own" ]] ||
      packages+=("libc6-dev-$architecture-cross" "libgcc-${gcc%%.*}-dev-$architecture-cross")
  done
  install_packages "${packages[@]}"
}

install_components() {
  local component
  for component in rustfmt:fmt clippy:clippy; do
    cargo "${component#*:}" --version >/dev/null 2>&1 && continue
    echo "setup: installing with rustup: ${component%:*}"
    rustup component add "${component%:*}"
  done
}

install_python_tools() {
  local wanted=scripts/python-tools.txt folder=target/python-tools
  # Its scripts name their interpreter by its full path, so they fail once the checkout has moved.
  cmp -s $wanted $folder/installed.txt && $folder/bin/mypy --version &>/dev/null && return
  echo "setup: installing with pip into $folder: $(xargs <$wanted)"
  python3 -m venv --clear $folder
  $folder/bin/pip install -q --disable-pip-version-check -r $wanted
  cp $wanted $folder/installed.txt
}

command -v cargo >/dev/null || fail "cargo is not on the PATH; install Rust first"
[[ ${1-} == host || ${1-} == all ]] || fail "usage: scripts/setup.sh host|all"

install_packages gcc libc6-dev libzstd-dev zlib1g-dev \
  "llvm-$llvm-dev" "libpolly-$llvm-dev" "clang-$llvm" "lld-$llvm"
if [[ $1 == all ]]; then
  install_packages g++ gdb git python3 python3-venv
  install_cross_packages
  install_components
  install_python_tools
  scripts/rust-targets.sh
fi
