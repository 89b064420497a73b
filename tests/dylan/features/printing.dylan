Module: printing
Synopsis: Types print as they are written, and no structure prints for ever.

show(false-or(<string>), one-of(1, #"a"), type-union(<list>, singleton(0)), subclass(<list>));
// => false-or(<string>) one-of(1, #"a") type-union(<list>, singleton(0)) subclass(<list>)
show(<byte>, limited(<integer>, max: -1), singleton(#[1]), apply(type-union, #()));
// => limited(<integer>, min: 0, max: 255) limited(<integer>, max: -1) singleton(#[1]) one-of()
show(limited(<vector>, of: <byte>, size: 2), limited(<array>, of: <integer>, dimensions: #[2, 3]));
// => limited(<vector>, of: limited(<integer>, min: 0, max: 255), size: 2) limited(<array>, of: <integer>, dimensions: #[2, 3])

define function message (thunk) block () thunk() exception (e :: <error>) condition-to-string(e) end end;
define function optional (x :: false-or(<string>)) x end;
show(message(curry(optional, 0)), message(method () 3(4) end));
// => "0 is not of type false-or(<string>)" "3 is not a function"

define function ring (before, within)
  let all = as(<list>, range(size: before + within));
  let drop = method (n) for (i from 0 below n, p = all then p.tail) finally p end end;
  drop(before + within - 1).tail := drop(before);
  all
end;

show(ring(0, 1), ring(0, 2), ring(2, 3), ring(3, 1)); // => #(0, ...) #(0, 1, ...) #(0, 1, 2, 3, 4, ...) #(0, 1, 2, 3, ...)
show(message(curry(optional, ring(0, 2)))); // => "#(0, 1, ...) is not of type false-or(<string>)"

begin
  let (v, l, shared) = values(vector(1, 2), list(1), list(1));
  v[1] := pair(0, v);
  l.head := singleton(l);
  show(v, l, vector(shared, shared)) // => #[1, #(0 . #[...])] #(singleton(#(...))) #[#(1), #(1)]
end;

// A message is abbreviated, and `%=` only if there is a cycle.
begin
  let huge = make(<vector>, size: 3000, fill: 0);
  let doubled = for (i from 0 below 100, v = #[] then vector(v, v)) finally v end;
  let graph = map(method (i) make(<vector>, size: 20) end, range(size: 20));
  for (node in graph) map-into(node, identity, graph) end;
  show(format-to-string("%=", huge).size, message(curry(optional, huge)).size < 5000,
       message(curry(optional, doubled)).size < 5000, format-to-string("%=", graph).size < 5000) // => 9001 #t #t #t
end;
