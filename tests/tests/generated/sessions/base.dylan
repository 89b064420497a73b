define variable *tick* = 0; define variable *when* = -1; define variable *change* = method () end;
define variable *cleanups* = 0; define variable *huge* = 0;
define variable v0 = 1; define variable v1 = 2; define variable v2 = 3; define constant $c = 4;
define variable whole :: <integer> = 5; define variable real :: <double-float> = 0.5d0;
define class <c0> (<object>)
  slot s0 = 1, init-keyword: s0:;
  slot s1 = 2, init-keyword: s1:;
  slot whole-slot :: <integer> = 3;
  slot real-slot :: <double-float> = 1.5d0;
end;
define constant <doubles> = limited(<vector>, of: <double-float>);
define constant $objects = map-as(<vector>, method (i) make(<c0>, s0: i) end, range(size: 4));
define constant $doubles = make(<doubles>, size: 4, fill: 0.25d0);
define variable object = make(<c0>); define variable items = vector(1, 2, 3, 4);
define function mix (sum, x)
  let kind = select (x by instance?) <integer> => 0; <double-float> => 1; <single-float> => 2 end;
  modulo(sum * 31 + truncate(x * 4) * 3 + kind, 16777213)
end;
define function worth (x) if (instance?(x, <c0>)) x.s1 else x end end;
define function leave (exit, #rest results) apply(exit, results) end;
define function drop-method (generic, #rest types)
  let found = find-method(generic, types);
  if (found) remove-method(generic, found) end
end;
define function reset ()
  v0 := 1; v1 := 2; v2 := 3; *huge* := 0; items := vector(1, 2, 3, 4); object := make(<c0>);
  for (i from 0 below 4) $objects[i] := make(<c0>, s0: i) end
end;
define function state ()
  list(v0, v1, v2, whole, real, *cleanups*, *tick*, as(<list>, items), as(<list>, $doubles),
       map(method (o) list(o.s0, o.s1, o.whole-slot, o.real-slot) end, pair(object, as(<list>, $objects))))
end;
