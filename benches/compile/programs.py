"""Generates Dylan programs whose size grows in one direction each.

Every definition can run, and works on values that the compiler cannot know, so that the optimiser
cannot drop it. `python3 programs.py SHAPE SIZE` prints one.
"""

import sys
from collections.abc import Callable, Iterator

import unkind
from application import application, application_lisp

Lines = Iterator[str]

SEED = "define variable *seed* = application-arguments().size + 3;"


def call_all(names: list[str]) -> Lines:
    """Prints a checksum of functions of an integer, called through a vector."""
    yield f"define constant $all = vector({', '.join(names)});"
    yield "define variable *sum* = 0;"
    yield "for (f in $all) *sum* := modulo(*sum* * 31 + f(*seed*), 1000003) end;"
    yield 'format-out("%d\\n", *sum*);'


def mixed(size: int) -> Lines:
    """A third each of classes, methods and functions. A generic function has ten methods."""
    count = size // 3
    yield SEED
    for i in range(count):
        parent = "<object>" if i % 10 == 0 else f"<c{i - 1 - i % 10 // 2}>"
        yield f"define class <c{i}> ({parent}) slot s{i} = {i}, init-keyword: s{i}:; end;"
        yield f"define method g{i // 10} (x :: <c{i}>, n)"
        yield f"  if (n > {i % 7}) x.s{i} + n * {i % 13 + 2} else x.s{i} := x.s{i} - n end"
        yield "end;"
        other = i - i % 10 + (i + 3) % 10
        other = other if other < count else i
        yield f"define function f{i} (n)"
        yield f"  let items = vector(make(<c{i}>, s{i}: n), make(<c{other}>));"
        yield "  let total = 0;"
        yield f"  for (k from 0 below n) total := total + g{i // 10}(items[logand(k, 1)], k) end;"
        yield f"  if (total > {i}) total - {i} else total end"
        yield "end;"
    yield from call_all([f"f{i}" for i in range(count)])


def functions(size: int) -> Lines:
    """Each function calls two earlier ones."""
    yield SEED
    yield "define function f0 (n) n end;"
    for i in range(1, size):
        yield f"define function f{i} (n)"
        yield f"  if (n <= 0) {i} else logxor(f{i - 1}(n - 1), f{i // 2}(n - 2) + {i}) end"
        yield "end;"
    yield from call_all([f"f{size - 1}"])


def huge(size: int) -> Lines:
    """One function of that many statements: arithmetic, branches, calls and loops."""
    yield SEED
    yield "define not-inline function mix (a, b) logand(a * 31 + b, 65535) end;"
    yield "define function huge (n)"
    yield "  let a = n; let b = 1;"
    for i in range(size):
        yield [
            f"  let v{i} = logand(a + {i}, 4095);",
            f"  if (v{i - 1} > b) a := a + 1 else b := logxor(b, {i}) end;",
            f"  a := mix(a, v{i - 2});",
            f"  b := logand(b + a * {i % 11 + 2}, 65535);",
            f"  for (k from 0 below n) b := logxor(b, k + {i}) end;",
        ][i % 5]
    yield "  a + b"
    yield "end;"
    yield from call_all(["huge"])


def hierarchy(size: int, parents: int = 1) -> Lines:
    """Each class inherits from the last few, and has an instance. Every tenth has a method."""
    yield SEED
    yield "define class <c0> (<object>) slot weight = 1; end;"
    yield "define method depth (x :: <c0>) x.weight end;"
    for i in range(1, size):
        superclasses = ", ".join(f"<c{j}>" for j in range(i)[::-1][:parents])
        yield f"define class <c{i}> ({superclasses}) end;"
        if i % 10 == 0:
            yield f"define method depth (x :: <c{i}>) x.weight + {i} end;"
    yield from sum_over_instances("depth(x)", size)


def ladder(size: int) -> Lines:
    """A hierarchy in which each class inherits from the two before it."""
    return hierarchy(size, parents=2)


def methods(size: int) -> Lines:
    """One generic function, with a method for each of that many classes."""
    yield SEED
    yield "define class <base> (<object>) end;"
    for i in range(size):
        yield f"define class <c{i}> (<base>) end;"
        yield f"define method visit (x :: <c{i}>, n) logxor(n, {i}) end;"
    yield from sum_over_instances("visit(x, n)", size)


def sum_over_instances(call: str, size: int) -> Lines:
    yield f"define constant $classes = vector({', '.join(f'<c{i}>' for i in range(size))});"
    yield "define function total (n)"
    yield f"  for (class in $classes, sum = 0 then sum + begin let x = make(class); {call} end)"
    yield "  finally sum end"
    yield "end;"
    yield from call_all(["total"])


def constant(size: int) -> Lines:
    """One literal vector of integers, floats, strings and symbols."""
    yield SEED
    kinds = ["{0}", "{0}.5d0", '"text {0}"', '#"name-{0}"']
    yield f"define constant $table = #[{', '.join(kinds[i % 4].format(i) for i in range(size))}];"
    yield 'format-out("%= %d\\n", $table[*seed*], $table.size);'


def ring(size: int) -> str:
    """A cyclic constant, which needs the text form: each vector holds its number and the next."""
    links = "".join(f"const @n{i} = #[{i}, @n{(i + 1) % size}]\n" for i in range(size))
    return links + "export func @first() -> object {\n  return @n0\n}\n"


GROWING = (functions, huge, hierarchy, ladder, methods, constant)
SHAPES: dict[str, Callable[[int], Lines]] = {
    shape.__name__.replace("_", "-"): shape
    for shape in (application, application_lisp, mixed, *GROWING, *unkind.SHAPES)
}


def program(shape: str, size: int) -> str:
    return "\n".join(SHAPES[shape](size)) + "\n"


if __name__ == "__main__":
    sys.stdout.write(program(sys.argv[1], int(sys.argv[2])))
