import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vqakit.answering.search import best_answers

END, WORDS, LONGEST = 0, 4, 3


def next_token(seed, prefix):
    logits = np.random.default_rng([seed, len(prefix), *prefix]).normal(0, 2, WORDS + 1)
    return logits - np.logaddexp.reduce(logits)


def search(seeds, count, table=next_token):
    def next_tokens(wanted):
        return np.array([table(seeds[n], p) for n, prefixes in wanted.items() for p in prefixes])

    return best_answers(
        next_tokens, str, questions=len(seeds), count=count, end=END, max_tokens=LONGEST
    )


def every_answer(seed):
    scores = {}
    for length in range(1, LONGEST + 1):
        for answer in itertools.product(range(1, WORDS + 1), repeat=length):
            steps = enumerate((*answer, END))
            scores[str(answer)] = sum(next_token(seed, answer[:n])[token] for n, token in steps)
    return sorted(scores.items(), key=lambda item: -item[1])


@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=3), st.integers(1, 8))
def test_search_finds_what_trying_everything_finds(seeds, count):
    for seed, found in zip(seeds, search(seeds, count), strict=True):
        texts, scores = zip(*every_answer(seed)[:count], strict=True)
        assert [each.text for each in found] == list(texts)
        assert [each.log_probability for each in found] == pytest.approx(scores)


def test_the_likeliest_first_word_need_not_start_the_best_answer():
    chances = {(): [0, 0.6, 0.4, 0, 0], (1,): [0.3, 0, 0, 0.35, 0.35]}

    def table(_, prefix):
        return np.log(np.array(chances.get(prefix, [1, 0, 0, 0, 0])) + 1e-12)

    [[best]] = search([0], 1, table)
    assert (best.text, np.exp(best.log_probability)) == ("(2,)", pytest.approx(0.4))
