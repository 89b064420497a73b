Module: prelude
Synopsis: Operations on any sequence. Most work on a copy in a vector, and convert that back.

define method \= (a :: <sequence>, b :: <sequence>)
  a.size == b.size & %every-2?(\=, a, b) & #t
end;

define method first (s :: <sequence>, #key default = %absent) element(s, 0, default: default) end;
define method second (s :: <sequence>, #key default = %absent) element(s, 1, default: default) end;
define method third (s :: <sequence>, #key default = %absent) element(s, 2, default: default) end;
define method last (s :: <sequence>, #key default = %absent) element(s, s.size - 1, default: default) end;

define method first-setter (new, s :: <mutable-sequence>) s[0] := new end;
define method second-setter (new, s :: <mutable-sequence>) s[1] := new end;
define method third-setter (new, s :: <mutable-sequence>) s[2] := new end;
define method last-setter (new, s :: <mutable-sequence>) s[s.size - 1] := new end;

/// Adding and removing

define method add (s :: <sequence>, new) concatenate(s, vector(new)) end;
define method add! (s :: <sequence>, new) add(s, new) end;

define function %has? (s, new, test) any?(method (old) test(old, new) end, s) end;
define method add-new (s :: <sequence>, new, #key test = \==) if (%has?(s, new, test)) s else add(s, new) end end;
define method add-new! (s :: <sequence>, new, #key test = \==) if (%has?(s, new, test)) s else add!(s, new) end end;

define method choose (test, s :: <sequence>) %like(s, %keep(test, %to-vector(s))) end;

// The elements of `elements` that pass `test`. It overwrites that vector.
define function %keep (test, elements)
  let count = 0;
  for (x in elements)
    if (test(x))
      elements[count] := x;
      count := count + 1
    end
  end;
  if (count == elements.size) elements else %subvector(elements, 0, count) end
end;

define method choose-by (test, keys :: <sequence>, s :: <sequence>)
  let kept = #();
  for (key in keys, x in s) if (test(key)) kept := pair(x, kept) end end;
  %like(s, %to-vector(reverse!(kept)))
end;

define method remove (s :: <sequence>, value, #key test = \==, count)
  if (count)
    let left = count;
    choose(method (x) ~(left > 0 & test(x, value) & (left := left - 1)) end, s)
  else
    choose(method (x) ~test(x, value) end, s)
  end
end;

define method remove! (s :: <sequence>, value, #key test = \==, count)
  %become(s, remove(s, value, test: test, count: count))
end;

// Gives `s` the elements of `new` if it can change its size, and returns the one to use.
define function %become (s, new)
  if (instance?(s, <stretchy-collection>))
    s.size := 0;
    map-into(s, identity, new)
  else
    new
  end
end;

define method remove-duplicates (s :: <sequence>, #key test = \==)
  if (test == \== & s.size > %few)
    let seen = %new-table();
    choose(method (x) ~element(seen, x, default: #f) & (seen[x] := #t) end, s)
  else
    let seen = #();
    choose(method (x) ~%has?(seen, x, test) & (seen := pair(x, seen)) end, s)
  end
end;

define method remove-duplicates! (s :: <sequence>, #key test = \==)
  %become(s, remove-duplicates(s, test: test))
end;

// Up to this size, a search is faster than a table.
define constant %few = 24;

// The elements of `a` for which being in `b` has the truth `wanted`.
define function %sift (a, b, test, wanted)
  if (test == \== & (b.size | 0) > %few & a.size > %few)
    let present = %new-table();
    for (x in b) present[x] := #t end;
    choose(method (x) element(present, x, default: #f) == wanted end, a)
  else
    choose(method (x) ~member?(x, b, test: test) ~== wanted end, a)
  end
end;

define method intersection (a :: <sequence>, b :: <sequence>, #key test = \==) %sift(a, b, test, #t) end;
define method difference (a :: <sequence>, b :: <sequence>, #key test = \==) %sift(a, b, test, #f) end;

define method union (a :: <sequence>, b :: <sequence>, #key test = \==)
  remove-duplicates(concatenate(a, b), test: test)
end;

/// Parts

define function %check-bounds (s, start :: <integer>, stop :: <integer>, count :: <integer>)
  if (stop < 0 | stop > count) %signal(#"out-of-bounds", s, stop) end;
  if (start < 0 | start > stop) %signal(#"out-of-bounds", s, start) end
end;

define method copy-sequence (s :: <sequence>, #key start = 0, end: stop)
  let count = s.size;
  let stop = stop | count;
  %check-bounds(s, start, stop, count);
  let elements = #[];
  for (index from 0 below stop, x in s)
    if (index >= start) elements := %put(elements, stop - start, index - start, x) end
  end;
  %like(s, elements)
end;

define method copy-sequence (v :: <vector>, #key start = 0, end: stop)
  let stop = stop | v.size;
  %check-bounds(v, start, stop, v.size);
  let elements = #[];
  for (index from start below stop) elements := %put(elements, stop - start, index - start, v[index]) end;
  %like(v, elements)
end;

define function concatenate (first, #rest more) %concatenate(first, more) end;
define function concatenate! (first, #rest more) %become(first, %concatenate(first, more)) end;
define function concatenate-as (type, first, #rest more) as(type, %join(first, more)) end;
define method %concatenate (first :: <sequence>, more) %like(first, %join(first, more)) end;

// A new vector with the elements of `first` and of each sequence in `more`.
define function %join (first, more)
  let count = first.size;
  for (s in more) count := count + s.size end;
  let (elements, index) = values(#[], 0);
  for (x in first)
    elements := %put(elements, count, index, x);
    index := index + 1
  end;
  for (s in more)
    for (x in s)
      elements := %put(elements, count, index, x);
      index := index + 1
    end
  end;
  elements
end;

define method replace-subsequence! (s :: <sequence>, insert :: <sequence>, #key start = 0, end: stop)
  %become(s, concatenate(copy-sequence(s, end: start), insert, copy-sequence(s, start: stop | s.size)))
end;

define method subsequence-position (big :: <sequence>, pattern :: <sequence>, #key test = \==, count = 1)
  let big = if (instance?(big, <vector>)) big else %to-vector(big) end;
  let final = big.size - pattern.size;
  local method here? (start)
          let same? = #t;
          for (x in pattern, index from start, while: same? := test(big[index], x)) finally same? end
        end;
  for (start from 0, until: start > final | (here?(start) & (count := count - 1) <= 0))
  finally start <= final & start
  end
end;

define method position (s :: <sequence>, target, #key test = \==, start = 0, end: stop, skip = 0)
  let result = #f;
  for (x in s, index from 0, until: result | index == stop)
    if (index >= start & test(target, x) & (skip := skip - 1) < 0) result := index end
  finally result
  end
end;

/// Order

define method reverse (s :: <sequence>) %like(s, reverse!(%to-vector(s))) end;
define method reverse! (s :: <sequence>) reverse(s) end;

define method reverse! (s :: type-union(<vector>, <deque>))
  for (low from 0, high from s.size - 1 by -1, while: low < high)
    let x = s[low];
    s[low] := s[high];
    s[high] := x
  end;
  s
end;

// Every sort is stable.
define method sort (s :: <sequence>, #key test = \<, stable) %like(s, %sort(%to-vector(s), test)) end;

define method sort! (s :: <sequence>, #key test = \<, stable)
  let sorted = %sort(%to-vector(s), test);
  if (instance?(s, <mutable-sequence>)) map-into(s, identity, sorted) else %like(s, sorted) end
end;

// Sorts short runs by insertion, and then merges them back and forth between two vectors.
define function %sort (elements :: <simple-object-vector>, less?)
  let (count, run) = values(elements.size, 8);
  for (start from 0 below count by run)
    for (next from start + 1 below min(start + run, count))
      let x = elements[next];
      for (hole from next above start by -1, while: less?(x, elements[hole - 1]))
        elements[hole] := elements[hole - 1]
      finally elements[hole] := x
      end
    end
  end;
  for (width = run then width * 2,
       source = elements then target,
       target = if (count > run) %to-vector(elements) else elements end then source,
       while: width < count)
    for (start from 0 below count by width * 2)
      %merge(source, target, start, min(start + width, count), min(start + width * 2, count), less?)
    end
  finally source
  end
end;

define function %merge (source, target, start, middle, stop, less?)
  let (left, right, index) = values(start, middle, start);
  while (left < middle & right < stop)
    let (x, y) = values(source[left], source[right]);
    if (less?(y, x))
      target[index] := y;
      right := right + 1
    else
      target[index] := x;
      left := left + 1
    end;
    index := index + 1
  end;
  %copy-elements(target, index, source, left, middle - left);
  %copy-elements(target, right, source, right, stop - right)
end;
