import numpy as np
import pytest

from vqakit.models.blip.fast_engine import settings
from vqakit.models.blip.quantize import InputGrid, has_narrow_sums, ops, quantize_statically
from vqakit.models.blip.runtime import openvino


@pytest.mark.parametrize("narrow", sorted({True, has_narrow_sums(settings())}))
def test_rounded_layers_stay_close_even_at_the_ends_of_their_grid(narrow):
    chance = np.random.default_rng(0)
    low, step = np.float32(chance.uniform([[-9], [0.01]], [[0], [0.1]], (2, 64)))
    layers = np.float32(chance.uniform(0.2, 1, (2, 48, 64)))  # one sign, so that sums overflow
    biases = np.float32(chance.normal(0, 50, (2, 48)))
    inputs = low + step * np.float32(chance.integers(0, 256, (1, 20, 64)))
    inputs[0, :2] = low, low + 255 * step
    source = ops.parameter(inputs.shape, np.float32)
    results = [
        ops.add(ops.matmul(source, weights, False, True), bias)
        for weights, bias in zip(layers, biases, strict=True)
    ]
    graph = openvino.Model(results, [source])
    quantize_statically(graph, lambda _: InputGrid(low, step, low + 128 * step), narrow=narrow)
    assert [node.get_type_name() for node in graph.get_ops()].count("FakeQuantize") == 1
    found = openvino.Core().compile_model(graph, "CPU", settings())(inputs).values()
    for sums, weights, bias in zip(found, layers, biases, strict=True):
        assert sums == pytest.approx(inputs @ weights.T + bias, abs=3)
