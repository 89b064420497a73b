Module: prelude
Synopsis: Formatted output. Text collects in a buffer, which is written in one piece.

define class <%buffer> (<object>)
  slot %room;
  slot %filled;
  // How much text it takes before `%print` abbreviates, or #f.
  slot %quota;
  // The innermost collection that `%print` is in, or #f.
  slot %nest;
end;

define function %new-buffer (quota) %new(<%buffer>, primitive-make-string(64, 0), 0, quota, #f) end;
define not-inline function %text (buffer) %substring(buffer.%room, 0, buffer.%filled) end;

// Makes room for `count` more bytes, and returns the index of the first.
define not-inline function %reserve (buffer, count)
  let start = buffer.%filled;
  let stop = start + count;
  if (buffer.%room.size < stop)
    let larger = primitive-make-string(stop + stop, 0);
    %copy-bytes(larger, 0, buffer.%room, 0, start);
    buffer.%room := larger
  end;
  buffer.%filled := stop;
  start
end;

define not-inline function %emit-byte (buffer, byte) => ()
  let at = %reserve(buffer, 1);
  primitive-string-byte-setter(byte, buffer.%room, at)
end;

// The caller has checked the bounds.
define not-inline method %emit-part (buffer :: <%buffer>, s, start, count) => ()
  let at = %reserve(buffer, count);
  %copy-bytes(buffer.%room, at, s, start, count)
end;

define function %emit (sink, s :: <byte-string>) => () %emit-part(sink, s, 0, s.size) end;

define function %digits (n :: <integer>, base)
  let count = for (rest = truncate/(n, base) then truncate/(rest, base), count from if (n < 0) 2 else 1 end,
                   until: rest == 0)
              finally count
              end;
  let text = primitive-make-string(count, %code('-'));
  for (at from count - 1 above if (n < 0) 0 else -1 end by -1, rest = n then truncate/(rest, base))
    let digit = abs(remainder(rest, base));
    primitive-string-byte-setter(digit + if (digit < 10) %code('0') else %code('A') - 10 end, text, at)
  end;
  text
end;

// Dividing by a constant is much faster.
define not-inline function %decimal (n) %digits(n, 10) end;

// Widens the text from `start` on to `width` bytes.
define not-inline function %pad (buffer, start, width, fill, left-aligned?) => ()
  let count = buffer.%filled - start;
  if (count < width)
    let gap = %reserve(buffer, width - count);
    let room = buffer.%room;
    unless (left-aligned?)
      gap := if (fill == '0' & room[start] == '-') start + 1 else start end;
      %copy-bytes(room, gap + width - count, room, gap, start + count - gap)
    end;
    for (at from gap below gap + width - count) room[at] := fill end
  end
end;

define function integer-to-string
    (n :: <integer>, #key base :: limited(<integer>, min: 2, max: 36) = 10, size: width, fill = '0')
  let digits = if (base == 10) %decimal(n) else %digits(n, base) end;
  if (width)
    let buffer = %new-buffer(#f);
    %emit(buffer, digits);
    %pad(buffer, 0, width, fill, #f);
    %text(buffer)
  else
    digits
  end
end;

/// Directives

// Emits the text from `first` on, and returns the index after the next directive's `%`, or #f.
define not-inline function %emit-plain (sink, control :: <byte-string>, first)
  for (index from first below control.size, until: control[index] == '%')
  finally
    let doubled? = index + 1 < control.size & control[index + 1] == '%';
    %emit-part(sink, control, first, if (doubled?) index + 1 else index end - first);
    if (doubled?) %emit-plain(sink, control, index + 2) else index < control.size & index + 1 end
  end
end;

// A new buffer with the text.
define not-inline function %format (control, arguments, quota)
  let buffer = %new-buffer(quota);
  for (used from 0,
       index = %emit-plain(buffer, control, 0)
         then %emit-plain(buffer, control, %directive(buffer, control, index, arguments[used])),
       while: index)
  finally buffer
  end
end;

// Follows the directive whose flag, width or letter is at `first`, and returns the index after it.
define not-inline function %directive (buffer, control, first, x)
  let (flag, start) = values(control[first], buffer.%filled);
  for (index from if (flag == '-') first + 1 else first end,
       width = 0 then width * 10 + %code(control[index]) - %code('0'),
       while: decimal-digit?(control[index]))
  finally
    let letter = %lowercase(control[index]);
    select (letter)
      'd', '=' => %print(buffer, x);
      's', 'c' => %display(buffer, x);
      'b', 'o', 'x' => %emit(buffer, %digits(x, select (letter) 'b' => 2; 'o' => 8; otherwise => 16 end));
      otherwise => %signal(#"wrong-type", letter, one-of('d', 'b', 'o', 'x', 's', 'c', '=', '%'));
    end;
    if (width > 0) %pad(buffer, start, width, if (flag == '0') '0' else ' ' end, flag == '-') end;
    index + 1
  end
end;

// For %s.
define method %display (buffer, x) %print(buffer, x) end;
define method %display (buffer, s :: <byte-string>) %emit(buffer, s) end;
define method %display (buffer, s :: <symbol>) %emit(buffer, primitive-symbol-name(s)) end;
define method %display (buffer, c :: <condition>) %emit(buffer, condition-to-string(c)) end;
define method %display (buffer, c :: <byte-character>) %emit-byte(buffer, %code(c)) end;

define not-inline method %display (buffer, c :: <unicode-character>)
  let code = %code(c);
  let more = case code < #x800 => 1; code < #x10000 => 2; otherwise => 3 end;
  %emit-byte(buffer, %logior(ash(#xff80, - more), ash(code, -6 * more)));
  for (shift from -6 * (more - 1) to 0 by 6)
    %emit-byte(buffer, #x80 + %logand(ash(code, shift), #x3f))
  end
end;

/// Printed forms, for %=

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

/// Streams: only the two standard ones.

define class <stream> (<object>)
  slot %descriptor;
end;

define constant *standard-output* = %static(<stream>, 1);
define constant *standard-error* = %static(<stream>, 2);

define method %emit-part (stream :: <stream>, s, start, count) => ()
  let address = primitive-machine-word-add(primitive-cast-pointer-as-raw(primitive-string-as-raw(s)), start);
  primitive-write-bytes(stream.%descriptor, primitive-cast-raw-as-pointer(address), count);
  primitive-keep-alive(s)
end;

define function %format-to (stream, control, arguments) => ()
  if (primitive-vector-size(arguments) > 0)
    let buffer = %format(control, arguments, #f);
    %emit-part(stream, buffer.%room, 0, buffer.%filled)
  elseif (%emit-plain(stream, control, 0))
    %signal(#"out-of-bounds", arguments, 0)
  end
end;

define function format-to-string (control, #rest arguments) %text(%format(control, arguments, #f)) end;
define function format-out (control, #rest arguments) => () %format-to(*standard-output*, control, arguments) end;
define function format-err (control, #rest arguments) => () %format-to(*standard-error*, control, arguments) end;
define method format (stream :: <stream>, control, #rest arguments) => () %format-to(stream, control, arguments) end;
define method write (stream :: <stream>, s :: <byte-string>) => () %emit(stream, s) end;
define method new-line (stream :: <stream>) => () write(stream, "\n") end;

define c-function %fflush = "fflush" (file :: <raw-pointer>) => (status :: <raw-int>);
define function force-out () => () %fflush(primitive-cast-raw-as-pointer(0)) end;
define constant force-err = force-out;
define method force-output (stream :: <stream>) => () force-out() end;
