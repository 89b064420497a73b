Module: control
Synopsis: Loops, blocks and dynamic bindings.

define function gather (walk)
  let seen = #();
  walk(method (x) seen := pair(x, seen) end);
  reverse(seen)
end;

show(gather(method (f) for (i from 3 to 1 by -1) f(i) end end)); // => #(3, 2, 1)
show(gather(method (f) for (i from 6 above 0 by -3) f(i) end end)); // => #(6, 3)
show(gather(method (f) for (x from 0.5 to 1.5 by 0.5) f(x) end end)); // => #(0.5, 1.0, 1.5)
show(gather(method (f) for (i from 0 below 9) f(i); i := i * 2 end end)); // => #(0, 1, 3, 7)
show(gather(method (f) for (x keyed-by k in #(7, 8)) f(pair(k, x)) end end)); // => #(#(0 . 7), #(1 . 8))
show(for (a = 0 then b, b = 1 then a + b, until: a > 20) finally list(a, b) end); // => #(21, 34)
show(for (i from 0 below 3) end, while (#f) end, begin end); // => #f #f #f
show(fails?(method () for (x :: <integer> in #(1, 'a')) end end)); // => #t

// A variable of a collection clause is not visible in `finally`.
show(begin let x = #"outer"; for (x in #(1, 2)) finally x end end); // => #"outer"

show(gather(method (f) f(block () f(1); 0 afterwards f(2) cleanup f(3) end) end)); // => #(1, 2, 3, 0)
show(gather(method (f) block (out) out() afterwards f(2) cleanup f(3) end end)); // => #(3)
show(gather(method (f) block () error("x") cleanup f(1) exception (<error>) f(2) end end)); // => #(1, 2)
show(gather(method (f) block () error("x") exception (<error>) f(2) cleanup f(1) end end)); // => #(2, 1)
show(all-values(method () block () values(1, 2) afterwards values(3, 4, 5) end end)); // => #[1, 2]
show(all-values(method () block () values() exception (<error>) 1 end end)); // => #[]
show(fails?(block (out) out end)); // => #t

define thread variable *depth* :: <integer> = 0;
define thread variable *name* = #f;
define function current () list(*depth*, *name*) end;
show(dynamic-bind (*depth* = 1, *name* = "in") current() end, current()); // => #(1, "in") #(0, #f)
show(block (out) dynamic-bind (*depth* = 2) out(*depth*) end end, *depth*); // => 2 0
show(fails?(method () dynamic-bind (*depth* = "deep") #t end end)); // => #t

define function forever (n) 1 + forever(n) end;
show(fails?(method () forever(0) end)); // => #t

show(gather(method (f) for (x keyed-by k in "ab" using backward-iteration-protocol) f(pair(k, x)) end end)); // => #(#(1 . 'b'), #(0 . 'a'))

// A cleanup may abandon the exit to an `exception` clause, which then leaves no trace.
define function abandoning (work)
  block (stay) block () work() cleanup stay() end end
end;

show(block () abandoning(curry(error, "lost")); 42 exception (e :: <error>) e end); // => 42
show(block ()
       block () error("kept") cleanup abandoning(curry(signal, "lost")) end
     exception (e :: <warning>) 1
     exception (e :: <error>) 2
     end); // => 2

show(for (a = 0 then b := b + 10, b from 0 below 20) finally list(a, b) end); // => #(21, 22)
