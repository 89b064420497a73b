#!/usr/bin/env python3
"""Times `mwdylan repl` beside its peers and beside the closed build, as ratios in one run.

elapsed   Each program in a process of its own, with start-up and compiling.
warm      The second of two runs of each program in one process.
entries   The first answer, defining and calling a function, and a long session.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import geometric_mean

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from suite.run import DYNAMIC, ENV, Failure, measure, run_suite, source_of
from timing import ROOT

SECTIONS = ("elapsed", "warm", "entries")
GROUPS = {"the suite": ROOT / "benches/suite", "other programs": ROOT / "benches/repl/programs"}
SBCL = os.environ.get("SBCL") or "sbcl"
COMMANDS = {"sbcl": [SBCL], "chez": ["chezscheme", "scheme"], "node": ["node"]}
DYLAN_LAP = 'begin format-out("lap\\n"); force-out(); values() end;\n'
LISP_LAP = '(format t "lap~%") (finish-output)\n'

Times = dict[str, dict[str, float]]  # Seconds by program, then by contender


class Conversation:
    """A REPL that gets some input at a time."""

    def __init__(self, process: "subprocess.Popen[str]", lap: str) -> None:
        self.process, self.lap = process, lap

    def seconds_for(self, text: str, expected: str) -> float:
        """How long `text` takes, which must print `expected`."""
        assert self.process.stdin and self.process.stdout
        start = time.perf_counter()
        self.process.stdin.write(text + self.lap)
        self.process.stdin.flush()
        printed = ""
        while (line := self.process.stdout.readline()) not in ("lap\n", ""):
            printed += line
        seconds = time.perf_counter() - start
        if not line or printed != expected:
            raise Failure(f"printed {printed[:200]!r}, expected {expected!r}")
        return seconds

    def resident_bytes(self) -> int:
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")


@contextmanager
def converse(command: list[str], lap: str) -> Iterator[Conversation]:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=ENV) as process:
        try:
            yield Conversation(process, lap)
        finally:
            process.kill()


def repeatable(source: str) -> str:
    """The program on one line, with its last statements as a function that starts afresh."""
    code = re.sub(r"(?m)^Module:.*|(^|\s)//.*", "", source)
    start = re.search(r"(?m)^(begin$|format-out\()", code)
    if not start:
        raise Failure("it has no statement at the top level")
    variables = re.findall(r"(?m)^define variable (\S+)[^=]*= (.*);$", code)
    resets = "".join(f"{name} := {value}; " for name, value in variables)
    definitions, statements = code[: start.start()], code[start.start() :]
    # As one entry, like a file. The statements among the definitions print nothing.
    definitions = re.sub(r"(?m)^(add-method.*);$", r"begin \1; values() end;", definitions)
    whole = f"{definitions} define function run-program () {resets}{statements} values() end;"
    return " ".join(whole.splitlines()) + "\n"


def warm_seconds(compiler: str, folder: Path) -> float:
    expected = (folder / f"{folder.name}.out").read_text()
    with converse([compiler, "repl"], DYLAN_LAP) as repl:
        repl.seconds_for(repeatable(source_of("repl", folder).read_text()), "")
        repl.seconds_for("run-program();\n", expected)
        return repl.seconds_for("run-program();\n", expected)


def print_programs(title: str, times: Times, peers: list[str]) -> None:
    """The seconds of each contender, and then the ratios."""
    for row in times.values():
        if len(peers) > 1 and all(peer in row for peer in peers):
            row["best"] = min(row[peer] for peer in peers)
    present = {who for row in times.values() for who in row}
    columns = [who for who in ("repl", "warm", "closed", *peers) if who in present]
    # Each with how to pick its worst.
    every: list[tuple[str, str, Callable[[list[float]], float]]] = [
        *((peer, "repl", min) for peer in (*peers, "best")),
        *((who, "closed", max) for who in ("repl", "warm")),
    ]
    ratios = [ratio for ratio in every if present.issuperset(ratio[:2])]
    table = {
        f"{over}/{under}": [
            row[over] / row[under] if over in row and under in row else None
            for row in times.values()
        ]
        for over, under, _ in ratios
    }

    def line(label: str, seconds: list[float | None], quotients: list[float | None]) -> None:
        cells = [" " * 8 if it is None else f"{it:8.3f}" for it in seconds]
        cells += [f"{'-':>13}" if it is None else f"{it:13.2f}" for it in quotients]
        print(f"{label:16}{''.join(cells)}")

    headings = [f"{who:>8}" for who in columns] + [f"{label:>13}" for label in table]
    print(f"\n{title:16}{''.join(headings)}")
    for index, (name, row) in enumerate(times.items()):
        line(name, [row.get(who) for who in columns], [it[index] for it in table.values()])
    # One missing result withholds the summary.
    whole = [[] if None in it else [n for n in it if n is not None] for it in table.values()]
    blanks: list[float | None] = [None] * len(columns)
    line("geometric mean", blanks, [geometric_mean(it) if it else None for it in whole])
    worst = [pick(it) if it else None for (_, _, pick), it in zip(ratios, whole, strict=True)]
    line("worst", blanks, worst)
    sys.stdout.flush()


def time_programs(
    compiler: str, folders: list[Path], sections: set[str], peers: list[str], runs: int
) -> tuple[Times, list[str]]:
    contenders = ["repl", "ours", *peers] if "elapsed" in sections else ["ours"]
    results, failures = run_suite(folders, contenders, shlex.quote(compiler), runs, cpu=False)
    times = {
        name: {"closed" if who == "ours" else who: it["seconds"] for who, it in row.items()}
        for name, row in results.items()
    }
    for folder in folders if "warm" in sections else []:
        try:
            times[folder.name]["warm"] = min(warm_seconds(compiler, folder) for _ in range(runs))
        except (Failure, OSError) as error:
            failures.append(f"{folder.name} (warm): {error}")
    return times, failures


def print_comparison(what: str, ours: float, peer: str, theirs: float | None) -> None:
    beside = f", {peer} {theirs * 1e3:.3f} ms, ratio {ours / theirs:.2f}" if theirs else ""
    print(f"{what:18}{ours * 1e3:.3f} ms{beside}", flush=True)


def time_first_answer(compiler: str, peers: list[str], runs: int) -> None:
    """From starting the process until it has answered and ended."""

    def ours() -> float:
        start = time.perf_counter()
        done = subprocess.run([compiler, "repl"], input=b"1 + 2\n", capture_output=True, check=True)
        if done.stdout != b"3\n":
            raise Failure(f"the first answer was {done.stdout!r}")
        return time.perf_counter() - start

    rounds = range(5 * runs)
    node = (measure(["node", "-p", "1 + 2"], b"3\n", cpu=False)["seconds"] for _ in rounds)
    theirs = min(node) if "node" in peers else None
    print_comparison("first answer", min(ours() for _ in rounds), "node -p", theirs)


def dylan_entries(name: Callable[[int], str], numbers: range) -> str:
    """Each defines a function and calls it. The last prints the sum of the results."""
    entries = "".join(
        f"define function {name(n)} (x) x + {n} end; "
        f"begin total := total + {name(n)}(1); values() end;\n"
        for n in numbers
    )
    return f"define variable total = 0;\n{entries}total\n"


def lisp_entries(name: Callable[[int], str], numbers: range) -> str:
    entries = "".join(
        f"(defun {name(n)} (x) (+ x {n})) (setq *total* (+ *total* ({name(n)} 1)))\n"
        for n in numbers
    )
    return f'(defparameter *total* 0)\n{entries}(format t "~d~%" *total*)\n'


def total_of(numbers: range) -> str:
    return f"{sum(numbers) + len(numbers)}\n"


def time_definitions(compiler: str, peers: list[str], runs: int, count: int) -> None:
    def seconds(
        command: list[str], lap: str, entries: Callable[[Callable[[int], str], range], str]
    ) -> float:
        with converse(command, lap) as repl:
            repl.seconds_for("", "")
            batches = (range(run * count, (run + 1) * count) for run in range(runs))
            return min(repl.seconds_for(entries("f{}".format, it), total_of(it)) for it in batches)

    ours = seconds([compiler, "repl"], DYLAN_LAP, dylan_entries) / count
    theirs = (
        seconds([SBCL, "--script"], LISP_LAP, lisp_entries) / count if "sbcl" in peers else None
    )
    print_comparison("define and call", ours, "SBCL", theirs)


def time_long_session(compiler: str, count: int) -> None:
    """Each entry defines the same function again. Memory counts from the end of the first tenth."""
    size, seconds, resident = count // 10, [], []
    with converse([compiler, "repl"], DYLAN_LAP) as repl:
        repl.seconds_for("", "")
        for tenth in range(10):
            numbers = range(tenth * size, (tenth + 1) * size)
            text = dylan_entries(lambda _: "again", numbers)
            seconds.append(repl.seconds_for(text, total_of(numbers)))
            resident.append(repl.resident_bytes())
    first, last, kept = seconds[0], seconds[-1], (resident[-1] - resident[0]) / (9 * size)
    print(
        f"{f'{count:,} entries':18}first tenth {first:.3f} s, last {last:.3f} s, "
        f"ratio {last / first:.2f}; {kept:,.0f} bytes kept for each"
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    release = ROOT / "target/release"
    parser.add_argument("--release", type=Path, default=release, metavar="DIR", help="has mwdylan")
    parser.add_argument("--only", default="", metavar="NAMES", help="sections and programs: a,b")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="default: %(default)s")
    parser.add_argument(
        "--entries", type=int, default=100_000, metavar="N", help="default: %(default)s"
    )
    args = parser.parse_args()

    groups = {
        title: sorted(path.parent for path in folder.glob("*/*.dylan"))
        for title, folder in GROUPS.items()
    }
    programs = {folder.name for folders in groups.values() for folder in folders}
    only = set(filter(None, args.only.split(",")))
    if unknown := only - programs - set(SECTIONS):
        parser.error(f"unknown section or program: {', '.join(sorted(unknown))}")
    if args.runs < 1 or args.entries < 100:
        parser.error("it takes one run and 100 entries at least")
    sections = only & set(SECTIONS) or ({"elapsed", "warm"} if only else set(SECTIONS))
    compiler = str(args.release.resolve() / "mwdylan")
    if not shutil.which(compiler):
        parser.error(f"there is no {compiler}")
    peers = [peer for peer in DYNAMIC if any(map(shutil.which, COMMANDS[peer]))]
    print(f"Elapsed seconds. Peers that are installed: {', '.join(peers) or 'none'}")

    failures = []
    for title, folders in groups.items():
        chosen = [folder for folder in folders if folder.name in (only & programs or programs)]
        if chosen and sections & {"elapsed", "warm"}:
            times, failed = time_programs(compiler, chosen, sections, peers, args.runs)
            print_programs(title, times, peers)
            failures += failed
    if "entries" in sections:
        print()
        try:
            time_first_answer(compiler, peers, args.runs)
            time_definitions(compiler, peers, args.runs, args.entries // 100)
            time_long_session(compiler, args.entries)
        except (Failure, OSError, subprocess.CalledProcessError) as error:
            failures.append(f"entries: {error}")
    for failure in failures:
        print(f"FAILED {failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
