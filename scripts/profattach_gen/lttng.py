"""Lays a template out for LTTng, which has numbers, strings and sequences of integers only.

Each leaf of the template becomes one column, which holds that leaf of every element of the arrays
around it.
"""

from .ctext import Names, block, identifier, literal
from .document import Problem
from .model import BYTES, Event, Field, Provider
from .payload import NULL, put_scalar
from .values import TO, Values, loop

NAME_MAX = 255
COLUMN_NAME_MAX = 230  # Leaves room for a number, and for the name of a sequence's length.
# LTTng puts `_` before a field's name. That makes keywords of these, and the trace unreadable.
CTF_KEYWORDS = ("Bool", "Complex", "Imaginary")
LOG_LEVELS = ("EMERG", "CRIT", "ERR", "WARNING", "INFO", "DEBUG")


class Columns:
    def __init__(self, fields: list[Field]) -> None:
        self.rows: list[str] = []
        self.code: list[str] = []
        self.names, self.values = Names(), Values()
        self.add_fields(fields, None, "", [])

    def add_fields(self, fields: list[Field], parent: str | None, path: str,
                   outer: list[str]) -> None:
        for field in fields:
            place, name, loops = self.values.visit(field, parent), path + field.name, outer
            if field.count is not None:
                count = f"profattach_lttng_count_({TO}, {place}, {self.values.extent(field.count)})"
                if outer:
                    self.add_sizes(name + "_counts", outer, count)
                place = self.values.item(field, len(outer))
                loops = [*outer, loop(len(outer), count)]
            if field.members:
                self.add_fields(field.members, place, name + "_", loops)
            else:
                self.add_leaf(field, place, name, loops)

    def add_leaf(self, field: Field, place: str, name: str, loops: list[str]) -> None:
        kind, size, style = field.type.kind, field.type.size, field.type.style
        span = place if kind == "guid" else self.values.span(field, place)
        if size and loops:
            self.add_sequence(name, size, style.replace("f", "x"), loops, put_scalar(field, place))
        elif size:
            self.add_row(name, size, style)
            self.code.append(put_scalar(field, place))
        elif kind in BYTES:
            if loops:
                self.add_sizes(name + "_sizes", loops, f"profattach_lttng_count_({TO}, {span})")
            self.add_sequence(name, 1, "x", loops, f"profattach_lttng_bytes_({TO}, {span});")
        else:
            lines = [f"profattach_lttng_{kind}_({TO}, {span});"]
            if loops:
                lines.append(f"profattach_pack_u8_({TO}, '\\n');")
            if loops and kind != "guid":
                self.add_sizes(name + "_sizes", loops, f"profattach_lttng_{kind}_({NULL}, {span})")
            self.add_row(name, 0, "t")
            self.code += [*within(loops, lines), f"profattach_pack_u8_({TO}, 0);"]

    def add_sizes(self, name: str, loops: list[str], size: str) -> None:
        self.add_sequence(name, 4, "u", loops,
                          f"profattach_pack_u32_({TO}, PROFATTACH_CAST_(uint32_t, {size}));")

    def add_sequence(self, name: str, size: int, style: str, loops: list[str], put: str) -> None:
        self.add_row(name, size, style, sequence=True)
        self.code += block("{", [
            f"size_t profattach_start_ = profattach_lttng_begin_({TO});", *within(loops, [put]),
            f"profattach_lttng_end_({TO}, profattach_start_, {size});"])

    def add_row(self, name: str, size: int, style: str, sequence: bool = False) -> None:
        name = identifier(name)[:COLUMN_NAME_MAX]
        name = self.names.claim(name + "_" if name in CTF_KEYWORDS else name)
        length = literal(f"_{name}_length") if sequence else NULL
        self.rows.append(f"{{ {literal(name)}, {length}, {size}, '{style}' }},")


def within(loops: list[str], lines: list[str]) -> list[str]:
    for opening in reversed(loops):
        lines = block(opening, lines)
    return lines


def event_row(provider: Provider, event: Event, columns: str) -> str:
    if len(event.function) > NAME_MAX:
        raise Problem(event.line, f"the provider's and event's names are over the {NAME_MAX} "
                      "characters that LTTng allows", "shorten one of them")
    name = event.function[len(provider.prefix) + 1:]
    return f"{{ {literal(name)}, PROFATTACH_LTTNG_{LOG_LEVELS[event.level]}_, {columns} }},"
