Module: names
Synopsis: The manual's lexical grammar, at its edges.

define function =zero (n) n = 0 end function =zero;
define function =>list (#key =size = 1) list(=size) end;
define class <row> (<object>) slot ==2nd = 2, init-keyword: =second:; slot 3rd-cell = 3; end;
show(=zero(0), if (#t) =zero(1) end, =>list(=size: 5), #(=a:)); // => #t #f #(5) #(#"=a")
show(make(<row>, =second: 4).==2nd, make(<row>).3rd-cell, =>list(=size: =zero(0))); // => 4 3 #(#t)

// Where a name cannot stand, `=` is an operator or punctuation.
define function same (a, #key b =a) =>(r) let c =b; a ==c & a =b end;
show(same(1), same(1, b: 2)); // => #t #f

begin
  let (!a, &a, *a, <a, >a, |a, ^a, $a, %a, @a, _a, 1+ab) = values(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12);
  let one = 1;
  show(!a + &a + *a + <a + >a + |a + ^a + $a + %a + @a + _a + 1+ab, 1.5+one, 1.5/2, #x10+1) // => 78 2.5 0.75 17
end;

/* A line comment hides delimiters: // */ and /* and /*
   so the comment ends here. */
show(1 /* https://example.org */ + 1); // => 2
