"""Finding the rows whose answer the other rows speak against."""

import heapq
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from vqakit.models.taught.model import Suspect
from vqakit.training.teaching.domain import sample
from vqakit.training.teaching.observations import Observations
from vqakit.training.teaching.ridge import Ridge
from vqakit.training.teaching.table import Rows, Table

_MOST_SUSPECTS = 50
_LIKELIER_ANSWERS = 1000
_LEAST_MARGIN = 0.3
_ROWS_AT_ONCE = 2048


def find_suspects(table: Table, observed: Observations) -> list[Suspect]:
    """Most suspect first. The head has learnt every row's answer, so a simpler model judges."""
    rows = np.arange(len(table))
    targets = table.targets(rows, _LIKELIER_ANSWERS)
    places = np.full(len(table), -1)  # a row with a rarer answer has none of these
    places[targets.rows] = np.arange(len(targets.rows))

    def batches() -> Iterator[tuple[Rows, Tensor, Tensor]]:
        for some in np.array_split(rows, math.ceil(len(rows) / _ROWS_AT_ONCE)):
            numbers = torch.from_numpy(targets.numbers[places[some]])
            shares = torch.from_numpy(targets.shares[places[some]] * (places[some, None] >= 0))
            given = torch.zeros(len(some), len(targets.answers)).scatter_add(1, numbers, shares)
            yield some, torch.from_numpy(observed.evidence(some).states), given

    scale = torch.from_numpy(observed.evidence(sample(rows)).states)
    ridge = Ridge(scale, ((states, given) for _, states, given in batches()))
    found: list[tuple[float, int, int]] = []
    for some, states, given in batches():
        expected = ridge.left_out(states, given)
        best, likelier = expected.max(1)
        margins = best - expected.where(given > 0, 0).amax(1)
        found += zip(margins.tolist(), some.tolist(), likelier.tolist(), strict=True)
    return [
        Suspect(table.dataset[row], targets.answers.texts[number])
        for margin, row, number in heapq.nlargest(_MOST_SUSPECTS, found)
        if margin > _LEAST_MARGIN
    ]
