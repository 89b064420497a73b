// In the REPL, the arguments of the process keep walk.dylan from descending.
format-out("%d\n", guard(2));
