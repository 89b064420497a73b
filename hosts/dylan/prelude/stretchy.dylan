Module: prelude
Synopsis: Stretchy vectors and deques.

/// Spare room, which must neither keep an object alive nor spoil inference.

define class <%spare> (<object>) end;
define constant %spare = %static(<%spare>);

// What fills the spare room beside `x`. Numbers fill their own, and so can stay unboxed.
define function %filler (x)
  if (instance?(x, type-union(<integer>, <float>, <character>, <boolean>))) x else %spare end
end;

// `x`, which comes from a place that is in use. The impossible promise marks the first arm as dead.
define function %in-use (x) if (instance?(x, <%spare>)) primitive-the(<integer>, x) else x end end;

/// Stretchy vectors

define abstract class <stretchy-vector> (<vector>, <stretchy-collection>)
  slot %storage = #[];
  slot %length = 0;
end;

define class <stretchy-object-vector> (<stretchy-vector>, <%direct>) end;

define method make (class == <stretchy-vector>, #rest options, #key)
  apply(make, <stretchy-object-vector>, options)
end;

define method initialize (v :: <stretchy-vector>, #key size: count, capacity, fill)
  next-method();
  if (count & count ~== 0)
    v.%storage := primitive-make-vector(count, fill);
    v.%length := count
  end
end;

define method size (v :: <stretchy-vector>) v.%length end;

define method element (v :: <stretchy-vector>, index :: <integer>, #key default = %absent)
  if (instance?(default, <%absent>) | %within?(index, v.%length))
    primitive-check-index(v, index, v.%length);
    %in-use(primitive-vector-element(v.%storage, index))
  else
    default
  end
end;

define method element-setter (new, v :: <stretchy-vector>, index :: <integer>)
  %admit(v, new);
  if (%within?(index, v.%length))
    primitive-vector-element-setter(new, v.%storage, index)
  else
    %store-beyond(new, v, index)
  end
end;

define not-inline function %store-beyond (new, s, index)
  if (index < 0) %signal(#"out-of-bounds", s, index) end;
  if (index > s.size) s.size := index end;
  %add-last(s, new);
  new
end;

define method %add-last (v :: <stretchy-vector>, new)
  let count = v.%length;
  if (count == primitive-vector-size(v.%storage)) v.%storage := %grown(v.%storage, 0, new) end;
  primitive-vector-element-setter(new, v.%storage, count);
  v.%length := count + 1;
  v
end;

// A vector twice as long, with the elements of the full `storage` from `start` on and round.
define not-inline function %grown (storage :: <simple-object-vector>, start, new)
  let count = storage.size;
  let larger = primitive-make-vector(max(count * 2, 4), %filler(new));
  %copy-elements(larger, 0, storage, start, count - start);
  %copy-elements(larger, count - start, storage, 0, start);
  larger
end;

define method add! (v :: <stretchy-vector>, new) %add-last(v, %admit(v, new)) end;

define method size-setter (count :: limited(<integer>, min: 0), v :: <stretchy-vector>)
  let storage = v.%storage;
  for (index from count below v.%length) storage[index] := %filler(storage[index]) end;
  while (v.%length < count) %add-last(v, #f) end;
  v.%length := count
end;

define method %like (model :: <stretchy-object-vector>, elements)
  reduce(add!, make(object-class(model)), elements)
end;

/// Deques: a ring whose length is a power of two.

define abstract class <deque> (<mutable-sequence>, <stretchy-collection>)
  slot %ring = #[];
  slot %front = 0;
  slot %occupied = 0;
end;

define class <object-deque> (<deque>, <%direct>) end;

define method make (class == <deque>, #rest options, #key) apply(make, <object-deque>, options) end;

define method initialize (d :: <deque>, #key size: count, fill)
  next-method();
  if (count) for (index from 0 below count) %add-last(d, fill) end end
end;

define method forward-iteration-protocol (d :: <deque>) %own-protocol(d) end;
define method size (d :: <deque>) d.%occupied end;
define method empty? (d :: <deque>) d.%occupied == 0 end;

define function %place (d, index) %logand(d.%front + index, d.%ring.size - 1) end;

define method element (d :: <deque>, index :: <integer>, #key default = %absent)
  if (instance?(default, <%absent>) | %within?(index, d.%occupied))
    primitive-check-index(d, index, d.%occupied);
    %in-use(d.%ring[%place(d, index)])
  else
    default
  end
end;

define method element-setter (new, d :: <deque>, index :: <integer>)
  %admit(d, new);
  if (%within?(index, d.%occupied)) d.%ring[%place(d, index)] := new else %store-beyond(new, d, index) end
end;

define function %make-room (d, new)
  if (d.%occupied == d.%ring.size)
    d.%ring := %grown(d.%ring, d.%front, new);
    d.%front := 0
  end;
  d.%occupied := d.%occupied + 1
end;

define method %add-last (d :: <deque>, new)
  %make-room(d, new);
  d.%ring[%place(d, d.%occupied - 1)] := new
end;

define method push-last (d :: <deque>, new) %add-last(d, %admit(d, new)) end;

define method push (d :: <deque>, new)
  %make-room(d, %admit(d, new));
  d.%front := %place(d, -1);
  d.%ring[d.%front] := new
end;

define method pop (d :: <deque>)
  let x = d[0];
  d.%ring[d.%front] := %filler(x);
  d.%front := %place(d, 1);
  d.%occupied := d.%occupied - 1;
  x
end;

define method pop-last (d :: <deque>)
  let index = d.%occupied - 1;
  let x = d[index];
  d.%ring[%place(d, index)] := %filler(x);
  d.%occupied := index;
  x
end;

define method add! (d :: <deque>, new) push(d, new); d end;
define method add (d :: <deque>, new) add!(shallow-copy(d), new) end;

define method size-setter (count :: limited(<integer>, min: 0), d :: <deque>)
  while (d.%occupied > count) pop-last(d) end;
  while (d.%occupied < count) %add-last(d, #f) end;
  count
end;

/// Ranges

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
