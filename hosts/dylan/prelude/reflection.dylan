Module: prelude
Synopsis: Asking functions about their parameters and methods.

define function function-specializers (function)
  %to-list(%added-specialisers(function) | primitive-function-parameter-types(function))
end;

define function function-arguments (function)
  let flags = primitive-function-flags(function);
  values(primitive-function-parameter-types(function).size, flags == 1,
         case logbit?(2, flags) => #"all"; logbit?(1, flags) => %to-list(primitive-function-keywords(function)) end)
end;

define function generic-function-mandatory-keywords (generic :: <generic-function>)
  logbit?(1, primitive-function-flags(generic)) & %to-list(primitive-function-keywords(generic))
end;

define function generic-function-methods (generic) %to-list(primitive-generic-methods(generic)) end;

define function find-method (generic, types)
  find-element(generic-function-methods(generic),
               method (each)
                 let own = function-specializers(each);
                 own.size == types.size & every?(%same-type?, own, types)
               end)
end;

define function %same-type? (a, b) subtype?(a, b) & subtype?(b, a) end;

define function applicable-method? (function, #rest arguments)
  if (instance?(function, <generic-function>))
    any?(method (each) %applies?(each, arguments) end, generic-function-methods(function))
  else
    %applies?(function, arguments)
  end
end;

define function %applies? (function, arguments)
  let (count, rest?, keywords) = function-arguments(function);
  (arguments.size == count | (arguments.size > count & (rest? | keywords)))
    & every?(instance?, arguments, function-specializers(function))
end;

// The methods that are in order, and those after them that are ambiguous.
define function sorted-applicable-methods (generic, #rest arguments)
  let left = choose(method (each) %applies?(each, arguments) end, generic-function-methods(generic));
  local method first? (a)
          every?(method (b)
                   a == b | every?(%as-specific?, arguments, function-specializers(a), function-specializers(b))
                 end,
                 left)
        end;
  for (sorted = #() then pair(best, sorted),
       best = find-element(left, first?) then find-element(left, first?),
       while: best)
    left := remove(left, best)
  finally values(reverse!(sorted), left)
  end
end;

define function %as-specific? (argument, a, b)
  let order = primitive-class-precedence-list(object-class(argument));
  subtype?(a, b) | (instance?(a, <class>) & instance?(b, <class>) & position(order, a) < position(order, b))
end;
