Module: scheduler

// Tasks of four kinds pass messages through mailboxes, and a heap decides which runs next. Untyped.

define constant $size = 3000000;

define class <message> (<object>)
  slot payload, required-init-keyword: payload:;
  slot hops = 0;
  slot following = #f;
end;

define abstract class <task> (<object>)
  constant slot id, required-init-keyword: id:;
  slot due = 0;
  slot queued? = #f;
  slot oldest = #f;
  slot newest = #f;
  slot handled = 0;
end;

define class <source> (<task>)
  constant slot target, required-init-keyword: target:;
  slot state = 7;
end;

define class <router> (<task>)
  constant slot routes, required-init-keyword: routes:;
end;

define class <worker> (<task>)
  constant slot target, required-init-keyword: target:;
end;

define class <careful-worker> (<worker>) end;

define class <sink> (<task>)
  slot checksum = 0;
end;

define class <scheduler> (<object>)
  constant slot heap = make(<vector>, size: 64);
  slot waiting = 0;
  slot now = 0;
end;

define function earlier? (a, b)
  a.due < b.due | (a.due == b.due & a.id < b.id)
end;

define function wake (scheduler, task, delay)
  unless (task.queued?)
    task.queued? := #t;
    task.due := scheduler.now + delay;
    let (tasks, i) = values(scheduler.heap, scheduler.waiting);
    scheduler.waiting := i + 1;
    while (i > 0 & earlier?(task, tasks[ash(i - 1, -1)]))
      tasks[i] := tasks[ash(i - 1, -1)];
      i := ash(i - 1, -1);
    end;
    tasks[i] := task;
  end
end;

define function take-next (scheduler)
  let (tasks, count) = values(scheduler.heap, scheduler.waiting - 1);
  let (next, moved, i) = values(tasks[0], tasks[count], 0);
  scheduler.waiting := count;
  block (settled)
    while (2 * i + 1 < count)
      let child = 2 * i + 1;
      if (child + 1 < count & earlier?(tasks[child + 1], tasks[child])) child := child + 1 end;
      unless (earlier?(tasks[child], moved)) settled() end;
      tasks[i] := tasks[child];
      i := child;
    end
  end;
  tasks[i] := moved;
  next.queued? := #f;
  scheduler.now := next.due;
  next
end;

define function send (scheduler, task, message)
  message.hops := message.hops + 1;
  message.following := #f;
  if (task.oldest) task.newest.following := message else task.oldest := message end;
  task.newest := message;
  wake(scheduler, task, 1);
end;

define generic run (task, scheduler);
define generic receive (task, message, scheduler);

define method run (task :: <task>, scheduler)
  let message = task.oldest;
  task.oldest := message.following;
  task.handled := task.handled + 1;
  receive(task, message, scheduler);
  if (task.oldest) wake(scheduler, task, 1) end;
end;

define method run (task :: <source>, scheduler)
  task.state := remainder(task.state * 1021 + task.id, 1048573);
  send(scheduler, task.target, make(<message>, payload: task.state));
  wake(scheduler, task, 6 + logand(task.state, 7));
end;

define method receive (task :: <router>, message, scheduler)
  send(scheduler, task.routes[remainder(message.payload, task.routes.size)], message)
end;

define method receive (task :: <worker>, message, scheduler)
  message.payload := logand(message.payload * 5 + task.handled, 65535);
  send(scheduler, task.target, message)
end;

define method receive (task :: <careful-worker>, message, scheduler)
  if (logand(message.payload, 15) ~== 0) next-method() end
end;

define method receive (task :: <sink>, message, scheduler)
  task.checksum := remainder(task.checksum * 3 + message.payload + message.hops, 1000003)
end;

begin
  let (scheduler, sink) = values(make(<scheduler>), make(<sink>, id: 0));
  let workers = make(<vector>, size: 9);
  for (i from 0 below 9)
    let class = if (remainder(i, 3) == 0) <careful-worker> else <worker> end;
    workers[i] := make(class, id: 1 + i, target: if (i < 5) sink else workers[i - 5] end);
  end;
  let router = make(<router>, id: 10, routes: workers);
  for (i from 0 below 6) wake(scheduler, make(<source>, id: 11 + i, target: router), i) end;
  for (i from 0 below $size) run(take-next(scheduler), scheduler) end;
  format-out("time %d\nreceived %d\nchecksum %d\n", scheduler.now, sink.handled, sink.checksum);
end;
