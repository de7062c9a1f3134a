"""The troubleshooting page stays true to the messages."""

import re

from support import ROOT

VARYING = re.compile(r"(?<![A-Z])(?:PID|N|NAME|PATH|PLACE|REASON|THING|VERSION|COMMAND)\b")


def test_each_heading_is_a_message_in_the_source():
    source = re.sub(r'"\s+"', "", "".join(
        path.read_text() for path in (ROOT / "trigger").rglob("*.[ch]")))
    headings = re.findall(r"^### (.*)", (ROOT / "docs/troubleshooting.md").read_text(), re.M)
    assert len(headings) > 40
    assert [heading for heading in headings
            if not all(part.strip() in source for part in VARYING.split(heading))] == []
