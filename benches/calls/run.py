#!/usr/bin/env python3
"""Times open generic calls, exits and plain calls beside SBCL and C, and prints the ratios.

Each build reports the CPU time of its kernel alone. The builds take turns, and the best time of
each counts.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from timing import CLANG, ROOT, Command, measure, output  # noqa: E402


class Case(NamedTuple):
    kernel: str
    arguments: tuple[int, int]
    # The most that its time may be, over SBCL's.
    goal: float | None = None
    # In this build, methods with specialisers of their own hide from the optimiser, so calls use
    # the cache, and fib and tak are not inlined.
    cached: bool = False


GENERIC = {
    "1 class": Case("dispatch_one", (50_000_000, 1), 0.5),
    "4 classes": Case("dispatch_one", (50_000_000, 4), 0.5),
    "50 classes": Case("dispatch_one", (50_000_000, 50), 0.5),
    "4 by 4": Case("dispatch_two", (50_000_000, 4), 0.5),
}
CASES = {
    **{f"generic, {name}": case for name, case in GENERIC.items()},
    **{f"cached, {name}": case._replace(cached=True) for name, case in GENERIC.items()},
    "block, no exit": Case("blocks", (20_000_000, 0), 1.0),
    "exit, 1 frame": Case("exits", (10_000_000, 1), 1.0),
    "exit, 10 frames": Case("exits", (5_000_000, 10), 1.0),
    "exit, 100 frames": Case("exits", (500_000, 100), 1.0),
    "fib, known callee": Case("fib", (38, 0)),
    "tak, known callee": Case("tak", (11, 0)),
    "fib, not inlined": Case("fib", (38, 0), cached=True),
    "tak, not inlined": Case("tak", (11, 0), cached=True),
    "fib, unknown callee": Case("unknown_fib", (36, 0)),
    "tak, unknown callee": Case("unknown_tak", (11, 0)),
}


def module_text(cached: bool) -> str:
    text = (HERE / "calls.mw").read_text()
    classes, pairs = range(50), [(i, j) for i in range(4) for j in range(4)]
    return "\n".join(
        [
            text.replace("func @direct-", "noinline func @direct-") if cached else text,
            *(f"class <c{i}>" for i in classes),
            *(f"func @one-{i}(%x: <c{i}>) -> object {{ tail call @biased({i}) }}" for i in classes),
            *(
                f"func @two-{i}-{j}(%x: <c{i}>, %y: <c{j}>) -> object {{\n"
                f"  tail call @biased({4 * i + j})\n}}"
                for i, j in pairs
            ),
            f"const @one-types = {'#[<string>]' if cached else '#f'}",
            f"const @two-types = {'#[<string>, <object>]' if cached else '#f'}",
            f"const @classes = #[{', '.join(f'<c{i}>' for i in classes)}]",
            f"generic @one(object) {{ {', '.join(f'@one-{i}' for i in classes)} }}",
            f"generic @two(object, object) {{ {', '.join(f'@two-{i}-{j}' for i, j in pairs)} }}\n",
        ]
    )


def build(milkwood: Path, folder: Path) -> dict[str, Command]:
    """Builds everything, and returns the command that runs each peer."""
    module, fasl, harness = folder / "calls.mw", folder / "calls.fasl", HERE / "harness.c"
    for name in ("milkwood", "cached"):
        module.write_text(module_text(cached=name == "cached"))
        output([milkwood, "build", module, harness, "-o", folder / name])
    output([CLANG, "-O2", HERE / "calls.c", harness, "-o", folder / "c"])
    sbcl = os.environ.get("SBCL") or "sbcl"
    compile_file = "(compile-file (second *posix-argv*) :output-file (third *posix-argv*))"
    script = folder / "compile.lisp"
    script.write_text(compile_file)
    output([sbcl, "--script", script, HERE / "calls.lisp", fasl])
    return {"SBCL": [sbcl, "--script", fasl], "C": [folder / "c"]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--milkwood", type=Path, default=ROOT / "target/release/milkwood")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", default="", help="time just the cases whose names contain this")
    arguments = parser.parse_args()

    print(f"{'':22}{'ms':>8}{'over SBCL':>12}{'goal':>6}{'over C':>9}")
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        builds = build(arguments.milkwood, Path(folder))
        for name, case in CASES.items():
            if arguments.only not in name:
                continue
            builds["milkwood"] = [Path(folder) / ("cached" if case.cached else "milkwood")]
            given = [case.kernel, *map(str, case.arguments)]
            times = measure({who: [*run, *given] for who, run in builds.items()}, arguments.rounds)
            ours = times["milkwood"]
            ratios = f"{ours / times['SBCL']:12.2f}{case.goal or '':>6}{ours / times['C']:9.2f}"
            print(f"{name:22}{ours * 1000:8.1f}{ratios}", flush=True)
            missed |= case.goal is not None and ours / times["SBCL"] > case.goal
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
