"""transformers' BLIP, as on its model card, behind vqakit's server."""

import logging

import vqakit
from benchmarks.blip_peers import Transformers
from vqakit.answering import Candidate


class Peer(vqakit.Model):
    def __init__(self):
        super().__init__("transformers")
        self._blip = Transformers()

    def _encode(self, picture):
        return picture  # `generate` encodes it, for every question

    def _best_answers(self, picture, questions, count):
        return [[Candidate(self._blip.ask(picture, question), 0.0)] for question in questions]

    def _score_choices(self, *_):
        raise vqakit.VqaError("The peer takes no choices.")

    def _heat_maps(self, *_):
        raise vqakit.VqaError("The peer has no heat maps.")


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("vqakit").setLevel(logging.INFO)
    vqakit.serve(Peer(), port=0, blip=False, page=False)
