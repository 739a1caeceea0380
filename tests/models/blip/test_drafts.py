from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from vqakit.models.blip.checkpoint import find_checkpoint
from vqakit.models.blip.model import open_reader

VOCABULARY = 40


@pytest.fixture(scope="module")
def reader(tiny_folder):
    return open_reader(find_checkpoint(str(tiny_folder)), "cpu", "full")


def answers(reader, guesses, count=1):
    drafter = SimpleNamespace(guess=lambda _: [(token,) for token in guesses])
    reader = replace(reader, drafter=drafter)
    image = reader.see(Image.new("RGB", (32, 32), "red"))
    return reader.read(image, ["what is this?"]).best_answers(count)[0]


@settings(max_examples=20, deadline=None)
@given(st.sets(st.integers(0, VOCABULARY - 1)), st.integers(1, 5))
def test_guesses_never_change_the_answers(reader, guesses, count):
    texts, scores = zip(*answers(reader, guesses, count), strict=True)
    plain_texts, plain_scores = zip(*answers(reader, [], count), strict=True)
    assert texts == plain_texts
    assert scores == pytest.approx(plain_scores, abs=1e-4)


def test_with_the_right_guess_a_word_takes_one_pass(reader):
    engine = Mock(wraps=reader.engine)
    answers(replace(reader, engine=engine), range(reader.sizes.vocabulary))
    assert engine.write.call_count == 1
