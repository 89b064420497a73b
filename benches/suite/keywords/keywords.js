// Calls functions that take keywords: directly, through a vector of functions,
// and passing the keywords on. Untyped.

"use strict";

const SIZE = 15000000;

let seed = 42;

function randomBelow(n) {
  seed = (seed * 1021) % 1048573;
  return seed % n;
}

class Box {
  constructor({ width = 1, height = 1, margin = 0 }) {
    this.width = width;
    this.height = height;
    this.margin = margin;
  }
}

function area(box, { scale = 1, border = 0 } = {}) {
  return (box.width + box.margin + border) * (box.height + border) * scale;
}

function outline(box, { border = 1, scale = 2 } = {}) {
  return (box.width + box.height + border) * scale;
}

function framed(box, { scale } = {}) {
  return area(box, { border: 2, scale }) + 1;
}

const MEASURES = [area, outline, framed];

function main() {
  let total = 0;
  for (let i = 0; i < SIZE; i++) {
    const n = randomBelow(64);
    const box = n & 1 ? new Box({ width: n, margin: 2 }) : new Box({ height: n });
    const measure = MEASURES[n % 3];
    total = (total + area(box, { border: n }) + measure(box, { scale: 3 }) + measure(box)) & 1048575;
  }
  console.log(`total ${total}`);
}

main();
