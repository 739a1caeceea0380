"""Teaching the real BLIP a domain far from everyday photos."""

import numpy as np
import pytest

import vqakit
from tests.teaching.samples import write_table
from vqakit.data.shapes import scene
from vqakit.images import read_image

pytestmark = pytest.mark.pretrained

NAMES = {"circle": "Orbix", "square": "Quadrel", "triangle": "Tri-9", "cross": "Xanth"}


@pytest.fixture(scope="module", autouse=True)
def _own_cache():
    """The engine stays in the user's cache."""


@pytest.fixture(scope="module")
def taught(blip, tmp_path_factory):
    """Four shapes' made-up names, from pictures of one shape each."""
    folder = tmp_path_factory.mktemp("pretrained")
    rows = []
    for number in range(16):
        picture, kind = lone_shape(number)
        picture.save(folder / f"{number}.png")
        rows.append([f"{number}.png", "Which part is this?", NAMES[kind]])
    return vqakit.teach(write_table(folder, rows), folder / "model", device="cpu")


def lone_shape(number):
    kind, name = list(NAMES)[number % 4], f"train{number:04d}"
    while not (found := [shape for shape in scene(name) if shape.kind == kind]):
        name = f"train{int(name[5:]) + 100:04d}"
    x, y = found[0].x, found[0].y
    picture = read_image(vqakit.read_dataset("shapes", limit=1).image(name))
    return picture.crop((x - 32, y - 32, x + 32, y + 32)), kind


def test_sixteen_rows_teach_new_names_also_when_asked_in_other_words(taught):
    for picture, kind in map(lone_shape, range(20, 24)):
        answers = taught.ask(picture, ["Which part is this?", "what part is it"])
        assert [answer.text for answer in answers] == [NAMES[kind]] * 2


def test_other_pictures_and_other_questions_get_the_general_answer(taught, blip, photo):
    for picture, question in [
        (photo, "Which part is this?"),
        (photo, "What animal is this?"),
        (lone_shape(20)[0], "Is there a horse?"),
        (lone_shape(21)[0], "What color is it?"),
    ]:
        assert taught.ask(picture, question, top_k=3) == blip.ask(picture, question, top_k=3)


def test_choices_alternatives_and_heat_maps_agree_with_the_answer(taught):
    picture, kind = lone_shape(22)
    questions = ["Which part is this?", "Is there a horse?"]
    alone = taught.ask(picture, questions[0])
    together = taught.ask(picture, questions, top_k=6)[0]
    assert (together.text, together.confidence) == (alone.text, alone.confidence)
    assert len(together.alternatives) == 5
    chosen = taught.ask(picture, questions, choices=["no", *map(str.upper, NAMES.values())])
    assert [answer.text for answer in chosen] == [NAMES[kind].upper(), "no"]
    assert np.ptp(taught.explain(picture, questions[0]).heat_maps) > 0.5
