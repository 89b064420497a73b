Module: functions
Synopsis: Combinators, and types that are not known when compiling.

show(compose(negative, \+)(1, 2), compose(list, abs, negative)(3), complement(odd?)(2)); // => -3 #(3) #t
show(curry(list)(1), curry(list, 1, 2, 3)(4), rcurry(list, 3)(), rcurry(list, 4)(1, 2, 3));
// => #(1) #(1, 2, 3, 4) #(3) #(1, 2, 3, 4)
show(map(conjoin(odd?, positive?), #(1, 2, -1)), map(disjoin(odd?, zero?), #(1, 2, 0)), always(5)(1));
// => #(#t, #f, #f) #(#t, #f, #t) 5
show(map(apply, list(\+, list), #(#(1, 2), "ab")), all-values(values, 1, 2)); // => #(3, #('a', 'b')) #[1, 2]

define variable *limit* = 3;
define constant <few> = limited(<integer>, min: 0, max: *limit*);
define variable *few* :: <few> = 1;
define function bounded (n :: <few>) => (next :: <few>) n + 1 end;
define class <holder> (<object>) slot held :: <few>, init-keyword: held: end;
show(bounded(2), fails?(curry(bounded, 3)), fails?(curry(bounded, -1))); // => 3 #t #t
show(fails?(method () *few* := 4 end), fails?(curry(make, <holder>, held: 4))); // => #t #t

define function integers (#rest all) => (first, #rest more :: <integer>) apply(values, all) end;
show(all-values(integers), all-values(integers, 'a', 2), fails?(curry(integers, 1, 'b'))); // => #[#f] #['a', 2] #t

define constant $special = make(<holder>);
define method describe (x) #"plain" end;
show(describe($special)); // => #"plain"
define method describe (x == $special) list(#"special", next-method()) end;
show(describe($special), describe(make(<holder>))); // => #(#"special", #"plain") #"plain"

for (n from 1 to 2) add-method(describe, method (x == n) n * 100 end) end;
show(map(describe, #(1, 2, 3)), size(generic-function-methods(describe))); // => #(100, 200, #"plain") 4

begin
  let area = make(<generic-function>, required: 1);
  add-method(area, method (side :: <integer>) side * side end);
  show(area(3), fails?(curry(area, 'x'))); // => 9 #t
end;

define function member-of? (type, x) instance?(x, type) end;
show(map(method (c) member-of?(false-or(c), 1) end, list(<integer>, <string>))); // => #(#t, #f)
show(instance?(2, apply(one-of, #(1, 2))), subtype?(<pair>, <sequence>), object-class(#t)); // => #t #t <boolean>
show(all-superclasses(<integer>)); // => #(<integer>, <rational>, <real>, <complex>, <number>, <object>)
