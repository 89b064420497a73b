// The debugging tests know the lines of this file.
define class <point> (<object>)
  slot x, init-keyword: x:;
  slot y, init-keyword: y:;
end;

define variable *steps* = 0;

define function halve (n, by) truncate/(n, by) end;

define function descend (depth, by)
  *steps* := *steps* + 1;
  if (depth = 0) halve(84, by) else logxor(descend(depth - 1, by), depth) end
end;

define method inspect (point :: <point>, label)
  let answer = 42;
  let mixed = vector(-7, 1.5d0, 1.0d300, 2.5, 'a', #t, #f, #"key", <point>, halve, inspect);
  let total = 0;
  total := 5;
  let count = 0;
  let bump = method (amount)
               count := count + amount;
               format-out("%s %d\n", label, count)
             end;
  bump(3);
  format-out("%d %d %d\n", answer, total, mixed.size + point.x);
  let late = count;
  late
end;

define function guard (by)
  logxor(block (leave) if (by < 0) leave(0) end; logxor(descend(3, by), 0) end, 0)
end;

inspect(make(<point>, x: 1, y: #[2, "two"]), "label");
format-out("%d\n", guard(2 - application-arguments().size));
