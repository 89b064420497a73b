Module: prelude
Synopsis: Characters, strings and symbols. A string is a sequence of bytes.

define class <character> (<object>) end;
define class <byte-character> (<character>) end;
define class <unicode-character> (<character>) end;

define method %code (c :: <byte-character>) primitive-byte-character-as-raw(c) end;
define method %code (c :: <unicode-character>) primitive-unicode-character-as-raw(c) end;
define method as (class == <integer>, c :: <character>) %code(c) end;

define method as (class == <byte-character>, code :: <integer>)
  primitive-raw-as-byte-character(check-type(code, <byte>))
end;

define method as (class == <character>, code :: <integer>)
  if (%within?(code, 256))
    primitive-raw-as-byte-character(code)
  else
    primitive-raw-as-unicode-character(check-type(code, limited(<integer>, min: 0, max: #x10ffff)))
  end
end;

define method \< (a :: <character>, b :: <character>) %code(a) < %code(b) end;

define function %between? (c, low, high) %within?(%code(c) - %code(low), %code(high) - %code(low) + 1) end;
define method uppercase? (c :: <character>) %between?(c, 'A', 'Z') end;
define method lowercase? (c :: <character>) %between?(c, 'a', 'z') end;
define method alphabetic? (c :: <character>) lowercase?(c) | uppercase?(c) end;
define method decimal-digit? (c :: <character>) %between?(c, '0', '9') end;
define method alphanumeric? (c :: <character>) alphabetic?(c) | decimal-digit?(c) end;
define method whitespace? (c :: <character>) c == ' ' | %between?(c, '\t', '\r') end;

// Formatting uses this, as `as-lowercase` would bring all of `map` and `make` into every program.
define function %lowercase (c)
  if (uppercase?(c)) primitive-raw-as-byte-character(%code(c) + 32) else c end
end;

define method as-lowercase (c :: <character>) %lowercase(c) end;

define method as-uppercase (c :: <character>)
  if (lowercase?(c)) primitive-raw-as-byte-character(%code(c) - 32) else c end
end;

/// Strings

define class <byte-string> (<string>, <vector>, <%direct>) end;
define constant <%any-string> = one-of(<string>, <byte-string>);

define method make (class :: <%any-string>, #key size: count = 0, fill :: <byte-character> = ' ')
  primitive-make-string(count, %code(fill))
end;

define method size (s :: <byte-string>) primitive-string-size(s) end;

define method element (s :: <byte-string>, index :: <integer>, #key default = %absent)
  if (instance?(default, <%absent>) | %within?(index, s.size))
    primitive-check-index(s, index, primitive-string-size(s));
    primitive-raw-as-byte-character(primitive-string-byte(s, index))
  else
    default
  end
end;

define method element-setter (new, s :: <byte-string>, index :: <integer>)
  let c :: <byte-character> = new;
  primitive-check-index(s, index, primitive-string-size(s));
  primitive-string-byte-setter(primitive-byte-character-as-raw(c), s, index);
  c
end;

define method element-type (s :: <byte-string>) <byte-character> end;

define function %map-to-string (function, c)
  let (source, s) = values(%source(c), primitive-make-string(c.size, 0));
  for (x in source, index from 0) s[index] := function(x) end;
  s
end;

define method as (class :: <%any-string>, c :: <collection>)
  if (instance?(c, class)) c else %map-to-string(identity, c) end
end;

define method %like (model :: <byte-string>, elements) %map-to-string(identity, elements) end;
define method %map (function, s :: <byte-string>) %map-to-string(function, s) end;

// The caller has checked the bounds.
define function %copy-bytes (target, at, source, start, count)
  let base = primitive-repeated-slot-offset("");
  primitive-replace-bytes!(target, base, at, source, base, start, count)
end;

define method copy-sequence (s :: <byte-string>, #key start = 0, end: stop)
  let stop = stop | s.size;
  %check-bounds(s, start, stop, s.size);
  %substring(s, start, stop)
end;

define function %substring (s, start, stop)
  let part = primitive-make-string(stop - start, 0);
  %copy-bytes(part, 0, s, start, stop - start);
  part
end;

define method %concatenate (first :: <byte-string>, more)
  let count = first.size;
  for (s in more) count := count + s.size end;
  let result = primitive-make-string(count, 0);
  // A program's own sequence may claim any size.
  %check-bounds(result, 0, first.size, count);
  %copy-bytes(result, 0, first, 0, first.size);
  for (s in more, at = first.size then at + s.size)
    if (instance?(s, <byte-string>))
      %check-bounds(result, at, at + s.size, count);
      %copy-bytes(result, at, s, 0, s.size)
    else
      for (c in s, index from at) result[index] := c end
    end
  end;
  result
end;

define method \= (a :: <byte-string>, b :: <byte-string>)
  a.size == b.size
    & primitive-compare-bytes(primitive-string-as-raw(a), 0, primitive-string-as-raw(b), 0, a.size)
end;

define method \< (a :: <string>, b :: <string>)
  let count = min(a.size, b.size);
  for (index from 0 below count, while: a[index] == b[index])
  finally if (index < count) a[index] < b[index] else a.size < b.size end
  end
end;

define method as-lowercase (s :: <string>) map(method (c :: <character>) as-lowercase(c) end, s) end;
define method as-uppercase (s :: <string>) map(method (c :: <character>) as-uppercase(c) end, s) end;
define method as-lowercase! (s :: <string>) map-into(s, identity, as-lowercase(s)) end;
define method as-uppercase! (s :: <string>) map-into(s, identity, as-uppercase(s)) end;

define function string-to-integer (s :: <string>, #key base = 10, start = 0, end: stop, default = %absent)
  let stop = stop | s.size;
  local method digit (index)
          let c = if (index < stop) %lowercase(s[index]) else ' ' end;
          let n = case decimal-digit?(c) => %code(c) - 48; lowercase?(c) => %code(c) - 87 end;
          n & n < base & n
        end;
  while (start < stop & whitespace?(s[start])) start := start + 1 end;
  let sign = if (start < stop & s[start] == '-') -1 else 1 end;
  let first = if (start < stop & (sign < 0 | s[start] == '+')) start + 1 else start end;
  for (index from first, n = 0 then n * base + sign * digit(index), while: digit(index))
  finally
    case
      index > first => values(n, index);
      instance?(default, <%absent>) => error("%= is not an integer", s);
      otherwise => values(default, start);
    end
  end
end;

/// Symbols, whose names are in lower case.

define method as (class == <symbol>, name :: <string>)
  primitive-intern(%map-to-string(method (c :: <character>) as-lowercase(c) end, name))
end;

define method as (class :: <%any-string>, s :: <symbol>) copy-sequence(primitive-symbol-name(s)) end;
