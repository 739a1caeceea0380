import pytest

from vqakit import VqaError, read_dataset
from vqakit.models.classic.architecture import Architecture
from vqakit.models.classic.text import Text, split_question
from vqakit.models.classic.word_vectors import read_word_vectors


@pytest.mark.parametrize(
    ("tokenizer", "convention", "words"),
    [
        ("words", "table", ["what", "s", "on", "the", "t", "shirt"]),
        ("kraino", "daquar", ["what's", "on", "the", "t-shirt", "?"]),
        ("kraino", "vqa", ["what's", "on", "the", "t-shirt"]),
        ("san", "vqa", ["what", "'", "s", "on", "the", "t", "-", "shirt", "?"]),
    ],
)
def test_tokenizers(tokenizer, convention, words):
    assert split_question("What's on the T-shirt?", tokenizer, convention) == words


def test_chinese_is_split_into_characters():
    assert split_question("这是什么", "words", "table") == list("这是什么")


@pytest.mark.parametrize(
    ("tokenizer", "padding", "rows"),
    [("kraino", "left", [[0, 4, 3], [6, 1, 3]]), ("san", "right", [[4, 0, 0], [4, 5, 6]])],
)
def test_padding_and_cutting(tokenizer, padding, rows):
    settings = Architecture(tokenizer=tokenizer, padding=padding, max_question_words=3)
    text = Text.learn(settings, "vqa", ["a b c"], {"yes": 1})
    assert text.pad_questions([*map(text.encode_question, ["a", "a b c new"])]).tolist() == rows


def test_daquar_s_lists_are_sets_and_its_spelling_is_understood():
    text = Text.learn(Architecture(), "daquar", [], {"lamp, tv_stand": 2, "tv_stand, lamp": 1})
    assert text.answers.entries == ["<pad>", "<unk>", "<eoa>", "<eoq>", "lamp, tv_stand"]
    assert text.encode_choice("a TV stand and a lamp") == (4,)
    assert text.encode_choice("lamp") is None


def test_kraino_s_vocabulary_of_daquar_has_880_entries(daquar):
    questions = [example.question for example in read_dataset(daquar, split="train")]
    assert len(Text.learn(Architecture(tokenizer="kraino"), "daquar", questions, {}).words) == 880


@pytest.mark.parametrize(
    "content",
    ["cat 1 2\nDog 3 4\n", "2 2\nCat 9 9 \ncat 1 2 \ndog 3 4 \n", "\ufeffcat\t1 2\r\n\r\ndog 3 4"],
)
def test_glove_and_word2vec_files(tmp_path, content):
    path = tmp_path / "vectors.txt"
    path.write_text(content, "utf-8", newline="")
    assert read_word_vectors(path, ["dog", "emu", "cat"]).tolist() == [[3, 4], [0, 0], [1, 2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [("cat 1 2\ndog 3", "line 2"), ("cat 1 x", "line 1"), ("emu 1 2", "none of"), ("", "none of")],
)
def test_wrong_word_vectors_are_refused(tmp_path, content, message):
    (tmp_path / "vectors.txt").write_text(content)
    with pytest.raises(VqaError, match=message):
        read_word_vectors(tmp_path / "vectors.txt", ["cat", "dog"])
