Module: prelude
Synopsis: Lists.

define abstract class <list> (<mutable-sequence>, <%direct>) end;
define class <empty-list> (<list>) end;

define class <pair> (<list>)
  slot %head;
  slot %tail;
end;

define constant %empty-list = %static(<empty-list>);

define function pair (head, tail) %new(<pair>, head, tail) end;
define function head (l :: <list>) if (instance?(l, <pair>)) l.%head else l end end;
define function tail (l :: <list>) if (instance?(l, <pair>)) l.%tail else l end end;
define function head-setter (new, p :: <pair>) p.%head := new end;
define function tail-setter (new, p :: <pair>) p.%tail := new end;

define function list (#rest all)
  select (primitive-vector-size(all))
    1 => pair(all[0], #());
    2 => pair(all[0], pair(all[1], #()));
    3 => pair(all[0], pair(all[1], pair(all[2], #())));
    4 => pair(all[0], pair(all[1], pair(all[2], pair(all[3], #()))));
    otherwise => %to-list(all);
  end
end;

define method make (class == <list>, #key size: count :: limited(<integer>, min: 0) = 0, fill)
  for (index from 0 below count, l = #() then pair(fill, l)) finally l end
end;

define method make (class == <pair>, #key head, tail) pair(head, tail) end;
define method make (class == <empty-list>, #key) #() end;

// The state is the rest of the list.
define method %first-state (l :: <list>) l end;
define method %more? (l :: <list>, rest) instance?(rest, <pair>) end;
define method %current (l :: <list>, rest) rest.%head end;
define method %current-setter (new, l :: <list>, rest) rest.%head := new end;
define method %next-state (l :: <list>, rest) rest.%tail end;

define method %key-at (l :: <list>, rest)
  for (p = l then p.%tail, index from 0, until: p == rest) finally index end
end;

define method forward-iteration-protocol (l :: <list>) %own-protocol(l) end;
define method type-for-copy (l :: <list>) <list> end;
define method empty? (l :: <list>) ~instance?(l, <pair>) end;

// A circular list has no size. It is recognised by coming back to a pair that was marked.
define method size (l :: <list>)
  let mark = #f;
  for (p = l then p.%tail, count from 0, while: instance?(p, <pair>) & ~primitive-id?(p, mark))
    if (%logand(count, count - 1) == 0) mark := p end
  finally if (instance?(p, <pair>)) error("a circular list has no size") else count end
  end
end;

// The pair at `index`, or #f.
define function %pair-at (l, index :: <integer>)
  for (p = l then p.%tail, left from index above 0 by -1, while: instance?(p, <pair>))
  finally index >= 0 & instance?(p, <pair>) & p
  end
end;

define method element (l :: <list>, index :: <integer>, #key default = %absent)
  let p = %pair-at(l, index);
  case
    p => p.%head;
    instance?(default, <%absent>) => %signal(#"out-of-bounds", l, index);
    otherwise => default;
  end
end;

define method element-setter (new, l :: <list>, index :: <integer>)
  (%pair-at(l, index) | %signal(#"out-of-bounds", l, index)).%head := new
end;

define method last (l :: <pair>, #key default)
  for (p = l then p.%tail, while: instance?(p.%tail, <pair>)) finally p.%head end
end;

define method \= (a :: <list>, b :: <list>)
  for (x = a then x.%tail, y = b then y.%tail,
       while: instance?(x, <pair>) & instance?(y, <pair>) & x.%head = y.%head)
  finally ~instance?(x, <list>) & ~instance?(y, <list>) & x = y | (x == #() & y == #())
  end
end;

/// Building lists

// Adds `x` after `final`, the last pair of a list that is being built, and returns the new last.
define function %extend (final, x) final.%tail := pair(x, #()) end;

define function %map-to-list (function, c)
  let source = %source(c);
  let start = %first-state(source);
  if (%more?(source, start))
    let result = pair(function(%current(source, start)), #());
    for (final = result then %extend(final, function(%current(source, state))),
         state = %next-state(source, start) then %next-state(source, state),
         while: %more?(source, state))
    finally result
    end
  else
    #()
  end
end;

define method %to-list (c :: <collection>) %map-to-list(identity, c) end;

define method %to-list (v :: <simple-object-vector>)
  for (index from v.size - 1 above -1 by -1, l = #() then pair(v[index], l)) finally l end
end;

define method as (class == <list>, c :: <collection>) if (instance?(c, <list>)) c else %to-list(c) end end;
define method as (class == <pair>, c :: <collection>) check-type(as(<list>, c), <pair>) end;
define method %like (model :: <list>, elements) %to-list(elements) end;
define method %map (function, l :: <list>) %map-to-list(function, l) end;
define method add (l :: <list>, new) pair(new, l) end;

define method choose (test, l :: <list>)
  let (result, final) = values(#(), #f);
  for (x in l)
    if (test(x)) final := if (final) %extend(final, x) else result := pair(x, #()) end end
  end;
  result
end;

define method %concatenate (first :: <list>, more)
  let (result, final) = values(#(), #f);
  for (index from -1 below more.size)
    for (x in if (index < 0) first else more[index] end)
      final := if (final) %extend(final, x) else result := pair(x, #()) end
    end
  end;
  result
end;

define method reverse (l :: <list>)
  for (x in l, reversed = #() then pair(x, reversed)) finally reversed end
end;

define method reverse! (l :: <list>)
  let (reversed, rest) = values(#(), l);
  while (instance?(rest, <pair>))
    let p = rest;
    rest := p.%tail;
    p.%tail := reversed;
    reversed := p
  end;
  reversed
end;
