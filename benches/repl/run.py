#!/usr/bin/env python3
"""Times `mwdylan repl` beside `mwdylan run` on the same input: starting, entries, and their code.

Each figure is the least CPU time of the whole process.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from timing import ROOT, Command


def definitions(count: int) -> str:
    calls = "".join(f"define function f{n + 1} (x) f{n}(x) + 1 end;\n" for n in range(count))
    return f'define function f0 (x) x end;\n{calls}format-out("%d\\n", f{count}(0));\n'


INPUTS = {
    "one line": 'format-out("%d\\n", 1 + 2);\n',
    "100 functions": definitions(100),
    "1,000 functions": definitions(1000),
    "fib(38)": """
define function fib (n) if (n < 2) n else fib(n - 1) + fib(n - 2) end end;
format-out("%d\\n", fib(38));
""",
    "sieve of 20 million": """
define function primes (n)
  let flags = make(<vector>, size: n, fill: #t);
  for (i from 2 below n, count = 0 then if (flags[i]) count + 1 else count end)
    if (flags[i]) for (j from i + i below n by i) flags[j] := #f end end
  finally count
  end
end;
format-out("%d\\n", primes(20000000));
""",
    "sort 300,000": """
define constant numbers =
  map-as(<vector>, method (n) modulo(n * 7919, 10007) end, range(size: 300000));
format-out("%d\\n", sort(numbers)[1000]);
""",
}


def time(command: Command, text: str, runs: int) -> tuple[float, str]:
    def once() -> tuple[float, str]:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        ended = subprocess.run(command, input=text, check=True, stdout=subprocess.PIPE, text=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, ended.stdout

    return min(once() for _ in range(runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", default=str(ROOT / "target/release/mwdylan"), metavar="PATH")
    parser.add_argument("--runs", type=int, default=2, metavar="N", help="default: %(default)s")
    args = parser.parse_args()

    print(f"{'CPU seconds':22}{'repl':>8}{'run':>8}{'ratio':>8}")
    with tempfile.NamedTemporaryFile("w", suffix=".dylan") as file:
        for name, text in INPUTS.items():
            Path(file.name).write_text(text)
            repl, printed = time([args.compiler, "repl"], text, args.runs)
            whole, expected = time([args.compiler, "run", file.name], "", args.runs)
            if printed != expected:
                sys.exit(f"{name}: the REPL printed {printed!r}, not {expected!r}")
            print(f"{name:22}{repl:8.2f}{whole:8.2f}{repl / whole:8.1f}", flush=True)


if __name__ == "__main__":
    main()
