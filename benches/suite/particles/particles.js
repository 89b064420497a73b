// Moves particles round a centre, with a new three-float object for each
// intermediate result. Typed.

"use strict";

const SIZE = 25000;

class Vec {
  constructor(x, y, z) {
    this.x = x;
    this.y = y;
    this.z = z;
  }
  add(b) { return new Vec(this.x + b.x, this.y + b.y, this.z + b.z); }
  subtract(b) { return new Vec(this.x - b.x, this.y - b.y, this.z - b.z); }
  scale(k) { return new Vec(this.x * k, this.y * k, this.z * k); }
  dot(b) { return this.x * b.x + this.y * b.y + this.z * b.z; }
}

class Particle {
  constructor(place, speed) {
    this.place = place;
    this.speed = speed;
  }
  move(centre) {
    const offset = centre.subtract(this.place);
    this.speed = this.speed.add(offset.scale(0.01 / (1 + offset.dot(offset))));
    this.place = this.place.add(this.speed.scale(0.01));
  }
}

function main() {
  const centre = new Vec(0.5, 0.25, -0.5);
  const particles = Array.from({ length: 1000 }, (_, i) => {
    const t = i * 0.001;
    return new Particle(new Vec(t, 1 - t, t * t), new Vec(0.1, t * 0.2, 0));
  });
  for (let step = 0; step < SIZE; step++) for (const p of particles) p.move(centre);
  let energy = 0;
  for (const p of particles) energy += p.speed.dot(p.speed);
  console.log(`energy ${Math.trunc(energy * 1000)}`);
}

main();
