Module: prelude
Synopsis: Weak tables. An entry is an ephemeron whose key is its weak half, in a chain by hash.

define class <%weak-entries> (<object>)
  slot %by-key?;
  slot %chains;
  // How many entries the chains have, dead ones included.
  slot %links;
  // How many it had when it was last pruned, and a weak reference that the next collection clears.
  slot %pruned-links;
  slot %witness;
end;

define class <%link> (<object>)
  slot %next-link;
  slot %key-hash;
  slot %ephemeron;
  // The weak half if it is a float: an equal one can always be made, so it never dies.
  slot %float;
end;

define not-inline function %new-witness () primitive-make-weak-reference(primitive-make-vector(1, #f)) end;
define function %new-weak-entries (by-key?)
  %new(<%weak-entries>, by-key?, primitive-make-vector(8, #f), 0, 0, %new-witness())
end;
define function %chain (w, hash) %logand(hash, w.%chains.size - 1) end;

// The key and the value of an entry, and whether it lives. Holding them keeps it so.
define function %halves (w, link)
  let e = link.%ephemeron;
  let (weak, strong) = values(primitive-ephemeron-key(e), primitive-ephemeron-value(e));
  let lives? = ~primitive-ephemeron-broken?(e);
  if (w.%by-key?) values(weak, strong, lives?) else values(strong, weak, lives?) end
end;

// The link for `key` with its own key and its value, or #f.
define function %weak-find (w, key, hash, same?)
  local method search (link)
          if (link)
            let (found, value, lives?) = %halves(w, link);
            if (lives? & link.%key-hash == hash & same?(found, key))
              values(link, found, value)
            else
              search(link.%next-link)
            end
          end
        end;
  search(w.%chains[%chain(w, hash)])
end;

define not-inline function %weak-store (w, key, hash, same?, value)
  let (link, found) = %weak-find(w, key, hash, same?);
  unless (link)
    if (w.%links >= w.%chains.size)
      if (%prune(w) * 2 > w.%chains.size) %resize(w) end
    elseif (8 * (w.%links - w.%pruned-links) > w.%chains.size & ~primitive-weak-reference-target(w.%witness))
      // Dead entries must not wait for a large table to fill, or they could fill the heap first.
      %prune(w)
    end;
    let chain = %chain(w, hash);
    link := w.%chains[chain] := %new(<%link>, w.%chains[chain], hash, #f, #f);
    found := key;
    w.%links := w.%links + 1
  end;
  let (weak, strong) = if (w.%by-key?) values(found, value) else values(value, found) end;
  link.%ephemeron := primitive-make-ephemeron(weak, strong);
  link.%float := instance?(weak, <float>) & weak;
  value
end;

// Drops the entries of one chain that are dead, and `unwanted`.
define function %unlink (w, chain, unwanted)
  let previous = #f;
  for (link = w.%chains[chain] then link.%next-link, while: link)
    if (link == unwanted | primitive-ephemeron-broken?(link.%ephemeron))
      if (previous) previous.%next-link := link.%next-link else w.%chains[chain] := link.%next-link end;
      w.%links := w.%links - 1
    else
      previous := link
    end
  end
end;

define not-inline function %weak-remove (w, key, hash, same?)
  let link = %weak-find(w, key, hash, same?);
  %unlink(w, %chain(w, hash), link);
  link & #t
end;

// Drops the dead entries, and counts the others.
define not-inline function %prune (w)
  for (chain from 0 below w.%chains.size) %unlink(w, chain, #f) end;
  if (w.%chains.size > 8 * max(w.%links, 8)) %resize(w) end;
  w.%witness := %new-witness();
  w.%pruned-links := w.%links
end;

define not-inline function %resize (w)
  let old = w.%chains;
  w.%chains := primitive-make-vector(ash(8, integer-length(ash(w.%links, -2))), #f);
  for (link in old)
    while (link)
      let (next, chain) = values(link.%next-link, %chain(w, link.%key-hash));
      link.%next-link := w.%chains[chain];
      w.%chains[chain] := link;
      link := next
    end
  end
end;

// Notes about objects, which do not keep them alive. `notes` is #f until there is one.
define function %annotate (notes, object, note)
  let notes = notes | %new-weak-entries(#t);
  %weak-store(notes, object, object-hash(object), \==, note);
  notes
end;

define function %annotation (notes, object)
  let (link, key, note) = notes & %with-tables(method () %weak-find(notes, object, object-hash(object), \==) end);
  note
end;

/// Weak tables

define function %matcher (t) method (found, key) %holds?(t, found, key) end end;

define not-inline function %weak-element (t, key, default)
  let (link, found, value) = %weak-find(t.%weak, key, %hash(t, key), %matcher(t));
  if (link) value else %no-element(t, key, default) end
end;

// An iteration holds the entries that lived when it began. Its state is a chain of these.
define class <%held> (<object>)
  slot %next-held;
  slot %held-key;
  slot %held-value;
end;

define not-inline function %weak-protocol (t)
  let (w, first) = values(t.%weak, #f);
  for (chain in w.%chains)
    for (link = chain then link.%next-link, while: link)
      let (key, value, lives?) = %halves(w, link);
      if (lives?) first := %new(<%held>, first, key, value) end
    end
  end;
  values(first, #f,
         method (t, held :: <%held>) held.%next-held end,
         method (t, held, limit) ~held end,
         method (t, held :: <%held>) held.%held-key end,
         method (t, held :: <%held>) held.%held-value end,
         method (new, t, held :: <%held>) held.%held-value := t[held.%held-key] := new end,
         method (t, held) held end)
end;
