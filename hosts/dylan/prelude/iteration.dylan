Module: prelude
Synopsis: The collection classes, and how `for` walks them.

define abstract class <collection> (<object>) end;
define abstract class <sequence> (<collection>) end;
define abstract class <explicit-key-collection> (<collection>) end;
define abstract class <mutable-collection> (<collection>) end;
define abstract class <stretchy-collection> (<collection>) end;
define abstract class <mutable-sequence> (<sequence>, <mutable-collection>) end;
define abstract class <mutable-explicit-key-collection> (<explicit-key-collection>, <mutable-collection>) end;
define abstract class <array> (<mutable-sequence>) end;
define abstract class <vector> (<array>) end;
define abstract class <simple-vector> (<vector>) end;
define abstract class <string> (<mutable-sequence>) end;

define generic forward-iteration-protocol (collection);
define generic element (collection, key, #key default);
define generic element-setter (new, collection, key);

// `for (x in c)` asks for %source(c), and then calls %first-state, %more?, %current and
// %next-state on that. Small methods are far easier to resolve than the protocol's closures.

// The prelude's own concrete collections, which are their own sources.
define abstract class <%direct> (<collection>) end;
define method %source (collection :: <%direct>) collection end;

// Unless a class has methods of its own, the state is an index.
define method %first-state (s :: <sequence>) 0 end;
define method %more? (s :: <sequence>, index) check-type(index, <integer>) < s.size end;
define method %current (s :: <sequence>, index) s[index] end;
define method %current-setter (new, s :: <sequence>, index) s[index] := new end;
define method %next-state (s :: <sequence>, index) primitive-machine-word-add(index, 1) end;
define method %key-at (s :: <sequence>, index) index end;
define method %current-key (s :: <sequence>, state, trips) trips end;

// Any other collection is walked by its protocol.
define class <%protocol> (<object>)
  slot %collection;
  slot %initial;
  slot %limit;
  slot %next;
  slot %finished?;
  slot %key;
  slot %element;
  slot %replace;
end;

define not-inline method %source (collection) %walk(collection, forward-iteration-protocol) end;
define method %source (p :: <%protocol>) p end;

// What `for (x in collection using protocol)` walks.
define function %walk (collection, protocol)
  let (initial, limit, next, finished?, key, element, replace) = protocol(collection);
  %new(<%protocol>, collection, initial, limit, next, finished?, key, element, replace)
end;

define method %first-state (p :: <%protocol>) p.%initial end;
define method %more? (p :: <%protocol>, state) ~p.%finished?(p.%collection, state, p.%limit) end;
define method %current (p :: <%protocol>, state) p.%element(p.%collection, state) end;
define method %current-setter (new, p :: <%protocol>, state) p.%replace(new, p.%collection, state) end;
define method %next-state (p :: <%protocol>, state) p.%next(p.%collection, state) end;
define method %current-key (p :: <%protocol>, state, trips) p.%key(p.%collection, state) end;

// The protocol of a collection that has the methods above.
define function %own-protocol (collection)
  values(%first-state(collection), #f, %next-state,
         method (collection, state, limit) ~%more?(collection, state) end,
         %key-at, %current, %current-setter, method (collection, state) state end)
end;

define method forward-iteration-protocol (a :: <array>) %own-protocol(a) end;
define method forward-iteration-protocol (s :: <string>) %own-protocol(s) end;

define method backward-iteration-protocol (s :: <sequence>)
  values(s.size - 1, -1, method (s, index) index - 1 end, method (s, index, limit) index = limit end,
         method (s, index) index end, method (s, index) s[index] end,
         method (new, s, index) s[index] := new end, method (s, index) index end)
end;

// Calls `visit` with each key and a vector of the elements that the collections have for it,
// until it returns something other than #f, which is the result.
define not-inline function %align (visit, first, more)
  let all = concatenate(vector(first), more);
  let keyed = any?(method (c) ~instance?(c, <sequence>) & c end, all);
  if (keyed)
    let result = #f;
    for (ignored keyed-by key in keyed, until: result)
      let row = map(method (c) element(c, key, default: $unfound) end, all);
      result := ~member?($unfound, row) & visit(key, row)
    finally result
    end
  else
    let sources = map(%source, all);
    let states = map(%first-state, sources);
    let result = #f;
    for (index from 0, until: result | ~%every-2?(%more?, sources, states))
      result := visit(index, %map-2(%current, sources, states));
      states := %map-2(%next-state, sources, states)
    finally result
    end
  end
end;

define function %every-2? (test, a, b)
  let result = #t;
  for (x in a, y in b, while: result := test(x, y)) finally result end
end;

define function %map-2 (function, a, b)
  let count = min(a.size | b.size, b.size | a.size);
  let result = #[];
  for (x in a, y in b, index from 0)
    result := %put(result, count, index, function(x, y))
  finally result
  end
end;

// Whether `first` and the one collection in `more` can be walked side by side.
define function %two-sequences? (first, more)
  more.size == 1 & instance?(first, <sequence>) & instance?(more[0], <sequence>)
end;
