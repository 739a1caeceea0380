"""The pretrained model on real photos."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageOps

import vqakit

pytestmark = pytest.mark.pretrained

QUESTIONS = [
    "What animal is this?",
    "What color are its eyes?",
    "Is it a dog?",
    "What is the animal in the middle of this picture looking at, and where is it?",
    "How many ears does it have?",
    "What breed is it?",
]


@pytest.fixture(scope="module")
def full():
    return vqakit.load(device="cpu", precision="full")


@pytest.fixture(scope="module")
def coffee(photo):
    return photo.with_name("coffee.jpg")


def test_plain_questions_get_the_right_answers(blip, photo, coffee):
    assert [each.text for each in blip.ask(photo, QUESTIONS[:3])] == ["cat", "green", "no"]
    assert blip.ask(coffee, "What is in the cup?").text == "coffee"


def test_the_fast_engine_is_close_to_float32(blip, full, photo):
    for exact in full.ask(photo, QUESTIONS):
        ranked = blip.ask(photo, exact.question, top_k=5).ranked
        chances = {each.text: each.confidence for each in ranked}
        assert chances[exact.text] == pytest.approx(exact.confidence, abs=0.08)


def test_an_answer_depends_on_neither_top_k_nor_its_neighbours(blip, photo):
    alone = [blip.ask(photo, question) for question in QUESTIONS]
    for top_k in (1, 7):
        together = blip.ask(photo, QUESTIONS[::-1], top_k=top_k)[::-1]
        assert [each.text for each in together] == [each.text for each in alone]
        for answer, single in zip(together, alone, strict=True):
            assert answer.confidence == single.confidence
            chances = [each.confidence for each in answer.ranked]
            assert chances == sorted(chances, reverse=True)
            assert len({each.text for each in answer.ranked}) == top_k


def test_choices_are_scored_as_whole_answers(blip, coffee):
    question = "What is in the cup?"
    free = blip.ask(coffee, question, top_k=4).ranked
    chosen = blip.ask(coffee, question, top_k=4, choices=[each.text for each in free][::-1]).ranked
    total = sum(each.confidence for each in free)
    assert [each.text for each in chosen] == [each.text for each in free]
    assert [each.confidence for each in chosen] == pytest.approx(
        [each.confidence / total for each in free], abs=1e-3
    )


def test_among_many_choices_the_answer_keeps_the_users_spelling(blip, photo):
    choices = [f"thing {number}" for number in range(150)] + ["Cat"]
    assert blip.ask(photo, QUESTIONS[0], choices=choices).text == "Cat"


def test_threads_get_what_one_thread_gets(blip, photo, coffee):
    work = [(image, question) for image in (photo, coffee) for question in QUESTIONS]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda asked: blip.ask(*asked, top_k=2), work))
    assert together == [blip.ask(*asked, top_k=2) for asked in work]


@pytest.mark.parametrize("engine", ["blip", "full"])
def test_the_heat_follows_the_object_asked_about(engine, request, photo, coffee):
    model = request.getfixturevalue(engine)
    wide = Image.new("RGB", (1200, 400), "lightgrey")
    wide.paste(ImageOps.fit(Image.open(photo), (300, 300)), (30, 50))
    wide.paste(ImageOps.fit(Image.open(coffee), (300, 300)), (870, 50))

    def peak(picture, question):
        (heat,) = model.explain(picture, question).heat_maps
        assert heat.max() == 1
        return (np.unravel_index(heat.argmax(), heat.shape)[1] + 0.5) / heat.shape[1]

    for question, place in (("What color is the cat?", 0.15), ("What is in the cup?", 0.85)):
        assert peak(wide, question) == pytest.approx(place, abs=0.125)
        assert peak(ImageOps.mirror(wide), question) == pytest.approx(1 - place, abs=0.125)
