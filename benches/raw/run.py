#!/usr/bin/env python3
"""Times the examples against the same programs in C, and prints the ratios.

Every build of a kernel is called by one object of harness.c, which reports the CPU time of the
calls alone. The builds take turns, and the best time of each counts.
"""

import argparse
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from timing import CLANG, ROOT, Command, measure, output  # noqa: E402

GOAL = 1.05

# The function that is timed, and the example that has it.
KERNELS = {
    "fib": "fibonacci.mw",
    "fib_iterative": "fibonacci-iterative.mw",
    "mul_add": "mul-add.mw",
    "gcd": "gcd.mw",
    "render": "mandelbrot.mw",
}
PEERS = {"clang -O2": [CLANG, "-O2"], "gcc -O0": ["gcc", "-O0"], "gcc -O3": ["gcc", "-O3"]}


def build(kernel: str, milkwood: Path, folder: Path) -> dict[str, Command]:
    """The command that runs each build of `kernel`."""
    harness = folder / "harness.o"
    output([CLANG, "-O2", "-fPIC", f"-DKERNEL_{kernel}", "-c", HERE / "harness.c", "-o", harness])

    module = folder / "kernel.mw"
    module.write_text((ROOT / "examples" / KERNELS[kernel]).read_text().replace("@main", "@unused"))
    inputs: Command = [module, harness, ROOT / "examples/bmp.c"]
    output([milkwood, "build", *inputs, "-o", folder / "linked"])
    commands: dict[str, Command] = {
        "linked": [folder / "linked"],
        "JIT": [milkwood, "run", *inputs],
    }

    for name, compiler in PEERS.items():
        output([*compiler, "-ffp-contract=off", HERE / "kernels.c", harness, "-o", folder / name])
        commands[name] = [folder / name]
    return commands


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--milkwood", type=Path, default=ROOT / "target/release/milkwood")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--only", choices=KERNELS, action="append", help="time just this kernel")
    arguments = parser.parse_args()

    print(f"milkwood's time over each C compiler's; the goal is {GOAL} against clang -O2\n")
    print(f"{'':22}{'ms':>8}" + "".join(f"{peer:>12}" for peer in PEERS))
    worst = 0.0
    for kernel in arguments.only or KERNELS:
        with tempfile.TemporaryDirectory() as folder:
            times = measure(build(kernel, arguments.milkwood, Path(folder)), arguments.rounds)
        for mode in ("linked", "JIT"):
            ratios = "".join(f"{times[mode] / times[peer]:12.2f}" for peer in PEERS)
            print(f"{kernel:15}{mode:7}{times[mode] * 1000:8.1f}{ratios}", flush=True)
            worst = max(worst, times[mode] / times["clang -O2"])
    return int(worst > GOAL)


if __name__ == "__main__":
    sys.exit(main())
