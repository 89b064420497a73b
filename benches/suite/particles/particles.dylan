Module: particles

// Moves particles round a centre, with a new three-float object for each
// intermediate result. Typed.

define constant $size = 25000;

define class <vec> (<object>)
  constant slot x :: <double-float>, required-init-keyword: x:;
  constant slot y :: <double-float>, required-init-keyword: y:;
  constant slot z :: <double-float>, required-init-keyword: z:;
end;

define function vec (x :: <double-float>, y :: <double-float>, z :: <double-float>) => (v :: <vec>)
  make(<vec>, x: x, y: y, z: z)
end;

define method \+ (a :: <vec>, b :: <vec>) => (v :: <vec>) vec(a.x + b.x, a.y + b.y, a.z + b.z) end;
define method \- (a :: <vec>, b :: <vec>) => (v :: <vec>) vec(a.x - b.x, a.y - b.y, a.z - b.z) end;
define method \* (a :: <vec>, k :: <double-float>) => (v :: <vec>) vec(a.x * k, a.y * k, a.z * k) end;

define function dot (a :: <vec>, b :: <vec>) => (d :: <double-float>)
  a.x * b.x + a.y * b.y + a.z * b.z
end;

define class <particle> (<object>)
  slot place :: <vec>, required-init-keyword: place:;
  slot speed :: <vec>, required-init-keyword: speed:;
end;

define function move! (p :: <particle>, centre :: <vec>) => ()
  let offset = centre - p.place;
  p.speed := p.speed + offset * (0.01d0 / (1.0d0 + dot(offset, offset)));
  p.place := p.place + p.speed * 0.01d0;
end;

begin
  let (particles, centre) = values(make(<vector>, size: 1000), vec(0.5d0, 0.25d0, -0.5d0));
  for (i :: <integer> from 0 below 1000)
    let t = as(<double-float>, i) * 0.001d0;
    particles[i] := make(<particle>, place: vec(t, 1.0d0 - t, t * t), speed: vec(0.1d0, t * 0.2d0, 0.0d0));
  end;
  for (step :: <integer> from 0 below $size)
    for (p :: <particle> in particles) move!(p, centre) end
  end;
  let energy :: <double-float> = 0.0d0;
  for (p :: <particle> in particles) energy := energy + dot(p.speed, p.speed) end;
  format-out("energy %d\n", truncate(energy * 1000.0d0));
end;
