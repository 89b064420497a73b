Module: prices

// Calls a generic function on items of four classes. Untyped.

define constant $size = 100000;

define variable *seed* = 42;

define function random-below (n)
  *seed* := remainder(*seed* * 1021, 1048573);
  remainder(*seed*, n)
end;

define class <item> (<object>)
  constant slot cost, required-init-keyword: cost:;
end;

define class <book> (<item>) end;
define class <food> (<item>) end;
define class <tool> (<item>) end;
define class <toy> (<item>) end;

define generic price (item, count);
define method price (item :: <item>, count) item.cost * count end;
define method price (item :: <book>, count) item.cost * count - 1 end;
define method price (item :: <food>, count) item.cost + count end;
define method price (item :: <tool>, count) item.cost * 2 + count end;

define function bill (items, count)
  let total = 0;
  for (item in items) total := total + price(item, count) end;
  total
end;

begin
  let (items, total) = values(make(<vector>, size: 1000), 0);
  for (i from 0 below 1000)
    let class = vector(<book>, <food>, <tool>, <toy>)[random-below(4)];
    items[i] := make(class, cost: random-below(100));
  end;
  for (i from 0 below $size) total := logand(total + bill(items, logand(i, 7)), 1048575) end;
  format-out("total %d\n", total);
end;
