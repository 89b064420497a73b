Module: prelude
Synopsis: Calling, combining and extending functions.

// The compiler turns a call of values or apply into an instruction.
define function values (#rest objects) primitive-values(objects) end;

define function apply (function, first, #rest more)
  if (empty?(more))
    apply(function, first)
  else
    apply(function, concatenate(vector(first), copy-sequence(more, end: more.size - 1), more.last))
  end
end;

define function identity (object) object end;
define function always (object) method (#rest ignored) object end end;
define function ignore (#rest objects) #f end;
define constant ignorable = ignore;
define function complement (test) method (#rest arguments) ~apply(test, arguments) end end;

define function curry (function, #rest first)
  select (primitive-vector-size(first))
    1 =>
      let a = first[0];
      method (#rest more) apply(function, a, more) end;
    2 =>
      let (a, b) = values(first[0], first[1]);
      method (#rest more) apply(function, a, b, more) end;
    otherwise =>
      method (#rest more) apply(function, concatenate(first, more)) end;
  end
end;

define function rcurry (function, #rest final)
  method (#rest first)
    select (primitive-vector-size(first))
      1 => apply(function, first[0], final);
      2 => apply(function, first[0], first[1], final);
      otherwise => apply(function, concatenate(first, final));
    end
  end
end;

define function compose (outer, #rest inner)
  select (primitive-vector-size(inner))
    0 => outer;
    1 => %compose(outer, inner[0]);
    otherwise => reduce(%compose, outer, inner);
  end
end;

define function %compose (outer, inner)
  method (#rest arguments) outer(apply(inner, arguments)) end
end;

define function conjoin (#rest tests)
  method (#rest arguments)
    for (test in tests, result = #t then result & apply(test, arguments)) finally result end
  end
end;

define function disjoin (#rest tests)
  method (#rest arguments) any?(method (test) apply(test, arguments) end, tests) end
end;

/// Generic functions

define method make (class == <generic-function>, #key required = 0, rest?, key, all-keys?)
  let count = if (instance?(required, <integer>)) required else required.size end;
  let flags = case all-keys? => 6; key => 2; rest? => 1; otherwise => 0 end;
  primitive-make-generic("generic", count, flags)
end;

// The specialisers of the methods that were made with types that are not constants.
define variable %specialisers = #f;

define function %specialise (function, types)
  %with-tables(method () %specialisers := %annotate(%specialisers, function, types) end)
end;

define function %added-specialisers (function) %annotation(%specialisers, function) end;

// What a function declares: the type of its `#rest` results or #f, and then those of the others.
// The compiler adds a method for each constant function, and notes closures as they are made.
define variable %closure-results = #f;

define function %declare-results (function, types)
  %with-tables(method () %closure-results := %annotate(%closure-results, function, types) end)
end;

define method %result-types (function) %annotation(%closure-results, function) end;

define function %results-misfit? (own, outer)
  let (count, required) = values(own.size, outer.size);
  count < required | (~outer[0] & (count > required | own[0]))
    | for (index from if (own[0]) 0 else 1 end below count,
           while: subtype?(own[index], outer[if (index < required) index else 0 end]))
      finally index < count
      end
end;

// Each sealed domain is a vector: its generic function, its types, the program or entry that sealed it,
// and the domain before it.
define variable %domains = #f;

define function %seal-domain (generic, types, unit) %domains := vector(generic, types, unit, %domains) end;

// Refuses a method for `types`, unless it belongs to the `unit` that sealed them.
define function %respect-domains (generic, types, unit)
  for (domain = %domains then domain[3], while: domain)
    if (domain[0] == generic & domain[2] ~== unit
          & every?(method (a, b) subtype?(a, b) | subtype?(b, a) end, domain[1], types))
      %signal(#"sealed", generic, #f)
    end
  end
end;

define function add-method (generic, function)
  if (%domains) %respect-domains(generic, function-specializers(function), #f) end;
  let outer = %result-types(generic);
  let own = outer & %result-types(function);
  if (own & %results-misfit?(own, outer)) %signal(#"incongruent-method", generic, function) end;
  values(function, primitive-add-method(generic, function, %added-specialisers(function)))
end;

define function remove-method (generic, function)
  if (%domains) %respect-domains(generic, function-specializers(function), #f) end;
  unless (primitive-remove-method(generic, function))
    error("%= is not a method of %=", function, generic)
  end;
  function
end;

define function %next-method-function (next, #rest original)
  next & method (#rest arguments) apply(next, if (empty?(arguments)) original else arguments end) end
end;

/// The program

define function application-name () primitive-application-arguments()[0] end;
define function application-arguments () copy-sequence(primitive-application-arguments(), start: 1) end;
define function exit-application (status) primitive-exit-application(status) end;
define function collect-garbage () primitive-collect-garbage() end;
