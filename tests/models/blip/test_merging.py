import torch
from hypothesis import given
from hypothesis import strategies as st

from vqakit.models.blip.merging import MergeStep

WIDTH = 8


def step(keep):
    return MergeStep(keep, torch.eye(WIDTH), torch.linspace(-0.3, 0.3, WIDTH))


@given(st.integers(3, 30), st.data())
def test_each_kept_token_is_the_weighted_mean_of_those_that_went_into_it(count, data):
    keep = data.draw(st.integers(2, count - 1))
    chance = torch.Generator().manual_seed(data.draw(st.integers(0, 1000)))
    tokens = torch.randn(count, WIDTH, generator=chance)
    sizes = torch.randint(1, 5, (count, 1), generator=chance).float()
    merged, merged_sizes, moves = step(keep)(tokens, sizes)
    torch.testing.assert_close(merged_sizes, torch.zeros(keep, 1).index_add(0, moves, sizes))
    totals = torch.zeros(keep, WIDTH).index_add(0, moves, tokens * sizes)
    torch.testing.assert_close(merged, totals / merged_sizes)
    assert (moves == 0).tolist() == [True] + [False] * (count - 1)


def test_twins_merge_with_each_other_and_nothing_is_lost():
    distinct = torch.randn(5, WIDTH, generator=torch.Generator().manual_seed(0))
    tokens = distinct[[0, 1, 2, 1, 3, 1, 2, 4, 4, 1]]
    merged, _, moves = step(5)(tokens, torch.ones(10, 1))
    torch.testing.assert_close(merged[moves], tokens)
