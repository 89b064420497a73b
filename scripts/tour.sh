#!/bin/bash
# Runs the examples with the release build. It needs nothing for other targets, but uses them.
set -euo pipefail
cd "$(dirname "$0")/.."

build=${CARGO_TARGET_DIR:-target}
PATH=$(cd "$build/release" && pwd):$PATH

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

show milkwood run examples/fibonacci.mw -- 35
show milkwood build examples/mandelbrot.mw examples/bmp.c -o "$build/mandelbrot"
show "$build/mandelbrot" "$build/mandelbrot.bmp"
echo "The picture is in $build/mandelbrot.bmp."
show mwdylan run examples/shapes.dylan

if reason=$(mwdylan run examples/shapes.dylan --target i686-linux-gnu -O0 2>&1 >/dev/null); then
  show mwdylan run examples/shapes.dylan --target i686-linux-gnu
elif [[ $reason == "error: cannot find "* ]]; then
  printf '\nNo 32-bit run: %s\n`make test` sets up every target.\n' "${reason#error: }"
else
  echo "$reason" >&2
  exit 1
fi
