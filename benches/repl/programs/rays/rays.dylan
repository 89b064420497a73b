Module: rays

// Traces rays with shadows and mirrors. Points are short-lived objects that hold floats. Untyped.

define constant $size = 900;

define class <point> (<object>)
  constant slot x, required-init-keyword: x:;
  constant slot y, required-init-keyword: y:;
  constant slot z, required-init-keyword: z:;
end;

define function point (x, y, z) make(<point>, x: x, y: y, z: z) end;

define method \+ (a :: <point>, b :: <point>) point(a.x + b.x, a.y + b.y, a.z + b.z) end;
define method \- (a :: <point>, b :: <point>) point(a.x - b.x, a.y - b.y, a.z - b.z) end;
define function scaled (a, k) point(a.x * k, a.y * k, a.z * k) end;
define function dot (a, b) a.x * b.x + a.y * b.y + a.z * b.z end;
define function unit (a) scaled(a, 1.0d0 / sqrt(dot(a, a))) end;

define abstract class <shape> (<object>)
  constant slot shine = 0.0d0, init-keyword: shine:;
end;

define class <ball> (<shape>)
  constant slot centre, required-init-keyword: centre:;
  constant slot radius, required-init-keyword: radius:;
end;

define class <ground> (<shape>) end;

// Along the ray, or negative for a miss.
define generic distance (shape, origin, direction);
define generic normal (shape, place);
define generic shade (shape, place);

define method distance (ball :: <ball>, origin, direction)
  let offset = ball.centre - origin;
  let along = dot(offset, direction);
  let square = along * along - dot(offset, offset) + ball.radius * ball.radius;
  if (square < 0.0d0) -1.0d0 else along - sqrt(square) end
end;

define method distance (ground :: <ground>, origin, direction)
  if (direction.y < -0.01d0) -origin.y / direction.y else -1.0d0 end
end;

define method normal (ball :: <ball>, place) unit(place - ball.centre) end;
define method normal (ground :: <ground>, place) point(0.0d0, 1.0d0, 0.0d0) end;

define method shade (shape :: <shape>, place) 0.8d0 end;

define method shade (ground :: <ground>, place)
  if (even?(floor(place.x) + floor(place.z))) next-method() else 0.2d0 end
end;

define function nearest (scene, origin, direction)
  let (found, least) = values(#f, 1.0d9);
  for (shape in scene)
    let t = distance(shape, origin, direction);
    if (t > 1.0d-6 & t < least) found := shape; least := t end
  end;
  values(found, least)
end;

define function trace (scene, light, origin, direction, depth)
  let (shape, t) = nearest(scene, origin, direction);
  if (shape)
    let place = origin + scaled(direction, t);
    let (outward, towards) = values(normal(shape, place), unit(light - place));
    let lit = if (nearest(scene, place, towards)) 0.0d0 else max(0.0d0, dot(outward, towards)) end;
    let own = shade(shape, place) * (0.1d0 + lit);
    if (depth > 0 & shape.shine > 0.0d0)
      let onward = direction - scaled(outward, 2.0d0 * dot(outward, direction));
      own + shape.shine * trace(scene, light, place, onward, depth - 1)
    else
      own
    end
  else
    0.3d0
  end
end;

begin
  let scene = make(<stretchy-vector>);
  add!(scene, make(<ground>, shine: 0.25d0));
  for (i from 0 below 7)
    let centre = point(i * 1.5d0 - 4.5d0, 0.75d0, 6.0d0 + remainder(i * 5, 4));
    add!(scene, make(<ball>, centre: centre, radius: 0.75d0, shine: remainder(i, 3) * 0.25d0));
  end;
  let (eye, light) = values(point(0.1d0, 2.0d0, 0.0d0), point(-5.0d0, 9.0d0, 1.0d0));
  let (total, step) = values(0, 1.0d0 / $size);
  for (row from 0 below $size)
    for (column from 0 below $size)
      let direction = unit(point(column * step - 0.5d0, 0.25d0 - row * step, 0.8d0));
      total := total + truncate(trace(scene, light, eye, direction, 3) * 255.0d0);
    end
  end;
  format-out("brightness %d\n", total);
end;
