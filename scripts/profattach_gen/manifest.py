"""Checks a manifest's elements and resolves them into providers."""

import difflib
import re
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

from .ctext import Names, identifier, unreserved
from .document import SPLIT, Element, Problem
from .model import INTEGERS, TEXT, TYPES, Event, Field, Provider, Template, Type

T = TypeVar("T")

NAME_BYTES_MAX = 200
PROVIDERS_MAX = 256
EVENTS_MAX = 20_000
EVENT_FIELDS_MAX = 200_000  # Over all events, since each repeats its template's parameters.
# With the longest names, a template's description still fits the agent's 64 KiB.
TEMPLATE_FIELDS_MAX = 256
STRUCT_DEPTH_MAX = 4
COUNT_MAX = 65535

LEVELS = {"logalways": 0, "critical": 1, "error": 2, "warning": 3, "informational": 4, "verbose": 5}
OPCODES = {"info": 0, "start": 1, "stop": 2, "dc_start": 3, "dc_stop": 4, "extension": 5,
           "reply": 6, "resume": 7, "suspend": 8, "send": 9, "receive": 240}
KEYWORDS = {"anykeyword": 0, "responsetime": 1 << 48, "wdicontext": 1 << 49, "wdidiag": 1 << 50,
            "sqm": 1 << 51, "auditfailure": 1 << 52, "auditsuccess": 1 << 53,
            "correlationhint": 1 << 54, "eventlogclassic": 1 << 55}
SYSTEMTIME = ("year", "month", "day_of_week", "day", "hour", "minute", "second", "milliseconds")
NO_TASK = {"none": dict[str, int]()}


def quoted(text: str) -> str:
    """Text for a message: short, and with no control characters."""
    return repr(text if len(text) <= 80 else text[:80] + "...")


def number(element: Element, attribute: str, highest: int) -> int:
    text = element.need(attribute)
    if re.fullmatch(r"0[xX][0-9a-fA-F]{1,32}|[0-9]{1,32}", text):
        if (value := int(text, 16 if "x" in text.lower() else 10)) <= highest:
            return value
    raise Problem(element.line, f"{attribute} {quoted(text)} is not a number from 0 to {highest}",
                  "write it in decimal, or in hexadecimal after 0x")


def name_of(element: Element, attribute: str = "name") -> str:
    name = element.need(attribute)
    if len(name.encode()) > NAME_BYTES_MAX:
        raise Problem(element.line, f"{attribute} {quoted(name)} is longer than {NAME_BYTES_MAX} "
                      "bytes", "shorten it")
    return name


def by_name(elements: list[Element], attribute: str = "name") -> dict[str, Element]:
    named: dict[str, Element] = {}
    for element in elements:
        name = name_of(element, attribute)
        if (first := named.setdefault(name, element)) is not element:
            raise Problem(element.line, f"{element.tag} {quoted(name)} is already defined on line "
                          f"{first.line}", "rename or remove one of them")
    return named


def numbers(elements: list[Element], attribute: str, highest: int) -> dict[str, int]:
    return {name: number(item, attribute, highest) for name, item in by_name(elements).items()}


def look_up(element: Element, what: str, name: str, own: Mapping[str, T],
            standard: Mapping[str, T]) -> T:
    """Finds a name of the provider's own, or else one of Windows's such as win:Start."""
    if name in own:
        return own[name]
    _, prefixed, local = name.lower().partition(":")
    if prefixed and local in standard:
        return standard[local]
    known = [*own, *("win:" + each for each in standard)]
    close = difflib.get_close_matches(name[:NAME_BYTES_MAX], known[:1000], 1)
    raise Problem(element.line, f"{what} {quoted(name)} is not defined",
                  f"did you mean {quoted(close[0])}?" if close else
                  "use one that docs/manifests.md lists" if what == "inType" else
                  f"correct the name, or add such a <{what}> to the provider")


def extent(element: Element, attribute: str, earlier: Mapping[str, Field]) -> int | Field | None:
    """A count or a length."""
    if not (text := element.get(attribute)):
        return None
    if text not in earlier:
        if text[0] in "-0123456789":
            return number(element, attribute, COUNT_MAX)
        raise Problem(element.line, f"{attribute} {quoted(text)} names no earlier field",
                      "give a number, or put an integer field of that name before this one")
    source = earlier[text]
    if source.count is not None or not re.fullmatch(r"[iu]\d+", source.type.kind):
        raise Problem(element.line, f"{attribute} {quoted(text)} is not a single integer",
                      "name a field such as a win:UInt16")
    return source


def read_data(element: Element, field: Field, earlier: Mapping[str, Field]) -> None:
    in_type, out_type = element.need("inType"), element.get("outType").lower()
    field.type = look_up(element, "inType", in_type, {}, TYPES)
    field.length = extent(element, "length", earlier) or None
    kind = field.type.kind
    if kind == "struct":
        field.members = [Field(name, name, INTEGERS["uint16"]) for name in SYSTEMTIME]
    if field.type.style == "u" and "hexint" in out_type:
        field.type = replace(field.type, style="x")
    if kind == "blob" and field.length is None:
        if not out_type.endswith(":ipv6"):
            raise Problem(element.line, f"binary field {quoted(field.name)} has no length",
                          'add length="N", with a number or the name of an earlier field')
        field.length = 16
    if kind not in ("blob", *TEXT) and field.length not in (None, field.type.size):
        raise Problem(element.line, f"a field of {quoted(in_type)} cannot have a length",
                      "use count for an array")


class TemplateReader:
    def __init__(self, tags: Names) -> None:
        self.tags = tags
        self.template = Template([], [], 0)

    def read(self, element: Element, tag: str) -> Template:
        self.template.fields = self.fields(element, tag, {}, 0)
        return self.template

    def fields(self, parent: Element, tag: str, outer: Mapping[str, Field],
               depth: int) -> list[Field]:
        fields, earlier, names, c_names = [], dict(outer), Names(), Names()
        for element in parent.children:
            if element.tag not in ("data", "struct"):
                continue
            self.template.field_count += 1
            if self.template.field_count > TEMPLATE_FIELDS_MAX:
                raise Problem(element.line, f"the template has more than {TEMPLATE_FIELDS_MAX} "
                              "fields", "use arrays, or several events")
            name = name_of(element)
            # No parameter's name matters to a caller, so all are kept clear of macros.
            c_name = unreserved(identifier(name)) if depth else identifier(name) + "_"
            field = Field(names.claim(name), c_names.claim(c_name), Type("struct", ""),
                          extent(element, "count", earlier))
            if element.tag == "data":
                read_data(element, field, earlier)
            else:
                self.struct(element, field, f"{tag}_{name}", earlier, depth + 1)
            fields.append(field)
            earlier[name] = field
        return fields

    def struct(self, element: Element, field: Field, tag: str, outer: Mapping[str, Field],
               depth: int) -> None:
        if depth > STRUCT_DEPTH_MAX:
            raise Problem(element.line, f"structs are nested more than {STRUCT_DEPTH_MAX} deep",
                          "move this one's fields into its parent")
        field.type = Type("struct", "struct " + self.tags.claim(unreserved(identifier(tag))))
        field.members = self.fields(element, tag, outer, depth)
        if not field.members:
            raise Problem(element.line, f"struct {quoted(field.name)} is empty",
                          "add a <data> to it, or remove it")
        self.template.structs.append(field)


class EventReader:
    """Holds what one provider's events may refer to."""

    def __init__(self, provider: Element, prefix: str, symbols: Names) -> None:
        self.prefix, self.symbols = prefix, symbols
        self.levels = numbers(provider.items("levels", "level"), "value", 255)
        self.keywords = numbers(provider.items("keywords", "keyword"), "mask", 2**64 - 1)
        self.opcodes = numbers(provider.items("opcodes", "opcode"), "value", 255)
        self.tasks = {name: numbers(task.items("opcodes", "opcode"), "value", 255)
                      for name, task in by_name(provider.items("tasks", "task")).items()}
        self.templates = {
            name: TemplateReader(symbols).read(template, f"{prefix}_{name}")
            for name, template in by_name(provider.items("templates", "template"), "tid").items()}
        self.no_fields = Template([], [], 0)
        self.lines: dict[tuple[int, int], int] = {}

    def read(self, element: Element) -> Event:
        event_id = number(element, "value", 65535)
        version = number(element, "version", 255) if element.get("version") else 0
        if first := self.lines.get((event_id, version)):
            raise Problem(element.line, f"event {event_id} version {version} is already defined on "
                          f"line {first}", "give it another value or version")
        self.lines[event_id, version] = element.line
        level = look_up(element, "level", element.get("level") or "win:LogAlways", self.levels,
                        LEVELS)
        level = min(level, LEVELS["verbose"])  # No recording can ask for a higher one.
        keywords = 0
        for keyword in element.get("keywords").split():
            keywords |= look_up(element, "keyword", keyword, self.keywords, KEYWORDS)
        template = self.no_fields
        if tid := element.get("template"):
            template = look_up(element, "template", tid, self.templates, {})
        opcode = self.opcode(element)
        name = self.name(element, event_id, version)
        function = self.symbols.claim(unreserved(identifier(f"{self.prefix}_{name}")), "_enabled")
        return Event(name, function, element.line, event_id, version, level, keywords, opcode,
                     template)

    def opcode(self, element: Element) -> int:
        of_task = look_up(element, "task", element.get("task") or "win:None", self.tasks, NO_TASK)
        name = element.get("opcode") or "win:Info"
        if name in of_task:
            return of_task[name]
        return look_up(element, "opcode", name, self.opcodes, OPCODES)

    @staticmethod
    def name(element: Element, event_id: int, version: int) -> str:
        for attribute in ("symbol", "name"):
            if element.get(attribute):
                return name_of(element, attribute)
        task, opcode = (element.get(part).rpartition(":")[2] for part in ("task", "opcode"))
        name = task if opcode == "Info" else task + opcode
        if task in ("", "None"):
            name = f"Event{event_id}"
        return f"{name}_V{version}" if version else name


def guid_of(provider: Element) -> str | None:
    if not (text := provider.get("guid")):
        return None
    if not re.fullmatch(r"\{?[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\}?", text.lower()):
        raise Problem(provider.line, f"guid {quoted(text)} is not a GUID",
                      "write it as {6f1c2a9e-3b7d-4e58-9a10-5c2d8e7f4b31}")
    return str(uuid.UUID(text))


def provider_elements(element: Element) -> Iterator[Element]:
    """Performance counters also have a <provider>, but not in <events>."""
    for child in element.children:
        if (element.tag, child.tag) == ("events", "provider"):
            yield child
        else:
            yield from provider_elements(child)


def providers_of(document: Element) -> list[Provider]:
    providers: list[Provider] = []
    prefixes, symbols = Names(ignore_case=True), Names()
    event_count = field_count = 0
    for name, element in by_name(list(provider_elements(document))).items():
        if len(providers) == PROVIDERS_MAX:
            raise Problem(element.line, f"there are more than {PROVIDERS_MAX} providers", SPLIT)
        prefix = prefixes.claim(unreserved(identifier(name)))
        provider = Provider(name, prefix, guid_of(element), [])
        reader = EventReader(element, prefix, symbols)
        for item in element.items("events", "event"):
            provider.events.append(event := reader.read(item))
            event_count += 1
            field_count += event.template.field_count
            if event_count > EVENTS_MAX or field_count > EVENT_FIELDS_MAX:
                raise Problem(item.line, f"there are more than {EVENTS_MAX:,} events, or they have "
                              f"more than {EVENT_FIELDS_MAX:,} fields in all", SPLIT)
        providers.append(provider)
    if not providers:
        raise Problem(document.children[0].line, "there is no <provider> inside an <events>",
                      "give an ETW instrumentation manifest")
    return providers
