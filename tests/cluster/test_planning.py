import pytest
from hypothesis import given
from hypothesis import strategies as st

from vqakit.cluster.planning import chunks, lay_out


@pytest.mark.parametrize(
    ("nodes", "gpu", "words"),
    [
        ([{"CPU": 1, "memory": 1}], False, "1 worker with 1 core"),
        ([{"CPU": 8, "memory": 99}, {"memory": 9}], False, "8 workers with 1 core each"),
        (
            [{"CPU": 16, "memory": 9}, {"CPU": 8, "memory": 99}],
            False,
            "6 workers with 4 cores each",
        ),
        ([{"CPU": 12, "GPU": 2}, {"CPU": 4}], True, "2 workers with 6 cores and a GPU each"),
    ],
)
def test_workers_fit_the_cores_memory_and_gpus(nodes, gpu, words):
    assert str(lay_out(nodes, 2, gpu=gpu)) == words


@given(st.integers(1, 5000), st.integers(1, 300))
def test_chunks_hold_each_item_once_and_end_small(count, workers):
    items = range(count)
    parts = [items[span] for span in chunks(count, workers)]
    assert [item for part in parts for item in part] == list(items)
    assert all(1 <= len(part) <= 32 for part in parts)
    assert all(len(part) == 1 for part in parts[-workers:])
