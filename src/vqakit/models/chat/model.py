"""A chat model as a `Model`."""

import copy
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from vqakit.answering import Candidate, Model
from vqakit.answering.search import Prefix
from vqakit.errors import VqaError
from vqakit.models.chat.prompts import BE_BRIEF, Prompter, as_label
from vqakit.models.chat.search import PHRASES, SENTENCES, find_answers, score_choice
from vqakit.models.chat.steps import Continuations, Run, can_continue

MAX_CHOICES = 100

# Their prompts differ from the question's first token on.
_PROBES = ("What is in this picture?", "Describe it.")

_log = logging.getLogger(__name__)


class SeenPicture(NamedTuple):
    picture: Image.Image
    #: The vision tower's output, where the architecture gives it out.
    features: Any
    #: The prompt up to the question, picture included, as the language model has read it.
    opening: Run | None


class ChatModel(Model[SeenPicture]):
    batch_size = 1  # questions run one by one, so other threads may come between them

    def __init__(self, name: str, network: Any, prompter: Prompter) -> None:
        super().__init__(name)
        self.image_side = prompter.longest_side // 2
        self._network, self._prompter = network, prompter
        self._brief = False
        self._continues: bool | None = None  # found out on the first picture
        ends = np.ravel([network.generation_config.eos_token_id]).tolist()
        self._ends = {end for end in (*ends, prompter.end) if end is not None}

    def for_scoring(self) -> Self:
        if self._brief:
            return self
        twin = copy.copy(self)  # shares the network, its lock and the pictures seen
        twin._brief, twin.fingerprint = True, f"{self.fingerprint}, brief"
        return twin

    def _encode(self, picture: Image.Image) -> SeenPicture:
        picture = self._prompter.fit(picture)
        with self._running():
            probe, other = (self._prompter.inputs(picture, question) for question in _PROBES)
            whole = Run.start(self._network, probe)
            opening = self._read_opening(whole, other["input_ids"]) if whole.features else None
        if not whole.features and self._continues is None:
            self._continues = False
            _log.info("%s has to look at the picture again for every question.", self.name)
        return SeenPicture(picture, whole.features, opening)

    def _read_opening(self, whole: Run, other: torch.Tensor) -> Run | None:
        pairs = zip(whole.tokens[0].tolist(), other[0].tolist(), strict=False)
        shared = next((place for place, (ours, theirs) in enumerate(pairs) if ours != theirs), 0)
        if not shared or self._continues is False or not self._prompter.has_template:
            return None
        opening, _ = whole.first(shared).read()
        if self._continues is None:
            self._continues = can_continue(whole, opening)
        return opening if self._continues else None

    def _best_answers(
        self, encoding: SeenPicture, questions: list[str], count: int
    ) -> list[list[Candidate]]:
        style, request = (PHRASES, BE_BRIEF) if self._brief else (SENTENCES, "")
        answers = []
        for question in questions:
            with self._running():
                next_token = self._continuations(encoding, question + request)
                answers.append(find_answers(next_token, self._spell, self._ends, style, count))
            if not answers[-1]:
                raise VqaError(f"{self.name} writes no text in answer to {question!r}.")
        return answers

    def _score_choices(
        self, encoding: SeenPicture, questions: list[str], choices: list[str]
    ) -> NDArray[np.floating]:
        if len(choices) > MAX_CHOICES:
            raise VqaError(f"A chat model takes {MAX_CHOICES} choices, not {len(choices):,}.")
        spelt = [self._prompter.spellings(choice) for choice in choices]
        scores = []
        for question in questions:
            with self._running():
                next_token = self._continuations(encoding, question + BE_BRIEF)
                scores.append([score_choice(next_token, each, self._ends) for each in spelt])
        return np.array(scores)

    def _heat_maps(self, encoding: SeenPicture, question: str, answer: str) -> NDArray[np.float32]:
        raise VqaError(f"{self.name} is a chat model, and those have no heat map. BLIP has one.")

    def _continuations(self, seen: SeenPicture, question: str) -> Continuations:
        inputs = self._prompter.inputs(seen.picture, question)
        return Continuations(Run.start(self._network, inputs, seen.features), seen.opening)

    def _spell(self, answer: Prefix) -> str:
        text = self._prompter.spell(answer)
        return as_label(text) if self._brief else text

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            with torch.inference_mode():
                yield
        except MemoryError:
            raise
        except Exception as error:  # a hundred architectures, each with limits of its own
            reason = " ".join(str(error).split())[:300]
            raise VqaError(f"{self.name} cannot take this picture or question: {reason}") from error
