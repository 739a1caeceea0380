"""Pack WordNet 3.0's noun graph into the file that `vqakit.metrics.wordnet` reads.

    python scripts/build_wordnet.py /usr/share/wordnet     # Debian's wordnet-base

The file is Zstandard-compressed text: three sections, with a blank line between them.

1. A line per synset: its links to the root on the shortest path and on the longest, then its
   hypernyms. A synset's number is its line. Deep synsets come first, then alphabetical order, so
   the subsumer that Wu-Palmer similarity picks is the common ancestor with the lowest number.
2. A line per lemma, sorted: the lemma, then its synsets.
3. A line per irregular form: the form, then its base forms.
"""

import argparse
from compression import zstd
from functools import cache
from pathlib import Path

TABLES = Path(__file__).parent.parent / "src" / "vqakit" / "metrics" / "tables"


def records(path):
    """The fields of each line after the licence, which is indented."""
    lines = path.read_text(encoding="ascii").splitlines()
    return [line.split() for line in lines if not line.startswith(" ")]


def licence(source):
    lines = (source / "data.noun").read_text(encoding="ascii").splitlines()
    return "".join(line.strip().partition(" ")[2] + "\n" for line in lines if line.startswith(" "))


def noun_graph(source):
    senses = {fields[0]: fields[-int(fields[2]) :] for fields in records(source / "index.noun")}
    names, hypernyms = {}, {}
    for offset, _, _, lemma_count, *rest in records(source / "data.noun"):
        lemma = rest[0].lower()
        names[offset] = f"{lemma}.n.{senses[lemma].index(offset) + 1:02}"
        link_count, *links = rest[2 * int(lemma_count, 16) :]
        hypernyms[offset] = [
            links[start + 1]
            for start in range(0, 4 * int(link_count), 4)
            if links[start] in {"@", "@i"}
        ]

    @cache
    def depth(offset, pick):
        return pick((1 + depth(above, pick) for above in hypernyms[offset]), default=0)

    order = sorted(names, key=lambda offset: (-depth(offset, min), names[offset]))
    number = {offset: index for index, offset in enumerate(order)}
    sections = [
        [[depth(o, min), depth(o, max), *map(number.get, hypernyms[o])] for o in order],
        [[lemma, *map(number.get, senses[lemma])] for lemma in sorted(senses)],
        records(source / "noun.exc"),
    ]
    return "\n\n".join("\n".join(" ".join(map(str, row)) for row in rows) for rows in sections)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", type=Path, help="the folder with data.noun")
    source = parser.parse_args().source
    (TABLES / "wordnet_nouns.zst").write_bytes(zstd.compress(noun_graph(source).encode(), level=19))
    (TABLES / "wordnet_nouns.LICENSE.txt").write_text(licence(source), encoding="ascii")
