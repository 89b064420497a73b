// Tasks of four kinds pass messages through mailboxes, and a heap decides which runs next. Untyped.

"use strict";

const SIZE = 3000000;

class Message {
  constructor(payload) { this.payload = payload; this.hops = 0; this.following = null; }
}

class Task {
  constructor(id) {
    this.id = id;
    this.due = 0;
    this.queued = false;
    this.oldest = null;
    this.newest = null;
    this.handled = 0;
  }
  run(scheduler) {
    const message = this.oldest;
    this.oldest = message.following;
    this.handled++;
    this.receive(message, scheduler);
    if (this.oldest !== null) scheduler.wake(this, 1);
  }
}

class Source extends Task {
  constructor(id, target) { super(id); this.target = target; this.state = 7; }
  run(scheduler) {
    this.state = (this.state * 1021 + this.id) % 1048573;
    scheduler.send(this.target, new Message(this.state));
    scheduler.wake(this, 6 + (this.state & 7));
  }
}

class Router extends Task {
  constructor(id, routes) { super(id); this.routes = routes; }
  receive(message, scheduler) {
    scheduler.send(this.routes[message.payload % this.routes.length], message);
  }
}

class Worker extends Task {
  constructor(id, target) { super(id); this.target = target; }
  receive(message, scheduler) {
    message.payload = (message.payload * 5 + this.handled) & 65535;
    scheduler.send(this.target, message);
  }
}

class CarefulWorker extends Worker {
  receive(message, scheduler) {
    if ((message.payload & 15) !== 0) super.receive(message, scheduler);
  }
}

class Sink extends Task {
  constructor(id) { super(id); this.checksum = 0; }
  receive(message) {
    this.checksum = (this.checksum * 3 + message.payload + message.hops) % 1000003;
  }
}

function earlier(a, b) {
  return a.due < b.due || (a.due === b.due && a.id < b.id);
}

class Scheduler {
  constructor() { this.heap = new Array(64).fill(null); this.waiting = 0; this.now = 0; }
  wake(task, delay) {
    if (task.queued) return;
    task.queued = true;
    task.due = this.now + delay;
    const tasks = this.heap;
    let i = this.waiting++;
    while (i > 0 && earlier(task, tasks[(i - 1) >> 1])) {
      tasks[i] = tasks[(i - 1) >> 1];
      i = (i - 1) >> 1;
    }
    tasks[i] = task;
  }
  takeNext() {
    const tasks = this.heap, count = --this.waiting;
    const next = tasks[0], moved = tasks[count];
    let i = 0;
    while (2 * i + 1 < count) {
      let child = 2 * i + 1;
      if (child + 1 < count && earlier(tasks[child + 1], tasks[child])) child++;
      if (!earlier(tasks[child], moved)) break;
      tasks[i] = tasks[child];
      i = child;
    }
    tasks[i] = moved;
    next.queued = false;
    this.now = next.due;
    return next;
  }
  send(task, message) {
    message.hops++;
    message.following = null;
    if (task.oldest !== null) task.newest.following = message;
    else task.oldest = message;
    task.newest = message;
    this.wake(task, 1);
  }
}

function main() {
  const scheduler = new Scheduler(), sink = new Sink(0), workers = [];
  for (let i = 0; i < 9; i++) {
    const Class = i % 3 === 0 ? CarefulWorker : Worker;
    workers.push(new Class(1 + i, i < 5 ? sink : workers[i - 5]));
  }
  const router = new Router(10, workers);
  for (let i = 0; i < 6; i++) scheduler.wake(new Source(11 + i, router), i);
  for (let i = 0; i < SIZE; i++) scheduler.takeNext().run(scheduler);
  console.log(`time ${scheduler.now}\nreceived ${sink.handled}\nchecksum ${sink.checksum}`);
}

main();
