Module: raw-results
Synopsis: A raw result is boxed only if it is used, and then loses nothing.

define function overflows? (thunk) block () thunk(); #f exception (<arithmetic-overflow-error>) #t end end;
define c-function parse = "strtol" (s :: <raw-pointer>, stop :: <raw-word>, base :: <raw-int>) => (n :: <raw-word>);
define c-function c-abs = "abs" (n :: <raw-int>) => (magnitude :: <raw-int>);
define c-function copy-text = "strcpy" (to :: <raw-pointer>, from :: <raw-pointer>) => (to :: <raw-pointer>);

define function read (text) parse(primitive-string-as-raw(text), 0, 10) end;
show(read(integer-to-string($minimum-integer)) = $minimum-integer, overflows?(curry(read, "9000000000000000000")));
// => #t #t
show(overflows?(method () let n = primitive-machine-word-add($maximum-integer, 1); list(n) end)); // => #t
show(overflows?(method () let (low, #rest high) = primitive-machine-word-multiply-low/high($maximum-integer, 2) end));
// => #t

begin
  let wide = primitive-machine-word-add($maximum-integer, 1);
  show(primitive-machine-word-subtract(wide, 1) = $maximum-integer, primitive-box-integer(wide) = $minimum-integer)
end; // => #t #t

// Only a 64-bit target has integers that an `int` cannot hold.
show(primitive-word-size() = 4 | overflows?(method () c-abs($maximum-integer) end)); // => #t

define function ignores () => () primitive-machine-word-add($maximum-integer, 1) end;
for (i from 0 below 2) if (odd?(i)) primitive-machine-word-add($maximum-integer, 1) else ignores() end end;

define constant $s = make(<string>, size: 2);
copy-text(primitive-string-as-raw($s), primitive-string-as-raw("ok"));
show($s); // => "ok"
block () #f cleanup $s & copy-text(primitive-string-as-raw($s), primitive-string-as-raw("cl")) end;
show($s); // => "cl"

define function overwrite (text) copy-text(primitive-string-as-raw($s), primitive-string-as-raw(text)) end;
show(overwrite("fn"), $s, primitive-strlen(overwrite("ab"))); // => {<c-pointer>} "ab" 2
