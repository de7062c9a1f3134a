"""Writes the manual page of profattach-gen from its parser: gen_manual.py VERSION PAGE."""

import sys
from pathlib import Path

from profattach_gen.command import make_parser

ESCAPES = str.maketrans({"-": r"\-", "\\": r"\e", "'": r"\(aq"})


def text(words: str | None) -> str:
    return r"\&" + (words or "").translate(ESCAPES)


def page(version: str) -> str:
    parser = make_parser()
    usage = " ".join(parser.format_usage().split()[2:])
    lines = [f'.TH {parser.prog} 1 "" "profattach {version}" "profattach Manual"', ".nr HY 0",
             ".ad l", ".SH NAME", rf"{parser.prog} \- Turn an event manifest into C headers",
             ".SH SYNOPSIS", f".B {text(parser.prog)}", text(usage),
             ".SH DESCRIPTION", text(parser.description), ".SH OPTIONS"]
    for action in parser._actions:
        names = ", ".join(rf"\fB{text(name)}\fR" for name in action.option_strings)
        value = rf"\fI{action.metavar}\fR" if action.metavar else ""
        lines += [".TP", f"{names} {value}".strip(), text(action.help)]
    lines += [".SH EXAMPLES", ".EX", text((parser.epilog or "").removeprefix("example: ")), ".EE",
              ".SH SEE ALSO", ".BR profattach (1)", ""]
    return "\n".join(lines)


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(page(sys.argv[1]), encoding="utf-8")
