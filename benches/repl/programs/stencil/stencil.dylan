Module: stencil

// Heat spreads over a plate, by a five-point stencil on vectors of doubles. Typed.

define constant $size = 3000;

define constant <doubles> = limited(<vector>, of: <double-float>);

define class <plate> (<object>)
  constant slot width :: <integer>, required-init-keyword: width:;
  slot current :: <doubles>, required-init-keyword: current:;
  slot spare :: <doubles>, required-init-keyword: spare:;
end;

define function new-plate (n :: <integer>) => (plate :: <plate>)
  make(<plate>, width: n, current: make(<doubles>, size: n * n, fill: 0.0d0),
       spare: make(<doubles>, size: n * n, fill: 0.0d0))
end;

define method diffuse (plate :: <plate>, rate :: <double-float>) => ()
  let n :: <integer> = plate.width;
  let old :: <doubles> = plate.current;
  let new :: <doubles> = plate.spare;
  for (y :: <integer> from 1 below n - 1)
    for (i :: <integer> from y * n + 1 below y * n + n - 1)
      let around :: <double-float> = old[i - 1] + old[i + 1] + old[i - n] + old[i + n];
      new[i] := old[i] + rate * (around - 4.0d0 * old[i]);
    end
  end;
  plate.current := new;
  plate.spare := old;
end;

define method heat (plate :: <plate>) => (total :: <double-float>)
  let total :: <double-float> = 0.0d0;
  for (cell :: <double-float> in plate.current) total := total + cell end;
  total
end;

begin
  let plate = new-plate(200);
  for (step :: <integer> from 0 below $size)
    let spot :: <integer> = (1 + remainder(step * 7, 198)) * 200 + 1 + remainder(step * 13, 198);
    plate.current[spot] := plate.current[spot] + 100.0d0;
    diffuse(plate, 0.2d0);
  end;
  format-out("heat %d\n", truncate(heat(plate) * 1000.0d0));
end;
