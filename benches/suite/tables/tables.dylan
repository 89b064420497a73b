Module: tables

// Counts and removes integer keys in a large hash table, counts words in a
// string table, and fills many small tables. Untyped.

define constant $size = 4000000;

define variable *seed* = 42;

define function random-below (n)
  *seed* := remainder(*seed* * 1021, 1048573);
  remainder(*seed*, n)
end;

define function count-integers ()
  let counts = make(<table>);
  for (i from 0 below $size)
    let key = random-below(100000) * 8;
    counts[key] := element(counts, key, default: 0) + 1;
    if (logand(i, 7) == 0) remove-key!(counts, random-below(100000) * 8) end;
  end;
  reduce(\+, counts.size, counts)
end;

define function count-words ()
  let (words, counts) = values(make(<vector>, size: 5000), make(<string-table>));
  for (i from 0 below 5000) words[i] := concatenate("word-", integer-to-string(i * 37)) end;
  for (i from 0 below $size)
    let word = words[random-below(5000)];
    counts[word] := element(counts, word, default: 0) + 1;
  end;
  reduce(max, 0, counts)
end;

define function fill-small-tables ()
  let total = 0;
  for (i from 0 below ash($size, -5))
    let seen = make(<table>);
    for (j from 0 below 12) seen[random-below(16)] := j end;
    total := total + seen.size;
  end;
  total
end;

format-out("integers %d\n", count-integers());
format-out("words %d\n", count-words());
format-out("small %d\n", fill-small-tables());
