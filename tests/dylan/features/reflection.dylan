Module: reflection
Synopsis: Asking functions about their parameters and methods.

define class <a> (<object>) end;
define class <b> (<object>) end;
define class <ab> (<a>, <b>) end;
define variable *small* = limited(<integer>, max: 9);

define generic meet (x, y, #key loud?);
define method meet (x :: <a>, y, #key loud?) #"a" end;
define method meet (x :: <b>, y, #key loud?, twice?) #"b" end;
define method meet (x :: <ab>, y :: <integer>, #key loud?) #"ab" end;
define method meet (x :: <b>, y :: *small*, #key loud?) #"small" end;

show(all-values(function-arguments, meet)); // => #[2, #f, #(#"loud?")]
show(all-values(function-arguments, method (a, #rest more) end)); // => #[1, #t, #f]
show(all-values(function-arguments, method (#key a, #all-keys) end)); // => #[0, #f, #"all"]
show(block (exit) all-values(function-arguments, exit) end); // => #[0, #t, #f]
show(generic-function-mandatory-keywords(meet)); // => #(#"loud?")
show(function-specializers(method (a :: <string>, unused) end)); // => #(<string>, <object>)
show(applicable-method?(meet, make(<a>), 1), applicable-method?(meet, 1, 1)); // => #t #f
show(applicable-method?(method (x) end, 1, 2)); // => #f
show(find-method(meet, list(<b>, *small*))(make(<b>), 1), find-method(meet, list(<a>, <a>))); // => #"small" #f

define function orders (y)
  let x = make(<ab>);
  map(method (methods) map(method (each) each(x, y) end, methods) end,
      all-values(sorted-applicable-methods, meet, x, y))
end;

show(orders(10)); // => #[#(#"ab", #"a", #"b"), #()]
show(map(size, orders(1))); // => #[0, 4]

define class k (<object>) end;
show(all-superclasses(k)); // => #(k, <object>)
