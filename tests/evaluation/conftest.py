import pytest

from tests.evaluation.swatches import SwatchModel, write_table


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path)


@pytest.fixture
def model():
    return SwatchModel()
