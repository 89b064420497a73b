"""What the benchmarks share whose programs print a result and the CPU seconds that it took."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CLANG = os.environ.get("MILKWOOD_CLANG", "clang-22")

Command = list[str | Path]


def output(command: Command) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def measure(commands: dict[str, Command], rounds: int) -> dict[str, float]:
    runs = [(name, *output(run).split()) for _ in range(rounds) for name, run in commands.items()]
    results = {name: result for name, result, _ in runs}
    if len(set(results.values())) != 1:
        sys.exit(f"the builds disagree: {results}")
    return {name: min(float(time) for of, _, time in runs if of == name) for name in commands}
