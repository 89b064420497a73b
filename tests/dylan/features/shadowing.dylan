Module: shadowing
Synopsis: A program may use the prelude's names for its own ends.

define class <deque> (<object>)
  slot size = 0;
  slot head = #"front";
  slot first = 1;
  slot last = 2;
  slot remove = #"slot";
end;

define function reverse (a, b) list(b, a) end;
define method sort (anything) #"mine" end;
define method max (a :: <deque>, b :: <deque>) #"deque" end;
define method \+ (a :: <string>, b :: <string>) concatenate(a, b) end;
define method \= (a :: <deque>, b :: <deque>) #t end;
define function %source (x) #"private" end;

begin
  let q = make(<deque>);
  q.size := q.head := 5;
  show(q.size, size("abc"), q.head, head(#(1, 2))); // => 5 3 5 1
  show(q.first, first(#(), default: 0), q.last, last("abc"), q.remove); // => 1 0 2 'c' #"slot"
  show(reverse(1, 2), sort(#(2, 1)), max(q, q), max(1, 2)); // => #(2, 1) #"mine" #"deque" 2
  show("a" + "b", list(q) = list(make(<deque>))); // => "ab" #t
  // Syntax keeps its meaning whatever is in scope.
  let (element, negative, values) = values(1, 2, list);
  for (x in #[3]) show(#[4][0], - x, values(element, negative), %source(x)) end; // => 4 -3 #(1, 2) #"private"
end;
