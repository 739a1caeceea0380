"""Data sets: every format in, the same examples out."""

from vqakit.data.example import Dataset, Example
from vqakit.data.folder import folder_dataset
from vqakit.data.question_types import question_type
from vqakit.data.reader import read_dataset

__all__ = ["Dataset", "Example", "folder_dataset", "question_type", "read_dataset"]
