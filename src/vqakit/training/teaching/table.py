"""The rows to learn from: one spelling for each answer, and a number for each image."""

import copy
import logging
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vqakit.data import Dataset
from vqakit.metrics import question_scores, spell_answer
from vqakit.metrics.groups import Floats
from vqakit.models.taught.answers import Answers, answer_key
from vqakit.training.examples import check_questions, fingerprint

type Rows = NDArray[np.intp]

MOST_ANSWERS = 10_000

_log = logging.getLogger(__name__)


class Targets(NamedTuple):
    """What some rows teach. A row with several people's answers shares itself among them."""

    answers: Answers
    #: Those that have any of these answers.
    rows: Rows
    numbers: NDArray[np.int64]  # (rows, most people)
    shares: NDArray[np.float32]  # (rows, most people)


class Table:
    def __init__(self, dataset: Dataset) -> None:
        dataset.check_answers()
        check_questions(dataset.examples)
        dataset.check_images()
        self.dataset, self.convention = dataset, dataset.convention
        usual = _usual_spellings(Counter(text for example in dataset for text in example.answers))
        self.examples = [
            copy.replace(example, answers=tuple(usual[text] for text in example.answers))
            for example in dataset
        ]
        self.fingerprint = fingerprint(self.examples)
        numbers: dict[str, int] = {}
        #: Each row's place among `image_names`.
        self.images: Rows = np.array(
            [numbers.setdefault(example.image_name, len(numbers)) for example in dataset], np.intp
        )
        self.image_names = list(numbers)
        if (distinct := len(set(usual.values()))) > MOST_ANSWERS:
            _log.warning(
                f"Of {distinct:,} different answers, the commonest {MOST_ANSWERS:,} are learnt."
            )

    def __len__(self) -> int:
        return len(self.examples)

    def targets(self, rows: Rows, most: int = MOST_ANSWERS) -> Targets:
        given = [self.examples[row].answers for row in rows.tolist()]
        commonest = Counter(text for texts in given for text in texts).most_common(most)
        known = {text: number for number, (text, _) in enumerate(commonest)}
        numbers = np.zeros((len(rows), max(map(len, given))), np.int64)
        shares = np.zeros(numbers.shape, np.float32)
        for place, texts in enumerate(given):
            if found := [known[text] for text in texts if text in known]:
                numbers[place, : len(found)], shares[place, : len(found)] = found, 1 / len(found)
        kept = shares.any(1)
        return Targets(
            Answers(list(known), self.convention), rows[kept], numbers[kept], shares[kept]
        )

    def scores(self, rows: Rows, said: list[str]) -> dict[str, Floats]:
        """Each row's, as `vqa eval` would give them. The first is the one that counts."""
        truths = [self.examples[row].answers for row in rows.tolist()]
        spelt = [spell_answer(text, self.convention) for text in said]
        return question_scores(truths, spelt, self.convention, thresholds=[0.9])

    def credit(self, rows: Rows, said: list[str]) -> Floats:
        return next(iter(self.scores(rows, said).values()))


def _usual_spellings(uses: Counter[str]) -> dict[str, str]:
    tidy: Counter[str] = Counter()
    for text, count in uses.items():
        tidy[" ".join(text.split())] += count
    usual: dict[str, str] = {}
    for text, _ in tidy.most_common():
        usual.setdefault(answer_key(text), text)
    return {text: usual[answer_key(text)] for text in uses}
