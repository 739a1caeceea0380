import pytest
from hypothesis import given
from hypothesis import strategies as st

from vqakit.evaluation.spreadsheet import as_text, as_typed


@pytest.mark.parametrize("cell", ["=A1", "+1+1", "-2+3", "@x", "\t=1", " =1", "\r1", "-e"])
def test_formulas_get_an_apostrophe(cell):
    assert as_text(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["", "a=b", "-5", "+2,5", "-1.5e-3", "007", "'quoted'"])
def test_other_text_stays(cell):
    assert as_text(cell) == cell


@given(st.text("'=-+@ \t1.a", max_size=5))
def test_reading_undoes_writing(cell):
    assert as_typed(as_text(cell)) == cell
