Module: strings

// Builds lines from words and numbers, splits them again, and changes,
// compares and searches the pieces. Untyped.

define constant $size = 250000;

define variable *seed* = 42;

define function random-below (n)
  *seed* := remainder(*seed* * 1021, 1048573);
  remainder(*seed*, n)
end;

define constant $words = #["alder", "birch", "cedar", "dogwood", "elm", "fir", "hawthorn", "larch"];

define function make-line ()
  let line = "";
  for (i from 0 below 8)
    let word = $words[random-below(8)];
    line := concatenate(line, word, integer-to-string(random-below(1000)), " ");
  end;
  line
end;

define function split-line (line)
  let (pieces, start) = values(#(), 0);
  for (i from 0 below line.size)
    if (line[i] == ' ')
      pieces := pair(copy-sequence(line, start: start, end: i), pieces);
      start := i + 1;
    end
  end;
  pieces
end;

begin
  let total = 0;
  for (i from 0 below $size)
    let (line, least) = values(make-line(), "~");
    for (piece in split-line(line))
      if (piece < least) least := piece end;
      if (piece = "elm7") total := total + 1000 end;
      total := total + as(<integer>, as-uppercase(piece)[1]);
    end;
    total := logand(total + (subsequence-position(line, least) | 0), 1048575);
  end;
  format-out("total %d\n", total);
end;
