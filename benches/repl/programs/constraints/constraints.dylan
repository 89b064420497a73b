Module: constraints

// Counts the solutions of puzzles over finite domains, by propagating and backtracking. Untyped.

define constant $size = 10;

// Bit n of a domain is set while the value n is possible.
define class <unknown> (<object>)
  slot domain, required-init-keyword: domain:;
  constant slot watchers = make(<stretchy-vector>);
end;

define class <change> (<object>)
  constant slot changed, required-init-keyword: changed:;
  constant slot before, required-init-keyword: before:;
end;

define class <solver> (<object>)
  constant slot unknowns = make(<stretchy-vector>);
  slot trail = #();
  slot agenda = #();
  slot steps = 0;
end;

define abstract class <constraint> (<object>)
  constant slot left, required-init-keyword: left:;
  constant slot right, required-init-keyword: right:;
  slot pending? = #f;
end;

// left ~= right + offset
define class <different> (<constraint>)
  constant slot offset = 0, init-keyword: offset:;
end;

define class <less> (<constraint>) end;

// left + right = total
define class <sum> (<constraint>)
  constant slot total, required-init-keyword: total:;
end;

define function fixed? (domain) logand(domain, domain - 1) == 0 end;

define function lowest (domain)
  for (n from 0, until: logbit?(n, domain)) finally n end
end;

define function highest (domain)
  for (n from 0, while: ash(domain, -n) > 1) finally n end
end;

// Returns whether any value is left.
define function narrow (solver, unknown, allowed)
  let new = logand(unknown.domain, allowed);
  if (new ~== unknown.domain & new ~== 0)
    solver.trail := pair(make(<change>, changed: unknown, before: unknown.domain), solver.trail);
    unknown.domain := new;
    for (watcher in unknown.watchers)
      unless (watcher.pending?)
        watcher.pending? := #t;
        solver.agenda := pair(watcher, solver.agenda);
      end
    end
  end;
  new ~== 0
end;

define generic propagate (constraint, solver);

define method propagate (c :: <different>, solver)
  let (a, b) = values(c.left.domain, c.right.domain);
  (~fixed?(b) | narrow(solver, c.left, lognot(ash(b, c.offset))))
    & (~fixed?(a) | narrow(solver, c.right, lognot(ash(a, -c.offset))))
end;

define method propagate (c :: <less>, solver)
  narrow(solver, c.left, ash(1, highest(c.right.domain)) - 1)
    & narrow(solver, c.right, -ash(2, lowest(c.left.domain)))
end;

define method propagate (c :: <sum>, solver)
  let sums = 0;
  for (n from 0 to highest(c.left.domain))
    if (logbit?(n, c.left.domain)) sums := logior(sums, ash(c.right.domain, n)) end
  end;
  narrow(solver, c.total, sums)
end;

define function settle (solver)
  let consistent? = #t;
  until (empty?(solver.agenda))
    let constraint = head(solver.agenda);
    solver.agenda := tail(solver.agenda);
    constraint.pending? := #f;
    solver.steps := solver.steps + 1;
    consistent? := consistent? & propagate(constraint, solver);
  end;
  consistent?
end;

define function undo (solver, mark)
  until (solver.trail == mark)
    let change = head(solver.trail);
    change.changed.domain := change.before;
    solver.trail := tail(solver.trail);
  end
end;

define function count-solutions (solver)
  let unknown = any?(method (it) ~fixed?(it.domain) & it end, solver.unknowns);
  if (unknown)
    let (found, mark, choices) = values(0, solver.trail, unknown.domain);
    for (n from lowest(choices) to highest(choices))
      if (narrow(solver, unknown, ash(1, n)) & settle(solver))
        found := found + count-solutions(solver)
      end;
      undo(solver, mark);
    end;
    found
  else
    1
  end
end;

define function add-unknowns (solver, count, domain)
  for (i from 0 below count) add!(solver.unknowns, make(<unknown>, domain: domain)) end;
  solver.unknowns
end;

define function post (class, left, right, #rest options)
  let constraint = apply(make, class, left: left, right: right, options);
  add!(left.watchers, constraint);
  add!(right.watchers, constraint);
  constraint
end;

define function queens (n)
  let solver = make(<solver>);
  let rows = add-unknowns(solver, n, ash(1, n) - 1);
  for (i from 0 below n)
    for (j from 0 below i)
      for (offset in vector(0, i - j, j - i)) post(<different>, rows[i], rows[j], offset: offset) end
    end
  end;
  solver
end;

// Distinct numbers in triples a < b, a + b = c.
define function triples (count, most)
  let solver = make(<solver>);
  let numbers = add-unknowns(solver, 3 * count, ash(2, most) - 2);
  for (i from 0 below 3 * count)
    for (j from 0 below i) post(<different>, numbers[i], numbers[j]) end
  end;
  for (i from 0 below 3 * count by 3)
    post(<less>, numbers[i], numbers[i + 1]);
    add!(numbers[i + 2].watchers, post(<sum>, numbers[i], numbers[i + 1], total: numbers[i + 2]));
    if (i > 0) post(<less>, numbers[i - 3], numbers[i]) end;
  end;
  solver
end;

begin
  let (solutions, work) = values(0, 0);
  for (i from 0 below $size)
    for (solver in vector(queens(9), triples(4, 15)))
      solutions := solutions + count-solutions(solver);
      work := work + solver.steps;
    end
  end;
  format-out("solutions %d\nsteps %d\n", solutions, work);
end;
