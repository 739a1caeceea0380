"""Training: one loop, one feature cache and one kind of run folder, whatever the model."""

from vqakit.training.classic import train
from vqakit.training.teaching import teach

__all__ = ["teach", "train"]
