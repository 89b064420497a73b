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
