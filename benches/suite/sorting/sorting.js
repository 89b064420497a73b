// Sorts a vector of integers, a vector of records and many short lists with
// the library's stable sort, and a vector with a quicksort of its own.
// Untyped.

"use strict";

const SIZE = 12;

let seed = 42;

function randomBelow(n) {
  seed = (seed * 1021) % 1048573;
  return seed % n;
}

class Parcel {
  constructor(weight, serial) {
    this.weight = weight;
    this.serial = serial;
  }
}

function tabulate(count, make) {
  const items = new Array(count);
  for (let i = 0; i < count; i++) items[i] = make(i);
  return items;
}

function quicksort(items, low, high) {
  if (low >= high) return;
  const pivot = items[(low + high) >> 1];
  let i = low;
  let j = high;
  while (i <= j) {
    while (items[i] < pivot) i++;
    while (pivot < items[j]) j--;
    if (i <= j) {
      const x = items[i];
      items[i++] = items[j];
      items[j--] = x;
    }
  }
  quicksort(items, low, j);
  quicksort(items, i, high);
}

function main() {
  let total = 0;
  for (let round = 0; round < SIZE; round++) {
    const numbers = tabulate(100000, () => randomBelow(1000000));
    total += numbers.slice().sort((a, b) => a - b)[round * 100];
    quicksort(numbers, 0, 99999);
    total += numbers[round * 200];
    const parcels = tabulate(50000, (i) => new Parcel(randomBelow(5000), i));
    total += parcels.slice().sort((a, b) => a.weight - b.weight)[round * 300].serial;
    for (let i = 0; i < 5000; i++) {
      const short = tabulate(10, () => randomBelow(100));
      total += short.slice().sort((a, b) => b - a)[0];
    }
  }
  console.log(`total ${total}`);
}

main();
