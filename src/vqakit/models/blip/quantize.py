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
_SWAP_LAST_AXES = (0, 2, 1)
_SMALLEST_TABLE = 1 << 20  # values; a smaller lookup table is not worth rounding


class InputGrid(NamedTuple):
    """The 256 values that each channel of a linear layer's input is rounded to, and its mean."""

    low: Floats
    step: Floats
    mean: Floats


def quantize_statically(
    graph: openvino.Model, grid_for: Callable[[Floats], InputGrid | None], *, narrow: bool
) -> None:
    """Round the inputs and weights of the layers whose input has a grid.

    `grid_for` takes a layer's weights. Of layers that share an input, it need know only one.
    `narrow` is what `has_narrow_sums` says of the CPU.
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
            scale = np.abs(scaled).max(axis=1, keepdims=True).clip(_TINY) / (63 if narrow else 127)
            whole = np.rint(scaled / scale)
            (user,) = product.output(0).get_target_inputs()
            with_bias = user.get_node()
            # Undoes the shift, and makes the result exact for the mean input.
            correction = weights @ mean - (whole * scale) @ ((mean - low) / step)
            bias = (with_bias.input_value(1).get_node().data.ravel() + correction).astype(_FLOAT)
            layer = (_convolution if narrow else _product)(levels, whole, scale, bias)
            with_bias.output(0).replace(layer.output(0))


def has_narrow_sums(settings: dict[str, object]) -> bool:
    """Whether two products of bytes overflow 16 bits, as they do on x86 without VNNI."""
    ones = np.ones((64, 64), _FLOAT)
    source = ops.parameter(ones.shape, _FLOAT)
    result = ops.add(ops.matmul(source, ones, False, True), ops.constant(ones[0]))
    graph = openvino.Model([result], [source])
    grid = InputGrid(-ones[0], ones[0] / 127.5, 0 * ones[0])
    quantize_statically(graph, lambda _: grid, narrow=False)
    (sums,) = openvino.Core().compile_model(graph, "CPU", settings)(ones).values()
    return not np.allclose(sums, len(ones) + 1, rtol=0.02)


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


def _product(levels: openvino.Node, whole: Floats, scale: Floats, bias: Floats) -> openvino.Node:
    return ops.add(ops.matmul(levels, _stored_in_bytes(whole, scale), False, True), bias)


def _convolution(
    levels: openvino.Node, whole: Floats, scale: Floats, bias: Floats
) -> openvino.Node:
    """`_product` for inputs of (B, T, D). Without VNNI, its kernel is more than twice as fast."""
    weights = _stored_in_bytes(whole[..., None], scale[..., None])
    sums = ops.convolution(ops.transpose(levels, _SWAP_LAST_AXES), weights, [1], [0], [0], [1])
    return ops.transpose(ops.add(sums, bias[None, :, None]), _SWAP_LAST_AXES)


def _stored_in_bytes(whole: Floats, scale: Floats) -> openvino.Node:
    return ops.multiply(ops.convert(ops.constant(whole.astype(np.int8)), _FLOAT), scale)
