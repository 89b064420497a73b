#!/usr/bin/env python3
"""Executable specification of milkwood's scalar primitives.

Prints test vectors, one per line: name, arguments and results, separated by
tabs. README.md describes the format. Everything is
computed with integers, fractions and decimals, so the output does not depend
on the host's C library.
"""

from __future__ import annotations

import argparse
import decimal
import math
import operator
import os
import struct
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache, partial
from itertools import count, product
from random import Random
from typing import Any, Literal

Args = tuple[int, ...]  # bit patterns
Real = Fraction | float  # a float stands for a NaN, an infinity or a signed zero
Style = Literal["bits", "rounded", "libm"]  # how strictly a float result is given
Rounding = Callable[[Fraction], int]

OVERFLOW = "overflow"
DIVISION_BY_ZERO = "division-by-zero"


class Signal(Exception):
    """The primitive signals the named error instead of returning."""


# --- Representations ---------------------------------------------------------


@dataclass(frozen=True)
class Word:
    """A two's-complement integer type."""

    bits: int

    @property
    def min(self) -> int:
        return -(1 << (self.bits - 1))

    @property
    def max(self) -> int:
        return (1 << (self.bits - 1)) - 1

    @property
    def double(self) -> Word:
        return Word(2 * self.bits)

    def unsigned(self, n: int) -> int:
        return n % (1 << self.bits)

    def signed(self, n: int) -> int:
        return self.unsigned(n - self.min) + self.min

    def fits(self, n: int) -> bool:
        return self.min <= n <= self.max

    def split(self, n: int) -> tuple[int, int]:
        """The low and the high word of n."""
        return self.unsigned(n), self.unsigned(n >> self.bits)

    def join(self, low: int, high: int) -> int:
        return self.unsigned(high) << self.bits | self.unsigned(low)


@dataclass(frozen=True)
class Float:
    """An IEEE 754 binary format."""

    name: str
    bits: int
    fraction_bits: int
    struct_code: str

    @property
    def sign(self) -> int:
        return 1 << (self.bits - 1)

    @property
    def infinity(self) -> int:
        return self.sign - (1 << self.fraction_bits)

    @property
    def nan(self) -> int:
        return self.infinity | 1 << (self.fraction_bits - 1)

    @property
    def min_exponent(self) -> int:
        return 2 - (1 << (self.bits - self.fraction_bits - 2))

    def is_nan(self, bits: int) -> bool:
        return bits & ~self.sign > self.infinity

    def decode(self, bits: int) -> float:
        return struct.unpack(">" + self.struct_code, bits.to_bytes(self.bits // 8))[0]

    def encode(self, value: Real) -> int:
        """Round once, to nearest with ties to even."""
        if isinstance(value, float):
            if math.isnan(value):
                return self.nan
            sign = self.sign if is_negative(value) else 0
            if math.isinf(value):
                return sign | self.infinity
        else:
            sign = self.sign if value < 0 else 0
        size = abs(Fraction(value))
        if size == 0:
            return sign
        exponent = size.numerator.bit_length() - size.denominator.bit_length()
        if size < power_of_two(exponent):
            exponent -= 1
        exponent = max(exponent, self.min_exponent)
        significand = round(size / power_of_two(exponent - self.fraction_bits))
        # The hidden bit, and any carry from rounding, add into the exponent field.
        bits = ((exponent - self.min_exponent) << self.fraction_bits) + significand
        return sign | min(bits, self.infinity)


F32 = Float("f32", 32, 23, "f")
F64 = Float("f64", 64, 52, "d")
FLOATS = {"f32": F32, "f64": F64}


def power_of_two(exponent: int) -> Fraction:
    return Fraction(2) ** exponent


def is_negative(x: float) -> bool:
    return math.copysign(1.0, x) < 0


# --- Real arithmetic ---------------------------------------------------------


def arithmetic(op: Callable[[Any, Any], Any], x: float, y: float) -> Real:
    """The exact result of + - * or /, with IEEE 754's special values."""
    if op is operator.truediv and y == 0:
        return x * math.copysign(math.inf, y)
    if math.isfinite(x) and math.isfinite(y) and (exact := op(Fraction(x), Fraction(y))):
        return exact
    return op(x, y)


def square_root(x: float) -> Real:
    if x < 0:
        return math.nan
    if x == 0 or not math.isfinite(x):
        return x
    scaled = int(Fraction(x) * 4**640)
    root = math.isqrt(scaled)
    # An extra half marks an inexact root, so that it never looks like a tie.
    return Fraction(2 * root + (root * root != scaled), 2**641)


def truncate_and_saturate(target: Word, x: float) -> int:
    if math.isnan(x):
        return 0
    return int(max(target.min, min(target.max, x)))


DIGITS = 80  # working precision of the elementary functions
REDUCTION_DIGITS = 420  # enough to reduce the largest f64 modulo 2 pi


def converge(terms: Iterable[Decimal]) -> Decimal:
    """Sum a series until a term no longer changes the total."""
    total = Decimal(0)
    for term in terms:
        if total + term == total:
            break
        total += term
    return total


def decimal_atan(x: Decimal) -> Decimal:
    for _ in range(4):  # each step halves the angle
        x /= 1 + (1 + x * x).sqrt()
    return 16 * converge((-1) ** k * x ** (2 * k + 1) / (2 * k + 1) for k in count())


@cache
def pi() -> Decimal:
    with decimal.localcontext(prec=REDUCTION_DIGITS):
        return 4 * decimal_atan(Decimal(1))


def sinusoid(x: float, first_power: int) -> Fraction:
    """The Taylor series of sine (first power 1) or cosine (first power 0)."""
    with decimal.localcontext(prec=REDUCTION_DIGITS):
        angle = Decimal(x).remainder_near(2 * pi())
    angle = +angle  # back to the working precision
    powers = count(first_power, 2)
    return Fraction(converge((-1) ** (n // 2) * angle**n / math.factorial(n) for n in powers))


def sin(x: float) -> Real:
    if not math.isfinite(x):
        return math.nan
    return x if x == 0 else sinusoid(x, 1)


def cos(x: float) -> Real:
    if not math.isfinite(x):
        return math.nan
    return Fraction(1) if x == 0 else sinusoid(x, 0)


def tan(x: float) -> Real:
    if not math.isfinite(x):
        return math.nan
    return x if x == 0 else sinusoid(x, 1) / sinusoid(x, 0)


def asin(x: float) -> Real:
    if not -1 <= x <= 1:
        return math.nan
    d = Decimal(x)
    return x if x == 0 else Fraction(2 * decimal_atan(d / (1 + (1 - d * d).sqrt())))


def acos(x: float) -> Real:
    if not -1 <= x <= 1:
        return math.nan
    d = Decimal(x)
    return Fraction(pi() if x == -1 else 2 * decimal_atan(((1 - d) / (1 + d)).sqrt()))


def atan(x: float) -> Real:
    if x == 0 or math.isnan(x):
        return x
    if math.isinf(x):
        return Fraction(pi()) / (2 if x > 0 else -2)
    return Fraction(decimal_atan(Decimal(x)))


def exp(x: float | Decimal) -> Real:
    if math.isnan(x):
        return math.nan
    if abs(x) > 1000:  # far outside the range of either format
        return math.inf if x > 0 else 0.0
    return Fraction(Decimal(x).exp())


def log(x: float) -> Real:
    if not x >= 0:
        return math.nan
    if x == 0 or math.isinf(x):
        return x or -math.inf
    return Fraction(Decimal(x).ln())


def expt(x: float, y: float) -> Real:
    """x to the power y, with the special cases of IEEE 754's pow."""
    if y == 0 or x == 1:
        return Fraction(1)
    if math.isnan(x) or math.isnan(y):
        return math.nan
    if -math.inf < x < 0 and math.isfinite(y) and not y.is_integer():
        return math.nan
    size: Real
    if x == -1:
        size = Fraction(1)
    elif x == 0 or math.isinf(x) or math.isinf(y):
        size = math.inf if (abs(x) > 1) == (y > 0) else 0.0
    else:
        size = exp(Decimal(abs(x)).ln() * Decimal(y))
    odd = y.is_integer() and int(y) % 2 == 1
    return -size if odd and is_negative(x) else size


# --- Inputs ------------------------------------------------------------------


@dataclass(frozen=True)
class Inputs:
    """Fixed boundary cases and a source of random ones."""

    edges: Sequence[Args]
    draw: Callable[[Random], Args]


def singles(values: Iterable[int]) -> list[Args]:
    return [(v,) for v in values]


def around(values: Iterable[int]) -> list[int]:
    return [v + step for v in values for step in (-1, 0, 1)]


def both_signs(values: Iterable[int]) -> list[int]:
    return [n for v in values for n in (v, -v)]


def all_signs(pairs: Iterable[tuple[int, int]]) -> list[Args]:
    return [case for x, y in pairs for case in product((x, -x), (y, -y))]


def pattern(w: Word) -> int:
    """A negative word whose bytes all differ."""
    return 0x8123_4567_9ABC_DEF1_0F1E_2D3C_4B5A_6978 >> (128 - w.bits)


def random_word(w: Word, rng: Random) -> int:
    """Full width half of the time, otherwise any magnitude and sign."""
    if rng.getrandbits(1):
        return w.signed(rng.getrandbits(w.bits))
    return rng.choice((1, -1)) * rng.getrandbits(rng.randrange(1, w.bits))


def random_count(limit: int, rng: Random) -> int:
    """Mostly below the limit, sometimes past it."""
    return rng.randrange(limit + limit // 8)


def word_edges(w: Word) -> list[int]:
    half = w.bits // 2
    places = (0, 1, 2, 7, 8, half - 1, half, half + 1, w.bits - 3, w.bits - 2, w.bits - 1)
    thirds = w.unsigned(-1) // 3  # alternating bits
    return both_signs(around(1 << s for s in places)) + [pattern(w), thirds, ~thirds]


def one_word(w: Word) -> Inputs:
    lone_bits = [1 << s for s in range(0, w.bits, w.bits // 32)]
    return Inputs(singles(word_edges(w) + lone_bits), lambda rng: (random_word(w, rng),))


def two_words(w: Word) -> Inputs:
    half, quarter, root = 1 << w.bits // 2, 1 << (w.bits - 2), math.isqrt(w.max)
    values = (0, 1, -1, 2, -2, w.min, w.max, w.min + 1, w.max - 1, half - 1, half)
    just_fits = [(half, half // 2), (root, root), (root + 1, root + 1), (quarter, 2)]
    edges = [*product(values, values), *all_signs(just_fits + [(quarter, quarter)])]
    return Inputs(edges, lambda rng: (random_word(w, rng), random_word(w, rng)))


def three_words(w: Word) -> Inputs:
    edges = list(product((w.min, -1, 0, 1, w.max), repeat=3))
    return Inputs(edges, lambda rng: tuple(random_word(w, rng) for _ in range(3)))


# Ties with odd and even quotients, and near-ties with odd divisors.
SMALL_DIVISIONS = all_signs([(1, 1), (1, 2), (3, 2), (5, 2), (4, 3), (5, 3), (6, 4), (7, 5)])


def divisions(w: Word) -> Inputs:
    values = (0, 1, -1, 2, -2, w.min, w.max, w.min + 1, w.max - 1, 1 << w.bits // 2)
    halves = both_signs(around([1 << (w.bits - 2)]))
    edges = [*product(values, values), *SMALL_DIVISIONS, *product(halves, (w.min, w.max))]
    return Inputs(edges, two_words(w).draw)


def double_divisions(w: Word, signed: bool) -> Inputs:
    """Dividends built around the largest quotients that still fit."""
    top = w.unsigned(-1)
    quotients = (w.min, w.max) if signed else (w.max, top)
    divisors = (1, -1, 2, -2, 3, w.min, w.max) if signed else (1, 2, 3, w.max, w.max + 1, top)
    extremes = (0, 1, -1, w.double.min, w.double.max, 1 << w.bits)
    cases = [*product(extremes, (0, 1, -1, w.min, w.max)), *SMALL_DIVISIONS]
    for q, d in product(quotients, divisors):
        cases += [(q * d + r, d) for r in both_signs((0, 1, abs(d) // 2, d))]

    def draw(rng: Random) -> Args:
        q, d = random_word(w, rng), random_word(w, rng)
        if not signed:
            q, d = w.unsigned(q), w.unsigned(d)
        n = q * d + rng.randrange(abs(d) or 1) if rng.randrange(4) else random_word(w.double, rng)
        return *w.split(n), d

    return Inputs([(*w.split(n), d) for n, d in cases], draw)


def count_edges(w: Word) -> list[int]:
    # The large counts look small to code that truncates or sign-extends them.
    n = w.bits
    return [0, 1, 2, n // 2, n - 2, n - 1, n, n + 1, 2 * n - 1, 2 * n, 256, 1 << n // 2, w.min, -1]


def shifts(w: Word) -> Inputs:
    values = (0, 1, -1, 2, -2, w.min, w.max, 1 << (w.bits - 2), 1 << w.bits // 2, pattern(w))
    edges = list(product(values, count_edges(w)))
    return Inputs(edges, lambda rng: (random_word(w, rng), random_count(w.bits, rng)))


def bit_indices(w: Word) -> Inputs:
    """The same cases as for shifts, with the count first."""
    inputs = shifts(w)
    return Inputs([case[::-1] for case in inputs.edges], lambda rng: inputs.draw(rng)[::-1])


def double_shifts(w: Word) -> Inputs:
    p = pattern(w)
    pairs = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (-1, -1), (w.min, 0), (0, w.min), (p, ~p)]
    edges = [(*pair, n) for pair, n in product(pairs, count_edges(w))]
    draw_pair = two_words(w).draw
    return Inputs(edges, lambda rng: (*draw_pair(rng), random_count(2 * w.bits, rng)))


def field_edges(w: Word) -> list[Args]:
    n = w.bits
    return list(product((0, 1, n // 2, n - 1, n, 256, -1), (0, 1, 7, n // 2, n - 1, n, n + 1, -1)))


def random_field(w: Word, rng: Random) -> Args:
    return random_count(w.bits, rng), random_count(w.bits, rng), random_word(w, rng)


def extractions(w: Word) -> Inputs:
    edges = [(*field, x) for field, x in product(field_edges(w), (-1, pattern(w)))]
    return Inputs(edges, partial(random_field, w))


def deposits(w: Word) -> Inputs:
    pairs = ((-1, 0), (0, -1), (pattern(w), ~pattern(w)))
    edges = [(new, *field, x) for field, (new, x) in product(field_edges(w), pairs)]
    return Inputs(edges, lambda rng: (random_word(w, rng), *random_field(w, rng)))


def integers_to_round(w: Word, f: Float) -> list[int]:
    """Ties in f and their neighbours, which expose rounding twice."""
    precision = f.fraction_bits + 1
    tops = [top for top in (precision, w.bits // 2, w.bits - 2) if precision <= top < w.bits - 1]
    ties = [(1 << top) + (odd << (top - precision)) for top in tops for odd in (1, 3)]
    return word_edges(w) + both_signs(around(ties))


def signed_floats(f: Float, patterns: Iterable[int]) -> list[int]:
    return [bits ^ sign for bits in patterns for sign in (0, f.sign)]


def float_edges(f: Float) -> list[int]:
    normal = 1 << f.fraction_bits
    limits = [0, 1, 2, normal - 1, normal, f.infinity - 1, f.infinity, f.nan]
    # The larger values are where exp leaves the range of each format.
    plain = (0.1, 0.5, 1.5, 2, 2.5, 3, 4, 10, 1e-10, 1e10, 1e22, 88, 89, 103, 709, 710, 745)
    angles = (math.pi / 4, math.pi / 2, math.pi, 2 * math.pi)
    return signed_floats(f, [*limits, *around([f.encode(1.0)]), *map(f.encode, plain + angles)])


def random_float(f: Float, rng: Random, low: int = -8, high: int = 8) -> int:
    """A finite float, mostly between 2**low and 2**high in magnitude."""
    sign = f.sign * rng.getrandbits(1)
    if rng.randrange(4) == 0:
        return sign | rng.randrange(f.infinity)
    first, last = (f.encode(power_of_two(e)) for e in (low, high))
    return sign | rng.randrange(first, last)


def one_float(f: Float, extra: Iterable[int] = (), low: int = -8, high: int = 8) -> Inputs:
    edges = singles(float_edges(f) + signed_floats(f, extra))
    return Inputs(edges, lambda rng: (random_float(f, rng, low, high),))


def nan_payloads(f: Float) -> list[int]:
    """Signalling and quiet NaNs whose bits must survive."""
    return [f.infinity + 1, f.nan - 1, f.nan + 1, f.sign - 1]


def two_floats(f: Float) -> Inputs:
    one, two, normal = f.encode(1.0), f.encode(2.0), 1 << f.fraction_bits
    values = [*signed_floats(f, (0, one, f.infinity)), f.nan, 1, normal, f.infinity - 1, two]
    half, three, half_ulp = map(f.encode, (0.5, 3.0, power_of_two(-f.fraction_bits - 1)))
    half_top_ulp = f.encode(power_of_two(-f.min_exponent - f.fraction_bits))
    pairs = [(one, half_ulp), (one + 1, half_ulp), (one, half_ulp + 1), (one + 1, one - 1)]
    pairs += [(f.infinity - 1, half_top_ulp), (3, half), (one + 1, three), (two, half)]
    pairs += [(0, three), (f.infinity, three), (half, f.infinity)]
    edges = list(product(values, values))
    for x, y in pairs:
        edges += product(signed_floats(f, [x]), signed_floats(f, [y]))
    return Inputs(edges, lambda rng: (random_float(f, rng), random_float(f, rng)))


def powers(f: Float) -> Inputs:
    def draw(rng: Random) -> Args:
        base = random_float(f, rng)
        if rng.getrandbits(1):
            return base, f.encode(Fraction(rng.randrange(-9, 10)))
        return base & ~f.sign, random_float(f, rng, -3, 3)

    return Inputs(two_floats(f).edges, draw)


def floats_to_truncate(f: Float, w: Word, target: Word) -> Inputs:
    exponents = (f.fraction_bits, 31, 32, w.bits - 1, w.bits, target.bits - 1)
    limits = around(f.encode(power_of_two(e)) for e in exponents)
    limits += [f.encode(target.max + Fraction(halves, 2)) for halves in (0, 1, 3, 4)]
    return one_float(f, limits, -1, target.bits)


def floats_to_narrow() -> Inputs:
    """Points halfway between neighbouring f32 values, and the f64 on each side."""
    one, largest = F32.encode(1.0), Fraction(F32.decode(F32.infinity - 1))
    lower = (0, 1, (1 << F32.fraction_bits) - 1, one, one + 1)
    ties = [(Fraction(F32.decode(b)) + Fraction(F32.decode(b + 1))) / 2 for b in lower]
    ties += [largest, (largest + 2**128) / 2]
    return one_float(F64, around(map(F64.encode, ties)), -152, 130)


# --- The primitives ----------------------------------------------------------


@dataclass(frozen=True)
class Primitive:
    """`function` takes bit patterns; its word results are wrapped afterwards."""

    name: str
    params: tuple[str, ...]
    results: tuple[str, ...]
    inputs: Inputs
    function: Callable[..., Any]
    style: Style


def define(
    name: str, signature: str, inputs: Inputs, function: Callable[..., Any], style: Style = "bits"
) -> Primitive:
    params, results = (tuple(side.split()) for side in signature.split("->"))
    return Primitive("primitive-" + name, params, results, inputs, function, style)


def word_op(name: str, results: str, inputs: Inputs, function: Callable[..., Any]) -> Primitive:
    params = "word " * len(inputs.edges[0])
    return define("machine-word-" + name, f"{params}-> {results}", inputs, function)


def compose(outer: Callable[[Any], Any], inner: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: outer(inner(*args))


def reading(read: Callable[[int], Any], function: Callable[..., Any]) -> Callable[..., Any]:
    """Apply `function` to arguments that are each interpreted by `read`."""
    return lambda *args: function(*map(read, args))


def machine_primitives(w: Word) -> Iterator[Primitive]:
    nothing = Inputs([()], lambda rng: ())
    in_range = reading(w.signed, lambda i, low, high: low <= i < high)
    yield define("word-size", "-> word", nothing, lambda: w.bits // 8)
    yield define("header-size", "-> word", nothing, lambda: w.bits // 8)
    yield define("raw-as-boolean", "raw-boolean -> boolean", one_word(w), bool)
    yield define("range-check", "word word word -> boolean", three_words(w), in_range)


def comparison_primitives(w: Word) -> Iterator[Primitive]:
    pairs = two_words(w)
    yield word_op("equal?", "boolean", pairs, operator.eq)
    yield word_op("not-equal?", "boolean", pairs, operator.ne)
    for name, op in (
        ("less-than?", operator.lt),
        ("not-less-than?", operator.ge),
        ("greater-than?", operator.gt),
        ("not-greater-than?", operator.le),
    ):
        yield word_op(name, "boolean", pairs, reading(w.signed, op))
        yield word_op("unsigned-" + name, "boolean", pairs, op)


def bit_primitives(w: Word) -> Iterator[Primitive]:
    def mask(offset: int, size: int) -> int:
        """Ones in the part of the field that lies inside the word."""
        return (1 << min(offset + size, w.bits)) - (1 << min(offset, w.bits))

    def extract(offset: int, size: int, x: int) -> int:
        return (x & mask(offset, size)) >> min(offset, w.bits)

    def deposit(new: int, offset: int, size: int, x: int) -> int:
        return x & ~mask(offset, size) | (new << min(offset, w.bits)) & mask(offset, size)

    def low_zeros(x: int) -> int:
        return next((i for i in range(w.bits) if x >> i & 1), w.bits)

    words, pairs, indices = one_word(w), two_words(w), bit_indices(w)
    yield word_op("logand", "word", pairs, operator.and_)
    yield word_op("logior", "word", pairs, operator.or_)
    yield word_op("logxor", "word", pairs, operator.xor)
    yield word_op("lognot", "word", words, operator.invert)
    yield word_op("logbit?", "boolean", indices, lambda i, x: extract(i, 1, x) == 1)
    yield word_op("logbit-set", "word", indices, lambda i, x: deposit(1, i, 1, x))
    yield word_op("logbit-clear", "word", indices, lambda i, x: deposit(0, i, 1, x))
    yield word_op("bit-field-deposit", "word", deposits(w), deposit)
    yield word_op("bit-field-extract", "word", extractions(w), extract)
    yield word_op("count-low-zeros", "word", words, low_zeros)
    yield word_op("count-high-zeros", "word", words, lambda x: w.bits - x.bit_length())
    yield word_op("count-ones", "word", words, int.bit_count)


def shift_left(w: Word, x: int, n: int) -> int:
    """Counts past the double width all give the same two words and overflow flag."""
    return x << min(n, 2 * w.bits)


def arithmetic_primitives(w: Word) -> Iterator[Primitive]:
    """Each one computes an exact integer and returns some view of it."""

    def checked(n: int) -> int:
        if not w.fits(n):
            raise Signal(OVERFLOW)
        return n

    def flagged(n: int) -> tuple[int, bool]:
        return n, not w.fits(n)

    def wide_flagged(n: int) -> tuple[int, int, bool]:
        return *w.split(n), not w.fits(n)

    def high(n: int) -> int:
        return n >> w.bits

    def carried(n: int) -> tuple[int, int]:
        return n, int(n != w.unsigned(n))

    words, pairs = one_word(w), two_words(w)
    for name, inputs, op in (
        ("add", pairs, operator.add),
        ("subtract", pairs, operator.sub),
        ("negative", words, operator.neg),
        ("abs", words, operator.abs),
    ):
        exact = reading(w.signed, op)
        yield word_op(name, "word", inputs, exact)
        yield word_op(name + "-with-overflow", "word boolean", inputs, compose(flagged, exact))
        yield word_op(name + "-signal-overflow", "word", inputs, compose(checked, exact))

    for name, inputs, exact in (
        ("multiply", pairs, reading(w.signed, operator.mul)),
        ("shift-left", shifts(w), lambda x, n: shift_left(w, w.signed(x), n)),
    ):
        for suffix, results, view in (
            ("-low", "word", w.unsigned),
            ("-high", "word", high),
            ("-low/high", "word word", w.split),
            ("-low-with-overflow", "word boolean", flagged),
            ("-with-overflow", "word word boolean", wide_flagged),
            ("-signal-overflow", "word", checked),
        ):
            yield word_op(name + suffix, results, inputs, compose(view, exact))

    for name, results, view, op in (
        ("add-with-carry", "word word", carried, operator.add),
        ("subtract-with-borrow", "word word", carried, operator.sub),
        ("multiply", "word word", w.split, operator.mul),
        ("multiply-high", "word", high, operator.mul),
    ):
        yield word_op("unsigned-" + name, results, pairs, compose(view, op))


def shift_primitives(w: Word) -> Iterator[Primitive]:
    def right(x: int, n: int) -> int:
        return x >> min(n, 2 * w.bits)

    def rotate(x: int, n: int) -> int:
        return x << (n % w.bits) | x >> (w.bits - n % w.bits)

    def double_left(low: int, high: int, n: int) -> tuple[int, int]:
        return w.split(shift_left(w, w.join(low, high), n))

    def double_right(low: int, high: int, n: int) -> tuple[int, int]:
        return w.split(right(w.join(low, high), n))

    single, double = shifts(w), double_shifts(w)
    low, high = operator.itemgetter(0), operator.itemgetter(1)
    yield word_op("shift-right", "word", single, lambda x, n: right(w.signed(x), n))
    yield word_op("unsigned-shift-right", "word", single, right)
    yield word_op("unsigned-shift-left-high", "word", single, lambda x, n: double_left(x, 0, n)[1])
    yield word_op("unsigned-rotate-left", "word", single, rotate)
    yield word_op("unsigned-rotate-right", "word", single, lambda x, n: rotate(x, -n))
    yield word_op("unsigned-double-shift-left", "word word", double, double_left)
    yield word_op("unsigned-double-shift-left-high", "word", double, compose(high, double_left))
    yield word_op("unsigned-double-shift-right", "word word", double, double_right)
    yield word_op("unsigned-double-shift-right-low", "word", double, compose(low, double_right))
    yield word_op("unsigned-double-shift-right-high", "word", double, compose(high, double_right))


def division_family(
    w: Word, name: str, rounding: Rounding, *, signed: bool, double: bool
) -> Iterator[Primitive]:
    def exact(*args: int) -> tuple[int, int]:
        n, d = w.join(args[0], args[1]) if double else args[0], args[-1]
        if signed:
            n, d = (w.double if double else w).signed(n), w.signed(d)
        if d == 0:
            raise Signal(DIVISION_BY_ZERO)
        q = rounding(Fraction(n, d))
        return q, n - q * d

    def checked(*args: int) -> tuple[int, int]:
        q, r = exact(*args)
        if q != (w.signed(q) if signed else w.unsigned(q)):
            raise Signal(OVERFLOW)
        return q, r

    name = ("" if signed else "unsigned-") + ("double-" if double else "") + name
    inputs = double_divisions(w, signed) if double else divisions(w)
    yield word_op(name, "word word", inputs, checked)
    yield word_op(name + "-quotient", "word", inputs, lambda *args: checked(*args)[0])
    # A remainder always fits, whether or not the quotient does.
    yield word_op(name + "-remainder", "word", inputs, lambda *args: exact(*args)[1])


def division_primitives(w: Word) -> Iterator[Primitive]:
    roundings: dict[str, Rounding] = {
        "floor/": math.floor,
        "ceiling/": math.ceil,
        "round/": round,  # ties to even
        "truncate/": math.trunc,
        "divide": math.trunc,
    }
    for double in (False, True):
        for name, rounding in roundings.items():
            yield from division_family(w, name, rounding, signed=True, double=double)
        yield from division_family(w, "divide", math.trunc, signed=False, double=double)


def float_primitives(w: Word, f: Float, name: str) -> Iterator[Primitive]:
    def rounded(op: str, inputs: Inputs, function: Callable[..., Real], style: Style) -> Primitive:
        params = f"{t} " * len(inputs.edges[0])
        on_bits = compose(f.encode, reading(f.decode, function))
        return define(f"{name}-{op}", f"{params}-> {t}", inputs, on_bits, style)

    t, one, two = f.name, one_float(f), two_floats(f)
    with_payloads = one_float(f, nan_payloads(f))
    yield define(f"{name}-negate", f"{t} -> {t}", with_payloads, lambda x: x ^ f.sign)
    for op, compare in (("equals?", operator.eq), ("less-than?", operator.lt)):
        yield define(f"{name}-{op}", f"{t} {t} -> boolean", two, reading(f.decode, compare))
    yield rounded("add", two, partial(arithmetic, operator.add), "rounded")
    yield rounded("subtract", two, partial(arithmetic, operator.sub), "rounded")
    yield rounded("multiply", two, partial(arithmetic, operator.mul), "rounded")
    yield rounded("divide", two, partial(arithmetic, operator.truediv), "rounded")
    yield rounded("sqrt", one, square_root, "rounded")
    yield rounded("expt", powers(f), expt, "libm")
    for function in (log, exp, sin, cos, tan, atan):
        yield rounded(function.__name__, one, function, "libm")
    for function in (asin, acos):
        yield rounded(function.__name__, one_float(f, low=-6, high=0), function, "libm")

    yield define(
        f"{name}-as-integer",
        f"{t} -> word",
        floats_to_truncate(f, w, w),
        lambda x: truncate_and_saturate(w, f.decode(x)),
    )
    yield define(
        f"{name}-as-double-integer",
        f"{t} -> word word",
        floats_to_truncate(f, w, w.double),
        lambda x: w.split(truncate_and_saturate(w.double, f.decode(x))),
    )
    yield define(
        f"integer-as-{name}",
        f"word -> {t}",
        Inputs(singles(integers_to_round(w, f)), one_word(w).draw),
        lambda n: f.encode(Fraction(w.signed(n))),
    )
    yield define(
        f"double-integer-as-{name}",
        f"word word -> {t}",
        Inputs(
            [w.split(n) for n in integers_to_round(w.double, f)],
            lambda rng: w.split(random_word(w.double, rng)),
        ),
        lambda low, high: f.encode(Fraction(w.double.signed(w.join(low, high)))),
    )


def float_cast_primitives(w: Word) -> Iterator[Primitive]:
    half = Word(32)  # floats travel in 32-bit pieces at either word size
    f32s, f64s = (one_float(f, nan_payloads(f)) for f in (F32, F64))
    pieces = [half.split(bits) for (bits,) in f64s.edges]
    # Sign-extended pieces check that the upper half of a 64-bit word is ignored.
    pieces += [(half.signed(low), half.signed(high)) for low, high in pieces]
    yield define("cast-single-float-as-machine-word", "f32 -> word", f32s, half.unsigned)
    yield define(
        "cast-machine-word-as-single-float",
        "word -> f32",
        Inputs([*f32s.edges, *singles(word_edges(w))], one_word(w).draw),
        half.unsigned,
    )
    yield define("cast-double-float-as-machine-words", "f64 -> word word", f64s, half.split)
    yield define(
        "cast-machine-words-as-double-float",
        "word word -> f64",
        Inputs(pieces, two_words(w).draw),
        half.join,
    )
    widen, narrow = compose(F64.encode, F32.decode), compose(F32.encode, F64.decode)
    yield define("single-float-as-double", "f32 -> f64", f32s, widen, "rounded")
    yield define("double-float-as-single", "f64 -> f32", floats_to_narrow(), narrow, "rounded")


def primitives(w: Word) -> dict[str, Primitive]:
    groups = (
        machine_primitives(w),
        comparison_primitives(w),
        bit_primitives(w),
        arithmetic_primitives(w),
        shift_primitives(w),
        division_primitives(w),
        float_primitives(w, F32, "single-float"),
        float_primitives(w, F64, "double-float"),
        float_cast_primitives(w),
    )
    return {p.name: p for group in groups for p in group}


# --- Output ------------------------------------------------------------------


def show(w: Word, kind: str, value: int, style: Style = "bits") -> str:
    if kind == "boolean":
        return "#t" if value else "#f"
    if kind not in FLOATS:
        return f"0x{w.unsigned(value):0{w.bits // 4}x}"
    f = FLOATS[kind]
    if style != "bits" and f.is_nan(value):
        return f"{kind}:nan"
    return f"{'~' if style == 'libm' else ''}{kind}:0x{value:0{f.bits // 4}x}"


def evaluate(w: Word, p: Primitive, args: Args) -> str:
    """The result column for one case."""
    try:
        with decimal.localcontext(prec=DIGITS):
            result = p.function(*args)
    except Signal as signal:
        return f"!{signal}"
    values = result if isinstance(result, tuple) else (result,)
    return " ".join(show(w, k, v, p.style) for k, v in zip(p.results, values, strict=True))


def vectors(w: Word, p: Primitive, seed: int, random_cases: int) -> Iterator[str]:
    rng = Random(f"{seed} {p.name}")  # the same cases whichever names are selected
    cases = [*p.inputs.edges, *(p.inputs.draw(rng) for _ in range(random_cases))]
    wrapped = (
        tuple(v if k in FLOATS else w.unsigned(v) for k, v in zip(p.params, case, strict=True))
        for case in cases
    )
    for args in dict.fromkeys(wrapped):
        shown = " ".join(show(w, k, v) for k, v in zip(p.params, args, strict=True))
        yield f"{p.name}\t{shown}\t{evaluate(w, p, args)}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Print test vectors for the scalar primitives.")
    parser.add_argument("--word-bits", type=int, choices=(32, 64), default=64)
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    parser.add_argument(
        "--random", type=int, default=32, metavar="K", help="random cases for each primitive"
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every primitive")
    options = parser.parse_args()
    if options.random < 0:
        parser.error("--random must not be negative")

    w = Word(options.word_bits)
    table = primitives(w)
    names = ["primitive-" + name.removeprefix("primitive-") for name in options.names]
    if unknown := [name for name in names if name not in table]:
        parser.error("no vectors for " + ", ".join(unknown))
    try:
        for name in names or table:
            for line in vectors(w, table[name], options.seed, options.random):
                print(line)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


if __name__ == "__main__":
    main()
