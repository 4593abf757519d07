"""The examples in the README and in docs/."""

import re
from collections import namedtuple
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
Example = namedtuple("Example", "place language text")


def examples_in(page):
    """Each one's place is its page, its heading and its number under that: `api.md Python 2`."""
    heading, number = "", 0
    for found in re.finditer(r"^#+ ([^\n]+)|^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S):
        heading, number = (found[1], 0) if found[1] else (heading, number + 1)
        if found[2]:
            yield Example(f"{page.name} {heading} {number}", found[2], found[3])


EXAMPLES = {example.place: example for page in PAGES for example in examples_in(page)}


def shown(place):
    return EXAMPLES[place].text


def commands_in_text(page):
    return re.findall(r"`(poolctl [^`]+)`", (ROOT / page).read_text())
