// `pauses SHAPE MIB` keeps that much alive, and replaces it twice over. With `trees` that is 64
// trees, which go in turn, and with `vector` a vector of nodes, which go at random.

define class <node> (<object>)
  constant slot item, required-init-keyword: item:;
  constant slot left, required-init-keyword: left:;
  constant slot right, required-init-keyword: right:;
end;

define function tree (count)
  let half = ash(count, -1);
  count > 0 & make(<node>, item: count, left: tree(half), right: tree(count - 1 - half))
end;

begin
  let is-trees = application-arguments()[0] = "trees";
  let bytes = string-to-integer(application-arguments()[1]) * 1048576;
  let slots = if (is-trees) 64 else floor/(bytes, 40) end;
  let nodes = if (is-trees) floor/(bytes, 64 * 32) else 1 end;
  let kept = make(<vector>, size: slots);
  let seed = 1;
  for (step from 0 below 3 * slots)
    seed := remainder(seed * 48271, 2147483647);
    kept[remainder(if (is-trees | step < slots) step else seed end, slots)] := tree(nodes);
  end;
  format-out("%d\n", kept[0].item);
end;
