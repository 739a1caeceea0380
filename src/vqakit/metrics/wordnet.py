"""Wu-Palmer similarity of nouns in WordNet 3.0, with NLTK's results and none of its cost.

scripts/build_wordnet.py writes the graph and describes its layout. A line of it is parsed only
when a word leads there.
"""

from bisect import bisect_left
from compression import zstd
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

_PLURAL_ENDINGS = {
    "s": "",
    "ses": "s",
    "ves": "f",
    "xes": "x",
    "zes": "z",
    "ches": "ch",
    "shes": "sh",
    "men": "man",
    "ies": "y",
}


class _Graph(NamedTuple):
    synsets: list[str]
    lemmas: list[str]
    irregular: dict[str, list[str]]


class _Synset(NamedTuple):
    min_depth: int
    max_depth: int
    #: The fewest upward links to each ancestor, itself included.
    climbs: dict[int, int]


class _Sense(NamedTuple):
    min_depth: int
    #: 2d for when this synset is itself the subsumer.
    doubled_depth: int
    number: int
    #: The distance to each ancestor, in the order in which subsumers are preferred.
    distances: dict[int, int]


def similarities(first: str, second: str) -> tuple[float, float]:
    """The best similarity of any two senses: from `first` to `second`, and the other way."""
    if " " in first or " " in second:  # WordNet joins words with underscores
        return 0.0, 0.0
    if first > second:
        return _similarities(second, first)[::-1]
    return _similarities(first, second)


@lru_cache(maxsize=1 << 17)
def _similarities(first: str, second: str) -> tuple[float, float]:
    forward = backward = 0.0
    others = _senses(second)
    for x_depth, x_doubled, x, from_x in _senses(first):
        for y_depth, y_doubled, y, from_y in others:
            for subsumer in from_x:  # always breaks: the root is above everything
                if subsumer in from_y:
                    break
            depth, max_depth, _ = _synset(subsumer)
            doubled = 2 * max_depth + 2
            there = back = doubled / (from_x[subsumer] + from_y[subsumer] + doubled)
            # Among equally deep subsumers the first synset prefers itself; hence the asymmetry.
            if x_depth == depth and x in from_y:
                there = x_doubled / (from_y[x] + x_doubled)
            if y_depth == depth and y in from_x:
                back = y_doubled / (from_x[y] + y_doubled)
            if there > forward:
                forward = there
            if back > backward:
                backward = back
    return forward, backward


@lru_cache(maxsize=1 << 16)
def _senses(word: str) -> tuple[_Sense, ...]:
    graph = _graph()
    word = word.lower()
    bases = graph.irregular.get(word) or [
        word.removesuffix(plural) + singular
        for plural, singular in _PLURAL_ENDINGS.items()
        if word.endswith(plural)
    ]
    numbers: set[str] = set()
    for form in (word, *bases):
        at = bisect_left(graph.lemmas, form)
        for line in graph.lemmas[at : at + 1]:
            lemma, *synsets = line.split()
            if lemma == form:
                numbers.update(synsets)
    return tuple(_sense(int(number)) for number in numbers)


@cache
def _sense(number: int) -> _Sense:
    min_depth, max_depth, climbs = _synset(number)
    # The shortest way to an ancestor may go over its head and come back down.
    distances = {
        ancestor: min(climbs[top] + links for top, links in _synset(ancestor).climbs.items())
        for ancestor in sorted(climbs)
    }
    return _Sense(min_depth, 2 * max_depth + 2, number, distances)


@cache
def _synset(number: int) -> _Synset:
    min_depth, max_depth, *hypernyms = map(int, _graph().synsets[number].split())
    climbs = {number: 0}
    for hypernym in hypernyms:
        for ancestor, links in _synset(hypernym).climbs.items():
            climbs[ancestor] = min(links + 1, climbs.get(ancestor, links + 1))
    return _Synset(min_depth, max_depth, climbs)


@cache
def _graph() -> _Graph:
    packed = files("vqakit.metrics").joinpath("tables", "wordnet_nouns.zst").read_bytes()
    synsets, lemmas, irregular = (
        section.split("\n") for section in zstd.decompress(packed).decode().split("\n\n")
    )
    return _Graph(synsets, lemmas, {form: bases for form, *bases in map(str.split, irregular)})
