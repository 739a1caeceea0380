"""The examples in the README and the docs."""

import re


def blocks(page, languages):
    """The language and text of each fenced block, in order."""
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text(), re.S | re.M)
