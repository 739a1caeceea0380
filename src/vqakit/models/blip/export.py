"""Turning the network's stages into OpenVINO graphs, still in float32."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.export import Dim

from vqakit.models.blip.merging import TokenMerger
from vqakit.models.blip.network import Blip
from vqakit.models.blip.packing import Packed, pack_prefixes, pack_questions
from vqakit.models.blip.runtime import openvino
from vqakit.models.blip.stages import Read, Remember, See, Write

_ANY = Dim.DYNAMIC
_PACKED_SHAPES = list(
    Packed({0: _ANY}, {0: _ANY}, {0: _ANY, 1: _ANY}, {0: _ANY}, {0: _ANY, 2: _ANY, 3: _ANY})
)


def export_see(network: Blip, merger: TokenMerger | None) -> openvino.Model:
    side = network.sizes.image_side
    return _export(See(network, merger), [torch.zeros(1, side, side, 3, dtype=torch.uint8)], [None])


def export_remember(network: Blip, image_tokens: int) -> openvino.Model:
    tokens = torch.zeros(1, image_tokens, network.sizes.vision_width)
    return _export(Remember(network), [tokens], [None])


def export_read(network: Blip, image_tokens: int) -> openvino.Model:
    text = _tensors(pack_questions([(1, 2, 3), (1, 2, 3, 4, 5)]))
    image = _memory(network, 1, image_tokens)
    return _export(Read(network), [text, image], [_PACKED_SHAPES, [None] * len(image)])


def export_write(network: Blip) -> openvino.Model:
    text, ends = pack_prefixes([[(1, 2), (1, 3)], [(1, 2)]])
    questions = _memory(network, 2, 7)
    shapes = [{0: _ANY, 3: _ANY}] + [{0: _ANY, 1: _ANY}] * (len(questions) - 1)
    inputs = [_tensors(text), torch.from_numpy(ends), questions]
    return _export(Write(network), inputs, [_PACKED_SHAPES, {0: _ANY}, shapes])


def _tensors(text: Packed[np.ndarray]) -> list[Tensor]:
    return [torch.from_numpy(array) for array in text]


def _memory(network: Blip, count: int, length: int) -> list[Tensor]:
    """A bias, then keys and values for each layer."""
    sizes = network.sizes
    shape = (count, length, sizes.text_heads, sizes.text_width // sizes.text_heads)
    parts = [torch.zeros(shape) for _ in range(2 * sizes.text_layers)]
    return [torch.zeros(count, 1, 1, length), *parts]


def _export(stage: nn.Module, inputs: list[object], shapes: list[object]) -> openvino.Model:
    with torch.no_grad():
        program = torch.export.export(stage, tuple(inputs), dynamic_shapes=tuple(shapes))
    # Left to itself the converter makes every size variable, which rules out its best kernels.
    examples = [
        node.meta["val"]
        for node in program.graph.nodes
        if node.name in program.graph_signature.user_inputs
    ]
    sizes = [[size if isinstance(size, int) else -1 for size in each.shape] for each in examples]
    return openvino.convert_model(program, input=[openvino.PartialShape(size) for size in sizes])
