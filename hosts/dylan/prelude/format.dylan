Module: prelude
Synopsis: Formatted output. Text collects in a buffer, which is written in one piece.

define class <%buffer> (<object>)
  slot %room;
  slot %filled;
end;

define function %new-buffer () %new(<%buffer>, primitive-make-string(64, 0), 0) end;
define function %text (buffer) copy-sequence(buffer.%room, end: buffer.%filled) end;

// Makes room for `count` more bytes, and returns the index of the first.
define function %reserve (buffer, count)
  let start = buffer.%filled;
  if (start + count > buffer.%room.size)
    let larger = primitive-make-string((start + count) * 2, 0);
    %copy-bytes(larger, 0, buffer.%room, 0, start);
    buffer.%room := larger
  end;
  buffer.%filled := start + count;
  start
end;

define function %emit-byte (buffer, byte)
  let at = %reserve(buffer, 1);
  primitive-string-byte-setter(byte, buffer.%room, at)
end;

define function %emit (buffer, s :: <byte-string>)
  let at = %reserve(buffer, s.size);
  %copy-bytes(buffer.%room, at, s, 0, s.size)
end;

define function %emit-integer (buffer, n :: <integer>, base)
  if (n < 0) %emit(buffer, "-") end;
  let count = for (rest = truncate/(n, base) then truncate/(rest, base), count from 1, until: rest == 0)
              finally count
              end;
  let start = %reserve(buffer, count);
  for (at from start + count - 1 to start by -1, rest = n then truncate/(rest, base))
    buffer.%room[at] := "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[abs(remainder(rest, base))]
  end
end;

// Widens the text from `start` on to `width` bytes.
define function %pad (buffer, start, width, fill, left-aligned?)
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
  let buffer = %new(<%buffer>, primitive-make-string(15, 0), 0);
  if (base == 10) %emit-integer(buffer, n, 10) else %emit-integer(buffer, n, base) end;
  if (width) %pad(buffer, 0, width, fill, #f) end;
  %text(buffer)
end;

/// Directives

define function %format (buffer, control :: <byte-string>, arguments)
  let (index, used) = values(0, 0);
  while (index < control.size)
    let c = control[index];
    index := index + 1;
    if (c == '%')
      let flag = control[index];
      let width = 0;
      if (flag == '-') index := index + 1 end;
      while (decimal-digit?(control[index]))
        width := width * 10 + %code(control[index]) - %code('0');
        index := index + 1
      end;
      let (directive, start) = values(as-lowercase(control[index]), buffer.%filled);
      index := index + 1;
      if (directive == '%')
        %emit(buffer, "%")
      else
        %directive(buffer, directive, arguments[used]);
        used := used + 1
      end;
      %pad(buffer, start, width, if (flag == '0') '0' else ' ' end, flag == '-')
    else
      %emit-byte(buffer, %code(c))
    end
  end;
  buffer
end;

define function %directive (buffer, directive, x)
  select (directive)
    'd' => if (instance?(x, <integer>)) %emit-integer(buffer, x, 10) else %print(buffer, x) end;
    'b', 'o', 'x' => %emit-integer(buffer, x, select (directive) 'b' => 2; 'o' => 8; otherwise => 16 end);
    's', 'c' => %display(buffer, x);
    '=' => %print(buffer, x);
    otherwise => %signal(#"wrong-type", directive, one-of('d', 'b', 'o', 'x', 's', 'c', '=', '%'));
  end
end;

// For %s.
define method %display (buffer, x) %print(buffer, x) end;
define method %display (buffer, s :: <byte-string>) %emit(buffer, s) end;
define method %display (buffer, s :: <symbol>) %emit(buffer, primitive-symbol-name(s)) end;
define method %display (buffer, c :: <condition>) %emit(buffer, condition-to-string(c)) end;
define method %display (buffer, c :: <byte-character>) %emit-byte(buffer, %code(c)) end;

define method %display (buffer, c :: <unicode-character>)
  let code = %code(c);
  let more = case code < #x800 => 1; code < #x10000 => 2; otherwise => 3 end;
  %emit-byte(buffer, %logior(ash(#xff80, - more), ash(code, -6 * more)));
  for (shift from -6 * (more - 1) to 0 by 6)
    %emit-byte(buffer, #x80 + %logand(ash(code, shift), #x3f))
  end
end;

// For %=.
define method %print (buffer, x)
  %emit(buffer, "{");
  %emit(buffer, primitive-class-name(object-class(x)));
  %emit(buffer, "}")
end;

define method %print (buffer, x :: <boolean>) %emit(buffer, if (x) "#t" else "#f" end) end;
define method %print (buffer, n :: <integer>) %emit-integer(buffer, n, 10) end;
define method %print (buffer, x :: <float>) %emit(buffer, float-to-string(x)) end;
define method %print (buffer, class :: <class>) %emit(buffer, primitive-class-name(class)) end;
define method %print (buffer, f :: <function>) %emit(buffer, primitive-function-name(f) | "{<function>}") end;

define method %print (buffer, c :: <character>)
  %emit(buffer, "'");
  %emit-escaped(buffer, c, '\'');
  %emit(buffer, "'")
end;

define method %print (buffer, s :: <byte-string>) %emit-quoted(buffer, s) end;

define method %print (buffer, s :: <symbol>)
  %emit(buffer, "#");
  %emit-quoted(buffer, primitive-symbol-name(s))
end;

define method %print (buffer, v :: <vector>)
  %emit(buffer, "#[");
  for (x in v, separator = "" then ", ")
    %emit(buffer, separator);
    %print(buffer, x)
  end;
  %emit(buffer, "]")
end;

define method %print (buffer, l :: <list>)
  %emit(buffer, "#(");
  for (p = l then p.%tail, separator = "" then ", ", while: instance?(p, <pair>))
    %emit(buffer, separator);
    %print(buffer, p.%head)
  finally
    unless (instance?(p, <list>))
      %emit(buffer, " . ");
      %print(buffer, p)
    end
  end;
  %emit(buffer, ")")
end;

define function %emit-quoted (buffer, s)
  %emit(buffer, "\"");
  for (c in s) %emit-escaped(buffer, c, '"') end;
  %emit(buffer, "\"")
end;

define function %emit-escaped (buffer, c, quote)
  let escape = select (c) quote, '\\' => c; '\n' => 'n'; '\r' => 'r'; '\t' => 't'; '\0' => '0'; otherwise => #f end;
  if (escape) %emit(buffer, "\\") end;
  %display(buffer, escape | c)
end;

/// Floats, with the fewest digits that read back as the same number.

define c-function %snprintf = "snprintf"
  (text :: <raw-pointer>, size :: <raw-word>, format :: <raw-pointer>, #rest more) => (count :: <raw-int>);
define c-function %strtod = "strtod"
  (text :: <raw-pointer>, stop :: <raw-pointer>) => (x :: <raw-double-float>);

define function float-to-string (x :: <float>)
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
  let buffer = %new-buffer();
  %emit(buffer, copy-sequence(text, end: marker));
  if (decimal-digit?(text[count - 1]))
    unless (member?('.', %text(buffer))) %emit(buffer, ".0") end;
    if (double? | marker < count)
      %emit(buffer, if (double?) "d" else "e" end);
      %emit-integer(buffer, string-to-integer(text, start: marker + 1, end: count, default: 0), 10)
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

define function %write (stream, s :: <byte-string>, count) => ()
  primitive-write-bytes(stream.%descriptor, primitive-string-as-raw(s), count)
end;

define function %format-to (stream, control, arguments) => ()
  let buffer = %format(%new-buffer(), control, arguments);
  %write(stream, buffer.%room, buffer.%filled)
end;

define function format-to-string (control, #rest arguments) %text(%format(%new-buffer(), control, arguments)) end;
define function format-out (control, #rest arguments) => () %format-to(*standard-output*, control, arguments) end;
define function format-err (control, #rest arguments) => () %format-to(*standard-error*, control, arguments) end;
define method format (stream :: <stream>, control, #rest arguments) => () %format-to(stream, control, arguments) end;
define method write (stream :: <stream>, s :: <byte-string>) => () %write(stream, s, s.size) end;
define method new-line (stream :: <stream>) => () write(stream, "\n") end;

define c-function %fflush = "fflush" (file :: <raw-pointer>) => (status :: <raw-int>);
define function force-out () => () %fflush(primitive-cast-raw-as-pointer(0)) end;
define constant force-err = force-out;
define method force-output (stream :: <stream>) => () force-out() end;
