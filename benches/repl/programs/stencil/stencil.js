// Heat spreads over a plate, by a five-point stencil on vectors of doubles. Typed.

"use strict";

const SIZE = 3000;

class Plate {
  constructor(n) {
    this.width = n;
    this.current = new Float64Array(n * n);
    this.spare = new Float64Array(n * n);
  }
  diffuse(rate) {
    const n = this.width, old = this.current, next = this.spare;
    for (let y = 1; y < n - 1; y++) {
      for (let i = y * n + 1, end = y * n + n - 1; i < end; i++) {
        const around = old[i - 1] + old[i + 1] + old[i - n] + old[i + n];
        next[i] = old[i] + rate * (around - 4 * old[i]);
      }
    }
    this.current = next;
    this.spare = old;
  }
  heat() {
    let total = 0;
    for (const cell of this.current) total += cell;
    return total;
  }
}

function main() {
  const plate = new Plate(200);
  for (let step = 0; step < SIZE; step++) {
    plate.current[(1 + ((step * 7) % 198)) * 200 + 1 + ((step * 13) % 198)] += 100;
    plate.diffuse(0.2);
  }
  console.log(`heat ${Math.trunc(plate.heat() * 1000)}`);
}

main();
