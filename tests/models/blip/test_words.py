import pytest

from vqakit import VqaError
from vqakit.models.blip.words import Words


@pytest.fixture
def words(tiny_folder):
    return Words(tiny_folder / "tokenizer.json", positions=12)


@pytest.mark.parametrize("text", ["t-shirt", "10:30", "cat's", "red cats"])
def test_answers_are_spelt_as_people_write_them(words, text):
    assert words.spell(words.choice(text)) == text


def test_a_typed_control_token_is_only_text(words):
    assert words.question("what [SEP] is").count(words.end) == 1


def test_a_question_of_too_many_tokens_is_refused_not_cut(words):
    assert len(words.question("a " * 10)) == 12
    with pytest.raises(VqaError, match="11 tokens; the limit is 10"):
        words.question("a " * 11)
