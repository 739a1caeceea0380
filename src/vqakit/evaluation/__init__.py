"""Answer whole data sets, and score the answers."""

from vqakit.evaluation.predicting import Outcome, predict
from vqakit.evaluation.scoring import evaluate, score

__all__ = ["Outcome", "evaluate", "predict", "score"]
