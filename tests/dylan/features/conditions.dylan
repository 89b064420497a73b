Module: conditions
Synopsis: Restarts, warnings, and the errors that the back end detects.

define function message (thunk)
  block () thunk() exception (e :: <error>) format-out("%s\n", e) end
end;

message(method () error("%d apples", 3) end); // => 3 apples
message(method () check-type(1, <string>) end); // => 1 is not of type <string>
message(method () #[1][2] end); // => #[1] has no element 2
message(method () floor/(1, 0) end); // => division by zero
message(method () 1 + "a" end); // => no method of + applies to #[1, "a"]
message(method () select (3) 1 => 2 end end); // => no clause of a select matches 3
message(method () assert(#f, "not %s", "so") end); // => not so
message(method () error(make(<type-error>, value: 'a', type: <list>)) end); // => 'a' is not of type <list>

show(block () modulo(1, 0) exception (<division-by-zero-error>) #"caught" end); // => #"caught"
show(block () signal("only %s", "this") exception (w :: <warning>) condition-to-string(w) end); // => "only this"

define class <use-value> (<restart>)
  constant slot replacement, required-init-keyword: value:;
end;

define function risky ()
  block () error("no value") exception (r :: <use-value>) r.replacement end
end;

begin
  let handler <error> = method (e, next) signal(make(<use-value>, value: 7, condition: e)) end;
  show(risky()); // => 7
end;

begin
  let handler <error> = method (e, next) signal(make(<simple-restart>)) end;
  show(cerror("go on", "trouble")); // => #f
  do-handlers(method (type, test, function, arguments) show(type) end); // => <error>
end;

define class <notice> (<condition>) end;
define method default-handler (n :: <notice>) values(1, 2) end;
show(all-values(signal, make(<notice>)), fails?(curry(signal, make(<use-value>, value: 0)))); // => #[1, 2] #t
