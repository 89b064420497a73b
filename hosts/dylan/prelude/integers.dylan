Module: prelude
Synopsis: Numbers in general, and integers.

define abstract class <number> (<object>) end;
define abstract class <complex> (<number>) end;
define abstract class <real> (<complex>) end;
define abstract class <rational> (<real>) end;
// What becomes a double float when it meets one.
define abstract class <%narrow> (<real>) end;
define class <integer> (<rational>, <%narrow>) end;
define class <machine-word> (<object>) end;
define class <c-pointer> (<object>) end;
define constant <byte> = limited(<integer>, min: 0, max: 255);

define method zero? (n :: <number>) n = 0 end;
define method positive? (n :: <real>) 0 < n end;
define method negative? (n :: <real>) n < 0 end;
define method abs (n :: <real>) if (n < 0) negative(n) else n end end;

// The end test of `for (n from a to bound by step)`.
define function %beyond? (n, bound, step) if (step < 0) n < bound else bound < n end end;

define method \^ (base :: <number>, power :: <integer>)
  if (instance?(base, <float>))
    %float-power(base, power)
  elseif (power < 0)
    1 / base ^ negative(power)
  else
    for (left = power then ash(left, -1),
         result = 1 then if (odd?(left)) result * square else result end,
         square = base then if (left > 1) square * square else square end,
         while: left > 0)
    finally result
    end
  end
end;

/// Integers. An integer n is the word 4n + 1, so most operations need not take the tag off.

define method \= (a :: <integer>, b :: <integer>) primitive-id?(a, b) end;

define method \< (a :: <integer>, b :: <integer>)
  primitive-machine-word-less-than?(primitive-cast-integer-as-raw(a), primitive-cast-integer-as-raw(b))
end;

define method \<= (a :: <integer>, b :: <integer>)
  primitive-machine-word-not-greater-than?
    (primitive-cast-integer-as-raw(a), primitive-cast-integer-as-raw(b))
end;

define method \+ (a :: <integer>, b :: <integer>)
  let four-b = primitive-machine-word-subtract(primitive-cast-integer-as-raw(b), 1);
  primitive-cast-raw-as-integer
    (primitive-machine-word-add-signal-overflow(primitive-cast-integer-as-raw(a), four-b))
end;

define method \- (a :: <integer>, b :: <integer>)
  let four-b = primitive-machine-word-subtract(primitive-cast-integer-as-raw(b), 1);
  primitive-cast-raw-as-integer
    (primitive-machine-word-subtract-signal-overflow(primitive-cast-integer-as-raw(a), four-b))
end;

define method \* (a :: <integer>, b :: <integer>)
  let four-a = primitive-machine-word-subtract(primitive-cast-integer-as-raw(a), 1);
  let product = primitive-machine-word-multiply-signal-overflow(four-a, b);
  primitive-cast-raw-as-integer(primitive-machine-word-add(product, 1))
end;

define method negative (n :: <integer>) 0 - n end;
define method odd? (n :: <integer>) primitive-id?(%logand(n, 1), 1) end;
define method even? (n :: <integer>) primitive-id?(%logand(n, 1), 0) end;
define method integral? (n :: <integer>) #t end;
define method numerator (n :: <integer>) n end;
define method denominator (n :: <integer>) 1 end;

/// Division. Only a divisor of -1 can give a quotient that does not fit.

define method floor/ (a :: <integer>, b :: <integer>)
  if (b == -1) values(0 - a, 0) else primitive-machine-word-floor/(a, b) end
end;

define method ceiling/ (a :: <integer>, b :: <integer>)
  if (b == -1) values(0 - a, 0) else primitive-machine-word-ceiling/(a, b) end
end;

define method round/ (a :: <integer>, b :: <integer>)
  if (b == -1) values(0 - a, 0) else primitive-machine-word-round/(a, b) end
end;

define method truncate/ (a :: <integer>, b :: <integer>)
  if (b == -1) values(0 - a, 0) else primitive-machine-word-truncate/(a, b) end
end;

define method modulo (a :: <integer>, b :: <integer>)
  primitive-machine-word-floor/-remainder(a, b)
end;

define method remainder (a :: <integer>, b :: <integer>)
  primitive-machine-word-truncate/-remainder(a, b)
end;

define method floor (n :: <integer>) values(n, 0) end;
define method ceiling (n :: <integer>) values(n, 0) end;
define method round (n :: <integer>) values(n, 0) end;
define method truncate (n :: <integer>) values(n, 0) end;

define method gcd (a :: <integer>, b :: <integer>)
  for (x = a then y, y = b then remainder(x, y), until: y == 0) finally abs(x) end
end;

define method lcm (a :: <integer>, b :: <integer>)
  if (a == 0 | b == 0) 0 else abs(truncate/(a, gcd(a, b)) * b) end
end;

define method isqrt (n :: <integer>)
  if (n < 0) error("%d has no square root", n) end;
  for (root = n then next, next = n - ash(n, -1) then ash(next + truncate/(n, next), -1),
       while: next < root)
  finally root
  end
end;

/// Bits

define function %logand (a :: <integer>, b :: <integer>)
  primitive-cast-raw-as-integer
    (primitive-machine-word-logand(primitive-cast-integer-as-raw(a), primitive-cast-integer-as-raw(b)))
end;

define function %logior (a :: <integer>, b :: <integer>)
  primitive-cast-raw-as-integer
    (primitive-machine-word-logior(primitive-cast-integer-as-raw(a), primitive-cast-integer-as-raw(b)))
end;

define function %logxor (a :: <integer>, b :: <integer>)
  let four-b = primitive-machine-word-subtract(primitive-cast-integer-as-raw(b), 1);
  primitive-cast-raw-as-integer(primitive-machine-word-logxor(primitive-cast-integer-as-raw(a), four-b))
end;

define function logand (#rest all)
  select (primitive-vector-size(all))
    2 => %logand(primitive-vector-element(all, 0), primitive-vector-element(all, 1));
    3 => %logand(%logand(all[0], all[1]), all[2]);
    otherwise => reduce(%logand, -1, all);
  end
end;

define function logior (#rest all)
  select (primitive-vector-size(all))
    2 => %logior(primitive-vector-element(all, 0), primitive-vector-element(all, 1));
    3 => %logior(%logior(all[0], all[1]), all[2]);
    otherwise => reduce(%logior, 0, all);
  end
end;

define function logxor (#rest all)
  select (primitive-vector-size(all))
    2 => %logxor(primitive-vector-element(all, 0), primitive-vector-element(all, 1));
    3 => %logxor(%logxor(all[0], all[1]), all[2]);
    otherwise => reduce(%logxor, 0, all);
  end
end;

define function lognot (n :: <integer>) %logxor(n, -1) end;

define function logbit? (index :: limited(<integer>, min: 0), n :: <integer>)
  primitive-machine-word-logbit?(0, primitive-machine-word-shift-right(n, index))
end;

define function ash (n :: <integer>, count :: <integer>)
  if (count < 0)
    primitive-machine-word-shift-right(n, primitive-machine-word-negative(count))
  else
    let four-n = primitive-machine-word-subtract(primitive-cast-integer-as-raw(n), 1);
    let shifted = primitive-machine-word-shift-left-signal-overflow(four-n, count);
    primitive-cast-raw-as-integer(primitive-machine-word-add(shifted, 1))
  end
end;

define function integer-length (n :: <integer>)
  let zeros = primitive-machine-word-count-high-zeros(if (n < 0) lognot(n) else n end);
  8 * primitive-word-size() - zeros
end;

// These depend on the target, so they are computed wherever they are named.
define function %maximum-integer () primitive-machine-word-unsigned-shift-right(-1, 3) end;
define function %minimum-integer () lognot(%maximum-integer()) end;

// Hashes a counter, so every run draws the same numbers.
define variable %draws = 0;

define function random (limit :: limited(<integer>, min: 1))
  %draws := primitive-machine-word-add(%draws, 1);
  let bits = primitive-identity-hash(primitive-identity-hash(%draws));
  modulo(%logand(bits, %maximum-integer()), limit)
end;
