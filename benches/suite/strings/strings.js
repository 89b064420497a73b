// Builds lines from words and numbers, splits them again, and changes,
// compares and searches the pieces. Untyped.

"use strict";

const SIZE = 250000;

let seed = 42;

function randomBelow(n) {
  seed = (seed * 1021) % 1048573;
  return seed % n;
}

const WORDS = ["alder", "birch", "cedar", "dogwood", "elm", "fir", "hawthorn", "larch"];

function makeLine() {
  let line = "";
  for (let i = 0; i < 8; i++) line = line + WORDS[randomBelow(8)] + randomBelow(1000) + " ";
  return line;
}

function splitLine(line) {
  const pieces = [];
  let start = 0;
  for (let i = 0; i < line.length; i++) {
    if (line.charCodeAt(i) === 32) {
      pieces.push(line.slice(start, i));
      start = i + 1;
    }
  }
  return pieces;
}

function main() {
  let total = 0;
  for (let i = 0; i < SIZE; i++) {
    const line = makeLine();
    let least = "~";
    for (const piece of splitLine(line)) {
      if (piece < least) least = piece;
      if (piece === "elm7") total += 1000;
      total += piece.toUpperCase().charCodeAt(1);
    }
    total = (total + line.indexOf(least)) & 1048575;
  }
  console.log(`total ${total}`);
}

main();
