"""What a manifest declares, with every reference resolved."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Type:
    kind: str  # A field type of events.h, or: blob, sid, counted, struct.
    c: str
    size: int = 0  # Of a number.
    style: str = ""  # How a number is shown: Unsigned, Signed, heX or Float, by that letter.


BYTES = ("blob", "sid", "counted")
TEXT = ("str", "str16")
INTEGERS = {f"{sign}int{bits}": Type(f"{sign or 'i'}{bits}", f"{sign}int{bits}_t", bits // 8,
                                     sign or "s")
            for sign in ("", "u") for bits in (8, 16, 32, 64)}
# By inType, in lower case and without its prefix.
TYPES = {
    **INTEGERS,
    "hexint32": Type("u32", "uint32_t", 4, "x"),
    "hexint64": Type("u64", "uint64_t", 8, "x"),
    "float": Type("f32", "float", 4, "f"),
    "double": Type("f64", "double", 8, "f"),
    "boolean": Type("bool", "bool", 4, "u"),
    "pointer": Type("ptr", "const void *", 8, "x"),
    "guid": Type("guid", "struct profattach_guid"),
    "filetime": INTEGERS["uint64"],
    "systemtime": Type("struct", "struct profattach_systemtime"),
    "ansistring": Type("str", "const char *"),
    "unicodestring": Type("str16", "const char16_t *"),
    "countedansistring": Type("str", "const char *"),
    "countedunicodestring": Type("str16", "const char16_t *"),
    "binary": Type("blob", "const void *"),
    "countedbinary": Type("counted", "struct profattach_bytes"),
    "sid": Type("sid", "const void *"),
}


@dataclass(eq=False)
class Field:
    name: str
    c_name: str
    type: Type
    count: "int | Field | None" = None
    length: "int | Field | None" = None
    members: list["Field"] = field(default_factory=list)


@dataclass(eq=False)
class Template:
    fields: list[Field]
    structs: list[Field]  # Those that the header must define, inner ones first.
    field_count: int  # With the members of structs.


@dataclass
class Event:
    name: str
    function: str
    line: int
    id: int
    version: int
    level: int
    keywords: int
    opcode: int
    template: Template


@dataclass
class Provider:
    name: str
    prefix: str
    guid: str | None
    events: list[Event]
