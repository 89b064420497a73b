Module: prelude
Synopsis: Operations on any collection.

define function %count (c) for (ignored in c, count from 0) finally count end end;
define method size (c :: <collection>) %count(c) end;

define generic size-setter (count, collection);
define method empty? (c :: <collection>) let source = %source(c); ~%more?(source, %first-state(source)) end;
define method key-test (s :: <sequence>) \== end;

// The compiler adds a method to these two for each limited collection.
define method element-type (c :: <collection>) <object> end;
define method %admit (collection, element) element end;

define method key-sequence (s :: <sequence>) range(size: s.size) end;

define method key-sequence (c :: <explicit-key-collection>)
  let (source, count) = values(%source(c), c.size);
  let keys = #[];
  for (ignored keyed-by key in source, index from 0) keys := %put(keys, count, index, key) end;
  keys
end;

// The source of `c` and the state at which it has `key`, or #f.
define not-inline function %seek (c, key)
  let (source, same?) = values(%source(c), key-test(c));
  for (state = %first-state(source) then %next-state(source, state), trips from 0,
       while: %more?(source, state) & ~same?(%current-key(source, state, trips), key))
  finally values(%more?(source, state) & source, state)
  end
end;

define method element (c :: <collection>, key, #key default = %absent)
  let (source, state) = %seek(c, key);
  if (source) %current(source, state) else %no-element(c, key, default) end
end;

define method element-setter (new, c :: <collection>, key)
  let (source, state) = %seek(c, key);
  if (source) %current(source, state) := new else %signal(#"out-of-bounds", c, key) end
end;

// These have methods of their own for every key that they can have.
define method element (c :: <%direct>, key, #key default = %absent) %no-element(c, key, default) end;
define method element-setter (new, c :: <%direct>, key) %signal(#"out-of-bounds", c, key) end;

define function %no-element (c, key, default)
  if (instance?(default, <%absent>)) %signal(#"out-of-bounds", c, key) else default end
end;

define method shallow-copy (c :: <collection>) map(identity, c) end;

/// Mapping

define function do (function, c, #rest more)
  case
    primitive-vector-size(more) == 0 => for (x in c) function(x) end;
    %two-sequences?(c, more) => for (x in c, y in more[0]) function(x, y) end;
    otherwise => %align(method (key, row) apply(function, row); #f end, c, more);
  end
end;

define function map (function, c, #rest more)
  case
    primitive-vector-size(more) == 0 => %map(function, c);
    instance?(c, <sequence>) => %like(c, %map-several(function, c, more));
    otherwise => apply(map-into, make(type-for-copy(c)), function, c, more);
  end
end;

define method %map (function, s :: <sequence>) %like(s, %map-to-vector(function, s)) end;
define method %map (function, c :: <collection>) map-into(make(type-for-copy(c)), function, c) end;

define function map-as (type, function, c, #rest more)
  case
    ~instance?(type, subclass(<sequence>)) => apply(map-into, make(type), function, c, more);
    primitive-vector-size(more) ~== 0 => as(type, %map-several(function, c, more));
    type == <list> => %map-to-list(function, c);
    otherwise => as(type, %map-to-vector(function, c));
  end
end;

define function %map-several (function, c, more)
  if (%two-sequences?(c, more))
    %map-2(function, c, more[0])
  else
    let results = #();
    %align(method (key, row) results := pair(apply(function, row), results); #f end, c, more);
    %to-vector(reverse!(results))
  end
end;

define function map-into (target, function, c, #rest more)
  let stretches? = instance?(target, <stretchy-collection>) & ~instance?(target, <list>);
  case
    ~empty?(more) | ~instance?(target, <sequence>) | ~instance?(c, <sequence>) =>
      %align(method (key, row)
               if (stretches? | found?(element(target, key, default: $unfound)))
                 target[key] := apply(function, row)
               end;
               #f
             end,
             c, more);
    stretches? =>
      for (x in c, index from 0) target[index] := function(x) end;
    otherwise =>
      let place = %source(target);
      for (x in c, state = %first-state(place) then %next-state(place, state), while: %more?(place, state))
        %current(place, state) := function(x)
      end;
  end;
  target
end;

define function any? (test, c, #rest more)
  let result = #f;
  case
    primitive-vector-size(more) == 0 =>
      for (x in c, until: result := test(x)) finally result end;
    %two-sequences?(c, more) =>
      for (x in c, y in more[0], until: result := test(x, y)) finally result end;
    otherwise => %align(method (key, row) apply(test, row) end, c, more);
  end
end;

define function every? (test, c, #rest more)
  case
    primitive-vector-size(more) == 0 =>
      let all? = #t;
      for (x in c, while: all? := test(x) & #t) finally all? end;
    %two-sequences?(c, more) => %every-2?(test, c, more[0]) & #t;
    otherwise => ~%align(method (key, row) ~apply(test, row) end, c, more);
  end
end;

define method reduce (function, initial, c :: <collection>)
  for (x in c, result = initial then function(result, x)) finally result end
end;

define method reduce1 (function, c :: <collection>)
  let source = %source(c);
  let first = %first-state(source);
  unless (%more?(source, first)) error("reduce1 needs a collection with elements") end;
  for (result = %current(source, first) then function(result, %current(source, state)),
       state = %next-state(source, first) then %next-state(source, state),
       while: %more?(source, state))
  finally result
  end
end;

/// Searching and changing

define method member? (value, c :: <collection>, #key test = \==)
  let found? = #f;
  for (x in c, until: found? := test(value, x) & #t) finally found? end
end;

define method find-key (c :: <collection>, test, #key skip = 0, failure)
  let result = failure;
  for (x keyed-by key in c, until: test(x) & ((skip := skip - 1) < 0) & begin result := key; #t end)
  finally result
  end
end;

define method find-element (c :: <collection>, test, #key skip = 0, failure)
  let key = find-key(c, test, skip: skip, failure: $unfound);
  if (found?(key)) c[key] else failure end
end;

define method replace-elements! (c :: <mutable-collection>, test, function, #key count)
  let source = %source(c);
  for (state = %first-state(source) then %next-state(source, state),
       while: count ~== 0 & %more?(source, state))
    let x = %current(source, state);
    if (test(x))
      %current(source, state) := function(x);
      count := count & count - 1
    end
  end;
  c
end;

define method fill! (c :: <mutable-collection>, value, #key start = 0, end: stop)
  let source = %source(c);
  for (state = %first-state(source) then %next-state(source, state), index from 0,
       while: index ~== stop & %more?(source, state))
    if (index >= start) %current(source, state) := value end
  end;
  c
end;

define method fill! (v :: <vector>, value, #key start = 0, end: stop)
  for (index from start below stop | v.size) v[index] := value end;
  v
end;

define method \= (a :: <explicit-key-collection>, b :: <explicit-key-collection>)
  let same? = a.size == b.size & key-test(a) == key-test(b);
  for (x keyed-by key in a, while: same?)
    let y = element(b, key, default: $unfound);
    same? := found?(y) & x = y
  finally same?
  end
end;

/// Conversion

define method as (class :: subclass(<collection>), c :: <collection>)
  case
    instance?(c, class) => c;
    instance?(class, subclass(<sequence>)) =>
      let elements = %as-vector(c);
      let result = if (empty?(elements))
                     make(class, size: 0)
                   else
                     make(class, size: elements.size, fill: elements[0])
                   end;
      map-into(result, identity, elements);
    otherwise => map-into(make(class), identity, c);
  end
end;

// The elements of a new vector, in a sequence of the kind of `model`.
define method %like (model :: <sequence>, elements) as(type-for-copy(model), elements) end;
define method type-for-copy (s :: <sequence>)
  if (instance?(s, <mutable-collection>)) object-class(s) else <list> end
end;
