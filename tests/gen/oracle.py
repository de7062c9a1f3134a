"""Reads the runtime's manifest without the generator's help, and makes up a call for each event."""

import itertools
import uuid
from collections import namedtuple
from xml.etree import ElementTree

LEVELS = ["win:LogAlways", "win:Critical", "win:Error", "win:Warning", "win:Informational",
          "win:Verbose"]
Event = namedtuple("Event", "name id version level keywords opcode call fields columns")


def tag(element):
    return element.tag.split("}")[1]


def fields_of(parent):
    return [child for child in parent if tag(child) in ("data", "struct")]


def named(parent, path, key="name"):
    return {item.get(key): item for item in parent.findall("{*}" + path.replace("/", "/{*}"))}


def scalar(in_type, n):
    """The C type, a C expression and its value. Numbers use their top bit, and all differ."""
    kind = in_type.removeprefix("win:")
    if kind.startswith("UInt"):
        bits = int(kind[4:])
        value = 1 << bits - 1 | n * 0x0101010101010101 % (1 << bits - 1)
        return f"uint{bits}_t", f"{value}u", value
    guid = uuid.UUID(int=(n * 0x9e3779b97f4a7c15f39cc0605cedc835) % 2**128)
    tail = ", ".join(map(str, guid.bytes[8:]))
    return {
        "Int32": ("int32_t", f"-{n}", -n),
        "Double": ("double", f"{n % 1000}.125", n % 1000 + 0.125),
        "Boolean": ("bool", f"{n % 2}", n % 2),
        "Pointer": ("void *const", f"(void *){0x7f << 40 | n}", 0x7f << 40 | n),
        "AnsiString": ("char *", f'"narrow {n}"', f"narrow {n}"),
        "UnicodeString": ("char16_t *", f'u"wide é€😀 {n}"', f"wide é€😀 {n}"),
        "Binary": ("uint8_t", f"{n % 256}", n % 256),
        "GUID": ("", f"(struct profattach_guid){{ {guid.time_low}u, {guid.time_mid}, "
                 f"{guid.time_hi_version}, {{ {tail} }} }}", str(guid)),
    }[kind]


def make_up(parent, struct, serial):
    """The C expressions for the fields of a template or struct, and their values by name."""
    extents = {item.get(key) for item in parent.iter() for key in ("count", "length")}
    code, values = [], {}
    for field in fields_of(parent):
        name, extent = field.get("name"), field.get("count") or field.get("length")
        if name in extents:
            values[name] = 2 + next(serial) % 3
            code.append(str(values[name]))
            continue
        items = []
        for _ in range(1 if extent is None else int(values.get(extent, extent))):
            if tag(field) == "struct":
                members, value = make_up(field, None, serial)
                items.append((f"struct {struct}_{name}", f"{{ {', '.join(members)} }}", value))
            else:
                items.append(scalar(field.get("inType"), next(serial)))
        c_types, expressions, made = zip(*items)
        code.append(f"(const {c_types[0]}[]){{ {', '.join(expressions)} }}" if extent else
                    expressions[0])
        values[name] = list(made) if extent else made[0]
    return code, values


def columns_of(fields):
    """The fields as the manual says that LTTng shows them."""
    columns = {}
    for name, value in fields.items():
        if not (isinstance(value, list) and isinstance(value[0], dict)):
            columns[name] = value
            continue
        for member in value[0]:
            cells, column = [row[member] for row in value], f"{name}_{member}"
            if isinstance(cells[0], str):
                columns[column + "_sizes"] = [len(cell.encode()) for cell in cells]
                columns[column] = "".join(cell + "\n" for cell in cells)
            elif isinstance(cells[0], list):
                columns[column + "_counts"] = [len(cell) for cell in cells]
                columns[column] = sum(cells, [])
            else:
                columns[column] = cells
    return columns


def events_of(provider):
    prefix, serial = provider.get("name").replace("-", "_"), itertools.count(1)
    templates, tasks = named(provider, "templates/template", "tid"), named(provider, "tasks/task")
    masks = named(provider, "keywords/keyword")
    for event in provider.findall("{*}events/{*}event"):
        tid, name = event.get("template"), event.get("symbol")
        code, fields = make_up(templates[tid], f"{prefix}_{tid}", serial) if tid else ([], {})
        own = named(tasks[event.get("task")], "opcodes/opcode") if event.get("task") else {}
        opcodes = {None: 0, "win:Start": 1, "win:Stop": 2,
                   **{key: int(item.get("value")) for key, item in own.items()}}
        keywords = sum(int(masks[word].get("mask"), 16)
                       for word in event.get("keywords", "").split())
        yield Event(name, int(event.get("value")), int(event.get("version")),
                    LEVELS.index(event.get("level")), keywords, opcodes[event.get("opcode")],
                    f"{prefix}_{name}({', '.join(code)});", fields, columns_of(fields))


def providers_of(manifest):
    return ElementTree.parse(manifest).findall(".//{*}provider")


def program_of(providers):
    """Fires the first provider's events on "all", and can fire the others."""
    headers = "".join(f'#include "{provider.get("name").replace("-", "_")}_events.h"\n'
                      for provider in providers)
    first, *others = ("\n".join(event.call for event in events_of(each)) for each in providers)
    return f"""{headers}#include <stdio.h>
        int main(void)
        {{
            char line[32];
            while (fgets(line, sizeof(line), stdin)) {{
                if (strcmp(line, "all\\n") == 0) {{ {first} }}
                if (strcmp(line, "others\\n") == 0) {{ {" ".join(others)} }}
                puts("done");
                fflush(stdout);
            }}
        }}
        """
