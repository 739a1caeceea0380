import pytest

from tests.evaluation.swatches import SwatchModel
from tests.serving.servers import serving


@pytest.fixture(scope="module")
def client():
    """Of a server without the page."""
    with serving(SwatchModel(), SwatchModel("org/other")) as client:
        yield client
