Module: prelude
Synopsis: Threads, locks, semaphores and notifications.

// What the back end keeps a thread or a lock in. It is apart, so that inference follows the rest.
define class <%holder> (<object>)
  slot %handle;
end;

define class <synchronization-error> (<simple-error>) end;
define class <timeout-expired> (<synchronization-error>) end;
define class <already-owned-error> (<synchronization-error>) end;
define class <not-owned-error> (<synchronization-error>) end;
define class <count-exceeded-error> (<synchronization-error>) end;
define class <duplicate-join-error> (<synchronization-error>) end;
define class <thread-creation-error> (<synchronization-error>) end;

define not-inline function %refuse (class, message, culprit)
  error(make(class, format-string: message, format-arguments: vector(culprit)))
end;

define function %milliseconds (seconds :: <real>) ceiling(max(seconds, 0) * 1000) end;

/// Threads

define class <thread> (<object>)
  constant slot thread-name = #f, init-keyword: name:;
  slot %thread-holder = #f;
  slot %thread-results = #[];
end;

define thread variable %current-thread = #f;

// A chain of functions, the newest first. Each gives a thread variable what it was defined as.
define variable %thread-definitions = #f;

define function %note-thread-variable (define-it) => ()
  let older = %thread-definitions;
  %thread-definitions := method () older & older(); define-it() end
end;

// The REPL has a more specific method.
define method %run-thread (function) function() end;

define method initialize (thread :: <thread>, #key function :: false-or(<function>), priority)
  next-method();
  %tables-lock := %tables-lock | %new-holder(#"recursive");
  thread.%thread-holder := %new(<%holder>, #f);
  local method run ()
          %current-thread := thread;
          if (%thread-definitions) %thread-definitions() end;
          let (#rest results) = %run-thread(function);
          thread.%thread-results := results
        end;
  unless (function) error("a thread needs a `function:`") end;
  if (primitive-make-thread(thread.%thread-holder, run, 0) ~== 0)
    %refuse(<thread-creation-error>, "the system has refused to start %=", thread)
  end
end;

define function current-thread ()
  %current-thread | (%current-thread := %new(<thread>, "main", #f, #[]))
end;

define function join-thread (first :: <thread>, #rest others)
  let threads = apply(vector, first, others);
  let holders = map(method (thread :: <thread>) thread.%thread-holder end, threads);
  let ended = primitive-thread-join-multiple(holders);
  if (ended == -1) %refuse(<duplicate-join-error>, "one of %= cannot be joined, or is already", threads) end;
  let thread = threads[position(holders, ended)];
  apply(values, thread, thread.%thread-results)
end;

define function thread-yield () => () primitive-thread-yield() end;
define function sleep (seconds) => () primitive-sleep(%milliseconds(seconds)) end;
define function sequence-point () => () primitive-sequence-point() end;
define function synchronize-side-effects () => () primitive-synchronize-side-effects() end;

// Guards the prelude's own tables, once there is a second thread.
define variable %tables-lock = #f;

define function %with-tables (function)
  let lock = %tables-lock;
  if (lock)
    primitive-wait-for-recursive-lock(lock);
    block () function() cleanup primitive-release-recursive-lock(lock) end
  else
    function()
  end
end;

/// Synchronisation

define abstract class <synchronization> (<object>)
  constant slot synchronization-name = #f, init-keyword: name:;
  slot %holder = #f;
end;

define abstract class <lock> (<synchronization>) end;
define abstract class <exclusive-lock> (<lock>) end;
define class <simple-lock> (<exclusive-lock>) end;
define class <recursive-lock> (<exclusive-lock>) end;
define class <semaphore> (<lock>) end;

define class <notification> (<synchronization>)
  constant slot associated-lock :: <simple-lock>, required-init-keyword: lock:;
end;

define method make (class :: one-of(<lock>, <exclusive-lock>), #rest options, #key)
  apply(make, <simple-lock>, options)
end;

define function %new-holder (kind)
  let holder = %new(<%holder>, #f);
  select (kind)
    #"simple" => primitive-make-simple-lock(holder, #f);
    #"recursive" => primitive-make-recursive-lock(holder, #f);
    otherwise => primitive-make-notification(holder, #f);
  end;
  holder
end;

define method initialize (it :: <simple-lock>, #key) next-method(); it.%holder := %new-holder(#"simple") end;
define method initialize (it :: <recursive-lock>, #key) next-method(); it.%holder := %new-holder(#"recursive") end;
define method initialize (it :: <notification>, #key) next-method(); it.%holder := %new-holder(#f) end;

define method initialize (it :: <semaphore>, #key initial-count = 0, maximum-count = %maximum-integer())
  next-method();
  it.%holder := %new(<%holder>, #f);
  if (primitive-make-semaphore(it.%holder, #f, initial-count, maximum-count) ~== 0)
    error("a semaphore cannot count from %= up to %=", initial-count, maximum-count)
  end
end;

// Whether a wait has ended in time.
define function %waited (status, lock, class, message)
  status == 0 | (status ~== 1 & %refuse(class, message, lock))
end;

define function %taken (status, lock) %waited(status, lock, <already-owned-error>, "this thread holds %= already") end;
define function %held (status, lock) %waited(status, lock, <not-owned-error>, "this thread does not hold %=") end;

// The primitives take #f for no limit.
define function %patience (timeout) timeout & %milliseconds(timeout) end;

define generic wait-for (object :: <synchronization>, #key timeout);
define generic release (object :: <synchronization>, #key);

define method wait-for (lock :: <simple-lock>, #key timeout)
  %taken(primitive-wait-for-simple-lock-timed(lock.%holder, %patience(timeout)), lock)
end;

define method wait-for (lock :: <recursive-lock>, #key timeout)
  %taken(primitive-wait-for-recursive-lock-timed(lock.%holder, %patience(timeout)), lock)
end;

define method wait-for (semaphore :: <semaphore>, #key timeout)
  %taken(primitive-wait-for-semaphore-timed(semaphore.%holder, %patience(timeout)), semaphore)
end;

define method wait-for (it :: <notification>, #key timeout)
  let lock = it.associated-lock;
  %held(primitive-wait-for-notification-timed(it.%holder, lock.%holder, %patience(timeout)), lock)
end;

define method release (lock :: <simple-lock>, #key) => () %held(primitive-release-simple-lock(lock.%holder), lock) end;

define method release (lock :: <recursive-lock>, #key) => ()
  %held(primitive-release-recursive-lock(lock.%holder), lock)
end;

define method release (semaphore :: <semaphore>, #key) => ()
  %waited(primitive-release-semaphore(semaphore.%holder), semaphore, <count-exceeded-error>, "%= is at its maximum")
end;

define method release (it :: <notification>, #key) => ()
  %held(primitive-release-notification(it.%holder, it.associated-lock.%holder), it.associated-lock)
end;

define method release-all (it :: <notification>, #key) => ()
  %held(primitive-release-all-notification(it.%holder, it.associated-lock.%holder), it.associated-lock)
end;

define method owned? (lock :: <simple-lock>) primitive-owned-simple-lock(lock.%holder) == 1 end;
define method owned? (lock :: <recursive-lock>) primitive-owned-recursive-lock(lock.%holder) == 1 end;

// What `with-lock` does if it has no `failure` clause.
define function %time-out (lock) %refuse(<timeout-expired>, "the wait for %= has timed out", lock) end;
