Module: json

// Writes a random JSON document, and parses it again and again into trees of objects. Untyped.

define constant $size = 100;

define variable *seed* = 42;

define function random-below (n)
  *seed* := remainder(*seed* * 1021, 1048573);
  remainder(*seed*, n)
end;

define constant $names = #["id", "name", "children", "weight", "visible", "tags", "owner", "x"];

define function write-value (out, depth)
  local method put (text) for (c in text) add!(out, c) end end;
  let kind = if (depth == 0) random-below(3) else 3 + random-below(2) end;
  select (kind)
    0 => put(integer-to-string(random-below(200000) - 1000));
    1 => put("\""); put($names[random-below(8)]); put(" of mine\"");
    2 => put(#["true", "false", "null"][random-below(3)]);
    otherwise =>
      put(if (kind == 3) "[" else "{" end);
      for (i from 0 below 3 + random-below(5))
        if (i > 0) put(", ") end;
        if (kind == 4) put("\""); put($names[i]); put("\": ") end;
        write-value(out, depth - 1);
      end;
      put(if (kind == 3) "]" else "}\n" end);
  end
end;

define abstract class <value> (<object>) end;
define class <json-number> (<value>) constant slot number, required-init-keyword: number:; end;
define class <json-string> (<value>) constant slot text, required-init-keyword: text:; end;
define class <json-word> (<value>) constant slot code, required-init-keyword: code:; end;
define class <json-array> (<value>) constant slot items = make(<stretchy-vector>); end;
define class <json-object> (<json-array>) constant slot names = make(<stretchy-vector>); end;

define class <parser> (<object>)
  constant slot input, required-init-keyword: input:;
  slot index = 0;
end;

define function peek (p) p.input[p.index] end;

define function skip-spaces (p)
  while (peek(p) == ' ' | peek(p) == '\n') p.index := p.index + 1 end
end;

define function accept? (p, c)
  skip-spaces(p);
  peek(p) == c & (p.index := p.index + 1)
end;

define function expect (p, c)
  unless (accept?(p, c)) error("expected %= at %d", c, p.index) end
end;

define function parse-string (p)
  expect(p, '"');
  let start = p.index;
  until (peek(p) == '"') p.index := p.index + 1 end;
  p.index := p.index + 1;
  copy-sequence(p.input, start: start, end: p.index - 1)
end;

define function parse-word (p, word, code)
  for (c in word) expect(p, c) end;
  make(<json-word>, code: code)
end;

define function parse-number (p)
  let (sign, n) = values(if (accept?(p, '-')) -1 else 1 end, 0);
  while (peek(p) >= '0' & peek(p) <= '9')
    n := n * 10 + as(<integer>, peek(p)) - 48;
    p.index := p.index + 1;
  end;
  make(<json-number>, number: sign * n)
end;

define function parse-members (p, close, parse-one)
  p.index := p.index + 1;
  unless (accept?(p, close))
    parse-one();
    while (accept?(p, ',')) parse-one() end;
    expect(p, close);
  end
end;

define function parse-value (p)
  skip-spaces(p);
  select (peek(p))
    '[' =>
      let array = make(<json-array>);
      parse-members(p, ']', method () add!(array.items, parse-value(p)) end);
      array;
    '{' =>
      let object = make(<json-object>);
      parse-members(p, '}', method ()
                              add!(object.names, parse-string(p));
                              expect(p, ':');
                              add!(object.items, parse-value(p))
                            end);
      object;
    '"' => make(<json-string>, text: parse-string(p));
    't' => parse-word(p, "true", 1);
    'f' => parse-word(p, "false", 2);
    'n' => parse-word(p, "null", 3);
    otherwise => parse-number(p);
  end
end;

define generic digest (value);
define method digest (value :: <json-number>) value.number + 1000 end;
define method digest (value :: <json-string>) value.text.size end;
define method digest (value :: <json-word>) value.code end;

define method digest (value :: <json-array>)
  reduce(method (sum, item) remainder(sum * 7 + digest(item), 1000003) end, 0, value.items)
end;

define method digest (value :: <json-object>)
  reduce(method (sum, name) sum + name.size end, next-method(), value.names)
end;

begin
  let out = make(<stretchy-vector>);
  write-value(out, 6);
  let (document, total) = values(as(<string>, out), 0);
  for (i from 0 below $size)
    total := remainder(total * 3 + digest(parse-value(make(<parser>, input: document))), 1000003);
  end;
  format-out("bytes %d\ntotal %d\n", document.size, total);
end;
