#!/usr/bin/env python3
"""Times the compiler, and prints each ratio beside its goal. docs/compile-speed.md has the method.

Needs `cargo build --release -p mwdylan -p milkwood-cli --bins --examples`, and for `fibonacci` a
Python that has llvmlite.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from programs import program, ring  # noqa: E402
from timing import CLANG, ROOT, Command, output  # noqa: E402

# The larger of each shape's two sizes. A class has at most 1,000 ancestors.
SIZES = {
    "functions": 3000,
    "huge": 3000,
    "hierarchy": 990,
    "ladder": 990,
    "methods": 3000,
    "constant": 100_000,
}
RING_LINKS = 100_000
# How often each side times Fibonacci. The least of its medians counts.
TURNS = 25
# How often the generated program's loops go round when its code is timed.
BUSY_SEED = 30_000


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s ({self.cpu_seconds:.3f} s of CPU, {self.megabytes:.0f} MB)"


def cost(*commands: Command) -> Cost:
    """Of running the commands one after the other."""
    start, cpu_seconds, kilobytes = time.perf_counter(), 0.0, 0
    for command in commands:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{command} failed")
        cpu_seconds += usage.ru_utime + usage.ru_stime
        kilobytes = max(kilobytes, usage.ru_maxrss)
    return Cost(time.perf_counter() - start, cpu_seconds, kilobytes / 1024)


def best(rounds: int, **contestants: list[Command]) -> list[Cost]:
    """They take turns, and the quickest run of each counts."""
    runs = [[cost(*commands) for commands in contestants.values()] for _ in range(rounds)]
    costs = [min(column, key=lambda it: it.seconds) for column in zip(*runs, strict=True)]
    for name, each in zip(contestants, costs, strict=True):
        print(f"  {name:12}{each}", flush=True)
    return costs


def judge(what: str, ratio: float, goal: float) -> bool:
    print(f"  {what}: {ratio:.2f} (goal: at most {goal:.2f}){'' if ratio <= goal else '  MISSED'}")
    return ratio <= goal


class Benchmarks:
    """Each runs in a scratch folder, and returns whether its goals were met."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.mwdylan: Path = arguments.release.resolve() / "mwdylan"
        self.time_fibonacci: Path = arguments.release.resolve() / "examples/time-fibonacci"

    def build(self, text: str, name: str, *options: str) -> Command:
        Path(f"{name}.dylan").write_text(text)
        return [self.mwdylan, "build", f"{name}.dylan", "-o", name, *options]

    def pipeline(self) -> bool:
        text = program("mixed", 3000).replace("size + 3", f"size + {BUSY_SEED}")

        def through_clang(name: str, level: str) -> list[Command]:
            lower = self.build(text, f"{name}.ll", "--emit=lowered", level)
            return [lower, [CLANG, "-O2", "-fPIC", "-w", "-c", f"{name}.ll", "-o", f"{name}.o"]]

        ours, quick, naive, usual = best(
            self.arguments.rounds,
            O2=[self.build(text, "ours.o", "--emit=obj")],
            O0=[self.build(text, "quick.o", "--emit=obj", "-O0")],
            O0_clang=through_clang("naive", "-O0"),
            O2_clang=through_clang("usual", "-O2"),
        )
        Path("empty.mw").write_text("")
        names = ("ours", "naive", "usual")
        for name in names:
            output(
                [self.mwdylan.with_name("milkwood"), "build", "empty.mw", f"{name}.o", "-o", name]
            )
        if len({output([f"./{name}"]) for name in names}) != 1:
            sys.exit("the programs disagree")
        runs: dict[str, list[Command]] = {name: [[f"./{name}"]] for name in names}
        our_code, naive_code, usual_code = (it.cpu_seconds for it in best(7, **runs))
        return all(
            [
                judge("-O2 over clang on our -O0 IR", ours.seconds / naive.seconds, 1 / 2),
                judge("our code over clang's from our -O0 IR", our_code / naive_code, 1),
                judge("-O2 over clang on our -O2 IR", ours.seconds / usual.seconds, 1 / 2),
                judge("our code over clang's from our -O2 IR", our_code / usual_code, 1),
                judge("-O0 over -O2", quick.seconds / ours.seconds, 1 / 3),
            ]
        )

    def scaling(self) -> bool:
        verdicts = []
        for shape in self.arguments.shape or SIZES:
            size = SIZES[shape]
            print(f" {shape}, {size // 10} and {size}")
            builds = {
                name: [self.build(program(shape, count), name, "--emit=obj")]
                for name, count in (("small", size // 10), ("large", size))
            }
            small, large = best(self.arguments.rounds, **builds)
            verdicts.append(judge("CPU time", large.cpu_seconds / small.cpu_seconds, 12))
            verdicts.append(judge("memory", large.megabytes / small.megabytes, 12))
        return all(verdicts)

    def ring(self) -> bool:
        builds: dict[str, list[Command]] = {}
        for times in (1, 2, 4):
            Path(f"{times}.mw").write_text(ring(times * RING_LINKS))
            command = ["build", f"{times}.mw", "--emit=obj", "-o", "ring.o"]
            builds[f"{times * RING_LINKS:,}"] = [[self.mwdylan.with_name("milkwood"), *command]]
        once, twice, four_times = (it.cpu_seconds for it in best(3, **builds))
        return all([judge("twice", twice / once, 2.4), judge("four times", four_times / once, 4.8)])

    def hello(self) -> bool:
        Path("hello.dylan").write_text('format-out("Hello, world!\\n");\n')
        Path("hello.c").write_text(
            '#include <stdio.h>\nint main(void) { puts("Hello, world!"); }\n'
        )
        ours, usual = best(
            20,
            mwdylan=[[self.mwdylan, "run", "hello.dylan"]],
            clang=[[CLANG, "hello.c", "-o", "hello"], ["./hello"]],
        )
        return judge("mwdylan over clang", ours.seconds / usual.seconds, 1)

    def fibonacci(self) -> bool:
        def ratio(level: str, setting: str, *levels: str) -> float:
            peer: Command = [self.arguments.python, HERE / "fibonacci.py", *levels]
            commands: list[Command] = [[self.time_fibonacci, level], peer]
            turns = [[float(output(command)) for command in commands] for _ in range(TURNS)]
            ours, theirs = (min(turn[index] for turn in turns) for index in (0, 1))
            print(f"  milkwood {level} {ours:.2f} ms, llvmlite with {setting} {theirs:.2f} ms")
            return ours / theirs

        # Left to its defaults, llvmlite runs no passes on the IR but optimises the machine code.
        quick = judge("unoptimised", ratio("-O0", "its defaults", "0", "2"), 1 / 2)
        print(f"  with no optimisation of machine code: {ratio('-O0', 'opt=0', '0', '0'):.2f}")
        print(f"  optimised: {ratio('-O2', 'level 2', '2', '2'):.2f}")
        return quick


def main() -> int:
    names = ["pipeline", "scaling", "ring", "hello", "fibonacci"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=names, action="append", help="run just this benchmark")
    parser.add_argument("--shape", choices=SIZES, action="append", help="scale just this shape")
    parser.add_argument("--rounds", type=int, default=1, help="of the long builds")
    parser.add_argument("--release", type=Path, default=ROOT / "target/release")
    parser.add_argument(
        "--python", type=os.path.abspath, default=sys.executable, help="one that has llvmlite"
    )
    arguments = parser.parse_args()
    benchmarks, verdicts = Benchmarks(arguments), []
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in arguments.only or names:
            print(name, flush=True)
            benchmark: Callable[[], bool] = getattr(benchmarks, name)
            verdicts.append(benchmark())
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
