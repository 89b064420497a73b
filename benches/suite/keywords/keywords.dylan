Module: keywords

// Calls functions that take keywords: directly, through a vector of functions,
// and passing the keywords on. Untyped.

define constant $size = 15000000;

define variable *seed* = 42;

define function random-below (n)
  *seed* := remainder(*seed* * 1021, 1048573);
  remainder(*seed*, n)
end;

define class <box> (<object>)
  constant slot width = 1, init-keyword: width:;
  constant slot height = 1, init-keyword: height:;
  constant slot margin = 0, init-keyword: margin:;
end;

define function area (box, #key scale = 1, border = 0)
  (box.width + box.margin + border) * (box.height + border) * scale
end;

define function outline (box, #key border = 1, scale = 2)
  (box.width + box.height + border) * scale
end;

define function framed (box, #rest options)
  apply(area, box, border: 2, options) + 1
end;

define constant $measures = vector(area, outline, framed);

begin
  let total = 0;
  for (i from 0 below $size)
    let n = random-below(64);
    let box = if (odd?(n)) make(<box>, width: n, margin: 2) else make(<box>, height: n) end;
    let measure = $measures[remainder(n, 3)];
    total := logand(total + area(box, border: n) + measure(box, scale: 3) + measure(box), 1048575);
  end;
  format-out("total %d\n", total);
end;
