#!/usr/bin/env python3
"""Times the compiler, and prints each ratio beside its goal. docs/compile-speed.md has the method.

Needs `cargo build --release -p mwdylan -p milkwood-cli --bins --examples`. `application` also
needs SBCL, `together` valgrind, and `fibonacci` a Python that has llvmlite.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

import together  # noqa: E402
from programs import program, ring  # noqa: E402
from timing import CLANG, ROOT, Command, output  # noqa: E402

# The larger of each shape's two sizes: about 100,000 lines. A class has at most 1,000 ancestors.
SIZES = {
    "application": 2000,
    "functions": 33_000,
    "huge": 100_000,
    "hierarchy": 990,
    "ladder": 990,
    "methods": 50_000,
    "constant": 100_000,
    "lists": 14_000,
    "defaults": 16_000,
    "mixins": 14_000,
    "closures": 11_000,
    "vectors": 11_000,
    "relay": 25_000,
    "successors": 25_000,
    "loops": 33_000,
    "collections": 100_000,
    "added-methods": 30_000,
    "long-list": 100_000,
}
# What any program may take, beside what `application` takes for as many lines.
FREE_SECONDS = 2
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


def instructions(command: Command) -> int:
    counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=counts"]
    subprocess.run([*counter, *command], check=True, capture_output=True)
    return int(Path("counts").read_text().rpartition("summary:")[2])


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

    def application(self) -> bool:
        text = program("application", 200)
        Path("twin.lisp").write_text(program("application-lisp", 200))
        sbcl = os.environ.get("SBCL") or "sbcl"
        compile_file = '(let ((*error-output* *standard-output*)) (compile-file "twin.lisp"))'
        full, quick, theirs = best(
            self.arguments.rounds,
            O2=[self.build(text, "full")],
            O1=[self.build(text, "quick", "-O1")],
            SBCL=[[sbcl, "--non-interactive", "--eval", compile_file]],
        )
        runs: list[Command] = [["./full"], ["./quick"], [sbcl, "--script", "twin.fasl"]]
        if len({output(run) for run in runs}) != 1:
            sys.exit("the programs disagree")
        return all(
            [
                judge("-O2 over SBCL", full.cpu_seconds / theirs.cpu_seconds, 1.5),
                judge("-O1 over SBCL", quick.cpu_seconds / theirs.cpu_seconds, 0.5),
            ]
        )

    def levels(self) -> bool:
        ratios = []
        for name in together.programs():
            print(f" {name}")
            for level in ("O1", "O2"):
                output(self.build(together.source(name), level, f"-{level}"))
            quick, full = best(3, O1=[["./O1"]], O2=[["./O2"]])
            ratios.append(quick.cpu_seconds / full.cpu_seconds)
        print(f"  least {min(ratios):.2f}, greatest {max(ratios):.2f}")
        return judge("the time of -O1's code over -O2's", geometric_mean(ratios), 1.5)

    def scaling(self) -> bool:
        verdicts, seconds_per_line = [], 0.0
        for shape in dict.fromkeys(["application", *(self.arguments.shape or SIZES)]):
            size = int(SIZES[shape] * self.arguments.scale)
            texts = {"small": program(shape, size // 10), "large": program(shape, size)}
            lines = [text.count("\n") for text in texts.values()]
            print(f" {shape}, {lines[0]:,} and {lines[1]:,} lines")
            options = ["--emit=obj", f"-O{self.arguments.level}"]
            builds = {name: [self.build(text, name, *options)] for name, text in texts.items()}
            small, large = costs = best(self.arguments.rounds, **builds)
            verdicts.append(judge("CPU time", large.cpu_seconds / small.cpu_seconds, 12))
            verdicts.append(judge("memory", large.megabytes / small.megabytes, 12))
            seconds_per_line = seconds_per_line or large.cpu_seconds / lines[1]
            shares = (
                cost.cpu_seconds / (FREE_SECONDS + count * seconds_per_line)
                for cost, count in zip(costs, lines, strict=True)
            )
            verdicts.append(judge("over application, by lines", max(shares), 1))
        return all(verdicts)

    def together(self) -> bool:
        names = together.programs()
        joined = together.shortened(together.together(names))
        # It is all compiled, but only runs if there are several arguments.
        idle = re.sub(
            r"(?m)^\*sum\* := .*", r"if (*argc* > 1) \g<0> end;", program("application", 200)
        )
        output(self.build(joined, "joined"))
        output(self.build(idle + joined, "buried"))
        ratios = []
        for name in names:
            output(self.build(together.shortened(together.source(name)), "alone"))
            alone = instructions(["./alone"])
            ratios.append([instructions([it, name]) / alone for it in ("./joined", "./buried")])
            print(f"  {name:14}{ratios[-1][0]:6.2f}{ratios[-1][1]:6.2f}", flush=True)
        with_others, buried = (geometric_mean(column) for column in zip(*ratios, strict=True))
        print(f"  instructions within the application: {buried:.2f}")
        return judge("instructions beside the other programs", with_others, 1.05)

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
        quick = judge("unoptimised", ratio("-O0", "its defaults", "0", "2"), 1 / 10)
        print(f"  with no optimisation of machine code: {ratio('-O0', 'opt=0', '0', '0'):.2f}")
        print(f"  optimised: {ratio('-O2', 'level 2', '2', '2'):.2f}")
        return quick


def main() -> int:
    names = [
        "application",
        "levels",
        "pipeline",
        "scaling",
        "together",
        "ring",
        "hello",
        "fibonacci",
    ]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=names, action="append", help="run just this benchmark")
    parser.add_argument("--shape", choices=SIZES, action="append", help="scale just this shape")
    parser.add_argument("--scale", type=float, default=1, help="multiply the shapes' sizes by this")
    parser.add_argument("--level", choices="012", default="2", help="at which the shapes are built")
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
