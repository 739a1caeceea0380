"""What every model shares: seeing, asking, choices, confidence, abstention and caching."""

from vqakit.answering.answer import Alternative, Answer, Explanation
from vqakit.answering.model import Candidate, Model, Seen

__all__ = ["Alternative", "Answer", "Candidate", "Explanation", "Model", "Seen"]
