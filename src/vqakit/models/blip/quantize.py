"""Rewriting a float32 graph's linear layers to 8 bits.

The image tower is bound by arithmetic, so its inputs are rounded too, to grids chosen in
advance. The text towers are bound by memory: only their weights are stored in 8 bits, and the
runtime rounds each row of input by itself, so that no answer depends on its neighbours.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vqakit.models.blip.runtime import openvino

ops = openvino.opset13

type Floats = NDArray[np.float32]

_FLOAT = np.float32
_TINY = 1e-8
_SMALLEST_TABLE = 1 << 20  # values; a smaller lookup table is not worth rounding


class InputGrid(NamedTuple):
    """The 256 values that each channel of a linear layer's input is rounded to, and its mean."""

    low: Floats
    step: Floats
    mean: Floats


def quantize_statically(
    graph: openvino.Model, grid_for: Callable[[Floats], InputGrid | None], weight_limit: int
) -> None:
    """Round the inputs and weights of the layers whose input has a grid.

    `grid_for` takes a layer's weights. Of layers that share an input, it need know only one.
    """
    by_input: dict[openvino.Output, list[tuple[openvino.Node, Floats]]] = {}
    for product, weights in _with_constant(graph, "MatMul", 1):
        by_input.setdefault(product.input_value(0), []).append((product, weights))
    for source, layers in by_input.items():
        if not (grid := next(filter(None, (grid_for(weights) for _, weights in layers)), None)):
            continue
        low, step, mean = grid
        levels = ops.fake_quantize(source, low, low + 255 * step, _FLOAT(0), _FLOAT(255), 256)
        for product, weights in layers:
            scaled = weights * step
            scale = np.abs(scaled).max(axis=1, keepdims=True).clip(_TINY) / weight_limit
            whole = np.rint(scaled / scale)
            # Undoes the shift, and makes the result exact for the mean input.
            correction = weights @ mean - (whole * scale) @ ((mean - low) / step)
            rounded = ops.multiply(ops.convert(ops.constant(whole.astype(np.int8)), _FLOAT), scale)
            product.input(0).replace_source_output(levels.output(0))
            product.input(1).replace_source_output(rounded.output(0))
            _add_to_bias(product, correction)


def safe_weight_limit(settings: dict[str, object]) -> int:
    """127, or 63 where two products of bytes overflow 16 bits, as on x86 without VNNI."""
    ones = np.ones((64, 64), _FLOAT)
    source = ops.parameter(ones.shape, _FLOAT)
    result = ops.add(ops.matmul(source, ones, False, True), ops.constant(ones[0]))
    graph = openvino.Model([result], [source])
    quantize_statically(graph, lambda _: InputGrid(-ones[0], ones[0] / 127.5, 0 * ones[0]), 127)
    (sums,) = openvino.Core().compile_model(graph, "CPU", settings)(ones).values()
    return 127 if np.allclose(sums, len(ones) + 1, rtol=0.02) else 63


def compress_weights(graph: openvino.Model) -> None:
    """Store each row of every weight matrix and word table in 8 bits."""
    for kind, port in (("MatMul", 1), ("Gather", 0)):
        for node, weights in _with_constant(graph, kind, port):
            if kind == "Gather" and weights.size < _SMALLEST_TABLE:
                continue
            low = weights.min(axis=1, keepdims=True, initial=0)
            scale = (weights.max(axis=1, keepdims=True, initial=0) - low).clip(_TINY) / 255
            zero = np.rint(-low / scale)
            whole = (np.rint(weights / scale) + zero).clip(0, 255)
            stored, offset = (
                ops.convert(ops.constant(part.astype(np.uint8)), _FLOAT) for part in (whole, zero)
            )
            restored = ops.multiply(ops.subtract(stored, offset), scale)
            node.input(port).replace_source_output(restored.output(0))


def _with_constant(
    graph: openvino.Model, kind: str, port: int
) -> Iterator[tuple[openvino.Node, Floats]]:
    """The nodes of one kind whose input at `port` is a constant float32 matrix, and the matrix."""
    for node in graph.get_ordered_ops():
        if node.get_type_name() == kind:
            source = node.input_value(port).get_node()
            is_float = source.get_output_element_type(0) == openvino.Type.f32
            if source.get_type_name() == "Constant" and is_float and len(source.shape) == 2:
                yield node, source.data


def _add_to_bias(product: openvino.Node, correction: Floats) -> None:
    (user,) = product.output(0).get_target_inputs()
    bias = user.get_node().input(1)
    corrected = bias.get_source_output().get_node().data + correction
    bias.replace_source_output(ops.constant(corrected.astype(_FLOAT)).output(0))
