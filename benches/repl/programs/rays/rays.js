// Traces rays with shadows and mirrors. Points are short-lived objects that hold floats. Untyped.

"use strict";

const SIZE = 900;

class Point {
  constructor(x, y, z) { this.x = x; this.y = y; this.z = z; }
  plus(b) { return new Point(this.x + b.x, this.y + b.y, this.z + b.z); }
  minus(b) { return new Point(this.x - b.x, this.y - b.y, this.z - b.z); }
  scaled(k) { return new Point(this.x * k, this.y * k, this.z * k); }
  dot(b) { return this.x * b.x + this.y * b.y + this.z * b.z; }
  unit() { return this.scaled(1 / Math.sqrt(this.dot(this))); }
}

// `distance` is along the ray, or negative for a miss.
class Shape {
  constructor(shine) { this.shine = shine; }
  shade() { return 0.8; }
}

class Ball extends Shape {
  constructor(centre, radius, shine) { super(shine); this.centre = centre; this.radius = radius; }
  distance(origin, direction) {
    const offset = this.centre.minus(origin), along = offset.dot(direction);
    const square = along * along - offset.dot(offset) + this.radius * this.radius;
    return square < 0 ? -1 : along - Math.sqrt(square);
  }
  normal(place) { return place.minus(this.centre).unit(); }
}

class Ground extends Shape {
  distance(origin, direction) { return direction.y < -0.01 ? -origin.y / direction.y : -1; }
  normal() { return new Point(0, 1, 0); }
  shade(place) {
    return ((Math.floor(place.x) + Math.floor(place.z)) & 1) === 0 ? super.shade(place) : 0.2;
  }
}

function nearest(scene, origin, direction) {
  let shape = null, least = 1e9;
  for (const candidate of scene) {
    const t = candidate.distance(origin, direction);
    if (t > 1e-6 && t < least) { shape = candidate; least = t; }
  }
  return { shape, least };
}

function trace(scene, light, origin, direction, depth) {
  const { shape, least } = nearest(scene, origin, direction);
  if (shape === null) return 0.3;
  const place = origin.plus(direction.scaled(least));
  const outward = shape.normal(place), towards = light.minus(place).unit();
  const lit = nearest(scene, place, towards).shape ? 0 : Math.max(0, outward.dot(towards));
  const own = shape.shade(place) * (0.1 + lit);
  if (depth === 0 || shape.shine === 0) return own;
  const onward = direction.minus(outward.scaled(2 * outward.dot(direction)));
  return own + shape.shine * trace(scene, light, place, onward, depth - 1);
}

function main() {
  const scene = [new Ground(0.25)];
  for (let i = 0; i < 7; i++) {
    scene.push(new Ball(new Point(i * 1.5 - 4.5, 0.75, 6 + ((i * 5) % 4)), 0.75, (i % 3) * 0.25));
  }
  const eye = new Point(0.1, 2, 0), light = new Point(-5, 9, 1), step = 1 / SIZE;
  let total = 0;
  for (let row = 0; row < SIZE; row++) {
    for (let column = 0; column < SIZE; column++) {
      const direction = new Point(column * step - 0.5, 0.25 - row * step, 0.8).unit();
      total += Math.trunc(trace(scene, light, eye, direction, 3) * 255);
    }
  }
  console.log(`brightness ${total}`);
}

main();
