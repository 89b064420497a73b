Module: prelude
Synopsis: What only the REPL has.

// An error that nothing handles leaves the entry or the thread by this exit, which runs cleanups and ends bindings.
define thread variable %leave-entry = #f;

define method default-handler (c :: <serious-condition>) %abandon(condition-to-string(c)) end;
define method default-handler (e :: <%fault>) %abandon(condition-to-string(e)) end;

define not-inline function %abandon (message)
  force-out();
  format-err("error: %s\n", message);
  %leave-entry()
end;

// The code of the latest entry.
define variable %entry = #f;

define not-inline function %run-entry () => ()
  %run-thread(%entry);
  force-out()
end;

define method %run-thread (function :: <function>)
  // It takes nothing, but failed checks become conditions only while there is a handler.
  %handlers := %add-handler(#f, <%handler>, #f, #f, #f);
  block (leave)
    %leave-entry := leave;
    function()
  end
end;

define not-inline function %show (results) => ()
  for (result in results) write(*standard-output*, %text(%format("%=\n", vector(result), %glimpse))) end
end;

// Older code assigns to what a later entry has made a constant.
define not-inline function %refuse-assignment (name)
  error("`%s` is a constant, so it cannot be assigned to", name)
end;
