Module: declarations
Synopsis: Arrays, shared slots and methods keep to what is declared of them.

define class <board> (<array>) end;
define method dimensions (b :: <board>) #[3, 4] end;
define method element (b :: <board>, index :: <integer>, #key default) index end;
show(size(make(<board>)), empty?(make(<board>)), reduce(\+, 0, make(<board>)), make(<board>)[2, 3]); // => 12 #f 66 11

define constant $two-by-two = #(2, 2);
define constant <square> = limited(<array>, of: <integer>, dimensions: #[2, 2]);
show(fails?(method () make(<square>, dimensions: #[3, 3]) end), fails?(method () make(<square>, dimensions: #[4]) end));
// => #t #t
show(dimensions(make(<square>, dimensions: list(2, 2))), fails?(method () make(<array>) end)); // => #[2, 2] #t
show(instance?(make(<square>), limited(<array>, of: <integer>, dimensions: $two-by-two))); // => #t
define constant <four> = limited(<array>, of: <integer>, size: 4);
show(make(<four>, dimensions: #[1, 4]).size, fails?(method () make(<four>, dimensions: #[3, 3]) end)); // => 4 #t
show(make(limited(<vector>, of: <integer>, size: #f), size: 2)); // => #[0, 0]

define class <a> (<object>) each-subclass slot colour = #"red"; end;
define class <b> (<a>) end;
define class <c> (<b>) inherited slot colour = #"blue"; end;
define method colour (x :: <b>) list(next-method()) end;
define method colour-setter (new, x :: <b>) next-method(vector(new), x) end;
show(colour(make(<a>)), colour(make(<b>)), colour(make(<c>))); // => #"red" #(#"red") #(#"blue")
make(<c>).colour := 1;
show(colour(make(<a>)), colour(make(<b>)), colour(make(<c>))); // => #"red" #(#"red") #(#[1])

define generic area (x) => (n :: <integer>);
define generic parts (x) => (first :: <number>, #rest more :: <string>);
define function refuses? (generic, function) fails?(method () add-method(generic, function) end) end;
define function wide (x) => (s :: <string>) "wide" end;
define function maker (type) method (x :: <list>) => (n :: type) x.size end end;

show(fails?(method () add-method(area, method (x) => (s :: <string>) "wide" end) end), refuses?(area, wide)); // => #t #t
show(refuses?(area, maker(<real>)), refuses?(area, maker(<byte>)), area(#(1, 2))); // => #t #f 2
show(refuses?(area, method (x) => () end), refuses?(area, method (x) => (n :: <integer>, #rest r) 1 end)); // => #t #t
show(refuses?(parts, method (x) => (n :: <byte>, s :: <byte-string>) values(1, "") end),
     refuses?(parts, method (x) => (n :: <byte>, s) 1 end), refuses?(parts, method (x) => (n :: <byte>, #rest s) 1 end));
// => #f #t #t

// A method that declares no results has those of its generic function.
define method area (x :: <vector>) values(x[0], "extra") end;
define method area (x :: <boolean>) => (n :: <byte>) 1 end;
define method parts (x :: <vector>) apply(values, x) end;
define class <plot> (<object>) slot area, init-keyword: area:; end;
add-method(area, method (x :: <symbol>) x end);
show(all-values(area, #[1]), area(#t), area(make(<plot>, area: 2)), all-values(parts, #[1, "a"])); // => #[1] 1 2 #[1, "a"]
show(map(method (x) fails?(curry(area, x)) end, list(#["a"], #"a", make(<plot>, area: "a"))), fails?(curry(parts, #[1, 2])));
// => #(#t, #t, #t) #t
