Module: avl

// Inserts into and deletes from a balanced tree whose nodes are changed in
// place. Untyped.

define constant $size = 1500000;

define variable *seed* = 42;

define function random-below (n)
  *seed* := remainder(*seed* * 1021, 1048573);
  remainder(*seed*, n)
end;

define class <node> (<object>)
  slot key, required-init-keyword: key:;
  slot left = #f;
  slot right = #f;
  slot height = 1;
end;

define function depth (node) if (node) node.height else 0 end end;

define function update! (node)
  node.height := 1 + max(depth(node.left), depth(node.right));
  node
end;

define function rotate-right! (node)
  let top = node.left;
  node.left := top.right;
  top.right := update!(node);
  update!(top)
end;

define function rotate-left! (node)
  let top = node.right;
  node.right := top.left;
  top.left := update!(node);
  update!(top)
end;

define function lean (node) depth(node.left) - depth(node.right) end;

define function balance! (node)
  case
    lean(node) > 1 =>
      if (lean(node.left) < 0) node.left := rotate-left!(node.left) end;
      rotate-right!(node);
    lean(node) < -1 =>
      if (lean(node.right) > 0) node.right := rotate-right!(node.right) end;
      rotate-left!(node);
    otherwise => update!(node);
  end
end;

define function insert! (node, new)
  case
    ~node => make(<node>, key: new);
    new < node.key => node.left := insert!(node.left, new); balance!(node);
    new > node.key => node.right := insert!(node.right, new); balance!(node);
    otherwise => node;
  end
end;

define function least (node) if (node.left) least(node.left) else node.key end end;

define function delete! (node, old)
  case
    ~node => #f;
    old < node.key => node.left := delete!(node.left, old); balance!(node);
    old > node.key => node.right := delete!(node.right, old); balance!(node);
    ~node.right => node.left;
    otherwise =>
      node.key := least(node.right);
      node.right := delete!(node.right, node.key);
      balance!(node);
  end
end;

define function count (node) if (node) 1 + count(node.left) + count(node.right) else 0 end end;

begin
  let root = #f;
  for (i from 0 below $size)
    root := insert!(root, random-below(20000));
    root := delete!(root, random-below(20000));
  end;
  format-out("nodes %d height %d\n", count(root), depth(root));
end;
