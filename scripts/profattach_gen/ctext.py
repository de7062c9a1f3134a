"""Makes C identifiers and literals of a manifest's text, which reaches the code in no other way."""

import re
from collections.abc import Iterable

KEYWORDS = frozenset("""
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await
    co_return co_yield compl concept const const_cast consteval constexpr constinit continue
    contract_assert decltype default defined delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires restrict
    return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using
    virtual void volatile while xor xor_eq
    NULL SIZE_MAX errno linux stderr stdin stdout unix""".split())  # The last line is macros.


def identifier(text: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_]+", "_", text)
    usable = re.match(r"(?!(profattach|lttng)(_|$))[a-z]", name, re.IGNORECASE)
    return name if usable else "x" + name


def unreserved(name: str) -> str:
    return name + "_" if name in KEYWORDS or name.endswith("_t") else name


class Names:
    """Hands out each name once. A second `a` is `a_2`."""

    def __init__(self, ignore_case: bool = False) -> None:
        self.ignore_case = ignore_case
        self.taken: set[str] = set()
        self.last_number: dict[str, int] = {}

    def key(self, name: str) -> str:
        return name.lower() if self.ignore_case else name

    def claim(self, wanted: str, *suffixes: str) -> str:
        """Also keeps the name with each of the suffixes."""
        name = wanted
        while not self.taken.isdisjoint(keys := [self.key(name + end) for end in ("", *suffixes)]):
            number = self.last_number[wanted] = self.last_number.get(wanted, 1) + 1
            name = f"{wanted}_{number}"
        self.taken.update(keys)
        return name


def literal(text: str) -> str:
    """Octal escapes cannot swallow what follows, and escaping `?` rules out trigraphs."""
    return '"' + "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
                         for byte in text.encode()) + '"'


def declare(c_type: str, name: str) -> str:
    return c_type + name if c_type.endswith("*") else f"{c_type} {name}"


def block(opening: str, body: Iterable[str], closing: str = "}") -> list[str]:
    return [opening, *("\t" + line for line in body), closing]


def function(head: str, body: Iterable[str]) -> list[str]:
    return [head, *block("{", body), ""]
