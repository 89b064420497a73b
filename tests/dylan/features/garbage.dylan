Module: garbage
Synopsis: Collections let go of what they no longer have, and weak tables of what nothing else has.

// The stack is scanned conservatively, so a few objects may outlive their use.
define function few? (count) count < 10 end;

// Whether objects die once `use` has put each in a collection of its own and taken it out again.
define function releases? (class, use)
  let (kept, watched) = values(#(), make(<table>, weak: #"key"));
  for (i from 0 below 40)
    let (c, object) = values(make(class), list(i));
    watched[object] := #t;
    use(c, object);
    kept := pair(c, kept)
  end;
  collect-garbage();
  few?(watched.size) & kept.size == 40
end;

show(releases?(<deque>, method (d, x) push-last(d, x); pop(d) end),
     releases?(<deque>, method (d, x) push(d, x); push(d, 1); pop-last(d) end),
     releases?(<deque>, method (d, x) push(d, x); d[0] := 1 end),
     releases?(<deque>, method (d, x) push(d, x); push(d, 1); remove!(d, x) end)); // => #t #t #t #t
show(releases?(<stretchy-vector>, method (v, x) add!(v, x); v.size := 0 end),
     releases?(<stretchy-vector>, method (v, x) add!(v, x); v[0] := 1 end),
     releases?(<stretchy-vector>, method (v, x) add!(v, x); add!(v, 1); remove!(v, x) end)); // => #t #t #t
show(releases?(<table>, method (t, x) t[x] := x; remove-key!(t, x) end),
     releases?(<table>, method (t, x) t[1] := x; t[1] := 2 end),
     releases?(<string-table>, method (t, x) t["a"] := x; remove-all-keys!(t) end)); // => #t #t #t
show(releases?(<table>, method (t, x) t[1] := x end)); // => #f

define function checker (type, x) method (y :: type) x end end;
show(releases?(<table>, method (t, x) function-specializers(checker(singleton(x), x)) end)); // => #t

define constant $live = map(list, range(size: 5));

// The strong half of each entry refers to the weak one.
define function exercise (weak)
  let t = make(<table>, weak: weak);
  local method enter (x) if (weak == #"key") t[x] := list(x) else t[list(x)] := x end end;
  do(enter, $live);
  for (i from 0 below 300) enter(list(i)) end;
  collect-garbage();
  let halves = if (weak == #"key") key-sequence(t) else as(<list>, t) end;
  list(few?(t.size - 5), halves.size == t.size, every?(rcurry(member?, halves), $live))
end;

show(exercise(#"key"), exercise(#"value")); // => #(#t, #t, #t) #(#t, #t, #t)

begin
  let t = make(<table>, weak: #"key");
  for (key in list(#f, 1, $live, 0.5 * $live.size)) t[key] := #f; t[key] := list(key) end;
  collect-garbage();
  show(t.size, t[#f], t[2.5], element(t, 2, default: 0), fails?(method () t[2] end)); // => 4 #(#f) #(2.5) 0 #t
  show(remove-key!(t, 1), remove-key!(t, 1), fill!(t, 7)[$live], map(negative, t)[#f]); // => #t #f 7 -7
  show(empty?(t), empty?(remove-all-keys!(t))) // => #f #t
end;

begin
  let t = make(<string-table>, weak: #"value");
  t["live"] := $live;
  for (i from 0 below 100) t[integer-to-string(i)] := list(i) end;
  collect-garbage();
  show(few?(t.size), t[copy-sequence("live")] == $live, fails?(method () make(<table>, weak: #"both") end)) // => #t #t #t
end;
