import pytest

from tests.data.samples import read_rows, touch, write
from vqakit import VqaError, read_dataset

TRIPLES = "what is on the desk ?\nbook, tape_dispenser\nimage3\nhow many chairs ?\n2\nimage12\n"
TWO_LINE = (
    "what is on the desk in the image3 ?\nbook, tape_dispenser\n"
    "how many chairs of this image12 ?\n2\n"
)
ROWS = [
    ["image3", "what is on the desk ?", "book, tape_dispenser"],
    ["image12", "how many chairs ?", "2"],
]


@pytest.mark.parametrize("text", [TRIPLES, TWO_LINE])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", " \n\n"])
def test_both_layouts_are_recognised_under_any_name(tmp_path, text, line_end):
    path = write(tmp_path / "mine.txt", "\ufeff" + text.replace("\n", line_end))
    assert read_rows(path) == ROWS
    assert read_dataset(path).convention == "daquar"


def test_text_pasted_from_a_web_page(tmp_path):
    assert read_rows(write(tmp_path / "mine.txt", TWO_LINE.replace(" ", "\N{NBSP}"))) == ROWS


def test_semicolons_divide_the_answers_of_several_people(tmp_path):
    path = write(tmp_path / "consensus.txt", "what is it in the image1 ?\nbed, lamp; bed;cot\n")
    assert read_dataset(path)[0].answers == ("bed, lamp", "bed", "cot")


@pytest.mark.parametrize(
    "text, line",
    [
        (TRIPLES + "what ?\nimage4\nwho ?\nman\nimage5\n", 7),
        (TRIPLES + "what ?\n", 7),
        (TWO_LINE + "what in the image4 ?\nwho in the image5 ?\nman\n", 5),
    ],
)
def test_a_lost_line_is_named(tmp_path, text, line):
    with pytest.raises(VqaError, match=f"line {line}: expected"):
        read_dataset(write(tmp_path / "mine.txt", text))


def test_the_official_files_win_over_others_in_the_folder(tmp_path):
    write(tmp_path / "qa.894.raw.test.txt", TWO_LINE)
    write(tmp_path / "test.csv", "image,question,answer\na.jpg,Q?,no\n")
    (picture,) = touch(tmp_path, "nyu_depth_images/image3.png")
    assert read_rows(tmp_path) == ROWS
    assert read_dataset(tmp_path).image("image3") == picture


@pytest.mark.parametrize(
    "split, questions, images",
    [
        (None, 5673, 653),
        ("train", 6795, 794),
        ("reduced-train", 3876, 781),
        ("reduced-test", 297, 25),
    ],
)
def test_the_published_counts(daquar, split, questions, images):
    dataset = read_dataset(daquar, split=split)
    dataset.check_images()
    assert (len(dataset), len({e.image_name for e in dataset})) == (questions, images)


@pytest.mark.parametrize("split", ["train", "test"])
def test_the_two_published_layouts_agree(daquar, split):
    two_line, triples = (daquar / f"qa.894.raw.{split}.{end}" for end in ("txt", "format_triple"))
    assert read_dataset(two_line).examples == read_dataset(triples).examples
