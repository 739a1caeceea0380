import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vqakit.models.chat.search import Style, find_answers, score_choice

END = 0


def spell(tokens):
    return "".join(" abc"[token] for token in tokens)


def random_model(seed, longest=3):
    def next_token(prefix):
        logits = 2 * np.random.default_rng([seed, len(prefix), *prefix]).normal(size=4)
        logits[END] += 50 * (len(prefix) >= longest)
        return (logits - np.logaddexp.reduce(logits)).astype(np.float32)

    return next_token


def score(model, tokens):
    return sum(float(model(tokens[:n])[token]) for n, token in enumerate((*tokens, END)))


@given(st.integers(0, 10_000))
def test_with_patience_the_likeliest_answers_are_found(seed):
    model = random_model(seed)
    every = [t for n in (1, 2, 3) for t in itertools.product((1, 2, 3), repeat=n)]
    expected = sorted(every, key=lambda tokens: -score(model, tokens))[:3]
    found = find_answers(model, spell, {END}, Style(8, patience=100), 3)
    assert [each.text for each in found] == list(map(spell, expected))
    assert found[0].log_probability == pytest.approx(score(model, expected[0]))


@given(st.integers(0, 10_000), st.integers(0, 6), st.integers(2, 100))
def test_the_answer_never_depends_on_the_count_nor_trails_an_alternative(seed, patience, count):
    model, style = random_model(seed, longest=6), Style(8, patience)
    found = find_answers(model, spell, {END}, style, count)
    assert found[:1] == find_answers(model, spell, {END}, style, 1)
    assert found == sorted(found, key=lambda each: -each.log_probability)
    assert len({each.text for each in found}) == len(found) <= count


def test_an_endless_answer_is_cut_off_and_gets_no_alternatives():
    calls = []

    def babble(prefix):
        calls.append(prefix)
        return np.log(np.array([0.01, 0.9, 0.05, 0.04], np.float32))

    (answer,) = find_answers(babble, spell, {END}, Style(40, patience=0), 5)
    assert answer.text == "a" * 40 + " …"
    assert len(calls) == 40


def test_a_choice_counts_all_its_spellings():
    def model(prefix):
        return np.log(np.array([0.5, 0.3, 0.15, 0.05], np.float32))

    both = score_choice(model, [(1,), (2, 3)], {END})
    assert math.exp(both) == pytest.approx(0.3 * 0.5 + 0.15 * 0.05 * 0.5)
    assert score_choice(model, [], {END}) == -math.inf
