Module: features
Synopsis: Compiled before each program in features/, whose `// =>` comments are its output.

define function show (#rest objects)
  for (object in objects, separator = "" then " ") format-out("%s%=", separator, object) end;
  format-out("\n")
end;

define function fails? (thunk)
  block () thunk(); #f exception (<error>) #t end
end;

define function all-values (function, #rest arguments)
  let (#rest all) = apply(function, arguments);
  all
end;
