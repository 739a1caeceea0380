"""Every metric that applies to a list of questions, question by question."""

from collections.abc import Iterable, Sequence
from functools import cache, partial
from itertools import accumulate, chain, repeat

import numpy as np
from numpy.typing import NDArray

from vqakit.errors import VqaError
from vqakit.metrics.conventions import Convention, split_items
from vqakit.metrics.vqa_scorer import agreement
from vqakit.metrics.wups_scorer import EXACT, check_threshold, set_score

STANDARD_THRESHOLDS = (0.9, 0.0)
VQA_ANSWERS = 10


def question_scores(
    truths: Sequence[Sequence[str]],
    predictions: Sequence[str],
    convention: Convention = "daquar",
    thresholds: Iterable[float] = STANDARD_THRESHOLDS,
) -> dict[str, NDArray[np.float64]]:
    """Each question's scores from 0 to 1, given its human answers and the prediction.

    The keys are `accuracy` and one such as `wups_0_9` per threshold. Against several human answers
    these are the average consensus, and `min_consensus_accuracy` and so on are added. VQA data has
    `vqa_accuracy` for that purpose, and there the other scores are against the commonest answer.
    """
    if len(truths) != len(predictions):
        raise VqaError(f"There are {len(truths):,} questions but {len(predictions):,} predictions.")
    if not truths or not all(truths) or isinstance(truths[0], str):
        raise VqaError("Scoring needs at least one question, and a list of answers for each.")
    metrics = {"accuracy": float(EXACT)}
    for threshold in thresholds:
        check_threshold(threshold)
        metrics[f"wups_{float(threshold)}".replace(".", "_")] = threshold

    counts = list(map(len, truths))
    scores = {}
    if convention == "vqa" or set(counts) == {VQA_ANSWERS}:
        scores["vqa_accuracy"] = np.fromiter(
            map(agreement, truths, predictions, strict=True), np.float64
        )
    if convention == "vqa":
        truths, counts = [(commonest(answers),) for answers in truths], [1] * len(truths)

    # Answers repeat a great deal, so each distinct pair is scored once.
    pairs: dict[tuple[str, str], int] = {}
    repeated = chain.from_iterable(map(repeat, predictions, counts, strict=True))
    flat = zip(chain.from_iterable(truths), repeated, strict=True)
    pair_numbers = np.array([pairs.setdefault(pair, len(pairs)) for pair in flat])
    items = cache(partial(split_items, convention=convention))
    by_pair = np.array(
        [
            [set_score(items(truth), items(prediction), limit) for limit in metrics.values()]
            for truth, prediction in pairs
        ]
    )
    by_human = by_pair[pair_numbers].T  # (metrics, human answers)
    starts = list(accumulate(counts[:-1], initial=0))
    scores.update(zip(metrics, np.add.reduceat(by_human, starts, axis=1) / counts, strict=True))
    if max(counts) > 1:
        best = np.maximum.reduceat(by_human, starts, axis=1)
        scores.update(zip((f"min_consensus_{name}" for name in metrics), best, strict=True))
    return scores


def commonest(answers: Sequence[str]) -> str:
    """The answer that most people gave; in a tie, the first of them."""
    return max(dict.fromkeys(answers), key=answers.count)
