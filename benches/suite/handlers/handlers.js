// Checks records under two handlers: one answers a notice and lets the work go
// on, and the other leaves it on an error. Untyped.

"use strict";

const SIZE = 4000000;

let seed = 42;

function randomBelow(n) {
  seed = (seed * 1021) % 1048573;
  return seed % n;
}

class Notice {
  constructor(amount) { this.amount = amount; }
}

// Not an Error, which would record the stack.
class Rejection {
  constructor(code) { this.code = code; }
}

// JavaScript has no handlers that return, so the program keeps a chain of them.
let handlers = null;
let noticed = 0;

function signal(condition) {
  for (let h = handlers; h !== null; h = h.outer) {
    if (condition instanceof h.type) return h.run(condition);
  }
  return undefined;
}

function check(fields) {
  if (fields === 0) return 0;
  const n = randomBelow(64);
  if (n < 2) throw new Rejection(fields);
  if (n < 10) signal(new Notice(n));
  return n + check(fields - 1);
}

function attempt() {
  const outer = handlers;
  handlers = { outer, type: Notice, run: (notice) => { noticed += notice.amount; } };
  try {
    return check(6);
  } catch (condition) {
    if (condition instanceof Rejection) return condition.code;
    throw condition;
  } finally {
    handlers = outer;
  }
}

function main() {
  let total = 0;
  for (let i = 0; i < SIZE; i++) total = (total + attempt()) & 1048575;
  console.log(`total ${total}\nnoticed ${noticed}`);
}

main();
