Module: syntax
Synopsis: Literals, names, operators and the definitions
  that real files carry.

define library syntax use common-dylan; export syntax; end library syntax;
define module syntax use format-out, import: { format-out }; end;

/* A comment /* with another inside */ goes on. */
show(#x1F, #o17, #b101, 1_000, -5, +5, - 5, #T, #F); // => 31 15 5 1000 -5 5 -5 #t #f
show(1.5, .5, 2., 1e3, 2.5s-1, 1.5d0, 1D22, -0.1d0); // => 1.5 0.5 2.0 1000.0 0.25 1.5d0 1.0d22 -0.1d0
show('a', '\n', '\'', '\<41>', 'é', as(<integer>, '€')); // => 'a' '\n' '\'' 'A' 'é' 8364
show("a\tb" "\"c\"", #r"a\b", size("é"), "// /*"); // => "a\tb\"c\"" "a\\b" 2 "// /*"
show("""
     one
       two
     """); // => "one\n  two"
show(#"Hello" == hello:, #(1, #[a:, -2], "s" . 3), #[], #()); // => #t #(1, #[#"a", -2], "s" . 3) #[] #()

define inline function Twice (X) x * 2 end function twice;
define constant 2d-origin = #[0, 0];
define variable *a+b?* = 1;
show(TWICE(4), 2D-Origin, *a+b?*, \+(1, 2), 3.twice); // => 8 #[0, 0] 1 3 6

show(1 + 2 * 3 ^ 2, 10 - 3 - 2, - 2 ^ 2, 1 < 2 = #t); // => 19 5 4 #t
// `&` and `|` have one precedence.
show('a' | 'b' & 'c', ~#f & 1, #f | #f); // => 'c' 1 #f

define sealed primary concrete class <cell> (<object>) sealed slot content = 0 end class <cell>;
define sealed domain make (singleton(<cell>));
begin
  let (c, v) = values(make(<cell>), vector(0, 0));
  show(c.content := v[1] := 7, content(c) := 8, v); // => 7 8 #[0, 7]
end;

define function kind (x)
  select (x by instance?)
    <integer>, <float> => #"number";
    (<string>, <symbol>) => let text = #"text"; text;
    <list> => ;
    otherwise #"other"
  end select
end;
show(map(kind, #(1, 1.0, "s", #(), 'c'))); // => #(#"number", #"number", #"text", #f, #"other")
show(case #f => 1; 5 => ; otherwise => 2 end, case #f => 1 end, unless (#f) 3 end unless); // => 5 #f 3

define table $colours :: <string-table> = { "red" => 1, "green" => 1 + 1 };
show($colours["green"], $colours.size); // => 2 2

// Constants may be used before they are defined.
define method early (x :: <later>) $answer end;
define constant <later> = false-or(<small>);
define constant <small> = limited(<integer>, max: $answer);
define constant $answer = 42;
define constant ($quotient, $rest) = floor/(7, 2);
show(early(#f), fails?(method () early(43) end), $quotient, $rest); // => 42 #t 3 1
show(fails?(method () *not-yet* end)); // => #t
define variable *not-yet* = list(1);
