// Calls a generic function on items of four classes. Untyped.

"use strict";

const SIZE = 100000;

let seed = 42;

function randomBelow(n) {
  seed = (seed * 1021) % 1048573;
  return seed % n;
}

class Item {
  constructor(cost) { this.cost = cost; }
  price(count) { return this.cost * count; }
}

class Book extends Item {
  price(count) { return this.cost * count - 1; }
}

class Food extends Item {
  price(count) { return this.cost + count; }
}

class Tool extends Item {
  price(count) { return this.cost * 2 + count; }
}

class Toy extends Item {}

function bill(items, count) {
  let total = 0;
  for (const item of items) total += item.price(count);
  return total;
}

function main() {
  const kinds = [Book, Food, Tool, Toy];
  const items = Array.from({ length: 1000 }, () => new kinds[randomBelow(4)](randomBelow(100)));
  let total = 0;
  for (let i = 0; i < SIZE; i++) total = (total + bill(items, i & 7)) & 1048575;
  console.log(`total ${total}`);
}

main();
