"""Each fast path against the plain one."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional
from torch.nn.utils.rnn import pack_sequence

from vqakit.models.classic.architecture import Architecture
from vqakit.models.classic.encoders import Filters
from vqakit.models.classic.fusions import StackedAttention
from vqakit.models.classic.layers import CELLS, Dropout
from vqakit.models.classic.network import Network
from vqakit.models.classic.own_parts import OwnParts
from vqakit.models.classic.packed_rnn import run_packed
from vqakit.models.classic.text import Text
from vqakit.training.classic.settings import preset_settings

LENGTHS = st.lists(st.integers(1, 6), min_size=1, max_size=5)


@settings(max_examples=30)
@given(st.sampled_from(list(CELLS)), st.integers(1, 2), st.booleans(), LENGTHS)
def test_the_stepwise_rnn_has_pytorch_s_values_and_gradients(cell, layers, both, lengths):
    torch.manual_seed(0)
    rnn = CELLS[cell](3, 4, layers, bidirectional=both).double()
    packed = pack_sequence([torch.randn(n, 3).double() for n in lengths], enforce_sorted=False)

    def values_and_gradients(outputs, states):
        values = [outputs.data, *(states if isinstance(states, tuple) else [states])]
        total = sum(value.square().sum() for value in values)
        return values, torch.autograd.grad(total, list(rnn.parameters()))

    ours, theirs = run_packed(rnn, packed), rnn(packed)
    torch.testing.assert_close(values_and_gradients(*ours), values_and_gradients(*theirs))


@given(st.integers(1, 3), LENGTHS)
def test_filters_are_a_convolution(width, lengths):
    torch.manual_seed(0)
    filters = Filters(Architecture(embedding_size=3), width, 4)
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    vectors = torch.randn(*mask.shape, 3) * mask[..., None]
    outputs, windows = filters(vectors, mask)
    kernel = filters.linear.weight.view(4, width, 3).mT
    for row, length in enumerate(lengths):
        words = functional.pad(vectors[row, :length].T, (0, max(0, width - length)))
        expected = functional.conv1d(words, kernel, filters.linear.bias).relu().T
        torch.testing.assert_close(outputs[row][windows[row]], expected)


@given(st.lists(st.integers(0, 2), min_size=1, max_size=6), st.booleans())
def test_attention_follows_the_paper_s_equations(image_of, share):
    torch.manual_seed(0)
    attention = StackedAttention(Architecture(attention_size=5, share_hops=share), 4).eval()
    regions, questions = torch.randn(3, 9, 4), torch.randn(len(image_of), 4)
    fused, weights = attention(questions, regions, torch.tensor(image_of))
    for row, (u, v) in enumerate(zip(questions, regions[image_of], strict=True)):
        for k in range(2):
            hop = attention.hops[0 if share else k]
            p = hop.score(torch.tanh(hop.image(v) + hop.question(u)))[:, 0].softmax(0)
            u = u + p @ v
            torch.testing.assert_close(weights[row, k], p)
        torch.testing.assert_close(fused[row], u)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_everywhere_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    dropped = Dropout(rate)(torch.ones(50_001, 4))
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 4, abs=0.01)
    assert float(dropped.mean()) == pytest.approx(1, abs=0.02)
    assert Dropout(rate).eval()(torch.ones(9)).sum() == 9


def linear_shapes(preset, features):
    architecture = preset_settings(preset, {}).architecture
    text = Text.learn(architecture, "vqa", ["what"], {str(n): 1 for n in range(996)})
    modules = Network(architecture, text, features, OwnParts()).modules()
    return sorted(
        (m.in_features, m.out_features) for m in modules if isinstance(m, torch.nn.Linear)
    )


def test_the_published_models_have_their_published_sizes():
    head = [(1000, 1000), (1024, 1000)]
    assert linear_shapes("lstm-vgg", (1, 4096)) == [(1000, 1000), *head, (2048, 1024), (4096, 1024)]
    assert linear_shapes("lstm-vgg-as-coded", (1, 4096)) == [(256, 1024), *head, (4096, 1024)]
    assert linear_shapes("san-project", (196, 512)) == sorted(
        [(256, 1024), (512, 1024), (1024, 512), (1024, 512), (512, 1), (1024, 1000)]
    )
