import json

import pytest

from tests.data.samples import touch, vqa_documents, write, write_vqa
from vqakit import VqaError, read_dataset
from vqakit.data import Example

QUESTIONS = "v2_OpenEnded_mscoco_val2014_questions.json"
ANNOTATIONS = "v2_mscoco_val2014_annotations.json"
FIRST = Example(
    "Is it 420?",
    "COCO_val2014_000000000042",
    ("yes",) * 9 + ("420",),
    question_id=420,
    question_type="is it",
    answer_type="yes/no",
    answer_confidences=("maybe",) * 9 + ("no",),
)


@pytest.mark.parametrize("given", ["", QUESTIONS, ANNOTATIONS])
@pytest.mark.parametrize("limit, count", [(None, 3), (1, 1), (9, 3)])
def test_answers_are_joined_by_id_whichever_file_is_given(tmp_path, given, limit, count):
    write_vqa(tmp_path)
    dataset = read_dataset(tmp_path / given, limit=limit)
    assert (dataset[0], len(dataset), dataset.convention) == (FIRST, count, "vqa")
    assert all(e.answers[-1] == str(e.question_id) for e in dataset)


def test_splits_and_their_pictures(tmp_path):
    for split in ("train2014", "val2014", "test2015", "test-dev2015"):
        write_vqa(tmp_path, split)
    (picture,) = touch(tmp_path, "test2015/COCO_test2015_000000000042.jpg")
    assert read_dataset(tmp_path).split == "val2014"
    assert read_dataset(tmp_path, learning=True).split == "train2014"
    test = read_dataset(tmp_path, split="test-dev")
    assert test.image(test[0].image_name) == picture
    with pytest.raises(VqaError, match=r"test-dev2015 split .* has no answers"):
        test.check_answers()


def test_editions_in_one_folder_are_kept_apart(tmp_path):
    write_vqa(tmp_path, count=3)
    write_vqa(tmp_path, prefix="", count=2)
    chosen = write_vqa(
        tmp_path, prefix="", task="MultipleChoice", count=2, multiple_choices=["yes", "no"]
    )
    assert [e.choices for e in read_dataset(tmp_path)] == [None] * 3
    dataset = read_dataset(chosen)
    dataset.check_answers()
    assert [e.choices for e in dataset] == [("yes", "no")] * 2


def test_abstract_scenes(tmp_path):
    write_vqa(tmp_path, "val2015", prefix="", scenes="abstract_v002")
    name = "abstract_v002_val2015_000000000042"
    (picture,) = touch(tmp_path, f"scene_img_abstract_v002_val2015/{name}.png")
    dataset = read_dataset(tmp_path)
    assert dataset.image(dataset[0].image_name) == picture


def test_the_folders_of_the_official_tools(tmp_path):
    questions, annotations = map(json.dumps, vqa_documents())
    write(tmp_path / "Annotations" / ANNOTATIONS, annotations)
    path = write(tmp_path / "Questions" / QUESTIONS, questions)
    (picture,) = touch(tmp_path, f"Images/mscoco/val2014/{FIRST.image_name}.jpg")
    assert read_dataset(tmp_path)[0] == read_dataset(path)[0] == FIRST
    assert read_dataset(path).image(FIRST.image_name) == picture


def test_renamed_files_are_known_by_their_content(tmp_path):
    for name, document in zip(("q.json", "a.json"), vqa_documents(), strict=True):
        write(tmp_path / name, "\ufeff" + json.dumps(document, indent=2))
    assert read_dataset(tmp_path)[0] == FIRST


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda questions, _: questions.append(questions[0]), "Repeated ids.*\n.*question 420"),
        (lambda _, truths: truths.append(truths[0]), "annotation 4: question 422 again"),
        (lambda _, truths: truths[1].pop("answers"), "annotation 2: .*`answers`"),
        (lambda _, truths: truths.pop(), "without an answer.*\n.*question 420"),
        (lambda questions, _: questions[2].pop("question"), r"`question`.*questions\[2\]"),
    ],
)
def test_faults_are_named(tmp_path, damage, message):
    questions, annotations = vqa_documents()
    damage(questions["questions"], annotations["annotations"])
    write(tmp_path / QUESTIONS, json.dumps(questions))
    write(tmp_path / ANNOTATIONS, json.dumps(annotations))
    with pytest.raises(VqaError, match=message):
        read_dataset(tmp_path).check_answers()


def test_half_a_file(tmp_path):
    path = write_vqa(tmp_path)
    write(path, path.read_bytes()[:-20])
    with pytest.raises(VqaError, match="not a whole VQA file"):
        read_dataset(tmp_path)
    path.unlink()
    with pytest.raises(VqaError, match="their questions are missing"):
        read_dataset(tmp_path)


def test_the_real_files_are_read_as_plain_json_reads_them(vqa2):
    questions = json.loads((vqa2 / QUESTIONS).read_bytes())["questions"]
    annotations = json.loads((vqa2 / ANNOTATIONS).read_bytes())["annotations"]
    dataset = read_dataset(vqa2)
    dataset.check_images()
    assert [(e.question_id, e.question) for e in dataset] == [
        (entry["question_id"], entry["question"]) for entry in questions
    ]
    assert {e.question_id: list(e.answers) for e in dataset} == {
        entry["question_id"]: [one["answer"] for one in entry["answers"]] for entry in annotations
    }
