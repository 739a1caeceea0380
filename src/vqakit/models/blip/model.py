"""BLIP as a `Model`, on whichever engine suits the device."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vqakit.answering import Candidate, Model
from vqakit.answering.search import NextTokens, Prefix, best_answers
from vqakit.models.blip.attention_map import attention_map
from vqakit.models.blip.checkpoint import DEFAULT_ID, Sizes, find_checkpoint
from vqakit.models.blip.drafts import Drafter, looking_ahead
from vqakit.models.blip.engine import Arrays, Engine, SeenImage
from vqakit.models.blip.packing import Tokens, pack_prefixes, pack_questions
from vqakit.models.blip.words import Words

_MAX_ANSWER_TOKENS = 20
_ROWS_PER_PASS = 128  # of the decoder, when scoring choices; each takes a vocabulary of memory


def load_blip(name: str, device: str, precision: str) -> BlipModel:
    checkpoint = find_checkpoint(name)
    engine: Engine
    if device == "cpu" and precision == "auto":
        from vqakit.models.blip.engine_cache import open_engine

        engine, words, sizes = open_engine(checkpoint)
    else:
        from vqakit.models.blip.torch_engine import TorchEngine
        from vqakit.models.blip.weights import load_network

        engine = TorchEngine(load_network(checkpoint), device, half=precision == "auto")
        words, sizes = Words(checkpoint.tokenizer, checkpoint.sizes.positions), checkpoint.sizes
    drafter = Drafter() if checkpoint.name == DEFAULT_ID and precision == "auto" else None
    model = BlipModel(checkpoint.name, engine, words, sizes, drafter)
    model.fingerprint = f"{checkpoint.identity}, {engine.fingerprint}"
    return model


def pixels_of(picture: Image.Image, side: int) -> NDArray[np.uint8]:
    """What the network takes: (1, side, side, 3), squeezed to a square as in its training."""
    return np.array(picture.resize((side, side), Image.Resampling.BICUBIC))[None]


class BlipModel(Model[SeenImage]):
    def __init__(
        self, name: str, engine: Engine, words: Words, sizes: Sizes, drafter: Drafter | None
    ) -> None:
        super().__init__(name)
        self.image_side = sizes.image_side
        self._engine, self._words, self._sizes, self._drafter = engine, words, sizes, drafter

    def _encode(self, picture: Image.Image) -> SeenImage:
        owners, *memory = self._engine.see(pixels_of(picture, self._sizes.image_side))
        return SeenImage(owners, memory)

    def _best_answers(
        self, encoding: SeenImage, questions: list[str], count: int
    ) -> list[list[Candidate]]:
        _, summaries, *memory = self._read(encoding, questions)

        def next_tokens(wanted: dict[int, list[Prefix]]) -> NDArray[np.float32]:
            return self._write([wanted.get(number, []) for number in range(len(questions))], memory)

        search_step: NextTokens = next_tokens
        if self._drafter and len(questions) == 1:  # with more, arithmetic is the limit
            guesses = self._drafter.guess(self._engine.to_numpy(summaries)[0])
            search_step = looking_ahead(next_tokens, guesses)
        return best_answers(
            search_step,
            self._words.spell,
            questions=len(questions),
            count=count,
            end=self._words.end,
            max_tokens=_MAX_ANSWER_TOKENS,
        )

    def _score_choices(
        self, encoding: SeenImage, questions: list[str], choices: list[str]
    ) -> NDArray[np.floating]:
        spelt = [self._words.choice(choice) for choice in choices]
        passes = list(_passes(sorted(set(spelt) - {()})))
        together = max(1, _ROWS_PER_PASS // max((len(rows) for _, rows in passes), default=1))
        scores: list[dict[Tokens, float]] = [{} for _ in questions]
        for group in itertools.batched(range(len(questions)), together, strict=False):
            _, _, *memory = self._read(encoding, [questions[number] for number in group])
            for answers, rows in passes:
                tables = np.split(self._write([list(rows)] * len(group), memory), len(group))
                for (number, table), answer in itertools.product(
                    zip(group, tables, strict=True), answers
                ):
                    path = [rows[prefix] for prefix in _prefixes(answer)]
                    scores[number][answer] = float(table[path, [*answer, self._words.end]].sum())
        return np.array([[known.get(answer, -np.inf) for answer in spelt] for known in scores])

    def _heat_maps(self, encoding: SeenImage, question: str, answer: str) -> NDArray[np.float32]:
        queries, *_ = self._read(encoding, [question])
        arrays = map(self._engine.to_numpy, (queries, encoding.owners, *encoding.memory))
        return attention_map(*arrays, grid_side=self._sizes.grid_side)[None]

    def _read(self, image: SeenImage, questions: list[str]) -> Arrays:
        text = pack_questions([self._words.question(question) for question in questions])
        return self._engine.read(text, image.memory)

    def _write(self, prefixes: list[list[Prefix]], questions: Arrays) -> NDArray[np.float32]:
        start = self._words.answer_start
        started = [[(start, *prefix) for prefix in group] for group in prefixes]
        return self._engine.write(*pack_prefixes(started), questions)


def _prefixes(answer: Tokens) -> list[Prefix]:
    return [answer[:length] for length in range(len(answer) + 1)]


def _passes(answers: list[Tokens]) -> Iterator[tuple[list[Tokens], dict[Prefix, int]]]:
    """Share sorted answers among decoder passes. Each comes with a row for every prefix."""
    taken: list[Tokens] = []
    rows: dict[Prefix, int] = {}
    for answer in answers:
        if taken and len(rows) + len(answer) > _ROWS_PER_PASS:
            yield taken, rows
            taken, rows = [], {}
        taken.append(answer)
        for prefix in _prefixes(answer):
            rows.setdefault(prefix, len(rows))
    if taken:
        yield taken, rows
