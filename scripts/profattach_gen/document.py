"""Reads an XML file into elements that know their line, within limits."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

SIZE_MAX = 16 << 20
ELEMENTS_MAX = 250_000
DEPTH_MAX = 64
SPLIT = "split the manifest"


class Problem(Exception):
    """What stops the generator, and what to do about it. Line 0 stands for the whole file."""

    def __init__(self, line: int, cause: str, remedy: str) -> None:
        super().__init__(cause)
        self.line, self.cause, self.remedy = line, cause, remedy


@dataclass
class Element:
    tag: str
    line: int
    attributes: dict[str, str]
    children: list["Element"] = field(default_factory=list)

    def get(self, attribute: str) -> str:
        return self.attributes.get(attribute, "").strip()

    def need(self, attribute: str) -> str:
        if not (value := self.get(attribute)):
            raise Problem(self.line, f"<{self.tag}> has no {attribute}", f'add {attribute}="..."')
        return value

    def items(self, group: str, tag: str) -> list["Element"]:
        return [item for child in self.children if child.tag == group
                for item in child.children if item.tag == tag]


class TreeBuilder:
    def __init__(self, parser: expat.XMLParserType) -> None:
        self.parser = parser
        self.open = [Element("", 1, {})]
        self.count = 0
        parser.StartElementHandler = self.start
        parser.EndElementHandler = lambda _: self.open.pop()
        parser.StartDoctypeDeclHandler = self.doctype

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        line = self.parser.CurrentLineNumber
        self.count += 1
        if self.count > ELEMENTS_MAX:
            raise Problem(line, f"there are more than {ELEMENTS_MAX:,} elements", SPLIT)
        if len(self.open) > DEPTH_MAX:
            raise Problem(line, f"elements are nested more than {DEPTH_MAX} deep",
                          "look for elements that are not closed")
        element = Element(tag.rpartition(":")[2], line, attributes)
        self.open[-1].children.append(element)
        self.open.append(element)

    def doctype(self, *_: object) -> None:
        raise Problem(self.parser.CurrentLineNumber,
                      "a DOCTYPE is not allowed, as its entities could expand without limit",
                      "remove it, and write its entities out")


def read(path: Path) -> Element:
    """Gives a nameless element whose child is the file's root."""
    try:
        with path.open("rb") as file:
            data = file.read(SIZE_MAX + 1)
    except OSError as error:
        raise Problem(0, f"cannot read it: {error.strerror}", "check the path") from error
    if len(data) > SIZE_MAX:
        raise Problem(0, f"it is larger than {SIZE_MAX >> 20} MiB", SPLIT)
    # Editors move a file between UTF-8 and UTF-16 and leave its declaration as it was. Told to
    # expect UTF-8, expat ignores the declaration and still recognises UTF-16.
    code_page = re.match(rb"""<\?xml[^>]{1,200}encoding\s*=\s*["'](?!utf)""", data, re.IGNORECASE)
    parser = expat.ParserCreate(None if code_page else "utf-8")
    tree = TreeBuilder(parser)
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        raise Problem(error.lineno,
                      f"bad XML at column {error.offset + 1}: {expat.ErrorString(error.code)}",
                      "correct the XML, and save it as UTF-8 or UTF-16") from error
    except (LookupError, ValueError) as error:
        raise Problem(1, "its encoding is not supported", "save it as UTF-8") from error
    return tree.open[0]
