Module: handlers

// Checks records under two handlers: one answers a notice and lets the work go
// on, and the other leaves it on an error. Untyped.

define constant $size = 4000000;

define variable *seed* = 42;

define function random-below (n)
  *seed* := remainder(*seed* * 1021, 1048573);
  remainder(*seed*, n)
end;

define class <notice> (<condition>)
  constant slot amount, required-init-keyword: amount:;
end;

define class <rejection> (<error>)
  constant slot code, required-init-keyword: code:;
end;

define variable *noticed* = 0;

define function check (fields)
  if (fields == 0)
    0
  else
    let n = random-below(64);
    if (n < 2) error(make(<rejection>, code: fields)) end;
    if (n < 10) signal(make(<notice>, amount: n)) end;
    n + check(fields - 1)
  end
end;

define function attempt ()
  block ()
    let handler <notice> = method (notice, next) *noticed* := *noticed* + notice.amount end;
    check(6)
  exception (rejection :: <rejection>)
    rejection.code
  end
end;

begin
  let total = 0;
  for (i from 0 below $size) total := logand(total + attempt(), 1048575) end;
  format-out("total %d\nnoticed %d\n", total, *noticed*);
end;
