import pytest

from tests.data.samples import HEADER, ROWS, read_rows, touch, write, write_table
from vqakit import VqaError, read_dataset


def test_the_default_is_train_for_learning_and_else_the_last_with_answers(tmp_path):
    write_table(tmp_path / "data_train.csv", ROWS[:1])
    write_table(tmp_path / "validation.jsonl", ROWS[1:2])
    write_table(tmp_path / "test.csv", [[*ROWS[2][:2], ""]])
    assert read_rows(tmp_path, learning=True) == ROWS[:1]
    assert read_rows(tmp_path) == read_rows(tmp_path, split="Valid") == ROWS[1:2]
    assert not read_dataset(tmp_path, split="test").has_answers


def test_a_test_split_is_never_learnt_from_unasked(tmp_path):
    path = write_table(tmp_path / "test.csv")
    with pytest.raises(VqaError, match="--split"):
        read_dataset(tmp_path, learning=True)
    assert read_rows(path, learning=True) == ROWS


def test_a_split_column(tmp_path):
    splits = ["Train", "train", "TEST", "test"]
    rows = [[*row, split] for row, split in zip(ROWS, splits, strict=True)]
    path = write_table(tmp_path / "t.csv", rows, [*HEADER, "Split"])
    assert read_rows(path, learning=True) == ROWS[:2]
    assert read_rows(path, limit=1) == ROWS[2:3]
    assert read_rows(path, split="all") == ROWS
    with pytest.raises(VqaError, match=r"no split 'val'. It has: train, test, all"):
        read_dataset(path, split="val")


def test_a_split_that_is_all_bad_rows_names_the_rows(tmp_path):
    path = write(tmp_path / "t.csv", "image,question,split\na.jpg,Q?,train\nb.jpg,,test\n")
    with pytest.raises(VqaError, match="line 3: The question is empty"):
        read_dataset(path, split="test")


@pytest.mark.parametrize("by_column", [False, True])
def test_each_split_finds_its_own_folder_of_pictures(tmp_path, by_column):
    train, val = touch(tmp_path, "train/1.jpg", "Validation/1.jpg")
    rows = [["1.jpg", "Q?", "a", split] for split in ("train", "validation")]
    if by_column:
        write_table(tmp_path / "data.csv", rows, [*HEADER, "split"])
    else:
        for row in rows:
            write_table(tmp_path / f"{row[3]}.csv", [row[:3]])
    assert read_dataset(tmp_path, learning=True).image("1.jpg") == train
    assert read_dataset(tmp_path).image("1.jpg") == val


def test_a_hugging_face_image_folder(tmp_path):
    for split in ("train", "test"):
        touch(tmp_path / split, "1.jpg")
        header = ["file_name", "question", "answer"]
        write_table(tmp_path / split / "metadata.jsonl", [["1.jpg", "Q?", split]], header)
    dataset = read_dataset(tmp_path)
    assert (dataset[0].answers, dataset.image("1.jpg")) == (("test",), tmp_path / "test/1.jpg")


def test_other_files_in_the_folder_are_passed_over(tmp_path):
    write_table(tmp_path / "test.csv")
    write_table(tmp_path / "test_predictions.csv", ROWS[:1])
    write(tmp_path / "config.json", '{"rate": 1}')
    write(tmp_path / "~$test.xlsx", "lock")
    assert read_rows(tmp_path) == ROWS


@pytest.mark.parametrize(
    "name, content",
    [
        ("test.csv", "image,question,answer,confidence,abstained,error\na.jpg,Q?,no,1,false,\n"),
        ("test_results.json", '[{"question_id": 1, "answer": "no"}]'),
        ("test.jsonl", ""),
    ],
)
def test_predictions_in_the_folder_are_never_taken_for_the_truth(tmp_path, name, content):
    output = write(tmp_path / name, content)
    if not content:
        write(tmp_path / f"{name}.resume", "")
    with pytest.raises(VqaError, match="no table of questions"):
        read_dataset(tmp_path)
    write_table(tmp_path / "val.csv")
    assert read_rows(tmp_path) == ROWS
    assert output not in read_dataset(tmp_path).files


def test_a_broken_split_is_not_passed_over(tmp_path):
    write_table(tmp_path / "train.csv")
    write(tmp_path / "test.csv", "image,frage\na.jpg,Q?\n")
    with pytest.raises(VqaError, match=r"test\.csv has no question column"):
        read_dataset(tmp_path)


def test_two_tables_need_a_choice(tmp_path):
    write_table(tmp_path / "north.csv", ROWS[:1])
    write_table(tmp_path / "south.csv", ROWS[1:])
    with pytest.raises(VqaError, match="It has: north, south"):
        read_dataset(tmp_path)
    assert read_rows(tmp_path, split="north") == ROWS[:1]


@pytest.mark.parametrize(
    "source, options, message",
    [
        ("daquar", {}, "vqa data download daquar"),
        (".", {}, "holds no DAQUAR files"),
        ("", {}, "is empty"),
        ("shapes", {"limit": 0}, "1 or more"),
        ("shapes", {"images": "nowhere"}, "must be a folder"),
        ("shapes", {"columns": "image=A"}, "is for tables"),
    ],
)
def test_bad_requests(tmp_path, monkeypatch, source, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(VqaError, match=message):
        read_dataset(source, **options)
