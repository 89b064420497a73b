Module: sequences
Synopsis: Each sequence operation gives the same elements for each kind of sequence.

define class <wrapped> (<vector>)
  slot items;
end;
define method initialize (w :: <wrapped>, #key size = 0, fill) w.items := make(<vector>, size: size, fill: fill) end;
define method size (w :: <wrapped>) w.items.size end;
define method element (w :: <wrapped>, i :: <integer>, #rest options, #key default)
  apply(element, w.items, i, options)
end;
define method element-setter (new, w :: <wrapped>, i :: <integer>) w.items[i] := new end;

define constant $kinds
  = list(<list>, <vector>, <stretchy-vector>, <deque>, limited(<vector>, of: <integer>), <wrapped>);

// Shows the distinct results of an operation on 3, 1, 4, 1, 5.
define function each (operation)
  let results = #();
  for (kind in $kinds)
    let result = operation(as(kind, list(3, 1, 4, 1, 5)));
    results := add-new(results, if (instance?(result, <sequence>)) as(<list>, result) else result end, test: \=)
  end;
  apply(show, results)
end;

each(method (s) list(s.size, s.empty?, s.first, s.second, s.third, s.last, element(s, 5, default: 0)) end);
// => #(5, #f, 3, 1, 4, 5, 0)
each(method (s) s.first := 0; s.last := 9; s[2] := 7; s end); // => #(0, 1, 7, 1, 9)
each(method (s) fails?(method () s[-1] end) & fails?(method () s[5] end) end); // => #t
each(curry(map, negative)); // => #(-3, -1, -4, -1, -5)
each(method (s) map(\+, s, #[10, 20]) end); // => #(13, 21)
each(method (s) map(max, s, range(), #(2, 2, 2, 2)) end); // => #(3, 2, 4, 3)
each(method (s) map-into(s, \*, #(1, 2), #(5, 5)) end); // => #(5, 10, 4, 1, 5)
each(method (s) list(reduce(\-, 0, s), reduce1(\-, s), any?(even?, s), every?(odd?, s), every?(method (a, b, c) a = b & b = c end, s, s, s)) end);
// => #(-14, -8, #t, #f, #t)
each(method (s) list(member?(4, s), member?(9, s, test: \<), find-key(s, odd?, skip: 2), find-key(s, zero?)) end);
// => #(#t, #f, 3, #f)
each(method (s) list(position(s, 1, skip: 1), subsequence-position(s, #(1, 5)), subsequence-position(s, #(5, 1))) end);
// => #(3, 3, #f)
each(curry(choose, odd?)); // => #(3, 1, 1, 5)
each(curry(choose-by, even?, range())); // => #(3, 4, 5)
each(rcurry(remove, 1)); // => #(3, 4, 5)
each(rcurry(remove!, 1, count: 1)); // => #(3, 4, 1, 5)
each(remove-duplicates); // => #(3, 1, 4, 5)
each(method (s) sort(add-new(add!(s, 2), 4)) end); // => #(1, 1, 2, 3, 4, 5)
each(rcurry(intersection, #(5, 3))); // => #(3, 5)
each(rcurry(union, #(9, 3))); // => #(3, 1, 4, 5, 9)
each(rcurry(copy-sequence, start: 1, end: 3)); // => #(1, 4)
each(method (s) fails?(curry(copy-sequence, s, end: 6)) & fails?(curry(copy-sequence, s, start: 6)) end); // => #t
each(rcurry(concatenate, #(), #[9], range(size: 2))); // => #(3, 1, 4, 1, 5, 9, 0, 1)
each(rcurry(replace-subsequence!, #(0), start: 1, end: 4)); // => #(3, 0, 5)
each(rcurry(replace-elements!, odd?, negative, count: 2)); // => #(-3, -1, 4, 1, 5)
each(rcurry(fill!, 0, start: 1, end: 3)); // => #(3, 0, 0, 1, 5)
each(method (s) concatenate(reverse(s), s) end); // => #(5, 1, 4, 1, 3, 3, 1, 4, 1, 5)
each(reverse!); // => #(5, 1, 4, 1, 3)
each(rcurry(sort!, test: \>)); // => #(5, 4, 3, 1, 1)
each(key-sequence); // => #(0, 1, 2, 3, 4)
each(method (s) list(s = #[3, 1, 4, 1, 5], s = #(3, 1), shallow-copy(s) == s) end); // => #(#t, #f, #f)

// Sorting is stable at every length around the merge widths.
show(every?(method (n)
              let pairs = map(method (i) pair(modulo(i * 7, 5), i) end, range(size: n));
              let sorted = sort(pairs, test: method (a, b) a.head < b.head end);
              sorted.size = n
                & every?(method (a, b) a.head < b.head | (a.head = b.head & a.tail < b.tail) end,
                         sorted, sorted.tail)
            end,
            range(to: 70))); // => #t

show(pair(1, 2) = pair(1, 2), #(1) = #(1, 2), #(1 . 2) = #(1), head(#()), list(), make(<list>, size: 2));
// => #t #f #f #() #() #(#f, #f)
show(concatenate-as(<vector>, "a", #(1)), map-as(<string>, as-uppercase, #('a'))); // => #['a', 1] "A"

// Ranges intersect as their elements do, even without an end.
begin
  let ranges = list(range(to: 12, by: 2), range(from: 15, above: -4, by: -3), range(from: 5, size: 1), range(size: 0));
  let same? = method (a, b) sort(intersection(a, b)) = sort(intersection(as(<list>, a), as(<list>, b))) end;
  show(every?(method (a) every?(curry(same?, a), ranges) end, ranges)) // => #t
end;
show(as(<list>, intersection(range(by: 2), range(from: 13, by: -3)))); // => #(4, 10)
show(intersection(range(by: 4), range(from: 2, by: 6)) = range(from: 8, by: 12)); // => #t
show(as(<array>, #(1, 2))); // => #[1, 2]
show(as(<pair>, #[1, 2]), fails?(method () as(<pair>, #[]) end)); // => #(1, 2) #t
