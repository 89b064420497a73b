Module: sorting

// Sorts a vector of integers, a vector of records and many short lists with
// the library's stable sort, and a vector with a quicksort of its own.
// Untyped.

define constant $size = 12;

define variable *seed* = 42;

define function random-below (n)
  *seed* := remainder(*seed* * 1021, 1048573);
  remainder(*seed*, n)
end;

define class <parcel> (<object>)
  constant slot weight, required-init-keyword: weight:;
  constant slot serial, required-init-keyword: serial:;
end;

define function tabulate (count, function)
  let items = make(<vector>, size: count);
  for (i from 0 below count) items[i] := function(i) end;
  items
end;

define function quicksort! (items, low, high)
  if (low < high)
    let (pivot, i, j) = values(items[ash(low + high, -1)], low, high);
    while (i <= j)
      while (items[i] < pivot) i := i + 1 end;
      while (pivot < items[j]) j := j - 1 end;
      if (i <= j)
        let x = items[i];
        items[i] := items[j];
        items[j] := x;
        i := i + 1;
        j := j - 1;
      end
    end;
    quicksort!(items, low, j);
    quicksort!(items, i, high);
  end
end;

begin
  let total = 0;
  for (round from 0 below $size)
    let numbers = tabulate(100000, method (i) random-below(1000000) end);
    total := total + sort(numbers)[round * 100];
    quicksort!(numbers, 0, 99999);
    total := total + numbers[round * 200];
    let parcels = tabulate(50000, method (i) make(<parcel>, weight: random-below(5000), serial: i) end);
    let sorted = sort(parcels, test: method (a, b) a.weight < b.weight end, stable: #t);
    total := total + sorted[round * 300].serial;
    for (i from 0 below 5000)
      let short = #();
      for (j from 0 below 10) short := pair(random-below(100), short) end;
      total := total + sort(short, test: \>).head;
    end
  end;
  format-out("total %d\n", total);
end;
