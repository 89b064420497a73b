Module: features
Synopsis: What is sealed takes the program's own definitions, and nothing from `add-method`.

define function refused? (thunk)
  block () thunk(); #f exception (<sealed-object-error>) #t end
end;

define sealed class <shape> (<object>) sealed slot sides = 0; slot colour = #f end;
define class <square> (<shape>) end;
define class <note> (<object>) end;

define sealed generic area (shape);
define method area (s :: <shape>) 0 end;
define method area (s :: <square>) 1 + next-method() end;
show(area(make(<square>)), refused?(method () add-method(area, method (s :: <note>) 2 end) end)); // => 1 #t
show(refused?(method () remove-method(area, find-method(area, list(<square>))) end)); // => #t

define sealed generic late (x);
define method late (x :: identity(<integer>)) x end;
show(late(3), refused?(method () add-method(late, method (x :: <note>) 2 end) end)); // => 3 #t

show(refused?(method () add-method(sides, method (s :: <square>) 4 end) end)); // => #t
show(refused?(method () add-method(sides-setter, method (n :: <integer>, s :: <shape>) n end) end)); // => #t
show(refused?(method () add-method(sides, method (n :: <note>) 2 end) end), make(<note>).sides); // => #f 2
show(refused?(method () add-method(colour, method (s :: <square>) 7 end) end), make(<square>).colour); // => #f 7

define open generic mix (a, b);
define sealed method mix (a :: <integer>, b :: <shape>) 1 end;
define method mix (a == 0, b :: <square>) 0 end;
define sealed domain mix (<string>, <object>);
show(mix(0, make(<square>)), mix(1, make(<square>))); // => 0 1
show(refused?(method () add-method(mix, method (a == 1, b :: <square>) 2 end) end)); // => #t
show(refused?(method () add-method(mix, method (a :: <byte-string>, b) 2 end) end)); // => #t
show(refused?(method () add-method(mix, method (a :: <integer>, b :: <note>) 2 end) end)); // => #f
show(mix(1, make(<note>))); // => 2
