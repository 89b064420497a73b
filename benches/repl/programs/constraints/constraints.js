// Counts the solutions of puzzles over finite domains, by propagating and backtracking. Untyped.

"use strict";

const SIZE = 10;

// Bit n of a domain is set while the value n is possible.
class Unknown {
  constructor(domain) { this.domain = domain; this.watchers = []; }
}

class Change {
  constructor(changed, before) { this.changed = changed; this.before = before; }
}

const isFixed = (domain) => (domain & (domain - 1)) === 0;
const shift = (bits, count) => (count >= 0 ? bits << count : bits >> -count);

function lowest(domain) {
  let n = 0;
  while (((domain >> n) & 1) === 0) n++;
  return n;
}

function highest(domain) {
  let n = 0;
  while (domain >> n > 1) n++;
  return n;
}

class Constraint {
  constructor(left, right) {
    this.left = left;
    this.right = right;
    this.pending = false;
    left.watchers.push(this);
    right.watchers.push(this);
  }
}

// left != right + offset
class Different extends Constraint {
  constructor(left, right, offset = 0) { super(left, right); this.offset = offset; }
  propagate(solver) {
    const a = this.left.domain, b = this.right.domain;
    return (!isFixed(b) || solver.narrow(this.left, ~shift(b, this.offset)))
      && (!isFixed(a) || solver.narrow(this.right, ~shift(a, 0 - this.offset)));
  }
}

class Less extends Constraint {
  propagate(solver) {
    return solver.narrow(this.left, (1 << highest(this.right.domain)) - 1)
      && solver.narrow(this.right, -(2 << lowest(this.left.domain)));
  }
}

// left + right = total
class Sum extends Constraint {
  constructor(left, right, total) { super(left, right); this.total = total; }
  propagate(solver) {
    let sums = 0;
    for (let n = 0, last = highest(this.left.domain); n <= last; n++) {
      if ((this.left.domain >> n) & 1) sums |= this.right.domain << n;
    }
    return solver.narrow(this.total, sums);
  }
}

class Solver {
  constructor(count, domain) {
    this.unknowns = Array.from({ length: count }, () => new Unknown(domain));
    this.trail = [];
    this.agenda = [];
    this.steps = 0;
  }
  // Returns whether any value is left.
  narrow(unknown, allowed) {
    const left = unknown.domain & allowed;
    if (left !== unknown.domain && left !== 0) {
      this.trail.push(new Change(unknown, unknown.domain));
      unknown.domain = left;
      for (const watcher of unknown.watchers) {
        if (!watcher.pending) {
          watcher.pending = true;
          this.agenda.push(watcher);
        }
      }
    }
    return left !== 0;
  }
  settle() {
    let consistent = true;
    while (this.agenda.length > 0) {
      const constraint = this.agenda.pop();
      constraint.pending = false;
      this.steps++;
      consistent = consistent && constraint.propagate(this);
    }
    return consistent;
  }
  undo(mark) {
    while (this.trail.length > mark) {
      const change = this.trail.pop();
      change.changed.domain = change.before;
    }
  }
  countSolutions() {
    const unknown = this.unknowns.find((it) => !isFixed(it.domain));
    if (unknown === undefined) return 1;
    const mark = this.trail.length, choices = unknown.domain;
    let found = 0;
    for (let n = lowest(choices), last = highest(choices); n <= last; n++) {
      if (this.narrow(unknown, 1 << n) && this.settle()) found += this.countSolutions();
      this.undo(mark);
    }
    return found;
  }
}

function queens(n) {
  const solver = new Solver(n, (1 << n) - 1), rows = solver.unknowns;
  for (let i = 0; i < n; i++) {
    for (let j = 0; j < i; j++) {
      for (const offset of [0, i - j, j - i]) new Different(rows[i], rows[j], offset);
    }
  }
  return solver;
}

// Distinct numbers in triples a < b, a + b = c.
function triples(count, most) {
  const solver = new Solver(3 * count, (2 << most) - 2), numbers = solver.unknowns;
  for (let i = 0; i < 3 * count; i++) {
    for (let j = 0; j < i; j++) new Different(numbers[i], numbers[j]);
  }
  for (let i = 0; i < 3 * count; i += 3) {
    new Less(numbers[i], numbers[i + 1]);
    numbers[i + 2].watchers.push(new Sum(numbers[i], numbers[i + 1], numbers[i + 2]));
    if (i > 0) new Less(numbers[i - 3], numbers[i]);
  }
  return solver;
}

function main() {
  let solutions = 0, work = 0;
  for (let i = 0; i < SIZE; i++) {
    for (const solver of [queens(9), triples(4, 15)]) {
      solutions += solver.countSolutions();
      work += solver.steps;
    }
  }
  console.log(`solutions ${solutions}\nsteps ${work}`);
}

main();
