import functools

import pytest

from tests.models.chat import tiny


@pytest.fixture(scope="session")
def tiny_chat(tmp_path_factory):
    """Gives the folder of a tiny model, by the name of its architecture in `tiny`."""
    return functools.cache(
        lambda name: tiny.save(getattr(tiny, name), tmp_path_factory.mktemp(name))
    )
