Module: ruled-out-floats
Synopsis: A dispatcher that only single floats reach keeps arms that return doubles.

define class <mine> (<simple-error>) end;

define function caught ()
  block ()
    error(make(<mine>, format-string: "a%d", format-arguments: #(1)))
  exception (e :: <simple-error>)
    list(condition-to-string(e), e.condition-format-arguments)
  end
end;

block ()
  show(caught()) // => #("a1", #(1))
exception (e :: <error>)
  format-out("%s\n", e)
end;
