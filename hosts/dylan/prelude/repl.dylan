Module: prelude
Synopsis: What only the REPL has.

// The handler lets an error run the cleanups and undo the bindings that it leaves behind.
define not-inline function %run-entry (entry) => ()
  %handlers := #f;
  block ()
    entry()
  exception (c :: <serious-condition>)
    force-out();
    if (instance?(c, <%fault>) & c.%cause == #"unbound-variable")
      format-err("error: `%s` has no value\n", c.%detail)
    else
      format-err("error: %s\n", condition-to-string(c))
    end
  end;
  force-out()
end;

define not-inline function %show (results) => ()
  for (result in results) format-out("%=\n", result) end
end;
