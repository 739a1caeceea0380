import json

import pytest

import vqakit
from vqakit import VqaError


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "blipp"}, "no model 'blipp'"),
        ({"name": ""}, "no model"),
        ({"device": "gpu"}, "Use auto, cpu"),
        ({"device": "cuda:99"}, "no cuda:99 device"),
        ({"precision": "half"}, "auto or full"),
    ],
)
def test_a_wrong_name_is_told_the_right_ones(options, message):
    with pytest.raises(VqaError, match=message):
        vqakit.load(**options)


def test_a_folder_of_something_else_is_refused(tmp_path):
    with pytest.raises(VqaError, match="not a model folder"):
        vqakit.load(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps({"architectures": ["ResNet"]}))
    with pytest.raises(VqaError, match="not a BLIP"):
        vqakit.load(tmp_path)
