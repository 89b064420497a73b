#!/usr/bin/env python3
"""Measures threads and coroutines, and prints each figure as a ratio within this run."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
SBCL = os.environ.get("SBCL") or "sbcl"
PAIR_BYTES = 32

Command = list[str | Path | int]


def run(command: Command) -> subprocess.CompletedProcess[str]:
    environment = os.environ | {"MILKWOOD_STATS": "1"}
    words = list(map(str, command))
    outcome = subprocess.run(words, capture_output=True, text=True, env=environment, check=False)
    if outcome.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{outcome.stderr}")
    return outcome


def fastest(commands: list[Command], rounds: int) -> list[float]:
    """The least elapsed time of each. They take turns, and must print the same."""
    outputs = set()

    def seconds(command: Command) -> float:
        began = time.perf_counter()
        outputs.add(run(command).stdout)
        return time.perf_counter() - began

    times = [[seconds(command) for command in commands] for _ in range(rounds)]
    if len(outputs) != 1:
        sys.exit(f"the programs disagree: {outputs}")
    return [min(column) for column in zip(*times, strict=True)]


def show(what: str, ours: float, base: float, unit: str) -> None:
    print(f"{what:62}{ours / base:6.2f}   {ours:.4g} / {base:.4g} {unit}", flush=True)


def trees(folder: Path, mwdylan: Path, rounds: int) -> None:
    ours, source, fasl = folder / "trees", HERE / "trees.lisp", folder / "trees.fasl"
    run([mwdylan, "build", HERE / "trees.dylan", "-o", ours])
    form = f'(compile-file "{source}" :output-file "{fasl}" :block-compile t)'
    run([SBCL, "--non-interactive", "--eval", form])
    twice: Command = ["sh", "-c", '"$0" 1 > /dev/null & "$0" 1 && wait $!', ours]
    one, two, apart, sbcl = fastest(
        [[ours, 1], [ours, 2], twice, [SBCL, "--script", fasl, 2]], rounds
    )
    show("trees, two threads over one", two, one, "s")
    show("the machine's best: two processes at once over one by one", apart, 2 * one, "s")
    show("trees on two threads over SBCL", two, sbcl, "s")


def switches(folder: Path, milkwood: Path, rounds: int) -> None:
    trips, source = 50_000_000, HERE / "switch.mw"
    commands: dict[str, Command] = {
        "linked": [folder / "switch"],
        "shared heap": [folder / "switch-shared"],
        "LuaJIT": ["luajit", HERE / "switch.lua"],
    }
    support = ROOT / "benches/collector/support.c"
    run([milkwood, "build", source, support, "-o", folder / "switch"])
    run([milkwood, "build", source, support, "--shared-heap", "-o", folder / "switch-shared"])
    times = fastest([[*command, trips] for command in commands.values()], rounds)
    *ours, luajit = (seconds * 1e9 / (2 * trips) for seconds in times)
    for how, nanoseconds in zip(commands, ours, strict=False):
        show(f"a switch of coroutines over LuaJIT, {how}", nanoseconds, luajit, "ns")


def suspended(folder: Path, milkwood: Path, rounds: int) -> None:
    program, count = folder / "suspended", 100_000
    support = ROOT / "benches/collector/support.c"
    run([milkwood, "build", HERE / "suspended.mw", support, "-o", program])
    reports = run([program, count, 20_000, 0]).stdout.splitlines()
    before, after = (int(report.split()[1]) for report in reports[:2])
    show("resident memory per coroutine over the limit", (after - before) / count / 1024, 16, "KiB")

    def minor_collections(coroutines: int, steps: int) -> tuple[int, int]:
        statistics = run([program, coroutines, 0, steps]).stderr
        found = re.search(r"minor collections: (\d+) in (\d+) us", statistics)
        assert found, statistics
        return int(found[2]), int(found[1])

    def microseconds(coroutines: int) -> tuple[float, float]:
        """For each minor collection, and for each MiB that they have freed."""
        # A short run has the collections that first see the coroutines, and is taken away.
        few, many = 10**8, 10**9
        short, long = (
            min(minor_collections(coroutines, steps) for _ in range(rounds))
            for steps in (few, many)
        )
        spent = long[0] - short[0]
        return spent / (long[1] - short[1]), spent / ((many - few) * PAIR_BYTES / 2**20)

    pairs = zip(microseconds(count), microseconds(1), strict=True)
    for what, (ours, base) in zip(("collection", "MiB"), pairs, strict=True):
        show(f"minor collections, 100,000 suspended over one, per {what}", ours, base, "us")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--milkwood", type=Path, default=ROOT / "target/release/milkwood")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        trees(Path(name), arguments.milkwood.with_name("mwdylan"), arguments.rounds)
        switches(Path(name), arguments.milkwood, arguments.rounds)
        suspended(Path(name), arguments.milkwood, arguments.rounds)


if __name__ == "__main__":
    main()
