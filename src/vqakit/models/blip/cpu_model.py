"""BLIP on the engine for CPUs, where the decoder's pass costs little more for a full batch."""

from collections.abc import Sequence
from itertools import batched, groupby
from operator import itemgetter

from vqakit.answering import Candidate, Seen
from vqakit.answering.across_images import AcrossSeen, Asked
from vqakit.models.blip.model import BlipModel
from vqakit.models.blip.reading import JointReading, SeenImage


class CpuBlipModel(BlipModel, AcrossSeen[SeenImage]):
    def _best_answers_across(
        self, pictures: Sequence[Seen[SeenImage]], asked: Sequence[Asked], count: int
    ) -> list[list[Candidate]]:
        found: dict[Asked, list[Candidate]] = {}
        for batch in batched(sorted(set(asked)), self.batch_size, strict=False):
            groups = [
                (self.see(pictures[number]).encoding, [question for _, question in pairs])
                for number, pairs in groupby(batch, itemgetter(0))
            ]
            answers = JointReading(self._reader, groups).best_answers(count)
            found.update(zip(batch, answers, strict=True))
        return [found[pair] for pair in asked]
