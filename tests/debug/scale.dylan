// The optimiser inlines this into caller.dylan. The debugging tests know the lines of both.
define variable *calls* = 0;

define function scale (n)
  let scaled = n * 3;
  *calls* := *calls* + 1;
  report(scaled);
  scaled
end;

define not-inline function report (n) format-out("%d of %d\n", n, *calls*) end;
