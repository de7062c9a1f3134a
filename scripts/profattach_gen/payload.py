"""The code that describes a template's fields to the agent, and packs them."""

from collections.abc import Iterator

from .ctext import block, literal
from .model import BYTES, Field
from .values import TO, Values, loop

NULL = "PROFATTACH_NULL_"
BLOB = "PROFATTACH_TYPE_U8 + PROFATTACH_TYPE_ARRAY"


def describe(fields: list[Field], table: str) -> Iterator[str]:
    """Defines the array `table`, after those for the members of its structs."""
    rows = []
    for index, field in enumerate(fields):
        code, members = f"PROFATTACH_TYPE_{field.type.kind.upper()}", f"0, {NULL}"
        if field.members:
            yield from describe(field.members, f"{table}{index}_")
            members = f"{len(field.members)}, {table}{index}_"
        elif field.type.kind in BYTES and field.count is None:
            code = BLOB
        elif field.type.kind in BYTES:  # The agent has no arrays of arrays.
            code, members = "PROFATTACH_TYPE_STRUCT", "1, profattach_gen_blob_"
        if field.count is not None:
            code += " + PROFATTACH_TYPE_ARRAY"
        rows.append(f"{{ {literal(field.name)}, {code}, {members} }},")
    if rows:
        yield from block(f"static const struct profattach_field {table}[] = {{", rows, "};")


def pack(fields: list[Field], values: Values, parent: str | None = None,
         depth: int = 0) -> Iterator[str]:
    for field in fields:
        place, count = values.visit(field, parent), values.extent(field.count)
        if field.count is None:
            yield from pack_one(field, values, place, depth)
        elif field.type.size and field.type.kind != "bool":
            yield f"profattach_gen_put_items_({TO}, {place}, {count}, {field.type.size});"
        else:
            yield from block(loop(depth, f"profattach_put_count_({TO}, {place}, {count})"),
                             pack_one(field, values, values.item(field, depth), depth + 1))


def pack_one(field: Field, values: Values, place: str, depth: int) -> Iterator[str]:
    if field.members:
        yield from pack(field.members, values, place, depth)
    elif field.type.kind in BYTES:
        yield f"profattach_put_bytes_({TO}, {values.span(field, place)});"
    elif field.length and not field.type.size:
        yield f"profattach_gen_put_{field.type.kind}_({TO}, {values.span(field, place)});"
    else:
        yield put_scalar(field, place)


def put_scalar(field: Field, place: str) -> str:
    if field.type.kind == "bool":  # Its own packer's name depends on the language.
        return f"profattach_pack_u32_({TO}, {place});"
    return f"profattach_pack_{field.type.kind}_({TO}, {place});"
