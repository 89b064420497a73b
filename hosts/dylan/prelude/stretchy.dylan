Module: prelude
Synopsis: Stretchy vectors and deques.

/// Spare room, which must neither keep an object alive nor spoil inference.

define class <%spare> (<object>) end;
define constant %spare = %static(<%spare>);

// What fills the spare room beside `x`. Numbers fill their own, and so can stay unboxed.
define function %filler (x)
  if (instance?(x, type-union(<integer>, <float>, <character>, <boolean>))) x else %spare end
end;

// `x`, which comes from a place that is in use. The impossible promise marks the first arm as dead.
// Only a race can make it possible, and then this signals.
define function %in-use (x)
  if (instance?(x, <%spare>))
    primitive-check-index-if-shared(#[], 0, 0);
    primitive-the(<integer>, x)
  else
    x
  end
end;

// The storage of `v`, for an index below its size. Another thread may have changed either.
define function %storage-at (v, index)
  let storage = v.%storage;
  primitive-check-index-if-shared(v, index, primitive-vector-size(storage));
  storage
end;

/// Stretchy vectors

define abstract class <stretchy-vector> (<vector>, <stretchy-collection>)
  slot %storage = #[];
  slot %length = 0;
end;

define class <stretchy-object-vector> (<stretchy-vector>, <%direct>) end;

define method make (class == <stretchy-vector>, #rest options, #key)
  apply(make, <stretchy-object-vector>, options)
end;

define method initialize (v :: <stretchy-vector>, #key size: count, capacity, fill)
  next-method();
  if (count & count ~== 0)
    v.%storage := primitive-make-vector(count, fill);
    v.%length := count
  end
end;

define method size (v :: <stretchy-vector>) v.%length end;

define method element (v :: <stretchy-vector>, index :: <integer>, #key default = %absent)
  if (instance?(default, <%absent>) | %within?(index, v.%length))
    primitive-check-index(v, index, v.%length);
    %in-use(primitive-vector-element(%storage-at(v, index), index))
  else
    default
  end
end;

define method element-setter (new, v :: <stretchy-vector>, index :: <integer>)
  %admit(v, new);
  if (%within?(index, v.%length))
    primitive-vector-element-setter(new, %storage-at(v, index), index)
  else
    %store-beyond(new, v, index)
  end
end;

define not-inline function %store-beyond (new, s, index)
  if (index < 0) %signal(#"out-of-bounds", s, index) end;
  if (index > s.size) s.size := index end;
  %add-last(s, new);
  new
end;

define method %add-last (v :: <stretchy-vector>, new)
  let count = v.%length;
  if (count == primitive-vector-size(v.%storage)) v.%storage := %grown(v.%storage, 0, new) end;
  primitive-vector-element-setter(new, %storage-at(v, count), count);
  v.%length := count + 1;
  v
end;

// A vector twice as long, with the elements of the full `storage` from `start` on and round.
define not-inline function %grown (storage :: <simple-object-vector>, start, new)
  let count = storage.size;
  primitive-check-index-if-shared(storage, start, count + 1);
  let larger = primitive-make-vector(max(count * 2, 4), %filler(new));
  %copy-elements(larger, 0, storage, start, count - start);
  %copy-elements(larger, count - start, storage, 0, start);
  larger
end;

define method add! (v :: <stretchy-vector>, new) %add-last(v, %admit(v, new)) end;

define method size-setter (count :: limited(<integer>, min: 0), v :: <stretchy-vector>)
  let storage = v.%storage;
  for (index from count below v.%length) storage[index] := %filler(storage[index]) end;
  while (v.%length < count) %add-last(v, #f) end;
  v.%length := count
end;

define method %like (model :: <stretchy-object-vector>, elements)
  reduce(add!, make(object-class(model)), elements)
end;

/// Deques: a ring whose length is a power of two.

define abstract class <deque> (<mutable-sequence>, <stretchy-collection>)
  slot %ring = #[];
  slot %front = 0;
  slot %occupied = 0;
end;

define class <object-deque> (<deque>, <%direct>) end;

define method make (class == <deque>, #rest options, #key) apply(make, <object-deque>, options) end;

define method initialize (d :: <deque>, #key size: count, fill)
  next-method();
  if (count) for (index from 0 below count) %add-last(d, fill) end end
end;

define method forward-iteration-protocol (d :: <deque>) %own-protocol(d) end;
define method size (d :: <deque>) d.%occupied end;
define method empty? (d :: <deque>) d.%occupied == 0 end;

define function %place (d, index) %logand(d.%front + index, d.%ring.size - 1) end;

define method element (d :: <deque>, index :: <integer>, #key default = %absent)
  if (instance?(default, <%absent>) | %within?(index, d.%occupied))
    primitive-check-index(d, index, d.%occupied);
    %in-use(d.%ring[%place(d, index)])
  else
    default
  end
end;

define method element-setter (new, d :: <deque>, index :: <integer>)
  %admit(d, new);
  if (%within?(index, d.%occupied)) d.%ring[%place(d, index)] := new else %store-beyond(new, d, index) end
end;

define function %make-room (d, new)
  if (d.%occupied == d.%ring.size)
    d.%ring := %grown(d.%ring, d.%front, new);
    d.%front := 0
  end;
  d.%occupied := d.%occupied + 1
end;

define method %add-last (d :: <deque>, new)
  %make-room(d, new);
  d.%ring[%place(d, d.%occupied - 1)] := new
end;

define method push-last (d :: <deque>, new) %add-last(d, %admit(d, new)) end;

define method push (d :: <deque>, new)
  %make-room(d, %admit(d, new));
  d.%front := %place(d, -1);
  d.%ring[d.%front] := new
end;

define method pop (d :: <deque>)
  let x = d[0];
  d.%ring[d.%front] := %filler(x);
  d.%front := %place(d, 1);
  d.%occupied := d.%occupied - 1;
  x
end;

define method pop-last (d :: <deque>)
  let index = d.%occupied - 1;
  let x = d[index];
  d.%ring[%place(d, index)] := %filler(x);
  d.%occupied := index;
  x
end;

define method add! (d :: <deque>, new) push(d, new); d end;
define method add (d :: <deque>, new) add!(shallow-copy(d), new) end;

define method size-setter (count :: limited(<integer>, min: 0), d :: <deque>)
  while (d.%occupied > count) pop-last(d) end;
  while (d.%occupied < count) %add-last(d, #f) end;
  count
end;
