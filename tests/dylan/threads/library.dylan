// The threads library, one name after another.

define function show (#rest objects)
  for (it in objects, gap = "" then " ") format-out("%s%=", gap, it) end;
  format-out("\n")
end;

define function elsewhere (function)
  let (thread, #rest results) = join-thread(make(<thread>, function: function));
  apply(values, results)
end;

define function refusal (function)
  block () function() exception (e :: <error>) object-class(e).debug-name end
end;

begin
  let thread = make(<thread>, name: "worker", function: method () values(current-thread(), 2, "three") end);
  let (joined, itself, #rest others) = join-thread(thread);
  show(joined == thread, itself == thread, others, thread.thread-name); // => #t #t #[2, "three"] "worker"
  show(refusal(method () join-thread(thread) end)); // => "<duplicate-join-error>"
  show(current-thread() == current-thread(), current-thread() == thread); // => #t #f
end;

// Of several threads, the one that ends first is joined.
begin
  let gate = make(<semaphore>);
  let slow = make(<thread>, function: method () wait-for(gate) end);
  let quick = make(<thread>, function: method () thread-yield(); sleep(0.001); #"quick" end);
  let (first, result) = join-thread(slow, quick);
  release(gate);
  show(first == quick, result, join-thread(slow) == slow); // => #t #"quick" #t
end;

// A thread has no handlers, and each thread variable is as it was defined.
define thread variable *constant* = 1;
define thread variable *computed* = list(2);

dynamic-bind (*constant* = 10, *computed* = 20)
  let handler <warning> = method (condition, next) #"handled" end;
  let seen = elsewhere(method ()
                         let count = 0;
                         do-handlers(method (type, #rest ignored) if (type == <warning>) count := count + 1 end end);
                         let seen = list(*constant*, *computed*, count);
                         *constant* := #"theirs";
                         seen
                       end);
  show(seen, *constant*, *computed*); // => #(1, #(2), 0) 10 20
end;

begin
  let lock = make(<lock>);
  show(with-lock (lock) owned?(lock) end, owned?(lock)); // => #t #f
  show(refusal(method () with-lock (lock) wait-for(lock) end end), owned?(lock)); // => "<already-owned-error>" #f
  show(refusal(method () release(lock) end)); // => "<not-owned-error>"
  with-lock (lock)
    show(elsewhere(method () wait-for(lock, timeout: 0.002) end)); // => #f
    show(elsewhere(method () with-lock (lock, timeout: 0) #"taken" failure #"busy" end end)); // => #"busy"
    show(elsewhere(method () refusal(method () with-lock (lock, timeout: 0) 1 end end) end)); // => "<timeout-expired>"
  end with-lock;
  let recursive = make(<recursive-lock>);
  show(with-lock (recursive) with-lock (recursive) 1 end; owned?(recursive) end, owned?(recursive)); // => #t #f
  let semaphore = make(<semaphore>, initial-count: 1, maximum-count: 1);
  show(refusal(method () release(semaphore) end)); // => "<count-exceeded-error>"
  show(wait-for(semaphore), wait-for(semaphore, timeout: 0)); // => #t #f
end;

// A queue of one, between a producer and three consumers.
begin
  let lock = make(<lock>);
  let changed = make(<notification>, lock: lock);
  let (item, done?) = values(#f, #f);
  local method consume ()
          with-lock (lock)
            iterate take (sum = 0)
              case
                item => let taken = item; item := #f; release-all(changed); take(sum + taken);
                done? => sum;
                otherwise => wait-for(changed); take(sum);
              end
            end
          end
        end;
  let consumers = map(method (n) make(<thread>, function: consume) end, #(1, 2, 3));
  with-lock (lock)
    for (n from 1 to 100)
      item := n;
      release(changed);
      while (item) wait-for(changed) end
    end;
    done? := #t;
    release-all(changed);
    show(wait-for(changed, timeout: 0)); // => #f
  end;
  show(reduce(method (sum, it) let (thread, part) = join-thread(it); sum + part end, 0, consumers)); // => 5050
end;

// Each thread has its own stack to exhaust.
define function endless (n) 1 + endless(n + 1) end;
show(elsewhere(method () block () endless(0) exception (e :: <error>) condition-to-string(e) end end)); // => "stack exhausted"
