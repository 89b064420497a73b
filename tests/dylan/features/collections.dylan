Module: collections
Synopsis: Ranges, deques, stretchy and limited vectors, arrays and tables.

define function listed (c) as(<list>, c) end;
show(listed(range(from: 1, to: 6, by: 2)), listed(range(from: 3, above: 0, by: -1)), listed(range(below: 0)));
// => #(1, 3, 5) #(3, 2, 1) #()
show(range().size, range(from: 5)[10], member?(7, range(by: 2)), member?(8, range(by: 2))); // => #f 15 #f #t
show(listed(reverse(range(size: 3))), listed(copy-sequence(range(by: 2), start: 1, end: 3))); // => #(2, 1, 0) #(2, 4)

begin
  let d = make(<deque>);
  for (i from 1 to 6) push(d, - i); push-last(d, i) end;
  show(pop(d), pop-last(d), listed(d)); // => -6 6 #(-5, -4, -3, -2, -1, 1, 2, 3, 4, 5)
  d.size := 0;
  show(fails?(curry(pop, d)), fails?(curry(pop-last, d)), d.size); // => #t #t 0
  let v = make(<stretchy-vector>, size: 2, fill: 0);
  v[4] := 1;
  show(v); // => #[0, 0, #f, #f, 1]
  v.size := 1;
  v.size := 2;
  show(v, remove!(v, 0) == v, v.size); // => #[#f] #t 1
end;

define constant <doubles> = limited(<vector>, of: <double-float>);
define constant <triple> = limited(<vector>, of: <double-float>, size: 3);
define method total (v :: <doubles>) reduce(\+, 0, v) end;
begin
  let v = make(<triple>, fill: 0.5d0);
  v[1] := 2d0;
  show(v, total(v), fails?(method () v[0] := 1 end), fails?(method () v[3] := 1d0 end)); // => #[0.5d0, 2.0d0, 0.5d0] 3.0d0 #t #t
  show(fails?(curry(make, <triple>, size: 2)), fails?(curry(total, #[1d0])), element-type(v)); // => #t #t <double-float>
  let bytes = make(limited(<vector>, of: <byte>), size: 2, fill: 255);
  show(bytes, fails?(method () bytes[0] := 256 end), make(limited(<vector>, of: <single-float>), size: 1));
  // => #[255, 255] #t #[0.0]
  let names = make(limited(<stretchy-vector>, of: <string>));
  show(add!(names, "a"), fails?(curry(add!, names, 1))); // => #["a"] #t
end;

begin
  let grid = make(<array>, dimensions: #(2, 3), fill: 0);
  grid[1, 2] := 5;
  show(grid[5], aref(grid, 1, 2), rank(grid), dimensions(grid), grid.size); // => 5 5 2 #[2, 3] 6
  show(fails?(method () grid[0, 3] end), fails?(method () grid[0, 0, 0] end), map(negative, grid)[1, 2]); // => #t #t -5
  let cube = make(limited(<array>, of: <double-float>), dimensions: #(2, 2, 2, 2));
  cube[1, 0, 1, 1] := 1d0;
  show(find-key(cube, positive?), fails?(method () cube[0] := 1 end)); // => 11 #t
end;

begin
  let t = make(<table>);
  t[#f] := 1; t[1.5d0] := 2; t[1d300] := 3; t[0.5] := 4; t['a'] := 5;
  show(t[#f], t[3 / 2d0], t[2d300 / 2], t[1 / 2.0], fails?(method () t[0] end)); // => 1 2 3 4 #t
  show(remove-key!(t, 'a'), remove-key!(t, 'a'), sort(listed(t)), map(negative, t)[#f]); // => #t #f #(1, 2, 3, 4) -1
  show(shallow-copy(t) = t, find-key(t, curry(\=, 4)), empty?(remove-all-keys!(t))); // => #t 0.5 #t
  for (i from 0 below 3000) t[i] := i; remove-key!(t, i - 10) end;
  show(t.size, reduce1(min, key-sequence(t))); // => 10 2990
  let words = make(<string-table>);
  for (i from 0 below 100) words[integer-to-string(modulo(i, 40))] := i end;
  show(words.size, words["7"], element(words, "x", default: #f)); // => 40 87 #f
end;

define class <parity-table> (<table>) end;
define method table-protocol (t :: <parity-table>)
  values(method (a, b) odd?(a) == odd?(b) end, method (key, state) object-hash(odd?(key), state) end)
end;
begin
  let t = make(<parity-table>);
  for (i from 1 to 5) t[i] := i end;
  show(t.size, t[7], sort(listed(t))); // => 2 5 #(4, 5)
end;

// A subclass's own protocol counts, even where the prelude has a faster way.
define class <backwards> (<stretchy-vector>) end;
define method forward-iteration-protocol (v :: <backwards>) backward-iteration-protocol(v) end;
show(listed(add!(add!(make(<backwards>), 1), 2))); // => #(2, 1)
