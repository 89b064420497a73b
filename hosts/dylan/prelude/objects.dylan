Module: prelude
Synopsis: Objects, types and comparison.

// A class that has the name of one of the back end's is that class.
define abstract class <object> () end;
define class <boolean> (<object>) end;
define class <symbol> (<object>) end;
define class <type> (<object>) end;
define class <class> (<type>) end;
define class <singleton> (<type>) end;
define class <union> (<type>) end;
define class <subclass> (<type>) end;
define class <limited-integer> (<type>) end;
define class <function> (<object>) end;
define class <generic-function> (<function>) end;
define constant <method> = <function>;

// The default of a keyword parameter for which #f is an ordinary value. Testing for its class,
// rather than its identity, tells type inference that it goes no further.
define class <%absent> (<object>) end;
define constant %absent = %static(<%absent>);

define class <%marker> (<object>) end;
define constant $unsupplied = %static(<%marker>);
define constant $unfound = %static(<%marker>);
define function unsupplied () $unsupplied end;
define function unsupplied? (object) object == $unsupplied end;
define function supplied? (object) object ~== $unsupplied end;
define function unfound () $unfound end;
define function unfound? (object) object == $unfound end;
define function found? (object) object ~== $unfound end;

/// Comparison

define function \~ (object) ~object end;
define function \== (a, b) primitive-equivalent?(a, b) end;
define function \~== (a, b) ~primitive-equivalent?(a, b) end;

define method \= (a, b) primitive-equivalent?(a, b) end;
define function \~= (a, b) ~(a = b) end;

define generic \< (a, b);
define function \> (a, b) b < a end;
define method \<= (a, b) ~(b < a) end;
define function \>= (a, b) b <= a end;

define function min (first, #rest more)
  select (primitive-vector-size(more))
    1 => %smaller(first, primitive-vector-element(more, 0));
    otherwise => reduce(%smaller, first, more);
  end
end;

define function max (first, #rest more)
  select (primitive-vector-size(more))
    1 => %larger(first, primitive-vector-element(more, 0));
    otherwise => reduce(%larger, first, more);
  end
end;

define function %smaller (a, b) if (b < a) b else a end end;
define function %larger (a, b) if (a < b) b else a end end;

/// Instances

define generic make (type, #rest options, #key, #all-keys);
define generic initialize (instance, #key, #all-keys);

// The compiler adds a method to these for each class, and for each slot.
define generic %instantiate (class, #key);
define generic slot-initialized? (instance, getter);

define method make (class :: <class>, #rest options, #key)
  apply(%instantiate, class, options)
end;

define method %instantiate (class, #key) error("%= has no direct instances", class) end;

define method initialize (instance, #key) #f end;

define function %missing-keyword (class, keyword)
  error("making an instance of %= needs the keyword %s:", class, keyword)
end;

define method as (type, object)
  if (instance?(object, type)) object else error("cannot convert %= to %=", object, type) end
end;

define generic shallow-copy (object);
define method type-for-copy (object) object-class(object) end;

/// Types

define function instance? (object, type) instance?(object, type) end;
define function subtype? (narrow, wide) primitive-subtype?(narrow, wide) end;
define function object-class (object) primitive-object-class(object) end;

define function check-type (object, type)
  primitive-type-check(object, type);
  object
end;

define function %check-each (objects, type) for (object in objects) check-type(object, type) end end;

// The compiler evaluates calls of these itself when their arguments are constants.
define function singleton (object) primitive-make-singleton(object) end;
define function subclass (class) primitive-make-subclass-type(class) end;
define function type-union (#rest types) primitive-make-union(types) end;
define function false-or (#rest types) apply(type-union, singleton(#f), types) end;
define function one-of (#rest objects) primitive-make-union(map(singleton, objects)) end;

define method limited (class, #key, #all-keys)
  error("a limited %= needs options that are constants", class)
end;

define method limited (class == <integer>, #key min, max)
  primitive-make-integer-range(min, max)
end;

define method make (class == <singleton>, #key object) singleton(object) end;

define function direct-superclasses (class) %to-list(primitive-class-superclasses(class)) end;

define function all-superclasses (class)
  choose(method (each) second(primitive-class-name(each), default: #f) ~== '%' end,
         %to-list(primitive-class-precedence-list(class)))
end;

define method debug-name (class :: <class>) primitive-class-name(class) end;
define method debug-name (function :: <function>) primitive-function-name(function) end;

define function %no-clause (target) error("no clause of a select matches %=", target) end;
