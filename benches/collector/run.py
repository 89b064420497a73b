#!/usr/bin/env python3
"""Measures the collector, and prints each figure as a ratio within this run."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
TREES = ROOT / "benches/suite/binary-trees/binary-trees"
CLANG = os.environ.get("MILKWOOD_CLANG", "clang-22")
SBCL = os.environ.get("SBCL") or "sbcl"
MIB = 1 << 20

Command = list[str | Path | int]


@dataclass
class Run:
    seconds: float
    peak_bytes: int
    output: str
    statistics: str

    def reports(self) -> list[tuple[float, int]]:
        """The CPU seconds and resident bytes at each of churn's reports."""
        return [(float(t), int(size)) for t, size in map(str.split, self.output.splitlines())]

    def steady_seconds(self) -> float:
        return self.reports()[-1][0] - self.reports()[0][0]

    def minor_microseconds(self) -> tuple[int, int]:
        """How many minor collections there were, and their total time."""
        found = re.search(r"minor collections: (\d+) in (\d+) us", self.statistics)
        assert found, self.statistics
        return int(found[1]), int(found[2])

    def longest_pause(self) -> float:
        found = re.search(r"longest pause: (\d+) us", self.statistics)
        assert found, self.statistics
        return int(found[1]) / 1e6


def run(command: Command, stdin: str = "") -> Run:
    with (
        tempfile.TemporaryFile("w+") as given,
        tempfile.TemporaryFile("w+") as out,
        tempfile.TemporaryFile("w+") as errors,
    ):
        given.write(stdin)
        given.seek(0)
        environment = os.environ | {"MILKWOOD_STATS": "1"}
        words = list(map(str, command))
        child = subprocess.Popen(words, stdin=given, stdout=out, stderr=errors, env=environment)
        _, status, usage = os.wait4(child.pid, 0)
        out.seek(0)
        errors.seek(0)
        if status != 0:
            sys.exit(f"{' '.join(words)} failed:\n{errors.read()}")
        seconds = usage.ru_utime + usage.ru_stime
        return Run(seconds, usage.ru_maxrss * 1024, out.read(), errors.read())


def fastest(commands: list[Command], rounds: int) -> list[Run]:
    """The commands take turns, and the run of each with the least CPU time counts."""
    runs = [[run(command) for command in commands] for _ in range(rounds)]
    return [min(column, key=lambda one: one.seconds) for column in zip(*runs, strict=True)]


def show(what: str, ours: float, base: float, unit: str) -> None:
    print(f"{what:58}{ours / base:6.2f}   {ours:.4g} / {base:.4g} {unit}", flush=True)


def trees(folder: Path, rounds: int) -> None:
    chez: Command = [shutil.which("chezscheme") or "scheme", "--optimize-level", 2]
    compiled = folder / "trees.so"
    run([*chez, "-q"], f'(compile-program "{TREES}.ss" "{compiled}")')
    ours, theirs = fastest([[folder / "trees", 18, 90], [*chez, "--program", compiled]], rounds)
    if ours.output != theirs.output:
        sys.exit(f"binary trees printed\n{ours.output}instead of\n{theirs.output}")
    show("binary trees over Chez Scheme, CPU time", ours.seconds, theirs.seconds, "s")
    peaks = ours.peak_bytes / MIB, theirs.peak_bytes / MIB
    show("binary trees over Chez Scheme, peak memory", *peaks, "MiB")


def scaling(folder: Path, rounds: int) -> None:
    steps = 400_000_000
    for every in (10_000, 100):
        commands: list[Command] = [[folder / "churn", n, steps, every, 0] for n in (10**7, 10**6)]
        large, small = (one.steady_seconds() * 1e9 / steps for one in fastest(commands, rounds))
        show(f"time per object, 400 over 40 MB live, 1 in {every} kept", large, small, "ns")


def minor(folder: Path, rounds: int) -> None:
    def microseconds(slots: int) -> float:
        # A short run's collections are those of filling the table, and are taken away.
        commands: list[Command] = [[folder / "churn", slots, n, 10**9, 0] for n in (10**8, 10**9)]
        short, long = (one.minor_microseconds() for one in fastest(commands, rounds))
        return (long[1] - short[1]) / (long[0] - short[0])

    show(
        "minor collection, 4 MB over 40 KB of old objects",
        microseconds(10**5),
        microseconds(1000),
        "us",
    )


def pauses(folder: Path, mwdylan: Path, live_mib: int) -> None:
    run([mwdylan, "build", HERE / "pauses.dylan", "-o", folder / "pauses"])
    room = 6 * live_mib + 1024
    peers: dict[str, Command] = {
        "SBCL": [SBCL, "--dynamic-space-size", room, "--script", HERE / "pauses.lisp"],
        "Node": ["node", f"--max-old-space-size={room}", HERE / "pauses.js"],
    }
    for shape in ("trees", "vector"):
        ours = run([folder / "pauses", shape, live_mib])
        for peer, command in peers.items():
            theirs = run([*command, shape, live_mib])
            if ours.output != theirs.output:
                sys.exit(f"{shape} printed\n{ours.output}instead of\n{theirs.output}")
            what = f"{live_mib} MiB of {shape} over {peer}"
            show(f"{what}, longest pause", ours.longest_pause(), theirs.longest_pause(), "s")
            show(f"{what}, CPU time", ours.seconds, theirs.seconds, "s")


def footprint(folder: Path, seconds: float) -> None:
    trial = 20_000_000
    pace = trial / run([folder / "churn", 200_000, trial, 20, 1]).steady_seconds()
    sizes = [
        size / MIB
        for _, size in run([folder / "churn", 200_000, int(pace * seconds), 20, 1]).reports()
    ]
    show(
        f"footprint in {seconds:g} s of churn, second half over first",
        max(sizes[6:]),
        max(sizes[:6]),
        "MiB",
    )


def start_up(folder: Path) -> None:
    source = folder / "hello.c"
    source.write_text('#include <stdio.h>\nint main(void) { puts("Hello"); }\n')
    run([CLANG, "-O2", "-fuse-ld=lld", source, "-o", folder / "hello-c"])
    run(["strip", folder / "hello"])

    def microseconds(program: Path) -> float:
        quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
        began = time.perf_counter()
        os.waitpid(os.posix_spawn(program, (program,), {}, file_actions=quiet), 0)
        return (time.perf_counter() - began) * 1e6

    times = [[microseconds(folder / name) for name in ("hello", "hello-c")] for _ in range(500)]
    ours, theirs = (sorted(column)[len(column) // 2] for column in zip(*times, strict=True))
    show("start-up over C, median", ours, theirs, "us")
    show("stripped size over the limit", (folder / "hello").stat().st_size / 1000, 200, "KB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--milkwood", type=Path, default=ROOT / "target/release/milkwood")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--churn-seconds", type=float, default=60)
    parser.add_argument("--live-mib", type=int, default=2048, help="for the pauses")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for program in ("trees", "churn", "hello"):
            support = [] if program == "hello" else [HERE / "support.c"]
            source = HERE / f"{program}.mw"
            run([arguments.milkwood, "build", source, *support, "-o", folder / program])
        trees(folder, arguments.rounds)
        scaling(folder, arguments.rounds)
        minor(folder, arguments.rounds)
        pauses(folder, arguments.milkwood.with_name("mwdylan"), arguments.live_mib)
        footprint(folder, arguments.churn_seconds)
        start_up(folder)


if __name__ == "__main__":
    main()
