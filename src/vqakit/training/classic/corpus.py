"""The questions of a run: split, filtered and turned into numbers."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, compress

import msgspec
import numpy as np

from vqakit.data import Dataset, Example
from vqakit.errors import VqaError
from vqakit.models.classic.text import Text, split_answer
from vqakit.training.classic.settings import Settings
from vqakit.training.classic.targets import Targets, usable_answers
from vqakit.training.examples import check_questions, fingerprint
from vqakit.training.holdout import hold_out_images, hold_out_last

_MOST_ITEMS = 16
_FEW_QUESTIONS = 100

_log = logging.getLogger(__name__)


class Questions:
    """Examples beside their words, their image's number and their answers."""

    def __init__(
        self,
        examples: list[Example],
        images: list[int],
        text: Text,
        answers: Sequence[Sequence[str]],
    ) -> None:
        self.examples, self.images = examples, np.array(images, np.intp)
        self.words = [text.encode_question(example.question) for example in examples]
        self.targets = Targets.encode(text, answers)

    def __len__(self) -> int:
        return len(self.examples)


class Corpus:
    """`settings` are those given, with the length of answers decided if it was left open."""

    def __init__(self, data: Dataset, held_out: Dataset | None, settings: Settings) -> None:
        self.name = data.name
        learn, check = (data, held_out) if held_out else _split(data, settings)
        check_questions([*learn, *check])
        self.fingerprint = fingerprint(learn, check)
        model, material, _ = settings

        answers = usable_answers(
            learn.examples, data.convention, material.answer_mode, material.top_answers
        )
        examples, answers = list(compress(learn, answers)), list(filter(None, answers))
        if not examples:
            raise VqaError(f"With answer_mode={material.answer_mode}, no answer is left to learn.")
        if left_out := len(learn) - len(examples):
            _log.info(
                f"top_answers={material.top_answers} and answer_mode={material.answer_mode} leave "
                f"{left_out:,} training questions without an answer, so they are not used."
            )
        uses = Counter(chain.from_iterable(answers))
        if model.target == "items" and not model.max_answer_items:
            longest = max(len(split_answer(answer, model, data.convention)) for answer in uses)
            if longest > _MOST_ITEMS:
                _log.warning("Answers are cut to %d items; see max_answer_items.", _MOST_ITEMS)
            model = msgspec.structs.replace(model, max_answer_items=min(longest, _MOST_ITEMS))
        self.settings = settings._replace(architecture=model)
        self.text = Text.learn(model, data.convention, (e.question for e in examples), uses)

        numbers: dict[tuple[Dataset, str], int] = {}

        def encoded(
            source: Dataset, some: list[Example], given: Sequence[Sequence[str]]
        ) -> Questions:
            images = [numbers.setdefault((source, e.image_name), len(numbers)) for e in some]
            return Questions(some, images, self.text, given)

        self.training = encoded(data, examples, answers)
        self.validation = None
        if check:
            self.validation = encoded(held_out or data, check.examples, [e.answers for e in check])
        #: In the order of their numbers.
        self.images = list(numbers)
        _log.info(f"Learning from {len(examples):,} questions, validating on {len(check):,}.")
        if material.validation and len(check) < _FEW_QUESTIONS:
            _log.warning("That is too few to validate well: take scores and confidence as rough.")


def _split(data: Dataset, settings: Settings) -> tuple[Dataset, Dataset]:
    share = float(settings.material.validation)
    if settings.material.hold_out == "last":
        learn, check = hold_out_last(data.examples, share)
    else:
        learn, check = hold_out_images(data.examples, share, settings.schedule.seed)
    return replace(data, examples=learn), replace(data, examples=check)
