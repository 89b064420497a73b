"""Dylan programs in which each of N things meets all N of another kind.

A compiler that looks at each pair, or that learns one fact in each pass, is quadratic on them.
"""

from collections.abc import Iterator

Lines = Iterator[str]

SUM = "define variable *sum* = application-arguments().size;"
PRINT = 'format-out("%d\\n", *sum*);'


def classes(size: int) -> Lines:
    """Each has a slot, and a method on `visit`."""
    yield SUM
    yield "define class <base> (<object>) end;"
    for i in range(size):
        yield f"define class <c{i}> (<base>) slot s{i} = {i % 9}; end;"
        yield f"define method visit (x :: <c{i}>) x.s{i} + 1 end;"


def lists(size: int) -> Lines:
    """Each function loops over a list of two instances, and all lists have one element type."""
    yield from classes(size)
    for i in range(size):
        yield f"define function f{i} (n)"
        yield f"  for (x in list(make(<c{i}>), make(<c{i * 7 % size}>))) n := n + visit(x) end;"
        yield "  n"
        yield "end;"
        yield f"*sum* := f{i}(*sum*);"
    yield PRINT


def defaults(size: int) -> Lines:
    """Each generic function has a method for all classes and one for two, and gets any two."""
    yield from classes(size)
    yield "define variable *last* = make(<c0>);"
    for i in range(size):
        yield f"define method g{i} (x :: <base>, y) 1 end;"
        yield f"define method g{i} (x :: <c{i}>, y :: <c{i // 2}>) x.s{i} + next-method() end;"
        yield f"define function f{i} (x) let y = *last*; *last* := x; g{i}(y, *last*) end;"
        yield f"*sum* := *sum* + f{i}(make(<c{i}>));"
    yield PRINT


def mixins(size: int) -> Lines:
    """Each generic function has methods for two mixins, which classes inherit in either order."""
    yield SUM
    yield "define class <a> (<object>) end;"
    yield "define class <b> (<object>) end;"
    for i in range(size):
        yield f"define class <c{i}> ({['<a>', '<b>', '<a>, <b>', '<b>, <a>'][i % 4]}) end;"
    yield "define variable *last* = make(<c0>);"
    for i in range(size):
        yield f"define method g{i} (x) 1 end;"
        yield f"define method g{i} (x :: <a>) 2 * next-method() end;"
        yield f"define method g{i} (x :: <b>) 3 + next-method() end;"
        yield f"define method g{i} (x :: <c{i // 2}>) {i % 9} + next-method() end;"
        yield f"define function f{i} (x) let y = *last*; *last* := x; g{i}(y) end;"
        yield f"*sum* := *sum* + f{i}(make(<c{i}>));"
    yield PRINT


def closures(size: int) -> Lines:
    """Each function can call each closure, and each exit."""
    yield SUM
    yield "define variable *hook* = method (n, #key) n end;"
    yield "define variable *leave* = #f;"
    for i in range(size):
        yield f"define function f{i} (n)"
        yield "  block (return)"
        yield "    let old = *hook*;"
        yield "    *leave* := return;"
        yield f"    *hook* := method (m, #key k{i} = 1, #all-keys) *leave*(k{i} + m + n) end;"
        yield "    if (n < 0) old(n) else *hook*(n, k0: 2) end"
        yield "  end"
        yield "end;"
        yield f"*sum* := modulo(f{i}(*sum*), 1000);"
    yield PRINT


def vectors(size: int) -> Lines:
    """Each function reads and writes the vectors of all allocation sites."""
    yield from classes(size)
    yield "define variable *last* = vector(make(<c0>));"
    for i in range(size):
        yield f"define function f{i} (n)"
        yield f"  let own = vector(make(<c{i}>), *last*[0]);"
        yield "  *last*[0] := own[0];"
        yield "  *last* := own;"
        yield "  n + visit(own[1])"
        yield "end;"
        yield f"*sum* := f{i}(*sum*);"
    yield PRINT


def relay(size: int) -> Lines:
    """One loop hands each instance on through all variables, against the order of its code."""
    yield from classes(size)
    for i in range(size):
        yield f"define variable *v{i}* = make(<c{i}>);"
    yield "for (round from 0 below *sum* + 3)"
    yield from (f"  *v{i}* := *v{i + 1}*;" for i in range(size - 1))
    yield "end;"
    yield "*sum* := visit(*v0*);"
    yield PRINT


def successors(size: int) -> Lines:
    """In one function, the class of each result decides the method of the next call."""
    yield from classes(size)
    for i in range(size):
        yield f"define method after (x :: <c{i}>) make(<c{(i + 1) % size}>) end;"
    yield "define function main (x)"
    yield from (f"  x := after(x); *sum* := *sum* + x.s{(i + 1) % size};" for i in range(size))
    yield "end;"
    yield "main(make(<c0>));"
    yield PRINT


def loops(size: int) -> Lines:
    """One function of loops, none of which can end in its first trip."""
    yield SUM
    yield "define function main (n)"
    for i in range(size):
        yield f"  for (rest = pair({i}, pair(n, #())) then rest.tail, until: empty?(rest))"
        yield "    n := logand(n + rest.head, 1023)"
        yield "  end;"
    yield "  n"
    yield "end;"
    yield "*sum* := main(*sum*);"
    yield PRINT


def collections(size: int) -> Lines:
    """Each line brings several kinds of collection to a function of the library."""
    kinds = "list(1, 2), vector(3), as(<deque>, #(4)), as(<stretchy-vector>, #(5)), range(to: 6)"
    calls = [
        "sort(c, test: method (a, b) a + {0} < b end)",
        "choose(method (x) x > {0} end, c)",
        "map(method (x, y) x * y + {0} end, c, c)",
        "remove-duplicates(c, test: method (a, b) a = b + {0} end)",
        "union(c, reverse(c), test: method (a, b) a + {0} = b end)",
    ]
    yield SUM
    yield f"define constant $all = list({kinds});"
    for i in range(size):
        yield f"for (c in $all) *sum* := *sum* + size({calls[i % len(calls)].format(i)}) end;"
    yield PRINT


def added_methods(size: int) -> Lines:
    """As far as inference can tell, each method may be added to each generic function."""
    generics = max(size // 10, 1)
    yield SUM
    for i in range(generics):
        yield f"define generic g{i} (a);"
        yield f"define method g{i} (a) #() end;"
    yield "define function install (g, ms, x)"
    yield "  for (m in ms) add-method(g, m) end; size(apply(g, x))"
    yield "end;"
    yield "define function main ()"
    for i in range(size):
        method = f"method (a == {i}, #next next) pair(a, next()) end"
        yield f"  *sum* := *sum* + install(g{i % generics}, list({method}), #[{i}]);"
    yield "end;"
    yield "main();"
    yield PRINT


def long_list(size: int) -> Lines:
    """One call has that many computed arguments, up to 10,000 at a time."""
    yield SUM
    for first in range(0, size, 10_000):
        yield "*sum* := reduce(\\+, *sum*, map(head, list("
        count = min(size - first, 10_000)
        yield ",\n".join(f'  pair({i}, "name{i}")' for i in range(first, first + count)) + ")));"
    yield PRINT


SHAPES = (
    lists,
    defaults,
    mixins,
    closures,
    vectors,
    relay,
    successors,
    loops,
    collections,
    added_methods,
    long_list,
)
