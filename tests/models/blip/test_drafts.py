import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vqakit.answering.search import best_answers
from vqakit.models.blip.drafts import looking_ahead

END, VOCABULARY = 0, 12


class Decoder:
    """Like the engine, it reuses its output's memory."""

    def __init__(self, seed):
        self.seed, self.passes, self.memory = seed, 0, np.empty((64, VOCABULARY))

    def __call__(self, wanted):
        self.passes += 1
        for row, prefix in zip(self.memory, wanted[0], strict=False):
            logits = 2 * np.random.default_rng([self.seed, *prefix]).normal(size=VOCABULARY)
            logits[END] += 20 * (len(prefix) > self.seed % 2)
            row[:] = logits - np.logaddexp.reduce(logits)
        return self.memory[: len(wanted[0])]


def search(next_tokens, count=1):
    return best_answers(next_tokens, str, questions=1, count=count, end=END, max_tokens=4)


@given(st.integers(0, 999), st.sets(st.integers(0, VOCABULARY - 1)), st.integers(1, 5))
def test_guesses_never_change_the_answers(seed, tokens, count):
    guesses = [(token,) for token in tokens]
    assert search(looking_ahead(Decoder(seed), guesses), count) == search(Decoder(seed), count)


def test_with_the_right_guess_a_word_takes_one_pass():
    decoder = Decoder(seed=0)
    search(looking_ahead(decoder, [(token,) for token in range(1, VOCABULARY)]))
    assert decoder.passes == 1
