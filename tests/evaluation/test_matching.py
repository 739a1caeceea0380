import pytest

from tests.evaluation.swatches import ANSWERS, ROWS, write_csv, write_json, write_vqa
from vqakit import VqaError, read_dataset, score
from vqakit.evaluation.matching import match

PREDICTED = [
    (image, question, answer) for (image, question, _), answer in zip(ROWS, ANSWERS, strict=True)
]


def matched(data, source, limit=None):
    dataset = read_dataset(data)
    found = match(dataset, source, limit or len(dataset))
    return [found[row].given for row in sorted(found)]


def results(folder, ids, answer="red"):
    return write_json(folder / "out.json", [{"question_id": n, "answer": answer} for n in ids])


@pytest.mark.parametrize("text", ["{}", "{}\n", "\ufeff{}\r\n\r\n"])
def test_lines_however_they_end(table, tmp_path, text):
    (out := tmp_path / "out.txt").write_bytes(text.format("\r\n".join(ANSWERS)).encode())
    assert matched(table, out) == ANSWERS


def test_a_blank_line_is_an_empty_answer(table, tmp_path):
    (out := tmp_path / "out.txt").write_text("\nb\n\nd\ne\n\n")
    assert matched(table, out) == ["", "b", "", "d", "e", ""]


@pytest.mark.parametrize("count", [0, 5, 7])
def test_unequal_counts_are_named(table, tmp_path, count):
    (out := tmp_path / "out.txt").write_text("x\n" * count)
    with pytest.raises(VqaError, match=rf"out.txt has {count} answers, but .* has 6 questions"):
        matched(table, out)


def test_a_limit_takes_those_answers_or_all(table):
    assert matched(table, ANSWERS, 2) == matched(table, ANSWERS[:2], 2) == ANSWERS[:2]


@pytest.mark.parametrize("name", ["{}.png", "{}", "C:\\Photos\\{}.PNG"])
def test_a_sorted_and_resaved_table(table, tmp_path, name):
    rows = [(name.format(image[:-4]), q.upper(), "x", answer) for image, q, answer in PREDICTED]
    header = ("Image Name", "Question", "Answer", "Prediction")
    out = write_csv(tmp_path / "out.csv", [header, (), *sorted(rows)], ["Run 3"], delimiter=";")
    assert matched(table, out) == ANSWERS


def test_accents_match_however_they_are_stored(tmp_path):
    table = write_csv(tmp_path / "data.csv", [("caf\xe9.jpg", "A caf\xe9?", "caf\xe9")])
    out = write_csv(tmp_path / "out.csv", [("cafe\u0301.jpg", "A cafe\u0301?", "cafe\u0301")])
    assert score(table, out)["accuracy"] == 100


def test_images_alone_tell_rows_apart_where_each_has_one_question(tmp_path):
    table = write_csv(tmp_path / "data.csv", [("img_01.jpg", "Q?", "a"), ("img_02.jpg", "Q?", "b")])
    out = write_csv(tmp_path / "out.csv", [(2, "b"), (1, "a")], ("image_id", "answer"))
    assert matched(table, out) == ["a", "b"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (PREDICTED[1:], r"does not answer \(1\):\n.*line 2"),
        ([*PREDICTED, PREDICTED[0]], "line 8: 'What colour\\?' about 'red.png' is answered once"),
        ([*PREDICTED, ("pink.png", "Q?", "x")], "line 8: .* is not in the data"),
    ],
)
def test_rows_that_do_not_fit_are_named(table, tmp_path, rows, message):
    with pytest.raises(VqaError, match=message):
        matched(table, write_csv(tmp_path / "out.csv", rows))


def test_a_sorted_file_that_cannot_be_put_back_is_refused(table, tmp_path):
    out = write_csv(tmp_path / "out.csv", sorted(r[1:] for r in PREDICTED), ("question", "answer"))
    with pytest.raises(VqaError, match="other questions"):
        matched(table, out)


def test_the_same_ids_for_other_images_are_refused(tmp_path):
    header = ("question_id", "image", "question", "answer")
    table = write_csv(tmp_path / "data.csv", [(1, "test/1.jpg", "Dented?", "no")], header)
    out = write_csv(tmp_path / "out.csv", [(1, "train/1.jpg", "Dented?", "no")], header)
    with pytest.raises(VqaError, match=r"'train/1\.jpg', where"):
        matched(table, out)


def test_row_numbers_must_be_complete(table, tmp_path):
    assert matched(table, results(tmp_path, range(1, 7))) == ["red"] * 6
    with pytest.raises(VqaError, match=r"has 3 answers, but .* has 6"):
        matched(table, results(tmp_path, range(1, 4)))


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([10, 99], "record 2: the question id '99' is unknown"),
        ([11, 10, 11], "'11' repeats record 1"),
    ],
)
def test_unknown_and_repeated_ids_are_named(tmp_path, ids, message):
    with pytest.raises(VqaError, match=message):
        matched(write_vqa(tmp_path), results(tmp_path, ids))


@pytest.mark.parametrize("extra", [{}, {"note": 1}, {"question_id": "11"}, {"question_id": 11.0}])
def test_official_results_and_their_looser_forms(tmp_path, extra):
    records = [{"question_id": 11, "answer": " 2\n"} | extra, {"question_id": 10, "answer": "No"}]
    assert matched(write_vqa(tmp_path), write_json(tmp_path / "out.json", records)) == ["No", "2"]


def test_an_answer_must_be_among_the_choices(tmp_path):
    with pytest.raises(VqaError, match="'pink' for question 10"):
        matched(write_vqa(tmp_path, ["red", "no"]), results(tmp_path, [10], "pink"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("out.json", b'[{"question_id": 1', "not valid JSON"),
        ("out.json", b"[]", "no predictions"),
        ("out.csv", b"image,reply\na,b\n", "no column called answer"),
        ("out.csv", b"answer,abstained\na,maybe\n", "line 2: 'maybe'"),
        ("out.json", b'[{"question_id": 1, "answer": "caf\xe9"}]', "not UTF-8"),
        ("out.txt", b"caf\xe9\n", "not UTF-8"),
    ],
)
def test_bad_files(table, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(VqaError, match=message):
        matched(table, tmp_path / name)
