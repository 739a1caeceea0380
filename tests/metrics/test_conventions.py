import pytest
from hypothesis import given
from hypothesis import strategies as st

from vqakit.metrics import spell_answer


@pytest.mark.parametrize(
    ("answer", "spelt"),
    [
        ("living room", "living_room"),
        ("Two", "2"),
        ("twenty - two", "22"),
        ("thirty", "30"),
        ("black and white", "black, white"),
        ("red, white, and blue", "red, white, blue"),
        ("t-shirt", "t_shirt"),
        ("a candle stand", "candle_stand"),
        ("salt_and_pepper, 2", "salt_and_pepper, 2"),
    ],
)
def test_daquar_spelling(answer, spelt):
    assert spell_answer(answer, "daquar") == spelt


def test_daquars_own_answers_stay_as_they_are(daquar):
    answers = (daquar / "qa.894.raw.train.format_triple").read_text().splitlines()[1::3]
    assert [spell_answer(answer, "daquar") for answer in answers] == answers


@given(st.text())
def test_spelling_twice_changes_nothing_and_other_data_has_none(answer):
    spelt = spell_answer(answer, "daquar")
    assert spell_answer(spelt, "daquar") == spelt
    assert spell_answer(answer, "table") == spell_answer(answer, "vqa") == answer
