"""The field's scores, exactly as its reference scripts compute them."""

from vqakit.metrics.conventions import spell_answer
from vqakit.metrics.questions import question_scores
from vqakit.metrics.vqa_scorer import vqa_accuracy
from vqakit.metrics.wups_scorer import accuracy, wups

__all__ = ["accuracy", "question_scores", "spell_answer", "vqa_accuracy", "wups"]
