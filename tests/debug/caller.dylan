// Calls scale.dylan with a value that the compiler cannot know.
for (i from 7 + application-arguments().size to 9)
  report(scale(i) + i)
end;
