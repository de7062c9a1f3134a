"""Includes follow the order of layers that docs/architecture.md gives."""

import re

import pytest
from support import ROOT

BACK_END_INTERFACE = "trigger/target/target.h"


def layers(side):
    row = re.search(rf"^\| `{side}/` \|(.*)", (ROOT / "docs/architecture.md").read_text(), re.M)
    return re.findall(r"`(\w+)`", row[1])


def includes(folder):
    """Each file under the folder, with each header of agent/ or trigger/ that it includes."""
    files = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".c", ".h", ".S")]
    assert files, folder
    pattern = re.compile(r'^#\s*include "((?:agent|trigger|\.\.)/.*)"', re.M)
    return [(str(path.relative_to(ROOT)), header)
            for path in files for header in pattern.findall(path.read_text())]


@pytest.mark.parametrize("side, apart", [("agent", {"include", "profilers"}),
                                         ("trigger", {"include"})])
def test_every_folder_has_its_place_in_the_order(side, apart):
    folders = {path.name for path in (ROOT / side).iterdir() if path.is_dir()}
    assert folders - apart == set(layers(side))


@pytest.mark.parametrize("side", ["agent", "trigger"])
def test_a_layer_includes_only_those_after_it(side):
    order = [f"{side}/{layer}/" for layer in layers(side)]
    upward = [(file, header) for index, layer in enumerate(order)
              for file, header in includes(layer)
              if not header.startswith(tuple(order[index:]))
              and not (header == BACK_END_INTERFACE and layer in ("trigger/native/",
                                                                  "trigger/dotnet/"))]
    assert upward == []


@pytest.mark.parametrize("folder", ["common/", "agent/profilers/", "agent/include/",
                                    "trigger/include/"])
def test_shared_code_public_headers_and_plug_ins_include_no_layer(folder):
    assert [pair for pair in includes(folder) if not pair[1].startswith(folder)] == []
