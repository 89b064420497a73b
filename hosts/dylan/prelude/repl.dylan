Module: prelude
Synopsis: What only the REPL has.

// An error that nothing handles leaves the entry by this exit, which runs cleanups and ends bindings.
define variable %leave-entry = #f;

define method default-handler (c :: <serious-condition>) %abandon(condition-to-string(c)) end;

define method default-handler (e :: <%fault>)
  %abandon(if (e.%cause == #"unbound-variable")
             format-to-string("`%s` has no value", e.%detail)
           else
             condition-to-string(e)
           end)
end;

define not-inline function %abandon (message)
  force-out();
  format-err("error: %s\n", message);
  %leave-entry()
end;

define not-inline function %run-entry (entry) => ()
  // It takes nothing, but failed checks become conditions only while there is a handler.
  %handlers := %add-handler(#f, <%handler>, #f, #f, #f);
  block (leave)
    %leave-entry := leave;
    entry()
  end;
  force-out()
end;

define not-inline function %show (results) => ()
  for (result in results) format-out("%=\n", result) end
end;
