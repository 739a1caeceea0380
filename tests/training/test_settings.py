import logging

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import ROOT
from vqakit import VqaError
from vqakit.models.classic.presets import PRESETS, RECIPES
from vqakit.training.classic.settings import TYPES, preset_settings
from vqakit.training.options import checked, parse_assignments, read_toml


@pytest.mark.parametrize(
    ("typed", "key", "value"),
    [
        ("Hidden-Size = 64", "hidden_size", 64),
        ("learning_rate=1e-4", "learning_rate", 1e-4),
        ("learning_rate=AUTO", "learning_rate", "auto"),
        ("dropout=.5", "dropout", 0.5),
        ("cell=GRU", "cell", "gru"),
        ("share_hops=True", "share_hops", True),
        ("filter_widths=1,2, 3", "filter_widths", (1, 2, 3)),
        ("filters=[64]", "filters", (64,)),
        ("validation=0.2", "validation", 0.2),
        ("validation=val2014", "validation", "val2014"),
        ("features=My=1.npy", "features", "My=1.npy"),
    ],
)
def test_values_are_read_as_people_type_them(typed, key, value):
    assert checked(parse_assignments([typed]), TYPES) == {key: value}


def test_numpy_numbers_will_do():
    assert checked({"hops": np.int64(3)}, TYPES) == {"hops": 3}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"hop": 1}, "Did you mean hops.*The settings are: .*learning_rate"),
        ({"cell": "lsmt"}, "gru, lstm, plain"),
        ({"hops": 0}, "whole number from 1"),
        ({"hops": "2.5"}, "whole number"),
        ({"dropout": "nan"}, "below 1"),
        ({"validation": "10"}, "below 1"),
        ({"validation": "test"}, "test data"),
        ({"grid": 0}, "needs regions"),
        ({"decoder": "feedback", "target": "whole"}, "do not go together"),
    ],
)
def test_a_wrong_setting_names_the_valid_ones(values, message):
    with pytest.raises(VqaError, match=message):
        preset_settings("san", values)


@given(st.sampled_from(sorted(TYPES)), st.text("0123456789.,-e[] autoinf", max_size=6))
def test_any_text_is_a_value_or_a_clear_error(key, text):
    try:
        settings = preset_settings("san", {key: text})
    except VqaError as error:
        assert key in str(error)
    else:
        assert settings.values[key] == checked({key: text}, TYPES)[key]


def test_the_tables_hold_only_real_settings():
    for values in [*(preset.settings for preset in PRESETS.values()), *RECIPES.values()]:
        assert checked(values, TYPES) == values


def test_the_user_wins_over_the_recipe_and_that_over_the_preset():
    values = preset_settings("blind-bow", {"recipe": "kraino", "epochs": 3}).values
    assert (values["epochs"], values["embedding_size"], values["encoder"]) == (3, 1000, "bow")


def test_a_setting_that_does_nothing_is_pointed_out(caplog):
    with caplog.at_level(logging.WARNING):
        preset_settings("blind-bow", {"hops": 3, "dropout": 0.1})
    assert "changes nothing: hops." in caplog.text


def test_toml_may_have_headings_but_no_key_twice(tmp_path):
    path = tmp_path / "run.toml"
    path.write_text('\ufeffepochs = 3\r\n[model]\r\ncell = "gru"\r\n', "utf-8", newline="")
    assert read_toml(path) == {"epochs": 3, "cell": "gru"}
    for text, message in [("a-b = 1\n[x]\na_b = 2", "a_b twice"), ("cell = gru", "line 1")]:
        path.write_text(text)
        with pytest.raises(VqaError, match=message):
            read_toml(path)


def test_the_docs_name_every_setting_and_preset():
    settings, models = (
        (ROOT / "docs" / f"{n}.md").read_text() for n in ("classic-settings", "classic")
    )
    assert [key for key in TYPES if f"`{key}`" not in settings] == []
    assert [name for name in PRESETS if f"| `{name}` |" not in models] == []
