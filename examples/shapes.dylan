// Multiple dispatch, closures and an exit: mwdylan run examples/shapes.dylan

define abstract class <shape> (<object>) end;

define class <circle> (<shape>)
  constant slot radius :: <integer>, required-init-keyword: radius:;
end;

define class <square> (<shape>)
  constant slot side :: <integer>, required-init-keyword: side:;
end;

define method width (circle :: <circle>) 2 * circle.radius end;
define method width (square :: <square>) square.side end;

define method fits-in? (inner :: <shape>, outer :: <shape>)
  inner.width <= outer.width
end;

define method fits-in? (inner :: <square>, outer :: <circle>)
  2 * inner.side * inner.side <= outer.width * outer.width
end;

define function largest-that-fits (make-shape, outer)
  block (return)
    for (size from 1)
      unless (fits-in?(make-shape(size), outer)) return(size - 1) end;
    end
  end
end;

begin
  let ring = make(<circle>, radius: 500);
  format-out("The largest square in a circle of radius 500 has side %d.\n",
             largest-that-fits(method (size) make(<square>, side: size) end, ring));
end;
