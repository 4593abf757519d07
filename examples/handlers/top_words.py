"""Gives the three most common words of a UTF-8 text, as JSON."""

import collections
import json
import re

from poold_handler import serve

WORD = re.compile(r"\w+")  # What is done out here is done once for each process, as loading a model would be.


def top_words(text: bytes) -> bytes:
    counts = collections.Counter(WORD.findall(text.decode().casefold()))
    return json.dumps(dict(counts.most_common(3)), ensure_ascii=False).encode()


serve(top_words)
