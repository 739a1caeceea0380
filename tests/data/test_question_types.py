import pytest

from vqakit.data import Example, question_type
from vqakit.data.question_types import answer_type


@pytest.mark.parametrize(
    "question, expected",
    [
        ("How many chairs?", "count"),
        ("What's the colour of the sofa?", "color"),
        ("Isn't it day?", "yes/no"),
        ("what is on the desk ?", "what"),
        ("Island or mainland?", "other"),
    ],
)
def test_a_type_from_the_first_words(question, expected):
    assert question_type(Example(question, "a")) == expected
    assert question_type(Example(question, "a", question_type="own")) == "own"


@pytest.mark.parametrize(
    "answers, expected", [(("Yes",), "yes/no"), (("a", "2.5", "2.5"), "number"), (("2b",), "other")]
)
def test_a_type_from_the_commonest_answer(answers, expected):
    assert answer_type(Example("Q?", "a", answers)) == expected
