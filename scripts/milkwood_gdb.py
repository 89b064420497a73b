"""Shows milkwood's tagged values in gdb: `gdb -x scripts/milkwood_gdb.py PROGRAM`.

The program must be compiled with -g. The tags are those of runtime/src/model/word.rs.
"""

import json
import struct
from collections.abc import Iterator

import gdb

SPECIALS = {1 << 10 | 2: "#f", 2 << 10 | 2: "#t", 3 << 10 | 2: "{unbound}"}
DOUBLE_BIAS = 9 << 58
CALLABLE = 2
# Built-in classes, by id.
DOUBLE_FLOAT, SINGLE_FLOAT, VECTOR, STRING, SYMBOL, CLASS, GENERIC = 6, 7, 11, 12, 13, 14, 19

DEEPEST = 3
MOST_ELEMENTS = 16
MOST_BYTES = 200


def describe(value: gdb.Value, depth: int = 0) -> str:
    word, bits = int(value), 8 * value.type.sizeof
    if word & 3 == 1:
        return str((word - (word >> (bits - 1) << bits)) >> 2)
    if word & 3:
        return SPECIALS.get(word) or repr(chr(word >> 2))
    if bits == 64 and word & 7 == 4:
        rotated = word >> 5 | (word & 31) << 59
        return repr(struct.unpack("d", struct.pack("Q", (rotated - DOUBLE_BIAS) % 2**64))[0])
    header = int(gdb.Value(word).cast(value.type.pointer()).dereference())
    class_id = header >> (32 if bits == 64 else 8)
    layout = layout_of(class_id)
    if layout is None:
        return f"{{class {class_id} at {word:#x}}}"
    instance = gdb.Value(word).cast(layout).dereference()
    if header & CALLABLE:
        name = text_of(instance["name"]) if class_id == GENERIC else instance.type.name
        return f"{{function {name}}}"
    return describe_instance(instance, class_id, depth)


def describe_instance(instance: gdb.Value, class_id: int, depth: int) -> str:
    if class_id in (DOUBLE_FLOAT, SINGLE_FLOAT):
        return repr(float(instance["value"]))
    if class_id == STRING:
        return json.dumps(characters(instance), ensure_ascii=False)
    if class_id == SYMBOL:
        return "#" + describe(instance["name"])
    if class_id == CLASS:
        return text_of(instance["name"])
    inside = ", ".join(parts(instance, depth + 1)) if depth < DEEPEST else "..."
    if class_id == VECTOR:
        return f"#[{inside}]"
    return f"{{{instance.type.name} {inside}".rstrip() + "}"


def address(value: gdb.Value) -> gdb.Value:
    assert value.address is not None, "an object is in memory"
    return value.address


def parts(instance: gdb.Value, depth: int) -> Iterator[str]:
    def show(part: gdb.Value) -> str:
        return describe(part, depth) if is_object(part) else str(part)

    fields = list(instance.type.fields())
    is_repeated = bool(fields) and instance[fields[-1]].type.code == gdb.TYPE_CODE_ARRAY
    for field in fields[:-2] if is_repeated else fields:
        yield f"{field.name}: {show(instance[field])}"
    if is_repeated:
        count, elements = int(instance[fields[-2]]) >> 2, instance[fields[-1]]
        first = address(elements).cast(elements.type.target().pointer())
        yield from (show(first[index]) for index in range(min(count, MOST_ELEMENTS)))
        if count > MOST_ELEMENTS:
            yield f"... {count - MOST_ELEMENTS} more"


def characters(string: gdb.Value) -> str:
    count, start = int(string["size"]) >> 2, int(address(string["elements"]))
    data = gdb.selected_inferior().read_memory(start, min(count, MOST_BYTES)) if count else b""
    return bytes(data).decode(errors="replace") + ("..." if count > MOST_BYTES else "")


def text_of(string: gdb.Value) -> str:
    layout = layout_of(STRING)
    return characters(gdb.Value(int(string)).cast(layout).dereference()) if layout else "?"


def layout_of(class_id: int) -> gdb.Type | None:
    """A pointer to an instance. Each module numbers its own classes, so the frame's comes first."""
    try:
        directory = gdb.lookup_symbol("mw_classes")[0]
    except gdb.error:
        directory = None
    directory = directory or gdb.lookup_static_symbol("mw_classes")
    try:
        return directory.type[f"id{class_id}"].type if directory and directory.type else None
    except KeyError:
        return None


def is_object(value: gdb.Value) -> bool:
    return value.type.name == "mw_object"


class ObjectPrinter:
    def __init__(self, value: gdb.Value) -> None:
        self._value = value

    def to_string(self) -> str:
        try:
            return describe(self._value)
        except (gdb.error, ValueError, OverflowError):
            return f"{{no object: {int(self._value):#x}}}"


def find_printer(value: gdb.Value) -> ObjectPrinter | None:
    return ObjectPrinter(value) if is_object(value) and not value.is_optimized_out else None


gdb.pretty_printers.append(find_printer)
