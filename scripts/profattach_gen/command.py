"""The command line, and the writing of all headers or none."""

import argparse
import sys
import tempfile
from pathlib import Path

from . import document
from .document import Problem
from .header import FIRST_LINE, Header, file_name
from .manifest import providers_of


def is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return not path.exists()
    with path.open("rb") as file:
        return FIRST_LINE.strip().encode() in file.readline(200)


def write_all(folder: Path, headers: dict[str, str]) -> None:
    try:
        for name in headers:
            if not is_replaceable(folder / name):
                raise Problem(0, f"{folder / name} exists, and profattach-gen did not write it",
                              "move it away, or choose another folder with -o")
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".profattach-gen-") as scratch:
            for name, text in headers.items():
                Path(scratch, name).write_text(text, encoding="ascii")
            for name in headers:
                Path(scratch, name).replace(folder / name)
    except OSError as error:
        raise Problem(0, f"cannot write to {folder}: {error.strerror}",
                      "choose a writable folder with -o") from error


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="profattach-gen", description="Write a C and C++ header for each provider of an ETW "
        "manifest, and print their paths.", epilog="example: profattach-gen shop.man -o generated")
    parser.add_argument("manifest", metavar="MANIFEST", type=Path, help="the manifest's XML file")
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, required=True,
                        help="the folder for the headers, made if it is missing")
    parser.add_argument("--lttng", action="store_true",
                        help="make the same calls reach LTTng-UST too, where it is installed")
    parser.add_argument("-n", "--dry-run", action="store_true",
                        help="check the manifest and print the paths, but write nothing")
    return parser


def main() -> int:
    options = make_parser().parse_args()
    try:
        headers = {file_name(provider): Header(provider, options.lttng).text()
                   for provider in providers_of(document.read(options.manifest))}
        if not options.dry_run:
            write_all(options.output, headers)
    except Problem as problem:
        place = f"{options.manifest}:{problem.line}" if problem.line else options.manifest
        print(f"{place}: error: {problem.cause}\n  {problem.remedy}", file=sys.stderr)
        return 1
    sys.stdout.buffer.writelines(bytes(options.output / name) + b"\n" for name in headers)
    return 0
