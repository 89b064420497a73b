Module: prelude
Synopsis: Conditions and their handlers.

define abstract class <condition> (<object>) end;
define abstract class <serious-condition> (<condition>) end;
define abstract class <warning> (<condition>) end;
define abstract class <restart> (<condition>) end;
define abstract class <error> (<serious-condition>) end;

define abstract class <simple-condition> (<condition>)
  constant slot condition-format-string = "", init-keyword: format-string:;
  constant slot condition-format-arguments = #[], init-keyword: format-arguments:;
end;

define class <simple-error> (<error>, <simple-condition>) end;
define class <simple-warning> (<warning>, <simple-condition>) end;
define class <simple-restart> (<restart>, <simple-condition>) end;
define class <abort> (<restart>) end;

define method initialize (r :: <restart>, #key condition) next-method() end;

/// Handlers. The compiler binds %handlers to the result of %add-handler.

define class <%handler> (<object>)
  slot %outer;
  slot %type;
  slot %test;
  slot %function;
  slot %init-arguments;
end;

define thread variable %handlers = #f;

define function %add-handler (outer, type, test, function, init-arguments)
  %new(<%handler>, outer, type, test, function, init-arguments)
end;

define function %offer (condition, innermost)
  for (h = innermost then h.%outer,
       while: h & ~(instance?(condition, h.%type) & (~h.%test | h.%test(condition))))
  finally
    if (h)
      h.%function(condition, method () %offer(condition, h.%outer) end)
    else
      default-handler(condition)
    end
  end
end;

define function do-handlers (function)
  for (h = %handlers then h.%outer, while: h)
    // The REPL's own handler has no function.
    if (h.%function) function(h.%type, h.%test | always(#t), h.%function, h.%init-arguments | #[]) end
  end
end;

define method default-handler (c :: <condition>) #f end;
define method default-handler (c :: <serious-condition>) %give-up(c) end;
define method default-handler (c :: <restart>) error("no handler for the restart %=", c) end;

define method default-handler (c :: <warning>)
  format-err("warning: %s\n", c);
  #f
end;

define not-inline function %give-up (condition) %signal(#"failure", condition-to-string(condition), #f) end;

/// Signalling

define method signal (c :: <condition>, #rest ignored) %offer(c, %handlers) end;

define method signal (message :: <string>, #rest arguments)
  %offer(%new(<simple-warning>, message, arguments), %handlers)
end;

define method error (c :: <condition>, #rest ignored)
  %offer(c, %handlers);
  %give-up(c)
end;

define method error (message :: <string>, #rest arguments)
  let c = %new(<simple-error>, message, arguments);
  %offer(c, %handlers);
  %give-up(c)
end;

define function cerror (description, condition, #rest arguments)
  block ()
    apply(error, condition, arguments)
  exception (<simple-restart>, init-arguments: vector(format-string: description, format-arguments: arguments))
    #f
  end
end;

define function abort () error(make(<abort>)) end;

define function assert (truth, #rest message)
  unless (truth) apply(error, if (empty?(message)) #["an assertion failed"] else message end) end
end;

define constant debug-assert = assert;

define method restart-query (r :: <restart>) #f end;
define method return-query (c :: <condition>) #f end;
define method return-allowed? (c :: <condition>) #f end;
define method return-description (c :: <condition>) #f end;

/// Errors that the back end detects. Every program contains %on-error, so it does very little,
/// and a message is put together only if someone asks for it.

define class <%fault> (<error>)
  slot %cause = #"wrong-type";
  slot %culprit = #f, init-keyword: value:;
  slot %detail = #f, init-keyword: type:;
end;

define class <type-error> (<%fault>) end;
define class <sealed-object-error> (<%fault>) end;
define abstract class <arithmetic-error> (<%fault>) end;
define class <division-by-zero-error> (<arithmetic-error>) end;
define class <arithmetic-overflow-error> (<arithmetic-error>) end;

define method type-error-value (e :: <type-error>) e.%culprit end;
define method type-error-expected-type (e :: <type-error>) e.%detail end;

// If this returns, the runtime reports the cause and its place.
define function %on-error (cause, value, detail) => ()
  let innermost = %handlers;
  if (innermost)
    %offer(select (cause)
             #"wrong-type" => %new(<type-error>, cause, value, detail);
             #"division-by-zero" => %new(<division-by-zero-error>, cause, value, detail);
             #"overflow" => %new(<arithmetic-overflow-error>, cause, value, detail);
             #"sealed" => %new(<sealed-object-error>, cause, value, detail);
             otherwise => %new(<%fault>, cause, value, detail);
           end,
           innermost)
  end
end;

define method default-handler (e :: <%fault>) #f end;

define method condition-format-string (e :: <%fault>)
  select (e.%cause)
    #"wrong-type" => "%= is not of type %=";
    #"out-of-bounds" => "%= has no element %=";
    #"no-applicable-method" => "no method of %= applies to %=";
    #"ambiguous-methods" => "several methods of %= apply equally to %=";
    #"unknown-keyword" => "%= does not take the keyword %=";
    #"argument-count" => "%= does not take %= arguments";
    #"unbound-slot" => "%= has no value in its slot %s";
    #"unbound-variable" => "`%s` has no value";
    #"sealed" => "%= is sealed against this change";
    #"not-a-function" => "%= is not a function";
    #"incongruent-method" => "%= cannot have the method %=, whose parameters or results do not fit";
    otherwise => %map-to-string(method (c) if (c == '-') ' ' else c end end, primitive-symbol-name(e.%cause));
  end
end;

define method condition-format-arguments (e :: <%fault>)
  vector(if (e.%cause == #"unbound-variable") e.%detail else e.%culprit end, e.%detail)
end;

define method condition-to-string (c :: <condition>) format-to-string("%=", c) end;

define method condition-to-string (c :: type-union(<simple-condition>, <%fault>))
  %text(%format(c.condition-format-string, %as-vector(c.condition-format-arguments), %glimpse))
end;
