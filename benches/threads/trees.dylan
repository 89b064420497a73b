// `trees THREADS` divides the building and walking of trees among that many threads, beside one
// long-lived tree.

define constant $size = 400;

define class <node> (<object>)
  slot item, required-init-keyword: item:;
  slot left, required-init-keyword: left:;
  slot right, required-init-keyword: right:;
end;

define function build (depth, value)
  if (depth == 0)
    make(<node>, item: value, left: #f, right: #f)
  else
    make(<node>, item: value,
         left: build(depth - 1, value + 1), right: build(depth - 1, value + 3))
  end
end;

define function tree-sum (node)
  if (node.left)
    node.item + tree-sum(node.left) + tree-sum(node.right)
  else
    node.item
  end
end;

define function share (first, step)
  let total = 0;
  for (depth from 4 to 16 by 4)
    for (i from first below $size * ash(1, 16 - depth) by step)
      total := total + tree-sum(build(depth, logand(i, 255)));
    end;
  end;
  total
end;

begin
  let count = string-to-integer(application-arguments()[0]);
  let long-lived = build(18, 0);
  let start = method (first) make(<thread>, function: method () share(first, count) end) end;
  let total = 0;
  for (thread in map-as(<list>, start, range(below: count)))
    let (ended, sum) = join-thread(thread);
    total := total + sum;
  end;
  format-out("%d\n", total + tree-sum(long-lived));
end;
