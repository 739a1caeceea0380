"""Marking out what was taught, so that everything else keeps its general answer."""

from importlib.resources import files

import numpy as np
import torch

from vqakit.models.taught.answers import answer_key
from vqakit.models.taught.lesson import Domain, Floats
from vqakit.training.teaching.observations import Asked, Observations
from vqakit.training.teaching.ridge import Ridge
from vqakit.training.teaching.table import Rows, Table

_MOST_LOOKS = 1024
_MOST_PICTURES = 50_000
_CLOSE_ENOUGH = 0.85
#: The cosine of class tokens is about 0.5 for unrelated photos, and 0.7 for two rooms.
_LIKENESS_RANGE = (0.55, 0.65)
_LIKENESS_MARGIN = 0.08
_MOST_QUESTIONS = 1500
_PICTURES_PROBED = 24


def general_questions(table: Table) -> list[Asked]:
    """Everyday questions that the table does not ask, put to a few of its images."""
    taught = {_bare(example.question) for example in table.examples}
    lines = files(__package__).joinpath("general_questions.txt").read_text("utf-8").splitlines()
    images = sample(np.arange(len(table.image_names)), _PICTURES_PROBED).tolist()
    untaught = [line for line in lines if _bare(line) not in taught]
    return [(images[number % len(images)], text) for number, text in enumerate(untaught)]


def sample(rows: Rows, most: int = _MOST_QUESTIONS) -> Rows:
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def picture_gate(table: Table, observed: Observations, rows: Rows) -> tuple[Floats, Floats]:
    """Looks that cover the rows' pictures, each the one farthest from those before it."""
    one_each = rows[np.unique(table.images[rows], return_index=True)[1]]
    tokens = torch.from_numpy(observed.class_tokens(sample(one_each, _MOST_PICTURES)))
    tokens = torch.nn.functional.normalize(tokens, dim=1)
    chosen: list[int] = []
    nearest = torch.full((len(tokens),), -1.0)
    while len(chosen) < _MOST_LOOKS and nearest.min() < _CLOSE_ENOUGH:
        chosen.append(int(nearest.argmin()))
        nearest = nearest.maximum(tokens @ tokens[chosen[-1]])
    likeness = tokens @ tokens[chosen].T
    likeness[chosen, range(len(chosen))] = -1  # a new picture has no look of its own
    least = likeness.amax(1).quantile(0.02) - _LIKENESS_MARGIN
    return tokens[chosen].numpy(), least.clamp(*_LIKENESS_RANGE)[None].numpy()


def question_gate(taught: Floats, general: Floats) -> tuple[Floats, Floats]:
    """From the encoder's states. In doubt, a question counts as taught."""
    if not len(general):
        return np.zeros(taught.shape[1], np.float32), np.ones(1, np.float32)
    states = torch.from_numpy(np.concatenate([taught, general]))
    targets = (torch.arange(len(states)) < len(taught)).float()[:, None]
    ridge = Ridge(states, [(states, targets)])
    inside, outside = ridge.left_out(states, targets)[:, 0].split([len(taught), len(general)])
    middle = (inside.mean() + outside.mean()) / 2
    least = min(middle, inside.quantile(0.003), outside.quantile(0.98))
    weights, bias = ridge.plain()
    return weights[:, 0].numpy(), (bias - least).numpy()


def find_domain(pictures: tuple[Floats, Floats], taught: Floats, general: Floats) -> Domain:
    """`taught` and `general` are the whole states of some questions of each kind."""
    encoder = taught.shape[1] * 2 // 3
    return Domain(*pictures, *question_gate(taught[:, :encoder], general[:, :encoder]))


def _bare(question: str) -> str:
    return answer_key(question).rstrip("?.")
