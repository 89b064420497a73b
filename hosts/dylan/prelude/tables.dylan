Module: prelude
Synopsis: Hash tables, with linear probing. At most half of the places are ever used.

define class <%vacant> (<object>) end;
define constant %never-used = %static(<%vacant>);
define constant %removed = %static(<%vacant>);

define abstract class <table> (<mutable-explicit-key-collection>, <stretchy-collection>)
  slot %keys = #[];
  slot %values = #[];
  slot %entries = 0;
  // The entries, and the places of removed ones.
  slot %used = 0;
  // The entries of a weak table, which has no others.
  slot %weak = #f;
end;

define abstract class <object-table> (<table>) end;
define class <standard-object-table> (<object-table>, <%direct>) end;
define class <string-table> (<table>, <%direct>) end;

define function %new-table () %new(<standard-object-table>, #[], #[], 0, 0, #f) end;

define method make (class :: one-of(<table>, <object-table>), #rest options, #key)
  apply(make, <standard-object-table>, options)
end;

define method initialize (t :: <table>, #key size, weak)
  next-method();
  if (weak) t.%weak := %new-weak-entries(check-type(weak, one-of(#"key", #"value")) == #"key") end
end;

/// Hashing. The prelude's own tables do without `table-protocol`, and no hash has a state.

define constant $permanent-hash-state = #f;

define function object-hash (key, #rest state) values(primitive-identity-hash(key), #f) end;

define function string-hash (key :: <byte-string>, #rest state)
  for (c in key,
       hash = 0 then primitive-machine-word-add(primitive-machine-word-multiply-low(hash, 131), %code(c)))
  finally object-hash(hash)
  end
end;

define function merge-hash-ids (a :: <integer>, b :: <integer>, #key ordered)
  primitive-machine-word-add(if (ordered) primitive-identity-hash(a) else a end, b)
end;

define function merge-hash-codes (a, a-state, b, b-state, #key ordered)
  values(merge-hash-ids(a, b, ordered: ordered), #f)
end;

define method table-protocol (t :: <object-table>) values(\==, object-hash) end;
define method table-protocol (t :: <string-table>) values(\=, string-hash) end;
define method key-test (t :: <table>) let test = table-protocol(t); test end;

define method %hash (t :: <table>, key)
  let (test, hash) = table-protocol(t);
  primitive-identity-hash(hash(key, $permanent-hash-state))
end;

define method %hash (t :: <standard-object-table>, key) primitive-identity-hash(key) end;
define method %hash (t :: <string-table>, key) let hash = string-hash(key); hash end;

define method %holds? (t :: <table>, found, key) ~instance?(found, <%vacant>) & key-test(t)(found, key) end;
define method %holds? (t :: <standard-object-table>, found, key) found == key end;
define method %holds? (t :: <string-table>, found, key) instance?(found, <byte-string>) & found = key end;

// The place of `key`, or -1.
define function %find (t, key, hash)
  let keys = t.%keys;
  let mask = keys.size - 1;
  local method probe (place)
          let found = primitive-vector-element(keys, place);
          case
            primitive-id?(found, %never-used) => -1;
            %holds?(t, found, key) => place;
            otherwise => probe(%logand(place + 1, mask));
          end
        end;
  if (mask < 0) -1 else probe(%logand(hash, mask)) end
end;

define function %vacancy (keys, hash)
  let mask = keys.size - 1;
  for (place = %logand(hash, mask) then %logand(place + 1, mask), until: %vacant?(keys[place]))
  finally place
  end
end;

define function %vacant? (key) primitive-id?(key, %never-used) | primitive-id?(key, %removed) end;

/// Entries

define method size (t :: <table>) if (t.%weak) %prune(t.%weak) else t.%entries end end;
define method empty? (t :: <table>) t.size == 0 end;

define method element (t :: <table>, key, #key default = %absent)
  let place = %find(t, key, %hash(t, key));
  case
    place >= 0 => %in-use(t.%values[place]);
    t.%weak => %weak-element(t, key, default);
    instance?(default, <%absent>) => %signal(#"out-of-bounds", t, key);
    otherwise => default;
  end
end;

define method element-setter (new, t :: <table>, key)
  let hash = %hash(t, key);
  let place = %find(t, key, hash);
  %admit(t, new);
  case
    place >= 0 => t.%values[place] := new;
    t.%weak => %weak-store(t.%weak, key, hash, %matcher(t), new);
    otherwise => %insert(t, key, hash, new);
  end
end;

define not-inline function %insert (t, key, hash, new)
  if (t.%used * 2 >= t.%keys.size) %rehash(t, new) end;
  let place = %vacancy(t.%keys, hash);
  if (primitive-id?(t.%keys[place], %never-used)) t.%used := t.%used + 1 end;
  t.%entries := t.%entries + 1;
  t.%keys[place] := key;
  t.%values[place] := new
end;

define not-inline function %rehash (t, new)
  let capacity = 8;
  while (capacity < t.%entries * 3) capacity := capacity * 2 end;
  let keys = primitive-make-vector(capacity, %never-used);
  let contents = primitive-make-vector(capacity, %filler(new));
  for (key in t.%keys, value in t.%values)
    unless (instance?(key, <%vacant>))
      let place = %vacancy(keys, %hash(t, key));
      keys[place] := key;
      contents[place] := value
    end
  end;
  t.%keys := keys;
  t.%values := contents;
  t.%used := t.%entries
end;

define method remove-key! (t :: <table>, key)
  let place = %find(t, key, %hash(t, key));
  if (place >= 0)
    t.%keys[place] := %removed;
    t.%values[place] := %filler(t.%values[place]);
    t.%entries := t.%entries - 1;
    #t
  elseif (t.%weak)
    %weak-remove(t.%weak, key, %hash(t, key), %matcher(t))
  end
end;

define method remove-all-keys! (t :: <table>)
  t.%keys := t.%values := #[];
  t.%entries := t.%used := 0;
  t.%weak := t.%weak & %new-weak-entries(t.%weak.%by-key?);
  t
end;

/// Iteration. The state is a place.

define function %occupied-from (t, start)
  let keys = t.%keys;
  for (place from start below keys.size, while: %vacant?(keys[place])) finally place end
end;

define method forward-iteration-protocol (t :: <table>)
  if (t.%weak) %weak-protocol(t) else %own-protocol(t) end
end;

define method %source (t :: <table>)
  if (instance?(t, <%direct>) & ~t.%weak) t else %walk(t, forward-iteration-protocol) end
end;

define method %first-state (t :: <table>) %occupied-from(t, 0) end;
define method %more? (t :: <table>, place) place < t.%keys.size end;

define method %current (t :: <table>, place)
  let value = t.%values[place];
  if (instance?(value, <%spare>)) %signal(#"out-of-bounds", t, place) else value end
end;

define method %current-setter (new, t :: <table>, place) t.%values[place] := %admit(t, new) end;
define method %next-state (t :: <table>, place) %occupied-from(t, place + 1) end;
define method %current-key (t :: <table>, place, trips) %key-at(t, place) end;

define method %key-at (t :: <table>, place)
  let key = t.%keys[place];
  if (instance?(key, <%vacant>)) %signal(#"out-of-bounds", t, place) else key end
end;
