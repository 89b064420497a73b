// Threads race to allocate, dispatch, change methods, intern, collect and end. Each part counts what
// it finds wrong. An argument makes the run that many times as long.

define constant $rounds
  = 300 * if (size(application-arguments()) = 1) string-to-integer(application-arguments()[0]) else 1 end;

// Runs each function on a thread of its own, and adds up their results.
define function together (#rest functions)
  let threads = map(method (it) make(<thread>, function: it) end, functions);
  reduce(method (sum, it) let (thread, wrong) = join-thread(it); sum + wrong end, 0, threads)
end;

define function repeat (count, right?)
  for (n from 0 below count, wrong = 0 then if (right?(n)) wrong else wrong + 1 end) finally wrong end
end;

/// Objects that are published without a lock are whole, and stay alive.

define class <node> (<object>)
  constant slot depth, required-init-keyword: depth:;
  slot left = #f, init-keyword: left:;
  slot right = #f, init-keyword: right:;
end;

define function tree (n)
  if (n == 0) make(<node>, depth: 0) else make(<node>, depth: n, left: tree(n - 1), right: tree(n - 1)) end
end;

define function whole? (node, n)
  node.depth == n & (n == 0 | (whole?(node.left, n - 1) & whole?(node.right, n - 1)))
end;

// Large enough to be remembered by slot.
define constant $forest = make(<vector>, size: 5000, fill: tree(3));
define variable *latest* = tree(3);

define function plant (seed)
  method ()
    repeat($rounds, method (n)
                      let place = modulo(n * 37 + seed, 64) * 71;
                      let old = $forest[place];
                      $forest[place] := tree(3);
                      old.left := *latest*.right;
                      *latest* := tree(3);
                      if (modulo(n, 150) == 149) collect-garbage() end;
                      whole?(old, 3) & whole?(copy-sequence($forest, start: place, end: place + 3)[0], 3)
                    end)
  end
end;

format-out("allocation %d\n", together(plant(0), plant(1), plant(2))); // => allocation 0

/// Objects of all sizes go in the holes between old ones, and none overlaps another.

define function scatter (seed)
  method ()
    let kept = make(<vector>, size: 500, fill: #[]);
    repeat($rounds * 20, method (n)
                           let draw = modulo(modulo(n, 9973) * 7919 + seed, 10007);
                           let place = modulo(draw, if (modulo(n, 8) == 0) 500 else 5 end);
                           let old = kept[place];
                           let length = modulo(draw, if (modulo(n, 50) == 0) 5000 else 90 end);
                           kept[place] := make(<vector>, size: length, fill: seed + length);
                           every?(curry(\==, seed + old.size), old)
                         end)
  end
end;

format-out("sizes %d\n", together(scatter(1), scatter(20000), scatter(40000))); // => sizes 0

/// A call gets the method from before a change or from after it, and after a lock the new one.

define class <a> (<object>) end;
define class <b> (<a>) end;
define class <c> (<b>) end;
define generic kind (x, y);
define method kind (x, y) 0 end;
define method kind (x :: <a>, y) 1 end;
define method kind (x :: <integer>, y == 3) 3 end;
define method kind (x :: <string>, y :: <integer>) 4 + next-method() end;

define constant $samples = vector(make(<a>), make(<b>), make(<c>), 7, "text", #"symbol", 1.5d0, list(1));
define constant $kinds = #[1, 1, 1, 3, 4, 0, 0, 0];

define function call-all ()
  repeat($rounds * 10, method (n)
                         let index = modulo(n, $samples.size);
                         let found = kind($samples[index], 3);
                         found == $kinds[index] | (found == 2 & instance?($samples[index], <b>))
                       end)
end;

define function change-methods ()
  repeat($rounds, method (n)
                    let special = method (x :: <b>, y) 2 end;
                    add-method(kind, special);
                    let with = kind($samples[2], n);
                    remove-method(kind, special);
                    with == 2 & kind($samples[2], n) == 1
                  end)
end;

format-out("dispatch %d\n", together(call-all, change-methods, call-all)); // => dispatch 0

define generic version (x);
define method version (x) 0 end;
define variable *version* = 0;
define constant $lock = make(<lock>);

define function read-versions ()
  repeat($rounds * 10, method (n) with-lock ($lock) version(n) == *version* end end)
end;

define function write-versions ()
  repeat($rounds, method (n) with-lock ($lock) add-method(version, method (x) n end); *version* := n end end)
end;

format-out("locks %d\n", together(read-versions, write-versions, read-versions)); // => locks 0

/// All threads get one symbol for a name.

define constant $symbols = make(<vector>, size: 400);

define function intern-all ()
  repeat($rounds, method (n)
                    let index = modulo(n, $symbols.size);
                    let symbol = as(<symbol>, format-to-string("name-%d", index));
                    let known = $symbols[index];
                    $symbols[index] := symbol;
                    ~known | known == symbol
                  end)
end;

format-out("symbols %d\n", together(intern-all, intern-all, intern-all)); // => symbols 0

/// A race on a container may signal, but gives only what has been stored.

define function abuse (container, seed)
  method ()
    repeat($rounds * 3, method (n)
                          block ()
                            select (modulo(n + seed, 7))
                              0, 1, 2, 3 => add!(container, tree(1));
                              4 => container.size := 0;
                              otherwise => whole?(container[container.size - 1], 1);
                            end
                          exception (e :: <error>)
                            #t
                          end
                        end)
  end
end;

begin
  let (stretchy, deque) = values(make(<stretchy-vector>), make(<deque>));
  format-out("containers %d\n", together(abuse(stretchy, 0), abuse(stretchy, 3), abuse(deque, 0), abuse(deque, 5)))
end; // => containers 0

/// Threads start and end while others collect.

define function start-many ()
  repeat(truncate/($rounds, 15), method (n)
                                   let (thread, made) = join-thread(make(<thread>, function: curry(tree, 4)));
                                   make(<thread>, function: curry(tree, 2));
                                   whole?(made, 4)
                                 end)
end;

format-out("exits %d\n", together(start-many, plant(3), start-many)); // => exits 0
