import pytest

from tests.data.samples import touch, write_table
from vqakit import VqaError, read_dataset
from vqakit.data import folder_dataset


def naming(folder, *names, **options):
    return read_dataset(write_table(folder / "t.csv", [[n, "Q?", "a"] for n in names]), **options)


@pytest.mark.parametrize(
    "name, file",
    [
        ("cat.jpg", "cat.jpg"),
        ("cat", "images/cat.JPG"),
        ("CAT.jpg", "Images/pets/cat.jpg"),
        ("images/cat.jpg", "cat.jpg"),
        ("pets\\cat.jpg", "pets/cat.jpg"),
        ("C:\\Users\\me\\Pets\\cat.jpg", "pets/cat.jpg"),
        ("/home/me/cat.jpg", "images/cat.jpg"),
        ("v1.2", "v1.2.png"),
        ("caf\u00e9.jpg", "cafe\u0301.jpg"),
        ("42", "images/0042.jpg"),
        ("42", "images/COCO_val2014_000000000042.jpg"),
        ("COCO_val2014_000000000042", "images/train2017/000000000042.jpg"),
    ],
)
def test_a_name_finds_its_picture(tmp_path, name, file):
    path, *_ = touch(tmp_path, file, "images/142.jpg", "images/._cat.jpg", "cat.txt")
    dataset = naming(tmp_path, name)
    dataset.check_images()
    assert dataset.image(name).samefile(path)


@pytest.mark.parametrize(
    "names, files, message",
    [
        (["cat"], ["cat.jpg", "cat.png"], "could be .*cat.jpg or .*cat.png"),
        (["1.jpg"], ["images/cats/1.jpg", "images/dogs/1.jpg"], "could be"),
        (["dogs/1.jpg"], ["images/cats/1.jpg"], "is missing"),
        (["cats/1.jpg", "dogs/1.jpg"], ["1.jpg"], "cannot both be"),
        (["COCO_val2014_000000000042"], ["42.jpg"], "is missing"),
    ],
)
def test_a_picture_is_never_guessed(tmp_path, names, files, message):
    touch(tmp_path, *files)
    with pytest.raises(VqaError, match=message):
        naming(tmp_path, *names).check_images()


def test_all_missing_pictures_are_named_by_line(tmp_path):
    touch(tmp_path, "b.jpg")
    with pytest.raises(VqaError, match=r"(?s)line 2: 'a.jpg'.*line 4: 'c.jpg'.*--images"):
        naming(tmp_path, "a.jpg", "b.jpg", "c.jpg").check_images()


def test_the_images_option_wins(tmp_path):
    _, wanted = touch(tmp_path, "a.jpg", "elsewhere/deep/a.jpg")
    (tmp_path / "elsewhere/deep/loop").symlink_to(tmp_path / "elsewhere")
    assert naming(tmp_path, "a.jpg", images=tmp_path / "elsewhere").image("a.jpg") == wanted


def test_a_folder_of_pictures_is_asked_in_natural_order(tmp_path):
    touch(tmp_path, "10.jpg", "2.PNG", "sub/1.jpg", ".hidden.jpg", "notes.txt")
    dataset = folder_dataset(tmp_path, ["A?", "B?"], limit=5)
    assert [e.image_name for e in dataset] == ["2.PNG", "2.PNG", "10.jpg", "10.jpg", "sub/1.jpg"]
    assert [e.question for e in dataset] == ["A?", "B?", "A?", "B?", "A?"]
    assert dataset.image("sub/1.jpg") == tmp_path / "sub/1.jpg"


def test_a_folder_without_pictures(tmp_path):
    with pytest.raises(VqaError, match="has no pictures"):
        folder_dataset(tmp_path, "What?")
