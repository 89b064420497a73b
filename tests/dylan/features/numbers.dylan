Module: numbers
Synopsis: Integers at their limits, floats of both widths, and primitives.

define function overflows? (function, #rest arguments)
  block () apply(function, arguments); #f exception (<arithmetic-overflow-error>) #t end
end;

show(overflows?(\+, $maximum-integer, 1), overflows?(\-, $minimum-integer, 1)); // => #t #t
show(overflows?(\*, $maximum-integer, 2), overflows?(negative, $minimum-integer)); // => #t #t
show(overflows?(abs, $minimum-integer), overflows?(floor/, $minimum-integer, -1)); // => #t #t
show(overflows?(ash, 1, 61), overflows?(\^, 2, 61), overflows?(round, 1d30)); // => #t #t #t
show(overflows?(truncate, 0d0 / 0), $maximum-integer + $minimum-integer); // => #t -1
show(string-to-integer(integer-to-string($minimum-integer)) = $minimum-integer); // => #t
show(2 ^ 28, 7 ^ 0, 2.0d0 ^ -2, 4 ^ 0.5d0, ash(0, 100), ash(-1, -100)); // => 268435456 1 0.25d0 2.0d0 0 -1
show(gcd(-12, 18), gcd(0, 0), lcm(4, -6), map(isqrt, #(0, 1, 2, 3, 4, 99, 100))); // => 6 0 12 #(0, 1, 1, 1, 2, 9, 10)
show(logand(), logior(1, 2, 4, 8), logxor(5, 3), lognot(5), logbit?(100, -1), integer-length(-256));
// => -1 15 6 -6 #t 8
show(min(3), min(3, 1, 2), max(1, 2.5), zero?(0.0), integral?(2.0), integral?(2.5)); // => 3 1 2.5 #t #t #f
show(1 + 0.5, 0.5 * 3, 0.5 + 0.25d0, 1 / 4.0, as(<single-float>, 0.1d0), abs(-0.0d0));
// => 1.5 1.5 0.75d0 0.25 0.1 0.0d0
show(all-values(floor/, 7.5, 2), modulo(-1.5d0, 1), remainder(-1.5d0, 1), map(round, #(0.5, 1.5, -2.5, -2.6)));
// => #[3, 1.5] 0.5d0 -0.5d0 #(0, 2, -2, -3)

begin
  let nan = 0d0 / 0d0;
  show(nan < 1, nan <= 1, nan > 1, nan >= 1, nan = nan, nan ~= nan, 1 <= 1.0); // => #f #f #f #f #f #t #t
end;

show(sqrt(16), sqrt(2.25d0), exp(0.0), cos(0d0), tanh(0d0)); // => 4.0 1.5d0 1.0 1.0d0 0.0d0
show(map(method (x) round(x * 1000) end, list(sin($double-pi / 6), atan2(1, 1), logn(8d0, 2), cosh(1))));
// => #(500, 785, 3000, 1543)
show(every?(method (i) instance?(random(3), limited(<integer>, min: 0, max: 2)) end, range(size: 50))); // => #t

begin
  let sum = primitive-machine-word-add(primitive-unbox-integer(40), 2);
  let (quotient, rest) = primitive-machine-word-floor/(-7, 2);
  show(sum, quotient, rest, primitive-double-float-sqrt(9d0), primitive-integer?('a')); // => 42 -4 1 3.0d0 #f
  show(primitive-vector(2, sum, "two")); // => #[42, "two"]
  show(fails?(method () primitive-machine-word-add("one", 1) end)); // => #t
end;

define c-function c-abs = "abs" (n :: <raw-int>) => (magnitude :: <raw-int>);
show(c-abs(-3)); // => 3

// The quotient need not fit an integer.
show(modulo(1d20, 7), modulo(-1d20, 7), remainder(-1d20, 7), modulo(-4.0, 2)); // => 2.0d0 5.0d0 -2.0d0 0.0
show(numerator(6), denominator(6)); // => 6 1

// A Dylan function leaves its name to a C function.
define function labs (n) n + 1 end;
define c-function c-labs = "labs" (n :: <raw-word>) => (magnitude :: <raw-word>);
show(labs(-4), c-labs(-4)); // => -3 4
