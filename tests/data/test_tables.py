import gc
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.data.samples import HEADER, ROWS, read_rows, touch, write, write_table, write_workbook
from vqakit import VqaError, read_dataset

SUFFIXES = [".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".parquet"]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
COLUMNS = {name: [record[name] for record in RECORDS] for name in HEADER}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_gives_the_answers_as_typed(tmp_path, suffix):
    path = write_table(tmp_path / f"t{suffix}")
    assert read_rows(path) == ROWS
    assert read_rows(path, limit=2) == ROWS[:2]
    assert read_rows(tmp_path) == ROWS


typed = st.text("aZé0 7,;|.'\"\\=-\n猫", min_size=1, max_size=12).map(str.strip).filter(bool)


@given(
    rows=st.lists(st.lists(typed, min_size=3, max_size=3), min_size=1, max_size=4),
    suffix=st.sampled_from([".csv", ".tsv", ".json", ".jsonl", ".parquet"]),
)
def test_any_text_comes_back_unchanged(tmp_path_factory, rows, suffix):
    assert read_rows(write_table(tmp_path_factory.mktemp("any") / f"t{suffix}", rows)) == rows


@given(content=st.text('ia,;"\n{}[]:1\0', max_size=40), suffix=st.sampled_from(SUFFIXES))
def test_nonsense_is_read_or_refused_but_never_crashes(tmp_path_factory, content, suffix):
    path = write(tmp_path_factory.mktemp("junk") / f"t{suffix}", f"image,question\n{content}")
    try:
        assert all(example.question and example.image_name for example in read_dataset(path))
    except VqaError as error:
        assert str(path) in str(error)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffimage,question,answer\r\na.jpg,Code?,007\r\n",
        "image,question,answer\ra.jpg,Code?,007",
        "image;question;answer\na.jpg;Code?;007\n;;\n",
        "sep=;\nimage;question;answer\na.jpg;Code?;007\n",
        "Survey, March, site 2, final\n\nANSWER, Image Name ,Question\n\n007, a.jpg, Code?\n",
        "file_name|question_text|Ground Truth\na.jpg|Code?|007\n",
        "Photo File Name,Q,A\na.jpg,Code?,007\n",
        ",image_id,question,label\n0,a.jpg,Code?,007\n",
        "image,question,answer,,\na.jpg,Code?,007,,\nimage,question,answer\n",
    ],
)
def test_a_csv_as_people_save_it(tmp_path, text):
    assert read_rows(write(tmp_path / "t.CSV", text)) == [["a.jpg", "Code?", "007"]]


@pytest.mark.parametrize("suffix", [".json", ".jsonl"])
@pytest.mark.parametrize(
    "text", [json.dumps(RECORDS, indent=2), "\n".join(map(json.dumps, RECORDS))]
)
def test_json_and_json_lines_under_either_suffix(tmp_path, text, suffix):
    assert read_rows(write(tmp_path / f"t{suffix}", text)) == ROWS


@pytest.mark.parametrize(
    "document",
    [
        {"version": 1, "data": RECORDS},
        COLUMNS,
        {name: dict(enumerate(cells)) for name, cells in COLUMNS.items()},
        {f"q{number}": record for number, record in enumerate(RECORDS)},
    ],
)
def test_the_usual_json_layouts(tmp_path, document):
    assert read_rows(write(tmp_path / "t.json", json.dumps(document))) == ROWS


def test_json_numbers_keep_their_spelling(tmp_path):
    lines = [f'{{"image": 7, "question": "Q?", "answer": {a}}}' for a in ("2.50", "0", "NaN")]
    found = read_rows(write(tmp_path / "t.jsonl", "\n".join(lines)))
    assert found == [["7", "Q?", "2.50"], ["7", "Q?", "0"], ["7", "Q?"]]


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    cells = [(7, "000"), (2.0, "General"), (0.5, "0%"), (2.5, "0.00"), (True, "General")]
    book = openpyxl.Workbook()
    book.active.append(["Notes on the survey"])
    sheet = book.create_sheet("Questions")
    for row in (["Site 2"], [], HEADER):
        sheet.append(row)
    for value, number_format in cells:
        sheet.append([42, "Q?", value])
        sheet.cell(sheet.max_row, 3).number_format = number_format
    book.save(tmp_path / "t.xlsx")
    dataset = read_dataset(tmp_path / "t.xlsx")
    assert [e.answers[0] for e in dataset] == ["007", "2", "50%", "2.50", "TRUE"]
    assert dataset[0].image_name == "42"
    assert dataset[0].place.endswith("sheet 'Questions', row 4")


def test_sheets_are_splits(tmp_path):
    sheets = {"Train": [HEADER, ROWS[0]], "Test": [HEADER, ROWS[1]]}
    path = write_workbook(tmp_path / "t.xlsx", sheets)
    assert (read_rows(path, learning=True), read_rows(path)) == ([ROWS[0]], [ROWS[1]])


def test_other_columns_are_named_and_the_rest_carried(tmp_path):
    path = write(tmp_path / "t.csv", "Foto,Frage,Antwort,answer,Ort\na.jpg,Was?,Hut,old,Köln\n")
    with pytest.raises(VqaError, match=r"'Foto'.*--columns image=NAME,question=NAME"):
        read_dataset(path)
    dataset = read_dataset(path, columns="image=foto, question=Frage,answer=Antwort")
    assert dataset[0].answers == ("Hut",)
    assert dataset[0].extras == {"answer": "old", "Ort": "Köln"}
    assert dataset.extra_columns == ("answer", "Ort")


@pytest.mark.parametrize(
    "columns, message", [("Foto", "Write --columns like"), ({"answer": "X"}, "no 'X' column")]
)
def test_bad_column_names(tmp_path, columns, message):
    with pytest.raises(VqaError, match=message):
        read_dataset(write_table(tmp_path / "t.csv"), columns=columns)


@pytest.mark.parametrize(
    "name, header, cells",
    [
        ("t.json", ["answers"], [["red", "pink"]]),
        ("t.parquet", ["answers"], [[{"answer": "red"}, {"answer": "pink"}]]),
        ("t.csv", ["answers"], ["['red', 'pink']"]),
        ("t.csv", ["Answer 1", "Answer 2", "Answer 3"], ["red", "pink", ""]),
    ],
)
def test_several_human_answers(tmp_path, name, header, cells):
    path = write_table(tmp_path / name, [["a.jpg", "Color?", *cells]], [*HEADER[:2], *header])
    assert read_dataset(path)[0].answers == ("red", "pink")


def test_an_answer_must_be_the_text_of_a_choice(tmp_path):
    header = [*HEADER, "choices"]
    good = write_table(tmp_path / "a.json", [["a.jpg", "Pet?", "Cat", ["cat", "dog"]]], header)
    assert read_dataset(good)[0].choices == ("cat", "dog")
    bad = write_table(tmp_path / "b.json", [["a.jpg", "Pet?", "A", ["cat", "dog"]]], header)
    with pytest.raises(VqaError, match="record 1: The answer 'A' is not the text"):
        read_dataset(bad)


@pytest.mark.parametrize("ids, found", [(["1", "02"], [1, "02"]), (["1", "1"], [None, None])])
def test_ids_count_only_when_they_tell_rows_apart(tmp_path, ids, found):
    rows = [[*row, id_] for row, id_ in zip(ROWS, ids, strict=False)]
    path = write_table(tmp_path / "t.csv", rows, [*HEADER, "Question ID"])
    assert [example.question_id for example in read_dataset(path)] == found


FAULTY = """image,question,answer
a.jpg,"Two
lines?",yes
a.jpg,,yes
,Who?,me
a.jpg,Red, or blue?,red
a.jpg,Unanswered?,
gone.jpg,Where?,here
"""


def test_every_fault_is_named_at_once(tmp_path):
    touch(tmp_path, "a.jpg")
    with pytest.raises(VqaError) as caught:
        read_dataset(write(tmp_path / "t.csv", FAULTY))
    for fault in (
        "t.csv, line 4: The question is empty",
        "t.csv, line 5: No image",
        "t.csv, line 6: more cells",
        "t.csv, line 7: 'Unanswered?'",
        "t.csv, line 8: 'gone.jpg' is missing",
    ):
        assert fault in str(caught.value)


def test_data_without_any_pictures_is_not_told_that_they_are_missing(tmp_path):
    with pytest.raises(VqaError, match="Bad rows") as caught:
        read_dataset(write(tmp_path / "t.csv", FAULTY))
    assert "missing" not in str(caught.value)


def test_missing_answers_and_images_are_named_together_before_learning(tmp_path):
    touch(tmp_path, "a.jpg")
    path = write(tmp_path / "t.csv", "image,question,answer\na.jpg,Q?,\ngone.jpg,Q?,no\n")
    assert len(read_dataset(path)) == 2
    with pytest.raises(VqaError, match=r"(?s)line 2: 'Q\?'.*line 3: 'gone.jpg' is missing"):
        read_dataset(path, learning=True)


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("t.csv", "", "no header and no rows"),
        ("t.csv", "image,question\n", "no questions"),
        ("t.csv", "image,question\na.jpg,Café?".encode("cp1252"), "not UTF-8"),
        ("t.csv", 'image,question\na.jpg,"Open\nb.jpg,Next?\n', "line 2: .*double quote"),
        ("t.csv", "image,question,Question\na.jpg,A?,B?\n", "2 columns called"),
        ("t.csv", f"image,question\na.jpg,{'x' * 501}", "line 2: .*the limit is 500"),
        ("t.json", '[{"image": "a.jpg",\n"question": }]', "line 2: not valid JSON"),
        ("t.json", "[" * 100_000, "nested too deeply"),
        ("t.jsonl", "{'image': 'a.jpg'}\n", "line 1: not valid JSON"),
        ("t.xlsx", "image,question\n", r"not an \.xlsx workbook"),
        ("t.parquet", "image,question\n", "not a Parquet file"),
        ("t.ods", "x", r"Save it as \.csv or \.xlsx"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, name, content, message):
    with pytest.raises(VqaError, match=message):
        read_dataset(write(tmp_path / name, content))
    assert gc.isenabled()


def test_the_input_is_never_an_output(tmp_path):
    write_table(tmp_path / "test.csv")
    other_split = write_table(tmp_path / "train.csv")
    with pytest.raises(VqaError, match="part of the input"):
        read_dataset(tmp_path).check_output(other_split)
