Module: exact-floats
Synopsis: Comparison and division of floats are exact, at either word size.

show(16777217 = 16777216.0, 16777216.0 < 16777217, max(16777216.0, 16777217)); // => #f #t 16777217
show(16777217 <= 16777216.0, 16777216.0 >= 16777217, min(16777217, 16777216.0)); // => #f #f 16777216.0
show(sort(#(16777217, 16777216.0, 16777215))); // => #(16777215, 16777216.0, 16777217)
show(member?(16777217, #(16777216.0), test: \=), #[16777217] = #[16777216.0], 0.1 = 0.1d0); // => #f #f #f

// These are beyond a single everywhere, and beyond a double on a 64-bit target.
define function order (a, b) list(a < b, a <= b, a = b, b <= a, b < a) end;
for (class in list(<single-float>, <double-float>))
  let power = ash($maximum-integer, -1) + 1;
  let x = as(class, power);
  show(order(power - 1, x), order(power, x), order(power + 1, x));
  show(order(-1 - power, - x), order($maximum-integer, x * 2), order($minimum-integer, x * -2))
end;
// => #(#t, #t, #f, #f, #f) #(#f, #t, #t, #t, #f) #(#f, #f, #f, #t, #t)
// => #(#t, #t, #f, #f, #f) #(#t, #t, #f, #f, #f) #(#f, #t, #t, #t, #f)
// => #(#t, #t, #f, #f, #f) #(#f, #t, #t, #t, #f) #(#f, #f, #f, #t, #t)
// => #(#t, #t, #f, #f, #f) #(#t, #t, #f, #f, #f) #(#f, #t, #t, #t, #f)
show(order($maximum-integer, 0d0 / 0), order($maximum-integer, 1d0 / 0));
// => #(#f, #f, #f, #f, #f) #(#t, #t, #f, #f, #f)

define function divisions (a, b) map(method (f) all-values(f, a, b) end, list(floor/, ceiling/, round/, truncate/)) end;
show(all-values(floor/, 1.7d0, 0.1d0), modulo(1.7d0, 0.1d0)); // => #[16, 0.09999999999999987d0] 0.09999999999999987d0
show(all-values(truncate/, 100000000.0, 3.0), remainder(100000000.0, 3.0)); // => #[33333333, 1.0] 1.0
show(divisions(-7.5, 2)); // => #(#[-4, 0.5], #[-3, -1.5], #[-4, 0.5], #[-3, -1.5])
show(divisions(5, -2d0)); // => #(#[-3, -1.0d0], #[-2, 1.0d0], #[-2, 1.0d0], #[-2, 1.0d0])
show(divisions(7.0, 2), divisions(-6.0, 2)[0]); // => #(#[3, 1.0], #[4, -1.0], #[4, -1.0], #[3, 1.0]) #[-3, 0.0]
show(all-values(ceiling/, 1d-300, 1d300), all-values(truncate/, 1d0, 1d0 / 0)); // => #[1, -1.0d300] #[0, 1.0d0]
show(fails?(curry(floor/, 1d30, 1)), fails?(curry(floor/, 1.0, 0)), fails?(curry(round/, 0d0 / 0, 1))); // => #t #t #t

// A quotient may have more bits than a double.
begin
  let power = ash($maximum-integer, -1) + 1;
  show(all-values(floor/, as(<double-float>, power), 3) = all-values(floor/, power, 3),
       all-values(ceiling/, as(<single-float>, power), -7) = all-values(ceiling/, power, -7)) // => #t #t
end;

show(2.0d0 ^ -1030 > 0, 2.0 ^ -140 > 0, 10d0 ^ 308, 10d0 ^ -5, -2.0 ^ 5, 1.5 ^ 0); // => #t #t 1.0d308 1.0d-5 -32.0 1.0
show(-1d0 ^ $maximum-integer, 2d0 ^ $minimum-integer); // => -1.0d0 0.0d0

// A range holds just the terms that are within its bound.
show(range(from: 0d0, below: 0.07d0, by: 0.01d0).size, range(from: 0d0, to: 0.63d0, by: 0.07d0).size); // => 7 9
show(range(from: 0d0, to: 1, by: 0.1d0).size, range(from: 1d0, above: 0, by: -0.25).size); // => 11 4
show(range(to: 2.5).size, range(from: 1, below: 1e8).size, range(from: 1.5, to: 1).size); // => 3 99999999 0
show(range(to: 1d30, size: 3).size, range(from: 0d0, below: 1d0 / 0).size, range(to: 0d0 / 0).size); // => 3 #f 0
show(member?(1d30, range(to: 5)), member?(1d30, range(from: 0d0, to: 5)), member?(1d30, range(from: 0d0))); // => #f #f #f
show(member?($minimum-integer, range(from: 1)), member?($maximum-integer, range(from: -1, by: 2))); // => #f #t
show(member?(2.0, range(to: 5)), member?(#f, range(to: 5)), member?(3, range(from: 9, to: 0, by: -3))); // => #f #f #t

begin
  let r = range(from: 0.1d0, below: 3, by: 0.07d0);
  let terms = as(<list>, r);
  show(as(<list>, reverse(r)) = reverse(terms), reverse(reverse(r)) = r,
       as(<list>, copy-sequence(r, start: 7)) = copy-sequence(terms, start: 7),
       every?(rcurry(member?, r), terms), every?(rcurry(member?, reverse(r)), terms)) // => #t #t #t #t #t
end;
