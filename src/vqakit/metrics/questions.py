"""Every metric that applies to a list of questions, question by question."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from vqakit.errors import VqaError
from vqakit.metrics.conventions import Convention, split_items
from vqakit.metrics.groups import Answers, Floats
from vqakit.metrics.vqa_scorer import vqa_accuracies
from vqakit.metrics.wups_scorer import EXACT, check_threshold, set_scores

STANDARD_THRESHOLDS = (0.9, 0.0)
VQA_ANSWERS = 10


def question_scores(
    truths: Sequence[Sequence[str]],
    predictions: Sequence[str],
    convention: Convention = "daquar",
    thresholds: Iterable[float] = STANDARD_THRESHOLDS,
) -> dict[str, Floats]:
    """Each question's scores from 0 to 1, given its human answers and the prediction.

    The keys are `accuracy` and one such as `wups_0_9` per threshold. Against several human answers
    these are the average consensus, and `min_consensus_accuracy` and so on are added. VQA data has
    `vqa_accuracy` for that purpose, and there the other scores are against the commonest answer.
    """
    if len(truths) != len(predictions):
        raise VqaError(f"There are {len(truths):,} questions but {len(predictions):,} predictions.")
    if not truths or not all(truths) or isinstance(truths[0], str):
        raise VqaError("Scoring needs at least one question, and a list of answers for each.")
    return scores_of(Answers.of(truths, predictions), convention, thresholds)


def scores_of(
    answers: Answers, convention: Convention, thresholds: Iterable[float]
) -> dict[str, Floats]:
    """`question_scores` of answers that are numbered already."""
    metrics = {"accuracy": float(EXACT)}
    for threshold in thresholds:
        check_threshold(threshold)
        metrics[f"wups_{float(threshold)}".replace(".", "_")] = threshold

    scores = {}
    if convention == "vqa" or (answers.counts == VQA_ANSWERS).all():
        scores["vqa_accuracy"] = vqa_accuracies(answers)
    if convention == "vqa":
        answers = answers.only_the_commonest()

    by_human = _scores_by_human(answers, convention, list(metrics.values()))
    means = np.add.reduceat(by_human, answers.starts, axis=1) / answers.counts
    scores.update(zip(metrics, means, strict=True))
    if answers.counts.max() > 1:
        best = np.maximum.reduceat(by_human, answers.starts, axis=1)
        scores.update(zip((f"min_consensus_{name}" for name in metrics), best, strict=True))
    return scores


def _scores_by_human(answers: Answers, convention: Convention, thresholds: list[float]) -> Floats:
    """(thresholds, human answers). Answers repeat a great deal, so each pair is scored once."""
    size = len(answers.texts)
    pairs, uses = np.unique_inverse(answers.human * size + answers.predicted.repeat(answers.counts))
    items = cache(lambda number: split_items(answers.texts[number], convention))
    by_pair = [
        set_scores(items(pair // size), items(pair % size), thresholds) for pair in pairs.tolist()
    ]
    return np.array(by_pair, np.float64)[uses].T


def commonest(answers: Sequence[str]) -> str:
    """The answer that most people gave; in a tie, the first of them."""
    return max(dict.fromkeys(answers), key=answers.count)
