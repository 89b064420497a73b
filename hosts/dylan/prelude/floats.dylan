Module: prelude
Synopsis: Single and double floats. Mixed arithmetic converts to the wider kind.

define abstract class <float> (<real>) end;
define class <single-float> (<float>, <%narrow>) end;
define class <double-float> (<float>) end;
define constant <extended-float> = <double-float>;

define constant $single-pi = 3.14159265358979323846;
define constant $double-pi = 3.14159265358979323846d0;
define constant $single-e = 2.71828182845904523536;
define constant $double-e = 2.71828182845904523536d0;

define method %double (x :: <integer>) primitive-integer-as-double-float(x) end;
define method %double (x :: <single-float>) primitive-single-float-as-double(x) end;
define method %double (x :: <double-float>) x end;
define method %single (x :: <integer>) primitive-integer-as-single-float(x) end;
define method %single (x :: <single-float>) x end;
define method %single (x :: <double-float>) primitive-double-float-as-single(x) end;

define constant <%plain-real> = type-union(<%narrow>, <double-float>);
define method as (class == <double-float>, x :: <%plain-real>) %double(x) end;
define method as (class == <single-float>, x :: <%plain-real>) %single(x) end;
define method as (class == <float>, x :: <integer>) %single(x) end;

/// Arithmetic

define method \+ (a :: <double-float>, b :: <double-float>) primitive-double-float-add(a, b) end;
define method \+ (a :: <double-float>, b :: <%narrow>)
  primitive-double-float-add(a, %double(b))
end;
define method \+ (a :: <%narrow>, b :: <double-float>)
  primitive-double-float-add(%double(a), b)
end;
define method \+ (a :: <single-float>, b :: <%narrow>)
  primitive-single-float-add(a, %single(b))
end;
define method \+ (a :: <integer>, b :: <single-float>)
  primitive-single-float-add(%single(a), b)
end;

define method \- (a :: <double-float>, b :: <double-float>)
  primitive-double-float-subtract(a, b)
end;
define method \- (a :: <double-float>, b :: <%narrow>)
  primitive-double-float-subtract(a, %double(b))
end;
define method \- (a :: <%narrow>, b :: <double-float>)
  primitive-double-float-subtract(%double(a), b)
end;
define method \- (a :: <single-float>, b :: <%narrow>)
  primitive-single-float-subtract(a, %single(b))
end;
define method \- (a :: <integer>, b :: <single-float>)
  primitive-single-float-subtract(%single(a), b)
end;

define method \* (a :: <double-float>, b :: <double-float>)
  primitive-double-float-multiply(a, b)
end;
define method \* (a :: <double-float>, b :: <%narrow>)
  primitive-double-float-multiply(a, %double(b))
end;
define method \* (a :: <%narrow>, b :: <double-float>)
  primitive-double-float-multiply(%double(a), b)
end;
define method \* (a :: <single-float>, b :: <%narrow>)
  primitive-single-float-multiply(a, %single(b))
end;
define method \* (a :: <integer>, b :: <single-float>)
  primitive-single-float-multiply(%single(a), b)
end;

define method \/ (a :: <double-float>, b :: <double-float>) primitive-double-float-divide(a, b) end;
define method \/ (a :: <double-float>, b :: <%narrow>)
  primitive-double-float-divide(a, %double(b))
end;
define method \/ (a :: <%narrow>, b :: <double-float>)
  primitive-double-float-divide(%double(a), b)
end;
define method \/ (a :: <single-float>, b :: <%narrow>)
  primitive-single-float-divide(a, %single(b))
end;
define method \/ (a :: <integer>, b :: <single-float>)
  primitive-single-float-divide(%single(a), b)
end;

define method negative (x :: <double-float>) primitive-double-float-negate(x) end;
define method negative (x :: <single-float>) primitive-single-float-negate(x) end;
// Adding zero turns a negative zero into a positive one.
define method abs (x :: <float>) if (x < 0) negative(x) else x + 0 end end;

/// Comparison, which is exact

// A double that compares with `x` as `n` does. Below 2 ^ 53 that is `n` itself.
define function %comparand (n, x)
  let high = primitive-machine-word-shift-right(n, 53);
  if (primitive-machine-word-unsigned-less-than?(primitive-machine-word-add(high, 1), 2))
    primitive-integer-as-double-float(n)
  else
    %wide-comparand(n, %double(x))
  end
end;

// Rounding `n` misleads only if it gives `x`. Doubles of this size are at most 512 apart.
define not-inline function %wide-comparand (n, x)
  let near = primitive-integer-as-double-float(n);
  let excess = primitive-machine-word-subtract(n, primitive-double-float-as-integer(near));
  if (primitive-double-float-equals?(near, x))
    primitive-double-float-add(near, primitive-integer-as-double-float(primitive-machine-word-multiply-low(excess, 512)))
  else
    near
  end
end;

define method \= (a :: <double-float>, b :: <double-float>)
  primitive-double-float-equals?(a, b)
end;
define method \= (a :: <float>, b :: <float>)
  primitive-double-float-equals?(%double(a), %double(b))
end;
define method \= (a :: <float>, b :: <integer>)
  primitive-double-float-equals?(%double(a), %comparand(b, a))
end;
define method \= (a :: <integer>, b :: <float>)
  primitive-double-float-equals?(%comparand(a, b), %double(b))
end;

define method \< (a :: <double-float>, b :: <double-float>)
  primitive-double-float-less-than?(a, b)
end;
define method \< (a :: <float>, b :: <float>)
  primitive-double-float-less-than?(%double(a), %double(b))
end;
define method \< (a :: <float>, b :: <integer>)
  primitive-double-float-less-than?(%double(a), %comparand(b, a))
end;
define method \< (a :: <integer>, b :: <float>)
  primitive-double-float-less-than?(%comparand(a, b), %double(b))
end;

define method \<= (a :: <double-float>, b :: <double-float>)
  primitive-double-float-not-greater-than?(a, b)
end;
define method \<= (a :: <float>, b :: <float>)
  primitive-double-float-not-greater-than?(%double(a), %double(b))
end;
define method \<= (a :: <float>, b :: <integer>)
  primitive-double-float-not-greater-than?(%double(a), %comparand(b, a))
end;
define method \<= (a :: <integer>, b :: <float>)
  primitive-double-float-not-greater-than?(%comparand(a, b), %double(b))
end;

/// Rounding

define method truncate (x :: <float>)
  let wide = %double(x);
  unless (wide = wide) %signal(#"overflow", #f, #f) end;
  let bits = primitive-machine-word-shift-left-signal-overflow(primitive-double-float-as-integer(wide), 2);
  let whole = primitive-cast-raw-as-integer(primitive-machine-word-add(bits, 1));
  values(whole, x - whole)
end;

define method floor (x :: <float>)
  let (whole, part) = truncate(x);
  if (part < 0) values(whole - 1, part + 1) else values(whole, part) end
end;

define method ceiling (x :: <float>)
  let (whole, part) = truncate(x);
  if (part > 0) values(whole + 1, part - 1) else values(whole, part) end
end;

define method round (x :: <float>)
  let (whole, part) = truncate(x);
  let twice = abs(part + part);
  case
    twice < 1 | (twice = 1 & even?(whole)) => values(whole, part);
    part < 0 => values(whole - 1, part + 1);
    otherwise => values(whole + 1, part - 1);
  end
end;

define method integral? (x :: <float>) x - x = 0 & %c-floor(%double(x)) = x end;

/// Division

define method %divide (rounding, a, b)
  if (b = 0) %signal(#"division-by-zero", #f, #f) end;
  let quotient = rounding(a / b);
  values(quotient, a - quotient * b)
end;

// The remainder of floats is exact and `a / b` is not, so the quotient comes from the remainder.
define method %divide (rounding, a :: <%plain-real>, b :: <%plain-real>)
  let (part, divisor) = values(remainder(a, b), %beside(b, a));
  let whole = %exact-quotient(%double(%beside(a, b)), %double(part), %double(divisor));
  let negative? = (part < 0) ~== (divisor < 0);
  let twice = abs(part + part);
  let outwards? = select (rounding)
                    floor => negative?;
                    ceiling => ~negative?;
                    round => twice > abs(divisor) | (twice = abs(divisor) & odd?(whole));
                    otherwise => #f;
                  end;
  case
    part = 0 | ~outwards? => values(whole, part);
    negative? => values(whole - 1, part + divisor);
    otherwise => values(whole + 1, part - divisor);
  end
end;

// The integer (a - part) / b. One that is too long for a double is found in two pieces.
define function %exact-quotient (a, part, b)
  let estimate = (a - part) / b;
  if (abs(estimate) < 1d15)
    round(estimate)
  else
    let unit = #x10000000;
    let low = %c-fmod(a, b * unit);
    round((a - low) / (b * unit)) * unit + round((low - part) / b)
  end
end;

// `x` as arithmetic with `other` converts it.
define function %beside (x, other)
  if (instance?(x, <double-float>) | instance?(other, <double-float>)) %double(x) else %single(x) end
end;

define method floor/ (a :: <real>, b :: <real>) %divide(floor, a, b) end;
define method ceiling/ (a :: <real>, b :: <real>) %divide(ceiling, a, b) end;
define method round/ (a :: <real>, b :: <real>) %divide(round, a, b) end;
define method truncate/ (a :: <real>, b :: <real>) %divide(truncate, a, b) end;

// These do without the quotient, which may not fit an integer.
define method remainder (a :: <real>, b :: <real>)
  if (b = 0) %signal(#"division-by-zero", #f, #f) end;
  %narrow-like(%c-fmod(%double(%beside(a, b)), %double(%beside(b, a))), a, b) + 0
end;

define method modulo (a :: <real>, b :: <real>)
  let part = remainder(a, b);
  if (part ~= 0 & (part < 0) ~== (b < 0)) part + b else part end
end;

/// Transcendental functions. An integer counts as a single float.

define method sqrt (x :: <double-float>) primitive-double-float-sqrt(x) end;
define method sqrt (x :: <%narrow>) primitive-single-float-sqrt(%single(x)) end;

define method exp (x :: <double-float>) primitive-double-float-exp(x) end;
define method exp (x :: <%narrow>) primitive-single-float-exp(%single(x)) end;

define method log (x :: <double-float>) primitive-double-float-log(x) end;
define method log (x :: <%narrow>) primitive-single-float-log(%single(x)) end;

define method sin (x :: <double-float>) primitive-double-float-sin(x) end;
define method sin (x :: <%narrow>) primitive-single-float-sin(%single(x)) end;

define method cos (x :: <double-float>) primitive-double-float-cos(x) end;
define method cos (x :: <%narrow>) primitive-single-float-cos(%single(x)) end;

define method tan (x :: <double-float>) primitive-double-float-tan(x) end;
define method tan (x :: <%narrow>) primitive-single-float-tan(%single(x)) end;

define method asin (x :: <double-float>) primitive-double-float-asin(x) end;
define method asin (x :: <%narrow>) primitive-single-float-asin(%single(x)) end;

define method acos (x :: <double-float>) primitive-double-float-acos(x) end;
define method acos (x :: <%narrow>) primitive-single-float-acos(%single(x)) end;

define method atan (x :: <double-float>) primitive-double-float-atan(x) end;
define method atan (x :: <%narrow>) primitive-single-float-atan(%single(x)) end;

define method logn (x :: <real>, base :: <real>) log(x) / log(x * 0 + base) end;

// Gives `wide` the kind that arithmetic on `a` and `b` would have.
define function %narrow-like (wide, a, b)
  if (instance?(a, <double-float>) | instance?(b, <double-float>)) wide else %single(wide) end
end;

define method \^ (base :: <%plain-real>, power :: <float>)
  %narrow-like(primitive-double-float-expt(%double(%beside(base, power)), %double(power)), base, power)
end;

// Longer products gather errors, and may overflow on the way to a tiny result.
define function %float-power (base, power)
  let x = %double(base);
  %narrow-like(select (power)
                 1 => x;
                 2 => x * x;
                 3 => x * x * x;
                 otherwise =>
                   let result = primitive-double-float-expt(x, %double(power));
                   // A huge power is even once it is a double.
                   if (x < 0 & odd?(power)) negative(abs(result)) else result end;
               end,
               base, base)
end;

define method atan2 (y :: <%plain-real>, x :: <%plain-real>)
  %narrow-like(primitive-double-float-atan2(%double(y), %double(x)), y, x)
end;

define c-function %c-floor = "floor" (x :: <raw-double-float>) => (y :: <raw-double-float>);
define c-function %c-fmod = "fmod"
  (x :: <raw-double-float>, y :: <raw-double-float>) => (z :: <raw-double-float>);
define c-function %c-sinh = "sinh" (x :: <raw-double-float>) => (y :: <raw-double-float>);
define c-function %c-cosh = "cosh" (x :: <raw-double-float>) => (y :: <raw-double-float>);
define c-function %c-tanh = "tanh" (x :: <raw-double-float>) => (y :: <raw-double-float>);
define c-function %c-asinh = "asinh" (x :: <raw-double-float>) => (y :: <raw-double-float>);
define c-function %c-acosh = "acosh" (x :: <raw-double-float>) => (y :: <raw-double-float>);
define c-function %c-atanh = "atanh" (x :: <raw-double-float>) => (y :: <raw-double-float>);

define method sinh (x :: <%plain-real>) %narrow-like(%c-sinh(%double(x)), x, x) end;
define method cosh (x :: <%plain-real>) %narrow-like(%c-cosh(%double(x)), x, x) end;
define method tanh (x :: <%plain-real>) %narrow-like(%c-tanh(%double(x)), x, x) end;
define method asinh (x :: <%plain-real>) %narrow-like(%c-asinh(%double(x)), x, x) end;
define method acosh (x :: <%plain-real>) %narrow-like(%c-acosh(%double(x)), x, x) end;
define method atanh (x :: <%plain-real>) %narrow-like(%c-atanh(%double(x)), x, x) end;
