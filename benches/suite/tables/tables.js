// Counts and removes integer keys in a large hash table, counts words in a
// string table, and fills many small tables. Untyped.

"use strict";

const SIZE = 4000000;

let seed = 42;

function randomBelow(n) {
  seed = (seed * 1021) % 1048573;
  return seed % n;
}

function countIntegers() {
  const counts = new Map();
  for (let i = 0; i < SIZE; i++) {
    const key = randomBelow(100000) * 8;
    counts.set(key, (counts.get(key) ?? 0) + 1);
    if ((i & 7) === 0) counts.delete(randomBelow(100000) * 8);
  }
  return [...counts.values()].reduce((a, b) => a + b, counts.size);
}

function countWords() {
  const words = Array.from({ length: 5000 }, (_, i) => `word-${i * 37}`);
  const counts = new Map();
  for (let i = 0; i < SIZE; i++) {
    const word = words[randomBelow(5000)];
    counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  return Math.max(...counts.values());
}

function fillSmallTables() {
  let total = 0;
  for (let i = 0; i < SIZE >> 5; i++) {
    const seen = new Map();
    for (let j = 0; j < 12; j++) seen.set(randomBelow(16), j);
    total += seen.size;
  }
  return total;
}

console.log(`integers ${countIntegers()}`);
console.log(`words ${countWords()}`);
console.log(`small ${fillSmallTables()}`);
