Module: prelude
Synopsis: Ranges.

define class <range> (<sequence>, <%direct>)
  slot %from;
  slot %by;
  slot %terms;
end;

// Some terms of a range of floats, which would round differently if counted from another start.
define class <%subrange> (<range>)
  slot %whole;
  slot %start;
  slot %stride;
end;

define function range (#key from = 0, to, above, below, by = 1, size: count)
  local method cut (count, bound, inclusive?)
          %terms-before(%new(<range>, from, by, count), bound, inclusive?)
        end,
        // A bound that the range moves towards cuts it; any other only empties it.
        method bounded (count, bound, ahead?, inside?)
          if (ahead?) cut(count, bound, #f) elseif (inside?) count else 0 end
        end;
  let count = count & max(count, 0);
  let count = case ~to => count; by ~= 0 => cut(count, to, #t); from > to => 0; otherwise => count end;
  let count = if (below) bounded(count, below, by > 0, from < below) else count end;
  let count = if (above) bounded(count, above, by < 0, from > above) else count end;
  %new(<range>, from, by, count)
end;

define function %integers? (r) instance?(r.%from, <integer>) & instance?(r.%by, <integer>) end;

// How many terms `r` has before it passes `bound`, or #f if there is no end to them.
define function %terms-before (r, bound, inclusive?)
  if (%integers?(r) & instance?(bound, <integer>))
    let span = bound - r.%from;
    let count = max(0, if (inclusive?) floor/(span, r.%by) + 1 else ceiling/(span, r.%by) end);
    min(count, r.%terms | count)
  else
    %search-terms(r, bound, inclusive?)
  end
end;

// Floats round, so only the terms themselves can tell. The count is found bit by bit.
define not-inline function %search-terms (r, bound, inclusive?)
  local method has? (count)
          %more?(r, count - 1)
            & begin
                let term = %current(r, count - 1);
                (inclusive? & term = bound) | if (r.%by < 0) bound < term else term < bound end
              end
        end;
  let top = for (bit = 1 then bit * 2, while: bit <= ash(%maximum-integer(), -1) & has?(bit)) finally bit end;
  (r.%terms | ~has?(top))
    & for (bit = top then ash(bit, -1), count = 0 then if (has?(count + bit)) count + bit else count end,
           until: bit == 0)
      finally count
      end
end;

define method make (class == <range>, #rest options, #key) apply(range, options) end;
define method forward-iteration-protocol (r :: <range>) %own-protocol(r) end;
define method size (r :: <range>) r.%terms end;
define method %more? (r :: <range>, index) ~r.%terms | index < r.%terms end;
define method %current (r :: <range>, index) r.%from + index * r.%by end;
define method %current (r :: <%subrange>, index) %current(r.%whole, r.%start + index * r.%stride) end;
define method %like (model :: <range>, elements) %to-list(elements) end;
define method %map (function, r :: <range>) %map-to-list(function, r) end;

define method element (r :: <range>, index :: <integer>, #key default = %absent)
  if (index >= 0 & %more?(r, index)) %current(r, index) else %no-element(r, index, default) end
end;

define method member? (value, r :: <range>, #key test = \==)
  case
    test ~== \== => next-method();
    r.%terms == 0 => #f;
    r.%by = 0 | object-class(value) ~== object-class(%current(r, 0)) => value == %current(r, 0);
    %integers?(r) =>
      let (first, last) = values(r.%from, if (r.%terms) %current(r, r.%terms - 1) else value end);
      modulo(value, r.%by) == modulo(first, r.%by)
        & if (r.%by < 0) last <= value & value <= first else first <= value & value <= last end;
    otherwise =>
      let index = %search-terms(r, value, #f);
      index & value == element(r, index, default: #f);
  end
end;

// The `count` terms of `r` from `start` on, forwards if `stride` is 1 and backwards if it is -1.
define function %subrange (r, start, stride, count)
  let (from, by) = values(%current(r, start), r.%by * stride);
  case
    instance?(r, <%subrange>) =>
      %new(<%subrange>, from, by, count, r.%whole, r.%start + start * r.%stride, stride * r.%stride);
    instance?(from, <float>) => %new(<%subrange>, from, by, count, r, start, stride);
    otherwise => %new(<range>, from, by, count);
  end
end;

define method copy-sequence (r :: <range>, #key start = 0, end: stop)
  let stop = stop | r.%terms;
  %check-bounds(r, start, stop | start, r.%terms | stop | start);
  %subrange(r, start, 1, stop & stop - start)
end;

define method reverse (r :: <range>) %subrange(r, r.%terms - 1, -1, r.%terms) end;

// The common terms of two ranges of integers are evenly spaced.
define method intersection (a :: <range>, b :: <range>, #key test = \==)
  if (test == \== & %integers?(a) & %integers?(b) & a.%by ~== 0 & b.%by ~== 0)
    let (a, b) = if (a.%terms | ~b.%terms) values(a, b) else values(b, a) end;
    let step = lcm(a.%by, b.%by) * if (a.%by < 0) -1 else 1 end;
    let (first, last) = values(%common-term(a, b), a.%terms & %common-term(reverse(a), b));
    case
      ~first => range(size: 0);
      last => range(from: first, to: last, by: step);
      (a.%by < 0) == (b.%by < 0) => range(from: first, by: step);
      otherwise => range(from: first, to: b.%from, by: step);
    end
  else
    next-method()
  end
end;

// The first term of `a` that `b` has too. It comes within one period of `a` reaching `b`.
define function %common-term (a, b)
  let entry = if ((a.%by < 0) == (b.%by < 0)) b.%from elseif (b.%terms) %current(b, b.%terms - 1) else a.%from end;
  let start = max(0, ceiling/(entry - a.%from, a.%by));
  let terms = range(from: %current(a, start), by: a.%by, size: min(abs(b.%by), (a.%terms | start + abs(b.%by)) - start));
  find-element(terms, method (x) member?(x, b) end)
end;

define method \= (a :: <range>, b :: <range>)
  case
    a.%terms ~== b.%terms => #f;
    a.%terms & ~(%integers?(a) & %integers?(b)) => %every-2?(\=, a, b);
    otherwise => a.%terms == 0 | (a.%from = b.%from & (a.%terms == 1 | a.%by = b.%by));
  end
end;
