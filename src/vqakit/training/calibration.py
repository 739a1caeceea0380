"""Choosing the temperature at which confidence best predicts being right."""

import torch
from torch import Tensor

#: The candidates, from 1/4 to 4.
TEMPERATURES = torch.logspace(-2, 2, 33, base=2).tolist()


def best_temperature(log_confidences: Tensor, credit: Tensor) -> float:
    """Given the answers' confidence at each candidate (temperatures, questions), and their scores.

    The usual fit, to the likelihood of the truth, cannot count the truths that a model cannot say.
    """
    confidence = log_confidences.double().exp().clamp(1e-6, 1 - 1e-6)
    surprise = -(credit * confidence.log() + (1 - credit) * (-confidence).log1p()).sum(1)
    # A handful of questions is no reason to move far from 1.
    prior = 2 * torch.tensor(TEMPERATURES).log().square()
    return float(TEMPERATURES[int((surprise + prior).argmin())])
