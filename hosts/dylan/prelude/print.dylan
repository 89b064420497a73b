Module: prelude
Synopsis: The printed form of each object, as `%=` writes it.

define not-inline method %print (buffer, x)
  %emit(buffer, "{");
  %emit(buffer, primitive-class-name(object-class(x)));
  %emit(buffer, "}")
end;

define method %print (buffer, x :: <boolean>) %emit(buffer, if (x) "#t" else "#f" end) end;
define method %print (buffer, n :: <integer>) %emit(buffer, %decimal(n)) end;
define method %print (buffer, x :: <float>) %emit(buffer, float-to-string(x)) end;
define not-inline method %print (buffer, f :: <function>) %emit(buffer, primitive-function-name(f) | "{<function>}") end;

define not-inline method %print (buffer, c :: <character>)
  %emit(buffer, "'");
  %emit-escaped(buffer, c, '\'');
  %emit(buffer, "'")
end;

define method %print (buffer, s :: <byte-string>) %emit-quoted(buffer, s) end;

define not-inline method %print (buffer, s :: <symbol>)
  %emit(buffer, "#");
  %emit-quoted(buffer, primitive-symbol-name(s))
end;

define not-inline function %emit-quoted (buffer, s)
  %emit(buffer, "\"");
  for (c in s, until: %abbreviate?(buffer)) %emit-escaped(buffer, c, '"') end;
  %emit(buffer, "\"")
end;

define not-inline function %emit-escaped (buffer, c, quote)
  let escape = select (c) quote, '\\' => c; '\n' => 'n'; '\r' => 'r'; '\t' => 't'; '\0' => '0'; otherwise => #f end;
  if (escape) %emit(buffer, "\\") end;
  %display(buffer, escape | c)
end;

/// Collections, which may be huge or contain themselves

// Enough text for a person to read.
define constant %glimpse = 4000;
define constant %deepest-nest = 10000;

define class <%nest> (<object>)
  slot %enclosing;
  slot %subject;
  slot %depth;
end;

// Stands in for what is left, if the buffer has had its quota.
define function %abbreviate? (buffer)
  buffer.%quota & buffer.%filled >= buffer.%quota & begin %emit(buffer, "..."); #t end
end;

// Writes the elements of `c` between brackets, unless it is inside itself.
define not-inline function %print-nested (buffer, c, open, close)
  let (outer, quota) = values(buffer.%nest, buffer.%quota);
  let depth = if (outer) outer.%depth + 1 else 0 end;
  %emit(buffer, open);
  if (depth == %deepest-nest
        | for (n = outer then n.%enclosing, while: n & ~primitive-id?(n.%subject, c)) finally n end)
    %emit(buffer, "...");
    // The paths through a structure with cycles can be too many to follow.
    buffer.%quota := quota | buffer.%filled + %glimpse
  else
    buffer.%nest := %new(<%nest>, outer, c, depth);
    %print-elements(buffer, c);
    buffer.%nest := outer;
    unless (outer) buffer.%quota := quota end
  end;
  %emit(buffer, close)
end;

define method %print (buffer, v :: <vector>) %print-nested(buffer, v, "#[", "]") end;
define method %print (buffer, l :: <list>) %print-nested(buffer, l, "#(", ")") end;

define method %print-elements (buffer, v :: <vector>)
  for (x in v, separator = "" then ", ", until: begin %emit(buffer, separator); %abbreviate?(buffer) end)
    %print(buffer, x)
  end
end;

define method %print-elements (buffer, l :: <list>)
  for (p = l then p.%tail, left = %pair-count(l) then left - 1, separator = "" then ", ",
       while: left > 0 & begin %emit(buffer, separator); ~%abbreviate?(buffer) end)
    %print(buffer, p.%head)
  finally
    case
      left > 0 | p == #() => #f;
      instance?(p, <pair>) => %emit(buffer, ", ...");
      otherwise => %emit(buffer, " . "); %print(buffer, p);
    end
  end
end;

// How many different pairs a list has, by Floyd's method for finding a cycle.
define function %pair-count (l)
  for (fast = l then fast.%tail, count from 0,
       slow = l then if (odd?(count)) slow.%tail else slow end,
       while: instance?(fast, <pair>) & ~(count > 0 & even?(count) & primitive-id?(fast, slow)))
  finally
    if (instance?(fast, <pair>))
      for (a = l then a.%tail, b = fast then b.%tail, before from 0, until: primitive-id?(a, b))
      finally for (p = a.%tail then p.%tail, all from before + 1, until: primitive-id?(p, a)) finally all end
      end
    else
      count
    end
  end
end;

/// Types, as a program would write them

define method %print (buffer, class :: <class>) %emit(buffer, primitive-class-name(class)) end;

// A slot of one of the back end's types.
define function %type-part (type, index) primitive-initialized-slot-value(type, index) end;

define not-inline method %print (buffer, type :: type-union(<singleton>, <subclass>))
  %emit(buffer, if (instance?(type, <singleton>)) "singleton(" else "subclass(" end);
  %print(buffer, %type-part(type, 0));
  %emit(buffer, ")")
end;

define not-inline method %print (buffer, type :: <limited-integer>)
  %emit(buffer, "limited(<integer>");
  for (index from 0 below 2, label = ", min: " then ", max: ")
    let bound = %type-part(type, index);
    if (instance?(bound, <integer>)) %emit(buffer, label); %emit(buffer, %decimal(bound)) end
  end;
  %emit(buffer, ")")
end;

define not-inline method %print (buffer, type :: <union>)
  let members :: <simple-object-vector> = %type-part(type, 0);
  let one-of? = for (member in members, all? = #t then all? & instance?(member, <singleton>)) finally all? end;
  let false-or? = ~one-of? & instance?(members[0], <singleton>) & ~%type-part(members[0], 0);
  %emit(buffer, case one-of? => "one-of("; false-or? => "false-or("; otherwise => "type-union(" end);
  for (index from if (false-or?) 1 else 0 end below members.size, separator = "" then ", ",
       until: begin %emit(buffer, separator); %abbreviate?(buffer) end)
    %print(buffer, if (one-of?) %type-part(members[index], 0) else members[index] end)
  end;
  %emit(buffer, ")")
end;

/// Floats, with the fewest digits that read back as the same number.

define c-function %snprintf = "snprintf"
  (text :: <raw-pointer>, size :: <raw-word>, format :: <raw-pointer>, #rest more) => (count :: <raw-int>);
define c-function %strtod = "strtod"
  (text :: <raw-pointer>, stop :: <raw-pointer>) => (x :: <raw-double-float>);

define not-inline function float-to-string (x :: <float>)
  let double? = instance?(x, <double-float>);
  let text = primitive-make-string(32, 0);
  let wide = %double(x);
  let (count, exact?) = values(0, #f);
  for (format in if (double?) #["%.15g", "%.16g", "%.17g"] else #["%.6g", "%.7g", "%.8g", "%.9g"] end,
       until: exact?)
    count := %snprintf(primitive-string-as-raw(text), text.size, primitive-string-as-raw(format),
                       primitive-double-float-as-raw(wide));
    let read = %strtod(primitive-string-as-raw(text), primitive-cast-raw-as-pointer(0));
    exact? := %narrow-like(read, x, x) = x
  end;
  let marker = for (index from 0 below count, until: text[index] == 'e') finally index end;
  let buffer = %new-buffer(#f);
  let (finite?, point?) = values(decimal-digit?(text[count - 1]), #f);
  // C writes the decimal point of the locale, which may take several bytes.
  for (index from 0 below marker)
    let c = text[index];
    case
      ~finite? | decimal-digit?(c) | c == '-' => %emit-byte(buffer, %code(c));
      ~point? => %emit(buffer, "."); point? := #t;
    end
  end;
  if (finite?)
    unless (point?) %emit(buffer, ".0") end;
    if (double? | marker < count)
      %emit(buffer, if (double?) "d" else "e" end);
      %print(buffer, string-to-integer(text, start: marker + 1, end: count, default: 0))
    end
  end;
  %text(buffer)
end;
