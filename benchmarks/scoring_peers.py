"""The usual ways to score, written plainly: peers for the benchmarks, oracles for the tests."""

import io
import json
import re
import warnings
from importlib.resources import files
from math import prod

DEBIAN_WORDNET = "/usr/share/wordnet"
TABLES = json.loads(files("vqakit.metrics").joinpath("tables/vqa_normalisation.json").read_bytes())


def nltk_wordnet(folder=DEBIAN_WORDNET):
    """NLTK's reader on Debian's wordnet-base, which lacks two files that similarity never uses."""
    import nltk
    from nltk.corpus.reader.wordnet import WordNetCorpusReader

    class Reader(WordNetCorpusReader):
        def open(self, file):
            if file == "lexnames":
                return io.StringIO("".join(f"{number} unnamed 0\n" for number in range(45)))
            return super().open(file)

        def map_wn(self, version="wordnet"):
            return None

    nltk.data.path.append(str(folder))
    with warnings.catch_warnings(action="ignore"):
        return Reader(str(folder), None)


def nltk_wups(wordnet, truth, prediction, threshold):
    def match(a, b):
        if a == b:
            return 1.0
        senses_a, senses_b = wordnet.synsets(a, "n"), wordnet.synsets(b, "n")
        best = max((x.wup_similarity(y) for x in senses_a for y in senses_b), default=0.0)
        return best if best >= threshold else 0.1 * best

    true, predicted = ([item.strip() for item in text.split(",")] for text in (truth, prediction))
    return min(
        prod(max(match(a, t) for t in true) for a in predicted),
        prod(max(match(t, a) for a in predicted) for t in true),
    )


_DIGIT_COMMA_DIGIT = re.compile(r"[0-9],[0-9]")
_FULL_STOP = re.compile(r"\.(?![0-9])")


def _plain_normalise(text):
    result = text
    for mark in TABLES["punctuation"]:
        if mark + " " in text or " " + mark in text or _DIGIT_COMMA_DIGIT.search(text):
            result = result.replace(mark, "")
        else:
            result = result.replace(mark, " ")
    words = _FULL_STOP.sub("", result, count=32).lower().split()
    words = [TABLES["number_words"].get(word, word) for word in words]
    words = [word for word in words if word not in TABLES["articles"]]
    return " ".join(TABLES["contractions"].get(word, word) for word in words)


def plain_vqa_accuracy(answers, prediction):
    """The official procedure for one question, step by step."""
    *answers, prediction = (
        text.replace("\n", " ").replace("\t", " ").strip() for text in (*answers, prediction)
    )
    if len(set(answers)) > 1:
        *answers, prediction = map(_plain_normalise, (*answers, prediction))
    scores = []
    for left_out in range(len(answers)):
        others = answers[:left_out] + answers[left_out + 1 :]
        scores.append(min(1, sum(answer == prediction for answer in others) / 3))
    return sum(scores) / len(scores)
