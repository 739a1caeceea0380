import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from tests.evaluation.swatches import SwatchModel
from vqakit import VqaError
from vqakit.answering.model import CACHED_IMAGES

RED = Image.new("RGB", (8, 8), "red")


@pytest.fixture
def model():
    return SwatchModel()


def test_one_question_gives_an_answer_and_a_list_gives_a_list(model):
    answer = model.ask(RED, "Colour?", top_k=2)
    assert (answer.text, answer.confidence, answer.abstained) == ("red", pytest.approx(0.9), False)
    assert [other.text for other in answer.alternatives] == ["grey"]
    questions = [f"Say {'x' * (40 - n)}" for n in range(40)] + ["Say x"]
    assert [each.text for each in model.ask(RED, questions)] == [q[4:] for q in questions]
    assert model.ask(RED, []) == []


def test_an_unsure_answer_abstains_and_keeps_its_guess(model):
    sure, unsure = model.ask(RED, ["Colour?", "Say maybe"], min_confidence=0.5)
    assert (sure.abstained, unsure.abstained, unsure.text) == (False, True, "maybe")


def test_choices_share_all_the_confidence_whatever_their_order(model):
    first = model.ask(RED, "Colour?", choices=["blue", "red", "green", "Blue"], top_k=9)
    assert first == model.ask(RED, "Colour?", choices=["Blue", "green", "blue", "red"], top_k=9)
    assert [each.text for each in first.ranked] == ["red", "blue", "green"]
    assert sum(each.confidence for each in first.ranked) == pytest.approx(1)


def test_images_are_known_by_content_not_by_name(model, tmp_path):
    first, second = tmp_path / "a.png", tmp_path / "b.png"
    RED.save(first)
    RED.save(second)
    for source in (first, str(second), first.read_bytes()):
        model.ask(source, "Colour?")
    assert model.seen == ["red"]
    Image.new("RGB", (8, 8), "blue").save(first)
    assert model.ask(first, "Colour?").text == "blue"


def test_an_array_changed_in_place_is_seen_again(model):
    pixels = np.array(RED)
    assert model.ask(pixels, "Colour?").text == "red"
    pixels[:] = (0, 255, 0)
    assert model.ask(pixels, "Colour?").text == "green"


def test_the_cache_is_bounded_but_what_is_held_stays_valid(model):
    held = model.see(RED)
    for size in range(1, CACHED_IMAGES + 1):
        model.see(Image.new("RGB", (size, 1), "blue"))
    assert model.ask(held, "Colour?").text == "red"
    assert model.seen.count("red") == 1
    model.see(RED)
    assert model.seen.count("red") == 2


def test_threads_that_see_one_image_together_encode_it_once(model):
    together = threading.Barrier(6)

    def ask(_):
        together.wait()
        return model.ask(RED, "Colour?").text

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(ask, range(6))) == ["red"] * 6
    assert model.seen == ["red"]


def test_what_another_model_saw_is_refused(model):
    with pytest.raises(VqaError, match="another model"):
        model.ask(SwatchModel().see(RED), "Colour?")


@pytest.mark.parametrize(
    ("question", "options", "message"),
    [
        (" \t", {}, "empty"),
        ("\u200b", {}, "empty"),
        ("x" * 501, {}, "limit is 500"),
        (["Fine?", None], {}, "must be text"),
        ("\udcff?", {}, "not valid Unicode"),
        ("Colour?", {"top_k": 0}, "top-k"),
        ("Colour?", {"min_confidence": 60}, "from 0 to 1"),
        ("Colour?", {"min_confidence": float("nan")}, "from 0 to 1"),
        ("Colour?", {"choices": "red"}, "a list"),
        ("Colour?", {"choices": []}, "from 1 to"),
        ("Colour?", {"choices": ["red", ""]}, "choice is empty"),
    ],
)
def test_bad_requests_are_refused_before_any_work(model, question, options, message):
    with pytest.raises(VqaError, match=message):
        model.ask(RED, question, **options)
    assert model.seen == []
